//! Written by `bench/report.py` from `docs/performance/h200.json`.

use super::measured::Rates;

pub(super) const THREADS: f64 = 16.0;
pub(crate) const ADD: Rates = Rates { opening: 0.24, gpu: 19.54e9, one_thread: 5.45e9, threads: 37.33e9 };
pub(crate) const SUM: Rates = Rates { opening: 0.24, gpu: 47.02e9, one_thread: 12.98e9, threads: 104.45e9 };
pub(crate) const MATVEC: Rates = Rates { opening: 0.24, gpu: 43.54e9, one_thread: 12.70e9, threads: 86.98e9 };
pub(crate) const GAUSSIAN: Rates = Rates { opening: 0.24, gpu: 14.83e9, one_thread: 1.07e9, threads: 5.85e9 };
pub(crate) const LOWPASS: Rates = Rates { opening: 0.26, gpu: 11.75e9, one_thread: 0.28e9, threads: 3.54e9 };
pub(crate) const COUNT: Rates = Rates { opening: 0.24, gpu: 30.70e9, one_thread: 0.56e9, threads: 7.35e9 };
