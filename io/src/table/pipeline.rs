//! Spreading work over threads, with only a few pieces of it in memory.

use std::sync::mpsc::sync_channel;
use std::sync::{Arc, Mutex};
use std::thread::Scope;

use twinpath_core::backend::threads::{spawn, with_helpers};
use twinpath_core::{Error, ErrorKind, Result};

use super::library::contained;

/// Maps `items` on `threads` threads, and gives the results in order. Dropping the iterator stops the threads.
pub(super) fn ordered<'s, T, U: Send + 's>(
    scope: &'s Scope<'s, '_>,
    threads: usize,
    items: impl Iterator<Item = Result<T>> + Send + 's,
    work: impl Fn(T) -> Result<U> + Send + Sync + 's,
) -> Result<Box<dyn Iterator<Item = Result<U>> + 's>> {
    if threads <= 1 {
        return Ok(Box::new(items.map(move |item| work(item?))));
    }
    let (order, results) = sync_channel(threads);
    let shared = Arc::new((Mutex::new(Some((items, order))), work));
    for _ in 0..threads {
        let shared = Arc::clone(&shared);
        let take_next = |(source, _): &(Mutex<Option<(_, std::sync::mpsc::SyncSender<_>)>>, _)| {
            let mut source = source.lock().ok()?;
            let (mut items, order) = source.take()?;
            let (item, (sender, receiver)): (Result<T>, _) = (Iterator::next(&mut items)?, sync_channel(1));
            order.send(receiver).ok()?;
            // Nothing is read after an error.
            *source = item.is_ok().then_some((items, order));
            Some((item, sender))
        };
        let serve = move || {
            while let Some((item, sender)) = take_next(&shared) {
                // The receiver is gone if an earlier piece has failed.
                let _ = sender.send(item.and_then(&shared.1));
            }
        };
        spawn(scope, serve)?;
    }
    // The scope passes the panic on.
    let lost = |_| Err(Error::new(ErrorKind::Interrupted, "a thread has panicked"));
    Ok(Box::new(results.into_iter().map(move |result| result.recv().unwrap_or_else(lost))))
}

/// Maps `items` on up to `threads` threads, this one among them.
pub(super) fn map_all<T: Send, U: Send>(
    threads: usize,
    items: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let (helpers, items) = (threads.min(items.len()).saturating_sub(1), Mutex::new(items.enumerate()));
    let serve = || {
        let next = || items.lock().ok()?.next();
        std::iter::from_fn(next).map(|(index, item)| (index, contained(|| work(item)))).collect::<Vec<_>>()
    };
    let joined = |mut all: Vec<_>, more| {
        all.extend(more);
        all
    };
    let mut results = with_helpers(0..helpers, |_| serve(), serve, joined);
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
