//! SIMD registers, for the loops that must say what stays in them: the tiles of products and the butterflies.

use std::ops::{Add, Mul, Neg, Sub};

use twinpath_core::Element;
use twinpath_core::math::fourier::Arithmetic;

use crate::simd::{Simd, with_baseline};

/// `LANES` numbers. Every function that makes one needs a processor with its instructions, so a value proves them.
pub(crate) trait Vector: Arithmetic {
    type Part: Element;
    const LANES: usize = size_of::<Self>() / size_of::<Self::Part>();
    const REGISTERS: usize;

    /// As [`Simd::run`], with this type's instructions.
    ///
    /// # Safety
    ///
    /// The processor has them.
    unsafe fn run<R>(simd: Simd, work: impl FnOnce() -> R) -> R;

    /// # Safety
    ///
    /// As for [`run`](Self::run).
    unsafe fn splat(value: Self::Part) -> Self;

    /// The even lanes of two vectors, and the odd ones.
    fn unzip(self, other: Self) -> [Self; 2];

    /// The inverse of [`unzip`](Self::unzip).
    fn zip(self, other: Self) -> [Self; 2];

    /// # Safety
    ///
    /// As for [`run`](Self::run), and `LANES` numbers can be read.
    #[inline(always)]
    unsafe fn load(from: *const Self::Part) -> Self {
        // SAFETY: the caller's promise.
        unsafe { from.cast::<Self>().read_unaligned() }
    }

    /// # Safety
    ///
    /// `LANES` numbers can be written.
    #[inline(always)]
    unsafe fn store(self, to: *mut Self::Part) {
        // SAFETY: the caller's promise.
        unsafe { to.cast::<Self>().write_unaligned(self) }
    }
}

/// Evaluates an expression with `$V` naming the vector of a [`Simd`] for f32 or f64.
macro_rules! with_vector {
    ($simd:expr, $dtype:expr, $V:ident => $body:expr) => {{
        use twinpath_core::DType::F32;
        use $crate::vector::*;
        match ($simd.level(), $dtype) {
            #[cfg(target_arch = "x86_64")]
            ($crate::SimdLevel::Avx2, F32) => with_vector!($V = x86::F32x8, $body),
            #[cfg(target_arch = "x86_64")]
            ($crate::SimdLevel::Avx2, _) => with_vector!($V = x86::F64x4, $body),
            #[cfg(target_arch = "x86_64")]
            ($crate::SimdLevel::Avx512, F32) => with_vector!($V = x86::F32x16, $body),
            #[cfg(target_arch = "x86_64")]
            ($crate::SimdLevel::Avx512, _) => with_vector!($V = x86::F64x8, $body),
            (_, F32) => with_vector!($V = F32x4, $body),
            _ => with_vector!($V = F64x2, $body),
        }
    }};
    ($V:ident = $type:ty, $body:expr) => {{
        type $V = $type;
        $body
    }};
}
pub(crate) use with_vector;

/// Defines a vector by an expression for each operation.
macro_rules! vector {
    (
        $Name:ident($Register:ty) of $Part:ty, $registers:expr, |$simd:pat_param, $work:ident| $run:expr;
        |$a:ident, $b:ident, $c:ident| $splat:expr, $neg:expr, $add:expr, $sub:expr, $mul:expr, $fma:expr,
        $unzip:expr, $zip:expr
    ) => {
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub(crate) struct $Name($Register);

        vector!($Name, |$a, $b| Add add $add, Sub sub $sub, Mul mul $mul);

        impl Neg for $Name {
            type Output = Self;

            #[inline(always)]
            fn neg(self) -> Self {
                let $a = self.0;
                Self(vector!(proven $neg))
            }
        }

        impl Arithmetic for $Name {
            #[inline(always)]
            fn fma(self, Self($b): Self, Self($c): Self) -> Self {
                let $a = self.0;
                Self(vector!(proven $fma))
            }
        }

        impl Vector for $Name {
            type Part = $Part;
            const REGISTERS: usize = $registers;

            #[inline(always)]
            unsafe fn run<R>($simd: Simd, $work: impl FnOnce() -> R) -> R {
                vector!(proven $run)
            }

            #[inline(always)]
            unsafe fn splat($a: $Part) -> Self {
                Self(vector!(proven $splat))
            }

            #[inline(always)]
            fn unzip(self, Self($b): Self) -> [Self; 2] {
                let $a = self.0;
                let [even, odd] = vector!(proven $unzip);
                [Self(even), Self(odd)]
            }

            #[inline(always)]
            fn zip(self, Self($b): Self) -> [Self; 2] {
                let $a = self.0;
                let [low, high] = vector!(proven $zip);
                [Self(low), Self(high)]
            }
        }
    };
    ($Name:ident, |$a:ident, $b:ident| $($Trait:ident $method:ident $value:expr),+) => {$(
        impl $Trait for $Name {
            type Output = Self;

            #[inline(always)]
            fn $method(self, Self($b): Self) -> Self {
                let $a = self.0;
                Self(vector!(proven $value))
            }
        }
    )+};
    (proven $value:expr) => {{
        #[allow(unused_unsafe, reason = "an array needs no instructions of its own")]
        // SAFETY: a value, or the caller's promise, proves that the processor has the instructions.
        let value = unsafe { $value };
        value
    }};
}

/// An array, which the compiler keeps in a register. On aarch64 that is NEON.
macro_rules! portable {
    ($Name:ident([$Part:ty; $N:literal]), |$simd:pat_param, $work:ident| $run:expr, $neg:ident $add:ident $sub:ident $mul:ident, $fma:expr) => {
        vector! {
            $Name([$Part; $N]) of $Part, if cfg!(target_arch = "aarch64") { 32 } else { 16 }, |$simd, $work| $run;
            |a, b, c| [a; $N], lanes(|i| a[i].$neg()),
            lanes(|i| a[i].$add(b[i])), lanes(|i| a[i].$sub(b[i])), lanes(|i| a[i].$mul(b[i])), lanes(|i| $fma(a[i], b[i], c[i])),
            [lanes(|i| [a, b].as_flattened()[2 * i]), lanes(|i| [a, b].as_flattened()[2 * i + 1])],
            [lanes(|i| [a, b][i % 2][i / 2]), lanes(|i| [a, b][i % 2][($N + i) / 2])]
        }
    };
}

#[inline(always)]
pub(crate) fn lanes<T: Copy + Default, const N: usize>(lane: impl Fn(usize) -> T) -> [T; N] {
    let mut lanes = [T::default(); N];
    twinpath_core::math::fourier::unrolled!(index in N => lanes[index] = lane(index));
    lanes
}

portable!(F32x4([f32; 4]), |_, work| with_baseline(work), neg add sub mul, f32::mul_add);
portable!(F64x2([f64; 2]), |_, work| with_baseline(work), neg add sub mul, f64::mul_add);
portable!(
    U64x4([u64; 4]), |simd, work| simd.run(work), wrapping_neg wrapping_add wrapping_sub wrapping_mul,
    |a: u64, b, c| a.wrapping_mul(b).wrapping_add(c)
);

#[cfg(target_arch = "x86_64")]
pub(crate) mod x86 {
    use std::arch::x86_64::*;

    use super::{Add, Arithmetic, Mul, Neg, Simd, Sub, Vector, lanes};
    use crate::simd::{with_avx2, with_avx512};

    /// Trades the two middle quarters of a vector.
    macro_rules! crossed {
        ($vector:expr) => {
            _mm256_castpd_ps(_mm256_permute4x64_pd::<0xd8>(_mm256_castps_pd($vector)))
        };
    }

    /// Both halves of a permutation of two vectors' lanes.
    macro_rules! permuted {
        ($permute:ident($a:ident, $b:ident), [$Index:ty; $N:literal], $from:expr) => {{
            let halves: [[$Index; $N]; 2] = [lanes(|i| $from(i) as _), lanes(|i| $from(i + $N) as _)];
            let [low, high] = std::mem::transmute::<[[$Index; $N]; 2], [__m512i; 2]>(halves);
            [$permute($a, low, $b), $permute($a, high, $b)]
        }};
    }

    vector! {
        F32x8(__m256) of f32, 16, |_, work| with_avx2(work);
        |a, b, c| _mm256_set1_ps(a), _mm256_xor_ps(a, _mm256_set1_ps(-0.0)),
        _mm256_add_ps(a, b), _mm256_sub_ps(a, b), _mm256_mul_ps(a, b), _mm256_fmadd_ps(a, b, c),
        [crossed!(_mm256_shuffle_ps::<0x88>(a, b)), crossed!(_mm256_shuffle_ps::<0xdd>(a, b))],
        [_mm256_unpacklo_ps(crossed!(a), crossed!(b)), _mm256_unpackhi_ps(crossed!(a), crossed!(b))]
    }

    vector! {
        F64x4(__m256d) of f64, 16, |_, work| with_avx2(work);
        |a, b, c| _mm256_set1_pd(a), _mm256_xor_pd(a, _mm256_set1_pd(-0.0)),
        _mm256_add_pd(a, b), _mm256_sub_pd(a, b), _mm256_mul_pd(a, b), _mm256_fmadd_pd(a, b, c),
        [_mm256_permute4x64_pd::<0xd8>(_mm256_unpacklo_pd(a, b)), _mm256_permute4x64_pd::<0xd8>(_mm256_unpackhi_pd(a, b))],
        {
            let (a, b) = (_mm256_permute4x64_pd::<0xd8>(a), _mm256_permute4x64_pd::<0xd8>(b));
            [_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b)]
        }
    }

    vector! {
        F32x16(__m512) of f32, 32, |_, work| with_avx512(work);
        |a, b, c| _mm512_set1_ps(a), _mm512_xor_ps(a, _mm512_set1_ps(-0.0)),
        _mm512_add_ps(a, b), _mm512_sub_ps(a, b), _mm512_mul_ps(a, b), _mm512_fmadd_ps(a, b, c),
        permuted!(_mm512_permutex2var_ps(a, b), [u32; 16], |i| i % 16 * 2 + i / 16),
        permuted!(_mm512_permutex2var_ps(a, b), [u32; 16], |i| i % 2 * 16 + i / 2)
    }

    vector! {
        F64x8(__m512d) of f64, 32, |_, work| with_avx512(work);
        |a, b, c| _mm512_set1_pd(a), _mm512_xor_pd(a, _mm512_set1_pd(-0.0)),
        _mm512_add_pd(a, b), _mm512_sub_pd(a, b), _mm512_mul_pd(a, b), _mm512_fmadd_pd(a, b, c),
        permuted!(_mm512_permutex2var_pd(a, b), [u64; 8], |i| i % 8 * 2 + i / 8),
        permuted!(_mm512_permutex2var_pd(a, b), [u64; 8], |i| i % 2 * 8 + i / 2)
    }
}
