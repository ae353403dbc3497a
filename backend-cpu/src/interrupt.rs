//! Breaking off long work, as an interpreter must on Ctrl-C.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::time::{Duration, Instant};

/// Short to a person, and long beside what a check costs: all threads pause, and Python's waits for the GIL.
pub(crate) const BETWEEN_CHECKS: Duration = Duration::from_millis(100);

struct Watch {
    check: Box<dyn FnMut() -> Result<(), Box<dyn Any + Send>>>,
    checked: Instant,
}

thread_local! {
    static WATCH: Cell<Option<Watch>> = const { Cell::new(None) };
}

/// What unwinds.
struct Interruption<E>(E);

/// Runs `work`, and calls `check` on this thread about ten times a second while a CPU backend computes for it. An error
/// from that ends `work`.
///
/// `work` is left by unwinding, though with no panic's message, so that nothing goes on to read what is half written.
/// An array that it was assigning to keeps a mix of old and new values.
pub fn interruptible<R, E: Send + 'static>(
    mut check: impl FnMut() -> Result<(), E> + 'static,
    work: impl FnOnce() -> R,
) -> Result<R, E> {
    let check = Box::new(move || check().map_err(|error| Box::new(Interruption(error)) as _));
    let outer = WATCH.replace(Some(Watch { check, checked: Instant::now() }));
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    WATCH.set(outer);
    result.map_err(|cause| cause.downcast::<Interruption<E>>().unwrap_or_else(|panic| panic::resume_unwind(panic)).0)
}

/// Makes the check if it is due, and tells whether this thread has one.
pub(crate) fn poll() -> bool {
    // It is out of its place meanwhile, as a check may start work of its own.
    let Some(mut watch) = WATCH.try_with(Cell::take).ok().flatten() else { return false };
    if watch.checked.elapsed() >= BETWEEN_CHECKS {
        (watch.check)().unwrap_or_else(|interruption| panic::resume_unwind(interruption));
        watch.checked = Instant::now();
    }
    WATCH.set(Some(watch));
    true
}
