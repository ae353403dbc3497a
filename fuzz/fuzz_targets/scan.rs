//! The files of a CT scan. The input is tried as a TIFF stack, as a PNG view and as a geometry.
#![no_main]

use libfuzzer_sys::fuzz_target;
use twinpath::ct::{Method, Projector, ScanGeometry, ViewFiles, Views};
use twinpath_fuzz::{CPU, file};

fuzz_target!(|bytes: &[u8]| {
    for name in ["views.tif", "view.png"] {
        let Ok(mut views) = ViewFiles::open(&CPU, file(name, bytes)) else { continue };
        let shape @ [count, rows, columns] = views.shape();
        if count * rows * columns < 1 << 20
            && let Ok(pixels) = views.read(0..count, 0..rows, &CPU)
        {
            assert_eq!(pixels.shape(), shape);
        }
    }
    let Ok(scan) = ScanGeometry::read(&CPU, file("scan.toml", bytes)) else { return };
    let Ok(projector) = Projector::new(&CPU, &scan, [scan.views().unwrap_or(8), 3, 4], [2, 3, 4], [1.0; 3]) else {
        return;
    };
    let views = projector.project(CPU.full((2, 3, 4), 1.0).unwrap()).unwrap();
    for method in [Method::default(), Method::Cgls(1)] {
        if let Ok(volume) = projector.reconstruct(&views, method) {
            assert!(volume.to_vec().unwrap().iter().all(|value| value.is_finite()));
        }
    }
});
