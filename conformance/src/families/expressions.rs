//! Random trees of operations over views, broadcasts, numbers, coordinates and the destination itself.

use proptest::prelude::*;
use twinpath_core::{AnyView, DType, Expr, IntoExpr, Result, Scalar, coordinate, with_ordered};

use crate::check::{Checklist, Context, Outcome};
use crate::model::{Op, Operable, widened};
use crate::values::{download, upload};
use crate::window::{Placement, RANK, any_shape};

pub(super) fn plan(plan: &mut Checklist) {
    for &dtype in DType::ORDERED {
        // In several checks, so that their compiles overlap.
        for part in 0..if dtype == DType::F32 { 4 } else { 1 } {
            plan.add(format!("{dtype} trees, part {part}"), move |cx| {
                cx.for_all(4, any_case(dtype), |case| run(cx, dtype, case))
            });
        }
    }
}

const INPUTS: usize = 3;
const NUMBERS: usize = 3;

#[derive(Clone, Debug)]
enum Tree {
    Input(usize),
    Number(usize),
    /// The element that is being overwritten.
    Old,
    /// Along this axis, modulo the rank.
    Coordinate(usize),
    Apply(Op, Box<[Tree; 3]>),
}

#[derive(Clone, Debug)]
struct Case {
    tree: Tree,
    shape: Vec<usize>,
    destination: Placement,
    /// Each input, with the axes along which it is broadcast.
    inputs: [(Placement, [bool; RANK]); INPUTS],
}

fn any_case(dtype: DType) -> BoxedStrategy<Case> {
    let leaf = prop_oneof![
        6 => (0..INPUTS).prop_map(Tree::Input),
        2 => (0..NUMBERS).prop_map(Tree::Number),
        2 => Just(Tree::Old),
        1 => (0..RANK).prop_map(Tree::Coordinate),
    ];
    let apply = move |operand: BoxedStrategy<Tree>| {
        (prop::sample::select(Op::all(dtype)), prop::array::uniform(operand))
            .prop_map(|(op, operands)| Tree::Apply(op, Box::new(operands)))
    };
    let tree = apply(leaf.prop_recursive(3, 24, 3, apply).boxed());
    let inputs = prop::array::uniform((Placement::any(), prop::array::uniform(prop::bool::weighted(0.2))));
    (tree, any_shape(), Placement::any(), inputs)
        .prop_map(|(tree, shape, destination, inputs)| Case { tree, shape, destination, inputs })
        .boxed()
}

fn run(cx: &Context, dtype: DType, case: &Case) -> Outcome {
    let (mut noise, shape) = (cx.noise(), &case.shape[..]);
    let destination = case.destination.of(shape);
    let windows = case.inputs.map(|(placement, is_broadcast)| {
        placement.of(&shape.iter().zip(is_broadcast).map(|(&len, one)| if one { 1 } else { len }).collect::<Vec<_>>())
    });
    let numbers = noise.terms(dtype, NUMBERS);
    let before = noise.mixed(dtype, destination.pool_len());
    let source = noise.mixed(dtype, windows.iter().map(|window| window.pool_len()).max().unwrap_or(0));

    let inputs = windows.each_ref().map(|window| {
        let indices = window.indices();
        indices.broadcast(shape).expect("the shapes fit").iter().map(|&index| source[index]).collect::<Vec<_>>()
    });
    let old = destination.read(&before);
    let value_at = |position: usize| {
        let leaf = |leaf: &Tree| match *leaf {
            Tree::Input(index) => inputs[index][position],
            Tree::Number(index) => numbers[index],
            Tree::Coordinate(axis) if !shape.is_empty() => {
                let axis = axis % shape.len();
                let index = position / shape[axis + 1..].iter().product::<usize>() % shape[axis];
                Scalar::I64(index as i64).cast_to(dtype)
            }
            _ => old[position],
        };
        case.tree.fold(&|tree| widened(leaf(tree)), &|op, operands| op.value(dtype, operands)).cast_to(dtype)
    };
    let after = destination.written(&before, &(0..old.len()).map(value_at).collect::<Vec<_>>());

    cx.expect("the destination's pool", &after, |device| {
        let (source, mut pool) = (upload(device, dtype, &source)?, upload(device, dtype, &before)?);
        let views = windows.iter().map(|window| window.view(&source)).collect::<Result<Vec<_>>>()?;
        destination.write(&mut pool, &|view| {
            with_ordered!(dtype, T => view.into_typed::<T>()?.update(|old| build(case, &views, &numbers, &old)))
        })?;
        download(pool.view())
    })
}

fn build<'a, T: Operable>(case: &Case, views: &'a [AnyView<'a>], numbers: &[Scalar], old: &Expr<'a, T>) -> Expr<'a, T> {
    let leaf = |leaf: &Tree| match *leaf {
        Tree::Input(index) => views[index].cast::<T>(),
        Tree::Number(index) => numbers[index].cast::<T>().into_expr().into_dyn(),
        Tree::Coordinate(axis) if !case.shape.is_empty() => coordinate(&case.shape[..], axis % case.shape.len()).cast(),
        _ => old.clone(),
    };
    case.tree.fold(&leaf, &T::apply)
}

impl Tree {
    fn fold<V>(&self, leaf: &dyn Fn(&Self) -> V, apply: &dyn Fn(Op, [V; 3]) -> V) -> V {
        match self {
            Self::Apply(op, operands) => apply(*op, operands.each_ref().map(|operand| operand.fold(leaf, apply))),
            _ => leaf(self),
        }
    }
}
