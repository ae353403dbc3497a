//! Segmented reductions. Each result has the bits of the plain reduction of its segment alone.

use proptest::prelude::*;
use twinpath_core::backend::order;
use twinpath_core::graph::Reduction;
use twinpath_core::ndarray::{ArrayView1, Axis, Dimension, Ix1};
use twinpath_core::{AnyArray, DType, Ordered, Result, Scalar, Segments, s, with_ordered};

use crate::check::{Checklist, Context, Outcome, Pair};
use crate::reduced::reduced;
use crate::values::{LENGTHS, THREE_LEVELS, download, upload};
use crate::window::{Placement, any_shape};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Op {
    Sum,
    Mean,
    Variance,
    Min,
    Max,
    ArgMin,
    ArgMax,
}

const OPS: [Op; 7] = [Op::Sum, Op::Mean, Op::Variance, Op::Min, Op::Max, Op::ArgMin, Op::ArgMax];

pub(super) fn plan(plan: &mut Checklist) {
    plan.add("known values", known_values);
    plan.add("three levels of leaves", three_levels);
    for (name, placement) in [("rows", Placement::C_ORDER), ("columns", Placement::FORTRAN)] {
        for op in [Op::Sum, Op::ArgMax] {
            plan.add(format!("{op:?} of {name} of many lengths"), move |cx| many_lengths(cx, op, placement));
        }
    }
    for (turn, &dtype) in DType::ORDERED.iter().enumerate() {
        for (index, op) in OPS.into_iter().enumerate() {
            // Where each pair costs compiles, a type gets a third of the reductions.
            let is_skipped = move |cx: &Context| cx.compiles() && dtype != DType::F32 && (turn + index) % 3 != 0;
            plan.add(
                format!("{op:?} of {dtype}"),
                move |cx| if is_skipped(cx) { Ok(()) } else { each_kind(cx, op, dtype) },
            );
        }
    }
    for op in OPS {
        plan.add(format!("{op:?} along any axis"), move |cx| any_axis(cx, op));
        plan.add(format!("{op:?} between any offsets"), move |cx| any_offsets(cx, op));
    }
    plan.add("argmin and argmax of any view", whole_views);
    plan.add_large("indices past 2^32", 5 << 30, huge);
}

impl Op {
    fn apply<T: Ordered, D: Dimension>(self, segments: Segments<'_, T, D>) -> Result<Vec<Scalar>> {
        let results = match self {
            Self::Sum => segments.sum()?.into_any(),
            Self::Mean => segments.mean()?.into_any(),
            Self::Variance => segments.variance(1)?.into_any(),
            Self::Min => segments.min()?.into_any(),
            Self::Max => segments.max()?.into_any(),
            Self::ArgMin => segments.argmin()?.into_any(),
            Self::ArgMax => segments.argmax()?.into_any(),
        };
        download(results.view())
    }

    fn model(self, dtype: DType, values: &[Scalar]) -> Scalar {
        let reduction = match self {
            Self::Sum => Reduction::Sum,
            Self::Mean => Reduction::Mean,
            Self::Variance => Reduction::Variance { ddof: 1.0 },
            Self::Min => Reduction::Min,
            Self::Max => Reduction::Max,
            Self::ArgMin => Reduction::ArgMin,
            Self::ArgMax => Reduction::ArgMax,
        };
        reduced(reduction, dtype, values)
    }
}

/// Elements for views of any shape, on the host and on both devices.
struct Pool {
    op: Op,
    dtype: DType,
    values: Vec<Scalar>,
    arrays: Pair<AnyArray>,
}

impl Pool {
    /// Awkward values come first, so that some segments have them and others do not. The rest has many ties.
    fn new(cx: &Context, op: Op, dtype: DType, len: usize) -> Outcome<Self> {
        let mut noise = cx.noise();
        let (mut values, terms) = (noise.mixed(dtype, 150), noise.terms(dtype, 1500));
        values.extend((values.len()..len).map(|_| terms[noise.below(terms.len())]));
        let arrays = cx.on_both(|device| upload(device, dtype, &values))?;
        Ok(Self { op, dtype, values, arrays })
    }

    fn along(&self, cx: &Context, shape: &[usize], placement: Placement, axis: usize) -> Outcome {
        let window = placement.of(shape);
        let values = window.indices().map(|&index| self.values[index]);
        let model = |lane: ArrayView1<'_, Scalar>| self.op.model(self.dtype, &lane.to_vec());
        let expected: Vec<_> = values.lanes(Axis(axis)).into_iter().map(model).collect();
        cx.expect_from(
            format_args!("{shape:?} along {axis}"),
            &self.arrays,
            &expected,
            |pool| with_ordered!(self.dtype, T => self.op.apply(window.view(pool)?.into_typed::<T>()?.along(axis)?)),
        )
    }

    fn ragged(&self, cx: &Context, first: usize, lengths: &[usize], placement: Placement) -> Outcome {
        let mut offsets = vec![first];
        lengths.iter().for_each(|len| offsets.push(offsets[offsets.len() - 1] + len));
        let window = placement.of(&[offsets[lengths.len()] + first]);
        let values = window.read(&self.values);
        let expected: Vec<_> =
            offsets.windows(2).map(|ends| self.op.model(self.dtype, &values[ends[0]..ends[1]])).collect();
        cx.expect_from("ragged", &self.arrays, &expected, |pool| {
            let (vector, offsets) =
                (window.view(pool)?.into_dimensionality::<Ix1>()?, pool.device().offsets(&offsets)?);
            with_ordered!(self.dtype, T => self.op.apply(vector.into_typed::<T>()?.segments(&offsets)?))
        })
    }
}

fn each_kind(cx: &Context, op: Op, dtype: DType) -> Outcome {
    let pool = Pool::new(cx, op, dtype, 40_000)?;
    pool.along(cx, &[300, 3], Placement::C_ORDER, 1)?;
    pool.along(cx, &[4100, 8], Placement::C_ORDER, 0)?;
    pool.ragged(cx, 0, &[1, 2, 0, 3, 5, 8, 131, 9000, 0, 4096, 33], Placement::C_ORDER)
}

fn many_lengths(cx: &Context, op: Op, placement: Placement) -> Outcome {
    let pool = Pool::new(cx, op, DType::F32, 300_000)?;
    let few = [4, 7, 32, 127, 1000, 4097, 8192];
    let lengths = if cx.compiles() && op != Op::Sum { &few } else { LENGTHS };
    lengths.iter().try_for_each(|&len| pool.along(cx, &[(70_001 / len).min(600) * 4, len], placement, 1))
}

fn any_axis(cx: &Context, op: Op) -> Outcome {
    let pool = Pool::new(cx, op, DType::F32, 600_000)?;
    let shapes = any_shape().prop_filter("there must be an axis", |shape| !shape.is_empty());
    cx.for_all(6, (shapes, Placement::any(), 0..12_usize).boxed(), |(shape, placement, axis)| {
        pool.along(cx, shape, *placement, axis % shape.len())
    })
}

fn any_offsets(cx: &Context, op: Op) -> Outcome {
    let pool = Pool::new(cx, op, DType::F32, 1_200_000)?;
    // Each mean length gets another kernel on a GPU, and each must cope with the odd long segment.
    let mut noise = cx.noise();
    for longest in [6, 14, 30, 60, 120, 250, 3000].into_iter().filter(|_| matches!(op, Op::Sum | Op::ArgMin)) {
        let mut lengths: Vec<_> = (0..100_000 / longest).map(|_| noise.below(longest)).collect();
        lengths[7..12].copy_from_slice(&[longest + 3, 129, 1024, 1025, 4096]);
        pool.ragged(cx, 1, &lengths, Placement::C_ORDER)?;
    }
    let len = prop_oneof![4 => 0..6_usize, 4 => 0..140_usize, 1 => 4090..4100_usize, 1 => 0..9000_usize];
    let cases = (0..5_usize, prop::collection::vec(len, 0..40), Placement::any()).boxed();
    cx.for_all(6, cases, |(first, lengths, placement)| pool.ragged(cx, *first, lengths, *placement))
}

fn whole_views(cx: &Context) -> Outcome {
    let pool = Pool::new(cx, Op::ArgMin, DType::I16, 600_000)?;
    let shapes = any_shape().prop_filter("there must be an element", |shape| !shape.contains(&0));
    cx.for_all(5, (shapes, Placement::any()).boxed(), |(shape, placement)| {
        let window = placement.of(shape);
        let expected =
            [Op::ArgMin, Op::ArgMax].map(|op| op.model(DType::I16, &window.read(&pool.values)).cast::<i64>());
        cx.expect_from("argmin and argmax", &pool.arrays, &expected, |pool| {
            let view = window.view(pool)?.into_typed::<i16>()?;
            Ok(vec![view.argmin()?.item()?, view.argmax()?.item()?])
        })
    })
}

fn three_levels(cx: &Context) -> Outcome {
    let mut noise = cx.noise();
    let mut values: Vec<_> = (0..THREE_LEVELS + 2).map(|_| noise.term() as f32).collect();
    (values[THREE_LEVELS - 9000], values[THREE_LEVELS - 1]) = (500.0, 500.0);
    let (arrays, sum) = (cx.on_both(|device| device.borrow(&values))?, order::sum(&values[2..]));
    let expected = [values[0] + values[1], 0.0, sum, sum, sum, (f64::from(sum) / THREE_LEVELS as f64) as f32];
    cx.expect_from("sums", &arrays, &expected, |all| {
        let (offsets, long) = (all.device().offsets(&[0, 2, 2, all.len()])?, all.slice(s![2..])?);
        let whole = long.chunks(THREE_LEVELS)?;
        let parts = [
            all.segments(&offsets)?.sum()?.to_vec()?,
            long.sum()?.to_vec()?,
            whole.sum()?.to_vec()?,
            whole.mean()?.to_vec()?,
        ];
        Ok(parts.concat())
    })?;
    let first = THREE_LEVELS as i64 - 9000;
    cx.expect_from("argmax", &arrays, &[first, first - 2], |all| {
        let offsets = all.device().offsets(&[2, all.len()])?;
        Ok(vec![all.argmax()?.item()?, all.segments(&offsets)?.argmax()?.item()?])
    })
}

fn known_values(cx: &Context) -> Outcome {
    const INF: f32 = f32::INFINITY;
    let expected = [[3.0, 0.0, 3.0], [1.5, f32::NAN, 3.0], [1.0, INF, 3.0], [2.0, -INF, 3.0]].concat();
    cx.expect("an empty segment", &expected, |device| {
        let (values, offsets) = (device.upload(&[1.0_f32, 2.0, 3.0])?, device.offsets(&[0, 2, 2, 3])?);
        let parts = values.segments(&offsets)?;
        Ok([parts.sum()?.to_vec()?, parts.mean()?.to_vec()?, parts.min()?.to_vec()?, parts.max()?.to_vec()?].concat())
    })?;
    cx.expect("ties, zeros and NaNs", &[[0, 1, 1, 0], [1, 0, 1, 0]].concat(), |device| {
        let values = device.upload(&[1.0_f32, 7.0, 7.0, 0.0, -0.0, -0.0, -INF, -f32::NAN, f32::NAN, INF, INF, INF])?;
        Ok([values.chunks(3)?.argmin()?.to_vec()?, values.chunks(3)?.argmax()?.to_vec()?].concat())
    })?;
    cx.expect("no columns", &[-1_i64, -1, i64::MAX, i64::MAX], |device| {
        let matrix = device.zeros::<i64, _>((2, 0))?;
        Ok([matrix.along(1)?.argmax()?.to_vec()?, matrix.along(1)?.min()?.to_vec()?, matrix.along(0)?.sum()?.to_vec()?]
            .concat())
    })?;
    cx.expect("a broadcast", &[3.0_f32, 3.0, 2.0, 4.0, 2.0, 2.0, 1.0, 2.0], |device| {
        let row = device.upload(&[1.0_f32, 2.0])?;
        let matrix = row.broadcast((2, 2))?;
        let (rows, columns) = (matrix.along(1)?, matrix.along(0)?);
        Ok([rows.sum()?.to_vec()?, columns.sum()?.to_vec()?, rows.max()?.to_vec()?, columns.max()?.to_vec()?].concat())
    })
}

fn huge(cx: &Context) -> Outcome {
    const LEN: usize = (1 << 32) + 6;
    let mut values = cx.device().zeros::<u8, _>(LEN)?;
    values.slice_mut(s![-2..])?.assign(7)?;
    cx.same("argmax", &values.argmax()?.to_vec()?, &[LEN as i64 - 2])?;
    cx.same("halves", &values.chunks(LEN / 2)?.sum()?.to_vec()?, &[0, 14])?;
    let offsets = cx.device().offsets(&[1, LEN - 1, LEN])?;
    cx.same("ragged", &values.segments(&offsets)?.argmax()?.to_vec()?, &[LEN as i64 - 3, 0])?;
    cx.same("gather", &values.gather(0, &cx.device().indices(&[LEN - 1, 5])?)?.to_vec()?, &[7, 0])
}
