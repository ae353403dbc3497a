//! Loads NVRTC and compiles in a child process, whose whole environment the test chooses.

use std::env;
use std::process::{self, Child, Command, Stdio};

use twinpath_kernels::{Architecture, Compiler, Program, cache};

const ROLE: &str = "TWINPATH_TEST_CHILD";

/// This test program, with an empty environment. As `compile` it prints NVRTC's path, then `hit` or `miss` for each
/// of two programs, and heeds `DRIVER` and `ARCHITECTURE`. As `clear` it prints how many entries it removed.
pub(crate) fn command(role: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.env_clear().env(ROLE, role).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// The output and the warnings of a child, which must not have panicked.
pub(crate) fn finish(child: Child) -> (String, String) {
    let output = child.wait_with_output().unwrap();
    let [out, warnings] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{}: {out}{warnings}", output.status);
    (out, warnings)
}

pub(crate) fn output(command: &mut Command) -> (String, String) {
    finish(command.spawn().unwrap())
}

/// In a child, plays its role and exits.
pub(crate) fn serve() {
    let Ok(role) = env::var(ROLE) else { return };
    let result = if role == "clear" { cache::clear().map(|count| count.to_string()) } else { compile() };
    println!("{}", result.unwrap_or_else(|error| format!("{:?}: {error}", error.kind())));
    process::exit(0);
}

fn compile() -> twinpath_core::Result<String> {
    let driver = env::var("DRIVER").ok().map(|major| major.parse().unwrap());
    let architecture = env::var("ARCHITECTURE").map_or(Architecture::new(9, 0), |name| name.parse().unwrap());
    let compiler = Compiler::load(driver, Some(architecture))?;
    let mut report = compiler.path().display().to_string();
    for value in [12345, 54321] {
        let program = Program::new("../k.cu", format!("extern \"C\" __global__ void k(int* x) {{ *x = {value}; }}"));
        let compiled = compiler.compile(&program, architecture)?;
        assert!(compiled.ptx.contains(&value.to_string()) && compiled.image.starts_with(b"\x7fELF"));
        report += if compiled.cache_hit { " hit" } else { " miss" };
    }
    Ok(report)
}
