//! What the targets share.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::TempDir;
use twinpath::io::{ArrayReader, ArrayWriter, Metadata, NrrdEncoding};
use twinpath::{AnyArray, Backend, Device, DeviceOptions, with_element};

/// One thread, so that a run can be repeated.
pub static CPU: LazyLock<Device> = LazyLock::new(|| DeviceOptions::new().threads(1).open(Backend::Cpu).unwrap());

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::with_prefix("twinpath-fuzz-").unwrap());

/// Writes a file in a folder of this process.
pub fn file(name: &str, bytes: &[u8]) -> PathBuf {
    let path = FOLDER.path().join(name);
    // Some file systems wait for the disk when a file is overwritten.
    let _ = fs::remove_file(&path);
    fs::write(&path, bytes).unwrap();
    path
}

/// A fuzzer would not find the checksum.
pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The elements in C order, as text that tells any two apart but NaNs.
pub fn elements(array: &AnyArray) -> String {
    with_element!(array.dtype(), T => format!("{:?}", array.view().into_typed::<T>().unwrap().to_vec().unwrap()))
}

/// An array file is refused, or is what its header said and can be converted without a change.
pub fn check_array_file(path: &Path, choice: usize) {
    let Ok(reader) = ArrayReader::open(path) else { return };
    let (shape, dtype, metadata) = (reader.shape().to_vec(), reader.dtype(), reader.metadata().clone());
    metadata.geometry().map(|geometry| (geometry.check().unwrap(), metadata.spacing()));
    let Ok(array) = reader.read(&CPU) else { return };
    assert_eq!((array.shape(), array.dtype()), (&shape[..], dtype));
    array.to_string();
    if let Ok(volumes) = ArrayReader::open(path).unwrap().read_series::<f32>(&CPU) {
        assert_eq!(volumes.iter().map(|volume| volume.view().len()).sum::<usize>(), array.len());
    }
    check_conversion(&array, &metadata, choice);
}

fn check_conversion(array: &AnyArray, metadata: &Metadata, choice: usize) {
    use NrrdEncoding::{Raw, Text};
    let (name, encoding) = [("o.npy", Raw), ("o.nrrd", Raw), ("o.nhdr", Text), ("o.nii", Raw)][choice % 4];
    let path = FOLDER.path().join(name);
    let _ = [&path, &path.with_extension("txt")].map(fs::remove_file);
    let writer = ArrayWriter::create(&path).unwrap().with_metadata(metadata.clone()).with_nrrd_encoding(encoding);
    if writer.write(array).is_err() {
        return;
    }
    let copy = ArrayReader::open(&path).unwrap().read(&CPU).unwrap();
    // NIfTI has its own order of axes, and both formats may add or remove those of length 1.
    let lens = |array: &AnyArray| Vec::from_iter(array.shape().iter().copied().filter(|&len| len != 1));
    assert_eq!(copy.len(), array.len());
    if name != "o.nii" || metadata.spatial_axes() == array.ndim() {
        assert_eq!(lens(&copy), lens(array));
        if copy.dtype() == array.dtype() {
            assert_eq!(elements(&copy), elements(array));
        }
    }
}
