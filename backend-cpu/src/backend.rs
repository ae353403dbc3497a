//! What a CPU device holds.

use twinpath_core::Result;
use twinpath_core::backend::{MemoryLedger, Stopwatch};

use crate::simd::{Simd, SimdLevel};
use crate::workers::Workers;

/// Computes on the CPU. Neither the number of threads nor the instruction set changes a result.
///
/// Small operations stay on the calling thread.
#[derive(Debug, Default)]
pub struct CpuBackend {
    pub(crate) workers: Workers,
    pub(crate) simd: Simd,
    pub(crate) ledger: MemoryLedger,
    pub(crate) stopwatch: Stopwatch,
}

impl CpuBackend {
    /// A backend on rayon's global threads, with the widest SIMD that this processor has.
    pub fn new() -> Self {
        Self::default()
    }

    /// The same with threads of its own, from 1 to 1,024 of them.
    pub fn with_threads(self, threads: usize) -> Result<Self> {
        Ok(Self { workers: Workers::own(threads)?, ..self })
    }

    /// The same with another instruction set, which must be [available](SimdLevel::available).
    pub fn with_simd(self, level: SimdLevel) -> Result<Self> {
        Ok(Self { simd: Simd::new(level)?, ..self })
    }
}
