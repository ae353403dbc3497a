//! Users' own kernels. What needs a GPU is reported as skipped without one, or fails if `TWINPATH_REQUIRE_CUDA=1`.

mod custom;
#[path = "../common/foreign.rs"]
mod foreign;
#[path = "../common/forward.rs"]
mod forward;
mod globals;
mod launch;
mod modules;
mod support;

use std::env;
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Completion, Trial};
use twinpath::cuda::{Grid, args};
use twinpath::{Device, ErrorKind, Result};

use crate::support::{Test, assert_error, kernel, tests};

const FAULTING_CHILD: &str = "TWINPATH_TEST_FAULT";

fn main() -> ExitCode {
    if env::var_os(FAULTING_CHILD).is_some() {
        fault().unwrap();
        return ExitCode::SUCCESS;
    }
    let own: &[(&str, Test)] = tests![a_fault_loses_the_context];
    let on_gpu = [modules::ON_GPU, launch::ON_GPU, globals::ON_GPU, custom::ON_GPU, custom::ON_EITHER, own].concat();
    let mut trials: Vec<_> = on_gpu.into_iter().map(|(name, test)| trial("cuda", name, test)).collect();
    trials
        .extend([modules::ON_CPU, custom::ON_EITHER].concat().into_iter().map(|(name, test)| trial("cpu", name, test)));
    let has_nvcc = Command::new("nvcc").arg("--version").output().is_ok();
    trials.push(trial("cuda", "nvccs_files_load", modules::nvccs_files_load).with_ignored_flag(!has_nvcc));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trial(backend: &'static str, name: &str, test: Test) -> Trial {
    Trial::ignorable_test(format!("{backend}::{name}"), move || {
        let is_required = env::var_os("TWINPATH_REQUIRE_CUDA").is_some_and(|value| value == "1");
        match twinpath::open(backend) {
            Err(reason) if !is_required => return Ok(Completion::ignored_with(reason.to_string())),
            device => test(&device?)?,
        }
        Ok(Completion::Completed)
    })
}

/// Only a restart cures that, so it happens in a child.
fn a_fault_loses_the_context(_: &Device) -> Result<()> {
    let output = Command::new(env::current_exe().unwrap()).env(FAULTING_CHILD, "1").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

fn fault() -> Result<()> {
    let device = twinpath::open("cuda")?;
    let array = device.upload(&[1_i32, 2])?;
    let stray = kernel(&device, "__global__ void k(int* x) { *x = 1; }")?;
    // SAFETY: the write to address 0 is the GPU's to catch, and reaches no memory.
    unsafe { stray.launch(Grid::covering(1), args![0_usize]) }?;
    assert_error(array.to_vec(), ErrorKind::ContextLost, "context lost");
    assert_error(device.zeros::<f32, _>(8).and_then(|zeros| zeros.to_vec()), ErrorKind::ContextLost, "restarting");
    drop((stray, array, device));
    assert_eq!(twinpath::cpu().upload(&[1_i32, 2])?.sum()?.item()?, 3);
    Ok(())
}
