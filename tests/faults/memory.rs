//! Limiting, trimming and using up a device's memory.

use twinpath::{Device, Error, ErrorKind, Result, Vector};

use crate::host;
use crate::support::{DRIVER_SLACK, free_on_gpu};
use crate::work::{JOBS, do_all};

pub(crate) fn none_is_kept(device: &Device) -> Result<()> {
    // The libraries' code stays loaded for the process. Another device loads it, so this one starts with nothing.
    work_and_trim(&twinpath::open(&device.info().id)?)?;
    let free = [free_on_gpu(device), work_and_trim(device)?, work_and_trim(device)?];
    if let [Some(at_first), Some(once), Some(twice)] = free {
        println!("the driver's free bytes: {at_first}, {once}, {twice}");
        // Only the device's own kernels stay.
        assert!(once + DRIVER_SLACK >= at_first && twice >= once, "memory is kept");
    }
    Ok(())
}

/// Gives the GPU's free memory afterwards.
fn work_and_trim(device: &Device) -> Result<Option<u64>> {
    let take = |mebibytes: usize| device.zeros::<u8, _>(mebibytes << 20);
    device.set_memory_limit(Some(64 << 20))?;
    let array = take(40)?;
    assert_eq!(device.memory_usage()?.in_use, 40 << 20);
    drop(array);
    let kinds = [50, 100, 1].map(|mebibytes| take(mebibytes).err().map(|error| error.kind()));
    assert_eq!(kinds, [None, Some(ErrorKind::OutOfMemory), None]);
    device.zeros::<f32, _>(65_537)?.rfftn()?;
    do_all(device)?;
    device.synchronize()?;
    let usage = device.memory_usage()?;
    assert!(usage.in_use == 0 && usage.pooled <= 64 << 20 && usage.limit == Some(64 << 20), "{usage:?}");

    device.trim_memory()?;
    let usage = device.memory_usage()?;
    assert_eq!((usage.in_use, usage.pooled), (0, 0));
    Ok(free_on_gpu(device))
}

/// Takes arrays of each size in turn until one is refused.
fn fill(device: &Device, sizes: &[usize]) -> (Vec<Vector<u8>>, Vec<Error>) {
    let mut arrays = Vec::new();
    let mut take_all = |&bytes: &usize| loop {
        match device.zeros(bytes) {
            Ok(array) => arrays.push(array),
            Err(error) => break error,
        }
    };
    let errors = sizes.iter().map(&mut take_all).collect();
    (arrays, errors)
}

pub(crate) fn running_out_is_survived(device: &Device) -> Result<()> {
    // Threads start and libraries load while there is room.
    do_all(&twinpath::open(&device.info().id)?)?;
    // A gap in the pool lets the jobs get as far as the libraries, which take their memory from the driver.
    let (kept, gap) = (device.zeros::<u8, _>(1)?, device.zeros::<u8, _>(24 << 20)?);
    let (mut arrays, errors) = match free_on_gpu(device) {
        Some(_) => fill(device, &[1 << 32, 1 << 28, 1 << 24, 1 << 20]),
        None => host::with_only(224 << 20, || fill(device, &[64 << 20])).unwrap_or_else(|| fill(device, &[1 << 60])),
    };
    drop(gap);
    arrays.push(kept);
    assert!(errors.iter().all(|error| error.kind() == ErrorKind::OutOfMemory), "{errors:?}");
    assert_eq!(device.memory_usage()?.in_use, arrays.iter().map(|array| array.len() as u64).sum::<u64>());
    if let Some(free) = free_on_gpu(device) {
        assert!(free < 256 << 20, "{free} bytes are free, yet {errors:?}");
        // With the GPU full, a job either fits or says why not.
        for (name, job) in JOBS {
            let error = job(device, 3).err();
            println!("{name} with {free} bytes free: {error:?}");
            assert!(error.is_none_or(|error| error.kind() == ErrorKind::OutOfMemory), "{name}");
        }
    }
    // With no trim, so the pool has to make room for the libraries.
    drop(arrays);
    do_all(device)?;
    assert_eq!(device.memory_usage()?.in_use, 0);
    Ok(())
}
