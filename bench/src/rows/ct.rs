//! Cone-beam CT. A row's bytes are its pairs of a voxel and a view, so its GB/s are billions of updates a second.

use std::env;
use std::path::Path;

use twinpath::ct::{Angles, Ellipsoid, Field, Intensities, Method, Orbit, Projector, ViewFiles};
use twinpath::ndarray::{Ix3, s};
use twinpath::{Array, Result};

use crate::harness::{Bench, Outcome, check};

pub(super) fn run(bench: &Bench) -> Outcome {
    of_a_ball(bench).and_then(|()| bones(bench))
}

fn orbit(distances: [f64; 2], pixel: f64, centre: Option<[f64; 2]>, step: f64) -> Orbit {
    Orbit {
        source_to_axis: distances[0],
        source_to_detector: distances[1],
        pixel: [pixel; 2],
        centre,
        angles: Angles::Step(step),
    }
}

fn of_a_ball(bench: &Bench) -> Outcome {
    if !["ct/fdk", "ct/fdk-host", "ct/project", "ct/transposed"].iter().any(|row| bench.wants(row)) {
        return Ok(());
    }
    let side: usize = if bench.is_gpu() { 512 } else { 128 };
    let (length, middle, updates) = (side as f64, side / 2 - 8..side / 2 + 8, side.pow(4));
    let scan = orbit([3.0 * length, 6.0 * length], 2.0, None, 360.0 / length).into();
    let projector = Projector::new(&bench.device, &scan, [side; 3], [side; 3], [1.0; 3])?;
    let views = projector.simulate(&[Ellipsoid { centre: [0.0; 3], radii: [0.4 * length; 3], density: 1.0 }])?;
    let on_host = views.to_device(&twinpath::cpu())?;
    let fdk = |views: &Array<f32, Ix3>| Ok(projector.reconstruct(views, Method::default())?.into_array());
    let (volume, ones) = (fdk(&views)?, bench.device.full([side; 3], 1.0_f32)?);

    let time = |row: &str, work: &dyn Fn() -> Result<Array<f32, Ix3>>, exact: f64| {
        if !bench.wants(row) {
            return Ok(());
        }
        let mean = work()?.slice(s![middle.clone(), middle.clone(), middle.clone()])?.mean()?.item()?;
        check(row, &[(f64::from(mean) / exact - 1.0).abs() < 0.02], |_| true)?;
        bench.time_ours(row, updates, work)
    };
    time("ct/fdk", &|| fdk(&views), 1.0)?;
    if bench.is_gpu() && bench.wants("ct/fdk-host") {
        let expected = volume.to_vec()?;
        check("ct/fdk-host", &fdk(&on_host)?.into_vec()?, |index| expected[index])?;
        let mut in_turn = || fdk(&on_host.to_device(&bench.device)?)?.to_device(on_host.device()).map(drop);
        bench.time(
            "ct/fdk-host",
            updates,
            &mut [("twinpath", &mut || fdk(&on_host).map(drop)), ("in turn", &mut in_turn)],
        )?;
    }
    time("ct/project", &|| projector.project(&volume), 0.8 * length)?;
    // At the axis a ray stands for one voxel's cross-section.
    time("ct/transposed", &|| projector.transposed(&ones), length)
}

/// The measured scan, from its pictures to a volume.
fn bones(bench: &Bench) -> Outcome {
    let Some(data) = env::var_os("TWINPATH_DATA").filter(|_| bench.wants("ct/bones")) else { return Ok(()) };
    let (folder, host) = (Path::new(&data).join("ct"), twinpath::cpu());
    let reconstruct = |planes: usize| {
        let views = ViewFiles::open(&host, folder.join("bones"))?;
        let views = Intensities::new(views, Field::Columns(vec![2..8, 142..148]), Field::Uniform(0.0))?;
        let scan = orbit([500.0; 2], 1.0, Some([74.5, 75.1]), 0.6).into();
        Projector::new(&bench.device, &scan, [400, 150, 150], [planes, 128, 128], [1.0; 3])?
            .reconstruct(views, Method::default())
    };
    let exact = twinpath::io::read_volume::<f32>(&host, folder.join("bones-slices.npy"))?.to_ndarray()?;
    let error = &reconstruct(1)?.to_ndarray()?.slice(s![0, 20..108, 20..108]) - &exact.slice(s![1, 20..108, 20..108]);
    check("ct/bones", &Vec::from_iter(error.iter().map(|error| error.abs() < 1e-5)), |_| true)?;
    bench.time_ours("ct/bones", 400 * 128_usize.pow(3), || reconstruct(128))
}
