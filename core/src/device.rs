//! The handle that users hold on a backend.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use crate::backend::{ComputeBackend, DeviceInfo, MemoryUsage};
use crate::error::{Error, Result, bail};
use crate::kept::KeptTables;
use crate::{Phase, Timings};

/// A backend that holds arrays and computes on them. Clones are cheap, and are the same device.
///
/// Every array keeps its device alive. When the last of them and the last handle are dropped, all is freed.
/// A second device on the same hardware has its own memory limit and timings, and its arrays
/// [mix](Self::mixes_with) with this one's. An operation runs on the device of its destination or its first array.
#[derive(Clone)]
pub struct Device {
    shared: Arc<Shared<dyn ComputeBackend>>,
    fallback_reason: Option<Error>,
    purpose: Purpose,
}

struct Shared<B: ?Sized> {
    tables: KeptTables,
    // Last, so that it outlives the tables' buffers.
    backend: B,
}

#[derive(Clone)]
enum Purpose {
    Computing,
    Recording,
    Failed(Error),
}

impl Device {
    /// Wraps a backend.
    pub fn new(backend: impl ComputeBackend) -> Self {
        let shared = Arc::new(Shared { tables: KeptTables::default(), backend });
        Self { shared, fallback_reason: None, purpose: Purpose::Computing }
    }

    pub(crate) fn recording(recorder: impl ComputeBackend) -> Self {
        Self { purpose: Purpose::Recording, ..Self::new(recorder) }
    }

    pub(crate) fn failed(refusing: impl ComputeBackend, error: Error) -> Self {
        Self { purpose: Purpose::Failed(error), ..Self::new(refusing) }
    }

    /// Whether this is the device of the stand-ins in [`record`](Self::record), which computes nothing.
    pub fn is_recording(&self) -> bool {
        matches!(self.purpose, Purpose::Recording)
    }

    /// Notes why this device stands in for a better one.
    #[must_use]
    pub fn with_fallback_reason(self, reason: Error) -> Self {
        Self { fallback_reason: Some(reason), ..self }
    }

    /// Why an automatic choice gave this device and not a GPU, with the fix.
    pub fn fallback_reason(&self) -> Option<&Error> {
        self.fallback_reason.as_ref()
    }

    /// What the device is.
    pub fn info(&self) -> DeviceInfo {
        self.backend().info()
    }

    /// The backend, if it is a `B`: the way to what only one backend offers.
    pub fn downcast<B: ComputeBackend>(&self) -> Option<&B> {
        (self.backend() as &dyn Any).downcast_ref()
    }

    /// Waits for all queued work. Reading a value waits anyway, so this is for benchmarks.
    pub fn synchronize(&self) -> Result<()> {
        self.backend().synchronize()
    }

    /// The memory that the device holds.
    pub fn memory_usage(&self) -> Result<MemoryUsage> {
        let (ledger, kept) = (self.backend().ledger(), self.tables().bytes());
        Ok(MemoryUsage {
            in_use: ledger.in_use().saturating_sub(kept),
            pooled: self.backend().pooled_bytes()? + kept,
            limit: ledger.limit(),
        })
    }

    /// The bytes that can still be taken: what the limit leaves, or what is free or pooled if that is less.
    pub fn spare_memory(&self) -> Result<u64> {
        let (ledger, info) = (self.backend().ledger(), self.info());
        let allowed = ledger.limit().map(|limit| limit.saturating_sub(ledger.in_use()));
        let pooled = self.backend().pooled_bytes()?;
        let free = info.free_memory.map(|free| free + pooled).or(info.total_memory);
        Ok(allowed.into_iter().chain(free).min().unwrap_or(u64::MAX))
    }

    /// Limits the bytes in use, or lifts the limit. Arrays that exist stay; an allocation past the limit is an
    /// error of kind [`OutOfMemory`](crate::ErrorKind::OutOfMemory).
    pub fn set_memory_limit(&self, limit: Option<u64>) -> Result<()> {
        self.backend().ledger().set_limit(limit);
        self.trim_memory()
    }

    /// Gives pooled memory back to the system.
    pub fn trim_memory(&self) -> Result<()> {
        self.tables().clear();
        self.backend().trim()
    }

    /// Turns timing on or off, and starts from zero. It is off at first, and then costs nothing.
    pub fn set_timing(&self, on: bool) -> Result<()> {
        self.synchronize()?;
        self.backend().stopwatch().restart(on);
        Ok(())
    }

    /// Waits for queued work, gives the timings since timing was turned on or last taken, and starts from zero.
    pub fn take_timings(&self) -> Result<Timings> {
        self.synchronize()?;
        let stopwatch = self.backend().stopwatch();
        Ok(stopwatch.restart(stopwatch.is_on()))
    }

    /// Runs host work of your own, such as reading a file, and counts its time if timing is on.
    pub fn timed<R>(&self, phase: Phase, work: impl FnOnce() -> R) -> R {
        self.backend().stopwatch().time(phase, work)
    }

    #[doc(hidden)]
    pub fn backend(&self) -> &dyn ComputeBackend {
        &self.shared.backend
    }

    pub(crate) fn tables(&self) -> &KeptTables {
        &self.shared.tables
    }

    /// Fails for the device of an array on which a `+=` has failed.
    #[doc(hidden)]
    pub fn check_sound(&self) -> Result<()> {
        if let Purpose::Failed(error) = &self.purpose { Err(error.clone()) } else { Ok(()) }
    }

    /// Whether one operation can take arrays of both: they are one device, or were opened on the same hardware.
    pub fn mixes_with(&self, other: &Self) -> bool {
        self == other || (self.backend().mixes_with(other.backend()) && other.backend().mixes_with(self.backend()))
    }

    #[inline]
    pub(crate) fn check_same(&self, other: &Self, operation: &str) -> Result<()> {
        if self == other { Ok(()) } else { self.check_mixing(other, operation) }
    }

    fn check_mixing(&self, other: &Self, operation: &str) -> Result<()> {
        self.check_sound().and(other.check_sound())?;
        if self.mixes_with(other) {
            return Ok(());
        }
        if self.is_recording() || other.is_recording() {
            bail!(
                DeviceMismatch,
                "{operation}: an array is from outside the recording; pass it to `record` as an argument, or make it \
                 on an argument's `device()`"
            );
        }
        let (own, other) = (self.info().id, other.info().id);
        bail!(DeviceMismatch, "{operation}: one array is on {own} and another on {other}; move one with `to_device`")
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared)
    }
}

impl Eq for Device {}

/// The id and the name: `cuda:0 (NVIDIA H100 80GB HBM3)`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let info = self.info();
        write!(f, "{} ({})", info.id, info.name)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
