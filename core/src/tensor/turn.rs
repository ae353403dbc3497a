//! Computing nodes: which of them a pass takes in, and which are stored first.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError, RwLock};

use super::node::{Graphs, HAS_ORPHANS, LARGE, Node, Recipe, State, View};
use super::waiting;
use crate::Device;
use crate::access::Storage;
use crate::backend::Handover;
use crate::backend::fork::PerProcess;
use crate::error::{ErrorKind, Result, bail};
use crate::graph::{AxisOrigins, Graph, Origin};
use crate::layout::Layout;

/// A broadcast that would compute each value so often is stored instead, if it is large.
const MOST_REPEATS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Intent {
    Read,
    Write,
    /// To write only to the stand-ins of a recording.
    Record,
}

thread_local! {
    /// Turns nest in a recording, and in a signal's handler.
    static HELD: Cell<Option<Intent>> = const { Cell::new(None) };
}

struct Restore(Option<Intent>);

impl Drop for Restore {
    fn drop(&mut self) {
        HELD.set(self.0);
    }
}

/// The right to touch tensors' memory. Threads may read together, but one that writes is alone.
#[derive(Default)]
pub(super) struct Turn {
    /// The devices on which it has touched memory that another library can reach.
    shared_on: Vec<Device>,
}

/// The graphs that one pass has of pending nodes, so that each is computed once in it.
#[derive(Default)]
struct Pass {
    known: Vec<(*const Node, Graph<'static>)>,
    /// Whether an earlier pass computed all this too.
    is_repeat: bool,
}

impl Turn {
    pub(super) fn take<R>(intent: Intent, work: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        static MEMORY: PerProcess<RwLock<()>> = PerProcess::new();
        let (held, memory) = (HELD.get(), MEMORY.get());
        let _guards = match (held, intent) {
            (Some(Intent::Read), Intent::Write) => {
                bail!(Unsupported, "an array cannot be written in the middle of the same thread's work on arrays")
            }
            (Some(_), _) => (None, None),
            (None, Intent::Read) => (Some(memory.read().unwrap_or_else(PoisonError::into_inner)), None),
            (None, _) => (None, Some(memory.write().unwrap_or_else(PoisonError::into_inner))),
        };
        let _restore = Restore(HELD.replace(held.or(Some(intent))));
        let mut turn = Self::default();
        let result = turn.store_unasked(waiting::wasteful()).and_then(|()| work(&mut turn));
        let handed = turn.shared_on.iter().try_for_each(|device| device.backend().hand_over(Handover::ToDefault));
        result.and_then(|result| handed.map(|()| result))
    }

    /// Runs a caller's code within a turn, with no more rights than these.
    pub(super) fn limited_to<R>(intent: Intent, work: impl FnOnce() -> R) -> R {
        let _restore = Restore(HELD.replace(Some(intent)));
        work()
    }

    pub(super) fn store_all(&mut self, nodes: Vec<Arc<Node>>) -> Result<()> {
        nodes.into_iter().try_for_each(|node| self.store(&node).map(drop))
    }

    /// One that does not fit stays pending, so that its error comes where it is needed.
    pub(super) fn store_unasked(&mut self, nodes: Vec<Arc<Node>>) -> Result<()> {
        nodes.into_iter().try_for_each(|node| match self.store(&node) {
            Err(error) if error.kind() != ErrorKind::OutOfMemory => Err(error),
            _ => Ok(()),
        })
    }

    /// The node's memory, with its values.
    pub(super) fn store(&mut self, node: &Node) -> Result<Arc<Storage>> {
        let recipe = match node.state() {
            State::Stored(storage) => return self.meet_others(node).map(|()| storage),
            State::Pending(recipe) => recipe,
        };
        let mut pass = Pass { is_repeat: node.was_fused.load(Relaxed), ..Pass::default() };
        let storage = node.fill(self.build(&recipe, &mut pass)?.eval_on(&node.device)?);
        if !node.is_named() && node.bytes() >= LARGE {
            HAS_ORPHANS.store(true, Relaxed);
        }
        Ok(storage)
    }

    /// The same, once nothing that is pending reads it.
    pub(super) fn store_for_writing(&mut self, node: &Arc<Node>) -> Result<Arc<Storage>> {
        if HELD.get() == Some(Intent::Record) && !node.device.is_recording() {
            bail!(InvalidArgument, "record: an array is from outside the recording; pass it as an argument");
        }
        let storage = self.store(node)?;
        // Those that tensors show go first, which frees the steps on the way to them.
        let (mut open, mut named) = (node.pending_readers(), Vec::new());
        let mut seen = std::collections::HashSet::new();
        while let Some(reader) = open.pop() {
            match reader.is_named() {
                _ if !seen.insert(Arc::as_ptr(&reader)) => {}
                true => named.push(reader),
                false => open.extend(reader.pending_readers()),
            }
        }
        self.store_all(named)?;
        self.store_all(node.pending_readers()).map(|()| storage)
    }

    /// The values of some views, for one pass.
    pub(super) fn graphs<'v>(&mut self, views: impl IntoIterator<Item = &'v View>) -> Result<Graphs> {
        let mut pass = Pass::default();
        views.into_iter().map(|view| self.graph(view, 0, &mut pass)).collect()
    }

    fn build(&mut self, recipe: &Recipe, pass: &mut Pass) -> Result<Graph<'static>> {
        let largest = recipe.operands.iter().map(|operand| operand.layout.len()).max().unwrap_or(0);
        let mut graphs = Graphs::with_capacity(recipe.operands.len());
        for operand in &recipe.operands {
            graphs.push(self.graph(operand, largest, pass)?);
        }
        (recipe.build)(graphs)
    }

    /// It meets an operand of `beside` elements.
    fn graph(&mut self, view: &View, beside: usize, pass: &mut Pass) -> Result<Graph<'static>> {
        let node = &view.node;
        if let Some(recipe) = node.recipe() {
            let is_whole = view.layout.shape == node.shape && view.layout.is_contiguous();
            let origins = if is_whole { Some(AxisOrigins::new()) } else { origins_of(view) };
            if let Some(origins) = origins
                && let Some(graph) = self.fused(node, &recipe, beside, pass)?
            {
                return if is_whole { Ok(graph) } else { Ok(graph.rearranged(origins)?.stretched(&view.layout.shape)) };
            }
        }
        Ok(Graph::leaf(Origin::Owned(self.store(node)?), view.layout.clone(), node.dtype))
    }

    /// A node is computed within the first pass that needs it, and stored for a second.
    fn fused(
        &mut self,
        node: &Arc<Node>,
        recipe: &Recipe,
        beside: usize,
        pass: &mut Pass,
    ) -> Result<Option<Graph<'static>>> {
        if let Some((_, graph)) = pass.known.iter().find(|(known, _)| *known == Arc::as_ptr(node)) {
            return Ok(Some(graph.clone()));
        }
        let is_free = recipe.operands.is_empty();
        let is_wanted_again = node.was_fused.load(Relaxed) && (node.is_named() || !pass.is_repeat);
        if !is_free && (is_wanted_again || (recipe.stands_alone && node.is_named())) {
            return Ok(None);
        }
        let graph = self.build(recipe, pass)?;
        let is_repeated = beside >= LARGE && beside / MOST_REPEATS >= node.shape.iter().product();
        if is_repeated && !graph.has_folds() && graph.is_costly() {
            return Ok(None);
        }
        node.was_fused.store(true, Relaxed);
        if Arc::strong_count(node) > 1 {
            pass.known.push((Arc::as_ptr(node), graph.clone()));
        }
        Ok(Some(graph))
    }

    /// Puts the turn's work after what other libraries have queued, and theirs after it.
    fn meet_others(&mut self, node: &Node) -> Result<()> {
        if node.is_lent() && !self.shared_on.contains(&node.device) {
            node.device.backend().hand_over(Handover::FromDefault)?;
            self.shared_on.push(node.device.clone());
        }
        Ok(())
    }
}

/// The axis of a pending node that lies along each of a view's, if that only moves, adds and repeats axes.
fn origins_of(View { node, layout }: &View) -> Option<AxisOrigins> {
    let own = Layout::contiguous(&node.shape);
    let mut origins = AxisOrigins::new();
    for (&len, &stride) in layout.shape.iter().zip(&layout.strides) {
        let find = || (0..own.shape.len()).find(|&axis| (own.shape[axis], own.strides[axis]) == (len, stride));
        origins.push(if len == 1 || stride == 0 { None } else { Some(find()?) });
    }
    let has_all = (0..own.shape.len()).all(|axis| own.shape[axis] == 1 || origins.contains(&Some(axis)));
    (has_all && layout.offset == 0 && own.len() > 0).then_some(origins)
}
