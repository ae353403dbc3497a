//! Objects whose views are known exactly.

use twinpath_core::ndarray::{Array3, Ix3};
use twinpath_core::space::{Vector3, dot, minus};
use twinpath_core::{Array, Result};

use crate::projector::Projector;

/// A solid with its axes along x, y and z. Densities add up where solids overlap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ellipsoid {
    /// Its x, y and z.
    pub centre: [f64; 3],
    /// Along x, y and z.
    pub radii: [f64; 3],
    /// Its attenuation per unit of length.
    pub density: f64,
}

impl Ellipsoid {
    fn integral(&self, source: Vector3, ray: Vector3) -> f64 {
        let [from, along] =
            [minus(source, self.centre), ray].map(|vector| [0, 1, 2].map(|axis| vector[axis] / self.radii[axis]));
        let nearest = minus(from, along.map(|part| part * dot(from, along) / dot(along, along)));
        2.0 * self.density * ((1.0 - dot(nearest, nearest)).max(0.0) * dot(ray, ray) / dot(along, along)).sqrt()
    }
}

impl Projector {
    /// The exact line integrals of some solids, on the projector's device. They are computed on the host.
    pub fn simulate(&self, solids: &[Ellipsoid]) -> Result<Array<f32, Ix3>> {
        let mut views = self.device.zeros(self.views)?;
        for (view, camera) in self.cameras.iter().enumerate() {
            let pixels = Array3::from_shape_fn((1, self.views[1], self.views[2]), |(_, row, column)| {
                let ray = camera.ray(column as f64, row as f64);
                solids.iter().map(|solid| solid.integral(camera.source, ray)).sum::<f64>() as f32
            });
            views.slice_mut(twinpath_core::s![view..=view, .., ..])?.upload_from(&pixels)?;
        }
        Ok(views)
    }
}
