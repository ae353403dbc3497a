//! Written by `bench/report.py` from `docs/performance/h200.json`.

use super::measured::Rates;

pub(super) const THREADS: f64 = 16.0;
pub(crate) const ADD: Rates = Rates { opening: 0.24, gpu: 24.04e9, one_thread: 6.15e9, threads: 45.42e9 };
pub(crate) const SUM: Rates = Rates { opening: 0.24, gpu: 48.28e9, one_thread: 14.47e9, threads: 138.23e9 };
pub(crate) const MATVEC: Rates = Rates { opening: 0.24, gpu: 48.18e9, one_thread: 12.99e9, threads: 130.29e9 };
pub(crate) const GAUSSIAN: Rates = Rates { opening: 0.24, gpu: 15.82e9, one_thread: 1.24e9, threads: 7.41e9 };
pub(crate) const LOWPASS: Rates = Rates { opening: 0.25, gpu: 15.37e9, one_thread: 0.34e9, threads: 4.05e9 };
pub(crate) const COUNT: Rates = Rates { opening: 0.24, gpu: 28.84e9, one_thread: 0.91e9, threads: 9.58e9 };
