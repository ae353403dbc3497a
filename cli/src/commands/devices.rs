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
        let mut devices = vec![session.open(Backend::Cpu)?.info()];
        let problem = match twinpath::gpus() {
            Ok(gpus) => {
                devices.extend(gpus);
                // A GPU can be listed and still not open, as when NVRTC is missing.
                Backend::CudaLargest.open().err()
            }
            Err(error) => Some(error),
        };
        if self.json {
            let (devices, problem) = (Value::from_iter(devices.iter().map(to_json)), problem.map(|e| e.to_string()));
            return print(format_args!("{:#}", json!({ "devices": devices, "cuda_error": problem })));
        }
        for info in &devices {
            print(format_args!("{}  {}", info.id, info.name))?;
            properties(info).iter().try_for_each(|(name, value)| print(format_args!("  {name:<25}{value}")))?;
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

fn to_json(info: &DeviceInfo) -> Value {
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
    })
}
