//! Choosing a backend at run time.

use std::fmt;
use std::str::FromStr;

use twinpath_core::backend::DeviceInfo;
use twinpath_core::{Device, Error, ErrorKind, Result};
use twinpath_cpu::CpuBackend;

/// Which device to open. It parses from `auto`, `cpu`, `cuda`, `cuda:N`, `cuda:largest` and `cuda:smallest`.
///
/// GPUs are those that `CUDA_VISIBLE_DEVICES` leaves, numbered from 0. Only `Auto` ever falls back to the CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// The usable GPU with the most memory, else the CPU.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// The GPU with this index.
    Cuda(usize),
    /// The usable GPU with the most memory, the first of equals. Plain `cuda` means this.
    CudaLargest,
    /// The usable GPU with the least memory, the first of equals.
    CudaSmallest,
}

impl Backend {
    /// What `TWINPATH_BACKEND` says, or `Auto` if it is unset or empty.
    pub fn from_env() -> Result<Self> {
        match std::env::var_os("TWINPATH_BACKEND").filter(|value| !value.is_empty()) {
            Some(value) => value.to_string_lossy().parse().map_err(|error: Error| error.context("TWINPATH_BACKEND")),
            None => Ok(Self::Auto),
        }
    }

    /// Opens the device, with default options.
    pub fn open(self) -> Result<Device> {
        DeviceOptions::new().open(self)
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" | "cuda:largest" => Ok(Self::CudaLargest),
            "cuda:smallest" => Ok(Self::CudaSmallest),
            other => {
                other.strip_prefix("cuda:").and_then(|index| index.parse().ok()).map(Self::Cuda).ok_or_else(|| {
                    let choices = "auto, cpu, cuda, cuda:N, cuda:largest or cuda:smallest";
                    Error::new(ErrorKind::InvalidArgument, format!("`{text}` is not a backend; use {choices}"))
                })
            }
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(index) => write!(f, "cuda:{index}"),
            Self::CudaLargest => f.write_str("cuda:largest"),
            Self::CudaSmallest => f.write_str("cuda:smallest"),
        }
    }
}

/// Settings for opening a device.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DeviceOptions {
    threads: Option<usize>,
    memory_limit: Option<u64>,
}

impl DeviceOptions {
    /// The defaults: rayon's threads, and no limit on memory.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of threads that the CPU backend computes on, or that fill a GPU's transfer buffers.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// The most bytes that the device may hold.
    pub fn memory_limit(self, bytes: u64) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }

    /// Opens a device with these settings.
    pub fn open(&self, backend: Backend) -> Result<Device> {
        if self.threads == Some(0) {
            return Err(Error::new(ErrorKind::InvalidArgument, "the number of threads must be at least 1"));
        }
        let device = match backend {
            Backend::Cpu => self.open_cpu()?,
            Backend::Auto => {
                self.open_gpu(backend).or_else(|reason| self.open_cpu().map(|cpu| cpu.with_fallback_reason(reason)))?
            }
            _ => self.open_gpu(backend)?,
        };
        if self.memory_limit.is_some() {
            device.set_memory_limit(self.memory_limit)?;
        }
        Ok(device)
    }

    fn open_cpu(&self) -> Result<Device> {
        let backend = CpuBackend::new();
        Ok(Device::new(match self.threads {
            Some(threads) => backend.with_threads(threads)?,
            None => backend,
        }))
    }

    #[cfg(feature = "cuda")]
    fn open_gpu(&self, backend: Backend) -> Result<Device> {
        use twinpath_cuda::{CudaBackend, GpuChoice};
        let gpu = CudaBackend::open(match backend {
            Backend::Cuda(index) => GpuChoice::Index(index),
            Backend::CudaSmallest => GpuChoice::Smallest,
            _ => GpuChoice::Largest,
        })?;
        Ok(Device::new(match self.threads {
            Some(threads) => gpu.with_transfer_threads(threads),
            None => gpu,
        }))
    }

    #[cfg(not(feature = "cuda"))]
    fn open_gpu(&self, _: Backend) -> Result<Device> {
        Err(built_without_cuda())
    }
}

/// The best device here: the usable GPU with the most memory, else the CPU, whose
/// [`fallback_reason`](Device::fallback_reason) says why.
pub fn auto() -> Device {
    DeviceOptions::new().open_gpu(Backend::Auto).unwrap_or_else(|reason| cpu().with_fallback_reason(reason))
}

/// The CPU, computing on rayon's threads.
pub fn cpu() -> Device {
    Device::new(CpuBackend::new())
}

/// Opens the device that text such as `cpu` or `cuda:1` names. See [`Backend`].
pub fn open(backend: &str) -> Result<Device> {
    backend.parse::<Backend>()?.open()
}

/// Describes each visible GPU. If there is none, the error says why and what to do.
pub fn gpus() -> Result<Vec<DeviceInfo>> {
    #[cfg(feature = "cuda")]
    return twinpath_cuda::gpus();
    #[cfg(not(feature = "cuda"))]
    Err(built_without_cuda())
}

#[cfg(not(feature = "cuda"))]
fn built_without_cuda() -> Error {
    Error::new(ErrorKind::Unavailable, "this program was built without CUDA; turn on twinpath's `cuda` feature")
}
