//! A job of each family. Each checks its result, which depends on a small number.

use twinpath::{AnySlice, CountOptions, Device, Formula, Keywords, Order, Result, SeparableFilter, WordRule};

type Job = fn(&Device, usize) -> Result<()>;

pub(crate) const JOBS: &[(&str, Job)] = &[
    ("expression", expression),
    ("large transfer", large_transfer),
    ("matvec", matvec),
    ("matmul", matmul),
    ("fft", fft),
    ("order", order),
    ("convolution", convolution),
    ("segments", segments),
    ("streamed count", streamed_count),
    ("pipeline", pipeline),
];

pub(crate) fn do_all(device: &Device) -> Result<()> {
    JOBS.iter().try_for_each(|(name, job)| job(device, 3).map_err(|error| error.context(name)))
}

fn expression(device: &Device, n: usize) -> Result<()> {
    let a = device.full(10_000, n as u64)?;
    assert_eq!((&a * &a + 1).sum()?.item()?, 10_000 * (n * n + 1) as u64);
    Ok(())
}

fn order(device: &Device, n: usize) -> Result<()> {
    let falling = device.eval(-twinpath::coordinate(9000, 0) * n as i64)?.cast::<i32>().eval()?;
    let ranks = falling.argsort(0, Order::Rising)?;
    assert_eq!(ranks.masked(ranks.less(n as i64))?.bincount(0)?.cumsum(0)?.to_vec()?, Vec::from_iter(1..=n as i64));
    Ok(())
}

fn large_transfer(device: &Device, n: usize) -> Result<()> {
    let values: Vec<_> = (n as u64..).take(600_000).collect();
    assert!(device.upload(&values)?.to_vec()? == values);
    Ok(())
}

fn matvec(device: &Device, n: usize) -> Result<()> {
    let (matrix, ones) = (device.full((5000, 3), n as f32)?, device.full(5000, 1.0_f32)?);
    assert_eq!(matrix.t().matvec(&ones)?.to_vec()?, [5000.0 * n as f32; 3]);
    Ok(())
}

fn matmul(device: &Device, n: usize) -> Result<()> {
    let matrix = device.full((32, 32), n as f32)?;
    assert_eq!(matrix.matmul(&matrix)?.to_vec()?, [(32 * n * n) as f32; 32 * 32]);
    Ok(())
}

fn fft(device: &Device, n: usize) -> Result<()> {
    let len = 256 << (n % 3);
    let spectrum = device.full(len, n as f32)?.rfftn()?.to_vec()?;
    assert!((spectrum[0].re - (len * n) as f32).abs() < 0.1 && spectrum[1..].iter().all(|part| part.norm() < 0.1));
    Ok(())
}

fn convolution(device: &Device, n: usize) -> Result<()> {
    let filter = SeparableFilter::new([&[1.0; 3]; 3])?;
    assert_eq!(device.full((8, 8, 8), n as f32)?.convolve(&filter)?.to_vec()?, [27.0 * n as f32; 512]);
    Ok(())
}

fn segments(device: &Device, n: usize) -> Result<()> {
    let (ones, offsets) = (device.full(6000, 1.0_f32)?, device.offsets(&[0, n, 6000])?);
    assert_eq!(ones.segments(&offsets)?.sum()?.to_vec()?, [n as f32, (6000 - n) as f32]);
    Ok(())
}

fn streamed_count(device: &Device, n: usize) -> Result<()> {
    let keywords = Keywords::new(["cat", "dog"], &WordRule::new())?;
    let mut counter = device.keyword_counter(&keywords, &CountOptions::new().chunk_size(1000).streams(3))?;
    let text = "cat dog dog concat ".repeat(1000 + n);
    counter.add(&text)?;
    counter.add_reader(text.as_bytes())?;
    assert_eq!(*counter.counts()?, [2, 4].map(|each| each * (1000 + n as u64)));
    Ok(())
}

fn pipeline(device: &Device, n: usize) -> Result<()> {
    let column: Vec<_> = (n as i64..).take(200_000).collect();
    let result = Formula::parse("a - min(a)")?.eval_slices(device, [("a", AnySlice::from(&column[..]))])?;
    assert!(result.into_vec::<i64>()?.into_iter().eq(0..200_000));
    Ok(())
}
