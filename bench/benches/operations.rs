//! Each operation on the GPU and on the CPU, at a small and a large size: `cargo bench -p twinpath-bench`.

use std::time::{Duration, Instant};

use criterion::{BenchmarkId, Criterion, Throughput};
use twinpath::{Device, Result, coordinate, f16};

fn operations(criterion: &mut Criterion, device: &Device, side: usize) -> Result<()> {
    let len = side * side;
    let wave = |len: usize, step: f32| device.eval((coordinate(len, 0).cast::<f32>() * step).sin() + 1.5);
    let (a, b, x) = (wave(len, 0.7)?, wave(len, 1.3)?, wave(side, 2.9)?);
    let (matrix, mut host) = (a.reshape((side, side))?, a.to_vec()?);
    let (mut out, mut halves, mut y) = (a.to_array()?, device.full(len, f16::ZERO)?, x.to_array()?);

    let mut measure = |name: &str, bytes_per_element: usize, call: &mut dyn FnMut() -> Result<()>| {
        let mut group = criterion.benchmark_group(name);
        group.throughput(Throughput::Bytes((bytes_per_element * len) as u64));
        group.bench_function(BenchmarkId::new(device.info().id, len), |bencher| {
            bencher.iter_custom(|calls| {
                let start = Instant::now();
                (0..calls).try_for_each(|_| call()).and_then(|()| device.synchronize()).expect(name);
                start.elapsed()
            });
        });
    };
    measure("add", 12, &mut || out.assign(&a + &b));
    measure("fused", 12, &mut || out.assign((&a * &a + &b * &b).sqrt() + 1.0));
    measure("update", 12, &mut || out.update(|out| out * 0.5 + &a));
    measure("broadcast", 8, &mut || out.reshape_mut((side, side))?.assign(&matrix * &x));
    measure("sigmoid", 8, &mut || out.assign(a.sigmoid()));
    measure("to-f16", 6, &mut || halves.assign(a.cast()));
    measure("from-f16", 6, &mut || out.assign(halves.cast()));
    measure("sum", 4, &mut || a.sum().map(drop));
    measure("min", 4, &mut || a.min().map(drop));
    measure("max", 4, &mut || a.max().map(drop));
    measure("mean", 4, &mut || a.mean().map(drop));
    measure("variance", 4, &mut || a.variance().map(drop));
    measure("stats", 4, &mut || a.stats().map(drop));
    measure("dot", 8, &mut || a.dot(&b).map(drop));
    measure("matvec", 4, &mut || y.assign_matvec(&matrix, &x));
    measure("matvec-t", 4, &mut || y.assign_matvec(&matrix.t(), &x));
    measure("upload", 4, &mut || out.upload_from(&host));
    measure("download", 4, &mut || a.download_into(&mut host));
    Ok(())
}

fn main() -> Result<()> {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    let gpu = twinpath::open("cuda").inspect_err(|reason| eprintln!("measuring the CPU alone: {reason}"));
    for device in gpu.into_iter().chain([twinpath::cpu()]) {
        for side in [256, 8192] {
            operations(&mut criterion, &device, side)?;
        }
    }
    criterion.final_summary();
    Ok(())
}
