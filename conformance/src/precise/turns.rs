//! Long division of any f64 by π/2, in fixed point.

use std::sync::LazyLock;

use super::Precise;

/// The first word is the whole part, so arrays compare as their values do.
type Fixed = [u64; 21];

const ZERO: Fixed = [0; 21];

/// By Machin's formula.
static HALF_PI: LazyLock<Fixed> = LazyLock::new(|| plus(arccotangent(8, 5), -1, arccotangent(2, 239)));

/// `a + sign * b`.
fn plus(mut a: Fixed, sign: i128, b: Fixed) -> Fixed {
    let mut carry = 0;
    for (a, b) in a.iter_mut().zip(b).rev() {
        carry += i128::from(*a) + sign * i128::from(b);
        (*a, carry) = (carry as u64, carry >> 64);
    }
    a
}

fn over(a: Fixed, divisor: u128) -> Fixed {
    let mut rest = 0;
    a.map(|word| {
        let dividend = rest << 64 | u128::from(word);
        rest = dividend % divisor;
        (dividend / divisor) as u64
    })
}

fn fixed(whole: u64, fraction: u64) -> Fixed {
    let mut value = ZERO;
    (value[0], value[1]) = (whole, fraction);
    value
}

/// `factor` times atan(1 / x).
fn arccotangent(factor: u64, x: u128) -> Fixed {
    let (mut total, mut power, mut k) = (ZERO, over(fixed(factor, 0), x), 0);
    while power != ZERO {
        total = plus(total, if k % 2 == 0 { 1 } else { -1 }, over(power, 2 * k + 1));
        (power, k) = (over(power, x * x), k + 1);
    }
    total
}

/// The nearest number of quarter turns, modulo 4, and what is left of an angle that is not negative.
pub(super) fn quarter_turns(angle: f64) -> (usize, Precise) {
    if angle < 0.5 {
        return (0, angle.into());
    }
    let (half_pi, mut turns, mut rest) = (*HALF_PI, 0, ZERO);
    let mut take = |doubles: bool, more: Fixed| {
        if doubles {
            (rest, turns) = (plus(rest, 1, rest), 2 * turns % 4);
        }
        rest = plus(rest, 1, more);
        while rest >= half_pi {
            (rest, turns) = (plus(rest, -1, half_pi), turns + 1);
        }
    };
    for power in (0..=Precise::from(angle).binade()).rev() {
        take(true, fixed((angle / super::two_to(power) % 2.0) as u64, 0));
    }
    take(false, fixed(0, (angle.fract() * super::two_to(64)) as u64));

    let value = |words: Fixed| {
        let halves = words[..4].iter().flat_map(|&word| [word >> 32, word & 0xFFFF_FFFF]);
        halves.rev().fold(Precise::from(0.0), |rest, half| rest.times_two_to(-32) + half as f64).times_two_to(32)
    };
    let short = plus(half_pi, -1, rest);
    if short < rest { ((turns + 1) % 4, -value(short)) } else { (turns % 4, value(rest)) }
}
