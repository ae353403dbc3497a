//! Tables of many chunks, many batches or many columns.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use twinpath::arrow::arrow_array::cast::AsArray;
use twinpath::arrow::arrow_array::types::Float32Type;
use twinpath::arrow::arrow_array::{Array, ArrayRef, BooleanArray, Float32Array, Int32Array, Int64Array, RecordBatch};
use twinpath::{Device, Error, ErrorKind, Phase, Result, Scalar};

use crate::data::{assert_same, column, cut, eval, plan, scalars, streamed, table};

crate::tests![
    a_streamed_sum_has_the_bits_of_one_array,
    a_stream_is_not_kept,
    chunks_meet_exactly,
    a_memory_limit_shrinks_the_chunks,
    wide_tables,
    threads_share_a_device,
    timings_name_the_phases,
];

/// There are more leaves than fit in a leaf, so the sum has three levels.
fn a_streamed_sum_has_the_bits_of_one_array(device: &Device) -> Result<()> {
    let array = twinpath::cpu().uniform(4096 * 4099 + 77, -1.0_f32..1.0, 3)?;
    let expected = [array.sum()?.item()?, array.mean()?.item()?, array.max()?.item()?];
    let whole = table([("a", Arc::new(Float32Array::from(array.into_vec()?)))]);
    let plan = plan(&whole, &["s = sum(a)", "m = mean(a)", "hi = max(a)"])?;
    for longest in [20_000, 9_000_000] {
        let batches = cut(&mut Rng::with_seed(1), &whole, longest);
        let prepared = plan.prepare(device, |_| Ok::<_, Error>(batches.iter().cloned().map(Ok)))?;
        let found = prepared.new_columns(&whole.slice(0, 1))?;
        let found: Vec<_> = found.iter().flat_map(|column| scalars(column)).collect();
        assert_same(&found, &expected.map(|value| Some(value.into())), "the sum, the mean and the greatest");
        assert_same(&eval(device, "sum(a)", &batches)?, &found[..1], "the sum in memory");
    }
    Ok(())
}

fn a_stream_is_not_kept(device: &Device) -> Result<()> {
    let ones = Int32Array::from(vec![1; 250_001]);
    let batch = table([("a", Arc::new(ones.clone()))]);
    let mut most_held = 0;
    let mut stream = Some((0..100).map(|_| {
        most_held = most_held.max(ones.values().inner().strong_count());
        Ok::<_, Error>(table([("a", Arc::new(ones.clone()))]))
    }));
    let prepared = plan(&batch, &["n = sum(a)"])?.prepare(device, |_| Ok(stream.take().unwrap()))?;
    assert_eq!(column(&[prepared.apply(&batch.slice(0, 1))?], "n"), [Some(Scalar::I64(25_000_100))]);
    assert!(most_held < 25, "{most_held} batches of 1 MB were held at once");
    Ok(())
}

/// Each row tells where it is, and has a null or a true by a rule that no chunk's length shares.
fn numbered(rows: i32) -> RecordBatch {
    let a: Int32Array = (0..rows).map(|row| (row % 7 != 3).then_some(row)).collect();
    let p: BooleanArray = (0..rows).map(|row| (row % 11 != 5).then_some(row % 3 == 0)).collect();
    table([("a", Arc::new(a)), ("p", Arc::new(p))])
}

fn check_numbered(device: &Device, whole: &RecordBatch, longest: usize) -> Result<()> {
    let plan = plan(whole, &["x = where(p, f32(max(a) - a), -1)", "q = p or a < 1000"])?;
    let last = (0..whole.num_rows()).rfind(|row| row % 7 != 3).unwrap();
    let results = plan.run_all(device, &cut(&mut Rng::with_seed(2), whole, longest))?;
    let x = results.iter().flat_map(|batch| batch.column(2).as_primitive::<Float32Type>());
    let q = results.iter().flat_map(|batch| batch.column(3).as_boolean());
    let mut rows = 0;
    for (row, found) in x.zip(q).enumerate() {
        let (a, p) = ((row % 7 != 3).then_some(row), (row % 11 != 5).then_some(row % 3 == 0));
        let x = if p == Some(true) { a.map(|a| (last - a) as f32) } else { Some(-1.0) };
        let q = if p == Some(true) || a.is_some_and(|a| a < 1000) { Some(true) } else { a.and(p) };
        assert_eq!(found, (x, q), "row {row}");
        rows += 1;
    }
    assert_eq!(rows, whole.num_rows());
    Ok(())
}

fn chunks_meet_exactly(device: &Device) -> Result<()> {
    let whole = numbered(1_500_003);
    [5000, 4_000_000].into_iter().try_for_each(|longest| check_numbered(device, &whole, longest))
}

fn a_memory_limit_shrinks_the_chunks(device: &Device) -> Result<()> {
    let whole = numbered(400_001);
    for limit in [1 << 20, 100_000] {
        device.set_memory_limit(Some(limit))?;
        check_numbered(device, &whole, 90_000)?;
    }
    // Only a reduction needs a whole leaf at a time.
    device.set_memory_limit(Some(4000))?;
    let batches = [whole.slice(0, 5000)];
    assert_eq!(eval(device, "a + p", &batches)?[4998], Some(Scalar::I64(4999)));
    assert_eq!(eval(device, "sum(a)", &batches).unwrap_err().kind(), ErrorKind::OutOfMemory);
    assert_eq!(device.memory_usage()?.in_use, 0);
    Ok(())
}

/// A leaf of these rows is larger than a chunk usually is.
fn wide_tables(device: &Device) -> Result<()> {
    let mut rng = Rng::with_seed(5);
    let array: Int64Array = (0..9000 + 80).map(|_| (rng.f64() > 0.001).then(|| rng.i64(..) >> 7)).collect();
    let columns = (0..80).map(|index| (format!("c{index}"), Array::slice(&array, index, 9000), true));
    let batches = [RecordBatch::try_from_iter_with_nullable(columns).unwrap()];
    let total = format!("total = {}", (0..80).map(|index| format!("c{index}")).collect::<Vec<_>>().join(" + "));
    let results = streamed(device, &plan(&batches[0], &[&total, "top = max(total)"])?, &batches)?;

    let add = |sum: i64, value: &Option<Scalar>| Some(sum + (*value)?.cast::<i64>());
    let totals: Vec<_> = scalars(&array).windows(80).take(9000).map(|row| row.iter().try_fold(0, add)).collect();
    assert_eq!(column(&results, "top")[0], totals.iter().max().unwrap().map(Scalar::I64));
    let totals: Vec<_> = totals.into_iter().map(|total| total.map(Scalar::I64)).collect();
    assert_same(&column(&results, "total"), &totals, "the total");
    Ok(())
}

fn threads_share_a_device(device: &Device) -> Result<()> {
    thread::scope(|scope| {
        let spawn = |rows| scope.spawn(move || check_numbered(device, &numbered(rows), 50_000));
        let threads = [300_000, 7, 280_001, 70_000].map(spawn);
        device.trim_memory()?;
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

fn timings_name_the_phases(device: &Device) -> Result<()> {
    let a: ArrayRef = Arc::new(Int32Array::from_iter_values(0..1 << 20));
    let batch = table([("a", a.clone()), ("b", a.clone())]);
    device.set_timing(true)?;
    let result = plan(&batch, &["c = f32(a) + f32(b)"])?.run(device, &batch)?;
    assert_eq!(result.column(2).as_primitive::<Float32Type>().value(a.len() - 1), 2_097_150.0);
    let timings = device.take_timings()?;
    let took = |phase| timings.get(phase) > Duration::ZERO;
    assert!([Phase::Convert, Phase::Allocate, Phase::Compute].into_iter().all(took), "{timings}");
    assert_eq!([Phase::Upload, Phase::Download].map(took), [device.info().id != "cpu"; 2], "{timings}");
    Ok(())
}
