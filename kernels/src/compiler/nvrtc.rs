//! NVRTC's C interface, made safe.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::{panic, ptr, thread};

use twinpath_core::{Error, ErrorKind, Result};

use super::architecture::Architecture;
use super::program::Program;
use crate::locate::Loaded;

type Status = c_int;
type Handle = *mut c_void;
type Texts = *const *const c_char;

const SUCCESS: Status = 0;
const OUT_OF_MEMORY: Status = 1;
const BUILTINS_FAILED: Status = 7;

/// NVRTC recurses as deep as the source nests, and 1,000 parentheses overflow a Rust thread's usual stack.
/// Only the pages that it touches cost memory.
const STACK_BYTES: usize = 256 << 20;

/// The pair of functions that hand over one result: its size, then its bytes.
#[derive(Clone, Copy)]
struct Getter {
    size: unsafe extern "C" fn(Handle, *mut usize) -> Status,
    bytes: unsafe extern "C" fn(Handle, *mut c_char) -> Status,
}

pub(super) struct Nvrtc {
    pub(super) version: (u32, u32),
    /// What it can compile for, oldest first. Never empty.
    pub(super) architectures: Vec<Architecture>,
    describe: unsafe extern "C" fn(Status) -> *const c_char,
    create: unsafe extern "C" fn(*mut Handle, *const c_char, *const c_char, c_int, Texts, Texts) -> Status,
    compile: unsafe extern "C" fn(Handle, c_int, Texts) -> Status,
    destroy: unsafe extern "C" fn(*mut Handle) -> Status,
    log: Getter,
    ptx: Getter,
    cubin: Getter,
}

/// The results of a compile. One that the options did not ask for is empty.
pub(super) struct Output {
    pub(super) cubin: Vec<u8>,
    pub(super) ptx: String,
    pub(super) log: String,
}

impl Nvrtc {
    /// Looks up the functions, or gives a reason to refuse the library.
    pub(super) fn new(library: &Loaded) -> Result<Self, String> {
        let (version, architectures) = (version(library)?, architectures(library)?);
        // SAFETY: each field's type is that of its function in nvrtc.h.
        unsafe {
            let getter = |name: &str| {
                Ok::<_, String>(Getter {
                    size: library.function(&format!("{name}Size"))?,
                    bytes: library.function(name)?,
                })
            };
            Ok(Self {
                version,
                architectures,
                describe: library.function("nvrtcGetErrorString")?,
                create: library.function("nvrtcCreateProgram")?,
                compile: library.function("nvrtcCompileProgram")?,
                destroy: library.function("nvrtcDestroyProgram")?,
                log: getter("nvrtcGetProgramLog")?,
                ptx: getter("nvrtcGetPTX")?,
                cubin: getter("nvrtcGetCUBIN")?,
            })
        }
    }

    /// Compiles with `options` in place of the program's own.
    pub(super) fn compile(&self, program: &Program, options: &[String]) -> Result<Output> {
        let compile = || self.compile_on_this_thread(program, options);
        thread::scope(|scope| {
            match thread::Builder::new()
                .name("twinpath-nvrtc".into())
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, compile)
            {
                Ok(thread) => thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload)),
                Err(_) => compile(),
            }
        })
    }

    fn compile_on_this_thread(&self, program: &Program, options: &[String]) -> Result<Output> {
        let main = CStrings::new([&program.source, &program.name])?;
        let names = CStrings::new(program.headers.iter().map(|(name, _)| name))?;
        let headers = CStrings::new(program.headers.iter().map(|(_, text)| text))?;
        let options = CStrings::new(options)?;

        let mut unit = Unit { nvrtc: self, handle: ptr::null_mut() };
        // SAFETY: all the strings end in a NUL and outlive `unit`, and both lists have `headers.count` items.
        let status = unsafe {
            let (source, name) = (main.pointers[0], main.pointers[1]);
            (self.create)(&mut unit.handle, source, name, headers.count, headers.list(), names.list())
        };
        self.check(status, "")?;
        // SAFETY: the handle is live, and the list holds `options.count` strings that end in a NUL.
        let status = unsafe { (self.compile)(unit.handle, options.count, options.list()) };
        let log = unit.text(self.log)?;
        self.check(status, &log)?;
        Ok(Output { cubin: unit.bytes(self.cubin)?, ptx: unit.text(self.ptx)?, log })
    }

    fn check(&self, status: Status, log: &str) -> Result<()> {
        let kind = match status {
            SUCCESS => return Ok(()),
            OUT_OF_MEMORY => ErrorKind::OutOfMemory,
            BUILTINS_FAILED => ErrorKind::Unavailable,
            _ => ErrorKind::Compile,
        };
        // SAFETY: for any status, known or not, this returns a static C string.
        let name = unsafe { CStr::from_ptr((self.describe)(status)) }.to_string_lossy();
        Err(Error::new(kind, format!("{name}\n{log}").trim_end()))
    }
}

fn version(library: &Loaded) -> Result<(u32, u32), String> {
    let (mut major, mut minor) = (0, 0);
    // SAFETY: the type is that in nvrtc.h, and the function writes one int through each pointer.
    let status = unsafe {
        library.function::<unsafe extern "C" fn(*mut c_int, *mut c_int) -> Status>("nvrtcVersion")?(
            &mut major, &mut minor,
        )
    };
    match (status, major.try_into(), minor.try_into()) {
        (SUCCESS, Ok(major), Ok(minor)) => Ok((major, minor)),
        _ => Err("it does not tell its version".into()),
    }
}

fn architectures(library: &Loaded) -> Result<Vec<Architecture>, String> {
    type Query = unsafe extern "C" fn(*mut c_int) -> Status;
    let mut count = 0;
    // SAFETY: the type is that in nvrtc.h, and the function writes one int.
    let counted = unsafe { library.function::<Query>("nvrtcGetNumSupportedArchs")?(&mut count) } == SUCCESS;
    let mut numbers = vec![0; count.try_into().unwrap_or(0)];
    let listed = counted
        && !numbers.is_empty()
        // SAFETY: the type is that in nvrtc.h, and the function writes `count` ints.
        && unsafe { library.function::<Query>("nvrtcGetSupportedArchs")?(numbers.as_mut_ptr()) } == SUCCESS;
    if !listed {
        return Err("it does not list its architectures".into());
    }
    numbers.sort_unstable();
    Ok(numbers.into_iter().map(|number| Architecture::from_number(number.unsigned_abs())).collect())
}

/// An `nvrtcProgram`, destroyed on drop.
struct Unit<'a> {
    nvrtc: &'a Nvrtc,
    handle: Handle,
}

impl Unit<'_> {
    fn bytes(&self, getter: Getter) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the handle is live, and the function writes one size.
        self.nvrtc.check(unsafe { (getter.size)(self.handle, &mut size) }, "")?;
        let mut bytes = vec![0_u8; size];
        if size > 0 {
            // SAFETY: the handle is live, and the buffer has the size that was just asked for.
            self.nvrtc.check(unsafe { (getter.bytes)(self.handle, bytes.as_mut_ptr().cast()) }, "")?;
        }
        Ok(bytes)
    }

    fn text(&self, getter: Getter) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(getter)?).trim_end_matches('\0').to_owned())
    }
}

impl Drop for Unit<'_> {
    fn drop(&mut self) {
        if !self.handle.is_null() {
            // SAFETY: the handle is live, and is not used again.
            unsafe { (self.nvrtc.destroy)(&mut self.handle) };
        }
    }
}

/// An array of C strings.
struct CStrings {
    _owners: Vec<CString>,
    pointers: Vec<*const c_char>,
    count: c_int,
}

impl CStrings {
    fn new<'a>(texts: impl IntoIterator<Item = &'a String>) -> Result<Self> {
        let owners: Result<Vec<_>, _> = texts.into_iter().map(|text| CString::new(text.as_str())).collect();
        let owners = owners.map_err(|error| Error::new(ErrorKind::InvalidArgument, error.to_string()))?;
        let count =
            owners.len().try_into().map_err(|_| Error::new(ErrorKind::TooLarge, "too many headers or options"))?;
        Ok(Self { pointers: owners.iter().map(|text| text.as_ptr()).collect(), _owners: owners, count })
    }

    fn list(&self) -> Texts {
        if self.count == 0 { ptr::null() } else { self.pointers.as_ptr() }
    }
}
