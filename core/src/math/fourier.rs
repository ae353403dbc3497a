//! The arithmetic of Fourier transforms: roots of unity, and a butterfly for each radix.
//!
//! The CPU runs it on vectors that hold a line in each lane, and CUDA's lane writes it down.

use std::f64::consts::FRAC_PI_2;
use std::ops::{Add, Mul, Neg, Sub};

use num_complex::Complex;

use super::coefficients::HALF_PI;
use super::host::Host;
use super::lane::Lane;
use super::trigonometry::{cos, sin};

/// The greatest radix.
pub const WIDEST: usize = 16;

/// What a butterfly does to numbers.
pub trait Arithmetic: Copy + Neg<Output = Self> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {
    /// `self * factor + addend`, rounded once.
    fn fma(self, factor: Self, addend: Self) -> Self;
}

impl<L: Lane> Arithmetic for L {
    #[inline(always)]
    fn fma(self, factor: Self, addend: Self) -> Self {
        self.mul_add(factor, addend)
    }
}

/// exp(-2πi·k/n). Whole quarter turns are taken off exactly, so a root on an axis is exact.
pub fn root(k: u64, n: u64) -> Complex<f64> {
    let (k, n) = (i128::from(k % n), i128::from(n));
    let quarters = (8 * k + n) / (2 * n);
    let (rest, n) = ((4 * k - quarters * n) as f64, n as f64);
    let (part, [_, low, _]) = (rest / n, HALF_PI.double);
    let angle = part * FRAC_PI_2;
    // What the division, the constant and their product lost.
    let lost = (-part).mul_add(n, rest) / n * FRAC_PI_2 + part * low + part.mul_add(FRAC_PI_2, -angle);
    let (sine, cosine) = (sin(Host::<f64>(angle)).0, cos(Host::<f64>(angle)).0);
    let (sine, cosine) = (lost.mul_add(cosine, sine), lost.mul_add(-sine, cosine));
    let [re, im] = [[cosine, -sine], [-sine, -cosine], [-cosine, sine], [sine, cosine]][quarters as usize % 4];
    Complex::new(re + 0.0, im + 0.0)
}

/// Repeats a body for each index below a constant of up to 16, whatever the optimiser thinks of it. Arrays that it
/// indexes then stay in registers.
#[macro_export]
#[doc(hidden)]
macro_rules! __unrolled {
    ($index:ident in $count:ident => $body:expr) => {
        $crate::math::fourier::repeat::<$count>(
            #[inline(always)]
            |$index| $body,
        )
    };
}
pub use __unrolled as unrolled;

#[inline(always)]
pub fn repeat<const COUNT: usize>(mut body: impl FnMut(usize)) {
    macro_rules! each {
        ($($index:literal)+) => { $(if const { COUNT > $index } { body($index) })+ };
    }
    each!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
}

/// Evaluates an expression with a constant for a radix.
#[macro_export]
#[doc(hidden)]
macro_rules! __with_radix {
    ($radix:expr, $R:ident => $value:expr) => {
        $crate::__with_radix!($radix, $R => $value; 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16)
    };
    ($radix:expr, $R:ident => $value:expr; $($each:literal)+) => {
        match $radix {
            $($each => {
                const $R: usize = $each;
                $value
            })+
            other => unreachable!("there is no radix {other}"),
        }
    };
}
pub use __with_radix as with_radix;

/// The product of an element and a twiddle or another factor.
#[inline(always)]
pub fn times<A: Arithmetic>(z: Complex<A>, factor: Complex<A>) -> Complex<A> {
    Complex::new(z.re.fma(factor.re, -(z.im * factor.im)), z.re.fma(factor.im, z.im * factor.re))
}

/// The transform of `R` elements. `roots[k]` is [`root`]`(k, R)`.
#[inline(always)]
pub fn butterfly<A: Arithmetic, const R: usize>(x: &mut [Complex<A>; R], roots: &[Complex<A>; R]) {
    macro_rules! by_factors {
        ($($P:literal $Q:literal),+) => {
            $(if const { R == $P * $Q } { composite::<A, R, $P, $Q>(x, roots) } else)+ { simple(x, roots) }
        };
    }
    by_factors!(2 3, 2 4, 3 3, 2 5, 3 4, 2 7, 3 5, 4 4);
}

/// `Q` transforms of `P`, then `P` of `Q`. Factors with no common divisor need no twiddles between them.
#[inline(always)]
fn composite<A: Arithmetic, const R: usize, const P: usize, const Q: usize>(
    x: &mut [Complex<A>; R],
    roots: &[Complex<A>; R],
) {
    let are_coprime = !Q.is_multiple_of(P);
    let mut rows = [[x[0]; Q]; P];
    unrolled!(q in Q => {
        let mut column = [x[0]; P];
        unrolled!(p in P => column[p] = x[if are_coprime { (Q * p + P * q) % R } else { Q * p + q }]);
        simple(&mut column, roots);
        unrolled!(p in P => rows[p][q] = match p * q {
            k if k == 0 || are_coprime => column[p],
            k if 4 * k == R => Complex::new(column[p].im, -column[p].re),
            k => times(column[p], roots[k]),
        });
    });
    unrolled!(p in P => simple(&mut rows[p], roots));
    unrolled!(k in R => x[k] = rows[k % P][if are_coprime { k % Q } else { k / P }]);
}

/// For 1, 4 or a prime that divides `R`.
#[inline(always)]
fn simple<A: Arithmetic, const N: usize, const R: usize>(x: &mut [Complex<A>; N], roots: &[Complex<A>; R]) {
    if const { N == 2 } {
        [x[0], x[1]] = sum_and_difference(x[0], x[1]);
    } else if const { N == 4 } {
        let ([a, b], [c, d]) = (sum_and_difference(x[0], x[2]), sum_and_difference(x[1], x[3]));
        [x[0], x[2]] = sum_and_difference(a, c);
        [x[3], x[1]] = plus_and_minus_i(b, d);
    } else if const { N > 1 } {
        // Elements j and N - j have conjugate roots, so their sum meets the cosines, and their difference the sines.
        let mut pairs = *x;
        unrolled!(j in N => if (1..=N / 2).contains(&j) {
            [pairs[j], pairs[N - j]] = sum_and_difference(x[j], x[N - j]);
            x[0] = Complex::new(x[0].re + pairs[j].re, x[0].im + pairs[j].im);
        });
        unrolled!(k in N => if (1..=N / 2).contains(&k) {
            let (mut even, mut odd) = (pairs[0], pairs[0]);
            unrolled!(j in N => if (1..=N / 2).contains(&j) {
                let (Complex { re: cos, im: sin }, sum, difference) = (roots[j * k % N * (R / N)], pairs[j], pairs[N - j]);
                even = Complex::new(sum.re.fma(cos, even.re), sum.im.fma(cos, even.im));
                odd = match j {
                    1 => Complex::new(difference.re * sin, difference.im * sin),
                    _ => Complex::new(difference.re.fma(sin, odd.re), difference.im.fma(sin, odd.im)),
                };
            });
            [x[k], x[N - k]] = plus_and_minus_i(even, odd);
        });
    }
}

#[inline(always)]
fn sum_and_difference<A: Arithmetic>(a: Complex<A>, b: Complex<A>) -> [Complex<A>; 2] {
    [Complex::new(a.re + b.re, a.im + b.im), Complex::new(a.re - b.re, a.im - b.im)]
}

/// a + i·b and a − i·b.
#[inline(always)]
fn plus_and_minus_i<A: Arithmetic>(a: Complex<A>, b: Complex<A>) -> [Complex<A>; 2] {
    [Complex::new(a.re - b.im, a.im + b.re), Complex::new(a.re + b.im, a.im - b.re)]
}
