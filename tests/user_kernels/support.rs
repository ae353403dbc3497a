//! What several of the tests use.

use twinpath::cuda::{Kernel, Module, Program};
use twinpath::{Device, ErrorKind, Result};

pub(crate) type Test = fn(&Device) -> Result<()>;

/// Lists functions as tests of their own names.
macro_rules! tests {
    ($($test:ident),+ $(,)?) => {
        &[$((stringify!($test), $test as crate::support::Test)),+]
    };
}
pub(crate) use tests;

/// The kernel `k` of some source.
pub(crate) fn kernel(device: &Device, source: &str) -> Result<Kernel> {
    Module::compile(device, &Program::new("test.cu", source))?.kernel("k")
}

#[track_caller]
pub(crate) fn assert_error<T>(result: Result<T>, kind: ErrorKind, part: &str) {
    let Err(error) = result else { panic!("there was no error; expected `{part}`") };
    assert!(error.kind() == kind && error.to_string().contains(part), "{error:?}\nis not {kind:?} with `{part}`");
}
