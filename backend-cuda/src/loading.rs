//! Keeps the loading of code apart from calls into cuBLAS.
//!
//! That loads each of its kernels on its first launch. Under compute-sanitizer that takes two of the driver's locks
//! in the order opposite to `cuModuleLoadDataEx`, so two threads that do both at once wait for ever.

use std::sync::{PoisonError, RwLock};

/// For the whole process, as the driver's locks are. A forked child is refused before it gets here.
static TURN: RwLock<()> = RwLock::new(());

/// Runs work that loads or unloads code.
pub(crate) fn alone<R>(work: impl FnOnce() -> R) -> R {
    let _turn = TURN.write().unwrap_or_else(PoisonError::into_inner);
    work()
}

/// Runs a library's launch, which other launches may overlap.
pub(crate) fn between_loads<R>(launch: impl FnOnce() -> R) -> R {
    let _turn = TURN.read().unwrap_or_else(PoisonError::into_inner);
    launch()
}
