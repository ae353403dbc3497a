//! The GPU against the CPU from 1 KiB to 1 GiB of input, with and without transfers.
//!
//! Every result is fresh, as a command's is, and must agree with the CPU's before it is timed.

use std::time::{Duration, Instant};

use twinpath::ndarray::Ix1;
use twinpath::{Array, ArrayView, CountOptions, Device, DeviceOptions, Filter, Keywords, SeparableFilter, WordRule, s};

use crate::harness::{Outcome, is_wanted, median, print_line, sample};
use crate::rows::zipf_text;

/// The one size at which a single thread is timed too, so that speeds on any number of them can be estimated.
const ONE_THREAD_BYTES: usize = 256 << 20;

const SAMPLE_TIME: Duration = Duration::from_millis(4);

/// Sampling ends early once it has taken this long.
const PATIENCE: Duration = Duration::from_millis(300);

type Work = fn(ArrayView<'_, f32, Ix1>) -> twinpath::Result<Array<f32>>;

/// The name, the work, and how far the backends may differ.
const ARRAY_WORK: [(&str, Work, f32); 5] = [
    ("add", |x| Ok((x.slice(s![..x.len() / 2])? + x.slice(s![x.len() / 2..])?).eval()?.into_dyn()), 0.0),
    ("sum", |x| Ok(x.sum()?.into_dyn()), 0.0),
    ("matvec", matvec, 0.0),
    (
        "gaussian",
        |x| Ok(x.reshape(sides::<3>(x.len()))?.convolve(&SeparableFilter::gaussian([2.0; 3])?)?.into_dyn()),
        0.0,
    ),
    ("lowpass", lowpass, 0.0),
];

fn matvec(x: ArrayView<'_, f32, Ix1>) -> twinpath::Result<Array<f32>> {
    let matrix = x.reshape(sides::<2>(x.len()))?;
    Ok(matrix.matvec(&matrix.row(0)?)?.into_dyn())
}

fn lowpass(x: ArrayView<'_, f32, Ix1>) -> twinpath::Result<Array<f32>> {
    Ok(x.reshape(sides::<3>(x.len()))?.filter(&[0, 1, 2], Filter::LowPass { cutoff: 0.2 })?.into_dyn())
}

/// The shape nearest to a square or a cube that holds `len`, a power of 2.
fn sides<const N: usize>(len: usize) -> [usize; N] {
    std::array::from_fn(|axis| 1 << ((len.ilog2() as usize + axis) / N))
}

struct Contender {
    name: &'static str,
    device: Device,
    /// Whether each call starts and ends in ordinary host memory.
    from_host: bool,
}

pub(crate) fn run(gpu: Option<&Device>, prefixes: &[String]) -> Outcome {
    let (cpu, one_thread) = (twinpath::cpu(), DeviceOptions::new().threads(1).open(twinpath::Backend::Cpu)?);
    let places = [("CPU", Some(&cpu), true), ("one thread", Some(&one_thread), true)];
    let places = places.into_iter().chain([("GPU", gpu, false), ("GPU with transfers", gpu, true)]);
    let all: Vec<_> = places
        .filter_map(|(name, device, from_host)| Some(Contender { name, device: device?.clone(), from_host }))
        .collect();
    let words = std::cell::LazyCell::new(|| zipf_text().into_bytes());
    for bytes in (10..=30).step_by(2).map(|power| 1 << power) {
        let contenders = || all.iter().filter(|each| each.device != one_thread || bytes == ONE_THREAD_BYTES);
        let row = |name: &str| Some(format!("sweep/{name}/{bytes}")).filter(|row| is_wanted(prefixes, row));
        let host = std::cell::LazyCell::new(|| cpu.uniform(bytes / 4, 0.0..1.0_f32, 1)?.into_vec());
        for (row, work, tolerance) in
            ARRAY_WORK.iter().filter_map(|&(name, work, slack)| Some((row(name)?, work, slack)))
        {
            arrays(&row, host.as_ref().map_err(Clone::clone)?, work, tolerance, contenders())?;
        }
        if let Some(row) = row("count") {
            let mut text = words[..bytes.min(words.len())].repeat(bytes.div_ceil(words.len()));
            text.truncate(bytes);
            count(&row, &text, contenders())?;
        }
    }
    Ok(())
}

fn arrays<'a>(
    row: &str,
    host: &[f32],
    work: Work,
    tolerance: f32,
    contenders: impl Iterator<Item = &'a Contender>,
) -> Outcome {
    let mut expected = None;
    for contender in contenders {
        let resident = contender.device.borrow(host)?;
        let result = work(resident.view())?.into_vec()?;
        if let Some(expected) = &expected
            && !result.iter().zip(expected).all(|(a, b): (&f32, &f32)| (a - b).abs() <= tolerance)
        {
            return Err(format!("{row}: {} differs from the CPU", contender.name).into());
        }
        expected.get_or_insert(result);
        time(row, size_of_val(host), contender, &mut || match contender.from_host {
            true => work(contender.device.borrow(host)?.view())?.into_vec().map(drop),
            false => work(resident.view()).map(drop),
        })?;
    }
    Ok(())
}

/// Counts the 1,000 most frequent words of a text that follows Zipf's law.
fn count<'a>(row: &str, text: &[u8], contenders: impl Iterator<Item = &'a Contender>) -> Outcome {
    let keywords = Keywords::new((1..=1000).map(crate::rows::zipf_word), &WordRule::new())?;
    let mut expected = None;
    for contender in contenders {
        let mut counter = contender.device.keyword_counter(&keywords, &CountOptions::new())?;
        let resident = contender.device.borrow(text)?;
        let add = |counter: &mut twinpath::KeywordCounter| match contender.from_host {
            true => counter.add(text).and_then(|()| counter.counts()).map(drop),
            false => counter.add_array(&resident),
        };
        add(&mut counter)?;
        let counts = counter.counts()?.to_vec();
        if counts[0] == 0 || *expected.get_or_insert_with(|| counts.clone()) != counts {
            return Err(format!("{row}: {} gave wrong counts", contender.name).into());
        }
        time(row, text.len(), contender, &mut || add(&mut counter))?;
    }
    Ok(())
}

fn time(row: &str, bytes: usize, contender: &Contender, call: &mut dyn FnMut() -> twinpath::Result<()>) -> Outcome {
    let (device, start) = (&contender.device, Instant::now());
    let mut samples = vec![sample(device, call, 1)?];
    while samples.len() < 5 && start.elapsed() < PATIENCE {
        let calls = SAMPLE_TIME.div_duration_f64(samples[samples.len() - 1]).clamp(1.0, 2000.0);
        samples.push(sample(device, call, calls as u32)?);
    }
    print_line(row, contender.name, bytes, Some(median(samples)), device);
    Ok(())
}
