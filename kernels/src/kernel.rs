//! A kernel as a value: a source file and the settings that specialise it.

use std::fmt::Write;

use smallvec::SmallVec;
use twinpath_core::{DType, Error, ErrorKind, Result};

use crate::Program;
use crate::expression::Signature;

macro_rules! sources {
    ($($file:literal),+ $(,)?) => {
        &[$(($file, include_str!(concat!("../cuda/", $file)))),+]
    };
}

/// Every file under `cuda/`. Each `.cu` file defines the kernel of its own name.
const SOURCES: &[(&str, &str)] = sources![
    "convolve.cu",
    "count.cu",
    "evaluate.cuh",
    "hermitian.cu",
    "gather.cu",
    "leaf.cuh",
    "map.cu",
    "matvec.cu",
    "merge_moments.cu",
    "moments.cu",
    "moments.cuh",
    "ops.cuh",
    "order.cuh",
    "ragged.cu",
    "reduce.cu",
    "rows.cuh",
    "segments.cu",
    "segments.cuh",
    "tiled_map.cu",
    "types.cuh",
];

pub(crate) const WARP: usize = 32;

/// The bytes that one instruction can load or store.
pub(crate) const WIDEST_ACCESS: usize = 16;

/// Identifies a compiled kernel. It is cheap to build and to hash, since every launch looks one up.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    name: &'static str,
    settings: SmallVec<[(&'static str, Setting); 4]>,
    expression: Option<Signature>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Setting {
    Constant(usize),
    Type(DType),
    Macro(&'static str),
}

impl Kernel {
    pub(crate) fn new(name: &'static str) -> Self {
        Self { name, settings: SmallVec::new(), expression: None }
    }

    pub(crate) fn evaluating(name: &'static str, expression: Signature) -> Self {
        Self { name, settings: SmallVec::new(), expression: Some(expression) }
    }

    pub(crate) fn constant(&mut self, name: &'static str, value: impl Into<usize>) -> &mut Self {
        self.settings.push((name, Setting::Constant(value.into())));
        self
    }

    pub(crate) fn alias(&mut self, name: &'static str, dtype: DType) -> &mut Self {
        self.settings.push((name, Setting::Type(dtype)));
        self
    }

    pub(crate) fn define(&mut self, name: &'static str, text: &'static str) -> &mut Self {
        self.settings.push((name, Setting::Macro(text)));
        self
    }

    /// The name of the kernel's function.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Whether the kernel itself waits for the one before it, from sm_90 on. It may then be launched to start early,
    /// which saves a sixth of a launch's time.
    pub fn waits_for_earlier_kernels(&self) -> bool {
        self.name == "map"
    }

    /// Whether the arguments are too many for a launch, which then takes their address in device memory.
    pub fn takes_words_in_memory(&self) -> bool {
        self.expression.as_ref().is_some_and(Signature::words_in_memory)
    }

    /// Generates the source.
    pub fn program(&self) -> Result<Program> {
        let mut source = String::from("#include \"types.cuh\"\n");
        for (name, setting) in &self.settings {
            let _ = match setting {
                Setting::Constant(value) => writeln!(source, "constexpr int {name} = {value};"),
                Setting::Type(dtype) => writeln!(source, "using {name} = {dtype};"),
                Setting::Macro(text) => writeln!(source, "#define {name} {text}"),
            };
        }
        if let Some(expression) = &self.expression {
            source += &expression.source()?;
        }
        let own_file = format!("{}.cu", self.name);
        let _ = writeln!(source, "#include \"{own_file}\"");

        let mut program = Program::new(format!("twinpath_{own_file}"), source);
        let needed = SOURCES.iter().filter(|(file, _)| file.ends_with(".cuh") || *file == own_file);
        program.headers = needed.map(|&(file, text)| (file.to_owned(), text.to_owned())).collect();
        Ok(program.with_option("--std=c++17"))
    }
}

/// A kernel's one argument: a struct of 64-bit fields.
pub type Words = SmallVec<[u64; 16]>;

/// A kernel with its grid and its argument.
#[derive(Debug)]
pub struct Launch {
    /// What to run.
    pub kernel: Kernel,
    /// The blocks of the grid, which has one dimension.
    pub blocks: u32,
    /// The threads of a block.
    pub threads: u32,
    /// The argument.
    pub words: Words,
}

impl Launch {
    /// Also gives the kernel its `THREADS`.
    pub(crate) fn new(mut kernel: Kernel, blocks: usize, threads: usize, words: Words) -> Result<Self> {
        let Ok(blocks) = i32::try_from(blocks) else {
            let message = format!("{}: the work needs {blocks} blocks, more than a GPU can launch", kernel.name);
            return Err(Error::new(ErrorKind::TooLarge, message));
        };
        kernel.constant("THREADS", threads);
        Ok(Self { kernel, blocks: blocks as u32, threads: threads as u32, words })
    }
}
