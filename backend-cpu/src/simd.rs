//! Instruction sets. Each loop is written once, in plain Rust, and [`Simd::run`] compiles it for every set.

use std::fmt;

use twinpath_core::{Error, ErrorKind, Result};

/// An instruction set for the CPU backend. All give the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SimdLevel {
    /// What every processor of the architecture has: SSE2 on x86-64, NEON on aarch64.
    Portable,
    /// AVX2, with FMA, F16C and the bit instructions of its generation.
    Avx2,
    /// AVX-512 F, BW, DQ and VL.
    Avx512,
}

impl SimdLevel {
    /// The levels that this processor can run, from `Portable` to the widest.
    pub fn available() -> &'static [SimdLevel] {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2") && has!("fma") && has!("f16c") && has!("bmi1") && has!("bmi2") && has!("popcnt") {
                let avx512 = has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
                return if avx512 {
                    &[Self::Portable, Self::Avx2, Self::Avx512]
                } else {
                    &[Self::Portable, Self::Avx2]
                };
            }
        }
        &[Self::Portable]
    }

    /// `portable`, `avx2` or `avx512`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }
}

impl fmt::Display for SimdLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A level that this processor is known to have. The default is the widest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Simd(SimdLevel);

impl Default for Simd {
    fn default() -> Self {
        Self(SimdLevel::available().last().copied().unwrap_or(SimdLevel::Portable))
    }
}

impl Simd {
    pub(crate) fn new(level: SimdLevel) -> Result<Self> {
        if SimdLevel::available().contains(&level) {
            return Ok(Self(level));
        }
        let names: Vec<_> = SimdLevel::available().iter().map(|level| level.name()).collect();
        Err(Error::new(ErrorKind::Unavailable, format!("this processor has no {level}; use {}", names.join(" or "))))
    }

    pub(crate) fn level(self) -> SimdLevel {
        self.0
    }

    /// Calls `work`, compiled for this level. Only what is inlined gets the wider instructions, so `work` and the
    /// functions in its loops must be `#[inline(always)]`. The [`vectorized`] macro says so for `work`.
    #[inline(always)]
    pub(crate) fn run<R>(self, work: impl FnOnce() -> R) -> R {
        match self.0 {
            // SAFETY: a `Simd` holds only a level that was detected.
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx2 => unsafe { with_avx2(work) },
            // SAFETY: likewise.
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx512 => unsafe { with_avx512(work) },
            _ => with_baseline(work),
        }
    }

    /// The same with AVX2 at most, for loops that the compiler would turn into the slow gathers and scatters of AVX-512.
    #[inline(always)]
    pub(crate) fn run_without_gathers<R>(self, work: impl FnOnce() -> R) -> R {
        match self.0 {
            // SAFETY: the level was detected, and includes AVX2.
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx2 | SimdLevel::Avx512 => unsafe { with_avx2(work) },
            _ => with_baseline(work),
        }
    }
}

/// Evaluates an expression with the instructions of a [`Simd`].
macro_rules! vectorized {
    ($simd:expr, without gathers, $body:expr) => {
        $simd.run_without_gathers(
            #[inline(always)]
            move || $body,
        )
    };
    ($simd:expr, $body:expr) => {
        $simd.run(
            #[inline(always)]
            move || $body,
        )
    };
}
pub(crate) use vectorized;

#[inline(never)]
pub(crate) fn with_baseline<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,popcnt")]
pub(crate) fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl")]
pub(crate) fn with_avx512<R>(work: impl FnOnce() -> R) -> R {
    work()
}
