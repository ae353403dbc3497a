//! Python's objects as readers of text.

use std::io::{self, Read};
use std::slice;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use twinpath::io::{Encoding, TextReader};

/// A binary file object. It is Python that waits for it, so Ctrl-C ends the wait.
pub(crate) struct FileObject {
    file: Py<PyAny>,
    /// What made a read fail.
    pub(crate) raised: Option<PyErr>,
}

impl FileObject {
    pub(crate) fn new(file: Py<PyAny>) -> Self {
        Self { file, raised: None }
    }
}

impl Read for FileObject {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = |py: Python<'_>| -> PyResult<PyBackedBytes> {
            py.check_signals()?;
            Ok(self.file.bind(py).call_method1("read", (buffer.len(),))?.extract()?)
        };
        let bytes = Python::attach(read).map_err(|raised| {
            self.raised = Some(raised);
            io::Error::other("`read` raised an exception")
        })?;
        let room =
            buffer.get_mut(..bytes.len()).ok_or_else(|| io::Error::other("`read` gave more than it was asked"))?;
        room.copy_from_slice(&bytes);
        Ok(bytes.len())
    }
}

/// The text of each piece, read as a file's would be, and a NUL after it, which ends a match.
pub(crate) struct Joined<'a> {
    pieces: slice::Iter<'a, PyBackedBytes>,
    encoding: Option<Encoding>,
    current: Option<TextReader<'a>>,
}

impl<'a> Joined<'a> {
    pub(crate) fn new(pieces: &'a [PyBackedBytes], encoding: Option<Encoding>) -> Self {
        Self { pieces: pieces.iter(), encoding, current: None }
    }
}

impl Read for Joined<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.is_none() {
            let next = self.pieces.next().map(|piece| TextReader::new(&piece[..], self.encoding));
            self.current = next.transpose().map_err(io::Error::other)?;
        }
        let Some(text) = self.current.as_mut().filter(|_| !buffer.is_empty()) else { return Ok(0) };
        let count = text.read(buffer)?;
        if count == 0 {
            (self.current, buffer[0]) = (None, 0);
        }
        Ok(count.max(1))
    }
}
