//! Cone-beam projections and reconstructions.

use proptest::prelude::*;
use twinpath_core::ndarray::Array3;
use twinpath_core::{Device, Result};
use twinpath_ct::{Angles, Ellipsoid, Method, Orbit, Projector, Ramp, ScanGeometry};

use crate::check::{Checklist, Context, Outcome};

pub(super) fn plan(plan: &mut Checklist) {
    plan.add("the transpose is matched", matched);
    plan.add("the views of a ball", views_of_a_ball);
    plan.add("a ball from its views", ball_from_its_views);
    plan.add("iterations", iterations);
}

/// A scan, and the volume that it sees.
#[derive(Debug)]
struct Setting {
    step: f64,
    /// Of the whole scanner, round x, in radians.
    tilt: f64,
    distance: f64,
    pixel: [f64; 2],
    views: [usize; 3],
    shape: [usize; 3],
    spacing: [f64; 3],
}

const ROUND: Setting = Setting {
    step: 6.0,
    tilt: 0.0,
    distance: 120.0,
    pixel: [1.5; 2],
    views: [60, 37, 45],
    shape: [19, 22, 35],
    spacing: [1.2, 1.1, 0.8],
};

const BALL: Ellipsoid = Ellipsoid { centre: [3.0, -2.0, 1.0], radii: [8.0; 3], density: 1.0 };

impl Setting {
    fn projector(&self, device: &Device) -> Result<Projector> {
        let (source_to_axis, pixel, angles) = (self.distance, self.pixel, Angles::Step(self.step));
        let orbit = Orbit { source_to_axis, source_to_detector: 2.0 * source_to_axis, pixel, centre: None, angles };
        let (sin, cos) = libm::sincos(self.tilt);
        let tilted = |[x, y, z, one]: [f64; 4]| [x, y * cos + z * sin, z * cos - y * sin, one];
        let matrices = ScanGeometry::from(orbit).matrices(self.views)?.into_iter().map(|matrix| matrix.map(tilted));
        Projector::new(device, &ScanGeometry::Matrices(matrices.collect()), self.views, self.shape, self.spacing)
    }

    /// Each voxel's distance from the ball's centre.
    fn distances(&self) -> Array3<f64> {
        Array3::from_shape_fn(self.shape, |(z, y, x)| {
            let along =
                |axis: usize| ([z, y, x][axis] as f64 - (self.shape[axis] - 1) as f64 / 2.0) * self.spacing[axis];
            (0..3).map(|axis| (along(axis) - BALL.centre[2 - axis]).powi(2)).sum::<f64>().sqrt()
        })
    }
}

fn dot(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
}

/// Rays run along each axis and between them, through voxels that are larger than pixels or smaller.
fn matched(cx: &Context) -> Outcome {
    let angles = (prop_oneof![Just(45.0), Just(90.0), -60.0..60.0], prop_oneof![Just(0.0), -1.6..1.6]);
    let lengths = (prop_oneof![60.0..100.0, Just(1e6)], [0.4..4.0, 0.4..4.0], [0.5..1.5, 0.5..1.5, 0.5..1.5]);
    let shapes = ([1..6_usize, 1..20, 1..40], [1..20_usize, 1..20, 1..36]);
    let settings = (angles, lengths, shapes).prop_map(|((step, tilt), (distance, pixel, spacing), (views, shape))| {
        Setting { step, tilt, distance, pixel, views, shape, spacing }
    });
    cx.for_all(if cx.compiles() { 100 } else { 4 }, settings, |setting| {
        let mut noise = cx.noise();
        let [volume, views] =
            [setting.shape, setting.views].map(|shape| Array3::from_shape_simple_fn(shape, || noise.unit() as f32));
        let projected =
            cx.agree("forward", |device| setting.projector(device)?.project(device.upload(&volume)?)?.to_vec())?;
        let smeared =
            cx.agree("transposed", |device| setting.projector(device)?.transposed(device.upload(&views)?)?.to_vec())?;
        let exact = dot(&projected, &views.into_raw_vec_and_offset().0);
        cx.close("the dot products", dot(&smeared, &volume.into_raw_vec_and_offset().0), exact, 1e-6 * exact)
    })
}

fn views_of_a_ball(cx: &Context) -> Outcome {
    for tilt in [0.0, 1.1] {
        let setting = Setting { tilt, step: 37.0, views: [10, 37, 45], ..ROUND };
        // It fades to its rim, so that voxels can show it. Along a chord of 2h it sums to 16 h⁵ / (15 R⁴).
        let volume =
            setting.distances().mapv(|distance| (1.0 - (distance / BALL.radii[0]).powi(2)).max(0.0).powi(2) as f32);
        let views =
            cx.agree("the views", |device| setting.projector(device)?.project(device.upload(&volume)?)?.to_vec())?;
        let chords = setting.projector(cx.device())?.simulate(&[BALL])?.to_vec()?;
        for (&actual, &chord) in views.iter().zip(&chords) {
            let exact = 16.0 * (f64::from(chord) / 2.0).powi(5) / (15.0 * BALL.radii[0].powi(4));
            // What linear steps of 1.1 and 1.2 miss of its greatest curvature, which is 16 / (3 R).
            cx.close(
                "a line integral",
                actual.into(),
                exact,
                (1.1 * 1.1 + 1.2 * 1.2) / 8.0 * 16.0 / (3.0 * BALL.radii[0]),
            )?;
        }
    }
    Ok(())
}

fn reconstructed(cx: &Context, setting: &Setting, method: Method) -> Outcome<Vec<f32>> {
    cx.agree(format_args!("{method:?} of {setting:?}"), |device| {
        let projector = setting.projector(device)?;
        projector.reconstruct(&projector.simulate(&[BALL])?, method)?.to_vec()
    })
}

fn ball_from_its_views(cx: &Context) -> Outcome {
    for (step, tilt, ramp) in [(6.0, 0.0, Ramp::RamLak), (-3.5, 0.0, Ramp::Hann), (3.5, 0.5, Ramp::SheppLogan)] {
        let setting = Setting { step, tilt, ..ROUND };
        let volume = reconstructed(cx, &setting, Method::Fdk(ramp))?;
        for (&value, _) in volume.iter().zip(setting.distances()).filter(|(_, distance)| *distance < 5.0) {
            cx.close("the density", value.into(), 1.0, 0.01)?;
        }
    }
    Ok(())
}

fn iterations(cx: &Context) -> Outcome {
    let setting =
        Setting { step: 15.0, pixel: [3.0; 2], views: [24, 19, 23], shape: [11, 12, 13], spacing: [2.0; 3], ..ROUND };
    for method in [Method::Sirt(20), Method::Cgls(6)] {
        let volume = reconstructed(cx, &setting, method)?;
        // The ball is blurred after so few, but all of it is there.
        let mass = volume.iter().map(|&value| 8.0 * f64::from(value)).sum();
        let exact = 4.0 / 3.0 * std::f64::consts::PI * BALL.radii[0].powi(3);
        cx.close("the mass", mass, exact, 0.02 * exact)?;
    }
    Ok(())
}
