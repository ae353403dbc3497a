//! Arrow IPC files and streams.

mod dictionary;
mod read;
mod write;

pub(super) use read::IpcTable;
pub(super) use write::IpcSink;
