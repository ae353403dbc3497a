use std::time::Duration;

use twinpath::{
    AnyArray, ArrayView, ArrayViewMut, Backend, CowArray, CpuBackend, Device, DeviceOptions, Error, ErrorKind, Expr,
    Matrix, Phase, PinnedVec, Result,
};

use crate::{assert_error, on_each_device};

#[test]
fn backends_parse_and_print() -> Result<()> {
    let names = [
        ("auto", Backend::Auto),
        ("cpu", Backend::Cpu),
        ("cuda:3", Backend::Cuda(3)),
        ("cuda:largest", Backend::CudaLargest),
        ("cuda:smallest", Backend::CudaSmallest),
    ];
    for (name, backend) in names {
        assert_eq!((name.parse::<Backend>()?, backend.to_string().as_str()), (backend, name));
    }
    assert_eq!(" CUDA ".parse::<Backend>()?, Backend::CudaLargest);
    for name in ["", "gpu", "cuda:", "cuda:-1", "cuda:99999999999999999999", "cpu:0"] {
        let message = format!("`{name}` is not a backend; use auto, cpu, cuda, cuda:N, cuda:largest or cuda:smallest");
        assert_error(twinpath::open(name), ErrorKind::InvalidArgument, &message);
    }
    Ok(())
}

#[test]
fn only_auto_falls_back_to_the_cpu() {
    let device = twinpath::auto();
    match twinpath::open("cuda") {
        Ok(gpu) => assert_eq!((device.info().id, device.fallback_reason().is_none()), (gpu.info().id, true)),
        Err(error) => {
            assert_eq!((device.info().id.as_str(), error.kind()), ("cpu", ErrorKind::Unavailable));
            assert_eq!(device.fallback_reason().map(Error::to_string), Some(error.to_string()));
        }
    }
    assert!(twinpath::open("cuda:4096").is_err());
    assert!(twinpath::cpu().fallback_reason().is_none());
}

#[test]
fn devices_on_the_same_hardware_mix_their_arrays_and_keep_their_settings() {
    assert!(twinpath::auto().mixes_with(&twinpath::auto()));
    on_each_device(|device| {
        let other = twinpath::open(&device.info().id)?;
        other.set_memory_limit(Some(8))?;
        let (a, b) = (device.upload(&[1, 2])?, other.upload(&[10, 20])?);
        assert_eq!((&b + &a).eval().unwrap_err().kind(), ErrorKind::OutOfMemory);
        let sum = (&a + &b).eval()?;
        drop((b, other));
        assert_eq!((sum.device(), sum.to_vec()?, device.memory_usage()?.limit), (device, vec![11, 22], None));
        Ok(())
    });
}

#[test]
fn options_reach_the_device() -> Result<()> {
    let device = DeviceOptions::new().threads(3).memory_limit(1 << 20).open(Backend::Cpu)?;
    assert_eq!((device.info().threads, device.memory_usage()?.limit), (Some(3), Some(1 << 20)));
    assert!(device.downcast::<CpuBackend>().is_some());
    let message = "the number of threads must be at least 1";
    assert_error(DeviceOptions::new().threads(0).open(Backend::Cpu), ErrorKind::InvalidArgument, message);
    Ok(())
}

#[test]
fn the_memory_limit_refuses_only_what_would_pass_it() {
    on_each_device(|device| {
        let take = |mebibytes: usize| device.zeros::<u8, _>(mebibytes << 20);
        device.set_memory_limit(Some(64 << 20))?;
        drop(take(40)?);
        let kept = take(50)?;
        let message = "20 MiB more, with 50 MiB in use, would pass the memory limit of 64 MiB";
        assert_error(take(20), ErrorKind::OutOfMemory, message);
        assert_eq!(kept.max()?.item()?, 0);
        drop(kept);
        assert_eq!(take(100).unwrap_err().kind(), ErrorKind::OutOfMemory);
        device.set_memory_limit(None)?;
        drop(take(100)?);
        device.trim_memory()?;
        let usage = device.memory_usage()?;
        assert_eq!((usage.in_use, usage.pooled, usage.limit), (0, 0, None));
        Ok(())
    });
}

#[test]
fn a_device_survives_a_request_that_no_machine_can_meet() {
    on_each_device(|device| {
        assert_eq!(device.zeros::<u8, _>(1 << 60).unwrap_err().kind(), ErrorKind::OutOfMemory);
        assert_eq!(device.memory_usage()?.in_use, 0);
        assert_eq!(device.upload(&[1_u8, 2])?.sum()?.item()?, 3);
        Ok(())
    });
}

#[test]
fn timings_count_only_while_they_are_on() {
    on_each_device(|device| {
        let work = || (&device.upload(&vec![1.0_f32; 1 << 20])? * 2.0).eval()?.to_vec();
        work()?;
        assert_eq!(device.take_timings()?, Default::default());

        device.set_timing(true)?;
        device.timed(Phase::Read, || std::thread::sleep(Duration::from_millis(2)));
        work()?;
        let timings = device.take_timings()?;
        for phase in [Phase::Read, Phase::Upload, Phase::Compute, Phase::Download] {
            assert!(Duration::ZERO < timings.get(phase) && timings.get(phase) < timings.total(), "{phase}:\n{timings}");
        }
        assert_eq!(timings.get(Phase::Write), Duration::ZERO);
        assert_eq!(device.take_timings()?.get(Phase::Compute), Duration::ZERO);
        Ok(())
    });
}

#[test]
fn an_array_keeps_its_device_alive_on_another_thread() {
    fn is_send_and_sync<T: Send + Sync>() {}
    is_send_and_sync::<(Device, Error, Matrix<f32>, AnyArray, PinnedVec<f32>)>();
    is_send_and_sync::<(ArrayView<'_, f32>, ArrayViewMut<'_, f32>, CowArray<'_, f32>, Expr<'_, f32>)>();

    on_each_device(|device| {
        let array = twinpath::open(&device.info().id)?.upload(&[1_u8, 2, 3])?;
        assert_eq!(std::thread::spawn(move || array.sum()?.item()).join().unwrap()?, 6);
        Ok(())
    });
}
