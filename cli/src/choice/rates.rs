//! Written by `bench/report.py` from `docs/performance/h200.json`.

use super::measured::Rates;

pub(super) const THREADS: f64 = 16.0;
pub(crate) const ADD: Rates = Rates { opening: 0.24, gpu: 17.64e9, one_thread: 4.42e9, threads: 33.25e9 };
pub(crate) const SUM: Rates = Rates { opening: 0.24, gpu: 47.81e9, one_thread: 10.37e9, threads: 90.94e9 };
pub(crate) const MATVEC: Rates = Rates { opening: 0.24, gpu: 47.35e9, one_thread: 10.02e9, threads: 85.31e9 };
pub(crate) const GAUSSIAN: Rates = Rates { opening: 0.24, gpu: 12.18e9, one_thread: 0.96e9, threads: 5.35e9 };
pub(crate) const LOWPASS: Rates = Rates { opening: 0.22, gpu: 11.39e9, one_thread: 0.31e9, threads: 3.13e9 };
pub(crate) const COUNT: Rates = Rates { opening: 0.24, gpu: 23.69e9, one_thread: 0.58e9, threads: 6.97e9 };
