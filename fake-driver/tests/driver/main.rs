//! The CUDA backend on the fake driver. A driver is loaded once for a process, so each test runs in a child.

mod choice;
mod failures;
mod loading;
mod memory;
mod replay;
mod support;

use std::env::{self, consts};
use std::path::PathBuf;
use std::process::{self, Command, ExitCode};
use std::thread;
use std::time::Duration;

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use twinpath::{ErrorKind, Result};
use twinpath_kernels::Compiler;

use crate::memory::work;
use crate::support::{controls, is_unavailable};

type Test = fn() -> Result<()>;
type Settings = &'static [(&'static str, &'static str)];

const FOUR_GPUS: (&str, &str) = ("FAKE_GPUS", "24,80,2,80");
const TWO_GPUS: (&str, &str) = ("FAKE_GPUS", "1,1");
const ONE_GPU: (&str, &str) = ("FAKE_GPUS", "1");
const NO_POOLS: (&str, &str) = ("FAKE_NO_POOLS", "1");
const SLOW_LOADS: (&str, &str) = ("FAKE_SLOW_LOADS", "1");

/// The test that needs NVRTC 12.
const V100: &str = "a_v100_gets_cuda_12s_libraries";

/// A child that takes longer counts as hung.
const PATIENCE: Duration = Duration::from_secs(900);

/// The name, the child's environment, and the test.
const TESTS: &[(&str, Settings, Test)] = &[
    ("gpus_are_listed", &[FOUR_GPUS], gpus_are_listed),
    #[cfg(unix)]
    ("a_forked_child_never_calls_the_driver", &[FOUR_GPUS], a_forked_child_never_calls_the_driver),
    ("gpus_are_chosen_by_index_or_memory", &[FOUR_GPUS], gpus_are_chosen_by_index_or_memory),
    ("threads_keep_their_context", &[FOUR_GPUS], choice::threads_keep_their_context),
    ("old_gpus_are_passed_over", &[FOUR_GPUS, ("FAKE_CAPABILITIES", "90,61,52,60")], choice::old_gpus_are_passed_over),
    ("a_taken_gpu_is_passed_over", &[TWO_GPUS, ("FAKE_TAKEN", "0")], choice::a_taken_gpu_is_passed_over),
    (
        "each_refusal_is_named",
        &[TWO_GPUS, ("FAKE_TAKEN", "0"), ("FAKE_CAPABILITIES", "90,61")],
        choice::each_refusal_is_named,
    ),
    (V100, &[TWO_GPUS, ("FAKE_CAPABILITIES", "90,70")], choice::a_v100_gets_cuda_12s_libraries),
    ("no_newer_gpu_is_posed_as", &[ONE_GPU, ("TWINPATH_CUDA_ARCH", "sm_100")], choice::no_newer_gpu_is_posed_as),
    ("hidden_gpus_are_explained", &[("CUDA_VISIBLE_DEVICES", "7")], || is_unavailable("CUDA_VISIBLE_DEVICES is \"7\"")),
    ("an_old_driver_is_explained", &[FOUR_GPUS, ("FAKE_CUDA_VERSION", "11080")], || is_unavailable("525 or newer")),
    ("a_missing_nvrtc_is_explained", &[FOUR_GPUS, ("TWINPATH_NVRTC", "/nowhere")], || is_unavailable("TWINPATH_NVRTC")),
    ("only_the_fastest_product_needs_cublas", &[FOUR_GPUS, ("TWINPATH_CUBLAS", "/nowhere")], only_the_fastest_fails),
    ("the_last_handle_frees_everything", &[ONE_GPU], memory::the_last_handle_frees_everything),
    ("no_memory_is_kept", &[ONE_GPU], memory::none_is_kept),
    ("no_memory_is_kept_without_pools", &[ONE_GPU, NO_POOLS], memory::none_is_kept),
    ("what_is_kept_for_reuse_makes_room", &[ONE_GPU], memory::what_is_kept_for_reuse_makes_room),
    ("a_transposed_sum_needs_no_temporary", &[ONE_GPU], memory::a_transposed_sum_needs_no_temporary),
    ("kernels_are_unloaded_in_the_end", &[ONE_GPU], memory::kernels_are_unloaded_in_the_end),
    ("racing_threads_load_a_kernel_once", &[ONE_GPU, SLOW_LOADS], loading::racing_threads_load_a_kernel_once),
    ("libraries_wait_for_a_load", &[ONE_GPU, SLOW_LOADS], loading::libraries_wait_for_a_load),
    ("a_driver_that_does_not_start_is_explained", &[FOUR_GPUS], || failures::in_loading(0)),
    ("a_driver_that_tells_no_version_is_explained", &[FOUR_GPUS], || failures::in_loading(1)),
    ("any_call_may_fail_in_opening", &[FOUR_GPUS], failures::in_opening),
    ("any_call_may_fail_in_transfers", &[ONE_GPU], failures::in_transfers),
    ("any_call_may_fail_in_transfers_without_pools", &[ONE_GPU, NO_POOLS], failures::in_transfers),
    ("any_call_may_fail_in_expressions", &[ONE_GPU], failures::in_expressions),
    ("any_call_may_fail_in_expressions_without_pools", &[ONE_GPU, NO_POOLS], failures::in_expressions),
    ("any_call_may_fail_in_closing", &[ONE_GPU], failures::in_closing),
    ("any_call_may_fail_in_libraries", &[ONE_GPU], failures::in_libraries),
    ("any_call_may_fail_in_order_and_products", &[ONE_GPU], failures::in_order_and_products),
    ("any_call_may_fail_in_image_filters", &[ONE_GPU], failures::in_image_filters),
    ("any_call_may_fail_in_a_reconstruction", &[ONE_GPU], failures::in_a_reconstruction),
    ("any_call_may_fail_in_a_count_from_a_reader", &[ONE_GPU], failures::in_a_count_from_a_reader),
    ("any_call_may_fail_in_a_count_from_memory", &[ONE_GPU], failures::in_a_count_from_memory),
    ("any_call_may_fail_in_a_pipeline", &[ONE_GPU], failures::in_a_pipeline),
    ("any_call_may_fail_in_a_replay", &[ONE_GPU], replay::any_call_may_fail),
    ("a_replay_is_one_launch", &[ONE_GPU], replay::is_one_launch),
    ("a_replay_is_one_launch_without_pools", &[ONE_GPU, NO_POOLS], replay::is_one_launch),
    ("a_lost_context_is_named", &[ONE_GPU], failures::a_lost_context_is_named),
];

fn main() -> ExitCode {
    if let Ok(name) = env::var("FAKE_TEST") {
        let (.., test) = TESTS.iter().find(|test| test.0 == name).unwrap();
        thread::spawn(|| {
            thread::sleep(PATIENCE);
            eprintln!("it hangs");
            process::abort();
        });
        test().unwrap();
        return ExitCode::SUCCESS;
    }
    let trials =
        TESTS.iter().map(|&(name, settings, _)| Trial::ignorable_test(name, move || run_child(name, settings)));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn run_child(name: &str, settings: Settings) -> Result<Completion, Failed> {
    if !cfg!(target_os = "linux") {
        return Ok(Completion::ignored_with("the fake driver is for Linux"));
    }
    let suits = |path: &PathBuf| name != V100 || Compiler::from_path(path).is_ok_and(|nvrtc| nvrtc.version().0 == 12);
    let Some(nvrtc) = env::var_os("TWINPATH_TEST_NVRTC").and_then(|list| env::split_paths(&list).filter(suits).last())
    else {
        return Ok(Completion::ignored_with("TWINPATH_TEST_NVRTC lists no NVRTC for it"));
    };
    if name == "kernels_are_unloaded_in_the_end" && env::var_os("TWINPATH_LARGE").is_none_or(|value| value != "1") {
        return Ok(Completion::ignored_with("it compiles for minutes, and TWINPATH_LARGE is not 1"));
    }
    let (program, folder) = (env::current_exe()?, tempfile::tempdir()?);
    let library = program.with_file_name(format!("libtwinpath_fake_driver{}", consts::DLL_SUFFIX));
    let driver = folder.path().join("libcuda.so");
    std::fs::copy(library, &driver)?;
    let output = Command::new(program)
        .env("FAKE_TEST", name)
        .env("LD_LIBRARY_PATH", folder.path())
        .env("TWINPATH_NVRTC", nvrtc)
        .env("TWINPATH_CUBLAS", &driver)
        .env("TWINPATH_CACHE_DIR", folder.path().join("cache"))
        .envs(settings.iter().copied())
        .output()?;
    if output.status.success() {
        Ok(Completion::Completed)
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}

fn only_the_fastest_fails() -> Result<()> {
    let array = twinpath::open("cuda")?.upload(&[1.0_f32, 2.0])?;
    let error = array.matmul_fastest(&array).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable);
    assert!(error.to_string().contains("pip install nvidia-cublas"), "{error}");
    array.rfftn()?;
    array.matmul(&array).map(drop)
}

fn gpus_are_listed() -> Result<()> {
    let controls = controls();
    let gpus = twinpath::gpus()?;
    let memory: Vec<_> =
        gpus.iter().map(|gpu| (gpu.total_memory.unwrap() >> 30, gpu.free_memory.unwrap() >> 30)).collect();
    assert_eq!(memory, [(24, 12), (80, 40), (2, 1), (80, 40)]);
    let gpu = gpus[1].gpu.as_ref().unwrap();
    assert_eq!(
        (gpus[1].id.as_str(), gpus[1].name.as_str(), gpu.compute_mode.as_str()),
        ("cuda:1", "Fake GPU", "default")
    );
    assert_eq!((gpu.compute_capability, gpu.multiprocessors, gpu.peak_bandwidth()), ((9, 0), 100, 2.048e12));
    assert_eq!((gpu.max_threads_per_block, gpu.shared_memory_per_block), (1024, 49152));
    assert_eq!((controls.unbalanced)(), 0);
    Ok(())
}

fn gpus_are_chosen_by_index_or_memory() -> Result<()> {
    for (choice, id) in [("auto", 1), ("cuda", 1), ("cuda:largest", 1), ("cuda:smallest", 2), ("cuda:3", 3)] {
        assert_eq!(twinpath::open(choice)?.info().id, format!("cuda:{id}"));
    }
    assert_eq!(
        twinpath::open("cuda:4").unwrap_err().to_string(),
        "there is no GPU 4: the visible ones are numbered 0 to 3"
    );
    let (first, second) =
        (twinpath::open("cuda:0")?.upload(&[1.0_f32])?, twinpath::open("cuda:1")?.upload(&[1.0_f32])?);
    (&first + twinpath::open("cuda:0")?.upload(&[2.0_f32])?).eval()?;
    let message = "expression: one array is on cuda:0 and another on cuda:1; move one with `to_device`";
    assert_eq!((&first + &second).eval().unwrap_err().to_string(), message);
    Ok(())
}

#[cfg(unix)]
fn a_forked_child_never_calls_the_driver() -> Result<()> {
    let (controls, device) = (controls(), twinpath::open("cuda")?);
    work(&device)?;
    let (mut array, pinned) = (device.upload(&[1.0_f32])?, device.pinned::<u8>(8)?);
    let mut status = -1;
    // SAFETY: the only other thread sleeps, and `status` is valid for the write.
    if unsafe { libc::fork() != 0 && libc::wait(&mut status) > 0 } {
        assert_eq!(status, 0);
        return work(&device);
    }
    let held = (controls.unbalanced)();
    (controls.fail_after)(0, 999);
    for result in [work(&device), array.assign(2.0), array.to_vec().map(drop), device.trim_memory()] {
        assert!(result.unwrap_err().to_string().contains("before this process was forked"));
    }
    is_unavailable("before this process was forked")?;
    assert_eq!(device.info().free_memory, None);
    drop((array, pinned, device));
    assert!(!(controls.has_failed)(), "the driver was called");
    assert_eq!((controls.unbalanced)(), held);
    Ok(())
}
