//! Runs of raw elements, between a file and a device. Formats differ only in what surrounds them.

use std::fmt::Display;
use std::io::Write;
use std::ops::Range;
use std::{slice, thread};

use twinpath_core::backend::{ByteSize, HostBuffer};
use twinpath_core::limits::MAX_RANK;
use twinpath_core::num_complex::Complex64;
use twinpath_core::with_element;
use twinpath_core::{AnyArray, AnyView, DType, Device, Element, Error, ErrorKind, Phase, Result, Vector, s};

use crate::error::{failed, malformed};
use crate::input::Input;

/// The bytes that move in one step between a file and a device. Large enough for threads and for a fast transfer.
const CHUNK_BYTES: usize = 32 << 20;

/// Is told the number of bytes of each step as it ends.
pub(crate) type Progress<'p> = &'p mut dyn FnMut(u64);

/// How an array lies in a file.
#[derive(Clone, Debug)]
pub(crate) struct Stored {
    pub(crate) dtype: DType,
    pub(crate) shape: Vec<usize>,
    pub(crate) is_big_endian: bool,
    pub(crate) is_fortran_order: bool,
    /// A value is its stored number times the first of these, plus the second.
    pub(crate) scaling: Option<[f64; 2]>,
    /// How many bytes after the elements show that the header is wrong, and what to do then.
    pub(crate) surplus: Option<(u64, &'static str)>,
}

impl Stored {
    pub(crate) fn new(dtype: DType, shape: Vec<usize>, is_big_endian: bool) -> Self {
        Self { dtype, shape, is_big_endian, is_fortran_order: false, scaling: None, surplus: None }
    }

    /// Checks a header's claims: that such an array can exist, and that the input holds it if its size is known.
    pub(crate) fn check(&self, input: &Input) -> Result<()> {
        self.check_size()?;
        match (input.remaining(), input.most_remaining()) {
            (Some(held), _) if held < self.bytes() => Err(self.cut_off(held)),
            (_, Some(most)) if most < self.bytes() => Err(self.cut_off(format_args!("at most {most}"))),
            (Some(held), _) if held - self.bytes() > LINE_END.len() as u64 => self.check_surplus(held - self.bytes()),
            _ => Ok(()),
        }
    }

    fn check_surplus(&self, bytes: u64) -> Result<()> {
        let Some((_, advice)) = self.surplus.filter(|&(least, _)| bytes >= least) else { return Ok(()) };
        Err(malformed(format!("the data is too long: {}; {advice}", self.mismatch(self.bytes() + bytes))))
    }

    /// Checks what follows the last element.
    pub(crate) fn finish(&self, input: &mut Input) -> Result<()> {
        if self.surplus.is_some() {
            let mut next = [0; 16];
            let filled = input.fill(&mut next, 1).map_err(failed)?;
            if !LINE_END.ends_with(&next[..filled]) {
                self.check_surplus(filled as u64 + count_rest(input)?)?;
            }
        }
        input.finish().map_err(failed)
    }

    pub(crate) fn check_size(&self) -> Result<()> {
        let too_large = |message| Err(Error::new(ErrorKind::TooLarge, message));
        if self.shape.len() > MAX_RANK {
            return too_large(format!("an array may have at most {MAX_RANK} axes, not {}", self.shape.len()));
        }
        let bytes = self.shape.iter().try_fold(self.dtype.size(), |bytes, &len| bytes.checked_mul(len.max(1)));
        if bytes.is_none_or(|bytes| isize::try_from(bytes).is_err()) {
            return too_large(format!("the size of an array of {} with shape {:?} overflows", self.dtype, self.shape));
        }
        Ok(())
    }

    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub(crate) fn bytes(&self) -> u64 {
        (self.len() * self.dtype.size()) as u64
    }

    fn mismatch(&self, held: impl Display) -> String {
        let (dtype, shape, needed) = (self.dtype, &self.shape, self.bytes());
        format!("its header claims {needed} bytes of data ({dtype}, shape {shape:?}), but it holds {held}")
    }

    fn cut_off(&self, held: impl Display) -> Error {
        malformed(format!("the file is cut off: {}", self.mismatch(held)))
    }

    /// Reads the next elements, with their scaling, from an input that has passed [`check`](Self::check).
    pub(crate) fn read(
        &self,
        input: &mut Input,
        part: Range<usize>,
        device: &Device,
        progress: Progress<'_>,
    ) -> Result<AnyArray> {
        let (usage, [done, bytes]) =
            (device.memory_usage()?, [part.start, part.len()].map(|len| (len * self.dtype.size()) as u64));
        if let Some(limit) = usage.limit.filter(|&limit| usage.in_use.saturating_add(bytes) > limit) {
            let [bytes, in_use, limit] = [bytes, usage.in_use, limit].map(ByteSize);
            let message = format!("its {bytes}, with {in_use} in use, would pass the memory limit of {limit}");
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        let mut source = ElementReader { stored: self, input, device, threads: host_threads(device), done, progress };
        let flat = with_element!(self.dtype, T => source.read::<T>(part.len())?.into_any());
        Ok(match self.scaling {
            None => flat,
            // The standard scales both parts alike.
            Some([slope, intercept]) if self.dtype.is_complex() => {
                let (slope, intercept) = (Complex64::from(slope), Complex64::new(intercept, intercept));
                (flat.cast::<Complex64>() * slope + intercept).eval()?.into_any()
            }
            Some([slope, intercept]) => (flat.cast::<f64>() * slope + intercept).eval()?.into_any(),
        })
    }
}

/// An editor may add this, or its last byte, to any file.
const LINE_END: &[u8] = b"\r\n";

/// Reads to the end, and gives the number of bytes.
pub(crate) fn count_rest(input: &mut Input) -> Result<u64> {
    let (mut count, mut bytes) = (0, vec![0; 64 << 10]);
    while let filled @ 1.. = input.fill(&mut bytes, 1).map_err(failed)? {
        count += filled as u64;
    }
    Ok(count)
}

pub(crate) fn host_threads(device: &Device) -> usize {
    device.info().threads.unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from))
}

struct ElementReader<'a, 'p> {
    stored: &'a Stored,
    input: &'a mut Input,
    device: &'a Device,
    threads: usize,
    /// The bytes read so far.
    done: u64,
    progress: Progress<'p>,
}

impl ElementReader<'_, '_> {
    /// The header of a pipe or of encoded data cannot be checked, so memory for it is taken only as the data arrives.
    fn read<T: Element>(&mut self, len: usize) -> Result<Vector<T>> {
        let chunk_len = CHUNK_BYTES / size_of::<T>();
        let lives_on_the_host = self.device.adopt(Vec::<T>::new())?.as_slice().is_some();
        match (lives_on_the_host || len <= chunk_len, self.input.remaining().is_some()) {
            (true, true) => self.file_to_host(len, chunk_len),
            (true, false) => self.pipe_to_host(len, chunk_len),
            (false, true) => self.file_to_device(len, chunk_len),
            (false, false) => self.pipe_to_device(len, chunk_len),
        }
    }

    fn file_to_host<T: Element>(&mut self, len: usize, chunk_len: usize) -> Result<Vector<T>> {
        let mut elements = self.zeroed(len)?;
        elements.chunks_mut(chunk_len).try_for_each(|chunk| self.fill(chunk))?;
        self.device.adopt(elements)
    }

    fn pipe_to_host<T: Element>(&mut self, len: usize, chunk_len: usize) -> Result<Vector<T>> {
        let mut elements = Vec::new();
        while elements.len() < len {
            let (done, end) = (elements.len(), len.min(elements.len() + chunk_len));
            self.device.timed(Phase::Allocate, || {
                let capacity = if end > elements.capacity() { len.min(end.max(2 * done)) } else { end };
                elements.try_reserve_exact(capacity - done).map_err(|error| {
                    let wanted = ByteSize((capacity * size_of::<T>()) as u64);
                    let message = format!("the system has no {wanted} of host memory to give");
                    Error::with_source(ErrorKind::OutOfMemory, message, error)
                })?;
                elements.resize(end, T::default());
                Ok::<_, Error>(())
            })?;
            self.fill(&mut elements[done..])?;
        }
        self.device.adopt(elements)
    }

    fn file_to_device<T: Element>(&mut self, len: usize, chunk_len: usize) -> Result<Vector<T>> {
        let (mut array, mut chunk) = (self.device.zeros(len)?, self.zeroed::<T>(chunk_len)?);
        for start in (0..len).step_by(chunk_len) {
            chunk.truncate(len - start);
            self.fill(&mut chunk)?;
            array.slice_mut(s![start..start + chunk.len()])?.upload_from(&chunk)?;
        }
        Ok(array)
    }

    fn pipe_to_device<T: Element>(&mut self, len: usize, chunk_len: usize) -> Result<Vector<T>> {
        let (mut pieces, mut chunk) = (Vec::new(), self.zeroed::<T>(chunk_len)?);
        for start in (0..len).step_by(chunk_len) {
            chunk.truncate(len - start);
            self.fill(&mut chunk)?;
            pieces.push((start, self.device.upload(&chunk)?));
        }
        let mut array = self.device.zeros(len)?;
        for (start, piece) in pieces {
            array.slice_mut(s![start..start + piece.len()])?.assign(piece)?;
        }
        Ok(array)
    }

    fn zeroed<T: Element>(&self, len: usize) -> Result<Vec<T>> {
        self.device.timed(Phase::Allocate, || HostBuffer::zeroed_vec(len))
    }

    fn fill<T: Element>(&mut self, elements: &mut [T]) -> Result<()> {
        // SAFETY: elements have no padding, and any bytes make a valid one but for a bool. Those are mended below,
        // even after an error, before `elements` can be used again.
        let bytes = unsafe { slice::from_raw_parts_mut(elements.as_mut_ptr().cast::<u8>(), size_of_val(elements)) };
        self.fill_bytes(bytes, T::DTYPE)
    }

    fn fill_bytes(&mut self, bytes: &mut [u8], dtype: DType) -> Result<()> {
        let filled = self.device.timed(Phase::Read, || self.input.fill(bytes, self.threads));
        if dtype == DType::Bool {
            self.device.timed(Phase::Convert, || bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0)));
        } else if self.stored.is_big_endian != cfg!(target_endian = "big") {
            self.device.timed(Phase::Convert, || swap_bytes(bytes, dtype.part_type().size()));
        }
        let filled = filled.map_err(failed)?;
        self.done += filled as u64;
        if filled < bytes.len() {
            return Err(self.stored.cut_off(self.done));
        }
        (self.progress)(filled as u64);
        Ok(())
    }
}

fn swap_bytes(bytes: &mut [u8], element_size: usize) {
    match element_size {
        2 => bytes.as_chunks_mut().0.iter_mut().for_each(|word| *word = u16::from_be_bytes(*word).to_le_bytes()),
        4 => bytes.as_chunks_mut().0.iter_mut().for_each(|word| *word = u32::from_be_bytes(*word).to_le_bytes()),
        8 => bytes.as_chunks_mut().0.iter_mut().for_each(|word| *word = u64::from_be_bytes(*word).to_le_bytes()),
        _ => {}
    }
}

/// Writes the elements in C order and the host's byte order.
pub(crate) fn write(output: &mut dyn Write, array: AnyView<'_>, progress: Progress<'_>) -> Result<()> {
    if !array.is_contiguous() {
        return write(output, array.to_array()?.view(), progress);
    }
    let mut write_bytes = |bytes: &[u8]| {
        array.device().timed(Phase::Write, || output.write_all(bytes)).map_err(failed)?;
        progress(bytes.len() as u64);
        Ok(())
    };
    with_element!(array.dtype(), T => in_chunks::<T>(&array, &mut write_bytes))
}

fn in_chunks<T: Element>(array: &AnyView<'_>, visit: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let (flat, chunk_len) = (array.reshape(array.len())?.into_typed::<T>()?, CHUNK_BYTES / size_of::<T>());
    if let Some(elements) = flat.as_slice() {
        return elements.chunks(chunk_len).try_for_each(|chunk| visit(bytes_of(chunk)));
    }
    let mut chunk = HostBuffer::zeroed_vec::<T>(flat.len().min(chunk_len))?;
    (0..flat.len()).step_by(chunk_len).try_for_each(|start| {
        chunk.truncate(flat.len() - start);
        flat.slice(s![start..start + chunk.len()])?.download_into(&mut chunk)?;
        visit(bytes_of(&chunk))
    })
}

fn bytes_of<T: Element>(elements: &[T]) -> &[u8] {
    // SAFETY: elements are plain numbers with no padding.
    unsafe { slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) }
}
