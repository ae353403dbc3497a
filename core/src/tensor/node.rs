//! What tensors are made of: values that are stored or pending, and views of them.

use std::fmt;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, Weak};

use smallvec::SmallVec;

use crate::access::Storage;
use crate::backend::Handover;
use crate::backend::threads::lock;
use crate::graph::Graph;
use crate::layout::{Layout, Shape, ShapeText};
use crate::{AnyArray, Array, DType, Device, Result};

/// Values of this many bytes are worth freeing at once.
pub(super) const LARGE: usize = 1 << 18;

/// Set when large values are left with pending work as their only holder.
pub(super) static HAS_ORPHANS: AtomicBool = AtomicBool::new(false);

/// One for each operand.
pub(super) type Graphs = Vec<Graph<'static>>;

pub(super) fn each<const N: usize>(graphs: Graphs) -> [Graph<'static>; N] {
    let mut graphs = graphs.into_iter();
    std::array::from_fn(|_| graphs.next().expect("there is a graph for each operand"))
}

/// How to compute a node.
pub(super) struct Recipe<B: ?Sized = dyn Fn(Graphs) -> Result<Graph<'static>> + Send + Sync> {
    pub(super) operands: SmallVec<[View; 2]>,
    /// Bounds the size of its graph.
    pub(super) weight: usize,
    /// Whether it pays to compute it by itself: a reduction to one value, which no pass can share.
    pub(super) stands_alone: bool,
    pub(super) build: B,
}

#[derive(Clone)]
pub(super) enum State {
    /// It will lie in C order.
    Pending(Arc<Recipe>),
    Stored(Arc<Storage>),
}

/// The elements that a tensor and its views share.
pub(super) struct Node {
    state: Mutex<State>,
    pub(super) device: Device,
    pub(super) dtype: DType,
    pub(super) shape: Shape,
    /// The nodes whose recipes read this one, or once did.
    readers: Mutex<SmallVec<[Weak<Node>; 2]>>,
    /// The tensors that show it. Without one, only its readers can need it.
    names: AtomicUsize,
    /// The other libraries that can reach its memory.
    pub(super) loans: AtomicUsize,
    /// Whether some pass has computed it without storing it.
    pub(super) was_fused: AtomicBool,
}

impl Node {
    pub(super) fn new(state: State, device: &Device, dtype: DType, shape: &[usize]) -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::new(state),
            device: device.clone(),
            dtype,
            shape: Shape::from_slice(shape),
            readers: Mutex::default(),
            names: AtomicUsize::new(0),
            loans: AtomicUsize::new(0),
            was_fused: AtomicBool::new(false),
        })
    }

    pub(super) fn state(&self) -> State {
        lock(&self.state).clone()
    }

    pub(super) fn recipe(&self) -> Option<Arc<Recipe>> {
        if let State::Pending(recipe) = &*lock(&self.state) { Some(Arc::clone(recipe)) } else { None }
    }

    pub(super) fn is_pending(&self) -> bool {
        matches!(*lock(&self.state), State::Pending(_))
    }

    /// If two threads computed it, the first one's result stays. The caller holds the recipe, so none is dropped here.
    pub(super) fn fill(&self, result: AnyArray) -> Arc<Storage> {
        let mut state = lock(&self.state);
        if let State::Stored(storage) = &*state {
            return Arc::clone(storage);
        }
        let storage = Arc::new(result.access.0);
        *state = State::Stored(Arc::clone(&storage));
        storage
    }

    pub(super) fn bytes(&self) -> usize {
        self.shape.iter().product::<usize>() * self.dtype.size()
    }

    pub(super) fn is_named(&self) -> bool {
        self.names.load(Relaxed) > 0
    }

    pub(super) fn is_lent(&self) -> bool {
        self.loans.load(SeqCst) > 0
    }

    pub(super) fn add_reader(&self, reader: &Arc<Self>) {
        // These are dropped after the lock, since one may be the last hold on another library's memory.
        let mut seen = SmallVec::<[Arc<Self>; 2]>::new();
        let mut readers = lock(&self.readers);
        if readers.len() == readers.capacity() {
            readers.retain(|known| known.upgrade().is_some_and(|known| (known.is_pending(), seen.push(known)).0));
        }
        readers.push(Arc::downgrade(reader));
    }

    pub(super) fn pending_readers(&self) -> Vec<Arc<Self>> {
        let mut readers: Vec<_> = lock(&self.readers).iter().filter_map(Weak::upgrade).collect();
        readers.retain(|reader| reader.is_pending());
        readers
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if self.is_lent() {
            // Either side may have work queued, and the memory is about to be used again. A failure shows in the next call.
            drop(self.device.backend().hand_over(Handover::Finish));
        }
    }
}

#[derive(Clone)]
pub(super) struct View {
    pub(super) node: Arc<Node>,
    pub(super) layout: Layout,
}

impl View {
    pub(super) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.node, &other.node) && self.layout == other.layout
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Writable,
    ReadOnly,
    /// Stands for a number in a recording, and takes the type of the array that it meets as that would.
    Number,
}

/// An array whose type and shape are known at run time. A clone is the same array, and a view shares its elements.
pub struct Tensor {
    pub(super) view: View,
    pub(super) role: Role,
}

impl Tensor {
    pub(super) fn new(node: Arc<Node>, layout: Layout, role: Role) -> Self {
        node.names.fetch_add(1, Relaxed);
        Self { view: View { node, layout }, role }
    }

    pub(super) fn with_layout(&self, layout: Layout) -> Self {
        Self::new(Arc::clone(&self.view.node), layout, self.role)
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        &self.view.node.device
    }

    /// The type of its elements.
    pub fn dtype(&self) -> DType {
        self.view.node.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.view.layout.shape
    }

    /// For each axis, the number of elements in memory from one index to the next.
    pub fn strides(&self) -> &[isize] {
        &self.view.layout.strides
    }

    /// The number of axes.
    pub fn ndim(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.view.layout.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// False for a broadcast, and for memory that its owner lends only for reading.
    pub fn is_writable(&self) -> bool {
        self.role == Role::Writable
    }

    /// Whether its values have yet to be computed.
    pub fn is_pending(&self) -> bool {
        self.view.node.is_pending()
    }
}

impl<T, D> From<Array<T, D>> for Tensor {
    fn from(array: Array<T, D>) -> Self {
        let (device, dtype, Array { access, layout, .. }) = (array.device().clone(), array.dtype(), array);
        let node = Node::new(State::Stored(Arc::new(access.0)), &device, dtype, &layout.shape);
        Self::new(node, layout, Role::Writable)
    }
}

impl Clone for Tensor {
    fn clone(&self) -> Self {
        self.with_layout(self.view.layout.clone())
    }
}

impl Drop for Tensor {
    fn drop(&mut self) {
        let node = &self.view.node;
        if node.names.fetch_sub(1, Relaxed) == 1 && Arc::strong_count(node) > 1 && node.bytes() >= LARGE {
            HAS_ORPHANS.store(true, Relaxed);
        }
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor({} of {}, on {})", ShapeText(self.shape()), self.dtype(), self.device())
    }
}
