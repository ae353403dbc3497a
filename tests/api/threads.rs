//! Calls that start threads of their own, from a program that keeps all of rayon's busy.

use std::sync::Barrier;

use twinpath::Result;
use twinpath::ct::{Angles, Ellipsoid, Method, Orbit, Projector};

use crate::on_each_device;

/// No thread of rayon is left to take work from another.
fn assert_same_on_all_of_rayon<T: PartialEq + Send>(work: impl Fn() -> Result<T> + Sync) -> Result<()> {
    let (expected, barrier) = (work()?, Barrier::new(rayon::current_num_threads()));
    let results = rayon::broadcast(|_| {
        barrier.wait();
        work()
    });
    results.into_iter().try_for_each(|result| result.map(|result| assert!(result == expected)))
}

#[test]
fn every_thread_of_rayon_may_reconstruct_a_scan() {
    let angles = Angles::Step(11.25);
    let scan = Orbit { source_to_axis: 300.0, source_to_detector: 600.0, pixel: [2.0; 2], centre: None, angles }.into();
    on_each_device(|device| {
        let projector = Projector::new(device, &scan, [32, 128, 128], [32, 128, 128], [1.0; 3])?;
        let views = projector.simulate(&[Ellipsoid { centre: [0.0; 3], radii: [40.0; 3], density: 1.0 }])?;
        let views = views.to_device(&twinpath::cpu())?;
        assert_same_on_all_of_rayon(|| projector.reconstruct(&views, Method::default())?.to_vec())
    });
}

#[cfg(feature = "tables")]
#[test]
fn every_thread_of_rayon_may_transform_a_table() -> Result<()> {
    use twinpath::io::{CsvOptions, TableFormat, TableWriter};

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("a,b\n{}", "1.5,2.5\n".repeat(200_000))).unwrap();
    assert_same_on_all_of_rayon(|| {
        let (mut output, columns) = (Vec::new(), ["c = sin(a) * exp(b)".parse()?]);
        let reader = CsvOptions::new().open(&file)?.threads(2.try_into().unwrap());
        reader.transform(&twinpath::cpu(), &columns, TableWriter::new(&mut output, TableFormat::ArrowStream))?;
        Ok(output)
    })
}
