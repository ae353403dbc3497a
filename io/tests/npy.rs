//! `.npy` files, good and bad.

use std::fs;

use twinpath_core::{AnyArray, DType, Device, ErrorKind, Result, s, with_element};
use twinpath_cpu::CpuBackend;
use twinpath_io::{ArrayReader, read_array, write_array};

fn npy(version: u8, descr: &str, order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let text = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}\n");
    let len = (text.len() as u32).to_le_bytes();
    [b"\x93NUMPY", &[version, 0][..], &len[..if version == 1 { 2 } else { 4 }], text.as_bytes(), data].concat()
}

fn read(bytes: &[u8]) -> Result<AnyArray> {
    let file = tempfile::Builder::new().suffix(".NPY").tempfile().unwrap();
    fs::write(&file, bytes).unwrap();
    read_array(&Device::new(CpuBackend::new()), &file)
}

#[test]
fn every_form_is_read() {
    for (file, expected) in [
        (npy(1, "'>i2'", "False", "(3,)", &[0, 1, 0xFC, 0x18, 1, 0]), "[1, -1000, 256]"),
        (npy(2, "'|u1'", "True", "(2L, 3L)", &[1, 4, 2, 5, 3, 6]), "[[1, 2, 3],\n [4, 5, 6]]"),
        (npy(3, "'>f8'", "False", "()", &1.5_f64.to_be_bytes()), "1.5"),
        (npy(1, "'>c8'", "False", "()", &[0x3F, 0x80, 0, 0, 0xC0, 0, 0, 0]), "1.0-2.0j"),
        (npy(1, "'<V2'", "False", "(1,)", &[0x80, 0x3F]), "[1.0]"),
        (npy(1, "'<f'", "False", "()", &1.5_f32.to_le_bytes()), "1.5"),
        (npy(1, "'float32'", "False", "()", &1.5_f32.to_ne_bytes()), "1.5"),
        (npy(1, "'b'", "False", "()", &[255]), "-1"),
        (npy(1, "'<f4'", "True", "(3, 0)", &[]), "[]"),
    ] {
        assert_eq!(read(&file).unwrap().to_string(), expected);
    }
    let mask = read(&npy(1, "'|b1'", "False", "(3,)", &[0, 2, 255])).unwrap().into_typed::<bool>().unwrap();
    assert_eq!(mask.sum().unwrap().item().unwrap(), 2);
}

#[test]
fn every_type_and_a_strided_view_come_back() -> Result<()> {
    let (cpu, folder) = (Device::new(CpuBackend::new()), tempfile::tempdir().unwrap());
    let (source, path) = (cpu.upload(&[[0, 1, 2], [3, 0, 5]])?, folder.path().join("a.npy"));
    for &dtype in DType::ALL {
        let array = with_element!(dtype, T => source.cast::<T>().eval()?.into_any());
        let view = array.slice(s![.., ..;-2])?;
        write_array(&path, &view)?;
        assert_eq!(format!("{:?}", read_array(&cpu, &path)?), format!("{view:?}"));
    }
    Ok(())
}

#[test]
fn a_file_of_several_chunks_comes_back() -> Result<()> {
    let (cpu, folder) = (Device::new(CpuBackend::new().with_threads(3)?), tempfile::tempdir().unwrap());
    let (array, path) = (cpu.eval(twinpath_core::coordinate(5_000_001, 0))?, folder.path().join("a.npy"));
    write_array(&path, &array)?;
    assert!(read_array(&cpu, &path)?.into_typed::<i64>()?.as_slice() == array.as_slice());
    Ok(())
}

#[test]
fn bad_files_name_their_fault() {
    let good = npy(1, "'<i2'", "False", "(2,)", &[1, 0, 2, 0]);
    for len in 1..good.len() {
        assert!(read(&good[..len]).unwrap_err().to_string().contains("cut off"), "{len}");
    }
    for (file, cause) in [
        (b"1,2,3\n".to_vec(), "not a .npy file"),
        (b"\x93NUMPY\x02\0\xFF\xFF\xFF\xFF".to_vec(), "claims to be 4294967295 bytes"),
        (npy(4, "'<f4'", "False", "()", &[]), "version 4.0"),
        (npy(1, "'<f4'", "False", "(1000000000000000,)", &[0; 4]), "but it holds 4"),
        (npy(1, "'<f4'", "False", "(4294967296, 4294967296, 0)", &[]), "overflows"),
        (npy(1, "'<f4'", "False", "(99999999999999999999,)", &[]), "overflows"),
        (npy(1, "'<f4'", "False", "(-1,)", &[]), "damaged"),
        (npy(1, "'<f4'", "False", &"(".repeat(60_000), &[]), "damaged"),
        (npy(1, "'<f4'", "False", &format!("({})", "1,".repeat(33)), &[0; 4]), "at most 32 axes"),
        (npy(1, "'|O'", "False", "()", &[]), "pickled"),
        (npy(1, "[('x', '<f4')]", "False", "()", &[]), "records"),
    ] {
        let message = read(&file).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_bare_header_is_not_taken_for_trillions_of_volumes() {
    let file = tempfile::Builder::new().suffix(".npy").tempfile().unwrap();
    fs::write(&file, npy(1, "'<f4'", "False", "(1000000000000, 0, 1, 1)", &[])).unwrap();
    let series = ArrayReader::open(&file).unwrap().read_series::<f32>(&Device::new(CpuBackend::new()));
    assert_eq!(series.unwrap_err().kind(), ErrorKind::Empty);
}
