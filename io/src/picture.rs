//! A plane as a grey picture.

use std::io::Write;
use std::path::Path;

use twinpath_core::{AnyView, AsView, Error, ErrorKind, Geometry, Phase, Result};

use crate::error::{failed, writing};
use crate::output::OutputFile;

/// Writes an array with two axes as a PNG: a pixel for each element, and the first row at the top.
///
/// The `window` is the values that become black and white. By default they are the least and the greatest that
/// are finite. NaN is black, and a complex number shows its magnitude.
pub fn write_png<T, D>(path: impl AsRef<Path>, plane: impl AsView<T, D>, window: Option<(f64, f64)>) -> Result<()> {
    write_png_to_scale(path, plane, [1.0; 2], window)
}

/// [`write_png`] in true proportions, for a plane with this spacing between its rows and between its columns.
///
/// Elements are repeated along the axis with the wider spacing. Should that pass both 8,192 pixels and the plane's
/// own size, the whole picture shrinks to fit.
pub fn write_png_to_scale<T, D>(
    path: impl AsRef<Path>,
    plane: impl AsView<T, D>,
    spacing: [f64; 2],
    window: Option<(f64, f64)>,
) -> Result<()> {
    let (path, plane) = (path.as_ref(), plane.as_view());
    if path.extension().is_some_and(|extension| !extension.eq_ignore_ascii_case("png")) {
        return Err(writing(path)(Error::new(ErrorKind::InvalidArgument, "a picture's extension is .png")));
    }
    let bytes = encode(plane.view().into_any(), spacing, window).map_err(writing(path))?;
    plane.device().timed(Phase::Write, || {
        let mut output = OutputFile::create(path)?;
        output.write_all(&bytes).map_err(failed).map_err(writing(path))?;
        output.commit()
    })
}

/// The height and the width in pixels.
fn size(lens: [usize; 2], spacing: [f64; 2]) -> [usize; 2] {
    let most = lens[0].max(lens[1]).max(8192) as f64;
    let stretched = [0, 1].map(|axis| lens[axis] as f64 * (spacing[axis] / spacing[1 - axis]).clamp(1.0, 1e18));
    let shrinking = (most / stretched[0].max(stretched[1])).min(1.0);
    stretched.map(|len| ((len * shrinking).round() as usize).max(1))
}

fn encode(plane: AnyView<'_>, spacing: [f64; 2], window: Option<(f64, f64)>) -> Result<Vec<u8>> {
    const LONGEST: usize = i32::MAX as usize;
    Geometry::with_spacing([1.0, spacing[0], spacing[1]]).check()?;
    let &[rows @ 1..=LONGEST, columns @ 1..=LONGEST] = plane.shape() else {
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

    let (mut bytes, [height, width]) = (Vec::new(), size([rows, columns], spacing));
    let nearest = |pixels: usize, len: usize| (0..pixels).map(move |pixel| (2 * pixel + 1) * len / (2 * pixels));
    let written = plane.device().timed(Phase::Write, || {
        let mut writer = png::Encoder::new(&mut bytes, width as u32, height as u32).write_header()?;
        let row = |row: usize| nearest(width, columns).map(move |column| row * columns + column);
        writer.write_image_data(&Vec::from_iter(nearest(height, rows).flat_map(row).map(|index| greys[index])))?;
        writer.finish()
    });
    written.map_err(|error| failed(error.into()))?;
    Ok(bytes)
}
