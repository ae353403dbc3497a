//! A plane as a grey picture.

use std::io::Write;
use std::path::Path;

use twinpath_core::access::Access;
use twinpath_core::{AnyView, ArrayBase, Error, ErrorKind, Phase, Result};

use crate::OutputFile;
use crate::error::{failed, writing};

/// Writes an array with two axes as a PNG: a pixel for each element, and the first row at the top.
///
/// The `window` is the values that become black and white. By default they are the least and the greatest that
/// are finite. NaN is black, and a complex number shows its magnitude.
pub fn write_png<T, D>(
    path: impl AsRef<Path>,
    plane: &ArrayBase<impl Access, T, D>,
    window: Option<(f64, f64)>,
) -> Result<()> {
    let path = path.as_ref();
    if path.extension().is_some_and(|extension| !extension.eq_ignore_ascii_case("png")) {
        return Err(writing(path)(Error::new(ErrorKind::InvalidArgument, "a picture's extension is .png")));
    }
    let bytes = encode(plane.view().into_any(), window).map_err(writing(path))?;
    plane.device().timed(Phase::Write, || {
        let mut output = OutputFile::create(path)?;
        output.write_all(&bytes).map_err(failed).map_err(writing(path))?;
        output.commit()
    })
}

fn encode(plane: AnyView<'_>, window: Option<(f64, f64)>) -> Result<Vec<u8>> {
    let side = |len: &usize| i32::try_from(*len).ok().filter(|&len| len > 0).map(i32::unsigned_abs);
    let [Some(height), Some(width)] = plane.shape().iter().map(side).collect::<Vec<_>>()[..] else {
        let message = format!("a picture needs two axes, neither empty, but the shape is {:?}", plane.shape());
        return Err(Error::new(ErrorKind::Shape, message));
    };
    let values = if plane.dtype().is_complex() {
        plane.cast::<twinpath_core::num_complex::Complex64>().abs()
    } else {
        plane.cast::<f64>()
    };
    let (low, high) = match window {
        Some((low, high)) if low < high && low.is_finite() && high.is_finite() => (low, high),
        Some((low, high)) => {
            let message = format!("a window goes from a finite value to a greater one, not from {low} to {high}");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        None => {
            let stats = values.clone().abs().less(f64::INFINITY).select(&values, f64::NAN).stats()?;
            (stats.min, stats.max)
        }
    };
    // In halves, so that no difference overflows. The cast saturates.
    let greys =
        ((values * 0.5 - low * 0.5) / (high * 0.5 - low * 0.5) * 255.0 + 0.5).cast::<u8>().eval()?.into_vec()?;

    let mut bytes = Vec::new();
    let written = plane.device().timed(Phase::Write, || {
        let mut writer = png::Encoder::new(&mut bytes, width, height).write_header()?;
        writer.write_image_data(&greys)?;
        writer.finish()
    });
    written.map_err(|error| failed(error.into()))?;
    Ok(bytes)
}
