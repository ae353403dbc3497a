//! What the benchmarks measure for each kind of work.

/// How fast one kind of work went on data in host memory, in bytes of input a second.
#[derive(Clone, Copy)]
pub(crate) struct Rates {
    /// The seconds that a process spends on starting and ending its use of a GPU.
    pub(super) opening: f64,
    /// With the transfers.
    pub(super) gpu: f64,
    pub(super) one_thread: f64,
    /// On [`THREADS`](super::rates::THREADS) of them.
    pub(super) threads: f64,
}
