//! Loading modules. `FAKE_SLOW_LOADS` makes each take long enough for other threads to run into it.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use std::{env, thread};

use crate::machine;
use crate::machine::Resource;

static STARTED: AtomicUsize = AtomicUsize::new(0);
static UNDER_WAY: AtomicUsize = AtomicUsize::new(0);

/// The modules that were ever loaded.
#[unsafe(no_mangle)]
pub extern "C" fn fake_loads() -> usize {
    STARTED.load(SeqCst)
}

pub(crate) fn load_module() -> usize {
    STARTED.fetch_add(1, SeqCst);
    UNDER_WAY.fetch_add(1, SeqCst);
    if env::var_os("FAKE_SLOW_LOADS").is_some() {
        thread::sleep(Duration::from_millis(200));
    }
    UNDER_WAY.fetch_sub(1, SeqCst);
    machine().create(Resource::Module)
}

/// The real driver hangs on this under compute-sanitizer.
pub(crate) fn forbid_a_load_under_way() {
    if UNDER_WAY.load(SeqCst) > 0 {
        machine().misuse("a call into a library while a module was being loaded");
    }
}
