//! A user's compiled code, loaded on a GPU.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use twinpath_core::{Device, Error, ErrorKind, Phase, Result};
use twinpath_kernels::{Compiled, Image, Program};

use crate::module::Function;
use crate::{CudaBackend, module};

/// Kernels and globals of your own, loaded on a GPU. Clones are cheap, and share the globals.
///
/// It stays loaded while any clone, [`Kernel`](super::Kernel) or [`Global`](super::Global) of it lives.
#[derive(Clone)]
pub struct Module(Arc<Loaded>);

struct Loaded {
    code: module::Module,
    name: String,
    kernels: Option<Vec<String>>,
    globals: Option<Vec<String>>,
    compiled: Option<Compiled>,
    device: Device,
}

impl Module {
    /// Compiles `program` for the device's architecture, or reads it from the [cache](crate::cache), and loads it.
    ///
    /// # Errors
    /// [`Compile`](ErrorKind::Compile), with the compiler's log; [`Unsupported`](ErrorKind::Unsupported) if the
    /// device is no GPU.
    pub fn compile(device: &Device, program: &Program) -> Result<Self> {
        let gpu = gpu_of(device, &program.name)?;
        device.timed(Phase::Compile, || {
            let compiled = gpu.compiler.compile(program, gpu.gpu.architecture())?;
            Self::load(device, &program.name, Image::new(&compiled.image), Some(compiled))
        })
    }

    /// Loads PTX, a cubin or a fat binary. `name` stands for it in errors.
    pub fn from_bytes(device: &Device, name: &str, image: impl AsRef<[u8]>) -> Result<Self> {
        device.timed(Phase::Compile, || Self::load(device, name, Image::new(image.as_ref()), None))
    }

    /// Loads a file of PTX, a cubin or a fat binary, whatever its extension.
    pub fn from_file(device: &Device, path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        let image = std::fs::read(path)
            .map_err(|error| Error::with_source(ErrorKind::Io, format!("cannot read {name}: {error}"), error))?;
        Self::from_bytes(device, &name, image)
    }

    fn load(device: &Device, name: &str, image: Result<Image>, compiled: Option<Compiled>) -> Result<Self> {
        let in_context = |error: Error| error.context(format_args!("cannot load {name}"));
        let (image, gpu) = (image.map_err(in_context)?, gpu_of(device, name)?);
        // SAFETY: an `Image` is whole, and its PTX ends in a NUL.
        let code =
            gpu.making_room(|| unsafe { module::Module::load(&gpu.stream, image.bytes()) }).map_err(in_context)?;
        let Image { kernels, globals, .. } = image;
        Ok(Self(Arc::new(Loaded { code, name: name.to_owned(), kernels, globals, compiled, device: device.clone() })))
    }

    /// The device that it is loaded on.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// The compile's time, warnings, PTX and cubin, and whether it came from the cache. Ready code has none.
    pub fn compiled(&self) -> Option<&Compiled> {
        self.0.compiled.as_ref()
    }

    pub(super) fn find_function(&self, name: &str) -> Result<Function> {
        let known = self.0.kernels.as_deref();
        let prefix = format!("_Z{}{name}", name.len());
        let mangled: Vec<_> = known.into_iter().flatten().filter(|symbol| symbol.starts_with(&prefix)).collect();
        let function = match (self.0.code.function(name)?, &mangled[..]) {
            (None, [only]) => self.0.code.function(only)?,
            (function, _) => function,
        };
        match function {
            Some(function) => Ok(function),
            None if mangled.len() > 1 => {
                let (module, count, symbols) = (&self.0.name, mangled.len(), listed(&mangled));
                let message = format!("{module} has {count} kernels named `{name}`; ask for one of {symbols}");
                Err(Error::new(ErrorKind::InvalidArgument, message))
            }
            None => Err(self.unknown("kernel", name, known)),
        }
    }

    /// The address and the size.
    pub(super) fn find_global(&self, name: &str) -> Result<(usize, usize)> {
        self.0.code.global(name)?.ok_or_else(|| self.unknown("global", name, self.0.globals.as_deref()))
    }

    pub(super) fn gpu(&self) -> &CudaBackend {
        self.0.device.downcast().expect("a module is loaded on a GPU")
    }

    fn unknown(&self, kind: &str, name: &str, known: Option<&[String]>) -> Error {
        let advice = match known {
            None => String::new(),
            Some([]) => format!("; it has no {kind}s at all"),
            Some(known) => {
                let mut nearest_first: Vec<_> = known.iter().collect();
                nearest_first.sort_by_cached_key(|&known| (strsim::osa_distance(name, known), known));
                format!("; it has {}", listed(&nearest_first))
            }
        };
        let message = format!("{} has no {kind} `{}`{advice}", self.0.name, name.escape_debug());
        Error::new(ErrorKind::InvalidArgument, message)
    }
}

fn listed(names: &[&String]) -> String {
    const MOST_LISTED: usize = 8;
    let mut items: Vec<_> = names.iter().take(MOST_LISTED).map(|name| format!("`{name}`")).collect();
    items.extend((names.len() > MOST_LISTED).then(|| format!("and {} more", names.len() - MOST_LISTED)));
    items.join(", ")
}

fn gpu_of<'a>(device: &'a Device, module: &str) -> Result<&'a CudaBackend> {
    device.downcast::<CudaBackend>().map(|_| crate::driver::refuse_if_inherited()).transpose()?;
    device.downcast().ok_or_else(|| {
        let reason = device.fallback_reason().map(|reason| format!(", since {reason}")).unwrap_or_default();
        let message = format!(
            "{module} needs a CUDA device, but this is {}{reason}. A `CustomOp` runs on the CPU too",
            device.info().id
        );
        Error::new(ErrorKind::Unsupported, message)
    })
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Module({} on {})", self.0.name, self.0.device)
    }
}
