//! The weights of a separable convolution.

use crate::error::{Result, bail};
use crate::ir::UnaryOp;
use crate::limits::MAX_WEIGHTS;

/// A filter that is the product of three lists of weights, one for each of z, y and x.
///
/// Applying it is SciPy's `convolve1d` along each axis, with that function's defaults: past an edge the data is
/// mirrored, as in `c b a | a b c | c b a`.
#[derive(Clone, Debug, PartialEq)]
pub struct SeparableFilter {
    /// Reversed, so that they run in the direction of the data.
    pub(super) taps: [Vec<f64>; 3],
}

impl SeparableFilter {
    /// A filter from its weights along z, y and x. `&[1.0]` leaves an axis alone.
    pub fn new(weights: [&[f64]; 3]) -> Result<Self> {
        for (axis, weights) in ["z", "y", "x"].into_iter().zip(weights) {
            if weights.is_empty() {
                bail!(InvalidArgument, "convolve: there are no weights along {axis}; [1.0] leaves an axis alone");
            }
            if weights.len() > MAX_WEIGHTS {
                bail!(TooLarge, "convolve: an axis may have {MAX_WEIGHTS} weights, but {axis} has {}", weights.len());
            }
            if let Some(weight) = weights.iter().find(|weight| !weight.is_finite()) {
                bail!(InvalidArgument, "convolve: weights must be finite, but one along {axis} is {weight}");
            }
        }
        Ok(Self { taps: weights.map(|weights| weights.iter().rev().copied().collect()) })
    }

    /// The Gaussian of SciPy's `gaussian_filter`, which ends at 4σ. `sigma` is in voxels along z, y and x, and 0
    /// leaves an axis alone.
    pub fn gaussian(sigma: [f64; 3]) -> Result<Self> {
        Self::gaussian_until(sigma, 4.0)
    }

    /// The same, ending at another multiple of σ: SciPy's `truncate`.
    pub fn gaussian_until(sigma: [f64; 3], truncate: f64) -> Result<Self> {
        let [z, y, x] = sigma.map(|sigma| gaussian_weights(sigma, truncate));
        Self::new([&z?, &y?, &x?])
    }

    /// The farthest that a voxel's value spreads along each axis.
    pub fn reach(&self) -> [usize; 3] {
        self.taps.each_ref().map(|taps| taps.len() / 2)
    }
}

fn gaussian_weights(sigma: f64, truncate: f64) -> Result<Vec<f64>> {
    if let Some((name, value)) =
        [("sigma", sigma), ("truncate", truncate)].into_iter().find(|(_, value)| value.is_nan() || *value < 0.0)
    {
        bail!(InvalidArgument, "gaussian: {name} must be 0 or more, not {value}");
    }
    let most = (MAX_WEIGHTS / 2) as f64 / truncate;
    if sigma > most {
        bail!(TooLarge, "gaussian: sigma may be at most {most} voxels, not {sigma:?}");
    }
    let radius = (truncate * sigma + 0.5) as i32;
    if radius == 0 {
        return Ok(vec![1.0]);
    }
    let bell: Vec<_> =
        (-radius..=radius).map(|offset| f64::from(offset) / sigma).map(|x| UnaryOp::Exp.of(-0.5 * (x * x))).collect();
    let total: f64 = bell.iter().sum();
    Ok(bell.into_iter().map(|weight| weight / total).collect())
}
