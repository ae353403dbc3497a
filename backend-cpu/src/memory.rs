//! Keeping the memory system busy, and working space.
//!
//! A core reads fastest when it has many cache lines on their way at once. A loop that follows a few streams far
//! apart gets that from the processor, and prefetching only slows it. Other loops ask for lines a little early and
//! a few at a time: a long burst of requests stalls the core just as the misses would.

use twinpath_core::backend::{Buffer, HostBuffer, MemoryLedger};
use twinpath_core::{DType, Result};

/// The bytes in a cache line.
pub(crate) const CACHE_LINE: usize = 64;

/// How many bytes ahead of its reads a loop prefetches.
pub(crate) const AHEAD: usize = 1024;

/// Arrays of this many bytes in all are taken not to be in the cache.
pub(crate) const STREAMING_BYTES: usize = 4 << 20;

/// The number of streams to read side by side.
pub(crate) const STREAMS: usize = 4;

/// Asks for some bytes to be brought into the cache. It is only a hint, so any address will do.
#[inline(always)]
pub(crate) fn prefetch(address: usize, bytes: usize) {
    for line in 0..bytes.div_ceil(CACHE_LINE) {
        let address = address.wrapping_add(line * CACHE_LINE);
        // SAFETY: a prefetch never faults, and every x86-64 processor has this one.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(address));
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = address;
    }
}

/// Memory that will be read next, and is asked for a little at a time meanwhile.
#[derive(Clone, Copy, Default)]
pub(crate) struct Ahead {
    pub(crate) address: usize,
    pub(crate) bytes: usize,
}

impl Ahead {
    #[inline(always)]
    pub(crate) fn fetch(&mut self, bytes: usize) {
        let bytes = bytes.min(self.bytes);
        prefetch(self.address, bytes);
        *self = Self { address: self.address.wrapping_add(bytes), bytes: self.bytes - bytes };
    }
}

/// Writes that go straight to memory. An ordinary one first reads its line, which is wasted on an output that the
/// cache cannot hold. They are complete when this is dropped.
pub(crate) struct UncachedWrites(());

impl UncachedWrites {
    pub(crate) fn pay_for(output_bytes: usize) -> bool {
        cfg!(target_arch = "x86_64") && output_bytes >= 64 << 20
    }

    pub(crate) fn begin() -> Self {
        Self(())
    }

    /// # Safety
    ///
    /// The ranges are valid and apart, and nothing else touches the written one until `self` is dropped, on this thread.
    pub(crate) unsafe fn copy(&self, from: *const u8, to: *mut u8, bytes: usize) {
        const STEP: usize = 16;
        let start = to.align_offset(STEP).min(bytes);
        let end = if cfg!(target_arch = "x86_64") { start + (bytes - start) / STEP * STEP } else { start };
        // SAFETY: the three parts make up the range, and the middle one is aligned. `drop` orders its writes.
        unsafe {
            from.copy_to_nonoverlapping(to, start);
            #[cfg(target_arch = "x86_64")]
            for step in 0..(end - start) / STEP {
                use std::arch::x86_64::{_mm_loadu_si128, _mm_stream_si128};
                let at = start + step * STEP;
                _mm_stream_si128(to.add(at).cast(), _mm_loadu_si128(from.add(at).cast()));
            }
            from.add(end).copy_to_nonoverlapping(to.add(end), bytes - end);
        }
    }
}

impl Drop for UncachedWrites {
    fn drop(&mut self) {
        // SAFETY: every x86-64 processor has this instruction.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_sfence();
        }
    }
}

/// The elements to take for an array of `len`.
///
/// The allocator lays arrays end to end, so those of a round size would lie whole MiB and a few bytes apart. On huge
/// pages, Intel's cores then have each load from one wait for the last store to the other, and a loop takes up to five
/// times as long.
pub(crate) fn staggered(dtype: DType, len: usize) -> usize {
    const ROUND_BYTES: usize = 64 << 10;
    const GAP_BYTES: usize = 1024;
    match len.checked_mul(dtype.size()) {
        Some(bytes @ ROUND_BYTES..) if bytes % ROUND_BYTES == 0 => len + GAP_BYTES / dtype.size(),
        _ => len,
    }
}

/// Uninitialised memory for blocks, aligned to a cache line.
#[derive(Default)]
pub(crate) struct Scratch(Vec<u8>);

impl Scratch {
    /// Room for this many bytes. It moves only if more is asked for than before.
    pub(crate) fn room(&mut self, bytes: usize) -> *mut u8 {
        if bytes == 0 {
            return std::ptr::without_provenance_mut(CACHE_LINE);
        }
        // Aligned by hand, because allocators are several times slower when asked to.
        self.0.reserve(bytes + CACHE_LINE);
        self.0.as_mut_ptr().map_addr(|address| address.next_multiple_of(CACHE_LINE))
    }
}

/// Uninitialised memory for `len` items, which counts against the limit.
pub(crate) fn room_for<T>(ledger: &MemoryLedger, len: usize) -> Result<Buffer> {
    const { assert!(align_of::<T>() <= align_of::<u64>()) };
    let bytes = len.saturating_mul(size_of::<T>());
    let reservation = ledger.reserve(bytes)?;
    Ok(HostBuffer::uninit(DType::U64, bytes.div_ceil(size_of::<u64>()))?.into_buffer(Some(reservation)))
}
