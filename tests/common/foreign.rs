//! A device whose arrays mix with no other's, on any machine.

use twinpath::backend::Download;
use twinpath::{ComputeBackend, CpuBackend, Device, DeviceInfo, Result};

struct Foreign(CpuBackend);

// SAFETY: every descriptor goes to the CPU backend unchanged.
unsafe impl ComputeBackend for Foreign {
    crate::forward::forward_to_the_cpu!();

    fn info(&self) -> DeviceInfo {
        DeviceInfo::new("foreign", "memory of its own")
    }

    fn download(&self, job: Download<'_>) -> Result<()> {
        self.0.download(job)
    }
}

pub(crate) fn foreign() -> Device {
    Device::new(Foreign(CpuBackend::new()))
}
