//! Moving the zero frequency to the centre, and back.

use ndarray::IxDyn;

use super::axes::check_axes;
use crate::access::Access;
use crate::{AnyArray, Array, ArrayBase, Result, Untyped};

impl<S: Access, T, D> ArrayBase<S, T, D> {
    /// A copy in which index 0 of each axis has moved to n / 2, and the rest has wrapped round.
    pub fn fftshift(&self) -> Result<Array<T, D>> {
        self.fftshift_along(&self.all_axes())
    }

    /// The inverse of [`fftshift`](Self::fftshift). They differ where a length is odd.
    pub fn ifftshift(&self) -> Result<Array<T, D>> {
        self.ifftshift_along(&self.all_axes())
    }

    /// [`fftshift`](Self::fftshift) of some axes only.
    pub fn fftshift_along(&self, axes: &[usize]) -> Result<Array<T, D>> {
        self.rolled("fftshift", axes, |len| len / 2)
    }

    /// [`ifftshift`](Self::ifftshift) of some axes only.
    pub fn ifftshift_along(&self, axes: &[usize]) -> Result<Array<T, D>> {
        self.rolled("ifftshift", axes, |len| len.div_ceil(2))
    }

    /// Each axis is cut in two parts that change places, and each box that this leaves is one copy.
    fn rolled(&self, operation: &str, axes: &[usize], shift: fn(usize) -> usize) -> Result<Array<T, D>> {
        check_axes(operation, self.shape(), axes)?;
        let mut result: AnyArray = self.device().uninit(self.dtype(), self.shape())?;
        let cut: Vec<_> = axes.iter().copied().filter(|&axis| self.shape()[axis] > 1 && !self.is_empty()).collect();
        for corner in 0..1_u64 << cut.len() {
            let (mut from, mut to) = (self.layout.clone(), result.layout.clone());
            for (bit, &axis) in cut.iter().enumerate() {
                let moved = shift(self.shape()[axis]);
                let rest = self.shape()[axis] - moved;
                let (from_start, to_start, len) =
                    if corner >> bit & 1 == 0 { (0, moved, rest) } else { (rest, 0, moved) };
                from.narrow(axis, from_start..from_start + len);
                to.narrow(axis, to_start..to_start + len);
            }
            let part = self.view().view_as::<Untyped, IxDyn>(from);
            result.view_mut_as::<IxDyn>(to).assign(part)?;
        }
        Ok(result.retyped())
    }
}
