//! Compiling with real NVRTC.

mod compiler_support;

use std::process::ExitCode;

use compiler_support::on_each_compiler;
use twinpath_kernels::{Architecture, Compiler, Program};

const SM_90: Architecture = Architecture::new(9, 0);

fn gives_a_cubin(compiler: &Compiler) {
    let program = Program::new("k.cu", "extern \"C\" __global__ void k(int* x) { *x += 1; }");
    let compiled = compiler.compile(&program, SM_90).unwrap();
    assert!(compiled.image.starts_with(b"\x7fELF"));
    assert!(compiler.compile(&program, SM_90).unwrap().cache_hit);
}

fn main() -> ExitCode {
    compiler_support::run(on_each_compiler("gives_a_cubin", gives_a_cubin))
}
