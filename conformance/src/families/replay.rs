//! Recorded operations, against the same ones run directly.

use std::{panic, thread};

use twinpath_core::ndarray::Ix0;
use twinpath_core::{Array, Complex, Device, ErrorKind, Matrix, Order, Result, SeparableFilter, Vector, s};

use crate::check::{Checklist, Context, Outcome};

pub(super) fn plan(plan: &mut Checklist) {
    plan.add("sums and maps", |cx| against_direct(cx, sums_and_maps));
    plan.add("host data", |cx| against_direct(cx, host_data));
    plan.add("segments, gathers and filters", |cx| against_direct(cx, other_families));
    plan.add("products and transforms", |cx| against_direct(cx, libraries));
    plan.add("scans, sorts and scatters", |cx| against_direct(cx, orders));
    plan.add("views", views);
    plan.add("threads", threads);
}

type Work = fn(&mut Matrix<f32>, &Vector<f32>, &Array<f32, Ix0>) -> Result<()>;

/// A whole sum has several leaves, so it needs scratch.
const SHAPE: (usize, usize) = (70, 130);

/// Each run has a new number and new values. Between runs, other work takes what memory it can get.
fn against_direct(cx: &Context, work: Work) -> Outcome {
    let (device, seed) = (cx.device(), cx.noise().bits());
    let mut direct = device.uniform(SHAPE, -1.0..1.0, seed)?;
    let (mut replayed, mut row, before) = (direct.to_array()?, device.zeros(SHAPE.1)?, direct.to_vec()?);
    let mut replay = match device.record((&mut replayed, &row, 0.0_f32), |(a, row, number)| work(a, row, number)) {
        Err(error) if error.kind() == ErrorKind::Unavailable => return cx.skip(error),
        recorded => recorded?,
    };
    cx.same("the array after recording", &replayed.to_vec()?, &before)?;
    for (run, number) in (1..).zip([0.5_f32, -0.25, 0.125]) {
        row.fill_uniform(-1.0..1.0, seed.wrapping_add(run))?;
        work(&mut direct, &row, &device.full((), number)?)?;
        device.trim_memory()?;
        let lens = [1, 3, SHAPE.0, SHAPE.1, SHAPE.0 * SHAPE.1];
        let bystanders = lens.into_iter().map(|len| device.full(len, 7.0_f32)).collect::<Result<Vec<_>>>()?;
        replay.run((&mut replayed, &row, number))?;
        // Any NaN would equal any other.
        cx.same(format_args!("finite values in run {run}"), &[direct.sum()?.item()?.is_finite()], &[true])?;
        cx.same(format_args!("run {run}"), &replayed.to_vec()?, &direct.to_vec()?)?;
        for bystander in bystanders {
            cx.same("an array that takes no part", &bystander.to_vec()?, &vec![7.0; bystander.len()])?;
        }
    }
    Ok(())
}

/// The flat ones need scratch that starts as zeros in each run.
fn orders(a: &mut Matrix<f32>, row: &Vector<f32>, number: &Array<f32, Ix0>) -> Result<()> {
    let running = a.reshape(a.len())?.sort(0, Order::Rising)?.cumsum(0)?.into_shape(SHAPE)?;
    let (median, indices) = (row.median()?, a.device().indices(&[3; SHAPE.0])?);
    a.scatter_add(0, &indices, running * number / 1e5 + median)
}

/// Temporaries of one size come and go, while an early one is still needed.
fn sums_and_maps(a: &mut Matrix<f32>, row: &Vector<f32>, number: &Array<f32, Ix0>) -> Result<()> {
    let first = a.to_array()?;
    for _ in 0..4 {
        let scaled = (&*a * row + number).eval()?;
        let (mean, greatest) = (scaled.mean()?, scaled.abs().max()?);
        a.assign((scaled - mean) / greatest)?;
    }
    a.update(|a| a + first * number)
}

/// The host data is gone by the first run, and each run overwrites its copy.
fn host_data(a: &mut Matrix<f32>, row: &Vector<f32>, number: &Array<f32, Ix0>) -> Result<()> {
    let (device, values) = (a.device().clone(), (0..SHAPE.1).map(|index| index as f32).collect::<Vec<_>>());
    let mut changed = device.adopt(values.clone())?;
    changed.update(|old| old * number + row)?;
    let borrowed = device.borrow(&values)?;
    a.update(|a| a + changed + &borrowed)?;
    a.row_mut(3)?.upload_from(&values)
}

fn other_families(a: &mut Matrix<f32>, row: &Vector<f32>, number: &Array<f32, Ix0>) -> Result<()> {
    let device = a.device().clone();
    let picked = a.gather(0, &device.indices(&[5, 5, 69])?)?.along(0)?.sum()?;
    let ragged = row.segments(&device.offsets(&[0, 3, 3, 130])?)?.sum()?.max()?;
    let products = a.t().matvec(&a.matvec(row)?)?;
    let blurred = a.convolve(&SeparableFilter::gaussian([1.0; 3])?)?;
    a.assign((blurred + picked) * number + products * 1e-3 + ragged)
}

/// On a GPU these may be other libraries' work, with kernels of ours around it.
fn libraries(a: &mut Matrix<f32>, row: &Vector<f32>, number: &Array<f32, Ix0>) -> Result<()> {
    a.update(|a| a * number + row)?;
    let product = a.matmul(&a.t().matmul(&*a)?)?;
    let filtered = (product.rfft(&[1])? * Complex::new(0.0, 1e-4)).eval()?.irfft(&[1], SHAPE.1)?;
    a.update(|a| a + filtered)
}

fn views(cx: &Context) -> Outcome {
    cx.expect("every other element", &[0, 16, 2, 12, 4, 8], |device| {
        let (mut all, host) = (device.upload(&[0_i64, 1, 2, 3, 4, 5])?, [1_i64, 3, 5]);
        let terms = device.borrow(&host)?;
        let mut replay = device
            .record((all.slice_mut(s![1..;2])?, terms.slice(s![..;-1])?, 0_i64), |(odd, terms, times)| {
                odd.update(|odd| odd + terms * times)
            })?;
        for times in [1_i64, 2] {
            replay.run((all.slice_mut(s![1..;2])?, terms.slice(s![..;-1])?, times))?;
        }
        all.to_vec()
    })
}

/// One thread helps to record, and another does work of its own meanwhile, which must run at once and only once.
fn threads(cx: &Context) -> Outcome {
    fn on_a_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
        thread::scope(|scope| scope.spawn(work).join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
    }
    let sum_of_ones = |device: &Device| device.full(5000, 1_u32)?.sum()?.item();
    cx.expect("the total", &[10_000_u64], |device| {
        let mut total = device.zeros::<u64, _>(())?;
        let mut replay = device.record(&mut total, |total| {
            let count = on_a_thread(|| sum_of_ones(device))?;
            on_a_thread(|| total.update(|total| total + count))
        })?;
        replay.run(&mut total)?;
        on_a_thread(|| replay.run(&mut total))?;
        drop(replay);
        total.into_vec()
    })
}
