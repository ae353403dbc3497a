//! Counting keywords, with an ear for Ctrl-C.

use std::io::BufReader;
use std::num::NonZero;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::slice;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use pyo3::buffer::PyUntypedBuffer;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use twinpath::backend::threads::{lock, with_helpers};
use twinpath::io::{Encoding, TextFiles, TextReader};
use twinpath::{CountOptions, KeywordCounter, Keywords, Phase, Result, Split, WordRule};

use crate::columns::Chunks;
use crate::error::{InputError, check_signals, detached, exception};
use crate::readers::{FileObject, Joined};
use crate::session::Session;
use crate::tensor::Array;
use twinpath::tensor::Tensor;

/// Looking for signals takes the GIL, which another thread may keep for 5 ms.
const BETWEEN_SIGNAL_CHECKS: Duration = Duration::from_millis(100);

/// A stream of Arrow chunks is counted in groups of this size, so it may be larger than memory.
const GROUP_BYTES: usize = 64 << 20;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Options {
    case_sensitive: bool,
    split: String,
    word_chars: String,
    encoding: Option<String>,
    width: Option<NonZero<usize>>,
    streams: Option<usize>,
    chunk_size: Option<usize>,
}

impl Options {
    fn rule(&self) -> PyResult<WordRule> {
        let split = match self.split.as_str() {
            "words" => Split::Words,
            "whitespace" => Split::Whitespace,
            other => {
                return Err(InputError::new_err(format!("split must be \"words\" or \"whitespace\", not {other:?}")));
            }
        };
        Ok(WordRule::new().split(split).case_sensitive(self.case_sensitive).word_chars(&self.word_chars))
    }

    fn flow(&self) -> CountOptions {
        let options = self.width.map(NonZero::get).into_iter().fold(CountOptions::new(), CountOptions::width);
        let options = self.streams.into_iter().fold(options, CountOptions::streams);
        self.chunk_size.into_iter().fold(options, CountOptions::chunk_size)
    }
}

#[pyclass(module = "twinpath._native")]
pub(crate) struct Counter {
    session: Py<Session>,
    counter: KeywordCounter,
    encoding: Option<Encoding>,
    width: Option<NonZero<usize>>,
}

#[pymethods]
impl Counter {
    #[new]
    fn new(py: Python<'_>, session: Py<Session>, keywords: Vec<String>, options: Options) -> PyResult<Self> {
        let (rule, flow) = (options.rule()?, options.flow());
        let encoding = options.encoding.as_deref().map(str::parse).transpose().map_err(exception)?;
        let counter = session.get().run(py, |device| {
            device.keyword_counter(&device.timed(Phase::Compile, || Keywords::new(&keywords, &rule))?, &flow)
        })?;
        Ok(Self { session, counter, encoding, width: options.width })
    }

    /// Python holds such a string as UTF-8 already. Of any other it would keep a copy for as long as the string lives.
    fn add_ascii(&mut self, py: Python<'_>, text: &str) -> PyResult<()> {
        self.add(py, |counter, progress| counter.add_with_progress(text, progress))
    }

    /// Takes the bytes as UTF-8 as they are.
    fn add_utf8(&mut self, py: Python<'_>, text: &[u8]) -> PyResult<()> {
        self.add(py, |counter, progress| counter.add_with_progress(text, progress))
    }

    /// Takes the bytes as a file's content, and counts them in place if they are UTF-8.
    fn add_bytes(&mut self, text: &Bound<'_, PyAny>) -> PyResult<()> {
        let buffer = PyUntypedBuffer::get(text)?;
        if !buffer.is_c_contiguous() {
            return Err(InputError::new_err("the text must be contiguous; copy it with `bytes`"));
        }
        let bytes = match buffer.len_bytes() {
            0 => &[],
            // SAFETY: the buffer keeps these bytes alive and in place. Other threads must not write to them meanwhile.
            len => unsafe { slice::from_raw_parts(buffer.buf_ptr().cast::<u8>(), len) },
        };
        let (encoding, has_slots) = (self.encoding, self.width.is_some());
        self.add(text.py(), |counter, progress| {
            if !has_slots {
                let reader = TextReader::new(bytes, encoding)?;
                // Invalid bytes need no reader, as they show in the counts.
                if !reader.is_stored_as_utf8() || has_controls(bytes, counter, progress) {
                    return counter.add_reader_with_progress(reader, progress);
                }
            }
            counter.add_with_progress(bytes, progress)
        })
    }

    /// Takes bytes on the counter's device as UTF-8.
    fn add_array(&mut self, py: Python<'_>, text: Array) -> PyResult<()> {
        self.add(py, |counter, _| {
            Tensor::with_views(&[&text.0.flattened()?], |views| counter.add_array(views[0].clone().into_typed::<u8>()?))
        })
    }

    /// The same for many short ones, in one call to the device.
    fn add_pieces(&mut self, py: Python<'_>, pieces: Vec<PyBackedBytes>) -> PyResult<()> {
        let text = Joined::new(&pieces, self.encoding);
        self.add(py, |counter, progress| counter.add_reader_with_progress(text, progress))
    }

    fn add_path(&mut self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        let (encoding, width) = (self.encoding, self.width);
        self.add(py, |counter, progress| {
            let files = encoding.into_iter().fold(TextFiles::open([path])?, TextFiles::encoding);
            let files = width.into_iter().fold(files, TextFiles::slots);
            counter.add_readers_with_progress(files.readers(threads(counter)), progress)
        })
    }

    /// Reads a binary file object to its end.
    fn add_stream(&mut self, py: Python<'_>, stream: Py<PyAny>, name: &str) -> PyResult<()> {
        let open = if self.width.is_some() { TextReader::of_slots } else { TextReader::new };
        let (encoding, mut file) = (self.encoding, FileObject::new(stream));
        let result = self.add(py, |counter, progress| {
            let counted = open(&mut file, encoding).and_then(|text| counter.add_reader_with_progress(text, progress));
            counted.map_err(|error| error.context(format_args!("cannot read {name}")))
        });
        file.raised.map_or(result, Err)
    }

    /// Takes the bytes of a file object as UTF-8 as they are. It is never asked for only a few.
    fn add_utf8_stream(&mut self, py: Python<'_>, stream: Py<PyAny>) -> PyResult<()> {
        let mut file = FileObject::new(stream);
        let result =
            self.add(py, |counter, progress| counter.add_reader_with_progress(BufReader::new(&mut file), progress));
        file.raised.map_or(result, Err)
    }

    fn add_column(&mut self, column: &Bound<'_, PyAny>) -> PyResult<()> {
        let mut chunks = Chunks::of(column)?;
        // The producer may be Python code that makes calls of its own, so it is read between turns on the device.
        while let group @ [_, ..] = &detached(column.py(), || chunks.take(GROUP_BYTES))?[..] {
            self.add(column.py(), |counter, progress| {
                let group: Vec<_> = group.iter().map(only_column).collect();
                twinpath::arrow::count_keywords_with_progress(counter, &group, progress)
            })?;
            column.py().check_signals()?;
        }
        Ok(())
    }

    /// The count of each keyword, and the bytes that were not valid UTF-8.
    fn counts(&self, py: Python<'_>) -> PyResult<(Vec<u64>, u64)> {
        let counts = self.session.get().run(py, |_| self.counter.counts())?;
        Ok((counts.to_vec(), counts.invalid_bytes()))
    }
}

type Progress<'a> = &'a mut dyn FnMut(u64) -> ControlFlow<()>;

impl Counter {
    /// Runs `work` without the GIL. If a signal's handler raises an exception, that ends it.
    fn add<R: Send>(
        &mut self,
        py: Python<'_>,
        work: impl FnOnce(&mut KeywordCounter, Progress<'_>) -> Result<R> + Send,
    ) -> PyResult<R> {
        let (mut checked, mut raised) = (Instant::now(), None);
        let mut progress = |_| {
            if raised.is_none() && checked.elapsed() >= BETWEEN_SIGNAL_CHECKS {
                raised = check_signals().err();
                checked = Instant::now();
            }
            if raised.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let result = self.session.get().run_unwatched(py, |_| work(&mut self.counter, &mut progress));
        raised.map_or(result, Err)
    }
}

fn threads(counter: &KeywordCounter) -> usize {
    counter.device().info().threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, NonZero::get))
}

/// One thread would take longer over this than a device over the count. An interruption counts as a find.
fn has_controls(bytes: &[u8], counter: &KeywordCounter, progress: Progress<'_>) -> bool {
    const PART_BYTES: usize = 16 << 20;
    let threads = if bytes.len() > PART_BYTES { threads(counter) } else { 1 };
    bytes.chunks(threads * PART_BYTES).any(|round| {
        let parts = Mutex::new(round.chunks(PART_BYTES));
        let search = || std::iter::from_fn(|| lock(&parts).next()).any(TextReader::has_controls);
        progress(0).is_break() || with_helpers(1..round.len().div_ceil(PART_BYTES), |_| search(), search, |a, b| a || b)
    })
}

/// The standard's name for an encoding, if it knows this one.
#[pyfunction]
pub(crate) fn encoding_name(name: &str) -> Option<String> {
    name.parse::<Encoding>().ok().map(|encoding| encoding.to_string())
}

/// A batch of a table with one column stands for that column.
fn only_column(chunk: &ArrayRef) -> ArrayRef {
    let table = chunk.as_struct_opt().filter(|table| table.num_columns() == 1);
    table.and_then(|table| table.flatten().1.pop()).unwrap_or_else(|| chunk.clone())
}
