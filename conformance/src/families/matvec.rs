//! Matrix-vector products. Each element has the bits of the sum of its row's rounded products.

use std::ops::{Add, Mul};

use proptest::prelude::*;
use twinpath_core::backend::order;
use twinpath_core::ndarray::{Array2, Ix1, Ix2, ShapeBuilder};
use twinpath_core::{AnyArray, DType, Element, Scalar, s, with_ordered};

use crate::check::{Checklist, Context, Outcome, Pair};
use crate::values::{THREE_LEVELS, download, poison, typed, upload};
use crate::window::Placement;

pub(super) fn plan(plan: &mut Checklist) {
    plan.add("three levels of leaves", three_levels);
    plan.add("drift", drift);
    for (name, placement) in [("row-major", Placement::C_ORDER), ("column-major", Placement::FORTRAN)] {
        for dtype in [DType::F32, DType::F64, DType::F16] {
            plan.add(format!("{name} {dtype}, short rows"), move |cx| shapes(cx, dtype, placement, &short_rows()));
            plan.add(format!("{name} {dtype}, long rows"), move |cx| shapes(cx, dtype, placement, LONG_ROWS));
        }
        for &dtype in DType::ORDERED {
            plan.add(format!("{name} {dtype}"), move |cx| shapes(cx, dtype, placement, FEW_SHAPES));
        }
        let padded = Placement { gaps: [4; 4], ..placement };
        for (kind, placement) in [("misaligned", Placement { offset: 1, ..placement }), ("padded", padded)] {
            plan.add(format!("{kind} {name} f32"), move |cx| shapes(cx, DType::F32, placement, FEW_SHAPES));
        }
        plan.add(format!("{name} special values"), move |cx| special_values(cx, placement));
    }
    for dtype in [DType::F32, DType::BF16, DType::I16] {
        plan.add(format!("any strides of {dtype}"), move |cx| any_strides(cx, dtype));
    }
    plan.add("known values", known_values);
    plan.add("more rows than a grid's side", many_rows);
    plan.add_large("a matrix past 2^32", 5 << 30, huge_matrix);
    plan.add_large("a side past 2^31", 17 << 30, huge_side);
}

const FEW_SHAPES: &[[usize; 2]] = &[[1, 1], [300, 3], [68, 32], [37, 200], [8, 4100], [3, 9001]];

#[rustfmt::skip]
const LONG_ROWS: &[[usize; 2]] = &[
    [1, 4095], [2, 4096], [3, 4097], [4, 8192], [5, 8193], [33, 4095], [64, 4096], [130, 4100], [7, 12_289],
    [1, 70_001], [2, 70_000], [16, 20_000], [513, 1000], [1024, 512], [20_000, 4], [9001, 17], [4100, 128],
];

fn short_rows() -> Vec<[usize; 2]> {
    let widths = (1..=9).chain([16, 32, 64, 128, 256].into_iter().flat_map(|power| power - 1..=power + 1));
    widths.flat_map(|columns| [1, 2, 7, 64, 261].map(|rows| [rows, columns])).collect()
}

/// Elements for matrices and vectors of any shape, on the host and on both devices.
struct Pools {
    matrix: Vec<Scalar>,
    vector: Vec<Scalar>,
    arrays: Pair<[AnyArray; 2]>,
}

impl Pools {
    fn new(cx: &Context, matrix: Vec<Scalar>, vector: Vec<Scalar>) -> Outcome<Self> {
        let (dtype, sum_type) = (matrix[0].dtype(), vector[0].dtype());
        let arrays = cx.on_both(|device| Ok([upload(device, dtype, &matrix)?, upload(device, sum_type, &vector)?]))?;
        Ok(Self { matrix, vector, arrays })
    }

    fn random(cx: &Context, dtype: DType, matrix_len: usize, vector_len: usize) -> Outcome<Self> {
        let mut noise = cx.noise();
        Self::new(cx, noise.terms(dtype, matrix_len), noise.terms(dtype.sum_type(), vector_len))
    }

    /// The placements are those of the matrix, the vector and the result, which lands in poison.
    fn check(&self, cx: &Context, [rows, columns]: [usize; 2], placements: [Placement; 3]) -> Outcome {
        let (matrix, vector) = (placements[0].of(&[rows, columns]), placements[1].of(&[columns]));
        let (result, dtype) = (placements[2].of(&[rows]), self.matrix[0].dtype());
        let before = vec![poison(dtype.sum_type()); result.pool_len()];
        let after = result.written(&before, &product(&matrix.read(&self.matrix), &vector.read(&self.vector)));
        cx.expect_from(format_args!("{rows}×{columns}"), &self.arrays, &after, |[matrices, vectors]| {
            let mut pool = upload(matrices.device(), dtype.sum_type(), &before)?;
            result.write(&mut pool, &|result| {
                let (matrix, vector) = (matrix.view(matrices)?, vector.view(vectors)?);
                let (matrix, vector) = (matrix.into_dimensionality::<Ix2>()?, vector.into_dimensionality::<Ix1>()?);
                let result = result.into_dimensionality::<Ix1>()?;
                with_ordered!(dtype, T => {
                    result.into_typed()?.assign_matvec(&matrix.into_typed::<T>()?, &vector.into_typed()?)
                })
            })?;
            download(pool.view())
        })
    }
}

/// The vector is not empty, and has the type of the result.
fn product(matrix: &[Scalar], vector: &[Scalar]) -> Vec<Scalar> {
    fn of_floats<T: Element + Add<Output = T> + Mul<Output = T>>(row: &[Scalar], vector: &[Scalar]) -> Scalar {
        order::sum(&row.iter().zip(vector).map(|(a, x)| a.cast::<T>() * x.cast::<T>()).collect::<Vec<_>>()).into()
    }
    let dot = |row: &[Scalar]| match vector[0].dtype() {
        DType::F32 => of_floats::<f32>(row, vector),
        DType::F64 => of_floats::<f64>(row, vector),
        integer => {
            let products = row.iter().zip(vector).map(|(a, x)| a.cast::<u64>().wrapping_mul(x.cast()));
            Scalar::U64(products.fold(0, u64::wrapping_add)).cast_to(integer)
        }
    };
    matrix.chunks(vector.len()).map(dot).collect()
}

fn shapes(cx: &Context, dtype: DType, placement: Placement, shapes: &[[usize; 2]]) -> Outcome {
    let matrix_len = shapes.iter().map(|shape| placement.of(shape).pool_len()).max().unwrap_or(1);
    let pools = Pools::random(cx, dtype, matrix_len, shapes.iter().map(|shape| shape[1] + 1).max().unwrap_or(1))?;
    let flat = Placement { offset: placement.offset, ..Placement::C_ORDER };
    shapes.iter().try_for_each(|&shape| pools.check(cx, shape, [placement, flat, flat]))
}

fn any_strides(cx: &Context, dtype: DType) -> Outcome {
    let pools = Pools::random(cx, dtype, 400_000, 30_000)?;
    let shape = prop_oneof![[1..40_usize, 1..300_usize], [1..600_usize, 1..20_usize], [1..4_usize, 4000..9000_usize]];
    let cases = (shape, prop::array::uniform(Placement::any())).boxed();
    cx.for_all(10, cases, |&(shape, placements)| pools.check(cx, shape, placements))
}

/// A NaN or an infinity stays in its own row, even where a backend pads with zeros; and no sum is -0.
fn special_values(cx: &Context, placement: Placement) -> Outcome {
    for shape @ [rows, columns] in [[9, 1], [9, 3], [9, 31], [9, 130], [9, 4099]] {
        let mut noise = cx.noise();
        let mut matrix: Vec<_> = (0..rows * columns).map(|_| noise.term() as f32).collect();
        (matrix[columns], matrix[4 * columns - 1]) = (f32::NAN, f32::INFINITY);
        matrix[5 * columns..][..columns].fill(-0.0);
        matrix[7 * columns..][..columns].fill(1e-42);
        let (window, nan) = (placement.of(&shape), poison(DType::F32));
        let matrix: Vec<_> = matrix.into_iter().map(Scalar::F32).collect();
        let vector = (0..columns).map(|_| Scalar::F32(noise.unit() as f32)).chain([nan; 8]).collect();
        let pools = Pools::new(cx, window.written(&vec![nan; window.pool_len()], &matrix), vector)?;
        pools.check(cx, shape, [placement, Placement::C_ORDER, Placement::C_ORDER])?;
    }
    Ok(())
}

fn three_levels(cx: &Context) -> Outcome {
    let mut noise = cx.noise();
    let pool: Vec<_> = (0..2 * THREE_LEVELS).map(|_| noise.term() as f32).collect();
    let (pools, vector) = (cx.on_both(|device| device.borrow(&pool))?, &pool[..THREE_LEVELS]);
    let dot = |start: usize, step: usize| {
        order::sum(&pool[start..].iter().step_by(step).zip(vector).map(|(a, x)| a * x).collect::<Vec<_>>())
    };
    cx.expect_from("row-major", &pools, &[dot(0, 1), dot(THREE_LEVELS, 1)], |pool| {
        pool.reshape((2, THREE_LEVELS))?.matvec(&pool.slice(s![..THREE_LEVELS])?)?.to_vec()
    })?;
    cx.expect_from("column-major", &pools, &[dot(0, 2), dot(1, 2)], |pool| {
        pool.reshape((THREE_LEVELS, 2))?.t().matvec(&pool.slice(s![..THREE_LEVELS])?)?.to_vec()
    })
}

fn drift(cx: &Context) -> Outcome {
    cx.expect("20,000,000 ones", &[2e7_f32], |device| {
        let ones = device.full(20_000_000, 1.0_f32)?;
        ones.reshape((ones.len(), 1))?.t().matvec(&ones)?.to_vec()
    })?;
    let sums = cx.agree("a million tenths", |device| {
        device.full((1_000_000, 3), 0.1_f32)?.t().matvec(&device.full(1_000_000, 1.0)?)?.to_vec()
    })?;
    sums.into_iter().try_for_each(|sum| cx.close("a million tenths", sum.into(), 1e5, 0.1))
}

fn known_values(cx: &Context) -> Outcome {
    cx.expect("no columns", &[0.0_f32; 3], |device| {
        device.zeros::<f32, _>((3, 0))?.matvec(&device.zeros(0)?)?.to_vec()
    })?;
    cx.expect("no rows", &[], |device| device.zeros::<f32, _>((0, 3))?.matvec(&device.zeros(3)?)?.to_vec())?;
    cx.expect("an output full of NaN", &[-2.0_f32, -2.0], |device| {
        let (mut output, matrix) = (device.full(2, f32::NAN)?, device.upload(&[[1.0_f32, 2.0, 3.0], [4.0, 5.0, 6.0]])?);
        output.assign_matvec(&matrix, &device.upload(&[1.0, 0.0, -1.0])?)?;
        output.to_vec()
    })?;
    let fortran = Array2::from_shape_fn((2, 3).f(), |(row, column)| (3 * row + column + 1) as f32);
    cx.expect("Fortran order", &[321.0, 654.0], |device| {
        device.borrow(&fortran)?.matvec(&device.upload(&[1.0, 10.0, 100.0])?)?.to_vec()
    })?;
    cx.expect("a broadcast matrix", &[321.0, 321.0, 321.0, 111.0, 222.0, 333.0], |device| {
        let (row, vector) = (device.upload(&[1.0_f32, 2.0, 3.0])?, device.upload(&[1.0, 10.0, 100.0])?);
        let matrix = row.broadcast((3, 3))?;
        Ok([matrix.matvec(&vector)?.to_vec()?, matrix.t().matvec(&vector)?.to_vec()?].concat())
    })?;
    // Types known at run time may pair any matrix with any vector.
    for (dtype, vector_type, result_type) in
        [(DType::U8, DType::F32, DType::F32), (DType::F32, DType::F64, DType::F64), (DType::U32, DType::I8, DType::I64)]
    {
        let cast =
            |values: &[i8], dtype| values.iter().map(|&value| Scalar::I8(value).cast_to(dtype)).collect::<Vec<_>>();
        cx.expect(format_args!("{dtype} times {vector_type}"), &cast(&[-3, -5], result_type), |device| {
            let matrix = upload(device, dtype, &cast(&[1, 2, 3, 4], dtype))?.into_shape((2, 2))?;
            download(matrix.matvec(&upload(device, vector_type, &cast(&[1, -2], vector_type))?)?.view())
        })?;
    }
    Ok(())
}

fn many_rows(cx: &Context) -> Outcome {
    const ROWS: usize = 65_537;
    let host = Array2::from_shape_fn((ROWS, 2), |(row, column)| (column + if row == ROWS - 1 { 5 } else { 1 }) as f32);
    let matrices = cx.on_both(|device| device.upload(&host))?;
    let mut expected = vec![11.0; ROWS];
    expected[ROWS - 1] = 39.0;
    cx.expect_from("A·x", &matrices, &expected, |a| a.matvec(&a.device().upload(&[3.0, 4.0])?)?.to_vec())?;
    cx.expect_from("Aᵀ·x", &matrices, &[65_541.0, 131_078.0], |a| {
        a.t().matvec(&a.device().full(ROWS, 1.0)?)?.to_vec()
    })
}

fn huge_matrix(cx: &Context) -> Outcome {
    const SIDE: usize = 65_539;
    let (device, mut noise) = (cx.device(), cx.noise());
    let [column, row, vector] =
        [(); 3].map(|()| (0..SIDE).map(|_| Scalar::U8(noise.below(128) as u8)).collect::<Vec<_>>());
    let table =
        (&device.adopt(typed::<u8>(&column))?.into_shape((SIDE, 1))? + &device.adopt(typed::<u8>(&row))?).eval()?;
    let [column, row, vector] = [column, row, vector].map(|values| typed::<u64>(&values));
    // Element [i, j] is column[i] + row[j], so the product needs no pass over the table.
    let product = |across: &[u64], along: &[u64]| {
        let (total, dot) = (vector.iter().sum::<u64>(), along.iter().zip(&vector).map(|(a, x)| a * x).sum::<u64>());
        across.iter().map(|value| value * total + dot).collect::<Vec<_>>()
    };
    let x = device.upload(&vector)?;
    cx.same("A·x", &table.matvec(&x)?.to_vec()?, &product(&column, &row))?;
    cx.same("Aᵀ·x", &table.t().matvec(&x)?.to_vec()?, &product(&row, &column))
}

fn huge_side(cx: &Context) -> Outcome {
    const LEN: usize = (1 << 31) + 5;
    let mut values = cx.device().zeros::<f32, _>(LEN)?;
    for (index, value) in [(0, 1.0), (1 << 31, 2.0), (LEN - 1, 7.0)] {
        values.slice_mut(s![index..=index])?.assign(value)?;
    }
    cx.same("one row", &values.reshape((1, LEN))?.matvec(&values)?.to_vec()?, &[54.0])?;
    let tripled = values.reshape((LEN, 1))?.matvec(&cx.device().upload(&[3.0])?)?;
    cx.same("the end of one column", &tripled.slice(s![-6..])?.to_vec()?, &[0.0, 6.0, 0.0, 0.0, 0.0, 21.0])?;
    cx.same("the sum of one column", &tripled.sum()?.to_vec()?, &[30.0])
}
