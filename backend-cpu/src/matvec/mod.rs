//! Matrix-vector products.
//!
//! The work is cut into panels: some rows by one or a few leaves of columns. A panel is read in the order of its memory,
//! [along the rows](by_rows) or [down the columns](by_columns), and either way adds in the same order. If the rows
//! have several leaves, the panels' results form a matrix 4,096 times smaller, which is multiplied by ones.

mod by_columns;
mod by_rows;
mod reader;

use std::mem::MaybeUninit;
use std::slice;

use smallvec::SmallVec;
use twinpath_core::backend::order::LEAF;
use twinpath_core::backend::{HostBuffer, MatVec};
use twinpath_core::{DType, Result};

pub(crate) use self::reader::{Matrix, Reader};
use crate::lanes::Total;
use crate::{CpuBackend, unsupported};

pub(crate) fn run(backend: &CpuBackend, job: &MatVec<'_>) -> Result<()> {
    match job.dtype {
        DType::F32 => run_in::<f32>(backend, job),
        DType::F64 => run_in::<f64>(backend, job),
        DType::I64 | DType::U64 => run_in::<u64>(backend, job),
        dtype => Err(unsupported(format_args!("matrix-vector product"), dtype)),
    }
}

fn run_in<T: Total>(backend: &CpuBackend, job: &MatVec<'_>) -> Result<()> {
    let strides = [job.row_stride, job.column_stride];
    let matrix = Matrix { address: job.matrix.address(), dtype: job.matrix_dtype, strides, wanted: job.dtype };
    // SAFETY: the descriptor names contiguous vectors of these lengths, and the result overlaps neither input.
    let (vector, result) = unsafe {
        let vector = slice::from_raw_parts(job.vector.address() as *const T, job.columns);
        (vector, slice::from_raw_parts_mut(job.destination.address() as *mut MaybeUninit<T>, job.rows))
    };
    multiply(backend, result, matrix, Factors::Given(vector))
}

/// Writes the sum of each row of a matrix that has this many columns, and a row for each element of `result`.
pub(crate) fn sum_rows<T: Total>(
    backend: &CpuBackend,
    result: &mut [MaybeUninit<T>],
    matrix: Matrix,
    columns: usize,
) -> Result<()> {
    multiply(backend, result, matrix, Factors::Ones(&vec![T::ONE; columns.min(by_rows::PANEL_WIDTH)], columns))
}

#[derive(Clone, Copy)]
enum Factors<'a, T> {
    Given(&'a [T]),
    /// Enough ones for any panel, and the length of the vector that they stand for.
    Ones(&'a [T], usize),
}

impl<'a, T> Factors<'a, T> {
    fn len(self) -> usize {
        match self {
            Self::Given(vector) => vector.len(),
            Self::Ones(_, len) => len,
        }
    }

    fn part(self, start: usize, most: usize) -> &'a [T] {
        match self {
            Self::Given(vector) => &vector[start..vector.len().min(start + most)],
            Self::Ones(ones, len) => &ones[..most.min(len - start)],
        }
    }
}

/// The matrix must have a row for each element of `result`, and a column for each of `vector`.
fn multiply<T: Total>(
    backend: &CpuBackend,
    result: &mut [MaybeUninit<T>],
    matrix: Matrix,
    vector: Factors<'_, T>,
) -> Result<()> {
    let (rows, leaves) = (result.len(), vector.len().div_ceil(LEAF));
    if leaves == 1 {
        sum_leaves(backend, result, matrix, vector);
        return Ok(());
    }
    let len = rows.saturating_mul(leaves);
    let reservation = backend.ledger.reserve(len.saturating_mul(size_of::<T>()))?;
    let partial = HostBuffer::uninit(T::DTYPE, len)?.into_buffer(Some(reservation));
    let address = partial.address();
    // SAFETY: the buffer is this long, and nothing else refers to it.
    sum_leaves(backend, unsafe { slice::from_raw_parts_mut(address as *mut _, len) }, matrix, vector);
    let matrix = Matrix { address, dtype: T::DTYPE, strides: [1, rows as isize], wanted: T::DTYPE };
    sum_rows(backend, result, matrix, leaves)
}

/// Fills `sums` with every row's sum for the first leaf, then for the second, and so on.
fn sum_leaves<T: Total>(backend: &CpuBackend, sums: &mut [MaybeUninit<T>], matrix: Matrix, vector: Factors<'_, T>) {
    let leaves = vector.len().div_ceil(LEAF);
    let (rows, row_bytes) = (sums.len() / leaves, vector.len().min(LEAF) * size_of::<T>());
    let is_by_rows = match matrix.strides.map(isize::unsigned_abs) {
        _ if rows == 1 || vector.len() == 1 => rows == 1,
        [0, _] | [_, 0] => true,
        [row_stride, column_stride] => column_stride <= row_stride,
    };
    let tasks = backend.workers.tasks(sums.len().saturating_mul(row_bytes));
    let threads = if tasks > 1 { backend.workers.threads().min(tasks) } else { 1 };
    let (height, width) = if is_by_rows {
        by_rows::panel_shape::<T>(&matrix, [rows, vector.len()], tasks)
    } else {
        (by_columns::panel_height::<T>(rows, threads.div_ceil(leaves)), LEAF)
    };
    let (down, across) = (rows.div_ceil(height), vector.len().div_ceil(width));
    let address = sums.as_mut_ptr().expose_provenance();
    let panel_bytes = height.min(rows) * width.min(vector.len()) * size_of::<T>();
    backend.workers.split(down * across, panel_bytes, &|panels| {
        let mut reader = Reader::new(backend.simd, if is_by_rows { matrix } else { matrix.transposed() });
        let mut totals = Vec::new();
        for panel in panels {
            let (row, column) = (panel % down * height, panel / down * width);
            let vector = vector.part(column, width);
            // SAFETY: each panel has its own part of `sums` for each of its leaves, and lies within the matrix.
            unsafe {
                let mut sums: SmallVec<[_; 4]> = (column / LEAF..(column + vector.len()).div_ceil(LEAF))
                    .map(|leaf| (address as *mut MaybeUninit<T>).add(leaf * rows + row))
                    .map(|first| slice::from_raw_parts_mut(first, height.min(rows - row)))
                    .collect();
                if is_by_rows {
                    by_rows::sum_panel(&mut sums, &mut reader, [row, column], vector);
                } else {
                    by_columns::sum_panel(sums[0], &mut reader, [column, row], vector, &mut totals);
                }
            }
        }
    });
}
