//! An expression under construction, with its types checked at run time.
//!
//! It is a flat list of steps, so nothing recurses however deep the expression, and equal steps are kept once.

mod axes;
mod composite;
mod constant;
mod elementwise;
mod fold;
mod load;
mod parts;
mod ranks;
mod reduction;
mod split;
mod stored;

use std::sync::Arc;

use smallvec::SmallVec;

pub use self::axes::{Axes, Axis};
pub use self::parts::Graph;
pub(crate) use self::parts::{AxisOrigins, Folded, Identity, Leaf, Origin};
pub use self::reduction::Reduction;
pub(crate) use self::reduction::moment_type;
use self::split::Split;
use crate::backend::{Evaluation, Input, Table};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::geometry::Placement;
use crate::ir::{Op, Step};
use crate::layout::{Layout, Shape, ShapeText, broadcast_shapes, checked_len};
use crate::limits::MAX_STEPS;
use crate::{Array, ArrayView, DType, Device, Scalar};

impl<'a> Graph<'a> {
    /// A graph with no value, until it gets a step.
    #[inline]
    pub(crate) fn blank(shape: &[usize], dtype: DType) -> Self {
        let (steps, shape) = (Vec::with_capacity(8), Shape::from_slice(shape));
        Self {
            steps,
            leaves: Vec::new(),
            scalars: Vec::new(),
            scalar_identities: Vec::new(),
            tables: Vec::new(),
            shape,
            dtype,
        }
    }

    #[inline]
    pub(crate) fn leaf(origin: Origin<'a>, layout: Layout, dtype: DType) -> Self {
        let mut graph = Self::blank(&layout.shape, dtype);
        graph.steps.push(Step { op: Op::Input(0), dtype });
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
        let mut graph = Self::blank(&[], value.dtype());
        graph.steps.push(Step { op: Op::Scalar(0), dtype: value.dtype() });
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

    /// The offset of each position in C order.
    pub fn offsets(shape: &[usize]) -> Self {
        Self::leaf(Origin::Offset, Layout::contiguous(shape), DType::I64)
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

    pub(crate) fn has_folds(&self) -> bool {
        self.leaves.iter().any(|leaf| leaf.folded().is_some())
    }

    /// Whether a position takes longer to compute than to read.
    pub(crate) fn is_costly(&self) -> bool {
        let cost = |step: &Step| match step.op {
            Op::Unary(op, _) => op.cost(step.dtype),
            Op::Binary(op, ..) => op.cost(step.dtype),
            _ => 0,
        };
        self.steps.iter().map(cost).sum::<usize>() > 4
    }

    /// At least a quarter of the steps that a backend gets for it, without its leaves. A fold counts as several.
    pub(crate) fn weight(&self) -> Result<usize> {
        let is_complex = self.steps.iter().any(|step| step.dtype.is_complex());
        let split = if is_complex { Split::of(&self.steps, &self.scalars)?.steps.len() / 4 } else { 0 };
        let folds = self.leaves.iter().filter_map(Leaf::folded).map(|folded| Ok(6 + folded.terms.weight()?));
        Ok(split.max(self.steps.len() - self.leaves.len()).max(1) + folds.sum::<Result<usize>>()?)
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The device of the first array. Running the graph checks the others against it.
    pub(crate) fn device(&self) -> Result<&Device> {
        match self.first_device() {
            Some(device) => Ok(device),
            None if self.reads_destination() => Err(stray_destination()),
            None => {
                bail!(InvalidArgument, "the expression reads no array, so it has no device; give it to `Device::eval`")
            }
        }
    }

    fn first_device(&self) -> Option<&Device> {
        self.leaves.iter().chain(&self.tables).find_map(|leaf| match leaf.folded() {
            Some(folded) if folded.reads_array => folded.terms.first_device(),
            _ => Some(leaf.storage()?.device()),
        })
    }

    fn reads_destination(&self) -> bool {
        let reads = |leaf: &Leaf<'_>| leaf.folded().is_some_and(|folded| folded.reads_destination);
        self.leaves.iter().any(|leaf| matches!(leaf.origin, Origin::Destination(_)) || reads(leaf))
    }

    /// Calls `run` with the evaluation on these inputs and tables, one for each of the graph's.
    #[inline]
    pub(crate) fn with_evaluation<R>(
        &self,
        shape: &[usize],
        inputs: &[Input<'_>],
        tables: &[Table<'_>],
        run: impl FnOnce(Evaluation<'_>) -> Result<R>,
    ) -> Result<R> {
        if !self.steps.iter().any(|step| step.dtype.is_complex()) {
            return run(Evaluation { shape, steps: &self.steps, inputs, scalars: &self.scalars, tables });
        }
        let split = Split::of(&self.steps, &self.scalars)?;
        let inputs: Vec<_> = split.inputs.iter().map(|&index| inputs[index]).collect();
        run(Evaluation { shape, steps: &split.steps, inputs: &inputs, scalars: &split.scalars, tables })
    }

    fn root(&self) -> u16 {
        (self.steps.len() - 1) as u16
    }

    fn value_type(&self) -> DType {
        self.steps[self.steps.len() - 1].dtype
    }

    #[inline]
    pub(crate) fn push(&mut self, op: Op, dtype: DType) -> Result<u16> {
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
        let (steps, leaves) = (self.steps.len(), self.leaves.len());
        self.take_steps(&other, steps, |graph, leaf| graph.read_among(leaves, leaf))
    }

    /// Takes in the steps of `other`, with the step that `read` gives in place of each leaf.
    pub(crate) fn absorb(
        &mut self,
        other: &Self,
        read: &mut dyn FnMut(&mut Self, &Leaf<'a>) -> Result<u16>,
    ) -> Result<u16> {
        self.take_steps(other, MAX_STEPS, read)
    }

    #[inline]
    fn take_steps(
        &mut self,
        other: &Self,
        compared: usize,
        mut read: impl FnMut(&mut Self, &Leaf<'a>) -> Result<u16>,
    ) -> Result<u16> {
        let mut new_indices = SmallVec::<[u16; 16]>::new();
        for step in &other.steps {
            let op = match step.op.map_operands(|operand| new_indices[usize::from(operand)]) {
                Op::Input(leaf) => {
                    new_indices.push(read(self, &other.leaves[usize::from(leaf)])?);
                    continue;
                }
                Op::Scalar(scalar) => {
                    new_indices.push(self.take_scalar(other, usize::from(scalar))?);
                    continue;
                }
                Op::Load(table, offset) => Op::Load(self.intern_table(&other.tables[usize::from(table)]), offset),
                op => op,
            };
            new_indices.push(self.intern_among(compared, op, step.dtype)?);
        }
        Ok(new_indices[new_indices.len() - 1])
    }

    /// The step that reads a leaf.
    pub(crate) fn read(&mut self, leaf: Leaf<'a>) -> Result<u16> {
        self.read_among(self.leaves.len(), &leaf)
    }

    fn read_among(&mut self, compared: usize, leaf: &Leaf<'a>) -> Result<u16> {
        if let Some(index) = self.leaves[..compared].iter().position(|own| own.is_same(leaf)) {
            return self.intern(Op::Input(index as u16), leaf.dtype);
        }
        self.leaves.push(leaf.clone());
        self.push(Op::Input(self.leaves.len() as u16 - 1), leaf.dtype)
    }

    /// The index of a step, which is added if it is new.
    pub(crate) fn intern(&mut self, op: Op, dtype: DType) -> Result<u16> {
        self.intern_among(MAX_STEPS, op, dtype)
    }

    #[inline]
    fn intern_among(&mut self, compared: usize, op: Op, dtype: DType) -> Result<u16> {
        // A step comes after its operands.
        let first = op.operands().max().map_or(0, |operand| operand + 1);
        let known = (first..compared.min(self.steps.len())).find(|&index| self.steps[index] == Step { op, dtype });
        known.map_or_else(|| self.push(op, dtype), |index| Ok(index as u16))
    }

    fn intern_table(&mut self, table: &Leaf<'a>) -> u16 {
        self.tables.iter().position(|own| own.is_same(table)).unwrap_or_else(|| {
            self.tables.push(table.clone());
            self.tables.len() - 1
        }) as u16
    }

    /// The step that reads a scalar of `other`.
    fn take_scalar(&mut self, other: &Self, index: usize) -> Result<u16> {
        let (scalar, identity) = (other.scalars[index], other.scalar_identities[index]);
        if let Some(index) = self.scalar_identities.iter().position(|&own| own == identity) {
            return self.intern(Op::Scalar(index as u16), scalar.dtype());
        }
        self.scalars.push(scalar);
        self.scalar_identities.push(identity);
        self.push(Op::Scalar(self.scalars.len() as u16 - 1), scalar.dtype())
    }
}

pub(crate) fn stray_destination() -> Error {
    let message =
        "the expression that `update` lends stands for one old element, and works only in that update's result";
    Error::new(ErrorKind::InvalidArgument, message)
}
