//! NRRD and NIfTI: their forms, round trips, and bad files.

mod library;

use std::fs;
use std::io::Write;

use flate2::write::GzEncoder;
use tempfile::TempDir;
use twinpath_core::ErrorKind::{self, Format, InvalidArgument, Io, Shape, TooLarge, Unsupported};
use twinpath_core::ndarray::Array3;
use twinpath_core::{DType, Device, Geometry, Padding, Result, Space, Volume, coordinate, with_element};
use twinpath_cpu::CpuBackend;
use twinpath_io::{
    ArrayReader, ArrayWriter, NrrdEncoding, ReadOptions, read_array, read_volume, write_array, write_png, write_volume,
};

const SHORTS: &[u8] = b"\x00\x01\xFC\x18\x01\x00";

fn cpu() -> Device {
    Device::new(CpuBackend::new())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn bzip2(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Three big-endian shorts, unless `fields`, which semicolons separate, says otherwise.
fn nrrd(fields: &str, data: &[u8]) -> Vec<u8> {
    let defaults = ["type: short", "dimension: 1", "sizes: 3", "endian: big", "encoding: raw"];
    let is_kept = |default: &&str| !fields.contains(default.split(' ').next().unwrap());
    let lines: Vec<_> = defaults.into_iter().filter(is_kept).chain(fields.split_terminator(';')).collect();
    [format!("NRRD0005\n{}\n\n", lines.join("\n")).as_bytes(), data].concat()
}

/// Three shorts, with some bytes of the header replaced.
fn nifti(offset: usize, patch: &[u8]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    write_array(folder.path().join("a.nii"), cpu().upload(&[1_i16, -1000, 256]).unwrap()).unwrap();
    let mut bytes = fs::read(folder.path().join("a.nii")).unwrap();
    bytes[offset..][..patch.len()].copy_from_slice(patch);
    bytes
}

fn read(folder: &TempDir, name: &str, bytes: &[u8]) -> Result<Vec<i16>> {
    fs::write(folder.path().join(name), bytes).unwrap();
    read_array(&cpu(), folder.path().join(name))?.into_typed()?.to_vec()
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind, part: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(part), "{error:?} is not {kind:?} with `{part}`");
}

#[test]
fn every_form_of_nrrd_is_read() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("below")).unwrap();
    fs::write(folder.path().join("below/my data"), [b"line\nxy", SHORTS].concat()).unwrap();
    let after_filler = gzip(&[b"xyz", SHORTS].concat());
    for bytes in [
        nrrd("# a comment: here;own:key:=value: 1;content: a:=b", SHORTS),
        nrrd("endian: little;type: Signed Short Int;byte skip: 0", b"\x01\x00\x18\xFC\x00\x01 and more"),
        nrrd("", &[SHORTS, b"\r\n"].concat()),
        nrrd("encoding: bz2", &bzip2(SHORTS)),
        nrrd("encoding: bzip2;byte skip: -1", &bzip2(&[b"xyz", SHORTS].concat())),
        nrrd("lineskip: 2;byteskip: 1", &[b"one\r\ntwo\nx", SHORTS].concat()),
        nrrd("encoding: gz", &[gzip(&SHORTS[..1]), gzip(&SHORTS[1..]), b"\n".into()].concat()),
        nrrd("encoding: gzip;line skip: 1;byte skip: 3", &[b"one\n", &after_filler[..]].concat()),
        nrrd("encoding: gzip;byte skip: -1", &after_filler),
        nrrd("encoding: text;byte skip: 2", b"991,\t-1000\r\n+256"),
        nrrd("data file: below/my data;line skip: 1;byte skip: 2", b""),
        nrrd("datafile: ./below/../below/my data;byte skip: -1", b"").trim_ascii_end().into(),
        [String::from_utf8(nrrd("", b"")).unwrap().replace('\n', "\r\n").as_bytes(), SHORTS].concat(),
    ] {
        assert_eq!(read(&folder, "a.NRRD", &bytes).unwrap(), [1, -1000, 256], "{}", bytes.escape_ascii());
    }
}

#[test]
fn bad_files_are_refused_with_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let mut wrong_checksum = gzip(SHORTS);
    *wrong_checksum.iter_mut().nth_back(5).unwrap() ^= 1;
    for (fields, data, kind, part) in [
        ("sizes: 4", SHORTS, Format, "claims 8 bytes of data (i16, shape [4]), but it holds 6"),
        ("sizes: 4;byte skip: -1", SHORTS, Format, "but it holds 6"),
        ("sizes: 99999999999;encoding: gzip", &gzip(SHORTS), Format, "but it holds at most"),
        ("sizes: 99999999999;encoding: text", b"1 2 3", Format, "but it holds at most 6"),
        ("dimension: 3;sizes: 4294967296 4294967296 2", SHORTS, TooLarge, "overflows"),
        ("sizes: 99999999999999999999999", SHORTS, TooLarge, "overflows"),
        ("sizes: -3", SHORTS, Format, "`sizes` must be 1 positive whole numbers, not \"-3\""),
        ("dimension: 2", SHORTS, Format, "`sizes` must be 2"),
        ("encoding: hex", SHORTS, Unsupported, "its encoding is \"hex\""),
        ("sizes: 1", SHORTS, Format, "claims 2 bytes of data (i16, shape [1]), but it holds 6"),
        ("sizes: 2", SHORTS, Format, "but it holds 6; mend `type` or `sizes`, or add `byte skip"),
        ("sizes: 2;encoding: gzip", &gzip(SHORTS), Format, "too long"),
        ("sizes: 2;encoding: bzip2", &bzip2(SHORTS), Format, "too long"),
        ("encoding: text", b"1 2 3 4", Format, "too long"),
        ("type: block", SHORTS, Unsupported, "its type is \"block\""),
        ("encoding: gzip", &wrong_checksum, Format, "the gzip data is damaged"),
        ("encoding: text", b"1 2 40000", Format, "value 3 of the text, \"40000\", is not a number that i16 holds"),
        ("line skip: 99999999999", SHORTS, Format, "`line skip` is 99999999999"),
        ("byte skip: 18446744073709551615", SHORTS, Format, "of `byte skip`"),
        ("sizes: 3;sizes: 2", SHORTS, Format, "twice"),
        ("space: RAS;space directions: (0,0,0)", SHORTS, Format, "the spacing must be positive"),
        ("space: RAS;space directions: (1,0)", SHORTS, Format, "`space directions` must be"),
        ("data file: LIST;a.raw", b"", Unsupported, "several files"),
        ("data file: a%03d.raw 1 3 1", b"", Unsupported, "several files"),
        ("data file: missing.raw", b"", Io, "its data file \"missing.raw\""),
        ("data file: .", b"", Format, "not a regular file"),
    ] {
        assert_fails(read(&folder, "a.nrrd", &nrrd(fields, data)), kind, part);
    }
    let shorts = |values: &[i16]| values.iter().flat_map(|value| value.to_ne_bytes()).collect::<Vec<_>>();
    for (bytes, kind, part) in [
        (nifti(40, &shorts(&[8])), Format, "from 1 to 7, not 8"),
        (nifti(40, &shorts(&[2, 3, -1])), Format, "must be positive, not [3, -1]"),
        (gzip(&nifti(40, &shorts(&[3, 32767, 32767, 32767]))), Format, "but it holds at most"),
        (nifti(40, &shorts(&[5, 32767, 32767, 32767, 32767, 32767])), TooLarge, "overflows"),
        (nifti(70, &shorts(&[1536])), Unsupported, "datatype is 1536"),
        (nifti(70, &shorts(&[2])), Format, "claims 3 bytes of data (u8, shape [3]), but it holds 6"),
        (gzip(&nifti(40, &shorts(&[1, 1]))), Format, "too long"),
        (nifti(108, &1e30_f32.to_ne_bytes()), Format, "cut off before its data"),
        (nifti(108, &f32::NAN.to_ne_bytes()), Format, "at least 352, not NaN"),
        (nifti(0, &540_u32.to_be_bytes()), Format, "cut off inside its header"),
        (nifti(344, b"ni1"), Format, "name it .hdr"),
    ] {
        assert_fails(read(&folder, "a.nii", &bytes), kind, part);
    }
}

#[test]
fn a_file_cut_anywhere_is_an_error_and_no_damage_is_a_panic() {
    let folder = tempfile::tempdir().unwrap();
    let placed = "space: LPS;space directions: (1,0,0);space origin: (1,2,3);kinds: space;space units: \"mm\"";
    for (name, bytes) in [
        ("a.nrrd", nrrd(placed, SHORTS)),
        ("a.nrrd", nrrd("encoding: gzip", &gzip(SHORTS))),
        ("a.nrrd", nrrd("encoding: bzip2", &bzip2(SHORTS))),
        ("a.nii", nifti(252, &[1, 1, 1, 1])),
        ("a.nii.gz", gzip(&nifti(0, &[]))),
    ] {
        assert_eq!(read(&folder, name, &bytes).unwrap(), [1, -1000, 256]);
        for at in 0..bytes.len() {
            assert!(read(&folder, name, &bytes[..at]).is_err(), "{name} cut at {at}");
            for byte in [0, b'9', b'"', 0xFF] {
                drop(read(&folder, name, &[&bytes[..at], &[byte], &bytes[at + 1..]].concat()));
            }
        }
    }
}

#[test]
fn a_detached_header_stays_in_its_folder_unless_allowed() {
    let folder = tempfile::tempdir().unwrap();
    let (outside, header) = (folder.path().join("inner.raw"), folder.path().join("inner/a.nhdr"));
    fs::create_dir(folder.path().join("inner")).unwrap();
    fs::write(&outside, SHORTS).unwrap();
    let mut names = vec!["../inner.raw", outside.to_str().unwrap()];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, folder.path().join("inner/link")).unwrap();
        names.push("link");
    }
    for name in names {
        fs::write(&header, nrrd(&format!("data file: {name}"), b"")).unwrap();
        assert_fails(ArrayReader::open(&header), InvalidArgument, "outside the header's folder");
        assert_eq!(ReadOptions::new().allow_outside_data(true).open(&header).unwrap().shape(), [3]);
    }
}

#[test]
fn every_type_comes_back_from_every_format() -> Result<()> {
    use NrrdEncoding::{Bzip2, Gzip, Raw, Text};
    let (folder, cpu) = (tempfile::tempdir().unwrap(), cpu());
    let values = cpu.upload(&[[0.0, 1.0, -2.5], [1e-40, 0.1, 3e18]])?;
    let forms = [("a.nrrd", Raw), ("a.nrrd", Gzip), ("a.nrrd", Text), ("a b.nhdr", Raw), ("a.nhdr", Gzip)];
    for (name, encoding) in
        forms.into_iter().chain([("a.nhdr", Text), ("a.nhdr", Bzip2), ("a.nii", Raw), ("a.nii.gz", Raw)])
    {
        for &dtype in DType::ALL {
            with_element!(dtype, T => {
                let (array, path) = (values.cast::<T>().eval()?, folder.path().join(name));
                ArrayWriter::create(&path)?.with_nrrd_encoding(encoding).write(array.t())?;
                let back = read_array(&cpu, &path)?;
                assert!(back.dtype() == dtype || matches!(dtype, DType::Bool | DType::F16 | DType::BF16));
                assert_eq!((back.shape(), back.cast::<T>().eval()?.to_vec()?), (&[3, 2][..], array.t().to_vec()?));
            });
        }
    }
    // Several pieces of gzip.
    let (long, path) =
        (cpu.eval(coordinate((700, 500), 0) * coordinate((700, 500), 1))?, folder.path().join("a.nii.gz"));
    write_array(&path, &long)?;
    assert!(read_array(&cpu, &path)?.into_typed::<i32>()?.cast::<i64>().eval()?.to_vec()? == long.to_vec()?);
    assert_fails(write_array(&path, &cpu.zeros::<u8, _>(40_000)?), Unsupported, "1 to 32767 elements");
    assert_fails(write_array(folder.path().join("b.nhdr"), &cpu.zeros::<u8, _>(0)?), Unsupported, "none empty");
    assert!(path.exists() && !folder.path().join("b.nhdr").exists() && !folder.path().join("b.raw").exists());
    Ok(())
}

#[test]
fn geometry_crosses_the_formats() -> Result<()> {
    let (folder, cpu) = (tempfile::tempdir().unwrap(), cpu());
    let mut geometry = Geometry::with_spacing([3.0, 2.0, 0.5]);
    (geometry.origin, geometry.space, geometry.unit) = ([1.0, -2.0, 3.0], Some(Space::Lps), Some("mm".into()));
    let turned = [[0.0, 0.0, 1.0], [-0.8, 0.6, 0.0], [0.6, 0.8, 0.0]];
    let mirrored = [[0.0, 0.6, 0.8], [1.0, 0.0, 0.0], [0.0, 0.8, -0.6]];
    for orientation in [geometry.orientation, turned, mirrored] {
        geometry.orientation = orientation;
        let volume = Volume::upload(&cpu, &Array3::from_elem((2, 3, 4), 7_u8), Padding::BLOCK_32X16)?;
        let volume = volume.with_geometry(geometry.clone())?;
        for (name, hides_sform) in [("a.nrrd", false), ("a.nii", false), ("a.nii", true)] {
            let path = folder.path().join(name);
            write_volume(&path, &volume)?;
            if hides_sform {
                let mut bytes = fs::read(&path).unwrap();
                bytes[254..256].fill(0);
                fs::write(&path, bytes).unwrap();
            }
            let back = read_volume::<f32>(&cpu, &path)?;
            assert_eq!((back.to_vec()?, &back.geometry().unit), (vec![7.0; 24], &geometry.unit));
            let found = back.geometry().in_space(Space::Lps).unwrap().position([5.0, 7.0, 11.0]);
            let errors = found.into_iter().zip(geometry.position([5.0, 7.0, 11.0])).map(|(a, b)| (a - b).abs());
            assert!(errors.sum::<f64>() < 1e-4, "{name}: {:?}", back.geometry());
        }
    }
    Ok(())
}

#[test]
fn axes_that_are_not_spatial_are_not_taken_for_x_y_or_z() -> Result<()> {
    let (folder, cpu) = (tempfile::tempdir().unwrap(), cpu());
    let path = folder.path().join("a.nrrd");
    let colours = "dimension: 3;sizes: 3 1 1;space: RAS;space directions: none (2,0,0) (0,4,0)";
    read(&folder, "a.nrrd", &nrrd(colours, SHORTS))?;
    let metadata = ArrayReader::open(&path)?.metadata().clone();
    assert_eq!(metadata.spacing(), Some(&[4.0, 2.0][..]));
    assert_eq!((metadata.volume_order(), metadata.series_shape()), (vec![2, 0, 1], [3, 1, 1, 1]));
    assert_fails(metadata.check_spatial_axes_are_last(), Unsupported, "volume_order");
    assert_fails(read_volume::<f32>(&cpu, &path), Shape, "a series of 3 volumes");

    let interleaved = "dimension: 2;sizes: 2 3;kinds: list space;type: uchar";
    fs::write(&path, nrrd(interleaved, &[1, 2, 3, 4, 5, 6])).unwrap();
    assert_eq!(ArrayReader::open(&path)?.read_series::<u8>(&cpu)?[1].to_vec()?, [2, 4, 6]);

    read(&folder, "a.nrrd", &nrrd("dimension: 3;sizes: 1 1 3;kinds: space space time", SHORTS))?;
    assert_fails(read_volume::<f32>(&cpu, &path), Shape, "a series of 3 volumes");
    assert_eq!(ArrayReader::open(&path)?.read_series::<i16>(&cpu)?[1].to_vec()?, [-1000]);
    Ok(())
}

#[test]
fn a_picture_spans_the_window() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (path, plane) =
        (folder.path().join("a.png"), cpu().upload(&[[-1.0, 0.0, 4.0], [f32::NAN, f32::INFINITY, 1.0]])?);
    for (window, expected) in [(None, [0, 51, 255, 0, 255, 102]), (Some((0.0, 3.0)), [0, 0, 255, 0, 255, 85])] {
        write_png(&path, &plane, window)?;
        let mut greys = [9; 6];
        let mut picture = png::Decoder::new(std::io::Cursor::new(fs::read(&path).unwrap())).read_info().unwrap();
        assert_eq!((picture.next_frame(&mut greys).unwrap().width, greys), (3, expected));
    }
    assert_fails(write_png(&path, &plane, Some((1.0, 1.0))), InvalidArgument, "not from 1 to 1");
    assert_fails(write_png(&path, &plane.row(0)?, None), Shape, "two axes");
    Ok(())
}
