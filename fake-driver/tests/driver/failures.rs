//! A failure at each of the driver's calls in turn.

use twinpath::ct::{Angles, Method, Orbit, Projector};
use twinpath::cuda::{CudaBackend, GpuChoice};
use twinpath::{
    AnySlice, Border, CountOptions, Device, Error, ErrorKind, Formula, Keywords, Order, Result, SeparableFilter,
    WordRule,
};

use crate::support::{controls, is_unavailable};

const OUT_OF_MEMORY: u32 = 2;
const ILLEGAL_ADDRESS: u32 = 700;
const UNKNOWN: u32 = 999;

fn open() -> Result<Device> {
    Ok(Device::new(CudaBackend::open(GpuChoice::Largest)?.with_transfer_threads(2)))
}

fn check_error(error: &Error, code: u32, case: &str) {
    let kind = match code {
        OUT_OF_MEMORY => ErrorKind::OutOfMemory,
        ILLEGAL_ADDRESS => ErrorKind::ContextLost,
        _ => ErrorKind::Driver,
    };
    assert!(error.kind() == kind && error.to_string().contains(" failed with "), "{case}: {error:?}");
}

/// Each code, and whether timing is on. Running out of memory takes the same paths either way.
const FAILURES: [(u32, bool); 5] =
    [(UNKNOWN, false), (UNKNOWN, true), (ILLEGAL_ADDRESS, false), (ILLEGAL_ADDRESS, true), (OUT_OF_MEMORY, false)];

/// Runs `work` and a trim with each of their calls failing in each way. After each, the device must work or name its
/// lost context, and hold nothing but its kernels.
pub(crate) fn fail_each_call(work: impl Fn(&Device) -> Result<()>) -> Result<()> {
    let (controls, device) = (controls(), open()?);
    let held = || device.trim_memory().map(|()| (controls.unbalanced)() - (controls.modules)());
    let at_rest = held()?;
    for (code, is_timed) in FAILURES {
        let mut errors = 0;
        for calls in 0.. {
            let case = format!("code {code} at call {calls}, with timing {}", if is_timed { "on" } else { "off" });
            device.set_timing(is_timed)?;
            (controls.fail_after)(calls, code);
            // A failure has nobody to go to while something is released, and memory is asked for twice.
            if let Err(error) = work(&device).and_then(|()| device.take_timings()).and_then(|_| device.trim_memory()) {
                assert!((controls.has_failed)(), "{case}: {error:?}");
                check_error(&error, code, &case);
                errors += 1;
            }
            let was_spared = !(controls.has_failed)();
            if !was_spared && code == ILLEGAL_ADDRESS {
                check_error(&work(&device).expect_err(&case), code, &case);
                check_error(&device.trim_memory().and_then(|()| device.synchronize()).expect_err(&case), code, &case);
            }
            (controls.cancel_failure)();
            assert_eq!(device.memory_usage()?.in_use, 0, "{case}");
            work(&device)
                .and_then(|()| device.synchronize())
                .map_err(|error| error.context(format_args!("after {case}")))?;
            assert_eq!(held()?, at_rest, "{case}");
            if was_spared {
                assert!(errors > calls / 10, "only {errors} of {calls} failures were reported");
                break;
            }
        }
    }
    drop(device);
    assert_eq!((controls.unbalanced)(), 0);
    Ok(())
}

/// The driver is started once for a process.
pub(crate) fn in_loading(calls: usize) -> Result<()> {
    (controls().fail_after)(calls, UNKNOWN);
    is_unavailable("failed with CUDA_ERROR_UNKNOWN (999): the fake driver failed")
}

/// Up to the first kernel, which has to be loaded.
pub(crate) fn in_opening() -> Result<()> {
    let controls = controls();
    open()?;
    for code in [UNKNOWN, ILLEGAL_ADDRESS, OUT_OF_MEMORY] {
        let mut errors = 0;
        for calls in 0.. {
            let case = format!("code {code} at call {calls}");
            (controls.fail_after)(calls, code);
            let first_kernel = open().and_then(|device| device.zeros::<u8, _>(1).map(drop));
            errors += usize::from(first_kernel.inspect_err(|error| check_error(error, code, &case)).is_err());
            let was_spared = !(controls.has_failed)();
            (controls.fail_after)(calls, code);
            let device = twinpath::auto();
            assert_eq!(device.info().gpu.is_none(), device.fallback_reason().is_some(), "{case}");
            drop(device);
            (controls.cancel_failure)();
            assert_eq!((controls.unbalanced)(), 0, "{case}");
            if was_spared {
                break;
            }
        }
        assert!(errors > 40, "only {errors} failures were reported");
    }
    Ok(())
}

/// With something of every kind left to release.
pub(crate) fn in_closing() -> Result<()> {
    let controls = controls();
    for code in [UNKNOWN, ILLEGAL_ADDRESS] {
        for calls in 0.. {
            let device = open()?;
            crate::work(&device)?;
            let held = (device.upload(&[1_u8])?, device.pinned::<u8>(1)?);
            (controls.fail_after)(calls, code);
            drop((device, held));
            let was_spared = !(controls.has_failed)();
            (controls.cancel_failure)();
            assert_eq!((controls.unbalanced)(), 0, "code {code} at call {calls}");
            if was_spared {
                assert!(calls > 50, "closing took only {calls} calls");
                break;
            }
        }
    }
    Ok(())
}

/// Direct, from and to the caller's pinned memory, and staged through two lanes with the GPU idle and busy.
pub(crate) fn in_transfers() -> Result<()> {
    let large: Vec<_> = (0..1 << 19).collect::<Vec<u64>>();
    fail_each_call(|device| {
        assert_eq!(device.upload(&[1_u8, 2])?.to_vec()?, [1, 2]);
        // The fake driver objects if this is freed while a copy is queued on it.
        let mut pinned = device.pinned::<u64>(8)?;
        let array = device.upload(&pinned[..]);
        drop(pinned);
        let array = array?;
        pinned = device.pinned(8)?;
        let downloaded = array.download_into(&mut pinned[..]);
        drop(pinned);
        downloaded?;
        for is_busy in [false, true] {
            if is_busy {
                // Freeing it is work in the queue.
                device.upload(&large[..1 << 17 | 1])?;
            }
            assert!(device.upload(&large)?.to_vec()? == large, "the bytes changed on their way");
            device.synchronize()?;
        }
        Ok(())
    })
}

pub(crate) fn in_expressions() -> Result<()> {
    fail_each_call(|device| {
        let a = device.upload(&[1.0_f32; 5000])?;
        (&a + 1.0).eval()?.to_vec()?;
        a.sum()?.item()?;
        device.memory_usage().map(drop)
    })
}

pub(crate) fn in_libraries() -> Result<()> {
    fail_each_call(|device| {
        let a = device.upload(&[[1.0_f32; 4]; 4])?;
        a.rfftn()?;
        a.matmul_fastest(&a).map(drop)
    })
}

pub(crate) fn in_order_and_products() -> Result<()> {
    fail_each_call(|device| {
        let a = device.upload(&[[1.0_f32; 5000]; 2])?;
        a.cumsum(1)?.sort(1, Order::Rising)?.matmul(a.t())?;
        a.masked(a.greater(0.0))?;
        a.histogram(4, Some([0.0, 1.0]))?;
        a.softmax(1).eval().map(drop)
    })
}

pub(crate) fn in_image_filters() -> Result<()> {
    let filter = SeparableFilter::gaussian([0.5; 3])?;
    fail_each_call(|device| {
        let (small, large) = (device.zeros::<f32, _>([4; 3])?, device.zeros::<f32, _>([64, 128, 128])?);
        small.convolve(&filter)?.median_filter(&[3], Border::Mirror)?;
        large.convolve(&filter).map(drop)
    })
}

pub(crate) fn in_a_reconstruction() -> Result<()> {
    let angles = Angles::Step(90.0);
    let scan = Orbit { source_to_axis: 50.0, source_to_detector: 80.0, pixel: [1.0; 2], centre: None, angles }.into();
    let views = twinpath::cpu().zeros::<f32, _>([4; 3])?;
    fail_each_call(|device| {
        let projector = Projector::new(device, &scan, [4; 3], [2; 3], [1.0; 3])?;
        projector.project(projector.transposed(&views)?)?;
        // This GPU computes nothing, so the volume never counts as finite.
        match projector.reconstruct(&views, Method::default()) {
            Err(error) if error.kind() == ErrorKind::Arithmetic => Ok(()),
            result => result.map(drop),
        }
    })
}

const TEXT: &[u8; 50] = &[b'a'; 50];

fn chunks_of_ten(streams: usize) -> CountOptions {
    CountOptions::new().chunk_size(10).streams(streams)
}

pub(crate) fn in_a_count_from_a_reader() -> Result<()> {
    let keywords = Keywords::new(["cat"], &WordRule::new())?;
    [1, 3].into_iter().try_for_each(|streams| {
        fail_each_call(|device| {
            let mut counter = device.keyword_counter(&keywords, &chunks_of_ten(streams))?;
            counter.add_reader(&TEXT[..])?;
            counter.add_readers([&TEXT[..20], &TEXT[20..]])?;
            counter.counts().map(drop)
        })
    })
}

pub(crate) fn in_a_count_from_memory() -> Result<()> {
    let keywords = Keywords::new(["cat"], &WordRule::new())?;
    [false, true].into_iter().try_for_each(|is_pinned| {
        fail_each_call(|device| {
            let mut counter = device.keyword_counter(&keywords, &chunks_of_ten(3))?;
            if is_pinned { counter.add(device.pinned::<u8>(TEXT.len())?) } else { counter.add(TEXT) }?;
            counter.counts().map(drop)
        })
    })
}

/// The limit makes the chunks small, so that two threads each use their slots more than once.
pub(crate) fn in_a_pipeline() -> Result<()> {
    let (formula, column) = (Formula::parse("a / sum(a)")?, vec![1.0_f32; 30_000]);
    fail_each_call(|device| {
        device.set_memory_limit(Some(320 << 10))?;
        formula.eval_slices(device, [("a", AnySlice::from(&column[..]))]).map(drop)
    })
}

pub(crate) fn a_lost_context_is_named() -> Result<()> {
    let controls = controls();
    let array = open()?.upload(&[1_u8, 2])?;
    (controls.fail_after)(0, ILLEGAL_ADDRESS);
    let error = array.to_vec().unwrap_err();
    assert!(error.kind() == ErrorKind::ContextLost && error.to_string().starts_with("context lost"), "{error:?}");
    drop(array);
    assert_eq!((controls.unbalanced)(), 0);
    assert_eq!(twinpath::cpu().upload(&[1_u8, 2])?.sum()?.item()?, 3);
    assert_eq!(twinpath::auto().fallback_reason().map(Error::kind), Some(ErrorKind::ContextLost));
    Ok(())
}
