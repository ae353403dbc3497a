//! The core validates for every backend, so the CPU stands for all of them.

use std::ops::ControlFlow;

use twinpath::ErrorKind::{
    DeviceMismatch, Empty, Interrupted, InvalidArgument, OutOfMemory, OutOfRange, Shape, TooLarge, Type,
};
use twinpath::ct::{Angles, Event, Method, Orbit, Projector};
use twinpath::limits::{MAX_RANK, MAX_STEPS};
use twinpath::ndarray::{Array2, Ix1, NewAxis, SliceInfoElem};
use twinpath::{DType, Device, IntoExpr, Matrix, Result, Vector, coordinate, cpu, s};

use crate::foreign::foreign;
use crate::{assert_error, on_each_device};

/// A 3×4 matrix and a vector of 5, all ones.
fn misfits(device: &Device) -> Result<(Matrix<f32>, Vector<f32>)> {
    Ok((device.full((3, 4), 1.0)?, device.full(5, 1.0)?))
}

#[test]
fn shapes_that_do_not_fit_are_named_and_nothing_is_written() -> Result<()> {
    let (mut matrix, mut vector) = misfits(&cpu())?;
    let rule = "shapes 3×4 and [5] do not broadcast; from the last axis on, lengths must be equal or 1";
    assert_error((&matrix + &vector).sqrt().sum(), Shape, &format!("add: {rule}"));
    assert_error(matrix.less_equal(&vector).eval(), Shape, &format!("less_equal: {rule}"));
    assert_error(matrix.update(|old| old * &vector), Shape, &format!("multiply: {rule}"));
    assert_error(vector.assign(&matrix), Shape, "assign: a value of shape 3×4 does not fit a destination of shape [5]");
    assert_error(matrix.dot(matrix.row(0)?), Shape, "dot: the shapes are 3×4 and [4], and must be equal");
    assert_error(matrix.matvec(&vector), Shape, "matvec: the matrix is 3×4, so the vector needs 4 elements, not 5");
    let message = "matvec: the matrix is 3×4, so the destination needs 3 elements, not 5";
    assert_error(vector.assign_matvec(&matrix, &matrix.row(0)?), Shape, message);
    let (any_matrix, any_vector) = (matrix.as_any(), vector.as_any());
    assert_error(any_vector.matvec(&any_vector), Shape, "matvec: the matrix needs 2 axes, but its shape is [5]");
    assert_error(any_matrix.matvec(&any_matrix), Shape, "matvec: the vector needs 1 axis, but its shape is 3×4");
    let message = "upload: the array has shape 3×4, but the host data has shape 4×3";
    assert_error(matrix.upload_from(&Array2::zeros((4, 3))), Shape, message);
    let message = "download: the array has shape [5], but the host data has shape [4]";
    assert_error(vector.download_into(&mut [0.0; 4]), Shape, message);
    assert_error(vector.item(), Shape, "item: an array of shape [5] holds 5 values, not one");
    assert_eq!((matrix.to_vec()?, vector.to_vec()?), (vec![1.0; 12], vec![1.0; 5]));
    Ok(())
}

#[test]
fn views_stay_inside_their_array() -> Result<()> {
    let (matrix, vector) = misfits(&cpu())?;
    assert_error(matrix.row(3), OutOfRange, "index 3 is out of range for axis 0 of shape 3×4");
    assert_error(matrix.index_axis(2, 0), OutOfRange, "an array of shape 3×4 has no axis 2");
    assert_error(matrix.get((0, 4)), OutOfRange, "index [0, 4] is out of range for shape 3×4");
    assert_error(matrix.get(0), OutOfRange, "index [0] is out of range for shape 3×4");
    assert_error(matrix.slice(s![.., 2..5]), OutOfRange, "slice: 2..5 is out of range for axis 1 of shape 3×4");
    assert_error(vector.slice(s![-6]), OutOfRange, "slice: -6 is out of range for axis 0 of shape [5]");
    assert_eq!(vector.slice(s![isize::MIN..]).unwrap_err().kind(), OutOfRange);
    assert_error(matrix.as_any().slice(s![..]), Shape, "slice: shape 3×4 has 2 axes, but the slice names 1");
    let standstill = [SliceInfoElem::Slice { start: 0, end: None, step: 0 }];
    assert_error(vector.as_any().slice(&standstill[..]), InvalidArgument, "slice: the step on axis 0 is 0");
    let message = "permute: [1, 1] must name each of the array's 2 axes once, from 0";
    assert_error(matrix.permute(&[1, 1]), InvalidArgument, message);
    assert_error(matrix.reshape((5, 2)), Shape, "reshape: shape 3×4 has 12 elements, but 5×2 has 10");
    let message = "reshape: this view of shape 4×3 is not contiguous; copy it first with `to_array`";
    assert_error(matrix.t().reshape(12), Shape, message);
    assert_error(vector.broadcast((5, 2)), Shape, "broadcast: shape [5] does not stretch to 5×2");
    assert_error(matrix.view().into_dimensionality::<Ix1>(), Shape, "an array of shape 3×4 has 2 axes, not 1");
    assert_error(matrix.device().eval(coordinate((3, 4), 2)), OutOfRange, "coordinate: shape 3×4 has no axis 2");
    Ok(())
}

#[test]
fn types_known_at_run_time_are_checked() -> Result<()> {
    let device = cpu();
    let (mut floats, bytes) = (device.upload(&[1.0_f32])?.into_any(), device.upload(&[1_u8])?.into_any());
    assert_error(floats.assign(&bytes), Type, "assign: the value is u8, but the destination holds f32");
    assert_error(bytes.into_typed::<i8>(), Type, "the array holds u8, not i8; `cast` converts it");
    let types = "bool, u8, u16, u32, u64, i8, i16, i32, i64, f16, bf16, f32, f64, cf32, cf64";
    assert_error("float".parse::<DType>(), Type, &format!("`float` is not an element type; use one of {types}"));
    Ok(())
}

#[test]
fn arrays_of_two_devices_do_not_mix() {
    on_each_device(|device| {
        let (matrix, _) = misfits(device)?;
        let mut stranger = foreign().full(4, 1.0_f32)?;
        let problem = format!("one array is on {} and another on foreign; move one with `to_device`", device.info().id);
        assert_error((&matrix + &stranger).eval(), DeviceMismatch, &format!("expression: {problem}"));
        assert_error(matrix.row(0)?.dot(&stranger), DeviceMismatch, &format!("expression: {problem}"));
        assert_error(device.eval(&stranger), DeviceMismatch, &format!("expression: {problem}"));
        assert_error(matrix.matvec(&stranger), DeviceMismatch, &format!("matvec: {problem}"));
        let result = stranger.assign_matvec(&matrix.t(), &matrix.column(0)?);
        assert_error(result, DeviceMismatch, &format!("matvec: {problem}"));
        assert_eq!(stranger.assign(matrix.row(0)?).unwrap_err().kind(), DeviceMismatch);
        // Even with nothing to compute.
        let nothing = matrix.slice(s![..0, ..])? + &stranger;
        assert_eq!(nothing.clone().sum().unwrap_err().kind(), DeviceMismatch);
        assert_eq!(nothing.stats().unwrap_err().kind(), DeviceMismatch);
        Ok(())
    });
}

#[test]
fn nothing_has_no_extreme_mean_or_variance() -> Result<()> {
    let nothing = cpu().zeros::<f32, _>((3, 0))?;
    let results = [nothing.min(), nothing.max(), nothing.mean(), nothing.variance()];
    for (name, result) in ["min", "max", "mean", "variance"].into_iter().zip(results) {
        assert_error(result, Empty, &format!("{name}: an array of shape 3×0 has no elements"));
    }
    Ok(())
}

#[test]
fn sizes_that_overflow_are_refused() -> Result<()> {
    let device = cpu();
    let overflow = |what: &str| format!("the size of an array of {what} overflows");
    assert_error(device.zeros::<f32, _>(1 << 62), TooLarge, &overflow("f32 with shape [4611686018427387904]"));
    assert_error(device.zeros::<u8, _>((1 << 32, 1 << 32)), TooLarge, &overflow("u8 with shape 4294967296×4294967296"));
    let one = device.upload(&[1.0_f64])?;
    let (column, row) = (one.broadcast((1 << 40, 1))?, one.broadcast(1 << 40)?);
    assert_error((&column + &row).sum(), TooLarge, &overflow("f64 with shape 1099511627776×1099511627776"));
    let kinds = [
        device.zeros::<u8, _>((0, usize::MAX, 2)).err(),
        device.pinned::<u16>(usize::MAX).err(),
        one.broadcast((usize::MAX, 1)).err(),
        one.reshape((usize::MAX, usize::MAX)).err(),
        device.eval(coordinate(usize::MAX, 0)).err(),
    ];
    assert_eq!(kinds.map(|error| error.map(|error| error.kind())), [Some(TooLarge); 5]);
    assert_eq!(one.broadcast(1 << 58)?.to_vec().unwrap_err().kind(), OutOfMemory);
    Ok(())
}

#[test]
fn the_limits_on_axes_and_steps_are_exact() {
    on_each_device(|device| {
        let deepest = device.full(vec![1; MAX_RANK], 1.0_f32)?;
        let message = "an array may have at most 32 axes, not 33";
        assert_error(device.zeros::<f32, _>(vec![1; MAX_RANK + 1]), TooLarge, message);
        let parts = [vec![SliceInfoElem::from(..); MAX_RANK], vec![NewAxis.into()]].concat();
        assert_error(deepest.slice(&parts[..]), TooLarge, message);

        let negated = |times| (0..times).fold((&deepest).into_expr(), |expr, _| -expr);
        assert_eq!(negated(MAX_STEPS - 1).eval()?.item()?, -1.0);
        let message = "an expression may have at most 1024 steps; evaluate a part of it first";
        assert_error(negated(MAX_STEPS).eval(), TooLarge, message);
        assert_error(negated(100_000).sum(), TooLarge, message);
        Ok(())
    });
}

#[test]
fn the_old_value_works_only_in_its_own_update() -> Result<()> {
    let device = cpu();
    let (mut first, mut second) = (device.upload(&[1.0_f32, 2.0])?, device.upload(&[3.0_f32, 4.0])?);
    let message =
        "the expression that `update` lends stands for one old element, and works only in that update's result";
    let mut kept = None;
    first.update(|old| {
        assert_error(old.clone().sum(), InvalidArgument, message);
        assert_error((&old + &second).eval(), InvalidArgument, message);
        assert_error(second.update(|other| other + &old), InvalidArgument, message);
        kept = Some(old.clone());
        old
    })?;
    assert_error(first.update(|_| kept.unwrap()), InvalidArgument, message);
    assert_eq!((first.to_vec()?, second.to_vec()?), (vec![1.0, 2.0], vec![3.0, 4.0]));
    Ok(())
}

#[test]
fn an_expression_with_no_array_needs_a_device() {
    let message = "the expression reads no array, so it has no device; give it to `Device::eval`";
    assert_error(coordinate(3, 0).sum(), InvalidArgument, message);
}

#[test]
fn a_scan_is_checked_before_its_volume_takes_memory() -> Result<()> {
    let (home, angles) = (foreign(), Angles::Step(1.0));
    let scan = Orbit { source_to_axis: 300.0, source_to_detector: 600.0, pixel: [8.0; 2], centre: None, angles }.into();
    let views = home.zeros::<f32, _>((182, 8, 32))?;
    let before = home.memory_usage()?.in_use;
    let projector = Projector::new(&cpu(), &scan, [182, 8, 32], [256; 3], [0.2; 3])?;
    let result = projector.reconstruct_with_events(&views, Method::default(), |event| {
        assert!(matches!(event, Event::Warning(warning) if warning.contains("some lines were never measured")));
        assert_eq!(home.memory_usage().unwrap().in_use, before);
        ControlFlow::Break(())
    });
    assert_eq!(result.map(drop).unwrap_err().kind(), Interrupted);
    Ok(())
}
