//! What a graph reads.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::DType;
use crate::access::Storage;
use crate::geometry::Placement;
use crate::layout::Layout;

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
}

/// A value that changes with the position.
#[derive(Clone)]
pub(crate) struct Leaf<'a> {
    pub(crate) origin: Origin<'a>,
    pub(crate) layout: Layout,
    pub(crate) dtype: DType,
}

impl Leaf<'_> {
    pub(crate) fn storage(&self) -> Option<&Storage> {
        match &self.origin {
            Origin::Borrowed(storage) => Some(storage),
            Origin::Owned(storage) => Some(storage),
            Origin::Destination(_) | Origin::Offset | Origin::Slot(_) => None,
        }
    }

    /// That of its volume, if it is the whole of one.
    #[inline]
    pub(super) fn placement(&self) -> Option<&Placement> {
        self.storage()?.placement.as_deref().filter(|placement| placement.layout == self.layout)
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        let same_origin = match (&self.origin, &other.origin) {
            (Origin::Destination(own), Origin::Destination(other)) => own == other,
            (Origin::Offset, Origin::Offset) => true,
            (Origin::Slot(own), Origin::Slot(other)) => own == other,
            _ => self.storage().zip(other.storage()).is_some_and(|(own, other)| std::ptr::eq(own, other)),
        };
        same_origin && self.dtype == other.dtype && self.layout == other.layout
    }
}
