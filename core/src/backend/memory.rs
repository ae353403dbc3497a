//! Counting and limiting the memory that a backend holds.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::error::{Result, bail};

/// The memory that a device holds, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUsage {
    /// Occupied by arrays and by running operations.
    pub in_use: u64,
    /// Kept for reuse.
    pub pooled: u64,
    /// The most that may be in use.
    pub limit: Option<u64>,
}

/// The account of a backend's memory in use. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct MemoryLedger(Arc<Account>);

#[derive(Debug)]
struct Account {
    in_use: AtomicU64,
    limit: AtomicU64,
}

const NO_LIMIT: u64 = u64::MAX;

impl Default for Account {
    fn default() -> Self {
        Self { in_use: AtomicU64::new(0), limit: AtomicU64::new(NO_LIMIT) }
    }
}

impl MemoryLedger {
    /// Counts `bytes` as in use until the reservation is dropped, or fails if that would pass the limit.
    pub fn reserve(&self, bytes: usize) -> Result<Reservation> {
        let (bytes, limit) = (bytes as u64, self.0.limit.load(Relaxed));
        let within_limit = |in_use: u64| in_use.checked_add(bytes).filter(|&total| total <= limit);
        if let Err(in_use) = self.0.in_use.fetch_update(Relaxed, Relaxed, within_limit) {
            let [bytes, in_use, limit] = [bytes, in_use, limit].map(ByteSize);
            bail!(OutOfMemory, "{bytes} more, with {in_use} in use, would pass the memory limit of {limit}");
        }
        Ok(Reservation { ledger: self.clone(), bytes })
    }

    /// The bytes reserved.
    pub fn in_use(&self) -> u64 {
        self.0.in_use.load(Relaxed)
    }

    /// The most that may be reserved.
    pub fn limit(&self) -> Option<u64> {
        Some(self.0.limit.load(Relaxed)).filter(|&limit| limit != NO_LIMIT)
    }

    pub(crate) fn set_limit(&self, limit: Option<u64>) {
        self.0.limit.store(limit.unwrap_or(NO_LIMIT), Relaxed);
    }
}

/// Bytes entered in a [`MemoryLedger`] until this is dropped.
#[derive(Debug)]
pub struct Reservation {
    ledger: MemoryLedger,
    bytes: u64,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.ledger.0.in_use.fetch_sub(self.bytes, Relaxed);
    }
}

/// Shows a number of bytes as people read it: `512 B`, `1.5 GiB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteSize(pub u64);

impl fmt::Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = self.0.max(1).ilog2() / 10;
        let unit = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power as usize];
        let scale = 1_u64 << (10 * power);
        let decimals = usize::from(!self.0.is_multiple_of(scale));
        f.pad(&format!("{:.decimals$} {unit}", self.0 as f64 / scale as f64))
    }
}
