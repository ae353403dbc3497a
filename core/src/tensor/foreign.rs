//! Memory that another library can reach. Work on it is never deferred, and keeps its place in the GPU's default stream.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::node::{Node, Role, State, Tensor};
use super::turn::{Intent, Turn};
use crate::access::Storage;
use crate::backend::{Buffer, Handover};
use crate::error::{Result, bail};
use crate::layout::{Layout, checked_len};
use crate::{DType, Device};

/// Another library's array.
#[derive(Clone, Copy, Debug)]
pub struct Foreign<'a> {
    /// That of its first element.
    pub address: usize,
    /// The type of its elements.
    pub dtype: DType,
    /// The length of each axis.
    pub shape: &'a [usize],
    /// In elements, or none for C order.
    pub strides: Option<&'a [isize]>,
    /// Whether its owner allows writing.
    pub is_writable: bool,
}

/// Whether no two positions can share an element.
fn is_disjoint(layout: &Layout) -> bool {
    let mut axes: Vec<_> = layout.strides.iter().map(|stride| stride.unsigned_abs()).zip(&layout.shape).collect();
    axes.retain(|&(_, &len)| len > 1);
    axes.sort_unstable();
    axes.iter().try_fold(0, |reach, &(stride, &len)| (stride > reach).then(|| reach + stride * (len - 1))).is_some()
}

/// A tensor's memory in another library's hands. It stays in place until this is dropped.
#[derive(Debug)]
pub struct Loan {
    tensor: Tensor,
    address: usize,
}

impl Loan {
    /// That of the first element, in the device's memory.
    pub fn address(&self) -> usize {
        self.address
    }

    /// The tensor, for its shape and its strides.
    pub fn tensor(&self) -> &Tensor {
        &self.tensor
    }

    /// For a borrower that never says when it is done: the loan lasts as long as the tensor's elements.
    pub fn for_life(self) {
        self.tensor.view.node.loans.fetch_add(1, SeqCst);
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let node = &self.tensor.view.node;
        if node.loans.fetch_sub(1, SeqCst) == 1 {
            // The borrower may still have work queued. A failure shows in the next call.
            drop(node.device.backend().hand_over(Handover::Finish));
        }
    }
}

impl Tensor {
    /// A tensor on another library's memory. `owner` is dropped once nothing needs that, queued work included.
    ///
    /// # Safety
    ///
    /// The elements lie in the device's memory and stay there while `owner` lives. Each bool is 0 or 1. Nothing else
    /// writes to them during a call on a tensor.
    pub unsafe fn from_foreign(device: &Device, array: Foreign<'_>, owner: impl Any + Send + Sync) -> Result<Self> {
        let Foreign { address, dtype, shape, strides, is_writable } = array;
        if checked_len(shape, dtype)? == 0 {
            return device.uninit::<crate::Untyped, ndarray::IxDyn>(dtype, shape).map(Self::from);
        }
        let mut layout = Layout::contiguous(shape);
        layout.strides.iter_mut().zip(strides.unwrap_or_default()).for_each(|(own, &stride)| *own = stride);
        let alignment = if device.backend().shares_host_memory() { dtype.part_type().size() } else { dtype.size() };
        if !address.is_multiple_of(alignment) {
            bail!(InvalidArgument, "the address {address:#x} is not aligned for {dtype}; pass a copy");
        }
        let storage = Arc::new(Storage::new(Buffer::new(address, owner), device));
        let node = Node::new(State::Stored(storage), device, dtype, shape);
        node.loans.store(1, SeqCst);
        let role = if is_writable && is_disjoint(&layout) { Role::Writable } else { Role::ReadOnly };
        Ok(Self::new(node, layout, role))
    }

    /// Computes the tensor and all that reads it, and lets another library at its memory.
    pub fn lend(&self) -> Result<Loan> {
        if self.device().is_recording() {
            bail!(Unsupported, "an array in a recording has no values yet");
        }
        Turn::take(Intent::Write, |turn| {
            let storage = turn.store_for_writing(&self.view.node)?;
            self.view.node.loans.fetch_add(1, SeqCst);
            let loan = Loan { tensor: self.clone(), address: storage.place(&self.view.layout, self.dtype()).address() };
            self.device().backend().hand_over(Handover::ToDefault).map(|()| loan)
        })
    }
}
