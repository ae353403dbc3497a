//! Tables that a device keeps for the next operation that needs them, such as the twiddles of a transform.

use std::sync::Mutex;

use crate::DType;
use crate::backend::Buffer;
use crate::backend::fork::PerProcess;
use crate::backend::threads::lock;

const MOST_TABLES: usize = 64;
const MOST_BYTES: u64 = 256 << 20;

/// Under a memory limit, the tables get this part of it at most.
const SHARE_OF_LIMIT: u64 = 16;

/// What a table holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct TableKey {
    pub(crate) name: &'static str,
    pub(crate) parameters: [usize; 3],
    pub(crate) dtype: DType,
    pub(crate) len: usize,
}

/// The one that was used last comes last.
#[derive(Default)]
pub(crate) struct KeptTables(PerProcess<Mutex<Vec<(TableKey, Buffer)>>>);

impl KeptTables {
    pub(crate) fn get(&self, key: TableKey) -> Option<Buffer> {
        let mut tables = lock(self.0.get());
        let index = tables.iter().rposition(|(own, _)| *own == key)?;
        tables[index..].rotate_left(1);
        tables.last().map(|(_, buffer)| buffer.share())
    }

    /// Nothing may write to the buffer any more.
    pub(crate) fn keep(&self, key: TableKey, buffer: &Buffer, memory_limit: Option<u64>) {
        let room = memory_limit.map_or(MOST_BYTES, |limit| MOST_BYTES.min(limit / SHARE_OF_LIMIT));
        if key.bytes() <= room {
            let mut tables = lock(self.0.get());
            tables.push((key, buffer.share()));
            while tables.len() > MOST_TABLES || bytes_of(&tables) > room {
                tables.remove(0);
            }
        }
    }

    pub(crate) fn bytes(&self) -> u64 {
        bytes_of(&lock(self.0.get()))
    }

    /// Whether there were any.
    pub(crate) fn clear(&self) -> bool {
        !std::mem::take(&mut *lock(self.0.get())).is_empty()
    }
}

impl TableKey {
    fn bytes(self) -> u64 {
        (self.len * self.dtype.size()) as u64
    }
}

fn bytes_of(tables: &[(TableKey, Buffer)]) -> u64 {
    tables.iter().map(|(key, _)| key.bytes()).sum()
}
