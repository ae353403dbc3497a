//! Written by `bench/report.py` from `docs/performance/h100.json`.

use super::measured::Rates;

pub(super) const THREADS: f64 = 16.0;
pub(crate) const ADD: Rates = Rates { opening: 0.27, gpu: 12.09e9, one_thread: 2.99e9, threads: 26.62e9 };
pub(crate) const SUM: Rates = Rates { opening: 0.27, gpu: 34.72e9, one_thread: 8.15e9, threads: 67.13e9 };
pub(crate) const MATVEC: Rates = Rates { opening: 0.27, gpu: 30.19e9, one_thread: 7.84e9, threads: 65.61e9 };
pub(crate) const GAUSSIAN: Rates = Rates { opening: 0.27, gpu: 8.14e9, one_thread: 0.71e9, threads: 4.29e9 };
pub(crate) const LOWPASS: Rates = Rates { opening: 0.51, gpu: 8.12e9, one_thread: 0.18e9, threads: 2.11e9 };
pub(crate) const COUNT: Rates = Rates { opening: 0.27, gpu: 18.63e9, one_thread: 0.67e9, threads: 7.54e9 };
