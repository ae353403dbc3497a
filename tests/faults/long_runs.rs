//! Memory that must not grow with the number of operations.

use std::ops::Range;

use twinpath::{Device, Formula, Phase, Result, s};

use crate::host;
use crate::support::{DRIVER_SLACK, free_on_gpu, is_set, on_sixteen_threads};

#[derive(Debug)]
struct Held {
    in_use: u64,
    pooled: u64,
    free_on_gpu: u64,
    heap: u64,
    resident: u64,
}

impl Held {
    /// It does not synchronize, which would empty lists that might otherwise grow.
    fn by(device: &Device) -> Result<Self> {
        let usage = device.memory_usage()?;
        let (free_on_gpu, resident) = (free_on_gpu(device).unwrap_or(0), host::status_bytes("VmRSS").unwrap_or(0));
        Ok(Self { in_use: usage.in_use, pooled: usage.pooled, free_on_gpu, heap: host::heap_bytes(), resident })
    }

    fn assert_flat_since(&self, before: &Self, heap_slack: u64, resident_slack: u64) {
        println!("from {before:?}\nto   {self:?}");
        assert!(self.in_use == before.in_use && self.pooled <= before.pooled, "the device's memory grew");
        assert!(self.free_on_gpu + DRIVER_SLACK >= before.free_on_gpu, "the driver's memory grew");
        assert!(self.heap <= before.heap + heap_slack, "the heap grew");
        assert!(self.resident <= before.resident + resident_slack, "the process grew");
    }
}

/// A million operations on a GPU. On the CPU a tenth of that would show a leak as well, since the heap is counted.
pub(crate) fn operations_are_flat(device: &Device, is_timed: bool) -> Result<()> {
    const OPERATIONS_A_ROUND: u64 = 5;
    let operations = if device.info().gpu.is_some() || is_set("TWINPATH_LARGE") { 1_000_000 } else { 100_000 };
    let (warm, all) = (2000, 2000 + operations / OPERATIONS_A_ROUND);
    device.set_timing(is_timed)?;
    let (ones, mut total) = (device.full(64, 1_u64)?, device.zeros::<u64, _>(64)?);
    let mut run = |rounds: Range<u64>| -> Result<Held> {
        for round in rounds {
            let len = 4 + 4 * (round % 16) as usize;
            let fresh = (&ones.slice(s![..len])? * round).eval()?;
            let sum = fresh.sum()?;
            let copy = ones.to_array()?;
            total.update(|total| total + &copy)?;
            device.zeros::<f32, _>(len)?;
            if round % 100 == 99 {
                assert_eq!(sum.item()?, len as u64 * round);
                assert_eq!(device.upload(&[round])?.item()?, round);
                assert!((&ones + &device.zeros::<u64, _>(3)?).eval().is_err());
            }
        }
        Held::by(device)
    };
    let before = run(0..warm)?;
    run(warm..all)?.assert_flat_since(&before, 16 << 10, 16 << 20);
    assert_eq!(total.to_vec()?, [all; 64]);
    assert_eq!(device.take_timings()?.get(Phase::Compute).is_zero(), !is_timed);
    Ok(())
}

/// Each is a kernel of its own. The first run fills the table of those that stay loaded.
pub(crate) fn new_expressions_are_flat(device: &Device) -> Result<()> {
    let one = device.upload(&[1_i64])?;
    let run = |numbers: Range<usize>| {
        on_sixteen_threads(|thread| {
            numbers.clone().skip(thread).step_by(16).try_for_each(|number| {
                let text: String = (0..11).map(|bit| if number >> bit & 1 == 1 { "+a" } else { "-a" }).collect();
                let value = Formula::parse(&format!("a{text}"))?.eval(device, [("a", one.as_any())])?;
                assert_eq!(value.into_typed::<i64>()?.item()?, 2 * i64::from(number.count_ones()) - 10);
                Ok(())
            })
        })?;
        // Each compile frees megabytes, which stay in the arena of whichever thread ran it.
        host::release_free_pages();
        Held::by(device)
    };
    let before = run(0..1100)?;
    run(1100..2000)?.assert_flat_since(&before, 512 << 10, 64 << 20);
    Ok(())
}
