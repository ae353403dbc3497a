//! The rows, a file for each family. Each checks its result before it is timed.

mod axes;
mod columns;
mod complex;
mod convolve;
mod copy;
mod count;
mod ct;
mod fft;
mod images;
mod map;
mod math;
mod matmul;
mod matrices;
mod matvec;
mod order;
mod programs;
mod reduce;
mod replay;
mod start;
mod transfer;
mod user_kernel;

pub(crate) use count::{zipf_text, zipf_word};
pub(crate) use start::{FIRST_CALL_FLAG, first_call};

use crate::harness::{Bench, Outcome};

pub(crate) fn run(bench: &Bench) -> Outcome {
    copy::run(bench)?;
    map::run(bench)?;
    math::run(bench)?;
    user_kernel::run(bench)?;
    start::run(bench)?;
    reduce::run(bench)?;
    axes::run(bench)?;
    programs::run(bench)?;
    matvec::run(bench)?;
    replay::run(bench)?;
    complex::run(bench)?;
    fft::run(bench)?;
    convolve::run(bench)?;
    images::run(bench)?;
    ct::run(bench)?;
    matmul::run(bench)?;
    order::run(bench)?;
    matrices::run(bench)?;
    count::run(bench)?;
    columns::run(bench)?;
    transfer::run(bench)
}
