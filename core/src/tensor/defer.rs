//! The three ways to work on tensors: later, now, and in place.

use std::sync::Arc;

use smallvec::SmallVec;

use super::node::{Graphs, Node, Recipe, Role, State, Tensor, each};
use super::turn::{Intent, Turn};
use super::waiting;
use crate::access::{Exclusive, Shared};
use crate::error::{Result, bail};
use crate::graph::Graph;
use crate::layout::{Layout, checked_len};
use crate::{AnyArray, AnyView, ArrayViewMut, DType, Device, Scalar, Untyped};

/// A chain is cut at this weight, so that its kernels stay small, and a loop repeats them.
const MOST_WEIGHT: usize = 96;

/// What must be known of an operation before it runs.
#[derive(Clone, Copy)]
pub(super) struct Outline<'a> {
    pub(super) shape: &'a [usize],
    pub(super) dtype: DType,
    pub(super) weight: usize,
    pub(super) folds: bool,
}

/// Computes every tensor that is pending. [`Device::synchronize`] then waits for that.
pub fn synchronize() -> Result<()> {
    Turn::take(Intent::Read, |turn| turn.store_all(waiting::named()))
}

pub(super) fn check_devices(device: &Device, operands: &[&Tensor]) -> Result<()> {
    operands.iter().try_for_each(|operand| device.check_same(operand.device(), "the operands"))
}

impl Tensor {
    /// A tensor of what `build` makes of the operands' values. It is tried now on stand-ins, which finds every mistake.
    pub(super) fn defer_on(
        device: &Device,
        operands: &[&Self],
        build: impl Fn(Graphs) -> Result<Graph<'static>> + Send + Sync + 'static,
    ) -> Result<Self> {
        let slot = |(number, operand): (usize, &&Self)| Graph::slot(number, operand.shape(), operand.dtype());
        let trial = build(operands.iter().enumerate().map(slot).collect())?;
        let outline =
            Outline { shape: trial.shape(), dtype: trial.dtype(), weight: trial.weight()?, folds: trial.has_folds() };
        Self::defer_outlined(device, operands, outline, build)
    }

    /// The same where it is known that `build` succeeds, and what it gives.
    pub(super) fn defer_outlined(
        device: &Device,
        operands: &[&Self],
        outline: Outline<'_>,
        build: impl Fn(Graphs) -> Result<Graph<'static>> + Send + Sync + 'static,
    ) -> Result<Self> {
        check_devices(device, operands)?;
        let len = checked_len(outline.shape, outline.dtype)?;
        let weight = || outline.weight + operands.iter().map(|operand| operand.weight()).sum::<usize>();
        let mut total = weight();
        while total > MOST_WEIGHT
            && let Some(heaviest) = operands.iter().filter(|own| own.is_pending()).max_by_key(|own| own.weight())
        {
            heaviest.compute()?;
            total = weight();
        }
        let views = operands.iter().map(|operand| operand.view.clone()).collect();
        let recipe = Recipe { operands: views, weight: total, stands_alone: len == 1 && outline.folds, build };
        let node = Node::new(State::Pending(Arc::new(recipe)), device, outline.dtype, outline.shape);
        operands.iter().for_each(|operand| operand.view.node.add_reader(&node));
        let tensor = Self::new(node, Layout::contiguous(outline.shape), Role::Writable);
        if operands.iter().any(|operand| operand.view.node.is_lent()) {
            tensor.compute()?;
        } else if !device.is_recording() && waiting::add(&tensor.view.node) {
            Turn::take(Intent::Read, |turn| turn.store_unasked(waiting::oldest_of_too_many()))?;
        }
        Ok(tensor)
    }

    /// The same on the device of the first operand.
    pub(super) fn defer<const N: usize>(
        operands: [&Self; N],
        build: impl Fn([Graph<'static>; N]) -> Result<Graph<'static>> + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::defer_on(operands[0].device(), &operands, move |graphs| build(each(graphs)))
    }

    /// A number, for a recipe to read.
    pub(super) fn constant(device: &Device, value: Scalar) -> Self {
        let build = move |_| Ok(Graph::scalar(value));
        let recipe = Recipe { operands: SmallVec::new(), weight: 1, stands_alone: false, build };
        let node = Node::new(State::Pending(Arc::new(recipe)), device, value.dtype(), &[]);
        Self::new(node, Layout::contiguous(&[]), Role::ReadOnly)
    }

    /// A kernel takes a word for each axis of each array.
    fn weight(&self) -> usize {
        self.view.node.recipe().map_or(1, |recipe| recipe.weight) + self.ndim() / 6
    }

    /// Computes the values now, if they are pending. A GPU only queues the work.
    pub fn compute(&self) -> Result<()> {
        Turn::take(Intent::Read, |turn| turn.store(&self.view.node).map(drop))
    }

    /// Runs work that cannot wait. What is pending among its operands may become a part of it.
    pub(super) fn now_on<R>(operands: &[&Self], work: impl FnOnce(Graphs, &Device) -> Result<R>) -> Result<R> {
        let device = operands[0].device();
        check_devices(device, operands)?;
        Turn::take(Intent::Read, |turn| work(turn.graphs(operands.iter().map(|operand| &operand.view))?, device))
    }

    pub(super) fn now<const N: usize>(
        operands: [&Self; N],
        work: impl FnOnce([Graph<'static>; N], &Device) -> Result<AnyArray>,
    ) -> Result<Self> {
        Self::now_on(&operands, |graphs, device| work(each(graphs), device)).map(Self::from)
    }

    /// Computes some tensors, and lends their elements as views. `work` may read tensors, but write none.
    pub fn with_views<R>(tensors: &[&Self], work: impl FnOnce(&[AnyView<'_>]) -> Result<R>) -> Result<R> {
        Self::with_views_for(Intent::Read, tensors, work)
    }

    /// The same for a kernel of your own, which may write through the views of those that are writable.
    pub fn with_views_for_kernel<R>(tensors: &[&Self], work: impl FnOnce(&[AnyView<'_>]) -> Result<R>) -> Result<R> {
        Self::with_views_for(Intent::Write, tensors, work)
    }

    fn with_views_for<R>(
        intent: Intent,
        tensors: &[&Self],
        work: impl FnOnce(&[AnyView<'_>]) -> Result<R>,
    ) -> Result<R> {
        Turn::take(intent, |turn| {
            let mut storages = SmallVec::<[_; 4]>::new();
            for Self { view, role } in tensors {
                let is_written = intent == Intent::Write && *role == Role::Writable;
                storages.push(if is_written { turn.store_for_writing(&view.node) } else { turn.store(&view.node) }?);
            }
            let views = tensors.iter().zip(&storages).map(|(tensor, storage)| {
                AnyView::from_parts(Shared(storage), tensor.view.layout.clone(), tensor.dtype())
            });
            Turn::limited_to(Intent::Read, || work(&views.collect::<SmallVec<[_; 4]>>()))
        })
    }

    /// A copy in C order, as an ordinary array.
    pub fn to_array(&self) -> Result<AnyArray> {
        Self::with_views(&[self], |views| views[0].to_array())
    }

    /// The value of a tensor of one element.
    pub fn item(&self) -> Result<Scalar> {
        Self::with_views(&[self], |views| views[0].item())
    }

    /// This tensor if it is on that device, and else a copy there.
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        if device == self.device() {
            return Ok(self.clone());
        }
        Self::with_views(&[self], |views| views[0].to_device(device)).map(Self::from)
    }

    /// Overwrites the elements with what `build` makes of the operands' values, in one pass.
    pub(super) fn overwrite(
        &self,
        operands: &[&Self],
        build: impl FnOnce(Graphs) -> Result<Graph<'static>>,
    ) -> Result<()> {
        if !self.is_writable() {
            bail!(
                InvalidArgument,
                "the array is read-only, as are broadcasts, `real`, `imag` and some memory of others; write to a copy"
            );
        }
        check_devices(self.device(), operands)?;
        let node = &self.view.node;
        Turn::take(Intent::Write, |turn| {
            let storage = turn.store_for_writing(node)?;
            let mut graphs = turn.graphs(operands.iter().map(|operand| &operand.view))?;
            let mut destination =
                ArrayViewMut::<Untyped>::from_parts(Exclusive(&storage), self.view.layout.clone(), self.dtype());
            destination.change(|old| {
                for (graph, Self { view, .. }) in graphs.iter_mut().zip(operands) {
                    if view.is_same(&self.view) {
                        *graph = old.clone();
                    } else if Arc::ptr_eq(&view.node, node) || (view.node.is_lent() && node.is_lent()) {
                        // They may overlap.
                        *graph = Graph::owned::<Untyped, ndarray::IxDyn>(graph.clone().eval_on(self.device())?);
                    }
                }
                build(graphs)
            })
        })
    }
}
