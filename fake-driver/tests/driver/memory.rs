//! What the backend holds, by the driver's own figures.

use twinpath::{AnySlice, CountOptions, Device, ErrorKind, Formula, Keywords, Result, WordRule};

use crate::support::controls;

fn free(device: &Device) -> u64 {
    device.info().free_memory.unwrap()
}

/// Reaches every kind of resource.
pub(crate) fn work(device: &Device) -> Result<()> {
    device.set_timing(true)?;
    let a = device.upload(&vec![1.0_f32; 1 << 20])?.into_shape((1024, 1024))?;
    (&a + 1.0).eval()?.to_vec()?;
    a.rfftn()?;
    a.matmul_fastest(&a)?;
    device.pinned::<f32>(8)?;
    Formula::parse("-a")?.eval_slices(device, [("a", AnySlice::from(&[1.0_f32][..]))])?;
    let keywords = Keywords::new(["cat"], &WordRule::new())?;
    device.keyword_counter(&keywords, &CountOptions::new().chunk_size(10))?.add([b'a'; 50])
}

pub(crate) fn the_last_handle_frees_everything() -> Result<()> {
    let controls = controls();
    let device = twinpath::open("cuda")?;
    work(&device)?;
    let array = device.upload(&[1_u8])?;
    drop(device);
    assert!((controls.unbalanced)() > 0);
    std::thread::spawn(move || drop(array)).join().unwrap();
    assert_eq!((controls.unbalanced)(), 0);
    Ok(())
}

pub(crate) fn none_is_kept() -> Result<()> {
    let device = twinpath::open("cuda")?;
    let (before, take) = (free(&device), |mebibytes: usize| device.zeros::<u8, _>(mebibytes << 20).map(drop));
    device.set_memory_limit(Some(64 << 20))?;
    let kinds = [40, 50, 100, 1].map(|mebibytes| take(mebibytes).err().map(|error| error.kind()));
    assert_eq!(kinds, [None, None, Some(ErrorKind::OutOfMemory), None]);
    work(&device)?;
    assert!(free(&device) < before);
    device.trim_memory()?;
    let usage = device.memory_usage()?;
    assert_eq!((usage.in_use, usage.pooled, free(&device)), (0, 0, before));
    Ok(())
}

/// The pool, the tables of transforms and cuBLAS's handle each give way to the others.
pub(crate) fn what_is_kept_for_reuse_makes_room() -> Result<()> {
    let device = twinpath::open("cuda")?;
    let a = device.upload(&[[1.0_f32; 4]; 4])?;
    let most = free(&device) as usize - (4 << 20);
    let fill = || device.zeros::<u8, _>(most).map(drop);
    fill()?;
    a.rfftn()?;
    fill()?;
    a.matmul_fastest(&a)?;
    fill()?;

    let all = device.zeros::<u8, _>(most)?;
    let long = a.rfft_with(&[1], &twinpath::FftOptions::new().lengths(&[1 << 20]));
    for error in [long.unwrap_err(), a.matmul_fastest(&a).unwrap_err(), fill().unwrap_err()] {
        assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");
    }
    drop(all);
    a.matmul_fastest(&a).map(drop)
}

pub(crate) fn a_transposed_sum_needs_no_temporary() -> Result<()> {
    let device = twinpath::open("cuda")?;
    let a = device.zeros::<f32, _>((4096, 4096))?;
    a.t().sum()?;
    assert!(device.memory_usage()?.pooled < 1 << 20);
    device.set_memory_limit(Some(65 << 20))?;
    a.t().sum().map(drop)
}

pub(crate) fn kernels_are_unloaded_in_the_end() -> Result<()> {
    let (controls, device) = (controls(), twinpath::open("cuda")?);
    let a = device.upload(&[1.0_f32])?;
    for number in 0..1100 {
        let text: String = (0..11).map(|bit| if number >> bit & 1 == 1 { "a + " } else { "a - " }).collect();
        Formula::parse(&(text + "a"))?.eval(&device, [("a", a.as_any())])?;
    }
    assert_eq!((controls.modules)(), 1024);
    drop((a, device));
    assert_eq!((controls.unbalanced)(), 0);
    Ok(())
}
