//! Counting keywords. Each task keeps the counts that it meets most to itself, and adds them to the shared ones last.

mod classify;
mod text;
mod tile;

use std::ops::Range;
use std::slice;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use twinpath_core::backend::CountKeywords;

use self::tile::{TILE, Tile};
use crate::CpuBackend;
use crate::simd::vectorized;
use crate::workers::pieces;

/// The most counts that a task keeps. In a larger table, slots that share a place take it from each other.
const MOST_KEPT: usize = 1 << 14;

/// A byte of text takes about as long as this many bytes of memory traffic.
const COST_PER_BYTE: usize = 4;

pub(crate) fn run(backend: &CpuBackend, job: &CountKeywords<'_>) {
    let len = job.table.counts as usize + 1;
    // SAFETY: the core checked the range, and nothing writes the text meanwhile.
    let text = unsafe { slice::from_raw_parts(job.text.address() as *const u8, job.len) };
    // SAFETY: these are that many aligned u64s, which meanwhile only other counts touch, and in the same way.
    let counts = unsafe { slice::from_raw_parts(job.counts.address() as *const AtomicU64, len) };
    backend.workers.split(job.starts.len(), COST_PER_BYTE, &|part| {
        let (part, mut tile) =
            (job.starts.start + part.start..job.starts.start + part.end, Tile::new(job, text, backend.simd));
        vectorized!(backend.simd, count(&mut tile, part, counts));
    });
}

#[inline(always)]
fn count(tile: &mut Tile<'_>, part: Range<usize>, counts: &[AtomicU64]) {
    let add = |slot: usize, count: u64| {
        if count > 0 {
            counts[slot].fetch_add(count, Relaxed);
        }
    };
    if counts.len() <= part.len().min(MOST_KEPT) {
        let mut kept = vec![0_u64; counts.len()];
        for range in pieces(part, TILE) {
            tile.scan(range, |slot, is_keyword| kept[slot as usize] += u64::from(is_keyword));
        }
        kept.into_iter().enumerate().for_each(|(slot, count)| add(slot, count));
    } else {
        let mut kept = vec![(0, 0); part.len().min(MOST_KEPT).next_power_of_two()];
        let (mask, mut hits) = (kept.len() - 1, [0; TILE]);
        for range in pieces(part, TILE) {
            let mut found = 0;
            tile.scan(
                range,
                #[inline(always)]
                |slot, is_keyword| match hits.get_mut(found) {
                    Some(hit) => (*hit, found) = (slot, found + usize::from(is_keyword)),
                    // Phrases overlap, so there may be more than the tile has bytes.
                    None => add(slot as usize, is_keyword.into()),
                },
            );
            for &hit in &hits[..found] {
                let (slot, count) = &mut kept[hit as usize & mask];
                if *slot != hit as usize {
                    add(std::mem::replace(slot, hit as usize), std::mem::take(count));
                }
                *count += 1;
            }
        }
        kept.into_iter().for_each(|(slot, count)| add(slot, count));
    }
    add(counts.len() - 1, tile.invalid_bytes);
}
