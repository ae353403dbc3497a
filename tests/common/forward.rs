//! For backends that wrap the CPU's and differ from it in a few methods.

/// The methods of `ComputeBackend` that every such backend passes on to `self.0`.
macro_rules! forward_to_the_cpu {
    () => {
        fn ledger(&self) -> &twinpath::backend::MemoryLedger {
            self.0.ledger()
        }

        fn stopwatch(&self) -> &twinpath::backend::Stopwatch {
            self.0.stopwatch()
        }

        fn allocate(&self, dtype: twinpath::DType, len: usize) -> twinpath::Result<twinpath::backend::Buffer> {
            self.0.allocate(dtype, len)
        }

        fn upload(&self, job: twinpath::backend::Upload<'_>) -> twinpath::Result<()> {
            self.0.upload(job)
        }

        fn map(&self, job: &twinpath::backend::Map<'_>) -> twinpath::Result<()> {
            self.0.map(job)
        }

        fn reduce(&self, job: &twinpath::backend::Reduce<'_>) -> twinpath::Result<()> {
            self.0.reduce(job)
        }

        fn synchronize(&self) -> twinpath::Result<()> {
            self.0.synchronize()
        }
    };
}
pub(crate) use forward_to_the_cpu;
