//! The memory of this process.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

struct Counting(AtomicU64);

#[global_allocator]
static HEAP: Counting = Counting(AtomicU64::new(0));

// SAFETY: it only counts, and leaves the rest to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        let start = unsafe { System.alloc(layout) };
        self.0.fetch_add(if start.is_null() { 0 } else { layout.size() as u64 }, Relaxed);
        start
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        self.0.fetch_sub(layout.size() as u64, Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(start, layout) }
    }
}

/// What Rust's code holds, to the byte.
pub(crate) fn heap_bytes() -> u64 {
    HEAP.0.load(Relaxed)
}

/// Has glibc give the system the pages that it keeps after `free`, so that `VmRSS` shows what is in use.
pub(crate) fn release_free_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it touches only memory that nobody holds.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// A size such as `VmRSS`, which covers the driver too. Only Linux tells it.
pub(crate) fn status_bytes(name: &str) -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    Some(line.trim().strip_suffix(" kB")?.parse::<u64>().ok()? << 10)
}

/// Runs `work` while the system gives this process only so many more bytes.
#[cfg(target_os = "linux")]
pub(crate) fn with_only<R>(bytes: u64, work: impl FnOnce() -> R) -> Option<R> {
    let mut old = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointer is valid.
    assert_eq!(unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut old) }, 0);
    // SAFETY: as above.
    let set = |limit| assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
    set(libc::rlimit { rlim_cur: old.rlim_cur.min(status_bytes("VmSize")? + bytes), ..old });
    let result = work();
    set(old);
    Some(result)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn with_only<R>(_: u64, _: impl FnOnce() -> R) -> Option<R> {
    None
}
