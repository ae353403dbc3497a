//! Picking rows, making data, timing and reporting.

use std::time::{Duration, Instant};

use rayon::prelude::*;
use twinpath::ndarray::IntoDimension;
use twinpath::{Array, Device};

pub(crate) type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// One of the things that a row times: its name, and one call of it.
pub(crate) type Contender<'a> = (&'a str, &'a mut dyn FnMut() -> twinpath::Result<()>);

const SAMPLES: usize = 5;
const SAMPLE_TIME: Duration = Duration::from_millis(20);

pub(crate) struct Bench {
    pub(crate) device: Device,
    side: &'static str,
    prefixes: Vec<String>,
}

impl Bench {
    pub(crate) fn new(side: &'static str, device: Device, prefixes: &[String]) -> Self {
        Self { device, side, prefixes: prefixes.to_vec() }
    }

    pub(crate) fn is_gpu(&self) -> bool {
        self.side == "gpu"
    }

    /// A number of elements far past the device's caches.
    pub(crate) fn large(&self) -> usize {
        if self.is_gpu() { 1 << 28 } else { 1 << 26 }
    }

    pub(crate) fn wants(&self, row: &str) -> bool {
        is_wanted(&self.prefixes, &format!("{}/{row}", self.side))
    }

    /// Uniform in [0, 1).
    pub(crate) fn random<Sh: IntoDimension>(&self, shape: Sh, seed: u64) -> Outcome<Array<f32, Sh::Dim>> {
        Ok(self.device.uniform(shape, 0.0..1.0, seed)?)
    }

    /// Times queued calls by the wall clock, and reports each contender's median. They take turns, so that a
    /// busy machine slows all alike.
    pub(crate) fn time(&self, row: &str, bytes: usize, contenders: &mut [Contender<'_>]) -> Outcome {
        let mut samples = vec![Vec::new(); contenders.len()];
        for _ in 0..SAMPLES {
            for ((_, call), samples) in contenders.iter_mut().zip(&mut samples) {
                // A slow call is a sample by itself, once it has warmed up.
                if samples.last().is_some_and(|&last| last > 4 * SAMPLE_TIME) {
                    samples.push(sample(&self.device, call, 1)?);
                    continue;
                }
                let warm_up = sample(&self.device, call, 2)?;
                let calls = SAMPLE_TIME.div_duration_f64(warm_up).clamp(2.0, 5000.0);
                samples.push(sample(&self.device, call, calls as u32)?);
            }
        }
        for ((who, _), samples) in contenders.iter().zip(samples) {
            self.report(row, who, bytes, median(samples));
        }
        Ok(())
    }

    /// The same for a row whose peers are not in Rust.
    pub(crate) fn time_ours<T>(
        &self,
        row: &str,
        bytes: usize,
        mut call: impl FnMut() -> twinpath::Result<T>,
    ) -> Outcome {
        self.time(row, bytes, &mut [("twinpath", &mut || call().map(drop))])
    }

    pub(crate) fn report(&self, row: &str, who: &str, bytes: usize, time: Duration) {
        print_line(&format!("{}/{row}", self.side), who, bytes, Some(time), &self.device);
    }

    /// Notes a peer that this binary was built without.
    pub(crate) fn report_absent(&self, row: &str, who: &str) {
        print_line(&format!("{}/{row}", self.side), who, 0, None, &self.device);
    }
}

pub(crate) fn is_wanted(prefixes: &[String], row: &str) -> bool {
    prefixes.is_empty() || prefixes.iter().any(|prefix| row.starts_with(prefix))
}

/// The numbers at the end of a row's name, such as `3x4`.
pub(crate) fn sizes(row: &str) -> Vec<usize> {
    row.rsplit('/')
        .take(1)
        .flat_map(|sizes| sizes.split('x'))
        .map(|size| size.parse().expect("it is a number"))
        .collect()
}

/// The mean time of so many calls, by the wall clock from an idle device to an idle device.
pub(crate) fn sample(device: &Device, call: &mut dyn FnMut() -> twinpath::Result<()>, calls: u32) -> Outcome<Duration> {
    device.synchronize()?;
    let start = Instant::now();
    (0..calls).try_for_each(|_| call())?;
    device.synchronize()?;
    Ok(start.elapsed() / calls)
}

pub(crate) fn print_line(row: &str, who: &str, bytes: usize, time: Option<Duration>, device: &Device) {
    let (info, seconds) = (device.info(), time.as_ref().map(Duration::as_secs_f64));
    let device = serde_json::json!({"name": info.name, "threads": info.threads, "simd": info.simd});
    println!("{}", serde_json::json!({"row": row, "who": who, "bytes": bytes, "seconds": seconds, "device": device}));
}

pub(crate) fn median(mut samples: Vec<Duration>) -> Duration {
    samples.sort();
    samples[samples.len() / 2]
}

/// Fails unless every result equals what `expected` gives for its index. A NaN equals nothing.
pub(crate) fn check<T: PartialEq + Sync>(row: &str, results: &[T], expected: impl Fn(usize) -> T + Sync) -> Outcome {
    match results.par_iter().enumerate().find_any(|&(index, result)| *result != expected(index)) {
        Some((index, _)) => Err(format!("{row}: element {index} is wrong").into()),
        None => Ok(()),
    }
}
