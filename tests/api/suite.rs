//! The conformance suite as the author of a backend meets it: it must notice a backend that is slightly wrong.

use twinpath::backend::{Download, Gather, MatMul};
use twinpath::{ComputeBackend, CpuBackend, Device, DeviceInfo, Result};
use twinpath_conformance::{Family, Options, families};

/// The CPU backend, except that the last bit of a download's last f32 is flipped. A lone u64 is spared, since it may be
/// the length of a result.
struct OneBitOff(CpuBackend);

// SAFETY: every descriptor goes to the CPU backend unchanged, and a bool stays 0 or 1 when its lowest bit flips.
unsafe impl ComputeBackend for OneBitOff {
    crate::forward::forward_to_the_cpu!();

    fn info(&self) -> DeviceInfo {
        DeviceInfo::new("faulty", "one bit off")
    }

    fn download(&self, job: Download<'_>) -> Result<()> {
        let index = job.destination.len().saturating_sub(size_of::<f32>());
        let (source, bytes) = (job.source.address() as *const u8, job.destination);
        // SAFETY: the source is host memory of the destination's length.
        unsafe {
            source.copy_to_nonoverlapping(bytes.as_mut_ptr().cast(), bytes.len());
            *bytes[index].assume_init_mut() ^= u8::from(bytes.len() != size_of::<u64>());
        }
        Ok(())
    }

    fn gather(&self, job: &Gather<'_>) -> Result<()> {
        self.0.gather(job)
    }

    fn scan(&self, job: &twinpath::backend::Scan<'_>) -> Result<()> {
        self.0.scan(job)
    }

    fn select(&self, job: &twinpath::backend::Select<'_>) -> Result<()> {
        self.0.select(job)
    }

    fn sort(&self, job: &twinpath::backend::Sort<'_>) -> Result<()> {
        self.0.sort(job)
    }

    fn scatter(&self, job: &twinpath::backend::Scatter<'_>) -> Result<()> {
        self.0.scatter(job)
    }

    fn matmul(&self, job: &MatMul<'_>) -> Result<()> {
        self.0.matmul(job)
    }

    fn fft(&self, job: &twinpath::backend::Fft<'_>) -> Result<()> {
        self.0.fft(job)
    }

    fn convolve(&self, job: &twinpath::backend::Convolve<'_>) -> Result<()> {
        self.0.convolve(job)
    }

    fn project(&self, job: &twinpath::backend::Project<'_>) -> Result<()> {
        self.0.project(job)
    }

    fn count_keywords(&self, job: &twinpath::backend::CountKeywords<'_>) -> Result<()> {
        self.0.count_keywords(job)
    }
}

fn family(name: &str) -> &'static Family {
    families().iter().find(|family| family.name() == name).unwrap()
}

fn failure_of(family: &Family) -> String {
    let faulty = Device::new(OneBitOff(CpuBackend::new()));
    family.run(&faulty, &twinpath::cpu(), &Options::new().seed(7)).expect_err(family.name()).to_string()
}

#[test]
fn every_family_notices_one_wrong_bit() {
    for family in families() {
        let failure = failure_of(family);
        assert!(failure.contains("with seed 7") && failure.contains("at index"), "{failure}");
    }
}

#[test]
fn a_failure_repeats_and_shows_both_bit_patterns() {
    let failure = failure_of(family("threads"));
    let line = "the sums: at index 0 the device gave 1e-45 (f32 0x00000001), not 0.0 (f32 0x00000000)";
    assert!(failure.contains(line), "{failure}");
    assert_eq!(failure, failure_of(family("threads")));
}

#[test]
fn a_large_check_that_lacks_memory_is_reported_as_skipped() -> Result<()> {
    let device = twinpath::cpu();
    device.set_memory_limit(Some(512 << 20))?;
    let report = family("casts").run(&device, &twinpath::cpu(), &Options::new().large(true)).unwrap();
    assert!(report.checks > 0);
    assert_eq!(report.skipped, ["every f32 to f16 and bf16: it needs 1 GiB of memory, and 512 MiB is free"]);
    Ok(())
}
