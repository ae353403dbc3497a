//! A scan's geometry in a TOML file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use toml::{Table, Value};
use twinpath_core::ndarray::{Array1, ArrayD, arr0};
use twinpath_core::{__bail as bail, Device, Result};
use twinpath_io::{failed, reading};

use super::picture::malformed;
use crate::geometry::ScanGeometry;

impl ScanGeometry {
    /// Reads a TOML file with the fields of an [`Orbit`](crate::Orbit), whose angles are `step_degrees` or
    /// `angles_degrees`. Or it has only `matrices`: an array file, relative to this one, which is read on `host`.
    pub fn read(host: &Device, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let table = read_table(path);
        let entry = |(key, value): (String, Value)| {
            Self::check_key(&key)?;
            let numbers = match (&key[..], &value) {
                ("matrices", Value::String(name)) => {
                    twinpath_io::read_array(host, path.with_file_name("").join(name))?.cast().eval()?.into_ndarray()?
                }
                ("matrices", _) => {
                    bail!(InvalidArgument, "matrices must name an array file, as in matrices = \"m.npy\"")
                }
                _ => numbers(&key, &value)?,
            };
            Ok((key, numbers))
        };
        table.and_then(|table| table.into_iter().map(entry).collect()).and_then(Self::from_keys).map_err(reading(path))
    }
}

fn read_table(path: &Path) -> Result<Table> {
    /// Enough for the angles of any scan. It stops a volume that was given by mistake.
    const MOST_BYTES: usize = 4 << 20;
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes)).map_err(failed)?;
    if bytes.len() > MOST_BYTES {
        bail!(TooLarge, "a scan's geometry may have {MOST_BYTES} bytes; check that this is one");
    }
    encoding_rs::UTF_8.decode(&bytes).0.parse().map_err(malformed)
}

fn numbers(key: &str, value: &Value) -> Result<ArrayD<f64>> {
    let number = |value: &Value| match *value {
        Value::Integer(number) => Ok(number as f64),
        Value::Float(number) => Ok(number),
        ref other => bail!(InvalidArgument, "{key} takes numbers, but has a value of the type {}", other.type_str()),
    };
    Ok(match value {
        Value::Array(values) => values.iter().map(number).collect::<Result<Array1<_>>>()?.into_dyn(),
        value => arr0(number(value)?).into_dyn(),
    })
}
