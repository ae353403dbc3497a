//! Threads for work that waits, on a GPU or a file. On rayon's it would hold up the caller's own parallel work.

use std::cell::Cell;
use std::panic;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, Scope, ScopedJoinHandle};

use crate::error::{Error, ErrorKind, Result};

thread_local! {
    static IS_AWAITED_BY_RAYON: Cell<bool> = const { Cell::new(false) };
}

/// Whether one of rayon's threads waits for this one. Then all of them may be waiting, so it must give them no work.
pub fn is_awaited_by_rayon() -> bool {
    IS_AWAITED_BY_RAYON.get()
}

/// Starts a thread that this one will wait for.
pub fn spawn<'s, T: Send + 's>(
    scope: &'s Scope<'s, '_>,
    work: impl FnOnce() -> T + Send + 's,
) -> Result<ScopedJoinHandle<'s, T>> {
    let is_awaited = is_awaited_by_rayon() || rayon::current_thread_index().is_some();
    let started = thread::Builder::new().spawn_scoped(scope, move || {
        IS_AWAITED_BY_RAYON.set(is_awaited);
        work()
    });
    started.map_err(|error| {
        Error::with_source(ErrorKind::Unavailable, format!("the system would not start a thread ({error})"), error)
    })
}

/// Locks even after a holder's panic, so that one failed call does not spoil a device for good.
#[inline]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `own` on this thread, and `help` for each of `helpers` on a thread of its own. Folds their results.
///
/// A thread that cannot be started is left out, so the others must be able to take its share.
pub fn with_helpers<H: Send, T: Send>(
    helpers: impl IntoIterator<Item = H>,
    help: impl Fn(H) -> T + Sync,
    own: impl FnOnce() -> T,
    fold: impl FnMut(T, T) -> T,
) -> T {
    let help = &help;
    thread::scope(|scope| {
        let started: Vec<_> =
            helpers.into_iter().filter_map(|helper| spawn(scope, move || help(helper)).ok()).collect();
        let joined =
            started.into_iter().map(|helper| helper.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        joined.fold(own(), fold)
    })
}
