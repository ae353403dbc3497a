//! The formats of table files.

use std::path::Path;
use std::str::FromStr;

use twinpath_core::{Error, ErrorKind, Result};

/// The format of a table file. It parses from an extension without the dot, in any letter case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TableFormat {
    /// Comma-separated text: `.csv`.
    Csv,
    /// Tab-separated text: `.tsv` or `.tab`.
    Tsv,
    /// `.parquet` or `.pq`.
    Parquet,
    /// Arrow's IPC file format: `.arrow`, `.feather` or `.ipc`.
    Arrow,
    /// Arrow's IPC stream format: `.arrows`.
    ArrowStream,
    /// The numeric columns as a matrix: `.npy`. It is only written.
    Npy,
}

impl TableFormat {
    pub(super) fn of(path: &Path) -> Option<Self> {
        path.file_name()?.to_string_lossy().rsplit_once('.')?.1.parse().ok()
    }

    pub(super) fn delimiter(self) -> Option<u8> {
        match self {
            Self::Csv => Some(b','),
            Self::Tsv => Some(b'\t'),
            Self::Parquet | Self::Arrow | Self::ArrowStream | Self::Npy => None,
        }
    }
}

impl FromStr for TableFormat {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match name.to_ascii_lowercase().as_str() {
            "csv" => Self::Csv,
            "tsv" | "tab" => Self::Tsv,
            "parquet" | "pq" => Self::Parquet,
            "arrow" | "feather" | "ipc" => Self::Arrow,
            "arrows" => Self::ArrowStream,
            "npy" => Self::Npy,
            _ => {
                let message = format!("`{name}` is no table format; write csv, tsv, parquet, arrow, arrows or npy");
                return Err(Error::new(ErrorKind::InvalidArgument, message));
            }
        })
    }
}
