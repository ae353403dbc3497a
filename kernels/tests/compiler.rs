//! Compiling with real NVRTC.

mod compiler_support;

use std::process::ExitCode;

use twinpath_core::ErrorKind;
use twinpath_kernels::{Architecture, Compiler, Program};

const SM_90: Architecture = Architecture::new(9, 0);

fn kernel(body: &str) -> Program {
    let mut program = Program::new("my kernel.cu", format!("extern \"C\" __global__ void k(float* x) {{\n{body}\n}}"));
    program.fresh = true;
    program
}

fn gives_a_cubin_for_the_architecture(compiler: &Compiler) {
    for name in ["sm_75", "sm_90"] {
        let compiled = compiler.compile(&kernel("*x += 1;"), name.parse().unwrap()).unwrap();
        assert!(compiled.image.starts_with(b"\x7fELF"));
        assert!(compiled.ptx.contains(&format!(".target {name}")), "{}", compiled.ptx);
    }
    for bad in ["", "90", "sm_", "sm_9", "sm_+90", "sm_90x", "sm_99999999999"] {
        assert_eq!(bad.parse::<Architecture>().unwrap_err().kind(), ErrorKind::InvalidArgument);
    }
}

fn gives_ptx_for_a_newer_gpu_and_refuses_a_dropped_one(compiler: &Compiler) {
    let compiled = compiler.compile(&kernel("*x += 1;"), Architecture::new(99, 0)).unwrap();
    assert!(compiled.ptx.contains(".entry k("));
    assert_eq!(compiled.image, [compiled.ptx.as_bytes(), b"\0"].concat());
    let error = compiler.compile(&kernel(""), Architecture::new(3, 0)).unwrap_err();
    assert!(error.kind() == ErrorKind::Unsupported && error.to_string().contains("dropped sm_30"), "{error}");
}

fn leaves_arithmetic_to_the_options(compiler: &Compiler) {
    let mut program = kernel("x[0] = x[1] * x[2] + x[3];");
    assert!(compiler.compile(&program, SM_90).unwrap().ptx.contains("fma.rn"));
    program.options.push("--fmad=false".into());
    assert!(!compiler.compile(&program, SM_90).unwrap().ptx.contains("fma.rn"));
}

fn logs_name_the_file_and_line(compiler: &Compiler) {
    let error = compiler.compile(&kernel("*x = nothing;"), SM_90).unwrap_err();
    assert!(error.kind() == ErrorKind::Compile && error.to_string().contains("my kernel.cu(2): error"), "{error}");
    let mut program = kernel("int unused;");
    for fresh in [true, false] {
        program.fresh = fresh;
        let compiled = compiler.compile(&program, SM_90).unwrap();
        assert_eq!(compiled.cache_hit, !fresh);
        assert!(compiled.log.contains("my kernel.cu(2): warning"), "{}", compiled.log);
    }
}

fn refuses_bad_text(compiler: &Compiler) {
    type Spoil = fn(&mut Program);
    let cases: [(Spoil, &str); 6] = [
        (|program| program.name.push('\0'), "its name holds a NUL"),
        (|program| program.source.push('\0'), "its source holds a NUL on line 3"),
        (|program| program.options.push("-DA\0".into()), "the option"),
        (|program| program.headers.push(("\0".into(), String::new())), "the name of the header"),
        (|program| program.headers.push(("a.h".into(), "\0".into())), "\"a.h\" holds a NUL"),
        (|program| program.headers = vec![("a.h".into(), String::new()); 2], "two headers"),
    ];
    for (spoil, message) in cases {
        let mut program = kernel("");
        spoil(&mut program);
        let error = compiler.compile(&program, SM_90).unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidArgument && error.to_string().contains(message), "{error}");
    }
}

fn deep_nesting_needs_none_of_the_callers_stack(compiler: &Compiler) {
    let program = kernel(&format!("x[0] = {}1{};", "(x[1] + ".repeat(1000), ")".repeat(1000)));
    std::thread::scope(|scope| {
        let compile = || assert!(compiler.compile(&program, SM_90).unwrap().ptx.matches("add.").count() >= 1000);
        std::thread::Builder::new().stack_size(256 << 10).spawn_scoped(scope, compile).unwrap();
    });
}

fn main() -> ExitCode {
    compiler_support::run(compiler_support::trials![
        gives_a_cubin_for_the_architecture,
        gives_ptx_for_a_newer_gpu_and_refuses_a_dropped_one,
        leaves_arithmetic_to_the_options,
        logs_name_the_file_and_line,
        refuses_bad_text,
        deep_nesting_needs_none_of_the_callers_stack,
    ])
}
