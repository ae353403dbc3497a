//! Finding NVRTC, and failing to.

mod compiler_support;

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use compiler_support::child;
use libtest_mimic::{Completion, Trial};
use tempfile::tempdir;
use twinpath_kernels::Compiler;

fn search(variables: &[(&str, &Path)]) -> String {
    child::output(child::command("compile").envs(variables.iter().copied())).0
}

/// Such a copy comes before those that the tests lay out, and no environment hides it.
fn is_installed_for_all() -> bool {
    !search(&[]).starts_with("Unavailable")
}

fn none_gives_the_places_and_the_fix() {
    let empty = tempdir().unwrap();
    let out = search(&[("CUDA_HOME", empty.path()), ("DRIVER", Path::new("12"))]);
    for part in ["Unavailable", empty.path().to_str().unwrap(), "pip install nvidia-cuda-nvrtc-cu12", "TWINPATH_NVRTC"]
    {
        assert!(out.contains(part), "{out}");
    }
}

/// Each layout holds only the versioned file, such as `libnvrtc.so.13`, and its builtins.
#[cfg(target_os = "linux")]
fn finds_each_layout() {
    for compiler in compiler_support::compilers() {
        let (major, minor) = compiler.version();
        let wheel = if major == 12 { "nvidia/cuda_nvrtc/lib" } else { "nvidia/cu13/lib" };
        let site = format!("lib/python3.12/site-packages/{wheel}");
        for (variable, value, folder) in [
            ("TWINPATH_NVRTC", "", ""),
            ("LD_LIBRARY_PATH", "", ""),
            ("CUDA_HOME", "", "lib64"),
            ("CUDA_PATH", "", "targets/x86_64-linux/lib"),
            ("CONDA_PREFIX", "", "lib"),
            ("VIRTUAL_ENV", "", &site),
            ("PYTHONPATH", "", wheel),
            ("PATH", "bin", &site),
            ("HOME", "", &format!(".local/{site}")),
            ("HOME", "", &format!(".pyenv/versions/3.12.1/{site}")),
        ] {
            let root = tempdir().unwrap();
            let folder = root.path().join(folder);
            fs::create_dir_all(&folder).unwrap();
            fs::create_dir(root.path().join("bin")).unwrap();
            fs::write(root.path().join("bin/python3"), "").unwrap();
            for name in [format!("libnvrtc.so.{major}"), format!("libnvrtc-builtins.so.{major}.{minor}")] {
                std::os::unix::fs::symlink(compiler.path().with_file_name(&name), folder.join(name)).unwrap();
            }
            let out = search(&[(variable, &root.path().join(value))]);
            assert_eq!(out, format!("{} miss miss\n", compiler.path().display()), "{variable}, {folder:?}");
        }
    }
}

fn a_wrong_variable_has_no_fall_back(compiler: &Compiler) {
    let root = tempdir().unwrap();
    let text = root.path().join("text");
    fs::write(&text, "not a library").unwrap();
    let mut cases =
        vec![(root.path().join("missing"), "os error"), (root.path().into(), "holds no"), (text, "Passed over")];
    if let Ok(maps) = fs::read_to_string("/proc/self/maps") {
        cases.extend(
            maps.split_whitespace()
                .find(|word| word.contains("/libc.so"))
                .map(|libc| (libc.into(), "lacks the function")),
        );
    }
    for (wrong, reason) in cases {
        let out = search(&[("TWINPATH_NVRTC", &wrong), ("CUDA_HOME", compiler.path().parent().unwrap())]);
        assert!(out.starts_with(&format!("Unavailable: TWINPATH_NVRTC is `{}`", wrong.display())), "{out}");
        assert!(out.contains(reason), "{out}");
    }
}

fn says_why_one_does_not_suit(compiler: &Compiler) {
    let older = (compiler.version().0 - 1).to_string();
    for (variable, value, reason) in
        [("DRIVER", older.as_str(), "newer than the driver"), ("ARCHITECTURE", "sm_30", "dropped sm_30")]
    {
        let out = search(&[("TWINPATH_NVRTC", compiler.path()), (variable, Path::new(value))]);
        assert!(out.starts_with("Unavailable") && out.contains(reason), "{out}");
    }
}

fn a_v100_gets_cuda_12_under_any_driver(compiler: &Compiler) {
    let v100 = [("TWINPATH_NVRTC", compiler.path()), ("DRIVER", Path::new("13")), ("ARCHITECTURE", Path::new("sm_70"))];
    let out = search(&v100);
    if compiler.version().0 == 12 {
        assert!(out.starts_with(compiler.path().to_str().unwrap()), "{out}");
    } else {
        assert!(out.contains("dropped sm_70") && out.ends_with("`pip install nvidia-cuda-nvrtc-cu12`\n"), "{out}");
    }
}

fn unless_installed_for_all(name: &str, test: fn()) -> Trial {
    Trial::ignorable_test(name, move || {
        if is_installed_for_all() {
            return Ok(Completion::ignored_with("an NVRTC is installed for the whole system"));
        }
        test();
        Ok(Completion::Completed)
    })
}

fn main() -> ExitCode {
    child::serve();
    let mut trials = compiler_support::trials![
        a_wrong_variable_has_no_fall_back,
        says_why_one_does_not_suit,
        a_v100_gets_cuda_12_under_any_driver
    ];
    trials.push(unless_installed_for_all("none_gives_the_places_and_the_fix", none_gives_the_places_and_the_fix));
    #[cfg(target_os = "linux")]
    trials.push(match compiler_support::compilers() {
        [] => compiler_support::skipped("finds_each_layout", "no NVRTC was found"),
        _ => unless_installed_for_all("finds_each_layout", finds_each_layout),
    });
    compiler_support::run(trials)
}
