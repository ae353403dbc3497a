//! Finds and loads one of CUDA's libraries, wherever it was installed.

mod loaded;
mod places;

use std::collections::HashSet;
use std::env;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use twinpath_core::{Error, ErrorKind, Result};

pub use loaded::Loaded;
pub use places::prefer;

/// What one of CUDA's libraries is called.
#[derive(Clone, Copy, Debug)]
pub struct Library {
    /// Its name in messages, such as `NVRTC`.
    pub name: &'static str,
    /// The environment variable that overrides the search, such as `TWINPATH_NVRTC`.
    pub variable: &'static str,
    /// Its package on PyPI for CUDA 13, such as `nvidia-cuda-nvrtc`. The one for CUDA 12 adds `-cu12`.
    pub package: &'static str,
    /// Its files, newest release first.
    pub releases: &'static [Release],
}

/// A library's file in one major version of CUDA.
#[derive(Clone, Copy, Debug)]
pub struct Release {
    /// CUDA's major version, which is not always the number in the file's name.
    pub cuda: u32,
    /// The file's name on Linux.
    pub linux: &'static str,
    /// The file's name on Windows.
    pub windows: &'static str,
}

impl Release {
    fn file(&self) -> &'static str {
        if cfg!(windows) { self.windows } else { self.linux }
    }
}

/// What a library has to run on, as far as that is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Target {
    /// The major version of the newest CUDA that the driver runs.
    pub driver_major: Option<u32>,
    /// The GPU's, as major and minor.
    pub compute_capability: Option<(u32, u32)>,
}

impl Target {
    /// Why the libraries of this major version of CUDA do not run here, if they do not.
    pub(crate) fn objection_to(self, cuda: u32) -> Option<String> {
        if let Some(driver) = self.driver_major.filter(|&driver| driver < cuda) {
            return Some(format!("it is for CUDA {cuda}, newer than the driver's CUDA {driver}"));
        }
        let (major, minor) = self.compute_capability.filter(|_| cuda >= 13 && self.predates_cuda_13())?;
        Some(format!("it is for CUDA {cuda}, which has dropped sm_{major}{minor}"))
    }

    fn predates_cuda_13(self) -> bool {
        self.compute_capability.is_some_and(|capability| capability < (7, 5))
    }
}

impl Library {
    /// Loads each copy of the library in turn, until `accept` takes one. It refuses one by giving a reason.
    ///
    /// If [`variable`](Self::variable) is set, only what it names is tried. Otherwise the order is the loader's path,
    /// the [preferred](prefer) roots, toolkits, the conda environment and pip wheels. Releases that are too new
    /// for the `target` are passed over.
    ///
    /// # Errors
    /// [`Unavailable`](ErrorKind::Unavailable), with the places tried, each reason given, and the fix.
    pub fn find<T>(&self, target: Target, accept: impl FnMut(Loaded) -> Result<T, String>) -> Result<T> {
        let mut search = Search::new(self, target, accept);
        if let Some(path) = env::var_os(self.variable).filter(|path| !path.is_empty()) {
            let path = Path::new(&path);
            return search.at(path).ok_or_else(|| {
                let Self { name, variable, .. } = self;
                let problem = format!("{variable} is `{}`, which gives no usable {name}", path.display());
                search.failure(&problem, &format!("Correct or unset {variable}. "))
            });
        }

        let mut looked = Vec::new();
        let found = search.on_loader_path().or_else(|| {
            places::roots().find_map(|root| {
                let found = search.under(&root);
                if !looked.contains(&root) {
                    looked.push(root);
                }
                found
            })
        });
        found.ok_or_else(|| {
            let mut problem =
                format!("found no usable {} ({}); looked on the loader's path", self.name, self.file_names());
            for root in looked {
                let _ = write!(problem, ", in {}", root.display());
            }
            search.failure(&problem, &format!("If it is elsewhere, set {} to its file or folder. ", self.variable))
        })
    }

    /// Like [`find`](Self::find), but tries only `path`: the library's file, its folder, or the root of a toolkit,
    /// of a conda environment or of installed wheels.
    pub fn find_at<T>(&self, path: &Path, accept: impl FnMut(Loaded) -> Result<T, String>) -> Result<T> {
        let mut search = Search::new(self, Target::default(), accept);
        search
            .at(path)
            .ok_or_else(|| search.failure(&format!("`{}` gives no usable {}", path.display(), self.name), ""))
    }

    fn file_names(&self) -> String {
        self.releases.iter().map(Release::file).collect::<Vec<_>>().join(" or ")
    }

    fn how_to_install(&self, target: Target) -> String {
        let package = self.package;
        match target.driver_major {
            Some(major @ ..12) => format!(
                "The driver is for CUDA {major}: update it to CUDA 12 or later, then run `pip install {package}-cu12`"
            ),
            _ if target.predates_cuda_13() => {
                format!("To install it for this GPU, which needs CUDA 12's, run `pip install {package}-cu12`")
            }
            Some(12) => format!("To install it for this CUDA 12 driver, run `pip install {package}-cu12`"),
            Some(major) => format!("To install it for this CUDA {major} driver, run `pip install {package}`"),
            None => format!(
                "To install it, run `pip install {package}` for a CUDA 13 driver, or `pip install {package}-cu12` for CUDA 12"
            ),
        }
    }
}

/// One search, with what it has refused so far.
struct Search<'a, F> {
    library: &'a Library,
    target: Target,
    accept: F,
    seen: HashSet<PathBuf>,
    refusals: Vec<String>,
}

impl<'a, T, F: FnMut(Loaded) -> Result<T, String>> Search<'a, F> {
    fn new(library: &'a Library, target: Target, accept: F) -> Self {
        Self { library, target, accept, seen: HashSet::new(), refusals: Vec::new() }
    }

    fn at(&mut self, path: &Path) -> Option<T> {
        match path.metadata() {
            Err(error) => self.refuse(path, error.to_string()),
            Ok(metadata) if metadata.is_dir() => self.under(path).or_else(|| {
                if self.refusals.is_empty() {
                    self.refuse(path, format!("it holds no {}", self.library.file_names()))
                } else {
                    None
                }
            }),
            Ok(metadata) if metadata.is_file() => self.file(path),
            Ok(_) => self.refuse(path, "it is neither a file nor a folder".into()),
        }
    }

    fn on_loader_path(&mut self) -> Option<T> {
        self.library.releases.iter().find_map(|release| {
            let loaded = Loaded::by_name(release.file())?;
            self.offer(loaded)
        })
    }

    fn under(&mut self, root: &Path) -> Option<T> {
        if !root.is_dir() {
            return None;
        }
        self.library.releases.iter().find_map(|release| {
            places::library_folders(root, self.library.package, release.cuda).into_iter().find_map(|folder| {
                let file = folder.join(release.file());
                if file.is_file() { self.file(&file) } else { None }
            })
        })
    }

    fn file(&mut self, file: &Path) -> Option<T> {
        // Loading takes time, so the name is judged first.
        if let Some(reason) = self.too_new(file) {
            return self.refuse(file, reason);
        }
        match Loaded::open(file) {
            Ok(loaded) => self.offer(loaded),
            Err(reason) => self.refuse(file, reason),
        }
    }

    fn offer(&mut self, loaded: Loaded) -> Option<T> {
        let path = loaded.path().to_owned();
        if !self.seen.insert(path.clone()) {
            return None;
        }
        if let Some(reason) = self.too_new(&path) {
            return self.refuse(&path, reason);
        }
        (self.accept)(loaded).map_or_else(|reason| self.refuse(&path, reason), Some)
    }

    fn too_new(&self, file: &Path) -> Option<String> {
        let name = file.file_name()?.to_str()?;
        let cuda = self.library.releases.iter().find(|release| name.starts_with(release.file()))?.cuda;
        self.target.objection_to(cuda)
    }

    fn refuse(&mut self, path: &Path, reason: String) -> Option<T> {
        let refusal = format!("Passed over {}: {reason}. ", path.display());
        if !self.refusals.contains(&refusal) {
            self.refusals.push(refusal);
        }
        None
    }

    fn failure(&self, problem: &str, advice: &str) -> Error {
        let install = self.library.how_to_install(self.target);
        Error::new(ErrorKind::Unavailable, format!("{problem}. {}{advice}{install}", self.refusals.concat()))
    }
}
