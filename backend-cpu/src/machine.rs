//! What the system says about the processor and its memory. Only Linux is asked.

use std::fs;

pub(crate) fn processor_name() -> String {
    let cpuinfo = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    field(&cpuinfo, "model name").unwrap_or(std::env::consts::ARCH).to_owned()
}

/// In bytes. Free memory includes the caches that the system would give up.
pub(crate) fn total_and_free_memory() -> (Option<u64>, Option<u64>) {
    let meminfo = fs::read_to_string("/proc/meminfo").unwrap_or_default();
    let bytes = |name| field(&meminfo, name)?.strip_suffix(" kB")?.parse::<u64>().ok()?.checked_mul(1024);
    (bytes("MemTotal"), bytes("MemAvailable"))
}

/// The value in the first line of the form `name: value`.
fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (_, value) = text.lines().filter_map(|line| line.split_once(':')).find(|(key, _)| key.trim() == name)?;
    Some(value.trim())
}
