//! `twinpath devices`

use serde_json::{Value, json};
use twinpath::backend::ByteSize;
use twinpath::{Backend, DeviceInfo};

use crate::failure::Outcome;
use crate::output::print;
use crate::session::Session;

/// List the CPU and each GPU, or say why no GPU can be used
#[derive(clap::Args)]
pub(crate) struct Devices {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Devices {
    pub(super) fn run(self, session: &mut Session) -> Outcome {
        let mut devices = vec![(session.open(Backend::Cpu)?.info(), None)];
        let why_not = |backend: Backend| backend.open().err().map(|error| error.to_string());
        let problem = match twinpath::gpus() {
            Ok(gpus) => {
                // A GPU can be listed and still not open, as when it is too old or NVRTC is missing.
                devices.extend(gpus.into_iter().enumerate().map(|(index, gpu)| (gpu, why_not(Backend::Cuda(index)))));
                devices[1..].iter().all(|(_, error)| error.is_some()).then(|| why_not(Backend::CudaLargest)).flatten()
            }
            Err(error) => Some(error.to_string()),
        };
        if self.json {
            let devices = Value::from_iter(devices.iter().map(|(info, error)| to_json(info, error.as_deref())));
            return print(format_args!("{:#}", json!({ "devices": devices, "cuda_error": problem })));
        }
        for (info, error) in devices {
            print(format_args!("{}  {}", info.id, info.name))?;
            let error = error.filter(|_| problem.is_none()).map(|error| ("passed over", error));
            for (name, value) in properties(&info).into_iter().chain(error) {
                print(format_args!("  {name:<25}{value}"))?;
            }
        }
        problem.map_or(Ok(()), |problem| print(format_args!("no usable GPU: {problem}")))
    }
}

fn properties(info: &DeviceInfo) -> Vec<(&'static str, String)> {
    let common = [
        ("threads", info.threads.map(|threads| threads.to_string())),
        ("SIMD", info.simd.clone()),
        ("total memory", info.total_memory.map(|bytes| ByteSize(bytes).to_string())),
        ("free memory", info.free_memory.map(|bytes| ByteSize(bytes).to_string())),
    ];
    let of_a_gpu = info.gpu.iter().flat_map(|gpu| {
        [
            ("compute capability", format!("{}.{}", gpu.compute_capability.0, gpu.compute_capability.1)),
            ("compute mode", gpu.compute_mode.clone()),
            ("memory clock", format!("{} MHz", gpu.memory_clock_khz / 1000)),
            ("memory bus", format!("{} bits", gpu.memory_bus_bits)),
            ("peak bandwidth", format!("{:.0} GB/s", gpu.peak_bandwidth() / 1e9)),
            ("multiprocessors", gpu.multiprocessors.to_string()),
            ("threads per block", gpu.max_threads_per_block.to_string()),
            ("shared memory per block", ByteSize(gpu.shared_memory_per_block.into()).to_string()),
        ]
    });
    common.into_iter().filter_map(|(name, value)| Some((name, value?))).chain(of_a_gpu).collect()
}

fn to_json(info: &DeviceInfo, error: Option<&str>) -> Value {
    let gpu = info.gpu.as_ref().map(|gpu| {
        json!({
            "index": gpu.index,
            "compute_capability": gpu.compute_capability,
            "compute_mode": gpu.compute_mode,
            "memory_clock_khz": gpu.memory_clock_khz,
            "memory_bus_bits": gpu.memory_bus_bits,
            "peak_bandwidth": gpu.peak_bandwidth(),
            "multiprocessors": gpu.multiprocessors,
            "max_threads_per_block": gpu.max_threads_per_block,
            "shared_memory_per_block": gpu.shared_memory_per_block,
        })
    });
    json!({
        "id": info.id,
        "name": info.name,
        "total_memory": info.total_memory,
        "free_memory": info.free_memory,
        "threads": info.threads,
        "simd": info.simd,
        "gpu": gpu,
        "error": error,
    })
}
