//! A kernel as a value: a source file and the settings that specialise it.

use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};

use smallvec::SmallVec;
use twinpath_core::{DType, Error, ErrorKind, Result};

pub(crate) use crate::expression::WIDEST_ACCESS;
pub use crate::expression::Words;
use crate::expression::{Signature, butterflies};
use crate::{Architecture, Program};

/// A file under `cuda/` that defines the kernel of its own name.
#[derive(Clone, Copy)]
pub(crate) struct KernelFile {
    pub(crate) name: &'static str,
    pub(crate) text: &'static str,
}

macro_rules! kernel_file {
    ($name:literal) => {
        $crate::kernel::KernelFile {
            name: $name,
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/cuda/", $name, ".cu")),
        }
    };
}
pub(crate) use kernel_file;

impl PartialEq for KernelFile {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for KernelFile {}

impl Hash for KernelFile {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for KernelFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}

macro_rules! headers {
    ($($file:literal),+ $(,)?) => {
        &[$(($file, include_str!(concat!("../cuda/", $file)))),+]
    };
}

const HEADERS: &[(&str, &str)] = headers![
    "arguments.cuh",
    "batch.cuh",
    "cone.cuh",
    "copies.cuh",
    "evaluate.cuh",
    "fold.cuh",
    "ops.cuh",
    "order.cuh",
    "product.cuh",
    "ranking.cuh",
    "relay.cuh",
    "rules.cuh",
    "types.cuh",
    "walk.cuh"
];

pub(crate) const WARP: usize = 32;

/// Those of a block.
pub(crate) const MOST_THREADS: usize = 1024;

/// Those of a multiprocessor.
pub(crate) const REGISTERS: usize = 1 << 16;

/// What a plan needs to know of its GPU.
#[derive(Clone, Copy, Debug)]
pub struct Chip {
    /// What its kernels are compiled for.
    pub architecture: Architecture,
    /// How many it has.
    pub multiprocessors: usize,
    /// The shared memory of a block whose kernel asks for all there is.
    pub shared_bytes: usize,
}

impl Chip {
    /// The threads that a multiprocessor holds at once.
    pub(crate) fn resident_threads(self) -> usize {
        match (self.architecture.major(), self.architecture.minor()) {
            (7, 5) => 1024,
            (8, 1..) | (11.., _) => 1536,
            _ => 2048,
        }
    }
}

/// A launch takes 4 KiB of arguments.
const MOST_WORDS: usize = 512;

/// Identifies a compiled kernel. It is cheap to build and to hash, since every launch looks one up.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    file: KernelFile,
    settings: SmallVec<[(&'static str, Setting); 4]>,
    expression: Option<Signature>,
    /// What a reduction does with its totals, or the values of a scatter.
    finish: Option<Box<Signature>>,
    /// The words in its argument, if that is `Arguments`.
    words: usize,
    starts_early: bool,
    shared_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Setting {
    Constant(usize),
    Type(DType),
    Macro(&'static str),
    /// Up to eight, and then zeros.
    Radices(DType, [u8; 8]),
}

impl Kernel {
    pub(crate) fn new(file: KernelFile) -> Self {
        let settings = SmallVec::new();
        Self { file, settings, expression: None, finish: None, words: 0, starts_early: false, shared_bytes: 0 }
    }

    pub(crate) fn evaluating(file: KernelFile, expression: Signature) -> Self {
        Self { expression: Some(expression), ..Self::new(file) }
    }

    pub(crate) fn finish_with(&mut self, finish: Signature) {
        self.finish = Some(Box::new(finish));
    }

    fn takes_arguments(&self) -> bool {
        self.expression.is_some() || self.name() == "fold_runs"
    }

    /// For a kernel that calls `wait_for_earlier_kernels` before it touches memory.
    pub(crate) fn start_early(&mut self) -> &mut Self {
        self.starts_early = true;
        self
    }

    /// Sizes the kernel's `extern __shared__` array, which may pass 48 KiB where the GPU has more.
    pub(crate) fn share(&mut self, bytes: usize) -> &mut Self {
        self.shared_bytes = bytes;
        self
    }

    pub(crate) fn constant(&mut self, name: &'static str, value: impl Into<usize>) -> &mut Self {
        self.settings.push((name, Setting::Constant(value.into())));
        self
    }

    /// A setting that the preprocessor can test.
    pub(crate) fn flag(&mut self, name: &'static str, is_set: bool) -> &mut Self {
        self.define(name, if is_set { "1" } else { "0" })
    }

    pub(crate) fn alias(&mut self, name: &'static str, dtype: DType) -> &mut Self {
        self.settings.push((name, Setting::Type(dtype)));
        self
    }

    pub(crate) fn define(&mut self, name: &'static str, text: &'static str) -> &mut Self {
        self.settings.push((name, Setting::Macro(text)));
        self
    }

    /// Defines `RADICES`, their number of `STAGES`, and a `butterfly` for each.
    pub(crate) fn radices(&mut self, dtype: DType, radices: &[usize]) -> &mut Self {
        let list = std::array::from_fn(|stage| radices.get(stage).map_or(0, |&radix| radix as u8));
        self.settings.push(("RADICES", Setting::Radices(dtype, list)));
        self.constant("STAGES", radices.len())
    }

    /// The name of the kernel's function.
    pub fn name(&self) -> &'static str {
        self.file.name
    }

    /// Whether the kernel itself waits for the one before it, from sm_90 on. It may then be launched to start early,
    /// which saves a sixth of a launch's time.
    pub fn waits_for_earlier_kernels(&self) -> bool {
        self.starts_early
    }

    /// The shared memory that a launch gives each block, beside what the kernel declares.
    pub fn shared_bytes(&self) -> usize {
        self.shared_bytes
    }

    /// Whether the arguments are too many for a launch, which then takes their address in device memory.
    pub fn takes_words_in_memory(&self) -> bool {
        self.words > MOST_WORDS
    }

    /// Generates the source.
    pub fn program(&self) -> Result<Program> {
        let mut source = String::from("#include \"types.cuh\"\n");
        for (name, setting) in &self.settings {
            let _ = match setting {
                Setting::Constant(value) => writeln!(source, "[[maybe_unused]] constexpr int {name} = {value};"),
                Setting::Type(dtype) => writeln!(source, "using {name} = {dtype};"),
                Setting::Macro(text) => writeln!(source, "#define {name} {text}"),
                Setting::Radices(dtype, radices) => {
                    let list = radices.map(|radix| radix.to_string()).join(", ");
                    writeln!(source, "#define {name} {list}\n{}", butterflies(*dtype, radices))
                }
            };
        }
        if self.takes_arguments() {
            let (words, in_memory) = (self.words, self.takes_words_in_memory());
            let _ = writeln!(source, "constexpr int WORDS = {words};\nconstexpr bool WORDS_IN_MEMORY = {in_memory};");
            source += "#include \"arguments.cuh\"\n";
        }
        for (namespace, expression) in [("terms", self.expression.as_ref()), ("finish", self.finish.as_deref())] {
            source += &expression.map(|expression| expression.source(namespace)).transpose()?.unwrap_or_default();
        }
        let own_file = format!("{}.cu", self.name());
        let _ = writeln!(source, "#include \"{own_file}\"");

        let mut program = Program::new(format!("twinpath_{own_file}"), source);
        let files = HEADERS.iter().copied().chain([(&own_file[..], self.file.text)]);
        program.headers = files.map(|(file, text)| (file.to_owned(), text.to_owned())).collect();
        Ok(program.with_option("--std=c++17").with_option("--minimal"))
    }
}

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
            let message = format!("{}: the work needs {blocks} blocks, more than a GPU can launch", kernel.name());
            return Err(Error::new(ErrorKind::TooLarge, message));
        };
        kernel.constant("THREADS", threads);
        kernel.words = if kernel.takes_arguments() { words.len() } else { 0 };
        Ok(Self { kernel, blocks: blocks as u32, threads: threads as u32, words })
    }
}
