//! The real compilers that tests run on. A test file that uses this sets `harness = false` in `Cargo.toml`:
//!
//! ```ignore
//! mod compiler_support;
//!
//! fn main() -> ExitCode {
//!     compiler_support::run(compiler_support::on_each_compiler("adds", |compiler| { /* assert */ }))
//! }
//! ```

// Each test file uses its own part of this.
#![allow(dead_code)]

pub(crate) mod child;

use std::env;
use std::path::Path;
use std::process::ExitCode;
use std::sync::{Arc, LazyLock};

use libtest_mimic::{Arguments, Completion, Trial};
use twinpath_kernels::Compiler;

/// One compiler for each item of `TWINPATH_TEST_NVRTC`, a list like `PATH`, where a wrong item is a failure.
/// Without that variable, the one that the usual search finds, if any.
pub(crate) fn compilers() -> &'static [Arc<Compiler>] {
    static COMPILERS: LazyLock<Vec<Arc<Compiler>>> =
        LazyLock::new(|| match env::var_os("TWINPATH_TEST_NVRTC").filter(|list| !list.is_empty()) {
            Some(list) => {
                env::split_paths(&list).map(|path| Compiler::from_path(path).expect("TWINPATH_TEST_NVRTC")).collect()
            }
            None => Compiler::load(None, None).into_iter().collect(),
        });
    &COMPILERS
}

/// A test for each compiler, named like `name::nvrtc_13_0`; or one that is reported as skipped, if there is none.
pub(crate) fn on_each_compiler(name: &str, test: impl Fn(&Compiler) + Clone + Send + 'static) -> Vec<Trial> {
    if compilers().is_empty() {
        return vec![skipped(name, "no NVRTC was found; TWINPATH_TEST_NVRTC can list some")];
    }
    let trials = compilers().iter().map(|compiler| {
        let ((major, minor), test) = (compiler.version(), test.clone());
        Trial::test(format!("{name}::nvrtc_{major}_{minor}"), move || {
            test(compiler);
            Ok(())
        })
    });
    trials.collect()
}

/// Lists functions that take a compiler as tests of their own names.
#[allow(unused_macros)]
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        [$($crate::compiler_support::on_each_compiler(stringify!($test), $test)),*].into_iter().flatten().collect::<Vec<_>>()
    };
}
#[allow(unused_imports)]
pub(crate) use trials;

/// A test that is reported as skipped.
pub(crate) fn skipped(name: &str, reason: &'static str) -> Trial {
    Trial::ignorable_test(name, move || Ok(Completion::ignored_with(reason)))
}

/// Runs the tests, with a cache in the build folder in place of the user's. Call it from `main`, before any thread.
pub(crate) fn run(trials: Vec<Trial>) -> ExitCode {
    // SAFETY: no other thread is running yet.
    unsafe { env::set_var("TWINPATH_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("kernel-cache")) };
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
