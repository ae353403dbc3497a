//! The one order in which every backend adds floats, written as plain loops.
//!
//! A row of terms is cut into leaves of [`LEAF`]. In a leaf, term `i` is added into lane `i %` [`LANES`], and each
//! lane starts from +0. The lanes are then folded by halves: lane `i` gets lane `i + 64`, then `i + 32`, and so on.
//! If there are several leaves, their results form a new row. The order depends on the number of terms alone, and
//! no running total takes more than 32 of them.
//!
//! A lane never holds -0, so a backend may skip empty lanes or pad a leaf with zeros.

use std::ops::Add;

use num_complex::Complex64;

/// The terms in a full leaf.
pub const LEAF: usize = 4096;

/// The running totals in a leaf.
pub const LANES: usize = 128;

/// The sum of a row of floats.
pub fn sum<T: Copy + Default + Add<Output = T>>(terms: &[T]) -> T {
    fold(terms, T::default(), T::add)
}

/// Combines a row of terms in this order. Each lane starts from `identity`.
pub fn fold<T: Copy>(terms: &[T], identity: T, combine: fn(T, T) -> T) -> T {
    let leaf = |terms: &[T]| fold_leaf(terms.iter().copied(), identity, combine);
    match terms.len() {
        ..=LEAF => leaf(terms),
        _ => fold(&terms.chunks(LEAF).map(leaf).collect::<Vec<_>>(), identity, combine),
    }
}

/// Multiplies two factors of a complex product. One leaves the other exactly as it is, even if that is infinite, so a
/// backend may skip empty lanes.
#[inline(always)]
pub fn times(a: Complex64, b: Complex64) -> Complex64 {
    let is_one = |z: Complex64| z.re == 1.0 && z.im.to_bits() == 0;
    match (is_one(a), is_one(b)) {
        (true, _) => b,
        (_, true) => a,
        _ => a * b,
    }
}

fn leaf_sum(terms: impl Iterator<Item = f64>) -> f64 {
    fold_leaf(terms, 0.0, f64::add)
}

fn fold_leaf<T: Copy>(terms: impl Iterator<Item = T>, identity: T, combine: fn(T, T) -> T) -> T {
    let mut lanes = [identity; LANES];
    for (index, term) in terms.enumerate() {
        lanes[index % LANES] = combine(lanes[index % LANES], term);
    }
    let mut half = LANES / 2;
    while half > 0 {
        for lane in 0..half {
            lanes[lane] = combine(lanes[lane], lanes[lane + half]);
        }
        half /= 2;
    }
    lanes[0]
}

/// The statistics of some values, with NaNs left out. In memory it is six f64, in the order of its fields.
///
/// Deviations are summed from a nearby value, the shift, because Σx² - (Σx)²/n cancels to noise when the mean is
/// large.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Moments {
    /// How many values are not NaN.
    pub count: f64,
    /// The least, or +∞.
    pub min: f64,
    /// The greatest, or -∞.
    pub max: f64,
    /// Their sum.
    pub sum: f64,
    /// Their mean as the shifted sums give it, or 0.
    pub centre: f64,
    /// The sum of their squared deviations from the centre.
    pub squares: f64,
}

impl Moments {
    /// The moments of a row of values.
    pub fn of(values: &[f64]) -> Self {
        let single = |&value: &f64| match value.is_nan() {
            true => {
                Self { count: 0.0, min: f64::INFINITY, max: f64::NEG_INFINITY, sum: 0.0, centre: 0.0, squares: 0.0 }
            }
            false => Self { count: 1.0, min: value, max: value, sum: value, centre: value, squares: 0.0 },
        };
        let leaf = |values: &[f64]| Self::merge(&values.iter().map(single).collect::<Vec<_>>());
        if values.len() <= LEAF {
            leaf(values)
        } else {
            Self::merge(&values.chunks(LEAF).map(leaf).collect::<Vec<_>>())
        }
    }

    /// The moments of a row of parts. In a leaf, the shift is the centre of the first part that is not empty.
    pub fn merge(parts: &[Self]) -> Self {
        if parts.len() > LEAF {
            return Self::merge(&parts.chunks(LEAF).map(Self::merge).collect::<Vec<_>>());
        }
        let shift = parts.iter().find(|part| part.count > 0.0).map_or(0.0, |part| part.centre);
        let deviation = |part: &Self| if part.count > 0.0 { part.centre - shift } else { 0.0 };
        let count = leaf_sum(parts.iter().map(|part| part.count));
        let linear = leaf_sum(parts.iter().map(|part| part.count * deviation(part)));
        let quadratic =
            leaf_sum(parts.iter().map(|part| part.squares + part.count * deviation(part) * deviation(part)));
        let (centre, squares) = Self::unshift(count, shift, linear, quadratic);
        Self {
            count,
            min: parts.iter().map(|part| part.min).min_by(f64::total_cmp).unwrap_or(f64::INFINITY),
            max: parts.iter().map(|part| part.max).max_by(f64::total_cmp).unwrap_or(f64::NEG_INFINITY),
            sum: leaf_sum(parts.iter().map(|part| part.sum)),
            centre,
            squares,
        }
    }

    /// The centre and the squares, from the sums of the deviations from `shift` and of their squares.
    pub fn unshift(count: f64, shift: f64, linear: f64, quadratic: f64) -> (f64, f64) {
        if count == 0.0 {
            return (0.0, 0.0);
        }
        let offset = linear / count;
        let squares = quadratic - linear * offset;
        // Finite values whose squares overflow have an infinite variance, not NaN.
        let overflowed = quadratic.is_infinite() && linear.is_finite();
        (
            shift + offset,
            if overflowed {
                quadratic
            } else if squares < 0.0 {
                0.0
            } else {
                squares
            },
        )
    }
}

/// The parts that a scan cuts its terms into, at each level.
pub const PARTS: usize = 16;

/// Turns terms into their running totals. They are cut into parts of the greatest power of [`PARTS`] below their number,
/// and each is scanned alone. Then, in turn, the last total before each part is combined in front of all of its own.
pub fn scan<T: Copy>(terms: &mut [T], combine: fn(T, T) -> T) {
    if terms.len() > 1 {
        let mut before = None;
        for part in terms.chunks_mut(PARTS.pow((terms.len() - 1).ilog(PARTS))) {
            scan(part, combine);
            before.into_iter().for_each(|before| part.iter_mut().for_each(|total| *total = combine(before, *total)));
            before = part.last().copied();
        }
    }
}
