//! Joining arrays along an axis.

use ndarray::{Dimension, IxDyn};

use crate::error::{Result, bail};
use crate::graph::Graph;
use crate::layout::{Shape, ShapeText};
use crate::{AnyArray, Array, Device, IntoExpr};

/// A new array of the parts, one after another along an axis that they have. Their other lengths must be equal.
///
/// A part is an array, a view or an expression, which is computed straight into its place.
#[doc(alias = "concatenate", alias = "cat")]
pub fn concat<'a, T, P: IntoExpr<'a, T>>(axis: usize, parts: impl IntoIterator<Item = P>) -> Result<Array<T, P::Dim>> {
    let parts = graphs("concat", parts)?;
    let device = device_of(&parts)?;
    Graph::concat(axis, parts, &device).map(Array::retyped)
}

impl Graph<'_> {
    /// There is at least one part, and all have one type.
    pub(crate) fn concat(axis: usize, parts: Vec<Self>, device: &Device) -> Result<AnyArray> {
        let mut shape = Shape::from_slice(parts[0].shape());
        if axis >= shape.len() {
            bail!(OutOfRange, "concat: shape {} has no axis {axis}; `stack` adds one", ShapeText(&shape));
        }
        check_shapes("concat", &parts, Some(axis))?;
        // An overflow is left for the allocation to refuse.
        shape[axis] = parts.iter().fold(0, |sum, part| part.shape()[axis].saturating_add(sum));
        let mut result = device.uninit(parts[0].dtype(), &shape)?;
        let mut rest = result.layout.clone();
        for part in parts {
            rest.shape[axis] = part.shape()[axis];
            result.view_mut_as::<IxDyn>(rest.clone()).store(part, None)?;
            rest.offset += rest.shape[axis] as isize * rest.strides[axis];
        }
        Ok(result)
    }
}

/// A new array of the parts, which have one shape, along a new axis: `stack(0, [&a, &b])` has the rows `a` and `b`.
///
/// A part is an array, a view or an expression, which is computed straight into its place.
pub fn stack<'a, T, P: IntoExpr<'a, T>>(
    axis: usize,
    parts: impl IntoIterator<Item = P>,
) -> Result<Array<T, <P::Dim as Dimension>::Larger>> {
    let parts = graphs("stack", parts)?;
    let mut shape = Shape::from_slice(parts[0].shape());
    if axis > shape.len() {
        bail!(
            OutOfRange,
            "stack: the new axis of parts of shape {} is 0 to {}, not {axis}",
            ShapeText(&shape),
            shape.len()
        );
    }
    check_shapes("stack", &parts, None)?;
    shape.insert(axis, parts.len());
    let mut result = device_of(&parts)?.uninit(parts[0].dtype(), &shape)?;
    for (index, part) in parts.into_iter().enumerate() {
        result.view_mut_as::<IxDyn>(result.layout.indexed(axis, index)?).store(part, None)?;
    }
    Ok(result)
}

/// There is at least one, and all have one type.
fn graphs<'a, T>(operation: &str, parts: impl IntoIterator<Item: IntoExpr<'a, T>>) -> Result<Vec<Graph<'a>>> {
    let parts = parts.into_iter().map(|part| part.into_expr().into_graph()).collect::<Result<Vec<_>>>()?;
    let Some(dtype) = parts.first().map(Graph::dtype) else { bail!(Empty, "{operation}: there are no parts") };
    if let Some(index) = parts.iter().position(|part| part.dtype() != dtype) {
        bail!(Type, "{operation}: part 0 holds {dtype}, but part {index} holds {}; `cast` one", parts[index].dtype());
    }
    Ok(parts)
}

fn check_shapes(operation: &str, parts: &[Graph<'_>], free_axis: Option<usize>) -> Result<()> {
    let first = parts[0].shape();
    let fits = |shape: &[usize]| {
        shape.len() == first.len() && (0..first.len()).all(|axis| Some(axis) == free_axis || shape[axis] == first[axis])
    };
    let Some(index) = parts.iter().position(|part| !fits(part.shape())) else { return Ok(()) };
    let rule = free_axis.map_or("they must be equal".to_owned(), |axis| format!("only axis {axis} may differ"));
    let (first, other) = (ShapeText(first), ShapeText(parts[index].shape()));
    bail!(Shape, "{operation}: part 0 has shape {first}, but part {index} has shape {other}; {rule}")
}

/// That of the first part that reads an array.
fn device_of(parts: &[Graph<'_>]) -> Result<Device> {
    let Some(device) = parts.iter().find_map(|part| part.device().ok()) else {
        bail!(InvalidArgument, "no part reads an array, so the result has no device; give one to `Device::eval` first");
    };
    Ok(device.clone())
}
