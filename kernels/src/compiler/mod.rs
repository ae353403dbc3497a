//! Compiles CUDA C++ with NVRTC, through the disk cache. It needs neither a GPU nor a driver.

mod architecture;
mod includes;
mod nvrtc;
mod program;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use twinpath_core::{Error, ErrorKind, Result};

use crate::cache::{self, Key};
use crate::locate::{Library, Loaded, Release, Target};
pub use architecture::Architecture;
use nvrtc::{Nvrtc, Output};
pub use program::{Compiled, Program};

const NVRTC: Library = Library {
    name: "NVRTC",
    variable: "TWINPATH_NVRTC",
    package: "nvidia-cuda-nvrtc",
    releases: &[
        Release { cuda: 13, linux: "libnvrtc.so.13", windows: "nvrtc64_130_0.dll" },
        Release { cuda: 12, linux: "libnvrtc.so.12", windows: "nvrtc64_120_0.dll" },
    ],
};

/// A loaded NVRTC. Any number of threads may compile with it at once.
pub struct Compiler {
    nvrtc: Nvrtc,
    path: PathBuf,
    /// Tells this build from all others. NVRTC does not report its patch release, so its file stands for that.
    identity: String,
}

impl Compiler {
    /// Finds an NVRTC whose code runs on a driver for CUDA `driver_major`, and on a GPU of `architecture`.
    ///
    /// `TWINPATH_NVRTC` names its file or folder. Without that, the search covers the loader's path, toolkits, the
    /// conda environment and pip wheels. One that is older than the architecture is taken only if no other will do.
    /// The library stays loaded until the process ends.
    ///
    /// # Errors
    /// [`Unavailable`](ErrorKind::Unavailable), with the places tried, why any copy was passed over, and the fix.
    pub fn load(driver_major: Option<u32>, architecture: Option<Architecture>) -> Result<Arc<Self>> {
        let mut ptx_only = None;
        let compute_capability = architecture.map(|wanted| (wanted.major(), wanted.minor()));
        let target = Target { driver_major, compute_capability };
        let found = NVRTC.find(target, |library| {
            let compiler = Self::new(library)?;
            if let Some(reason) = target.objection_to(compiler.version().0) {
                return Err(reason);
            }
            match architecture {
                Some(wanted) if compiler.nearest(wanted)? != wanted => {
                    ptx_only.get_or_insert(compiler);
                    Err(format!("it is older than {wanted}"))
                }
                _ => Ok(compiler),
            }
        });
        found.or_else(|error| ptx_only.ok_or(error)).map(Arc::new)
    }

    /// Loads the NVRTC at `path`: its file, its folder, or the root of a toolkit, of a conda environment or of
    /// installed wheels.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Arc<Self>> {
        NVRTC.find_at(path.as_ref(), Self::new).map(Arc::new)
    }

    fn new(library: Loaded) -> Result<Self, String> {
        let nvrtc = Nvrtc::new(&library)?;
        let (major, minor) = nvrtc.version;
        if major < 12 {
            return Err(format!("it is NVRTC {major}.{minor}, and 12.0 is the oldest that will do"));
        }
        let builtins = if cfg!(windows) {
            format!("nvrtc-builtins64_{major}{minor}.dll")
        } else {
            format!("libnvrtc-builtins.so.{major}.{minor}")
        };
        // NVRTC has ways of its own to find them, so only a failed compile proves that they are missing.
        if !library.load_companion(&builtins) && nvrtc.compile(&Program::new("empty.cu", ""), &[]).is_err() {
            return Err(format!("it needs {builtins} beside it"));
        }
        let path = library.path().to_owned();
        let file = path.metadata().map_err(|error| error.to_string())?;
        let identity = format!("{major}.{minor} {path:?} {} {:?}", file.len(), file.modified().ok());
        Ok(Self { nvrtc, path, identity })
    }

    /// NVRTC's major and minor version.
    pub fn version(&self) -> (u32, u32) {
        self.nvrtc.version
    }

    /// NVRTC's file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Compiles `program`, or reads it from the [cache].
    ///
    /// # Errors
    /// [`Compile`](ErrorKind::Compile), with the compiler's log; [`InvalidArgument`](ErrorKind::InvalidArgument) for
    /// a NUL in any text; [`Unsupported`](ErrorKind::Unsupported) for an architecture that this NVRTC has dropped.
    pub fn compile(&self, program: &Program, architecture: Architecture) -> Result<Compiled> {
        let start = Instant::now();
        program.validate()?;
        let program = &*program.with_own_header();
        let in_context =
            |error: Error| error.context(format_args!("cannot compile {} for {architecture}", program.name));
        let options = self.options(program, architecture).map_err(in_context)?;
        let key = (!includes::may_read_files(program)).then(|| self.key(program, &options));

        let cached = key.as_ref().filter(|_| !program.fresh).and_then(cache::read).and_then(|[cubin, ptx, log]| {
            Some(Output { cubin, ptx: String::from_utf8(ptx).ok()?, log: String::from_utf8(log).ok()? })
        });
        let cache_hit = cached.is_some();
        let Output { cubin, ptx, log } = match cached {
            Some(output) => output,
            None => self.run(program, &options, key.as_ref()).map_err(in_context)?,
        };
        let image = if cubin.is_empty() { [ptx.as_bytes(), b"\0"].concat() } else { cubin };
        Ok(Compiled { image, ptx, log, cache_hit, duration: start.elapsed() })
    }

    fn run(&self, program: &Program, options: &[String], key: Option<&Key>) -> Result<Output> {
        let output = self.nvrtc.compile(program, options)?;
        if output.cubin.is_empty() && output.ptx.is_empty() {
            let message =
                format!("the options {:?} give neither a cubin nor PTX, so nothing can be loaded", program.options);
            return Err(Error::new(ErrorKind::Compile, message));
        }
        if let Some(key) = key {
            cache::write(key, [&output.cubin, output.ptx.as_bytes(), output.log.as_bytes()]);
        }
        Ok(output)
    }

    /// Everything that NVRTC is told.
    fn options(&self, program: &Program, architecture: Architecture) -> Result<Vec<String>> {
        let mut options = Vec::new();
        let names_architecture =
            |option: &String| ["-arch", "--gpu-architecture"].iter().any(|flag| option.trim_start().starts_with(flag));
        if !program.options.iter().any(names_architecture) {
            let nearest = self.nearest(architecture).map_err(|reason| Error::new(ErrorKind::Unsupported, reason))?;
            options.push(if nearest == architecture {
                format!("--gpu-architecture={nearest}")
            } else {
                nearest.ptx_option()
            });
        }
        // Contraction into FMA would change bits. NVRTC's other defaults are IEEE 754 already.
        let settles_contraction = |option: &String| {
            ["fmad", "use_fast_math"].iter().any(|flag| option.trim_start().trim_start_matches('-').starts_with(flag))
        };
        if !program.options.iter().any(settles_contraction) {
            options.push("--fmad=false".into());
        }
        // NVRTC's own cache goes through the driver, and would answer for a fresh compile too.
        if self.version() >= (12, 9) && !program.options.iter().any(|option| option.ends_with("-no-cache")) {
            options.push("--no-cache".into());
        }
        // It only saves time, and came with NVRTC 12.4.
        let is_known = |option: &&String| *option != "--minimal" || self.version() >= (12, 4);
        options.extend(program.options.iter().filter(is_known).cloned());
        Ok(options)
    }

    /// The newest architecture that this NVRTC knows, and whose PTX runs on `wanted`.
    fn nearest(&self, wanted: Architecture) -> Result<Architecture, String> {
        let known = &self.nvrtc.architectures;
        known.iter().copied().rfind(|&known| known <= wanted).ok_or_else(|| {
            let (major, minor) = self.version();
            let mut reason = format!("NVRTC {major}.{minor} has dropped {wanted}, and starts at {}", known[0]);
            if major > 12 && wanted >= Architecture::new(5, 0) {
                reason += &format!("; use NVRTC 12, from `pip install {}-cu12`", NVRTC.package);
            }
            reason
        })
    }

    fn key(&self, program: &Program, options: &[String]) -> Key {
        let header_count = program.headers.len().to_string();
        let headers = program.headers.iter().flat_map(|(name, text)| [name, text]);
        let parts =
            [&self.identity, &program.name, &program.source, &header_count].into_iter().chain(headers).chain(options);
        Key::new(parts.map(String::as_bytes))
    }
}

impl Program {
    /// Compiles for an architecture, or reads the result from the cache. It needs NVRTC, but no GPU or driver.
    ///
    /// # Errors
    /// [`Compile`](ErrorKind::Compile), with the compiler's log; [`Unavailable`](ErrorKind::Unavailable) if no NVRTC
    /// for that architecture is found.
    pub fn compile(&self, architecture: Architecture) -> Result<Compiled> {
        Compiler::load(None, Some(architecture))?.compile(self, architecture)
    }
}

impl fmt::Debug for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiler").field("version", &self.version()).field("path", &self.path).finish()
    }
}
