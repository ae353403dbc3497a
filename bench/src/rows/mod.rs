//! The rows, a file for each family. Each checks its result before it is timed.

mod complex;
mod convolve;
mod count;
mod fft;
mod map;
mod matrices;
mod matvec;
mod reduce;
mod transfer;

pub(crate) use map::{FIRST_CALL_FLAG, first_call};

use crate::harness::{Bench, Outcome};

pub(crate) fn run(bench: &Bench) -> Outcome {
    map::run(bench)?;
    reduce::run(bench)?;
    matvec::run(bench)?;
    complex::run(bench)?;
    fft::run(bench)?;
    convolve::run(bench)?;
    matrices::run(bench)?;
    count::run(bench)?;
    transfer::run(bench)
}
