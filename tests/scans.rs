//! NRRD and NIfTI files with known answers, on every device. Those under `TWINPATH_DATA` are ignored without it.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use libtest_mimic::{Arguments, Trial};
use twinpath::{Backend, DType, Device, Result, SeparableFilter, Space};
use twinpath_io::{ArrayReader, read_array, read_volume, write_array};

/// Gets the folder of the published files, or an empty one.
type Test = fn(&Device, &Path) -> Result<()>;

fn main() -> ExitCode {
    let data = env::var_os("TWINPATH_DATA").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let tests: [(&str, bool, Test); 5] = [
        ("data_placed_from_the_end", false, data_placed_from_the_end),
        ("slope_and_intercept", false, slope_and_intercept),
        ("published_statistics", true, published_statistics),
        ("published_geometry", true, published_geometry),
        ("published_gaussian", true, published_gaussian),
    ];
    let mut trials = Vec::new();
    for backend in
        [Backend::Cpu].into_iter().chain((0..twinpath::gpus().map_or(0, |gpus| gpus.len())).map(Backend::Cuda))
    {
        for (name, is_published, test) in tests {
            let (is_ignored, data) = (is_published && data.is_none(), data.clone());
            let run = move || {
                let scratch = tempfile::tempdir()?;
                let folder = if is_published {
                    data.ok_or("TWINPATH_DATA is not set")?.join("volumes")
                } else {
                    scratch.path().into()
                };
                Ok(test(&backend.open()?, &folder)?)
            };
            trials.push(Trial::test(format!("{backend}::{name}"), run).with_ignored_flag(is_ignored));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

#[track_caller]
fn assert_close(actual: &[f64], expected: &[f64], relative: f64) {
    let is_close = |(actual, expected): (&f64, &f64)| (actual - expected).abs() <= relative * expected.abs();
    assert!(actual.iter().zip(expected).all(is_close), "{actual:?} is not {expected:?}");
}

fn data_placed_from_the_end(device: &Device, folder: &Path) -> Result<()> {
    let header = "NRRD0004\ntype: short\ndimension: 1\nsizes: 3\nendian: big\nencoding: raw\nbyte skip: -1\n\n";
    fs::write(folder.join("a.nrrd"), [header.as_bytes(), b"xyz\x00\x01\xFC\x18\x01\x00"].concat()).unwrap();
    assert_eq!(read_array(device, folder.join("a.nrrd"))?.into_typed::<i16>()?.to_vec()?, [1, -1000, 256]);
    Ok(())
}

fn slope_and_intercept(device: &Device, folder: &Path) -> Result<()> {
    let path = folder.join("a.nii");
    write_array(&path, &device.upload(&[0_i16, 1024, 2048])?)?;
    for (scaling, dtype, expected) in [
        ([1.0, -1024.0], DType::F64, [-1024.0, 0.0, 1024.0]),
        ([0.0, -1024.0], DType::I16, [0.0, 1024.0, 2048.0]),
        ([f32::NAN, f32::NAN], DType::I16, [0.0, 1024.0, 2048.0]),
    ] {
        let mut bytes = fs::read(&path).unwrap();
        bytes[112..120].copy_from_slice(scaling.map(f32::to_ne_bytes).as_flattened());
        fs::write(&path, bytes).unwrap();
        let array = read_array(device, &path)?;
        assert_eq!((array.dtype(), array.cast::<f64>().eval()?.to_vec()?), (dtype, expected.to_vec()));
    }
    Ok(())
}

/// As pynrrd and nibabel give them.
fn published_statistics(device: &Device, folder: &Path) -> Result<()> {
    for (name, shape, dtype, expected) in [
        ("tooth.nrrd", &[161, 94, 103][..], DType::U16, [0.0, 1300.0, 526.8710138, 233.3299130]),
        ("Skull.nrrd", &[160, 232, 160], DType::U8, [0.0, 1.0, 0.08968093, 0.28572410]),
        ("anatomical.nii", &[25, 41, 33], DType::I16, [-610.0, 30393.0, 8401.066726, 2526.656113]),
        ("example4d.nii.gz", &[2, 24, 96, 128], DType::I16, [0.0, 1162.0, 172.9081150, 238.7680995]),
        ("functional.nii", &[20, 3, 21, 17], DType::F64, [629.8262, 5571.622, 3637.408514, 530.4123738]),
    ] {
        let array = read_array(device, folder.join(name))?;
        assert_eq!((array.shape(), array.dtype()), (shape, dtype), "{name}");
        let stats = array.stats()?;
        assert_close(&[stats.min, stats.max, stats.mean, stats.std()], &expected, 1e-7);
    }
    Ok(())
}

fn published_geometry(device: &Device, folder: &Path) -> Result<()> {
    let skull = read_volume::<u8>(device, folder.join("Skull.nrrd"))?;
    assert_eq!((skull.geometry().space, skull.geometry().spacing), (Some(Space::Lps), [0.898437, 0.898437, 1.0]));
    assert_eq!(skull.geometry().origin, [229.26, -126.419, 405.421]);
    let series = ArrayReader::open(folder.join("functional.nii"))?.read_series::<f32>(device)?;
    assert_eq!((series.len(), series[19].dim()), (20, [3, 21, 17]));
    assert_eq!(series[19].geometry().position([1.0, 2.0, 3.0]), [20.0, -32.0, 8.0]);
    Ok(())
}

/// As SciPy gives it in f64.
fn published_gaussian(device: &Device, folder: &Path) -> Result<()> {
    let (path, expected) = (folder.join("tooth.nrrd"), [788.716978, 394.514654, 1225.445770]);
    let exact = read_volume::<f64>(device, &path)?.gaussian(2.0)?;
    assert_close(&[exact.get([80, 47, 51])?, exact.get([0, 0, 0])?, exact.max()?.item()?], &expected, 2e-9);
    let smooth = read_volume::<f32>(device, &path)?.gaussian(2.0)?.into_array().into_ndarray()?;
    let greatest = smooth.iter().copied().fold(0.0, f32::max);
    assert_close(&[smooth[[80, 47, 51]], smooth[[0, 0, 0]], greatest].map(f64::from), &expected, 1e-6);

    drop(exact);
    device.set_memory_limit(Some(2 << 20))?;
    let in_slabs =
        read_array(&twinpath::cpu(), &path)?.convolve_in_slabs(&SeparableFilter::gaussian([2.0; 3])?, device)?;
    assert!(in_slabs.into_typed::<f32>()?.into_ndarray()? == smooth.into_dyn());
    Ok(())
}
