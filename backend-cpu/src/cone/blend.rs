//! Linear interpolation, as every backend rounds it.

#[inline(always)]
pub(super) fn blend(low: f32, high: f32, share: f32) -> f32 {
    share.mul_add(high - low, low)
}
