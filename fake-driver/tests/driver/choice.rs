//! Which GPU is used, with which libraries, and that other libraries' choice of theirs stays.

use std::path::PathBuf;
use std::{env, fs};

use twinpath::{ErrorKind, Result};

use crate::memory::work;
use crate::support::{controls, is_unavailable};

pub(crate) fn threads_keep_their_context() -> Result<()> {
    let controls = controls();
    // None, then GPU 0's, then that of the GPU which `auto` takes.
    for context in [0, 1, 2] {
        assert!(context == 0 || (controls.push_context)(context) == 0);
        twinpath::gpus()?;
        let device = twinpath::auto();
        assert_eq!(device.info().id, "cuda:1");
        work(&device)?;
        assert_eq!((controls.current_context)(), context);
        drop(device);
        assert_eq!(((controls.current_context)(), (controls.unbalanced)()), (context, 0));
    }
    Ok(())
}

fn passes_over(unusable: &str, reason: &str, usable: &str) -> Result<()> {
    for choice in ["auto", "cuda", "cuda:smallest"] {
        assert_eq!(twinpath::open(choice)?.info().id, usable);
    }
    let error = twinpath::open(unusable).unwrap_err();
    assert!(error.kind() == ErrorKind::Unavailable && error.to_string().contains(reason), "{error:?}");
    assert_eq!((controls().unbalanced)(), 0);
    Ok(())
}

pub(crate) fn old_gpus_are_passed_over() -> Result<()> {
    passes_over("cuda:1", "compute capability 6.1, and twinpath needs 7.0", "cuda:0")
}

pub(crate) fn a_taken_gpu_is_passed_over() -> Result<()> {
    passes_over("cuda:0", "another process has the GPU to itself", "cuda:1")
}

pub(crate) fn each_refusal_is_named() -> Result<()> {
    is_unavailable("cuda:0: cuDevicePrimaryCtxRetain failed with CUDA_ERROR_DEVICE_UNAVAILABLE")?;
    is_unavailable("cuda:1: the Fake GPU has compute capability 6.1")
}

/// Under a CUDA 13 driver, and after a newer GPU has loaded CUDA 13's.
pub(crate) fn a_v100_gets_cuda_12s_libraries() -> Result<()> {
    let driver = PathBuf::from(env::var_os("TWINPATH_CUBLAS").unwrap());
    let install = |name: &str| fs::hard_link(&driver, driver.with_file_name(name)).unwrap();
    // SAFETY: the only other thread sleeps.
    unsafe { env::set_var("TWINPATH_CUBLAS", driver.parent().unwrap()) };
    let matrix = |gpu| twinpath::open(gpu)?.upload(&[[1.0_f32; 4]; 4]);
    let (new, old) = (matrix("cuda:0")?, matrix("cuda:1")?);

    install("libcublas.so.13");
    new.matmul_fastest(&new)?;
    let message = old.matmul_fastest(&old).unwrap_err().to_string();
    assert!(message.contains("dropped sm_70") && message.contains("nvidia-cublas-cu12"), "{message}");
    install("libcublas.so.12");
    old.matmul_fastest(&old).map(drop)
}

pub(crate) fn no_newer_gpu_is_posed_as() -> Result<()> {
    let message = twinpath::open("cuda").unwrap_err().to_string();
    assert!(message.contains("TWINPATH_CUDA_ARCH is sm_100, but must be from sm_70 to this GPU's sm_90"), "{message}");
    Ok(())
}
