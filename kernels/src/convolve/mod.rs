//! Separable convolution: in one pass for a large volume and few taps, and else in several.

pub mod passes;
pub mod sweep;
