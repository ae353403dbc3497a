//! Parquet, Arrow IPC and CSV files, streamed through expressions.

mod csv;
mod format;
mod ipc;
mod job;
mod library;
mod matrix;
mod parquet;
mod picks;
mod pipeline;
mod reader;
mod schema;
mod stored;
mod transform;
mod writer;

pub use self::csv::CsvOptions;
pub use self::format::TableFormat;
pub use self::job::TableEvent;
pub use self::reader::TableReader;
pub use self::writer::TableWriter;
