//! Convolution with any array of weights.

use ndarray::{ArrayViewD, AsArray, Dimension};

use super::arithmetic::{number, stored_as, weighted, working_type};
use super::border::Border;
use super::window::{Lean, Windows, checked_size};
use crate::access::Access;
use crate::graph::Graph;
use crate::{AnyArray, AnyView, Array, ArrayBase, Result};

/// The weights that one pass takes. A complex product has several steps.
const MOST_IN_PASS: [usize; 2] = [128, 32];

impl<S: Access, T, D> ArrayBase<S, T, D> {
    /// SciPy's `convolve`, over as many of the last axes as the weights have. A weight of 0 reads nothing.
    ///
    /// Each result is one chain of fused multiply-adds, from the last weight to the first. Halves are summed in f32.
    /// Integers are summed in f64, and give the nearest integer of their type.
    pub fn convolve_dense<'w, E: Dimension>(
        &self,
        weights: impl AsArray<'w, f64, E>,
        border: Border,
    ) -> Result<Array<T, D>> {
        convolved(self.view().into_any(), weights.into().into_dyn(), border).map(Array::retyped)
    }
}

fn convolved(source: AnyView<'_>, weights: ArrayViewD<'_, f64>, border: Border) -> Result<AnyArray> {
    let size = checked_size("convolve", source.shape(), weights.shape())?;
    if source.is_empty() {
        return source.to_array();
    }
    let (windows, dtype) = (Windows::new(&source, size, Lean::Ahead, border)?, working_type(source.dtype()));
    let mut taps = Vec::from_iter(weights.iter().zip((0..weights.len()).rev()).filter(|(weight, _)| **weight != 0.0));
    taps.reverse();
    let mut sum = number(0.0, dtype).stretched(source.shape());
    for (pass, taps) in taps.chunks(MOST_IN_PASS[usize::from(dtype.is_complex())]).enumerate() {
        if pass > 0 {
            sum = Graph::owned::<crate::Untyped, ndarray::IxDyn>(sum.eval()?);
        }
        for &(&weight, index) in taps {
            sum = weighted(Graph::view(windows.member(index)).cast(dtype)?, number(weight, dtype), sum)?;
        }
    }
    stored_as(sum, source.dtype())?.eval_on(source.device())
}
