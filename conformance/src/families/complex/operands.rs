//! Complex test data.

use twinpath_core::{Complex, Component, cast};

use crate::check::Context;
use crate::values::{awkward, typed};

/// Each part is compared alone, so that a NaN in one cannot hide the other.
pub(crate) fn parts<F: Component>(values: &[Complex<F>]) -> Vec<F> {
    values.iter().flat_map(|z| [z.re, z.im]).collect()
}

pub(crate) fn random<F: Component>(cx: &Context, len: usize) -> Vec<Complex<F>> {
    let mut noise = cx.noise();
    (0..len).map(|_| cast(Complex::new(noise.term(), noise.term()))).collect()
}

/// Pairs of operands with special values in every place.
pub(super) fn hostile<F: Component>(cx: &Context) -> [Vec<Complex<F>>; 2] {
    let (mut noise, special) = (cx.noise(), typed::<F>(&awkward(F::DTYPE)));
    [(); 2].map(|()| {
        let mut values = typed::<F>(&noise.mixed(F::DTYPE, 10_002));
        values.extend((0..40_000).map(|_| special[noise.below(special.len())]));
        values.chunks(2).map(|pair| Complex::new(pair[0], pair[1])).collect()
    })
}
