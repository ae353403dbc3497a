//! Columns in host memory.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::{fmt, slice};

use twinpath_core::backend::HostBuffer;
use twinpath_core::{__bail as bail, DType, Element, Result};

use super::bits::Bitmap;
use crate::slot::{Content, Slot};

/// A slice in host memory whose element type is known only at run time: `AnySlice::from(&vec[..])`.
#[derive(Clone, Copy)]
pub struct AnySlice<'a> {
    bytes: &'a [u8],
    dtype: DType,
}

impl<'a, T: Element> From<&'a [T]> for AnySlice<'a> {
    fn from(elements: &'a [T]) -> Self {
        // SAFETY: elements are plain numbers with no padding.
        let bytes = unsafe { slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) };
        Self { bytes, dtype: T::DTYPE }
    }
}

impl AnySlice<'_> {
    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.bytes.len() / self.dtype.size()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }
}

impl fmt::Debug for AnySlice<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "AnySlice({} × {})", self.len(), self.dtype)
    }
}

/// A `Vec` whose element type is known only at run time.
pub struct AnyVec {
    /// Its first `len` elements are initialised.
    buffer: HostBuffer,
    dtype: DType,
    len: usize,
}

impl AnyVec {
    /// # Safety
    ///
    /// The buffer's first `len` elements are initialised, and have this type.
    pub(super) unsafe fn new(buffer: HostBuffer, dtype: DType, len: usize) -> Self {
        Self { buffer, dtype, len }
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Moves the elements out. `T` must be their type.
    pub fn into_vec<T: Element>(mut self) -> Result<Vec<T>> {
        if self.dtype != T::DTYPE {
            bail!(Type, "the result holds {}, not {}; cast it in the expression", self.dtype, T::DTYPE);
        }
        // SAFETY: the elements are initialised, and the buffer is dropped next.
        Ok(unsafe { self.buffer.take_vec(self.len) })
    }
}

impl fmt::Debug for AnyVec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "AnyVec({} × {})", self.len, self.dtype)
    }
}

/// The values of a column.
#[derive(Clone, Copy)]
pub enum Values<'a> {
    /// An element for each row.
    Elements(AnySlice<'a>),
    /// Bools, a bit for each row.
    Bits(Bitmap<'a>),
}

/// One batch's part of a column.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    /// They must have the type that the program was told.
    pub values: Values<'a>,
    /// A 0 for each null, if there are any.
    pub validity: Option<Bitmap<'a>>,
}

/// Some rows.
pub struct Batch<'a> {
    /// Their number.
    pub rows: usize,
    /// The inputs that are read, by their index.
    pub columns: BTreeMap<usize, Column<'a>>,
}

/// The rows of some batches, numbered through.
pub(super) struct Rows<'a> {
    batches: &'a [Batch<'a>],
    /// The row after each batch's last.
    ends: Vec<usize>,
}

impl<'a> Rows<'a> {
    pub(super) fn new(batches: &'a [Batch<'a>]) -> Result<Self> {
        let (mut ends, mut end) = (Vec::with_capacity(batches.len()), 0_usize);
        for batch in batches {
            // A batch with no columns can claim any number.
            match end.checked_add(batch.rows).filter(|&end| end <= isize::MAX as usize) {
                Some(next) => end = next,
                None => bail!(TooLarge, "the batches have more than {} rows; take fewer at a time", isize::MAX),
            }
            ends.push(end);
        }
        Ok(Self { batches, ends })
    }

    pub(super) fn first(mut self, len: usize) -> Self {
        self.ends.iter_mut().for_each(|end| *end = len.min(*end));
        self
    }

    pub(super) fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    pub(super) fn inputs_with_nulls(&self) -> BTreeSet<usize> {
        let columns = self.batches.iter().flat_map(|batch| &batch.columns);
        columns.filter(|(_, column)| column.validity.is_some()).map(|(&input, _)| input).collect()
    }

    /// A batch of just this row.
    pub(super) fn only(&self, row: usize) -> Batch<'a> {
        let (batch, piece) = self.pieces(row..row + 1).next().expect("some batch holds the row");
        let bit = |bitmap: Bitmap<'a>| Bitmap { offset: bitmap.offset + piece.start, ..bitmap };
        let column = |(&input, column): (&usize, &Column<'a>)| {
            let values = match column.values {
                Values::Elements(all) => {
                    Values::Elements(AnySlice { bytes: all.rows(all.dtype, piece.clone()), ..all })
                }
                Values::Bits(bits) => Values::Bits(bit(bits)),
            };
            (input, Column { values, validity: column.validity.map(bit) })
        };
        Batch { rows: 1, columns: batch.columns.iter().map(column).collect() }
    }

    /// The end of the batch that holds a row.
    pub(super) fn batch_end(&self, row: usize) -> usize {
        self.ends[self.batch_of(row)]
    }

    fn batch_of(&self, row: usize) -> usize {
        self.ends.partition_point(|&end| end <= row)
    }

    /// Each batch that has some of these rows, and which of its own rows they are.
    fn pieces(&self, rows: Range<usize>) -> impl Iterator<Item = (&Batch<'a>, Range<usize>)> {
        let start_of = |index: usize| index.checked_sub(1).map_or(0, |before| self.ends[before]);
        (self.batch_of(rows.start)..=self.batch_of(rows.end - 1)).map(move |index| {
            let start = start_of(index);
            (&self.batches[index], rows.start.max(start) - start..rows.end.min(self.ends[index]) - start)
        })
    }

    /// The bytes of an input's rows, if they lie together as the elements that a backend reads.
    pub(super) fn in_place(&self, slot: Slot, rows: Range<usize>) -> Option<&'a [u8]> {
        let (batch, piece) = self.pieces(rows.clone()).next().filter(|(_, piece)| piece.len() == rows.len())?;
        match batch.source(slot)? {
            Values::Elements(elements) => Some(elements.rows(slot.dtype, piece)),
            Values::Bits(_) => None,
        }
    }

    /// Writes an input's rows as elements at the start of `target`.
    pub(super) fn gather(&self, slot: Slot, rows: Range<usize>, mut target: &mut [MaybeUninit<u8>]) {
        for (batch, piece) in self.pieces(rows).filter(|(_, piece)| !piece.is_empty()) {
            let part = target.split_off_mut(..piece.len() * slot.dtype.size()).expect("there is room for the rows");
            match batch.source(slot) {
                Some(Values::Elements(elements)) => {
                    let bytes = elements.rows(slot.dtype, piece);
                    // SAFETY: the slices are equally long, and one is borrowed exclusively.
                    unsafe { bytes.as_ptr().copy_to_nonoverlapping(part.as_mut_ptr().cast(), part.len()) };
                }
                Some(Values::Bits(bits)) => {
                    assert_eq!(slot.dtype, DType::Bool);
                    bits.unpack(piece.start, part);
                }
                None => part.fill(MaybeUninit::new(1)),
            }
        }
    }
}

impl<'a> Batch<'a> {
    /// There is none for the validity of a column with no nulls.
    fn source(&self, slot: Slot) -> Option<Values<'a>> {
        match slot.content {
            Content::Values(input) => Some(self.columns[&input].values),
            Content::Validity(input) => self.columns[&input].validity.map(Values::Bits),
            Content::Computed(_) | Content::Unsettled => unreachable!("this is no input"),
        }
    }
}

impl<'a> AnySlice<'a> {
    fn rows(self, dtype: DType, rows: Range<usize>) -> &'a [u8] {
        assert_eq!(self.dtype, dtype);
        &self.bytes[rows.start * dtype.size()..rows.end * dtype.size()]
    }
}
