//! Reconstructs a CT slice from parallel projections by filtered back-projection, and writes `backproject.png`.
//!
//! `cargo run --release --features io --example backproject`. The filter is built in. The back-projection is a
//! kernel of our own with a twin for the CPU, so this runs on either backend.

mod phantom;

use std::f64::consts::PI;

use twinpath::cuda::{Argument, CustomOp, Grid, HostArguments, Program, args};
use twinpath::ndarray::{Array2, Ix2};
use twinpath::{Device, Filter, Matrix, Result, s};

/// Fills half of the 64 KiB of constant memory.
const MOST_ANGLES: usize = 4096;

fn main() -> Result<()> {
    let (device, size) = (twinpath::auto(), 512);
    let image = reconstruct(&device, size, 720)?;
    let error = (&image - device.upload(&phantom::image(size))?).abs().mean()?.item()?;
    twinpath::io::write_png("backproject.png", &image, Some((0.0, 0.5)))?;
    println!("wrote backproject.png: {size}×{size} on {device}, off the phantom by {error:.4} on average");
    Ok(())
}

fn reconstruct(device: &Device, size: usize, views: usize) -> Result<Matrix<f32>> {
    let (angles, bins) = (half_turn(views), size * 3 / 2);
    // The filter takes a row to repeat, so zeros keep its copies far apart.
    let mut padded = device.zeros::<f32, _>((views, (8 * bins).next_power_of_two()))?;
    padded.slice_mut(s![.., ..bins])?.upload_from(&phantom::sinogram(size, &angles, bins))?;
    let filtered = padded.filter(&[1], Filter::Ramp)?;
    let weighted = (filtered.slice(s![.., ..bins])? * (PI / views as f64) as f32).eval()?;
    backproject(&weighted, &angles, size)
}

fn half_turn(views: usize) -> Vec<f64> {
    (0..views).map(|view| PI * view as f64 / views as f64).collect()
}

/// Sums the rows of `sinogram`, one for each angle, across an image of `size` × `size`.
fn backproject(sinogram: &Matrix<f32>, angles: &[f64], size: usize) -> Result<Matrix<f32>> {
    let (device, views, bins) = (sinogram.device(), sinogram.nrows(), sinogram.ncols());
    assert!(angles.len() == views && views <= MOST_ANGLES && bins.max(size) < 1 << 24);
    let program =
        Program::new("backproject.cu", include_str!("backproject.cu")).with_define("MOST_ANGLES", MOST_ANGLES);
    let operation = CustomOp::new(device, &program, "backproject", backproject_on_cpu)?;

    let direction = |(view, axis): (usize, usize)| [f64::cos, f64::sin][axis](angles[view]) as f32;
    let directions = device.adopt(Array2::from_shape_fn((views, 2), direction))?;
    let mut image = device.zeros::<f32, _>((size, size))?;
    let constants = Argument::global("directions", &directions);
    let arguments = args![constants, sinogram, views as i32, bins as i32, &mut image, size as i32];
    // SAFETY: the types match, the lengths are the arrays' own, and the kernel checks its indices against them.
    unsafe { operation.run(Grid::covering((size, size)), arguments) }?;
    Ok(image)
}

/// The kernel's arithmetic in the kernel's order, so that both give the same bits.
fn backproject_on_cpu(arguments: &mut HostArguments<'_>) -> Result<()> {
    let (directions, sinogram) = (arguments.array::<f32, Ix2>(0)?, arguments.array::<f32, Ix2>(1)?);
    let mut image = arguments.array_mut::<f32, Ix2>(4)?;
    let last_bin = sinogram.ncols() as f32 - 1.0;
    let (middle, middle_bin) = (0.5 * (image.ncols() as f32 - 1.0), 0.5 * last_bin);
    image.fill(0.0);
    for (direction, projection) in directions.outer_iter().zip(sinogram.outer_iter()) {
        for (y, mut row) in image.outer_iter_mut().enumerate() {
            for (x, sum) in row.iter_mut().enumerate() {
                let position = (x as f32 - middle) * direction[0] + (middle - y as f32) * direction[1] + middle_bin;
                if (0.0..last_bin).contains(&position) {
                    let bin = position as usize;
                    *sum += projection[bin] + (position - bin as f32) * (projection[bin + 1] - projection[bin]);
                }
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Edges blur, so the check is where the phantom is flat for some pixels around.
    #[test]
    fn the_image_is_the_phantom() -> Result<()> {
        let (size, reach) = (128, 2);
        let truth = phantom::image(size);
        for device in [twinpath::cpu(), twinpath::auto()] {
            let image = reconstruct(&device, size, 200)?.into_ndarray()?;
            let patches = truth.windows([2 * reach + 1; 2]).into_iter().zip(image.windows([2 * reach + 1; 2]));
            let flat = patches.filter(|(truth, _)| truth.iter().all(|&value| value == truth[[0, 0]]));
            let inside = flat.filter(|(truth, _)| truth[[0, 0]] > 0.05);
            let errors: Vec<_> = inside.map(|(truth, image)| (image[[reach; 2]] - truth[[0, 0]]).abs()).collect();
            assert!(errors.len() > size * size / 5);
            // The faintest contrast is 0.1.
            assert!(errors.iter().all(|&error| error < 0.03), "{device}");
            assert!(errors.iter().sum::<f32>() < 0.004 * errors.len() as f32, "{device}");
        }
        Ok(())
    }

    /// Interpolation is exact on a projection that rises evenly, so each view adds a known plane where it reaches.
    /// With a GPU, this also holds the kernel to the bits of its twin.
    #[test]
    fn ramps_come_back_as_planes() -> Result<()> {
        // Too few bins to reach the corners.
        let (angles, size, bins) = (half_turn(37), 75, 80);
        let ramps = Array2::from_shape_fn((angles.len(), bins), |(view, bin)| (view + bin) as f32);
        let image_on = |device: Device| backproject(&device.upload(&ramps)?, &angles, size)?.into_ndarray();
        let (image, last_bin) = (image_on(twinpath::cpu())?, (bins - 1) as f64);
        let mut checked = 0;
        for ((y, x), &sum) in image.indexed_iter() {
            let position =
                |angle: &f64| (x as f64 - 37.0) * angle.cos() + (37.0 - y as f64) * angle.sin() + last_bin / 2.0;
            // Rounding decides whether a ray at the very edge counts.
            if angles.iter().map(position).all(|bin| bin.abs().min((bin - last_bin).abs()) > 1e-3) {
                let reaching = angles.iter().map(position).enumerate().filter(|(_, bin)| (0.0..last_bin).contains(bin));
                let exact: f64 = reaching.map(|(view, bin)| view as f64 + bin).sum();
                assert!((f64::from(sum) - exact).abs() < 0.01, "at ({y}, {x}): {sum}, not {exact}");
                checked += 1;
            }
        }
        assert!(checked > size * size * 9 / 10);
        let work = |device: &Device| backproject(&device.upload(&ramps)?, &angles, size);
        twinpath::compare_backends(twinpath::Tolerance::SameBits, work).map(drop)
    }
}
