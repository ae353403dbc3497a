//! An expression under construction, with its types checked at run time.
//!
//! It is a flat list of steps, so nothing recurses however deep the expression, and equal steps are kept once.

mod composite;
mod constant;
mod elementwise;
mod leaf;
pub(crate) mod lower;
mod split;

use std::sync::Arc;

use smallvec::SmallVec;

pub(crate) use self::leaf::{Identity, Leaf, Origin};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::geometry::Placement;
use crate::ir::{Op, Step};
use crate::layout::{Layout, Shape, ShapeText, broadcast_shapes, checked_len};
use crate::limits::MAX_STEPS;
use crate::{Array, ArrayView, DType, Device, Scalar};

/// The last step is the value. Where `dtype` is a half, that step may be an f32 that is not rounded yet.
#[derive(Clone)]
pub struct Graph<'a> {
    pub(crate) steps: Vec<Step>,
    pub(crate) leaves: Vec<Leaf<'a>>,
    pub(crate) scalars: Vec<Scalar>,
    scalar_identities: Vec<Identity>,
    shape: Shape,
    dtype: DType,
}

impl<'a> Graph<'a> {
    #[inline]
    fn start(op: Op, dtype: DType, shape: Shape) -> Self {
        let mut steps = Vec::with_capacity(8);
        steps.push(Step { op, dtype });
        Self { steps, leaves: Vec::new(), scalars: Vec::new(), scalar_identities: Vec::new(), shape, dtype }
    }

    #[inline]
    pub(crate) fn leaf(origin: Origin<'a>, layout: Layout, dtype: DType) -> Self {
        let mut graph = Self::start(Op::Input(0), dtype, Shape::from_slice(&layout.shape));
        graph.leaves.push(Leaf { origin, layout, dtype });
        graph
    }

    pub fn view<T, D>(view: ArrayView<'a, T, D>) -> Self {
        let dtype = view.dtype();
        Self::leaf(Origin::Borrowed(view.access.0), view.layout, dtype)
    }

    pub fn owned<T, D>(array: Array<T, D>) -> Self {
        let dtype = array.dtype();
        Self::leaf(Origin::Owned(Arc::new(array.access.0)), array.layout, dtype)
    }

    pub fn scalar(value: impl Into<Scalar>) -> Self {
        let value = value.into();
        let mut graph = Self::start(Op::Scalar(0), value.dtype(), Shape::new());
        graph.scalars.push(value);
        graph.scalar_identities.push(Identity::new());
        graph
    }

    pub fn coordinate(shape: &[usize], axis: usize) -> Result<Self> {
        checked_len(shape, DType::I64)?;
        if axis >= shape.len() {
            bail!(OutOfRange, "coordinate: shape {} has no axis {axis}", ShapeText(shape));
        }
        let strides = (0..shape.len()).map(|other| isize::from(other == axis)).collect();
        Ok(Self::leaf(Origin::Offset, Layout { shape: Shape::from_slice(shape), strides, offset: 0 }, DType::I64))
    }

    /// Stands for values that are supplied when the graph is run, under a number that means something to its builder.
    pub fn slot(number: usize, shape: &[usize], dtype: DType) -> Self {
        Self::leaf(Origin::Slot(number), Layout::contiguous(shape), dtype)
    }

    /// The number and the type of each slot that the graph reads.
    pub fn slots(&self) -> impl Iterator<Item = (usize, DType)> {
        self.leaves.iter().filter_map(|leaf| match leaf.origin {
            Origin::Slot(number) => Some((number, leaf.dtype)),
            _ => None,
        })
    }

    pub fn step_count(&self) -> usize {
        self.steps.len()
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The device of the first array. Running the graph checks the others against it.
    pub(crate) fn device(&self) -> Result<&Device> {
        match self.leaves.iter().find_map(Leaf::storage) {
            Some(storage) => Ok(&storage.device),
            None if self.leaves.iter().any(|leaf| matches!(leaf.origin, Origin::Destination(_))) => {
                Err(stray_destination())
            }
            None => {
                bail!(InvalidArgument, "the expression reads no array, so it has no device; give it to `Device::eval`")
            }
        }
    }

    fn root(&self) -> u16 {
        (self.steps.len() - 1) as u16
    }

    fn value_type(&self) -> DType {
        self.steps[self.steps.len() - 1].dtype
    }

    #[inline]
    fn push(&mut self, op: Op, dtype: DType) -> Result<u16> {
        if self.steps.len() == MAX_STEPS {
            bail!(TooLarge, "an expression may have at most {MAX_STEPS} steps; evaluate a part of it first");
        }
        self.steps.push(Step { op, dtype });
        Ok(self.root())
    }

    /// Fails if it reads a volume that lies elsewhere.
    pub(crate) fn check_pairing(&self, other: &Placement) -> Result<()> {
        self.leaves.iter().filter_map(Leaf::placement).try_for_each(|own| own.check_pairing(other))
    }

    /// Takes in the steps of `other` that are new, and gives the index of its value.
    fn join(&mut self, other: Self, name: &str) -> Result<u16> {
        if other.shape != self.shape {
            let Some(shape) = broadcast_shapes(&self.shape, &other.shape) else {
                let (left, right) = (ShapeText(&self.shape), ShapeText(&other.shape));
                bail!(
                    Shape,
                    "{name}: shapes {left} and {right} do not broadcast; from the last axis on, lengths must be equal or 1"
                );
            };
            checked_len(&shape, self.dtype)?;
            self.shape = shape;
        }
        other.leaves.iter().filter_map(Leaf::placement).try_for_each(|placement| self.check_pairing(placement))?;
        // What `other` holds is distinct already, so it is compared only with what was here before.
        let (steps, leaves, scalars) = (self.steps.len(), self.leaves.len(), self.scalars.len());
        let mut new_indices = SmallVec::<[u16; 16]>::new();
        for step in &other.steps {
            let op = match step.op {
                Op::Input(leaf) => Op::Input(self.intern_leaf(&other.leaves[usize::from(leaf)], leaves)),
                Op::Scalar(scalar) => Op::Scalar(self.intern_scalar(&other, usize::from(scalar), scalars)),
                op => op.map_operands(|operand| new_indices[usize::from(operand)]),
            };
            let known = self.steps[..steps].iter().position(|own| own.op == op && own.dtype == step.dtype);
            new_indices.push(match known {
                Some(index) => index as u16,
                None => self.push(op, step.dtype)?,
            });
        }
        Ok(new_indices[new_indices.len() - 1])
    }

    fn intern_leaf(&mut self, leaf: &Leaf<'a>, compared: usize) -> u16 {
        self.leaves[..compared].iter().position(|own| own.is_same(leaf)).unwrap_or_else(|| {
            self.leaves.push(leaf.clone());
            self.leaves.len() - 1
        }) as u16
    }

    fn intern_scalar(&mut self, other: &Self, index: usize, compared: usize) -> u16 {
        let identity = other.scalar_identities[index];
        self.scalar_identities[..compared].iter().position(|&own| own == identity).unwrap_or_else(|| {
            self.scalars.push(other.scalars[index]);
            self.scalar_identities.push(identity);
            self.scalars.len() - 1
        }) as u16
    }
}

fn stray_destination() -> Error {
    let message =
        "the expression that `update` lends stands for one old element, and works only in that update's result";
    Error::new(ErrorKind::InvalidArgument, message)
}
