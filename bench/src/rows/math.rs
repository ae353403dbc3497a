//! Each math function, into an existing array. `peers/math.py` gives its operands the same ranges.

use twinpath::backend::Function;
use twinpath::graph::Graph;
use twinpath::ndarray::Ix1;
use twinpath::{Component, Expr, Scalar, cast, s};

use crate::harness::{Bench, Outcome, check};

/// The range of the first operand. That of a second is -4 to 4.
const FUNCTIONS: [(&str, [f64; 2]); 5] = [
    ("exp expm1 sigmoid sin cos tan atan sinh cosh tanh asinh erf erfc round", [-4.0, 4.0]),
    ("atan2 hypot logaddexp remainder floor_divide", [-4.0, 4.0]),
    ("sqrt log log1p log2 log10 pow", [0.01, 8.0]),
    ("asin acos atanh", [-0.99, 0.99]),
    ("acosh", [1.0, 9.0]),
];

pub(super) fn run(bench: &Bench) -> Outcome {
    for (names, range) in FUNCTIONS {
        for name in names.split(' ') {
            let function = Function::named(name).ok_or(name)?;
            time::<f32>(bench, function, range)?;
            time::<f64>(bench, function, range)?;
        }
    }
    Ok(())
}

fn time<T: Component>(bench: &Bench, function: Function, range: [f64; 2]) -> Outcome {
    let (row, len) = (format!("math/{}-{}", function.name(), T::DTYPE), if bench.is_gpu() { 1 << 26 } else { 1 << 22 });
    if !bench.wants(&row) {
        return Ok(());
    }
    let uniform = |[low, high]: [f64; 2], seed| bench.device.uniform(len, cast::<_, T>(low)..cast(high), seed);
    let (arrays, mut out) = ([uniform(range, 1)?, uniform([-4.0, 4.0], 2)?], bench.device.zeros::<T, _>(len)?);
    let operands = &arrays[..function.operands()];
    let expr = || Expr::<T, Ix1>::new(Graph::apply(function, operands.iter().map(|array| Graph::view(array.view()))));

    out.assign(expr())?;
    let some = s![..;4099];
    let host = operands.iter().map(|array| array.slice(some)?.to_vec()).collect::<Result<Vec<_>, _>>()?;
    let results: Vec<Option<Scalar>> = out.slice(some)?.to_vec()?.into_iter().map(|value| Some(value.into())).collect();
    check(&row, &results, |at| function.evaluate(&host.iter().map(|all| all[at].into()).collect::<Vec<_>>()).ok())?;
    bench.time(&row, (operands.len() + 1) * len * size_of::<T>(), &mut [("twinpath", &mut || out.assign(expr()))])
}
