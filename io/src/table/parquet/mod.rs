//! Parquet files.

mod encode;
mod footer;
mod pages;
mod read;
mod write;

pub(super) use read::ParquetTable;
pub(super) use write::ParquetSink;
