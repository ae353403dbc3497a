//! SplitMix64, whose every word can be computed by itself.

use crate::graph::Graph;
use crate::layout::checked_len;
use crate::{DType, Expr};

const STEP: u64 = 0x9E37_79B9_7F4A_7C15;

/// Each position has so many `words` of the stream, and this gives one of them.
pub(super) fn splitmix64(shape: &[usize], seed: u64, which: u64, words: u64) -> Expr<'static, u64> {
    let position = Expr::<i64>::new(checked_len(shape, DType::U8).map(|_| Graph::offsets(shape)));
    let state = position.cast::<u64>() * STEP.wrapping_mul(words) + seed.wrapping_add(STEP.wrapping_mul(which + 1));
    let mixed = (&state ^ (&state >> 30)) * 0xBF58_476D_1CE4_E5B9;
    let mixed = (&mixed ^ (&mixed >> 27)) * 0x94D0_49BB_1331_11EB;
    &mixed ^ (&mixed >> 31)
}

/// The seed whose stream is that of this one without its first words.
pub(crate) fn seed_after(seed: u64, words: u64) -> u64 {
    seed.wrapping_add(STEP.wrapping_mul(words))
}
