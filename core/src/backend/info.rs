//! Descriptions of devices.

/// What a device is.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The text that selects it, such as `cpu` or `cuda:0`.
    pub id: String,
    /// The maker's name for it.
    pub name: String,
    /// Its memory in bytes, if known.
    pub total_memory: Option<u64>,
    /// The bytes that were free when this description was made, if known.
    pub free_memory: Option<u64>,
    /// The threads that a CPU backend computes on.
    pub threads: Option<usize>,
    /// The instruction set that a CPU backend uses, such as `avx2`.
    pub simd: Option<String>,
    /// What only a GPU has.
    pub gpu: Option<GpuInfo>,
}

impl DeviceInfo {
    /// A description with nothing but an id and a name, for a backend to fill in.
    pub fn new(id: impl Into<String>, name: impl Into<String>) -> Self {
        let (id, name) = (id.into(), name.into());
        Self { id, name, total_memory: None, free_memory: None, threads: None, simd: None, gpu: None }
    }
}

/// The properties of a GPU.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct GpuInfo {
    /// Its position among the visible GPUs.
    pub index: usize,
    /// The major and the minor version, such as `(9, 0)`.
    pub compute_capability: (u32, u32),
    /// Who may use it: `default`, `exclusive process` or `prohibited`.
    pub compute_mode: String,
    /// The memory clock in kHz.
    pub memory_clock_khz: u32,
    /// The width of the memory bus in bits.
    pub memory_bus_bits: u32,
    /// The number of multiprocessors.
    pub multiprocessors: u32,
    /// The most threads in a block.
    pub max_threads_per_block: u32,
    /// The bytes of shared memory that a block gets without opting in to more.
    pub shared_memory_per_block: u32,
}

impl GpuInfo {
    /// The memory's theoretical bandwidth in bytes a second: the bus's width, twice a clock.
    pub fn peak_bandwidth(&self) -> f64 {
        2.0 * f64::from(self.memory_clock_khz) * 1e3 * f64::from(self.memory_bus_bits) / 8.0
    }
}
