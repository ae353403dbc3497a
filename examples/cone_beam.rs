//! Simulates a short cone-beam scan of a head, reconstructs it, and writes a plane to `cone_beam.png`.
//!
//! `cargo run --release --features io --example cone_beam`

use twinpath::ct::{Angles, Ellipsoid, Method, Orbit, Projector};
use twinpath::{Result, s};

/// In mm, and attenuation per mm: a skull, its brain, two ventricles and a small clot.
const HEAD: [Ellipsoid; 5] = [
    Ellipsoid { centre: [0.0; 3], radii: [70.0, 90.0, 60.0], density: 0.04 },
    Ellipsoid { centre: [0.0; 3], radii: [64.0, 84.0, 54.0], density: -0.02 },
    Ellipsoid { centre: [-14.0, -8.0, 0.0], radii: [8.0, 28.0, 12.0], density: -0.002 },
    Ellipsoid { centre: [14.0, -8.0, 0.0], radii: [7.0, 24.0, 12.0], density: -0.002 },
    Ellipsoid { centre: [30.0, 45.0, 0.0], radii: [6.0; 3], density: 0.002 },
];

fn main() -> Result<()> {
    let (device, angles) = (twinpath::auto(), Angles::Step(0.5));
    let orbit = Orbit { source_to_axis: 750.0, source_to_detector: 1200.0, pixel: [1.2; 2], centre: None, angles };
    let projector = Projector::new(&device, &orbit.into(), [400, 180, 270], [129, 200, 160], [1.0; 3])?;
    let volume = projector.reconstruct(&projector.simulate(&HEAD)?, Method::default())?;
    twinpath::io::write_png("cone_beam.png", &volume.index_axis(0, 64)?, Some((0.015, 0.025)))?;
    let brain = volume.slice(s![60..69, 140..160, 50..70])?.mean()?.item()?;
    println!("wrote cone_beam.png: reconstructed on {device}, with {brain:.5} per mm for the brain's 0.02");
    Ok(())
}
