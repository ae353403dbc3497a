//! Compiling, loading, and finding kernels.

use std::fs;
use std::time::SystemTime;

use twinpath::cuda::index::c;
use twinpath::cuda::{Architecture, Grid, Module, Program, args, program_of};
use twinpath::{Device, ErrorKind, Result};

use crate::support::{Test, assert_error, tests};

pub(crate) const ON_GPU: &[(&str, Test)] = tests![
    thirty_generated_kernels_share_a_module,
    a_compile_reports_its_cache_and_warnings,
    each_change_takes_effect,
    ready_code_loads,
    bad_code_is_named,
    kernels_are_found_by_their_plain_names,
    an_expressions_program_is_what_runs,
];

pub(crate) const ON_CPU: &[(&str, Test)] = tests![a_module_needs_a_gpu, an_expression_shows_its_source];

const STORE: &str = "extern \"C\" __global__ void k(int* x) { *x = VALUE; }";

fn stored_by(module: &Module, name: &str) -> Result<i32> {
    let mut x = module.device().zeros::<i32, _>(())?;
    // SAFETY: each such kernel writes one int.
    unsafe { module.kernel(name)?.launch(Grid::blocks(1, 1), args![&mut x]) }?;
    x.item()
}

fn thirty_generated_kernels_share_a_module(device: &Device) -> Result<()> {
    let mut source = String::new();
    for row in 0..30 {
        let at = c::flatten((row, "threadIdx.x + 1"), [30, 4])?;
        source += &format!("extern \"C\" __global__ void row_{row}(int* x) {{ x[{at}] += {row}; }}\n");
    }
    let (module, mut table) = (Module::compile(device, &Program::new("rows.cu", source))?, device.zeros((30, 4))?);
    for row in 0..30 {
        // SAFETY: three threads write columns 1 to 3 of a row of the table.
        unsafe { module.kernel(&format!("row_{row}"))?.launch(Grid::blocks(1, 3), args![&mut table]) }?;
        table.update(|table| table + 1_i32)?;
    }
    assert_eq!(table.to_vec()?, (0..30).flat_map(|row| [30, 30 + row, 30 + row, 30 + row]).collect::<Vec<_>>());
    assert_error(
        module.kernel("rwo_17"),
        ErrorKind::InvalidArgument,
        "rows.cu has no kernel `rwo_17`; it has `row_17`, ",
    );
    Ok(())
}

fn a_compile_reports_its_cache_and_warnings(device: &Device) -> Result<()> {
    let source = format!("// {:?}\n__global__ void k() {{ int unused; }}", SystemTime::now());
    let program = Program::new("../mine.cu", source);
    for (program, is_hit) in [(program.clone(), false), (program.clone(), true), (program.with_fresh_compile(), false)]
    {
        let module = Module::compile(device, &program)?;
        let compiled = module.compiled().unwrap();
        assert_eq!(compiled.cache_hit, is_hit);
        assert!(compiled.log.contains("mine.cu(2): warning") && !compiled.duration.is_zero(), "{compiled:?}");
        // SAFETY: it does nothing.
        unsafe { module.kernel("k")?.launch(Grid::covering(()), args![]) }?;
    }
    device.synchronize()
}

fn each_change_takes_effect(device: &Device) -> Result<()> {
    for (body, define, header) in [(1, 3, 5), (2, 3, 5), (2, 4, 5), (2, 4, 6)] {
        let source = format!("#include \"h.h\"\n{}", STORE.replace("VALUE", &format!("{body}00 + K * 10 + H")));
        let program = Program::new("one.cu", source).with_define("K", define);
        let module = Module::compile(device, &program.with_header("h.h", format!("#define H {header}\n")))?;
        assert_eq!(stored_by(&module, "k")?, body * 100 + define * 10 + header);
    }
    Ok(())
}

fn architecture_of(device: &Device) -> Architecture {
    let (major, minor) = device.info().gpu.unwrap().compute_capability;
    Architecture::new(major, minor)
}

fn ready_code_loads(device: &Device) -> Result<()> {
    let compiled = Program::new("k.cu", STORE).with_define("VALUE", 7).compile(architecture_of(device))?;
    let folder = tempfile::tempdir().unwrap();
    let saved_on_windows = format!("\u{FEFF}{}", compiled.ptx.replace('\n', "\r\n"));
    for bytes in [&compiled.image, compiled.ptx.as_bytes(), saved_on_windows.as_bytes()] {
        fs::write(folder.path().join("code"), bytes).unwrap();
        let module = Module::from_file(device, folder.path().join("code"))?;
        assert_eq!((stored_by(&module, "k")?, module.compiled().is_none()), (7, true));
    }
    Ok(())
}

pub(crate) fn nvccs_files_load(device: &Device) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.cu"), STORE).unwrap();
    for kind in ["ptx", "cubin", "fatbin"] {
        let mut nvcc = std::process::Command::new("nvcc");
        nvcc.args([format!("--{kind}"), format!("-arch={}", architecture_of(device))]).args(["-DVALUE=7", "k.cu"]);
        assert!(nvcc.current_dir(&folder).status().unwrap().success());
        let path = folder.path().join(format!("k.{kind}"));
        assert_eq!(stored_by(&Module::from_file(device, &path)?, "k")?, 7);
        let bytes = fs::read(path).unwrap();
        assert!(Module::from_bytes(device, kind, &bytes[..bytes.len() - 20]).is_err(), "{kind}");
    }
    Ok(())
}

fn bad_code_is_named(device: &Device) -> Result<()> {
    let compile = |source: &str| Module::compile(device, &Program::new("bad.cu", source));
    assert_error(compile(&format!("\n{STORE}")), ErrorKind::Compile, "bad.cu(2): error");
    assert_error(compile("\0"), ErrorKind::InvalidArgument, "NUL on line 1");
    assert_error(compile("")?.kernel("k"), ErrorKind::InvalidArgument, "no kernels at all");
    assert_error(Module::from_file(device, "absent.ptx"), ErrorKind::Io, "cannot read absent.ptx");
    assert_error(Module::from_bytes(device, "k.cu", STORE), ErrorKind::Format, "must be compiled first");

    let program = Program::new("k.cu", STORE).with_define("VALUE", 7);
    let compiled = program.compile(architecture_of(device))?;
    let half = &compiled.cubin().unwrap()[..compiled.image.len() / 2];
    assert_error(
        Module::from_bytes(device, "k.cubin", half),
        ErrorKind::Format,
        "cannot load k.cubin: the cubin is cut",
    );
    let misspelt = compiled.ptx.replace("ret;", "rte;");
    assert_error(Module::from_bytes(device, "k.ptx", misspelt), ErrorKind::Compile, "rte");
    let foreign = if architecture_of(device).major() == 8 { "sm_75" } else { "sm_80" };
    let foreign = program.compile(foreign.parse()?)?.image;
    assert_error(Module::from_bytes(device, "k.cubin", foreign), ErrorKind::Driver, "NO_BINARY_FOR_GPU");
    assert_eq!(stored_by(&Module::compile(device, &program)?, "k")?, 7);
    Ok(())
}

fn kernels_are_found_by_their_plain_names(device: &Device) -> Result<()> {
    let source = "
        __global__ void one(int* x) { *x = 1; }
        __global__ void one_more(int* x) { *x = 2; }
        __global__ void twice(int* x) { *x = 3; }
        __global__ void twice(float* x) { *x = 4; }";
    let module = Module::compile(device, &Program::new("names.cu", source))?;
    assert_eq!(["one", "one_more", "_Z5twicePi"].map(|name| stored_by(&module, name).unwrap()), [1, 2, 3]);
    assert_error(module.kernel("twice"), ErrorKind::InvalidArgument, "2 kernels named `twice`");
    for name in ["", "on", "one\0"] {
        assert_error(module.kernel(name), ErrorKind::InvalidArgument, "names.cu has no kernel");
    }
    Ok(())
}

fn an_expressions_program_is_what_runs(device: &Device) -> Result<()> {
    let a = device.zeros::<u16, _>((64, 96))?;
    let expression = (a.t() / 3).cast::<f64>().sqrt();
    expression.clone().eval()?;
    assert!(Module::compile(device, &program_of(expression)?)?.compiled().unwrap().cache_hit);
    Ok(())
}

fn a_module_needs_a_gpu(device: &Device) -> Result<()> {
    let module = Module::compile(device, &Program::new("k.cu", STORE));
    assert_error(module, ErrorKind::Unsupported, "k.cu needs a CUDA device, but this is cpu");
    Ok(())
}

fn an_expression_shows_its_source(device: &Device) -> Result<()> {
    let a = device.upload(&[1.0_f32, 4.0])?;
    let source = program_of(a.sqrt() * 12345.0)?.to_string();
    assert!(source.contains("sqrt_f32(s0)") && !source.contains("12345"), "{source}");
    assert_error(program_of(&a + device.zeros(3)?), ErrorKind::Shape, "[3]");
    assert_error(program_of(device.zeros::<f32, _>(0)?), ErrorKind::Empty, "no elements");
    Ok(())
}
