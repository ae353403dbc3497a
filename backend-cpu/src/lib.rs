//! twinpath's CPU backend: rayon's threads, and SIMD chosen at run time.

mod backend;
mod block;
mod cone;
mod convolve;
mod count;
mod error;
mod fft;
mod gather;
mod interrupt;
mod machine;
mod map;
mod matmul;
mod memory;
mod pipeline;
mod reduce;
mod rows;
mod scan;
mod scatter;
mod select;
mod simd;
mod sort;
mod strided;
mod transfer;
mod transpose;
mod vector;
mod workers;

use twinpath_core::backend::{
    Buffer, ComputeBackend, Convolve, CountKeywords, DeviceInfo, Download, Fft, Gather, HostBuffer, Map, MapRows,
    MatMul, MemoryLedger, Pipeline, Project, Reduce, Scan, Scatter, Select, Sort, Stopwatch, Upload,
};
use twinpath_core::{DType, Phase, Result};

pub use crate::backend::CpuBackend;
use crate::error::unsupported;
pub use crate::interrupt::interruptible;
pub use crate::simd::SimdLevel;

// SAFETY: buffers are host memory. Each method touches only its descriptor's elements, writes all of its
// destination, and joins its threads before it returns.
unsafe impl ComputeBackend for CpuBackend {
    fn info(&self) -> DeviceInfo {
        let mut info = DeviceInfo::new("cpu", machine::processor_name());
        (info.total_memory, info.free_memory) = machine::total_and_free_memory();
        info.threads = Some(self.workers.threads());
        info.simd = Some(self.simd.level().name().to_owned());
        info
    }

    fn shares_host_memory(&self) -> bool {
        true
    }

    fn ledger(&self) -> &MemoryLedger {
        &self.ledger
    }

    fn stopwatch(&self) -> &Stopwatch {
        &self.stopwatch
    }

    fn allocate(&self, dtype: DType, len: usize) -> Result<Buffer> {
        self.stopwatch.time(Phase::Allocate, || {
            let reservation = self.ledger.reserve(len.saturating_mul(dtype.size()))?;
            Ok(HostBuffer::uninit(dtype, memory::staggered(dtype, len))?.into_buffer(Some(reservation)))
        })
    }

    fn upload(&self, job: Upload<'_>) -> Result<()> {
        self.stopwatch.time(Phase::Upload, || transfer::upload(&self.workers, job));
        Ok(())
    }

    fn download(&self, job: Download<'_>) -> Result<()> {
        self.stopwatch.time(Phase::Download, || transfer::download(&self.workers, job));
        Ok(())
    }

    fn map(&self, job: &Map<'_>) -> Result<()> {
        self.stopwatch.time(Phase::Compute, || map::run(self, job))
    }

    fn reduce(&self, job: &Reduce<'_>) -> Result<()> {
        self.stopwatch.time(Phase::Compute, || reduce::run(self, job))
    }

    fn holds_rows(&self, job: &MapRows<'_>) -> bool {
        rows::fit(&self.workers, job)
    }

    fn map_rows(&self, job: &MapRows<'_>) -> Result<()> {
        self.stopwatch.time(Phase::Compute, || rows::run(self, job))
    }

    fn gather(&self, job: &Gather<'_>) -> Result<()> {
        self.stopwatch.time(Phase::Compute, || gather::run(self, job))
    }

    fn scan(&self, job: &Scan<'_>) -> Result<()> {
        self.stopwatch.time(Phase::Compute, || scan::run(self, job))
    }

    fn select(&self, job: &Select<'_>) -> Result<()> {
        self.stopwatch.time(Phase::Compute, || select::run(self, job))
    }

    fn sort(&self, job: &Sort<'_>) -> Result<()> {
        self.stopwatch.time(Phase::Compute, || sort::run(self, job))
    }

    fn scatter(&self, job: &Scatter<'_>) -> Result<()> {
        self.stopwatch.time(Phase::Compute, || scatter::run(self, job))
    }

    fn matmul(&self, job: &MatMul<'_>) -> Result<()> {
        self.stopwatch.time(Phase::Compute, || matmul::run(self, job));
        Ok(())
    }

    fn fft(&self, job: &Fft<'_>) -> Result<()> {
        self.stopwatch.time(Phase::Compute, || fft::run(self, job));
        Ok(())
    }

    fn convolve(&self, job: &Convolve<'_>) -> Result<()> {
        self.stopwatch.time(Phase::Compute, || convolve::run(self, job))
    }

    fn project(&self, job: &Project<'_>) -> Result<()> {
        self.stopwatch.time(Phase::Compute, || cone::run(self, job));
        Ok(())
    }

    fn count_keywords(&self, job: &CountKeywords<'_>) -> Result<()> {
        self.stopwatch.time(Phase::Compute, || count::run(self, job));
        Ok(())
    }

    fn run_pipeline(&self, job: &Pipeline<'_>) -> Result<()> {
        pipeline::run(self, job)
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }
}
