//! How a transform of each length is cut up. It depends on nothing but the length and the precision, and it decides
//! the bits.

use crate::DType;
use crate::backend::Fft;
use crate::layout::Shape;
use crate::math::fourier::WIDEST;

const PRIMES: [usize; 6] = [2, 3, 5, 7, 11, 13];

/// The passes of a long transform run across memory, so each must hold several lines at once.
const LONGEST_PASS: usize = 2048;

/// Whether the length is a product of radices.
pub(super) fn is_smooth(mut len: usize) -> bool {
    for prime in PRIMES {
        while len.is_multiple_of(prime) {
            len /= prime;
        }
    }
    len == 1
}

pub(super) fn fits_one_pass(len: usize, dtype: DType) -> bool {
    len <= Fft::LONGEST_BYTES / dtype.complex_type().size()
}

/// The fewest radices whose product is a smooth length, and of those the most equal. The greatest comes first.
pub(super) fn radices(len: usize) -> Shape {
    fn cut(len: usize, count: u32, greatest: usize) -> Option<Shape> {
        if count == 1 {
            return (len <= greatest).then(|| Shape::from_slice(&[len]));
        }
        (2..=greatest).filter(|&first| first.pow(count) >= len && len.is_multiple_of(first)).find_map(|first| {
            let mut radices = cut(len / first, count - 1, first)?;
            radices.insert(0, first);
            Some(radices)
        })
    }
    (1..).find_map(|count| cut(len, count, WIDEST)).expect("the length is smooth")
}

/// The lengths of the passes of a smooth length, whose product it is.
pub(super) fn passes(mut len: usize) -> Shape {
    let mut passes = Shape::new();
    // A little more than the longest is better than another pass.
    while len > 2 * LONGEST_PASS {
        let first = divisor_near_root(len, (len - 1).ilog(LONGEST_PASS) + 1);
        passes.push(first);
        len /= first;
    }
    passes.push(len);
    passes
}

/// The greatest divisor of a smooth length whose power is no more than it, or else its least prime.
pub(super) fn divisor_near_root(len: usize, power: u32) -> usize {
    let is_low = |divisor: &usize| divisor.checked_pow(power).is_some_and(|value| value <= len);
    let divides = |divisor: &usize| len.is_multiple_of(*divisor);
    (2..).take_while(is_low).filter(divides).last().or_else(|| PRIMES.into_iter().find(divides)).unwrap_or(1)
}

/// A quick length for the convolution into which Bluestein's method turns a transform.
pub(super) fn convolution_len(len: usize) -> usize {
    let doubled = |odd: usize| odd * (2 * len - 1).div_ceil(odd).next_power_of_two();
    [1, 3, 5, 7, 9, 15].map(doubled).into_iter().fold(usize::MAX, usize::min)
}
