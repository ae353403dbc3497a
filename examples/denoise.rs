//! Denoises a volume, and writes pictures of its middle plane before and after.
//!
//! `cargo run --release --features io --example denoise [SCAN]`. With no scan, it makes a noisy phantom.

use twinpath::io::{read_volume, write_png, write_volume};
use twinpath::ndarray::Array3;
use twinpath::{Device, Geometry, Padding, Result, Volume};

fn main() -> Result<()> {
    let device = twinpath::auto();
    let scan = match std::env::args_os().nth(1) {
        Some(path) => read_volume::<f32>(&device, path)?,
        None => noisy_phantom(&device)?,
    };
    let smooth = scan.gaussian(1.5)?;
    let removed = (&scan - &smooth).stats()?.std();
    println!("{:?} voxels on {device}: removed noise with a standard deviation of {removed:.1}", scan.dim());

    // One window for both pictures, so that their greys compare.
    let (range, middle) = (smooth.stats()?, scan.dim()[0] / 2);
    let window = Some((range.min, range.max));
    write_png("before.png", &scan.index_axis(0, middle)?, window)?;
    write_png("after.png", &smooth.index_axis(0, middle)?, window)?;
    write_volume("denoised.nii.gz", &smooth)?;
    println!("wrote before.png, after.png and denoised.nii.gz");
    Ok(())
}

/// A shell of bone around tissue with two faint lesions, under noise that is stronger than they are.
fn noisy_phantom(device: &Device) -> Result<Volume<f32>> {
    let mut state = 1_u64;
    let mut uniform = move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 40) as f32 / (1 << 24) as f32 - 0.5
    };
    let voxels = Array3::from_shape_fn((48, 256, 256), |(z, y, x)| {
        let from =
            |centre_y: f32, centre_x: f32| (z as f32 - 24.0).hypot(y as f32 - centre_y).hypot(x as f32 - centre_x);
        let density = match from(128.0, 128.0) {
            112.0.. => 0.0,
            102.0.. => 200.0,
            _ if from(100.0, 92.0) < 20.0 || from(165.0, 160.0) < 7.0 => 125.0,
            _ => 100.0,
        };
        density + 120.0 * (uniform() + uniform())
    });
    Volume::upload(device, &voxels, Padding::NONE)?.with_geometry(Geometry::with_spacing([0.8; 3]))
}
