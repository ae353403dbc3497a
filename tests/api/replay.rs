//! Mistakes around a recording, and its memory. The suite checks its results.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};

use twinpath::{CountOptions, ErrorKind, Keywords, Replay, Result, Scalar, Vector, WordRule, s};

use crate::on_each_device;

#[track_caller]
fn refuses<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}

#[test]
fn a_failed_recording_changes_nothing() {
    on_each_device(|device| {
        let (mut x, outside) = (device.upload(&[1.0_f32, 2.0])?, device.upload(&[3.0_f32, 4.0])?);
        let in_use = device.memory_usage()?.in_use;
        let mut record = |mistake: &dyn Fn(&mut Vector<f32>) -> Result<()>| {
            device.record(&mut x, |x| {
                let doubled = (&*x * 2.0).eval()?;
                x.assign(doubled)?;
                mistake(x)
            })
        };
        refuses(record(&|x| x.sum()?.item().map(drop)), ErrorKind::Unsupported, "no values to download");
        refuses(record(&|x| x.device().synchronize()), ErrorKind::Unsupported, "no values to wait for");
        refuses(record(&|x| x.view().into_ndarray_view().map(drop)), ErrorKind::Unsupported, "not in host memory");
        refuses(record(&|x| x.assign(&outside)), ErrorKind::DeviceMismatch, "pass it to `record` as an argument");
        refuses(record(&|x| x.to_array().map(|copy| *x = copy)), ErrorKind::InvalidArgument, "argument 0 was replaced");
        let count = |x: &mut Vector<f32>| {
            let keywords = Keywords::new(["cat"], &WordRule::new())?;
            x.device().keyword_counter(&keywords, &CountOptions::new())?.add("cat")
        };
        refuses(record(&count), ErrorKind::Unsupported, "recording");
        assert!(panic::catch_unwind(AssertUnwindSafe(|| record(&|_| panic::resume_unwind(Box::new(()))))).is_err());
        assert_eq!((x.to_vec()?, device.memory_usage()?.in_use), (vec![1.0, 2.0], in_use));
        Ok(())
    });
}

#[test]
fn an_array_that_leaves_a_recording_cannot_be_read() {
    on_each_device(|device| {
        let (x, smuggled) = (device.upload(&[1.0_f32, 2.0])?, RefCell::new(None));
        drop(device.record(&x, |x| x.greater(1.0).eval().map(|mask| drop(smuggled.replace(Some(mask)))))?);
        let mut mask = smuggled.into_inner().unwrap();
        assert!(mask.as_slice().is_none());
        refuses(mask.assign(true), ErrorKind::InvalidArgument, "a recording that has ended");
        refuses(mask.into_vec(), ErrorKind::Unsupported, "no values to download");
        Ok(())
    });
}

#[test]
fn a_run_takes_only_what_was_recorded() {
    on_each_device(|device| {
        let (mut x, mut y) = (device.upload(&[1.0_f32, 2.0])?, device.upload(&[3.0_f32, 4.0])?);
        let mut replay = device.record((&mut x, &y, 0.0_f32), |(x, y, rate)| x.update(|x| x + rate * y))?;
        let wrong = ErrorKind::InvalidArgument;
        refuses(replay.run((&mut x, &y)), wrong, "3 arguments were recorded, not 2");
        refuses(replay.run((&x, &y, 1.0_f32)), wrong, "argument 0 was recorded as writable");
        refuses(replay.run((&mut y, &x, 1.0_f32)), wrong, "argument 0 is not the array of shape [2]");
        refuses(replay.run((&mut x, y.slice(s![..;-1])?, 1.0_f32)), wrong, "argument 1 is not the array");
        refuses(replay.run((&mut x, &y, 1.0_f64)), ErrorKind::Type, "recorded as f32, but is the f64 1.0");
        refuses(replay.run((&mut x, &y, &y)), ErrorKind::Type, "argument 2 was recorded as a number");
        refuses(replay.run((&mut x, 1.0_f32, 1.0_f32)), ErrorKind::Type, "argument 1 was recorded as an array");
        replay.run((&mut x, &y, Scalar::F32(2.0)))?;
        // A new array might get the address of the old one, if the replay did not hold that.
        assert_eq!(y.into_vec()?, [3.0, 4.0]);
        refuses(replay.run((&mut x, &device.upload(&[3.0_f32, 4.0])?, 1.0_f32)), wrong, "argument 1 is not the array");
        assert_eq!(x.to_vec()?, [7.0, 10.0]);
        Ok(())
    });
}

#[test]
fn temporaries_share_memory_and_count_towards_the_limit() {
    on_each_device(|device| {
        let mut x = device.zeros::<u8, _>(1000)?;
        let record = |x: &mut Vector<u8>| -> Result<Replay> {
            device.record(x, |x| (0..100).try_for_each(|_| x.assign((&*x + 1).eval()?)))
        };
        device.set_memory_limit(Some(1999))?;
        refuses(record(&mut x), ErrorKind::OutOfMemory, "memory limit");
        device.set_memory_limit(Some(2000))?;
        let mut replay = record(&mut x)?;
        replay.run(&mut x)?;
        assert_eq!((x.get(999)?, device.memory_usage()?.in_use), (100, 2000));
        drop((x, replay));
        assert_eq!(device.memory_usage()?.in_use, 0);
        Ok(())
    });
}

#[test]
fn recordings_nest() {
    on_each_device(|device| {
        let mut x = device.full((), 1_i32)?;
        let mut outer = device.record(&mut x, |x| {
            let mut inner = x.device().clone().record((&mut *x, 0), |(x, factor)| x.update(|x| x * factor))?;
            [2, 3].into_iter().try_for_each(|factor| inner.run((&mut *x, factor)))
        })?;
        outer.run(&mut x).and_then(|()| outer.run(&mut x))?;
        assert_eq!(x.item()?, 36);
        Ok(())
    });
}
