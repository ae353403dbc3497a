//! Moving elements between strided arrays and packed blocks.

use std::ops::Range;

use smallvec::SmallVec;

use crate::memory::{AHEAD, Ahead, CACHE_LINE, prefetch};
use crate::simd::{Simd, vectorized};
use crate::transpose::transpose;

pub(crate) type Shape = SmallVec<[usize; 4]>;
pub(crate) type Strides = SmallVec<[isize; 4]>;

/// Where the positions of a shape lie in memory. Ranges of positions count in C order.
#[derive(Clone)]
pub(crate) struct Strided {
    /// The address of the first position.
    pub(crate) address: usize,
    /// The bytes in an element.
    pub(crate) size: usize,
    /// In elements, for each axis.
    pub(crate) strides: Strides,
}

/// The same stretch of positions in some neighbouring lines. A line is all positions that share the indices up to
/// and including `axis`.
#[derive(Clone, Copy)]
pub(crate) struct Tile {
    pub(crate) start: usize,
    pub(crate) len: usize,
    pub(crate) lines: usize,
    pub(crate) axis: usize,
    /// The positions in a whole line.
    pub(crate) pitch: usize,
}

impl Tile {
    pub(crate) fn positions(&self) -> usize {
        self.lines * self.len
    }

    /// Just past its last position.
    pub(crate) fn end(&self) -> usize {
        self.start + (self.lines - 1) * self.pitch + self.len
    }

    fn as_range(&self) -> Option<Range<usize>> {
        (self.lines == 1 || self.len == self.pitch).then(|| self.start..self.end())
    }
}

impl From<Range<usize>> for Tile {
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start, len: range.len(), lines: 1, axis: 0, pitch: usize::MAX }
    }
}

/// Part of a tile that two strides describe.
#[derive(Clone, Copy)]
pub(crate) struct Patch {
    /// How many of the tile's positions come before its first.
    pub(crate) skipped: usize,
    /// How many of them it is from one of its rows to the next.
    pub(crate) pitch: usize,
    /// The offset of its first position.
    pub(crate) offset: isize,
    pub(crate) shape: [usize; 2],
    pub(crate) strides: [isize; 2],
}

impl Strided {
    /// The address of the element at an offset.
    pub(crate) fn at(&self, offset: isize) -> *mut u8 {
        self.address.wrapping_add_signed(offset.wrapping_mul(self.size as isize)) as *mut u8
    }

    /// The offset of a position.
    pub(crate) fn offset(&self, shape: &[usize], mut position: usize) -> isize {
        let mut offset = 0;
        for (&len, &stride) in shape.iter().zip(&self.strides).skip(1).rev() {
            offset += (position % len) as isize * stride;
            position /= len;
        }
        offset + position as isize * self.strides[0]
    }

    /// Whether all the positions follow each other in memory.
    pub(crate) fn is_packed(&self, shape: &[usize]) -> bool {
        let mut step = 1;
        shape.iter().zip(&self.strides).rev().all(|(&len, &stride)| {
            let follows = stride == step || len == 1;
            step *= len as isize;
            follows
        })
    }

    /// The address of a tile, if its positions follow each other in memory.
    pub(crate) fn packed(&self, shape: &[usize], tile: &Tile) -> Option<*mut u8> {
        if tile.as_range().is_some() && self.is_packed(shape) {
            return Some(self.at(tile.start as isize));
        }
        let columns = shape[shape.len() - 1];
        let is_one_run = self.strides[shape.len() - 1] == 1 && tile.start % columns + tile.len <= columns;
        let runs_on = || self.strides[tile.axis] == tile.len as isize && tile.lines <= lines_left(shape, tile, 0);
        (is_one_run && (tile.lines == 1 || runs_on())).then(|| self.at(self.offset(shape, tile.start)))
    }

    pub(crate) fn for_each_patch(&self, shape: &[usize], tile: &Tile, mut visit: impl FnMut(Patch)) {
        if let Some(range) = tile.as_range() {
            return self.for_each_patch_of_range(shape, range, visit);
        }
        let (mut line, stride) = (0, self.strides[tile.axis]);
        while line < tile.lines {
            let (start, lines) = (tile.start + line * tile.pitch, lines_left(shape, tile, line).min(tile.lines - line));
            self.for_each_patch_of_range(shape, start..start + tile.len, |patch| {
                let (skipped, [rows, columns]) = (line * tile.len + patch.skipped, patch.shape);
                // Of the three directions, short rows are better taken with their neighbours than with the lines.
                if rows > 1 && columns < SHORT {
                    for line in 0..lines {
                        let offset = patch.offset + line as isize * stride;
                        visit(Patch { skipped: skipped + line * tile.len, offset, ..patch });
                    }
                    return;
                }
                for row in 0..rows {
                    let (skipped, offset) = (skipped + row * columns, patch.offset + row as isize * patch.strides[0]);
                    let (shape, strides) = ([lines, columns], [stride, patch.strides[1]]);
                    visit(Patch { skipped, pitch: tile.len, offset, shape, strides });
                }
            });
            line += lines;
        }
    }

    /// Each patch is a piece of one row, or several whole rows.
    fn for_each_patch_of_range(&self, shape: &[usize], range: Range<usize>, mut visit: impl FnMut(Patch)) {
        let last = shape.len() - 1;
        let (rows, row_stride) = if last > 0 { (shape[last - 1], self.strides[last - 1]) } else { (1, 0) };
        let (columns, strides) = (shape[last], [row_stride, self.strides[last]]);
        let mut position = range.start;
        while position < range.end {
            let (left, column) = (range.end - position, position % columns);
            let patch = if column > 0 || left < columns {
                [1, left.min(columns - column)]
            } else {
                [(left / columns).min(rows - position / columns % rows), columns]
            };
            let offset = self.offset(shape, position);
            visit(Patch { skipped: position - range.start, pitch: patch[1], offset, shape: patch, strides });
            position += patch[0] * patch[1];
        }
    }

    /// Visits the memory of a tile, where that lies in runs.
    pub(crate) fn for_each_run(&self, shape: &[usize], tile: &Tile, mut visit: impl FnMut(Ahead)) {
        self.for_each_patch(shape, tile, |Patch { offset, mut shape, mut strides, .. }| {
            if strides[1] != 1 {
                shape.reverse();
                strides.reverse();
            }
            let (runs, len) = match strides {
                [0, 1] => (1, shape[1]),
                [pitch, 1] if pitch == shape[1] as isize => (1, shape[0] * shape[1]),
                [_, 1] => (shape[0], shape[1]),
                _ => (0, 0),
            };
            (0..runs as isize).for_each(|run| {
                visit(Ahead { address: self.at(offset + run * strides[0]).addr(), bytes: len * self.size })
            });
        });
    }

    /// Copies some positions into a block.
    ///
    /// # Safety
    ///
    /// The positions can be read. The block is aligned, has room for them, and overlaps none.
    pub(crate) unsafe fn gather(&self, simd: Simd, shape: &[usize], tile: &Tile, block: *mut u8) {
        self.for_each_patch(shape, tile, |patch| {
            let packed = (block.wrapping_add(patch.skipped * self.size), [patch.pitch as isize, 1]);
            // SAFETY: a patch is a part of the tile.
            unsafe { copy_grid(simd, self.size, patch.shape, packed, (self.at(patch.offset), patch.strides)) }
        });
    }

    /// Copies a block to some positions.
    ///
    /// # Safety
    ///
    /// The positions can be written. The block is aligned, holds as many elements, and overlaps none.
    pub(crate) unsafe fn scatter(&self, simd: Simd, shape: &[usize], tile: &Tile, block: *const u8) {
        self.for_each_patch(shape, tile, |patch| {
            let packed = (block.wrapping_add(patch.skipped * self.size), [patch.pitch as isize, 1]);
            // SAFETY: a patch is a part of the tile.
            unsafe { copy_grid(simd, self.size, patch.shape, (self.at(patch.offset), patch.strides), packed) }
        });
    }
}

/// The lines from one of a tile's to the end of their axis.
fn lines_left(shape: &[usize], tile: &Tile, line: usize) -> usize {
    shape[tile.axis] - (tile.start / tile.pitch + line) % shape[tile.axis]
}

/// Copies rows and columns of elements of `size` bytes. Each side is an address and two strides.
///
/// # Safety
///
/// The elements are aligned, those of `from` can be read, those of `to` can be written, and none is in both.
pub(crate) unsafe fn copy_grid(
    simd: Simd,
    size: usize,
    shape: [usize; 2],
    to: (*mut u8, [isize; 2]),
    from: (*const u8, [isize; 2]),
) {
    let turned = match (to.1, from.1) {
        _ if shape.contains(&1) => None,
        ([to_pitch, 1], [1, from_pitch]) if from_pitch != 0 => Some(([shape[1], shape[0]], to_pitch, from_pitch)),
        ([1, to_pitch], [from_pitch, 1]) if from_pitch != 0 => Some((shape, to_pitch, from_pitch)),
        _ => None,
    };
    // SAFETY: the caller's promise.
    if turned.is_some_and(|(runs, to_pitch, from_pitch)| unsafe {
        transpose(simd, size, runs, (to.0, to_pitch), (from.0, from_pitch))
    }) {
        return;
    }
    let copy = match size {
        1 => copy_grid_of::<u8>,
        2 => copy_grid_of::<u16>,
        4 => copy_grid_of::<u32>,
        8 => copy_grid_of::<EightBytes>,
        16 => copy_grid_of::<[EightBytes; 2]>,
        _ => unreachable!("no element has {size} bytes"),
    };
    // SAFETY: the caller's promise.
    unsafe { copy(simd, shape, to, from) }
}

/// A complex f32 is aligned only as its parts are.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct EightBytes(u64);

/// Below this length, starting a loop costs more than running it.
const SHORT: usize = 8;

const ROWS_AHEAD: isize = 6;

/// Up to this many bytes, a call of `memcpy` costs more than it gains.
const LONGEST_PIECED: usize = 256;

/// # Safety
///
/// Each side is valid and aligned for a `T` at every position of the shape, and the sides do not overlap.
unsafe fn copy_grid_of<T: Copy>(
    simd: Simd,
    mut shape: [usize; 2],
    (to, mut to_strides): (*mut u8, [isize; 2]),
    (from, mut from_strides): (*const u8, [isize; 2]),
) {
    let is_transposed = from_strides[0] != 0 && from_strides[0].unsigned_abs() < from_strides[1].unsigned_abs();
    if shape[0] >= SHORT && (shape[1] < SHORT || is_transposed) {
        shape.reverse();
        to_strides.reverse();
        from_strides.reverse();
    }
    let (rows, columns) = (shape[0] as isize, shape[1] as isize);
    // The processor foresees neither side if that jumps from one short row to another far away.
    let row_bytes = shape[1] * size_of::<T>();
    let jumps = |[pitch, step]: [isize; 2]| {
        step == 1 && row_bytes <= AHEAD && pitch.unsigned_abs() * size_of::<T>() > row_bytes + CACHE_LINE
    };
    let (to_jumps, from_jumps) = (jumps(to_strides), jumps(from_strides));
    // SAFETY: every offset is that of one of the caller's elements.
    vectorized!(simd, without gathers, unsafe {
        for row in 0..rows {
            let to = to.cast::<T>().offset(row * to_strides[0]);
            let from = from.cast::<T>().offset(row * from_strides[0]);
            if to_jumps {
                prefetch(to.wrapping_offset(to_strides[0].wrapping_mul(ROWS_AHEAD)).addr(), row_bytes + 1);
            }
            if from_jumps {
                prefetch(from.wrapping_offset(from_strides[0].wrapping_mul(ROWS_AHEAD)).addr(), row_bytes + 1);
            }
            match (to_strides[1], from_strides[1]) {
                (1, 1) if row_bytes <= LONGEST_PIECED => in_pieces::<T, 1>(columns, to, from),
                (1, 1) => from.copy_to_nonoverlapping(to, columns as usize),
                (1, 0) => in_pieces::<T, 0>(columns, to, &from.read()),
                (1, -1) => copy_row(columns, (to, 1), (from, -1)),
                (1, from_step) => copy_row(columns, (to, 1), (from, from_step)),
                (to_step, 1) => copy_row(columns, (to, to_step), (from, 1)),
                (to_step, from_step) => copy_row(columns, (to, to_step), (from, from_step)),
            }
        }
    });
}

/// # Safety
///
/// Each side is valid and aligned for `len` elements at its step, and the sides do not overlap.
#[inline(always)]
unsafe fn copy_row<T>(len: isize, (to, to_step): (*mut T, isize), (from, from_step): (*const T, isize)) {
    // SAFETY: the caller names a row of each side.
    let copy = |index: isize| unsafe { to.offset(index * to_step).write(from.offset(index * from_step).read()) };
    // A strided loop does not vectorise, and gains by being unrolled.
    for group in 0..len / 8 {
        (0..8).for_each(|index| copy(group * 8 + index));
    }
    (len / 8 * 8..len).for_each(copy);
}

/// Writes a packed row from one with a `STEP` of 0 or 1, in pieces of one size. The last overlaps the one before it.
///
/// # Safety
///
/// As for [`copy_row`].
#[inline(always)]
unsafe fn in_pieces<T: Copy, const STEP: isize>(len: isize, to: *mut T, from: *const T) {
    macro_rules! of {
        ($N:literal) => {{
            let copy = |at: isize| {
                let piece: [T; $N] =
                    if STEP == 0 { [from.read(); $N] } else { from.offset(at).cast::<[T; $N]>().read() };
                to.offset(at).cast::<[T; $N]>().write(piece);
            };
            (0..(len - 1) / $N).for_each(|piece| copy(piece * $N));
            copy(len - $N);
        }};
    }
    // SAFETY: each piece lies within the caller's rows.
    unsafe {
        match len {
            16.. => of!(16),
            8.. => of!(8),
            _ => copy_row(len, (to, 1), (from, STEP)),
        }
    }
}
