//! A shared library that stays loaded until the process ends.

use std::error::Error;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

/// A loaded library. It is never unloaded, so its functions stay valid after this is dropped.
#[derive(Debug)]
pub struct Loaded {
    library: ManuallyDrop<libloading::Library>,
    path: PathBuf,
}

impl Loaded {
    /// The library's file, with links resolved.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Looks up a function, or gives a reason to refuse the library.
    ///
    /// # Safety
    /// `F` must be the type of a pointer to the function called `name`.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F, String> {
        // SAFETY: the caller vouches for the type, and the library is never unloaded.
        let symbol = unsafe { self.library.get::<F>(name) };
        symbol.map(|symbol| *symbol).map_err(|_| format!("it lacks the function {name}"))
    }

    /// Loads a library that this one will ask the loader for by name, which would not look in this one's folder.
    /// Returns whether it was found, there or on the loader's path.
    pub fn load_companion(&self, file_name: &str) -> bool {
        Self::open(&self.path.with_file_name(file_name)).is_ok() || Self::by_name(file_name).is_some()
    }

    pub(super) fn open(file: &Path) -> Result<Self, String> {
        let path = file.canonicalize().map_err(|error| error.to_string())?;
        // The loader's own words are in the source; the error itself says only which call failed.
        let library = load(&path).map_err(|error| error.source().unwrap_or(&error).to_string())?;
        Ok(Self { library: ManuallyDrop::new(library), path })
    }

    /// Asks the loader, which also knows its cache, run paths, and what the process has loaded already.
    #[cfg(target_os = "linux")]
    pub(super) fn by_name(file_name: &str) -> Option<Self> {
        use std::ffi::{CStr, OsStr, c_char};
        use std::os::unix::ffi::OsStrExt;

        /// The public start of `struct link_map`.
        #[repr(C)]
        struct LinkMap {
            _address: usize,
            name: *const c_char,
        }

        // SAFETY: the name is that of a CUDA library, whose initialisers ask nothing of the caller.
        let handle = unsafe { libloading::os::unix::Library::new(file_name) }.ok()?.into_raw();
        let mut map: *const LinkMap = std::ptr::null();
        // SAFETY: the handle is open and stays so. This request stores a pointer to the library's link map,
        // whose name is a C string that lives as long as the library.
        let name = unsafe {
            if libc::dlinfo(handle, libc::RTLD_DI_LINKMAP, (&raw mut map).cast()) != 0 {
                return None;
            }
            CStr::from_ptr((*map).name)
        };
        Self::open(Path::new(OsStr::from_bytes(name.to_bytes()))).ok()
    }

    /// Looks where Windows would, except in the current folder.
    #[cfg(not(target_os = "linux"))]
    pub(super) fn by_name(file_name: &str) -> Option<Self> {
        let beside_program = std::env::current_exe().ok().map(|program| program.with_file_name(file_name));
        let on_path = super::places::path_list("PATH").into_iter().map(|folder| folder.join(file_name));
        beside_program.into_iter().chain(on_path).find_map(|file| Self::open(&file).ok())
    }
}

#[cfg(not(windows))]
fn load(path: &Path) -> Result<libloading::Library, libloading::Error> {
    // SAFETY: the file is named or installed as a CUDA library, whose initialisers ask nothing of the caller.
    unsafe { libloading::Library::new(path) }
}

#[cfg(windows)]
fn load(path: &Path) -> Result<libloading::Library, libloading::Error> {
    use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};
    // SAFETY: the file is named or installed as a CUDA library, whose initialisers ask nothing of the caller.
    // The flag lets it find the libraries that it needs beside itself.
    unsafe { Library::load_with_flags(path, LOAD_WITH_ALTERED_SEARCH_PATH) }.map(Into::into)
}
