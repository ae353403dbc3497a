//! Prints the CPU's fingerprint. It builds far sooner than the command, which helps on an emulated machine.

fn main() -> twinpath_core::Result<()> {
    let cpu = twinpath_core::Device::new(twinpath_cpu::CpuBackend::new());
    twinpath_conformance::fingerprints(&cpu).try_for_each(|line| line.map(|line| println!("{line}")))
}
