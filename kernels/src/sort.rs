//! Plans the launch of `sort_short.cu`, or those of `sort_count.cu` and `sort_digit.cu`.

use twinpath_core::backend::{Place, Sort};
use twinpath_core::{DType, Result};

use crate::clear;
use crate::kernel::{Chip, Kernel, KernelFile, Launch, WARP, WIDEST_ACCESS, Words, kernel_file};

const LONGEST_SHORT: usize = 4096;
const SHORT_THREADS: usize = 128;

/// The keys that a thread holds in a network, and while it picks.
const NETWORK_ITEMS: usize = 16;
const PICKING_ITEMS: usize = 32;

const DIGITS: usize = 256;
const DIGIT_THREADS: usize = 384;
const DIGIT_RESIDENT: usize = 3;

/// The earlier tiles that a thread looks at in one go.
const WINDOW: usize = 4;

/// The bytes of elements and indices that a thread moves in a pass, and the most elements.
const THREAD_BYTES: usize = 96;
const MOST_ITEMS: usize = 14;

/// The launches of a sort. `take` gives the address of so many bytes of scratch.
pub fn plan(job: &Sort<'_>, chip: Chip, take: impl FnMut(usize) -> Result<usize>) -> Result<Vec<Launch>> {
    if job.len <= LONGEST_SHORT { short(job).map(|launch| vec![launch]) } else { by_digits(job, chip, take) }
}

fn address(place: Option<Place<'_>>) -> usize {
    place.map_or(0, |place| place.address())
}

/// The settings and the words of `ranking.cuh`.
fn begin(file: KernelFile, job: &Sort<'_>, [source, values]: [usize; 2], kept: usize) -> (Kernel, Words) {
    let (mut kernel, ranking) = (Kernel::new(file), job.ranking);
    let bits = [DType::U8, DType::U16, DType::U32, DType::U64][ranking.size.ilog2() as usize];
    kernel.start_early().alias("Bits", bits).constant("IS_FLOAT", ranking.infinity.is_some());
    let own = [source, values, address(job.indices), job.rows, job.len, kept].map(|word| word as u64);
    (kernel, own.into_iter().chain([ranking.infinity.unwrap_or(0), ranking.flip]).collect())
}

fn short(job: &Sort<'_>) -> Result<Launch> {
    let span = job.len.next_power_of_two();
    let picks = (4 * WARP..=WARP * PICKING_ITEMS).contains(&span) && job.kept <= WARP.min(span / 16);
    let items = if picks { span / WARP } else { (span / WARP).clamp(span.min(4), NETWORK_ITEMS) };
    let (team, threads) = (span / items, (span / items).max(SHORT_THREADS));
    let (mut kernel, words) =
        begin(kernel_file!("sort_short"), job, [job.source.address(), address(job.values)], job.kept);
    kernel.constant("TEAM", team).constant("ITEMS", items).constant("PICKS", picks);
    Launch::new(kernel, job.rows.div_ceil(threads / team), threads, words)
}

fn by_digits(job: &Sort<'_>, chip: Chip, mut take: impl FnMut(usize) -> Result<usize>) -> Result<Vec<Launch>> {
    let (size, all, carries) = (job.ranking.size, job.rows * job.len, job.indices.is_some());
    // Two bits of a count are marks, and a last tile counts its padding too.
    let count = if job.len < 1 << 29 { DType::U32 } else { DType::U64 };
    let item_bytes = size + if carries { count.size() } else { 0 };
    let items = (THREAD_BYTES / item_bytes).min(MOST_ITEMS);
    let (tiles, passes) = (job.len.div_ceil(DIGIT_THREADS * items), size);

    let (counts_bytes, board_bytes) =
        (job.rows * passes * DIGITS * size_of::<u64>(), job.rows * tiles * DIGITS * count.size());
    let cleared = counts_bytes + passes * (WIDEST_ACCESS + board_bytes);
    let counts = take(cleared)?;
    let mut launches = vec![clear::plan(counts, cleared)?];

    let part_len = job.len.div_ceil((8 * chip.multiprocessors).div_ceil(job.rows)).clamp(LONGEST_SHORT, 1 << 30);
    let (kernel, mut words) = begin(kernel_file!("sort_count"), job, [job.source.address(), 0], job.len);
    words.extend([counts, job.len.div_ceil(part_len), part_len].map(|word| word as u64));
    launches.push(Launch::new(kernel, job.rows * job.len.div_ceil(part_len), DIGITS, words)?);

    // The passes take turns with two arrays, of which the second may be the result.
    let mut turns = |result: Option<Place<'_>>, size: usize| -> Result<[usize; 2]> {
        let result = result.filter(|_| job.kept == job.len).map(|result| result.address());
        let first = if passes > 1 { take(all * size)? } else { 0 };
        Ok([if passes > 2 { result.map_or_else(|| take(all * size), Ok)? } else { 0 }, first])
    };
    let elements = turns(job.values, size)?;
    let indices = if carries { turns(job.indices, count.size())? } else { [0; 2] };
    let mut from = [job.source.address(), 0];
    for pass in 0..passes {
        let (left, tickets) = (passes - 1 - pass, counts + counts_bytes + pass * (WIDEST_ACCESS + board_bytes));
        let (to, kept) = if left == 0 {
            ([address(job.values), 0], job.kept)
        } else {
            ([elements[left % 2], indices[left % 2]], job.len)
        };
        let (mut kernel, mut words) = begin(kernel_file!("sort_digit"), job, [from[0], to[0]], kept);
        words.extend([from[1], to[1], counts, tickets, tickets + WIDEST_ACCESS, tiles, pass].map(|word| word as u64));
        kernel
            .constant("WINDOW", WINDOW)
            .alias("Count", count)
            .constant("ITEMS", items)
            .constant("RESIDENT", DIGIT_RESIDENT.min(chip.resident_threads() / DIGIT_THREADS));
        kernel.constant("CARRIES", carries).constant("IS_LAST", left == 0).share(DIGIT_THREADS * items * item_bytes);
        launches.push(Launch::new(kernel, job.rows * tiles, DIGIT_THREADS, words)?);
        from = to;
    }
    Ok(launches)
}
