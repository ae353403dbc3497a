//! A table that forgets what was used longest ago. Looking up takes no exclusive lock.

use std::hash::Hash;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use rustc_hash::FxHashMap;
use twinpath_core::Result;
use twinpath_core::backend::threads::lock;

pub(crate) struct Recent<K, V, const MOST: usize> {
    table: RwLock<Table<K, V>>,
    making: Mutex<()>,
}

struct Table<K, V> {
    /// Each with the `time` of its last use.
    entries: FxHashMap<K, (Arc<V>, AtomicU64)>,
    /// Only an insertion advances it.
    time: u64,
}

impl<K, V, const MOST: usize> Default for Recent<K, V, MOST> {
    fn default() -> Self {
        Self { table: RwLock::new(Table { entries: FxHashMap::default(), time: 0 }), making: Mutex::new(()) }
    }
}

impl<K: Clone + Eq + Hash, V, const MOST: usize> Recent<K, V, MOST> {
    pub(crate) fn get(&self, key: &K) -> Option<Arc<V>> {
        let table = self.table.read().unwrap_or_else(PoisonError::into_inner);
        let (value, used) = table.entries.get(key)?;
        used.store(table.time, Relaxed);
        Some(Arc::clone(value))
    }

    /// Of threads that ask for a missing value at once, one makes it for all.
    pub(crate) fn get_or_make(&self, key: &K, make: impl FnOnce() -> Result<V>) -> Result<Arc<V>> {
        let _turn = lock(&self.making);
        self.get(key).map_or_else(|| Ok(self.insert(key.clone(), make()?)), Ok)
    }

    fn insert(&self, key: K, value: V) -> Arc<V> {
        let (value, mut table) = (Arc::new(value), self.table.write().unwrap_or_else(PoisonError::into_inner));
        let entry = (Arc::clone(&value), AtomicU64::new(table.time + 1));
        table.time += 2;
        table.entries.insert(key, entry);
        let mut forgotten = None;
        if table.entries.len() > MOST {
            let oldest = table.entries.iter().min_by_key(|(_, (_, used))| used.load(Relaxed));
            forgotten = oldest.map(|(key, _)| key.clone()).and_then(|key| table.entries.remove(&key));
        }
        // Dropping a value may wait for the GPU, so the lock goes first.
        drop(table);
        drop(forgotten);
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_goes_once_nobody_holds_it() {
        let table = Recent::<char, u8, 2>::default();
        let (_, held) = (table.insert('a', 1), table.insert('b', 2));
        table.get(&'a');
        table.insert('c', 3);
        assert_eq!(['a', 'b', 'c'].map(|key| table.get(&key).map(|value| *value)), [Some(1), None, Some(3)]);
        assert_eq!(Arc::into_inner(held), Some(2));
    }
}
