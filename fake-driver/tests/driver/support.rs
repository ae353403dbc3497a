//! What several of the tests use.

use twinpath::{ErrorKind, Result};

/// The fake driver's own functions.
pub(crate) struct Controls {
    pub(crate) fail_after: extern "C" fn(usize, u32),
    pub(crate) has_failed: extern "C" fn() -> bool,
    pub(crate) cancel_failure: extern "C" fn(),
    pub(crate) unbalanced: extern "C" fn() -> usize,
    pub(crate) modules: extern "C" fn() -> usize,
    pub(crate) loads: extern "C" fn() -> usize,
    pub(crate) take_launches: extern "C" fn() -> usize,
    pub(crate) current_context: extern "C" fn() -> usize,
    pub(crate) push_context: extern "C" fn(usize) -> u32,
}

pub(crate) fn controls() -> Controls {
    // SAFETY: this is the fake driver, the types are those of its functions, and it is never unloaded.
    unsafe {
        let library = Box::leak(Box::new(libloading::Library::new("libcuda.so").unwrap()));
        Controls {
            fail_after: *library.get(b"fake_fail_after").unwrap(),
            has_failed: *library.get(b"fake_has_failed").unwrap(),
            cancel_failure: *library.get(b"fake_cancel_failure").unwrap(),
            unbalanced: *library.get(b"fake_unbalanced").unwrap(),
            modules: *library.get(b"fake_modules").unwrap(),
            take_launches: *library.get(b"fake_take_launches").unwrap(),
            loads: *library.get(b"fake_loads").unwrap(),
            current_context: *library.get(b"fake_current_context").unwrap(),
            push_context: *library.get(b"cuCtxPushCurrent_v2").unwrap(),
        }
    }
}

pub(crate) fn is_unavailable(advice: &str) -> Result<()> {
    let error = twinpath::open("cuda").unwrap_err();
    assert!(error.kind() == ErrorKind::Unavailable && error.to_string().contains(advice), "{error:?}");
    let device = twinpath::auto();
    assert_eq!((device.info().id.as_str(), device.fallback_reason().unwrap().to_string()), ("cpu", error.to_string()));
    Ok(())
}
