//! What a graph is made of.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use crate::access::Storage;
use crate::geometry::Placement;
use crate::ir::{Fold, Step};
use crate::layout::{Layout, Shape};
use crate::{DType, Scalar};

/// The last step is the value. Where `dtype` is a half, that step may be an f32 that is not rounded yet.
#[derive(Clone)]
pub struct Graph<'a> {
    pub(crate) steps: Vec<Step>,
    pub(crate) leaves: Vec<Leaf<'a>>,
    pub(crate) scalars: Vec<Scalar>,
    pub(super) scalar_identities: Vec<Identity>,
    /// The arrays that are read at computed offsets, each as the vector from its lowest element to its highest.
    pub(crate) tables: Vec<Leaf<'a>>,
    pub(super) shape: Shape,
    pub(super) dtype: DType,
}

/// A fold of a graph over some of its axes. The totals lie in C order.
pub(crate) struct Folded<'a> {
    pub(crate) fold: Fold,
    pub(crate) terms: Graph<'a>,
    /// The axes of the terms, each list rising. Those of one position are in neither.
    pub(super) kept: Shape,
    pub(super) folded: Shape,
    /// 1 if the terms hold no fold.
    pub(crate) depth: usize,
    pub(crate) reads_destination: bool,
    pub(super) reads_array: bool,
}

/// For each axis of some work, the axis of a graph that lies along it.
pub(crate) type AxisOrigins = SmallVec<[Option<usize>; 4]>;

/// Tells clones of one scalar or destination from others. Scalars are never compared by value, or the steps
/// would depend on the values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Identity(u64);

impl Identity {
    pub(crate) fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

#[derive(Clone)]
pub(crate) enum Origin<'a> {
    Borrowed(&'a Storage),
    Owned(Arc<Storage>),
    /// The array that the `update` call with this identity overwrites.
    Destination(Identity),
    Offset,
    /// Values that are supplied when the graph is run, under a number that means something to its builder.
    Slot(usize),
    Fold(Arc<Folded<'a>>),
    /// The totals of ragged segments, in the graph that finishes them.
    Total,
}

/// A value that changes with the position.
#[derive(Clone)]
pub(crate) struct Leaf<'a> {
    pub(crate) origin: Origin<'a>,
    pub(crate) layout: Layout,
    pub(crate) dtype: DType,
}

impl<'a> Leaf<'a> {
    pub(crate) fn storage(&self) -> Option<&Storage> {
        match &self.origin {
            Origin::Borrowed(storage) => Some(storage),
            Origin::Owned(storage) => Some(storage),
            Origin::Destination(_) | Origin::Offset | Origin::Slot(_) | Origin::Fold(_) | Origin::Total => None,
        }
    }

    /// That of its volume, if it is the whole of one.
    #[inline]
    pub(super) fn placement(&self) -> Option<&Placement> {
        self.storage()?.placement.as_deref().filter(|placement| placement.layout == self.layout)
    }

    pub(crate) fn folded(&self) -> Option<&Arc<Folded<'a>>> {
        if let Origin::Fold(folded) = &self.origin { Some(folded) } else { None }
    }

    /// Whether it moves along every axis of a shape that it broadcasts to.
    pub(crate) fn covers(&self, shape: &[usize]) -> bool {
        (0..shape.len()).all(|axis| shape[axis] == 1 || self.layout.broadcast_stride(shape.len(), axis) != 0)
    }

    /// The leaf of a graph of `rank` axes, laid over another shape.
    pub(crate) fn moved(&self, rank: usize, shape: &[usize], origins: &AxisOrigins) -> Self {
        let strides = origins.iter().map(|own| own.map_or(0, |own| self.layout.broadcast_stride(rank, own))).collect();
        let layout = Layout { shape: Shape::from_slice(shape), strides, offset: self.layout.offset };
        Self { origin: self.origin.clone(), layout, dtype: self.dtype }
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        // The views of a window differ in nothing else.
        if self.layout.offset != other.layout.offset {
            return false;
        }
        let same_origin = match (&self.origin, &other.origin) {
            (Origin::Destination(own), Origin::Destination(other)) => own == other,
            (Origin::Offset, Origin::Offset) | (Origin::Total, Origin::Total) => true,
            (Origin::Fold(own), Origin::Fold(other)) => Arc::ptr_eq(own, other),
            (Origin::Slot(own), Origin::Slot(other)) => own == other,
            _ => self.storage().zip(other.storage()).is_some_and(|(own, other)| std::ptr::eq(own, other)),
        };
        same_origin && self.dtype == other.dtype && self.layout == other.layout
    }
}
