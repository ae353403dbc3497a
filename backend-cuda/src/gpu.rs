//! Finding, describing and choosing GPUs.

use std::cmp::Reverse;
use std::env;
use std::ffi::CStr;

use cudarc::driver::sys::{CUdevice, CUdevice_attribute, CUpointer_attribute};
use twinpath_core::backend::{DeviceInfo, GpuInfo};
use twinpath_core::{Error, ErrorKind, Result};
use twinpath_kernels::locate::Target;
use twinpath_kernels::{Architecture, Chip};

use crate::context::Context;
use crate::driver::{self, call};

/// Which of the visible GPUs to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GpuChoice {
    /// The one with this index.
    Index(usize),
    /// The usable one with the most memory, the first of equals.
    Largest,
    /// The usable one with the least memory, the first of equals.
    Smallest,
}

const PROHIBITED: &str = "prohibited";

/// Of compute capability. The kernels use Volta's cache hints and `__grid_constant__`.
const OLDEST_MAJOR: u32 = 7;

const POSE_AS: &str = "TWINPATH_CUDA_ARCH";

/// Describes each GPU that `CUDA_VISIBLE_DEVICES` leaves. If there is none, the error says why and what to do.
pub fn gpus() -> Result<Vec<DeviceInfo>> {
    // Only a context can tell the free memory, and another process may have the GPU to itself.
    let describe = |gpu: Gpu| gpu.describe(Context::retain(gpu.handle).and_then(|context| context.free_memory()).ok());
    Ok(Gpu::all()?.into_iter().map(describe).collect())
}

/// The number of the GPU whose memory an address is in.
pub fn gpu_at(address: usize) -> Result<usize> {
    driver::load()?;
    let (mut attribute, mut index) = (CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, -1_i32);
    let mut result = (&raw mut index).cast();
    // SAFETY: that attribute is an int, and any address may be asked about.
    unsafe { call!(cuPointerGetAttributes(1, &mut attribute, &mut result, address as u64)) }?;
    usize::try_from(index)
        .map_err(|_| Error::new(ErrorKind::InvalidArgument, format!("{address:#x} is in no GPU's memory")))
}

pub(crate) struct Gpu {
    pub(crate) handle: CUdevice,
    pub(crate) properties: GpuInfo,
    pub(crate) has_memory_pools: bool,
    /// The shared memory of a block whose kernel asks for all there is.
    pub(crate) most_shared_bytes: usize,
    name: String,
    memory: u64,
}

impl Gpu {
    /// Offers each GPU that the choice allows to `open`, best first, until one opens.
    pub(crate) fn open_first<T>(choice: GpuChoice, open: impl Fn(Self) -> Result<T>) -> Result<T> {
        let mut gpus = Self::all()?;
        match choice {
            GpuChoice::Index(index) if index < gpus.len() => gpus = vec![gpus.swap_remove(index)],
            GpuChoice::Index(index) => {
                let message = format!("there is no GPU {index}: the visible ones are numbered 0 to {}", gpus.len() - 1);
                return Err(Error::new(ErrorKind::OutOfRange, message));
            }
            GpuChoice::Largest => gpus.sort_by_key(|gpu| Reverse(gpu.memory)),
            GpuChoice::Smallest => gpus.sort_by_key(|gpu| gpu.memory),
        }
        // A reason that several GPUs share, such as a missing NVRTC, is given once.
        let mut refusals: Vec<(String, Error)> = Vec::new();
        for gpu in gpus {
            let id = format!("cuda:{}", gpu.properties.index);
            let error = match gpu.check_usable().and_then(|()| open(gpu)) {
                Ok(opened) => return Ok(opened),
                Err(error) => error,
            };
            match refusals.iter_mut().find(|(_, earlier)| earlier.to_string() == error.to_string()) {
                Some((ids, _)) => *ids = format!("{ids}, {id}"),
                None => refusals.push((id, error)),
            }
        }
        let reasons: Vec<_> = refusals.iter().map(|(ids, error)| format!("{ids}: {error}")).collect();
        Err(Error::new(refusals[0].1.kind(), reasons.join(". ")))
    }

    fn check_usable(&self) -> Result<()> {
        let (name, (major, minor)) = (&self.name, self.properties.compute_capability);
        if major < OLDEST_MAJOR {
            return Err(driver::unavailable(format!(
                "the {name} has compute capability {major}.{minor}, and twinpath needs {OLDEST_MAJOR}.0 or later; use \
                 another GPU or the CPU"
            )));
        }
        if self.properties.compute_mode == PROHIBITED {
            return Err(driver::unavailable("its compute mode is prohibited; use another GPU or the CPU"));
        }
        Ok(())
    }

    pub(crate) fn architecture(&self) -> Architecture {
        Architecture::new(self.properties.compute_capability.0, self.properties.compute_capability.1)
    }

    /// This GPU, or the older one that `TWINPATH_CUDA_ARCH` names.
    pub(crate) fn chip(&self) -> Result<Chip> {
        let (own, multiprocessors) = (self.architecture(), self.properties.multiprocessors as usize);
        let Some(name) = env::var_os(POSE_AS).filter(|name| !name.is_empty()) else {
            return Ok(Chip { architecture: own, multiprocessors, shared_bytes: self.most_shared_bytes });
        };
        let architecture: Architecture =
            name.to_string_lossy().parse().map_err(|error: Error| error.context(POSE_AS))?;
        if architecture > own || architecture.major() < OLDEST_MAJOR {
            let message =
                format!("{POSE_AS} is {architecture}, but must be from sm_{OLDEST_MAJOR}0 to this GPU's {own}");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let kibibytes = match (architecture.major(), architecture.minor()) {
            (7, 5) => 64,
            (7, _) => 96,
            (8, 0 | 7) => 163,
            (9..=11, _) => 227,
            _ => 99,
        };
        Ok(Chip { architecture, multiprocessors, shared_bytes: self.most_shared_bytes.min(kibibytes << 10) })
    }

    /// What CUDA's libraries must suit to run here.
    pub(crate) fn target(&self) -> Result<Target> {
        Ok(Target { driver_major: Some(driver::load()?), compute_capability: Some(self.properties.compute_capability) })
    }

    pub(crate) fn describe(&self, free_memory: Option<u64>) -> DeviceInfo {
        let mut info = DeviceInfo::new(format!("cuda:{}", self.properties.index), &self.name);
        info.total_memory = Some(self.memory);
        info.free_memory = free_memory;
        info.gpu = Some(self.properties.clone());
        info
    }

    /// Never empty.
    fn all() -> Result<Vec<Self>> {
        driver::load()?;
        let mut count = 0;
        // SAFETY: `count` is valid for the write.
        unsafe { call!(cuDeviceGetCount(&mut count)) }?;
        if count <= 0 {
            return Err(driver::unavailable(format!("the NVIDIA driver sees no GPU; {}", driver::no_gpu_advice())));
        }
        (0..count).map(Self::query).collect()
    }

    fn query(index: i32) -> Result<Self> {
        use CUdevice_attribute::*;
        let (mut handle, mut memory, mut name) = (0, 0, [0_u8; 256]);
        // SAFETY: each pointer is valid for its write, and the name's last byte stays 0.
        unsafe {
            call!(cuDeviceGet(&mut handle, index))?;
            call!(cuDeviceTotalMem_v2(&mut memory, handle))?;
            call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32 - 1, handle))?;
        }
        let attribute = |attribute| {
            let mut value = 0;
            // SAFETY: `value` is valid for the write.
            unsafe { call!(cuDeviceGetAttribute(&mut value, attribute, handle)) }.map(|()| value.unsigned_abs())
        };
        let mut properties = GpuInfo::default();
        properties.index = index as usize;
        properties.compute_capability = (
            attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        );
        properties.compute_mode = match attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)? {
            0 => "default".to_owned(),
            2 => PROHIBITED.to_owned(),
            3 => "exclusive process".to_owned(),
            other => format!("mode {other}"),
        };
        properties.memory_clock_khz = attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?;
        properties.memory_bus_bits = attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)?;
        properties.multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        properties.max_threads_per_block = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
        properties.shared_memory_per_block = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?;
        let opted_in = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        Ok(Self {
            handle,
            most_shared_bytes: opted_in.max(properties.shared_memory_per_block) as usize,
            properties,
            has_memory_pools: attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0,
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
            memory: memory as u64,
        })
    }
}
