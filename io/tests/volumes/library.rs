//! What the command does with volumes, through the library. `cli/tests` has other programs judge it.

use std::fs;

use twinpath_core::ErrorKind::{InvalidArgument, OutOfMemory};
use twinpath_core::{DType, Geometry, Padding, Result, Space, Volume, s};
use twinpath_formula::Formula;
use twinpath_io::{ArrayReader, ArrayWriter, Operands, read_array, read_volume, write_array, write_volume};

use super::{SHORTS, assert_fails, cpu, nrrd};

fn ones(space: Space, origin: [f64; 3], unit: &str) -> Result<Volume<f32>> {
    let mut geometry = Geometry::default();
    (geometry.space, geometry.origin, geometry.unit) = (Some(space), origin, Some(unit.into()));
    let mut volume = Volume::zeros(&cpu(), [2, 3, 4], Padding::BLOCK_32X16)?.with_geometry(geometry)?;
    volume.assign(1.0).map(|()| volume)
}

#[test]
fn volumes_that_lie_apart_are_not_paired() -> Result<()> {
    let mut scan = ones(Space::Lps, [1.0, 2.0, 3.0], "mm")?;
    let like = |geometry: Geometry| scan.to_padded(Padding::NONE)?.with_geometry(geometry);
    let converted = scan.geometry().in_space(Space::Ras).and_then(|geometry| geometry.in_unit("microns")).unwrap();
    for same in [converted, ones(Space::Lps, [1.001, 2.0, 3.0], "mm")?.geometry().clone(), Geometry::default()] {
        assert_eq!((&scan * &like(same)?).sum()?.item()?, 24.0);
    }
    let others = [(Space::Ras, 1.0, "mm"), (Space::Lps, 1.5, "mm"), (Space::Lps, 1.0, "um")];
    for (space, x, unit) in others {
        let other =
            scan.to_padded(Padding::NONE)?.with_geometry(ones(space, [x, 2.0, 3.0], unit)?.geometry().clone())?;
        assert_fails((scan.cast::<f64>() * 2.0 + other.cast::<f64>()).sum(), InvalidArgument, "differ in geometry");
        assert_fails(scan.eval_like(&other), InvalidArgument, "differ in geometry");
        assert_fails(scan.update(|old| old * &other), InvalidArgument, "`into_array`");
        assert_eq!((scan.slice(s![1.., .., ..])? * other.slice(s![..1, .., ..])?).sum()?.item()?, 12.0);
        assert_eq!((&scan * &other.into_array()).sum()?.item()?, 24.0);
    }
    Ok(())
}

#[test]
fn files_that_lie_apart_are_refused_only_if_a_formula_pairs_them() -> Result<()> {
    let (folder, cpu) = (tempfile::tempdir().unwrap(), cpu());
    let path = |name: &str| folder.path().join(name);
    write_volume(path("a.nii"), &ones(Space::Lps, [0.0; 3], "mm")?)?;
    write_volume(path("b.nrrd"), &ones(Space::Ras, [0.0; 3], "mm")?)?;
    let (a, b) = (ArrayReader::open(path("a.nii"))?, ArrayReader::open(path("b.nrrd"))?);
    let operands = |text| Formula::parse(text).map(|formula| Operands::new(&formula, [("a", &a), ("b", &b)], &cpu));
    assert_fails(operands("sum(a * b)")?.check_geometry(), InvalidArgument, "differ in geometry");
    let apart = operands("b - mean(a)")?;
    apart.check_geometry()?;
    assert_eq!(apart.metadata_for(&read_array(&cpu, path("a.nii"))?).geometry(), b.metadata().geometry());
    Ok(())
}

#[test]
fn a_volume_keeps_what_is_still_true_of_its_header() -> Result<()> {
    let (folder, cpu) = (tempfile::tempdir().unwrap(), cpu());
    let path = folder.path().join("a.nrrd");
    let fields = "dimension: 3;sizes: 3 1 1;spacings: 1 2 3;Segment0_Name:=liver;sample units: HU;max: 256";
    fs::write(&path, nrrd(fields, SHORTS)).unwrap();
    let (reader, exact, scan) =
        (ArrayReader::open(&path)?, read_volume::<i16>(&cpu, &path)?, read_volume::<f32>(&cpu, &path)?);
    let kept = |written: Result<()>| {
        let text = String::from_utf8_lossy(&written.map(|()| fs::read(&path).unwrap()).unwrap()).into_owned();
        ["spacings", "Name:=liver", "units: HU", "max: 256"].map(|part| text.contains(part))
    };
    assert_eq!(kept(write_volume(&path, &exact)), [true; 4]);
    assert_eq!(kept(write_volume(&path, &scan.gaussian(1.0)?)), [true, true, true, false]);
    assert_eq!(kept(write_volume(&path, &scan.eval_like(&scan * 2.0)?)), [true, true, false, false]);
    assert_eq!(kept(write_volume(&path, &scan.crop([0; 3], [1, 1, 2])?)), [true, false, false, false]);
    let as_nifti = ArrayWriter::create(folder.path().join("a.nii"))?.with_metadata(reader.metadata().clone());
    assert_eq!(as_nifti.left_out(DType::I16, reader.shape()), ["Segment0_Name", "sample units", "max"]);
    Ok(())
}

#[test]
fn a_gaussian_under_a_limit_has_the_same_bits() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let [input, whole, in_parts] = ["in.npy", "whole.npy", "parts.npy"].map(|name| folder.path().join(name));
    for (shape, is_complex) in [(&[2, 50, 6, 7][..], false), (&[50, 6, 7], true), (&[50, 42], false), (&[2100], false)]
    {
        let values = cpu().uniform(shape, 0.0_f32..200.0, 1)?;
        if is_complex {
            write_array(&input, &values.cast::<twinpath_core::Complex<f32>>().eval()?)?;
        } else {
            write_array(&input, &values.cast::<u8>().eval()?)?;
        }
        let smooth = |output, limit, is_apart| {
            let host = cpu();
            host.set_memory_limit(limit)?;
            let worker = if is_apart { cpu() } else { host.clone() };
            ArrayReader::open(&input)?.write_gaussian([1.0; 3], ArrayWriter::create(output)?, [&host, &worker], |_| {})
        };
        smooth(&whole, None, false)?;
        for (planes, is_apart) in [(9, false), (20, false), (20, true), (99, false)] {
            smooth(&in_parts, Some(planes * 42 * if is_complex { 32 } else { 8 }), is_apart)?;
            assert!(fs::read(&whole).unwrap() == fs::read(&in_parts).unwrap(), "{shape:?} in {planes} planes");
        }
        assert_fails(smooth(&in_parts, Some(64), false), OutOfMemory, "the least slab, 9 planes");
    }
    Ok(())
}

#[test]
fn only_a_headers_own_data_file_is_replaced() -> Result<()> {
    let (folder, array) = (tempfile::tempdir().unwrap(), cpu().upload(&[1_u8, 2])?);
    let (header, data) = (folder.path().join("scan.nhdr"), folder.path().join("scan.raw"));
    fs::write(&data, "another's").unwrap();
    assert_fails(write_array(&header, &array), InvalidArgument, "scan.raw, which does not belong to it");
    fs::write(&header, nrrd("data file: elsewhere.raw", b"")).unwrap();
    assert_fails(write_array(&header, &array), InvalidArgument, "does not belong");
    assert_eq!(fs::read(&data).unwrap(), b"another's");
    fs::write(&header, nrrd("data file: ./scan.raw", b"")).unwrap();
    write_array(&header, &array)?;
    assert_eq!(fs::read(&data).unwrap(), [1, 2]);
    ArrayWriter::create(&header)?.with_nrrd_encoding(twinpath_io::NrrdEncoding::Text).write(&array)?;
    assert!(!data.exists() && data.with_extension("txt").exists());
    Ok(())
}
