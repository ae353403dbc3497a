//! The tuned shape of sums: a large stored matrix, or one times a stored vector, as in A·x and Aᵀ·x.
//!
//! Nothing needs evaluating, so several streams of memory are read in one loop, which is how a core reads fastest.

use std::marker::PhantomData;
use std::{array, slice};

use twinpath_core::backend::order::{LANES, LEAF};
use twinpath_core::backend::{BinaryOp, Op, Source};

use super::lanes::halve;
use super::panel::{Move, join, moves};
use super::rule::{Arithmetic, Sum};
use super::totals::{Sink, Writer};
use super::work::Work;
use crate::block::{Loop, cast_loop};
use crate::memory::{STREAMING_BYTES, STREAMS, Scratch};
use crate::simd::{Simd, vectorized};

/// Shorter runs of memory gain nothing here.
const SHORTEST_RUN: usize = 256;

/// The most bytes in a line of a panel, when the rows lie across memory.
const LINE_BYTES: usize = 16 << 10;

/// The terms of a job: element `[row, k]`, times factor `k` if there is a vector.
pub(super) struct Matrix<T> {
    address: usize,
    strides: [isize; 2],
    /// The size of the stored elements, and the loop that converts them if they are not `T`.
    size: usize,
    convert: Option<Loop>,
    vector: Option<usize>,
    element: PhantomData<T>,
}

impl<T: Arithmetic> Matrix<T> {
    pub(super) fn of(work: Work<'_>) -> Option<Self> {
        let (terms, &[rows, len]) = (&work.job.terms, work.job.terms.shape) else { return None };
        let (matrix, vector) = match (terms.steps.last()?.op, terms.inputs) {
            (Op::Input(_) | Op::Cast(_), [matrix]) => (matrix, None),
            (Op::Binary(BinaryOp::Mul, ..), [matrix, vector] | [vector, matrix])
                if vector.strides == [0, 1] && vector.dtype == terms.dtype() =>
            {
                (matrix, Some(vector))
            }
            _ => return None,
        };
        let is_converted = matrix.dtype != terms.dtype();
        let casts = terms.steps.iter().filter(|step| matches!(step.op, Op::Cast(_))).count();
        if casts != usize::from(is_converted) || terms.steps.len() != casts + if vector.is_some() { 3 } else { 1 } {
            return None;
        }
        let address = |source: Source<'_>| if let Source::Array(place) = source { Some(place.address()) } else { None };
        let run = match matrix.strides {
            [_, 1] => len,
            [1, _] if len > 2 * LANES => rows,
            _ => 0,
        };
        let is_large = rows.saturating_mul(len) >= STREAMING_BYTES / size_of::<T>() || (vector.is_some() && rows > 1);
        (run >= SHORTEST_RUN && is_large && work.job.segments.is_empty()).then_some(Self {
            address: address(matrix.source)?,
            strides: [matrix.strides[0], matrix.strides[1]],
            size: matrix.dtype.size(),
            convert: is_converted.then(|| cast_loop(matrix.dtype, terms.dtype())),
            vector: match vector {
                Some(vector) => Some(address(vector.source)?),
                None => None,
            },
            element: PhantomData,
        })
    }

    pub(super) fn run(&self, work: Work<'_>, sink: Sink<'_>) {
        if self.strides[1] == 1 { self.along(work, sink) } else { self.down(work, sink) }
    }

    /// # Safety
    ///
    /// The matrix has so many elements side by side, from this one on.
    unsafe fn read<'s>(&self, simd: Simd, [row, column]: [usize; 2], len: usize, scratch: &'s mut Scratch) -> &'s [T] {
        let offset = row as isize * self.strides[0] + column as isize * self.strides[1];
        let stored = self.address.wrapping_add_signed(offset * self.size as isize) as *const u8;
        // SAFETY: the caller's promise, and the scratch has room for what is converted.
        unsafe {
            let Some(convert) = self.convert else { return slice::from_raw_parts(stored.cast(), len) };
            let converted = scratch.room(len * size_of::<T>());
            convert(simd, len, converted, &[stored; 3]);
            slice::from_raw_parts(converted.cast(), len)
        }
    }

    fn factors(&self, len: usize) -> Option<&[T]> {
        // SAFETY: the vector is contiguous, and callers pass the length of the job's rows.
        self.vector.map(|address| unsafe { slice::from_raw_parts(address as *const T, len) })
    }

    /// The terms and the factors of one of the job's leaves, where rows of `len` run along memory.
    fn leaf<'s>(
        &'s self,
        simd: Simd,
        len: usize,
        number: usize,
        scratch: &'s mut Scratch,
    ) -> (&'s [T], Option<&'s [T]>) {
        let (row, start) = (number / len.div_ceil(LEAF), number % len.div_ceil(LEAF) * LEAF);
        let count = LEAF.min(len - start);
        // SAFETY: callers pass the job's length and the number of one of its leaves.
        (unsafe { self.read(simd, [row, start], count, scratch) }, self.factors(len).map(|all| &all[start..][..count]))
    }

    /// Takes leaves that are far apart side by side: the same of several rows, or several of the only row.
    fn along(&self, work: Work<'_>, sink: Sink<'_>) {
        let ([rows, len], simd) = (work.job.extent(), work.simd);
        let leaves = len.div_ceil(LEAF);
        work.workers.split(rows * leaves, len.min(LEAF) * size_of::<T>(), &|numbers| {
            let mut scratch: [Scratch; STREAMS] = Default::default();
            let apart = match (numbers.len() - 1) / STREAMS {
                apart if apart >= leaves => apart - apart % leaves,
                apart => apart,
            };
            let mut writer = Writer::new(Sum::<T>::default(), simd, sink);
            writer.totals.resize(numbers.len(), T::default());
            for first in 0..apart {
                let mut each = (numbers.start + first..).step_by(apart);
                let group = scratch.each_mut().map(|scratch| self.leaf(simd, len, each.next().unwrap_or(0), scratch));
                let sums = match group.iter().all(|(terms, _)| terms.len() == group[0].0.len()) {
                    true => vectorized!(simd, sums(group)),
                    false => group.map(|leaf| vectorized!(simd, sums([leaf]))[0]),
                };
                (0..STREAMS).for_each(|stream| writer.totals[first + stream * apart] = sums[stream]);
            }
            for index in apart * STREAMS..numbers.len() {
                let leaf = self.leaf(simd, len, numbers.start + index, &mut scratch[0]);
                writer.totals[index] = vectorized!(simd, sums([leaf]))[0];
            }
            // SAFETY: each leaf is in one task.
            unsafe { writer.put(numbers.start, 1) };
        });
    }

    /// Goes through the moves of a panel with groups of one line, several at a time.
    fn down(&self, work: Work<'_>, sink: Sink<'_>) {
        let ([rows, len], simd, rule) = (work.job.extent(), work.simd, Sum::<T>::default());
        let (leaves, factors) = (len.div_ceil(LEAF), self.factors(len));
        let tasks = work.workers.tasks(rows.saturating_mul(len).saturating_mul(size_of::<T>()));
        let wanted = if tasks > 1 { work.workers.threads().div_ceil(leaves) } else { 1 };
        let panels = (rows * size_of::<T>()).div_ceil(LINE_BYTES).next_multiple_of(wanted);
        let width = rows.div_ceil(panels).next_multiple_of(16).max(SHORTEST_RUN / 2);
        let panels = rows.div_ceil(width);
        work.workers.split(panels * leaves, width * len.min(LEAF) * size_of::<T>(), &|numbers| {
            let mut writer = Writer::new(rule, simd, sink);
            let mut scratch: [Scratch; STREAMS] = Default::default();
            let mut stack = vec![T::default(); (LANES.ilog2() as usize + 1) * width];
            for number in numbers {
                let (row, start) = (number % panels * width, number / panels * LEAF);
                let (count, terms) = (width.min(rows - row), LEAF.min(len - start));
                let factor = |line: usize| factors.map_or(T::ONE, |all| all[start + line]);
                for step in moves(terms.min(LANES), 1, LANES) {
                    let (Move::Take { line: first, depth, .. } | Move::Join { line: first, depth }) = step;
                    let lanes = &mut stack[depth * width..];
                    if let Move::Join { .. } = step {
                        join((rule, simd), (lanes, &mut vec![(); 2 * width]), width, count);
                        continue;
                    }
                    lanes[..count].fill(T::default());
                    let mut lines = (first..terms).step_by(LANES);
                    while lines.len() > 0 {
                        let (lanes, is_full) = (&mut lanes[..count], lines.len() >= STREAMS);
                        let mut next = scratch.iter_mut().zip(&mut lines).map(|(scratch, line)| {
                            // SAFETY: the panel lies within the matrix.
                            (unsafe { self.read(simd, [row, start + line], count, scratch) }, factor(line))
                        });
                        let mut next = || next.next().expect("the lines were counted");
                        if is_full {
                            let lines: [_; STREAMS] = array::from_fn(|_| next());
                            vectorized!(simd, add_lines(lanes, lines));
                        } else {
                            let lines = [next()];
                            vectorized!(simd, add_lines(lanes, lines));
                        }
                    }
                }
                writer.totals.extend_from_slice(&stack[..count]);
                // SAFETY: each panel is in one task.
                unsafe { writer.put(row * leaves + start / LEAF, leaves) };
            }
        });
    }
}

/// The sums of equally long leaves, each times its factors if it has any.
#[inline(always)]
fn sums<T: Arithmetic, const N: usize>(leaves: [(&[T], Option<&[T]>); N]) -> [T; N] {
    #[inline(always)]
    fn add<T: Arithmetic>(lanes: &mut [T; LANES], (terms, factors): (&[T], Option<&[T]>), start: usize, len: usize) {
        let (lanes, terms) = (&mut lanes[..len], &terms[start..][..len]);
        match factors.map(|factors| &factors[start..][..len]) {
            Some(factors) => (0..len).for_each(|lane| lanes[lane] = lanes[lane].plus(terms[lane].times(factors[lane]))),
            None => (0..len).for_each(|lane| lanes[lane] = lanes[lane].plus(terms[lane])),
        }
    }
    let (len, mut lanes, mut sums) = (leaves[0].0.len(), [[T::default(); LANES]; N], [T::default(); N]);
    for round in 0..len / LANES {
        for (lanes, &leaf) in lanes.iter_mut().zip(&leaves) {
            add(lanes, leaf, round * LANES, LANES);
        }
    }
    for ((sum, lanes), &leaf) in sums.iter_mut().zip(&mut lanes).zip(&leaves) {
        add(lanes, leaf, len - len % LANES, len % LANES);
        *sum = halve(lanes, T::plus);
    }
    sums
}

/// Adds some lines to the lanes in turn, each times its factor.
#[inline(always)]
fn add_lines<T: Arithmetic, const N: usize>(lanes: &mut [T], mut lines: [(&[T], T); N]) {
    for (line, _) in &mut lines {
        *line = &line[..lanes.len()];
    }
    for (row, lane) in lanes.iter_mut().enumerate() {
        let mut total = *lane;
        for (line, factor) in &lines {
            // SAFETY: the lines were cut to the length of the lanes.
            total = total.plus(unsafe { *line.get_unchecked(row) }.times(*factor));
        }
        *lane = total;
    }
}
