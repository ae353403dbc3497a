//! `twinpath selftest`

use clap::builder::PossibleValuesParser;
use twinpath::conformance::{Family, Options, families};
use twinpath::{CpuBackend, Device, SimdLevel};

use crate::failure::{Failure, Outcome};
use crate::output::{note, print};
use crate::progress::Progress;
use crate::session::Session;

/// Hold the chosen backend against the reference, bit for bit
#[derive(clap::Args)]
pub(crate) struct Selftest {
    /// The families of operations to check [default: all]
    #[arg(value_name = "FAMILY", value_parser = PossibleValuesParser::new(families().iter().map(Family::name)))]
    families: Vec<String>,
    /// Add the exhaustive sweeps and the arrays of billions of elements
    #[arg(long)]
    large: bool,
    /// Where the random data comes from
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl Selftest {
    pub(super) fn run(self, session: &mut Session) -> Outcome {
        let device = session.open(session.backend()?)?;
        if let Some(reason) = device.fallback_reason() {
            note(format_args!("no usable GPU: {reason}"));
        }
        note(format_args!("checking {device} against one portable CPU thread"));
        let reference = Device::new(CpuBackend::new().with_threads(1)?.with_simd(SimdLevel::Portable)?);
        let mut options = Options::new().large(self.large).seed(self.seed);
        options.threads = session.threads();
        let is_chosen = |name: &str| self.families.is_empty() || self.families.iter().any(|chosen| chosen == name);
        let mut failed = Vec::new();
        for family in families().iter().filter(|family| is_chosen(family.name())) {
            let (name, progress) = (family.name(), Progress::new(family.name()));
            let result = family.run(&device, &reference, &options);
            drop(progress);
            match result {
                Ok(report) => match print(format_args!("{name:<14}ok, {report}")) {
                    Err(_) if !failed.is_empty() => break,
                    printed => printed?,
                },
                Err(failure) => {
                    failed.push(name);
                    // The command fails whether or not anyone still reads its output.
                    let _ = print(format_args!("{name:<14}FAILED"));
                    note(failure);
                }
            }
        }
        if failed.is_empty() { Ok(()) } else { Err(Failure::Failed(format!("{device} failed: {}", failed.join(", ")))) }
    }
}
