//! Copies of descriptors that outlive the call which made them.

use std::any::Any;
use std::ptr;
use std::sync::Arc;

use super::stand_in::StandIn;
use crate::Scalar;
use crate::backend::{
    Combine, Convolve, Evaluation, Fft, Gather, Input, Level, Lines, Map, MapRows, MatMul, Place, Project, Reduce,
    Scan, Scatter, Select, Sort, Source, Stack, Step, StridedPlace, Table, VoxelBox,
};

/// Owns what kept descriptors point to.
#[derive(Default)]
pub(super) struct Store(Vec<Arc<dyn Any + Send + Sync>>);

impl Store {
    /// # Safety
    ///
    /// The reference is not used once the store is dropped.
    unsafe fn hold<T: Any + Send + Sync>(&mut self, value: T) -> &'static T {
        let held = Arc::new(value);
        let address = ptr::from_ref(&*held);
        self.0.push(held);
        // SAFETY: the value neither moves nor changes while the store lives.
        unsafe { &*address }
    }
}

/// A descriptor, or a part of one.
pub(super) trait Keep {
    type Kept: Send + Sync + 'static;

    /// A copy that points into `store`, with the real buffer in place of each stand-in.
    ///
    /// # Safety
    ///
    /// The copy is not used once the store is dropped.
    unsafe fn keep(&self, store: &mut Store) -> Self::Kept;
}

/// Takes each struct's fields that borrow, and then the others.
macro_rules! structs {
    ($($name:ident { $($borrowing:ident),+; $($plain:ident),* })+) => {$(
        impl Keep for $name<'_> {
            type Kept = $name<'static>;

            unsafe fn keep(&self, store: &mut Store) -> Self::Kept {
                // SAFETY: the caller's promise.
                unsafe { $name { $($borrowing: self.$borrowing.keep(store),)+ $($plain: self.$plain),* } }
            }
        }
    )+};
}

structs! {
    Evaluation { shape, steps, inputs, scalars, tables; }
    Table { place; dtype, len }
    Input { source, strides; dtype }
    Map { evaluation, destination, strides; is_fresh }
    MapRows { map; kept }
    Reduce { terms, segments, finish; fold, kept }
    Level { cuts, long_leaves; leaves, terms, usual_len, long_count }
    Gather { source, indices, destination; shape, dtype, strides }
    Scan { terms, destination; fold, kept }
    Select { values, mask, starts, destination; }
    Sort { source, values, indices; rows, len, kept, ranking }
    Scatter { offsets, values, combine, destination; bins }
    StridedPlace { place, strides; }
    MatMul { batch, left, right, destination; rows, inner, columns, dtype, accumulation, is_ordered }
    Fft { radices, twiddles, batch, source, destination, before, after; dtype, is_inverse, scale }
    Lines { array; len, form }
    Convolve { taps, source, destination; dtype, start }
    Project { volume, turned, views, poses; projection }
    Stack { place; shape, first }
    VoxelBox { place; shape, strides }
}

/// Takes what slices hold that borrows nothing.
macro_rules! plain {
    ($($type:ty),+) => {$(
        impl Keep for $type {
            type Kept = Self;

            unsafe fn keep(&self, _: &mut Store) -> Self {
                *self
            }
        }
    )+};
}

plain!(usize, isize, f64, Step, Scalar);

impl<T: Keep> Keep for &[T] {
    type Kept = &'static [T::Kept];

    unsafe fn keep(&self, store: &mut Store) -> Self::Kept {
        // SAFETY: the caller's promise.
        unsafe {
            let items: Vec<_> = self.iter().map(|item| item.keep(store)).collect();
            store.hold(items).as_slice()
        }
    }
}

impl<T: Keep, const N: usize> Keep for [T; N] {
    type Kept = [T::Kept; N];

    unsafe fn keep(&self, store: &mut Store) -> Self::Kept {
        // SAFETY: the caller's promise.
        self.each_ref().map(|item| unsafe { item.keep(store) })
    }
}

impl<T: Keep> Keep for Option<T> {
    type Kept = Option<T::Kept>;

    unsafe fn keep(&self, store: &mut Store) -> Self::Kept {
        // SAFETY: the caller's promise.
        self.as_ref().map(|item| unsafe { item.keep(store) })
    }
}

impl Keep for Combine<'_> {
    type Kept = Combine<'static>;

    unsafe fn keep(&self, store: &mut Store) -> Self::Kept {
        match *self {
            Self::Add => Combine::Add,
            Self::Max => Combine::Max,
            // SAFETY: the caller's promise.
            Self::FixedPoint { scales, base } => Combine::FixedPoint { scales: unsafe { scales.keep(store) }, base },
        }
    }
}

impl Keep for Place<'_> {
    type Kept = Place<'static>;

    unsafe fn keep(&self, store: &mut Store) -> Self::Kept {
        let real = StandIn::behind(self.buffer).expect("all arrays of a recording are stand-ins");
        // SAFETY: the caller's promise.
        Place { buffer: unsafe { store.hold(real.share()) }, byte_offset: self.byte_offset }
    }
}

impl Keep for Source<'_> {
    type Kept = Source<'static>;

    unsafe fn keep(&self, store: &mut Store) -> Self::Kept {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Array(place) => Source::Array(place.keep(store)),
                Self::Destination(place) => Source::Destination(place.keep(store)),
                Self::Offset => Source::Offset,
                Self::Total => Source::Total,
            }
        }
    }
}
