//! The error function and its complement.

use super::coefficients::{erf_tail, log_erfc, scaled_erfc};
use super::exponential::Reduced;
use super::lane::{Lane, Pair};

#[inline(always)]
pub(crate) fn erf<L: Lane>(x: L) -> L {
    // The result at the limit rounds to 1.
    let size = x.abs().at_most(L::either(4.0, 6.0));
    let near_zero = erf_tail(size * size).mul_add(size, size);
    let complement = Reduced::new(log_erfc(size - 1.0));
    let elsewhere = complement.fraction().mul_add(-complement.scale(0), 1.0);
    L::select(size.below(1.0), near_zero, elsewhere).copysign(x)
}

#[inline(always)]
pub(crate) fn erfc<L: Lane>(x: L) -> L {
    // The result at the limit rounds to 0.
    let size = x.abs().at_most(L::either(10.1, 27.3));
    // erfc x = exp(-x²) (1 + excess) / (1 + 2x), where the excess stays from 0 to 0.3.
    let w = size * (size + L::either(2.0, 4.0)).moderate_recip();
    let excess = w * scaled_erfc(w.mul_add(2.0, -1.0));
    let gaussian = Reduced::of_pair(Pair::product(size, -size));
    let Pair { high, low } = gaussian.fine_fraction();
    let positive = gaussian.scaled((high + (high + low).mul_add(excess, low)).moderate_div(size.mul_add(2.0, 1.0)));
    L::select(x.below(0.0), L::from(2.0) - positive, positive)
}
