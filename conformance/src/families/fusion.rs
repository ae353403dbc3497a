//! Reductions inside expressions. Fused, they give the bits of each reduction evaluated by itself.

use proptest::prelude::*;
use twinpath_core::backend::{BinaryOp, UnaryOp};
use twinpath_core::graph::{Axes, Graph, Reduction};
use twinpath_core::ndarray::NewAxis;
use twinpath_core::{AnyArray, AnyView, DType, Device, Expr, Matrix, Result, Scalar, f16, s};

use super::axes::REDUCTIONS;
use crate::check::{Checklist, Context, Outcome};
use crate::values::{download, upload};
use crate::window::{Placement, RANK, any_shape};

/// Lengths of rows that reach each way in which a backend may hold one, and some that it cannot hold.
const WIDTHS: [usize; 14] = [2, 7, 8, 24, 50, 100, 333, 768, 2000, 4096, 4100, 12_345, 50_000, 140_000];

pub(super) fn plan(plan: &mut Checklist) {
    for (part, dtype) in
        [DType::F32, DType::F32, DType::F32, DType::F32, DType::F64, DType::F64].into_iter().enumerate()
    {
        plan.add(format!("{dtype} programs, part {part}"), move |cx| {
            cx.for_all(6, any_case(), |case| run(cx, dtype, case))
        });
    }
    for width in WIDTHS {
        plan.add(format!("rows of {width}"), move |cx| rows(cx, width));
    }
    for axes in [2, 5, 16, 40] {
        plan.add(format!("the nearest centre in {axes} dimensions"), move |cx| nearest(cx, axes));
    }
    plan.add("known values", known_values);
    plan.add("in place", in_place);
}

#[derive(Clone, Debug)]
enum Tree {
    Input(usize),
    Coordinate(usize),
    Tanh(Box<Tree>),
    Binary(BinaryOp, Box<[Tree; 2]>),
    /// Over the case's usual axes, or over its others.
    Reduce(Reduction, bool, Box<Tree>),
}

#[derive(Clone, Debug)]
struct Case {
    tree: Tree,
    shape: Vec<usize>,
    axes: [[bool; RANK]; 2],
    /// The last input is broadcast along the usual axes.
    placements: [Placement; 3],
}

fn any_case() -> BoxedStrategy<Case> {
    let leaf = prop_oneof![8 => (0..3_usize).prop_map(Tree::Input), 1 => (0..RANK).prop_map(Tree::Coordinate)];
    let binary = |operands: BoxedStrategy<[Tree; 2]>| {
        let ops = prop::sample::select(&[BinaryOp::Add, BinaryOp::Sub, BinaryOp::Mul, BinaryOp::Max][..]);
        (ops, operands).prop_map(|(op, operands)| Tree::Binary(op, Box::new(operands)))
    };
    let reduce = |values: BoxedStrategy<Tree>| {
        (prop::sample::select(&REDUCTIONS[..]), prop::bool::weighted(0.2), values)
            .prop_map(|(reduction, others, values)| Tree::Reduce(reduction, others, Box::new(values)))
    };
    let part = leaf.prop_recursive(4, 12, 2, move |part| {
        prop_oneof![
            1 => part.clone().prop_map(|operand| Tree::Tanh(Box::new(operand))),
            2 => binary(prop::array::uniform(part.clone()).boxed()),
            3 => binary((part.clone(), reduce(part.clone())).prop_map(Into::into).boxed()),
            1 => reduce(part),
        ]
    });
    let tree = binary((part.clone(), reduce(part.boxed())).prop_map(Into::into).boxed());
    let placements = prop_oneof![Just([Placement::C_ORDER; 3]), prop::array::uniform(Placement::any())];
    let shapes = any_shape().prop_filter("a reduction needs values", |shape| !shape.contains(&0));
    (tree, shapes, any::<[[bool; RANK]; 2]>(), placements)
        .prop_map(|(tree, shape, axes, placements)| Case { tree, shape, axes, placements })
        .boxed()
}

impl Case {
    /// With a device, each reduction's values and results are stored there.
    fn graph<'a>(&self, tree: &Tree, inputs: &[AnyView<'a>], apart: Option<&Device>) -> Result<Graph<'a>> {
        let stored = |graph: Graph<'a>| match apart {
            Some(device) => graph.eval_on(device).map(|array: AnyArray| Graph::owned(array)),
            None => Ok(graph),
        };
        let (dtype, graph) = (inputs[0].dtype(), |tree| self.graph(tree, inputs, apart));
        match tree {
            Tree::Coordinate(axis) if !self.shape.is_empty() => {
                Graph::coordinate(&self.shape, axis % self.shape.len())?.cast(dtype)
            }
            Tree::Input(index) | Tree::Coordinate(index) => Ok(Graph::view(inputs[index % inputs.len()].clone())),
            Tree::Tanh(operand) => graph(operand)?.unary(UnaryOp::Tanh),
            Tree::Binary(op, operands) => graph(&operands[0])?.binary(*op, graph(&operands[1])?),
            Tree::Reduce(reduction, others, values) => {
                let axes: Vec<_> =
                    (0..self.shape.len()).filter(|&axis| self.axes[usize::from(*others)][axis]).collect();
                stored(stored(graph(values)?)?.reduce(*reduction, &Axes::from(&axes[..]).kept(true))?)?.cast(dtype)
            }
        }
    }
}

fn run(cx: &Context, dtype: DType, case: &Case) -> Outcome {
    let by_row: Vec<_> =
        case.shape.iter().zip(case.axes[0]).map(|(&len, is_folded)| if is_folded { 1 } else { len }).collect();
    let windows: Vec<_> =
        case.placements.iter().zip([&case.shape, &case.shape, &by_row]).map(|(own, shape)| own.of(shape)).collect();
    let mut noise = cx.noise();
    let pools: Vec<_> = windows.iter().map(|window| noise.terms(dtype, window.pool_len())).collect();
    let evaluate = |device: &Device, is_fused: bool| {
        let pools = pools.iter().map(|pool| upload(device, dtype, pool)).collect::<Result<Vec<_>>>()?;
        let inputs = windows.iter().zip(&pools).map(|(window, pool)| window.view(pool)).collect::<Result<Vec<_>>>()?;
        let result: AnyArray = case.graph(&case.tree, &inputs, (!is_fused).then_some(device))?.eval_on(device)?;
        download(result.view())
    };
    cx.expect("the fused program", &evaluate(&cx.devices[1], false)?, |device| evaluate(device, true))
}

/// Softmax and layer norm, against the same in separate passes, and against f64.
fn rows(cx: &Context, width: usize) -> Outcome {
    let (count, mut noise) = ((20_000 / width).max(2) + 1, cx.noise());
    let values: Vec<f32> = (0..count * width).map(|_| (noise.term() / 16.0) as f32).collect();
    let inputs = cx.on_both(|device| device.upload(&values)?.into_shape((count, width)))?;
    let x = &inputs[1];
    let powers = (x - x.over(1).keep().max().eval()?).exp().eval()?;
    let softmax = (&powers / powers.over(1).keep().sum().eval()?).eval()?.into_vec()?;
    cx.expect_from("softmax", &inputs, &softmax, |x| x.softmax(1).eval()?.into_vec())?;
    cx.expect_from("softmax down columns", &inputs, &softmax, |x| x.transpose()?.softmax(0).eval()?.t().to_vec())?;

    let centred = (x - x.over(1).keep().mean().eval()?).eval()?;
    let variances = (&centred * &centred).over(1).keep().mean().eval()?;
    let normed = (&centred / (&variances + 1e-5).sqrt() * x.row(0)? + x.row(1)?).eval()?.into_vec()?;
    cx.expect_from("layer norm", &inputs, &normed, |x| {
        (x.layer_norm(1, 1e-5) * x.row(0)? + x.row(1)?).eval()?.into_vec()
    })?;

    let scores = (x.over(1).argmax().eval()?.cast::<f32>() + x.over(1).std(1).eval()?).eval()?.into_vec()?;
    cx.expect_from("a result for each row", &inputs, &scores, |x| {
        (x.over(1).argmax().cast::<f32>() + x.over(1).std(1)).eval()?.into_vec()
    })?;

    let row: Vec<f64> = values[..width].iter().map(|&value| value.into()).collect();
    let total: f64 = row.iter().map(|value| value.exp()).sum();
    let logs =
        cx.agree("logsumexp", |device| device.upload(&values[..width])?.over(0).logsumexp().eval()?.into_vec())?;
    cx.close("logsumexp", logs[0].into(), total.ln(), 4e-6)?;
    cx.close("softmax", softmax[0].into(), row[0].exp() / total, 4e-6 * row[0].exp() / total)?;
    let mean = row.iter().sum::<f64>() / width as f64;
    let variance = row.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / width as f64;
    cx.close(
        "layer norm",
        normed[0].into(),
        (row[0] - mean) / (variance + 1e-5).sqrt() * row[0] + f64::from(values[width]),
        2e-5,
    )
}

fn nearest(cx: &Context, axes: usize) -> Outcome {
    let (points, centres, mut noise) = (1500, 33, cx.noise());
    let values: Vec<f32> = (0..(points + centres) * axes).map(|_| noise.term() as f32).collect();
    let (of_points, of_centres) = values.split_at(points * axes);
    let nearest_to = |point: &[f32]| {
        let squares = |centre: &[f32]| point.iter().zip(centre).map(|(a, b)| (a - b) * (a - b)).collect::<Vec<_>>();
        let distances = of_centres.chunks(axes).map(|centre| twinpath_core::backend::order::sum(&squares(centre)));
        distances.zip(0_i64..).min_by(|a, b| a.0.total_cmp(&b.0)).map_or(-1, |(_, index)| index)
    };
    cx.expect("the nearest", &of_points.chunks(axes).map(nearest_to).collect::<Vec<_>>(), |device| {
        let all = device.upload(&values)?.into_shape((points + centres, axes))?;
        let difference = all.slice(s![..points, NewAxis, ..])? - all.slice(s![points.., ..])?;
        (&difference * &difference).over(2).sum().over(1).argmin().eval()?.into_vec()
    })
}

fn known_values(cx: &Context) -> Outcome {
    const INF: f32 = f32::INFINITY;
    cx.expect("softmax", &[0.5_f32, 0.5, 0.0], |device| {
        device.upload(&[1000.0, 1000.0, -INF])?.softmax(0).eval()?.to_vec()
    })?;
    cx.expect("log_softmax", &[0.0_f32, -2000.0], |device| {
        device.upload(&[1000.0, -1000.0])?.log_softmax(-1).eval()?.to_vec()
    })?;
    cx.expect("logsumexp", &[-INF, INF, 1e30, -INF], |device| {
        let mut logs =
            device.upload(&[[-INF, -INF], [INF, 1.0], [1e30, -1e30]])?.over(1).logsumexp().eval()?.to_vec()?;
        logs.push(device.zeros::<f32, _>(0)?.over(0).logsumexp().eval()?.item()?);
        Ok(logs)
    })?;
    // Rounding the steps to f16 would give an infinite variance.
    let halves = [-1000.0, 1000.0].map(f16::from_f32);
    cx.expect("layer norm of halves", &[-1.0, 1.0].map(|value| Scalar::F16(f16::from_f32(value))), |device| {
        download(device.upload(&halves)?.layer_norm(0, 0.0).eval()?.view().into_any())
    })?;
    cx.expect("sums of nothing, within an expression", &[1.0_f32, 1.0], |device| {
        (device.zeros::<f32, _>((2, 0))?.over(1).sum() + 1.0).eval()?.to_vec()
    })
}

/// A reduction within an update reads the old values, wherever they lie.
fn in_place(cx: &Context) -> Outcome {
    type Change = for<'a> fn(Expr<'a, f32, twinpath_core::ndarray::Ix2>) -> Expr<'a, f32>;
    let changes: [Change; 3] = [
        |x| x.softmax(1).into_dyn(),
        |x| &x - x.clone().over(1).sum() * x.clone().over(0).keep().max(),
        |x| (&x / x.clone().over(..).std(0)).into_dyn(),
    ];
    let mut noise = cx.noise();
    let values: Vec<f32> = (0..300 * 300).map(|_| noise.unit() as f32).collect();
    let matrix = |device: &Device| -> Result<Matrix<f32>> { device.upload(&values)?.into_shape((300, 300)) };
    for change in changes {
        let expected = change(matrix(&cx.devices[1])?.cast()).eval()?.into_vec()?;
        cx.expect("an update", &expected, |device| {
            let mut x = matrix(device)?;
            x.update(change).and_then(|()| x.into_vec())
        })?;
    }
    let expected = matrix(&cx.devices[1])?.matvec(&cx.devices[1].upload(&values[..300])?)?.into_vec()?;
    cx.expect("a vector times a matrix", &expected, |device| {
        let (matrix, mut vector) = (matrix(device)?, device.upload(&values[..300])?);
        vector.update(|vector| (&matrix * vector).over(1).sum()).and_then(|()| vector.into_vec())
    })
}
