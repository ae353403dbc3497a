//! Threads for work that waits, on a GPU or a file. On rayon's it would hold up the caller's own parallel work.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{panic, thread};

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
        let spawn = |helper| thread::Builder::new().spawn_scoped(scope, move || help(helper)).ok();
        let started: Vec<_> = helpers.into_iter().filter_map(spawn).collect();
        let joined =
            started.into_iter().map(|helper| helper.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        joined.fold(own(), fold)
    })
}
