//! Using a backend on both sides of a fork. Each test starts in a child of a process that has opened no device.

#[cfg(not(unix))]
fn main() {}

#[cfg(unix)]
fn main() -> std::process::ExitCode {
    unix::main()
}

#[cfg(unix)]
mod unix {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::process::ExitCode;
    use std::sync::atomic::AtomicBool;
    use std::sync::atomic::Ordering::Relaxed;
    use std::thread;

    use libtest_mimic::{Arguments, Trial};
    use twinpath::{Backend, Device, DeviceOptions, ErrorKind, Keywords, Result, WordRule};

    type Test = fn() -> Result<()>;

    const ON_THE_CPU: &[(&str, Test)] = &[
        ("a_cpu_device_outlives_a_fork", a_cpu_device_outlives_a_fork),
        ("the_programs_own_use_of_rayon_does_no_harm", the_programs_own_use_of_rayon_does_no_harm),
        ("another_thread_may_be_at_work", another_thread_may_be_at_work),
    ];

    const ON_A_GPU: &[(&str, Test)] = &[
        ("a_gpu_is_refused_in_the_child", a_gpu_is_refused_in_the_child),
        ("a_gpu_opens_after_a_fork", || sum_is_right(&twinpath::open("cuda")?)),
    ];

    pub(super) fn main() -> ExitCode {
        let mut arguments = Arguments::from_args();
        arguments.test_threads = Some(1);
        let wants_gpu = std::env::var("TWINPATH_REQUIRE_CUDA").is_ok_and(|value| value == "1")
            || in_child(|| Backend::CudaLargest.open().map(drop).map_err(|_| exit(1))).is_ok();
        let trial = |&(name, test): &(&str, Test)| Trial::test(name, move || Ok(in_child(test)?));
        let on_a_gpu = ON_A_GPU.iter().map(|test| trial(test).with_ignored_flag(!wants_gpu));
        libtest_mimic::run(&arguments, ON_THE_CPU.iter().map(trial).chain(on_a_gpu).collect()).exit_code()
    }

    fn exit(status: i32) -> ! {
        // SAFETY: it only ends the process.
        unsafe { libc::_exit(status) }
    }

    /// A child that hangs is ended by an alarm.
    fn in_child(work: impl FnOnce() -> Result<()>) -> Result<(), String> {
        let mut status = 0;
        // SAFETY: the child never returns from here, and `status` is valid for the write.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::alarm(120);
                exit(catch_unwind(AssertUnwindSafe(|| work().unwrap())).is_err().into());
            }
            assert!(child > 0 && libc::waitpid(child, &mut status, 0) == child);
        }
        if status == 0 { Ok(()) } else { Err(format!("the child ended with wait status {status}")) }
    }

    /// Large enough to be shared among threads.
    fn sum_is_right(device: &Device) -> Result<()> {
        assert_eq!(device.upload(&vec![3_u32; 1 << 20])?.sum()?.item()?, 3 << 20);
        Ok(())
    }

    /// Reaches all that a CPU backend shares among threads.
    fn all_is_right(device: &Device) -> Result<()> {
        sum_is_right(device)?;
        let ones = device.full((130, 130), 1.0_f32)?;
        assert_eq!(ones.matmul(&ones)?.get((7, 9))?, 130.0);
        assert_eq!(device.full(8, 1.0_f64)?.rfftn()?.get(0)?.re, 8.0);
        device.take_timings().map(drop)
    }

    fn a_cpu_device_outlives_a_fork() -> Result<()> {
        let devices = [twinpath::cpu(), DeviceOptions::new().threads(3).open(Backend::Cpu)?];
        devices.iter().try_for_each(all_is_right)?;
        let threads = devices.each_ref().map(|device| device.info().threads);
        let array = devices[1].upload(&vec![2_u32; 1 << 20])?;
        in_child(|| {
            assert_eq!(array.sum()?.item()?, 2 << 20);
            devices.iter().try_for_each(all_is_right)?;
            assert_eq!(devices.each_ref().map(|device| device.info().threads), threads);
            in_child(|| devices.iter().try_for_each(all_is_right)).unwrap();
            all_is_right(&twinpath::cpu())
        })
        .unwrap();
        devices.iter().try_for_each(all_is_right)?;
        in_child(|| {
            drop((array, devices));
            Ok(())
        })
        .unwrap();
        Ok(())
    }

    fn the_programs_own_use_of_rayon_does_no_harm() -> Result<()> {
        rayon::broadcast(|_| ());
        in_child(|| all_is_right(&twinpath::cpu())).unwrap();
        Ok(())
    }

    fn another_thread_may_be_at_work() -> Result<()> {
        let (device, is_done) = (twinpath::cpu(), AtomicBool::new(false));
        device.set_timing(true)?;
        all_is_right(&device)?;
        let count = || {
            assert_eq!(*device.count_keywords(&Keywords::new(["é"], &WordRule::new())?, "É é")?, [2]);
            Ok(())
        };
        thread::scope(|scope| {
            let busy = scope.spawn(|| {
                count()?;
                // Each new length takes the lock on the tables.
                let mut lengths = (1000..2000).cycle().take_while(|_| !is_done.load(Relaxed));
                lengths.try_for_each(|len| device.full(len, 1.0_f32)?.rfftn().map(drop))
            });
            let children = (0..6).try_for_each(|_| {
                thread::sleep(std::time::Duration::from_millis(10));
                in_child(|| all_is_right(&device).and_then(|()| count()))
            });
            is_done.store(true, Relaxed);
            children.unwrap();
            busy.join().unwrap()
        })
    }

    fn a_gpu_is_refused_in_the_child() -> Result<()> {
        let device = twinpath::open("cuda")?;
        sum_is_right(&device)?;
        let mut held = Some((device.upload(&[1_u32, 2])?, device.pinned::<u8>(4096)?, device));
        in_child(|| {
            let (mut array, pinned, device) = held.take().unwrap();
            let cpu = twinpath::auto();
            let errors = [
                array.sum().unwrap_err(),
                array.assign(0_u32).unwrap_err(),
                array.to_vec().unwrap_err(),
                device.synchronize().unwrap_err(),
                twinpath::open("cuda").unwrap_err(),
                cpu.fallback_reason().unwrap().clone(),
            ];
            for error in errors {
                assert!(error.kind() == ErrorKind::Unavailable && error.to_string().contains("forked"), "{error:?}");
            }
            drop((array, pinned, device));
            sum_is_right(&cpu)
        })
        .unwrap();
        let (array, _, device) = held.unwrap();
        assert_eq!(array.sum()?.item()?, 3);
        sum_is_right(&device)
    }
}
