//! Plans the launch of `scan.cu`.

use twinpath_core::Result;
use twinpath_core::backend::Scan;
use twinpath_core::backend::order::{LEAF, PARTS};

use crate::clear;
use crate::expression::{Expression, fold_name};
use crate::kernel::{Chip, Kernel, Launch, WIDEST_ACCESS, Words, kernel_file};

/// A multiprocessor has registers for as many blocks as there are totals in this many bytes.
const RESIDENT_BYTES: usize = 20;

/// The launches of a scan. `take` gives the address of so many bytes of scratch.
pub fn plan(job: &Scan<'_>, chip: Chip, mut take: impl FnMut(usize) -> Result<usize>) -> Result<Vec<Launch>> {
    let ([rows, len], size) = (job.terms.extent(job.kept), job.terms.dtype().size());
    let (span, leaves) = (len.min(LEAF).next_power_of_two(), len.div_ceil(LEAF));
    let levels = (leaves - 1).checked_ilog(PARTS).map_or(0, |lower| lower as usize + 1);
    let (mut launches, mut scratch) = (Vec::new(), 0);
    if levels > 0 {
        // The tickets, and then each 4 bytes of a total with their mark.
        let bytes = (size_of::<u64>() + rows * levels * leaves * 2 * size).next_multiple_of(WIDEST_ACCESS);
        scratch = take(bytes)?;
        launches.push(clear::plan(scratch, bytes)?);
    }
    let terms = Expression::new(&job.terms, None)?.in_rows(job.kept, false).with_output();
    let width = terms.width(WIDEST_ACCESS / size, false);
    let mut words: Words =
        [job.destination.address(), rows, len, leaves, scratch].map(|word| word as u64).into_iter().collect();
    let mut kernel = Kernel::evaluating(kernel_file!("scan"), terms.pass(width, &mut words));
    kernel.start_early().define("FOLD", fold_name(job.fold));
    kernel.constant("WIDTH", width).constant("SPAN", span).constant("LEVELS", levels);
    let (tiles, threads) = (rows.div_ceil(LEAF / span) * leaves, LEAF / PARTS);
    let resident = (RESIDENT_BYTES / size).min(chip.resident_threads() / threads);
    kernel.constant("RESIDENT", resident);
    launches.push(Launch::new(
        kernel,
        if levels > 0 { tiles.min(resident * chip.multiprocessors) } else { tiles },
        threads,
        words,
    )?);
    Ok(launches)
}
