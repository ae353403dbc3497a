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
        let name = format!("{}/{row}", self.side);
        self.prefixes.is_empty() || self.prefixes.iter().any(|prefix| name.starts_with(prefix))
    }

    /// Uniform in [0, 1).
    pub(crate) fn random<Sh: IntoDimension>(&self, shape: Sh, seed: u64) -> Outcome<Array<f32, Sh::Dim>> {
        Ok(self.device.uniform(shape, 0.0..1.0, seed)?)
    }

    /// Times queued calls by the wall clock, and reports each contender's median. They take turns, so that a
    /// busy machine slows all alike.
    pub(crate) fn time(&self, row: &str, bytes: usize, contenders: &mut [Contender<'_>]) -> Outcome {
        let sample = |call: &mut dyn FnMut() -> twinpath::Result<()>, calls: u32| -> Outcome<Duration> {
            self.device.synchronize()?;
            let start = Instant::now();
            (0..calls).try_for_each(|_| call())?;
            self.device.synchronize()?;
            Ok(start.elapsed() / calls)
        };
        let mut samples = vec![Vec::new(); contenders.len()];
        for _ in 0..SAMPLES {
            for ((_, call), samples) in contenders.iter_mut().zip(&mut samples) {
                let warm_up = sample(call, 2)?;
                samples.push(sample(call, SAMPLE_TIME.div_duration_f64(warm_up).clamp(2.0, 5000.0) as u32)?);
            }
        }
        for ((who, _), samples) in contenders.iter().zip(samples) {
            self.report(row, who, bytes, median(samples));
        }
        Ok(())
    }

    pub(crate) fn report(&self, row: &str, who: &str, bytes: usize, time: Duration) {
        let (row, device) = (format!("{}/{row}", self.side), self.device.info().name);
        println!(
            "{}",
            serde_json::json!({"row": row, "who": who, "bytes": bytes, "seconds": time.as_secs_f64(), "device": device})
        );
    }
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
