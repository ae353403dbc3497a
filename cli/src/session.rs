//! The flags of every command, and the device that they choose.

use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Instant;

use twinpath::io::{ArrayReader, ArrayWriter, NrrdEncoding, ReadOptions};
use twinpath::{Backend, Device, DeviceOptions, Phase};

use crate::choice::Rates;
use crate::failure::{Failure, Outcome};
use crate::output::note;

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub(crate) struct Settings {
    /// auto, cpu, cuda, cuda:N, cuda:largest or cuda:smallest [default: TWINPATH_BACKEND, else auto]
    #[arg(long, global = true)]
    backend: Option<Backend>,
    /// CPU threads [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// The most memory that the backend may hold, such as 512MiB or 8GiB
    #[arg(long, global = true, value_name = "SIZE", value_parser = parse_size)]
    memory_limit: Option<u64>,
    /// Show the backend and where the time went, on standard error
    #[arg(long, global = true)]
    timings: bool,
    /// Let a detached NRRD header name data outside its own folder
    #[arg(long, global = true)]
    allow_outside_data: bool,
    /// How a NRRD output holds its data: raw, gzip, bzip2 or text [default: raw]
    #[arg(long, global = true, value_name = "NAME", value_parser = parse_nrrd_encoding)]
    nrrd_encoding: Option<NrrdEncoding>,
}

fn parse_nrrd_encoding(text: &str) -> Result<NrrdEncoding, &'static str> {
    match text {
        "raw" => Ok(NrrdEncoding::Raw),
        "gzip" => Ok(NrrdEncoding::Gzip),
        "bzip2" => Ok(NrrdEncoding::Bzip2),
        "text" => Ok(NrrdEncoding::Text),
        _ => Err("write raw, gzip, bzip2 or text"),
    }
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    parse_size::parse_size(text).map_err(|_| "write a size such as 512MiB or 8GiB")
}

/// One run of a command.
pub(crate) struct Session {
    settings: Settings,
    started: Instant,
    /// The device that was opened last, which is the one that does the work.
    device: Option<Device>,
    /// What holds the arrays, if the device takes them in parts.
    host: Option<Device>,
}

impl Session {
    pub(crate) fn new(settings: Settings) -> Self {
        Self { settings, started: Instant::now(), device: None, host: None }
    }

    pub(crate) fn backend(&self) -> Outcome<Backend> {
        self.settings.backend.map_or_else(Backend::from_env, Ok).map_err(|error| Failure::Usage(error.to_string()))
    }

    pub(crate) fn threads(&self) -> Option<usize> {
        self.settings.threads.map(NonZeroUsize::get)
    }

    pub(crate) fn read_options(&self) -> ReadOptions {
        ReadOptions::new().allow_outside_data(self.settings.allow_outside_data)
    }

    pub(crate) fn open_file(&self, path: &Path) -> Outcome<ArrayReader> {
        Ok(self.read_options().open(path)?)
    }

    pub(crate) fn create_file(&self, path: &Path) -> Outcome<ArrayWriter> {
        Ok(ArrayWriter::create(path)?.with_nrrd_encoding(self.settings.nrrd_encoding.unwrap_or_default()))
    }

    fn options(&self) -> DeviceOptions {
        let options = self.threads().into_iter().fold(DeviceOptions::new(), DeviceOptions::threads);
        self.settings.memory_limit.into_iter().fold(options, DeviceOptions::memory_limit)
    }

    /// A CPU under the memory limit: `device` itself if it is one.
    pub(crate) fn host_for(&mut self, device: &Device) -> Outcome<Device> {
        if device.info().gpu.is_none() { Ok(device.clone()) } else { self.open_host() }
    }

    /// A CPU for what waits outside the backend, and so outside its limit.
    pub(crate) fn open_unlimited_host(&mut self) -> Outcome<Device> {
        let host = self.open_host()?;
        host.set_memory_limit(None)?;
        Ok(host)
    }

    fn open_host(&mut self) -> Outcome<Device> {
        let host = self.options().open(Backend::Cpu)?;
        host.set_timing(self.settings.timings)?;
        Ok(self.host.insert(host).clone())
    }

    /// A CPU that is open already is kept, with its threads.
    pub(crate) fn open(&mut self, backend: Backend) -> Outcome<Device> {
        if let Some(cpu) = self.device.as_ref().filter(|open| backend == Backend::Cpu && open.info().gpu.is_none()) {
            return Ok(cpu.clone());
        }
        let device = self.options().open(backend)?;
        device.set_timing(self.settings.timings)?;
        Ok(self.device.insert(device).clone())
    }

    /// The device for work of this kind on `bytes` of input, which pass through it in parts.
    pub(crate) fn open_for_stream(&mut self, work: Rates, bytes: u64) -> Outcome<Device> {
        let backend = self.backend()?;
        if backend != Backend::Auto {
            return self.open(backend);
        }
        let cpu = self.open(Backend::Cpu)?;
        if work.gpu_is_faster(bytes, cpu.info().threads.unwrap_or(1)) { self.open(Backend::Auto) } else { Ok(cpu) }
    }

    /// The same, for input that the device must hold whole.
    pub(crate) fn open_for_arrays(&mut self, work: Rates, bytes: u64) -> Outcome<Device> {
        // A filter also holds a spectrum, the scratch of a long or prime length, and the result.
        const MOST_COPIES: u64 = 6;
        let device = self.open_for_stream(work, bytes)?;
        let info = device.info();
        let is_too_small = info.gpu.is_some() && info.free_memory.is_some_and(|free| free / MOST_COPIES < bytes);
        if is_too_small && self.backend()? == Backend::Auto { self.open(Backend::Cpu) } else { Ok(device) }
    }

    pub(crate) fn report_timings(&self) -> Outcome {
        if let Some(device) = self.device.as_ref().filter(|_| self.settings.timings) {
            let mut timings = device.take_timings()?;
            if let Some(host) = &self.host {
                let on_host = host.take_timings()?;
                for &phase in Phase::ALL {
                    // What the host computes is copies of slabs.
                    timings.add(if phase == Phase::Compute { Phase::Convert } else { phase }, on_host.get(phase));
                }
            }
            timings.set_total(self.started.elapsed());
            note(format_args!("backend  {device}\n{timings}"));
        }
        Ok(())
    }
}
