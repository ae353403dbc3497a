//! Written by `bench/report.py` from `docs/performance/h200.json`.

use super::measured::Rates;

pub(super) const THREADS: f64 = 16.0;
pub(crate) const ADD: Rates = Rates { opening: 0.36, gpu: 11.09e9, one_thread: 1.80e9, threads: 20.11e9 };
pub(crate) const SUM: Rates = Rates { opening: 0.36, gpu: 27.73e9, one_thread: 3.78e9, threads: 43.58e9 };
pub(crate) const MATVEC: Rates = Rates { opening: 0.36, gpu: 23.99e9, one_thread: 3.08e9, threads: 34.79e9 };
pub(crate) const GAUSSIAN: Rates = Rates { opening: 0.36, gpu: 6.69e9, one_thread: 0.51e9, threads: 3.11e9 };
pub(crate) const LOWPASS: Rates = Rates { opening: 0.35, gpu: 6.45e9, one_thread: 0.17e9, threads: 2.01e9 };
pub(crate) const COUNT: Rates = Rates { opening: 0.36, gpu: 12.51e9, one_thread: 0.48e9, threads: 5.72e9 };
