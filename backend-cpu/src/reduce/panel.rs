//! Folding a leaf of many rows side by side. A line is the terms with one index, one from each row.
//!
//! Neighbouring lines are taken as one group, which is added to as many lanes in a single flat loop. A group of
//! lanes is finished before the next is begun, in the order in which the fold by halves needs them, so that only one
//! for each level of that fold is kept.

use std::ops::Range;

use twinpath_core::backend::order::LANES;

use super::rule::{Lane, LaneRule};
use super::totals::extend;
use crate::memory::Ahead;
use crate::simd::{Simd, vectorized};

/// The terms in a group, whose lanes must stay in the L1 cache beside them.
pub(crate) const fn group_len<R: LaneRule>() -> usize {
    (8 << 10) / size_of::<Lane<R>>().div_ceil(2).next_multiple_of(4)
}

/// One step of the work. Lanes that wait for their other half lie on a stack, at `depth`.
#[derive(Clone, Copy)]
pub(super) enum Move {
    /// Adds the group that starts with this line, or starts the lanes from it.
    Take { line: usize, depth: usize, starts: bool },
    /// Adds to the lanes at `depth` those above them, which began with this line.
    Join { line: usize, depth: usize },
}

/// The moves for a leaf of `len` lines in groups of `group`, whose lanes take every `period`th line.
pub(super) fn moves(len: usize, group: usize, period: usize) -> Vec<Move> {
    fn visit(moves: &mut Vec<Move>, [len, period]: [usize; 2], first: usize, step: usize, depth: usize) {
        if step >= period {
            let take = |line| Move::Take { line, depth, starts: line == first };
            return moves.extend((first..len).step_by(period).map(take));
        }
        visit(moves, [len, period], first, 2 * step, depth);
        if first + step < len {
            visit(moves, [len, period], first + step, 2 * step, depth + 1);
            moves.push(Move::Join { line: first + step, depth });
        }
    }
    let mut moves = Vec::new();
    visit(&mut moves, [len, period], 0, group, 0);
    moves
}

/// Gives the address of the terms of some lines, one line after another. It is told which will be wanted next,
/// and gives their memory too.
pub(crate) type Lines<'a> = dyn FnMut(Range<usize>, Option<Range<usize>>) -> (*const u8, Ahead) + 'a;

/// One thread's lanes.
pub(crate) struct Panel<R: LaneRule> {
    /// The rows and the lines that the rest was prepared for.
    shape: [usize; 2],
    group: usize,
    moves: Vec<Move>,
    stack: (Vec<R::Main>, Vec<R::Extra>),
    /// For each place in a group, its line and the first term of its row.
    lines: Vec<u32>,
    firsts: Vec<R::Value>,
}

impl<R: LaneRule> Panel<R> {
    pub(crate) fn new() -> Self {
        Self {
            shape: [0; 2],
            group: 0,
            moves: Vec::new(),
            stack: Default::default(),
            lines: Vec::new(),
            firsts: Vec::new(),
        }
    }

    /// The lines in a group.
    pub(crate) fn group(rows: usize, len: usize) -> usize {
        match (group_len::<R>() / rows).max(1) {
            room if room >= len => len.next_power_of_two(),
            room => 1 << room.ilog2(),
        }
        .min(LANES)
    }

    fn prepare(&mut self, rows: usize, len: usize) {
        (self.shape, self.group) = ([rows, len], Self::group(rows, len));
        let period = if R::ROUNDS { len.next_power_of_two().clamp(self.group, LANES) } else { self.group };
        self.moves = moves(len, self.group, period);
        let places = self.group.min(len) * rows;
        let lanes = ((period / self.group).ilog2() as usize + 1) * places;
        self.stack.0.resize(lanes, R::Main::default());
        self.stack.1.resize(lanes, R::Extra::default());
        self.firsts.resize(places, R::Value::default());
        self.lines.resize(places, 0);
        if R::NEEDS_INDEX {
            self.lines.chunks_mut(rows).zip(0..).for_each(|(places, line)| places.fill(line));
        }
    }

    /// Appends the total of each of `rows` rows, for the leaf with these terms. Its lines count from 0.
    ///
    /// # Safety
    ///
    /// What `fetch` gives holds the lines, until it is called again.
    pub(crate) unsafe fn fold(
        &mut self,
        (rule, simd): (R, Simd),
        rows: usize,
        terms: Range<usize>,
        fetch: &mut Lines<'_>,
        totals: &mut Vec<R::Total>,
    ) {
        let len = terms.len();
        if self.shape != [rows, len] {
            self.prepare(rows, len);
        }
        let (group, places) = (self.group, self.firsts.len());
        let (mains, extras) = (&mut self.stack.0[..], &mut self.stack.1[..]);
        let lines_from = |line: usize| line..len.min(line + group);
        for (index, &step) in self.moves.iter().enumerate() {
            match step {
                Move::Take { line, depth, starts } => {
                    let next = self.moves[index + 1..].iter().find_map(|step| match step {
                        Move::Take { line, .. } => Some(lines_from(*line)),
                        Move::Join { .. } => None,
                    });
                    let count = lines_from(line).len() * rows;
                    let (values, ahead) = fetch(lines_from(line), next);
                    // SAFETY: the caller's promise.
                    let values: &[R::Value] = unsafe { std::slice::from_raw_parts(values.cast(), count) };
                    if R::NEEDS_FIRST && line == 0 {
                        self.firsts.chunks_mut(rows).for_each(|firsts| firsts.copy_from_slice(&values[..rows]));
                    }
                    let (mains, extras) = (&mut mains[depth * places..], &mut extras[depth * places..]);
                    let terms = Terms { values, line: line as u32, lines: &self.lines, firsts: &self.firsts };
                    match starts {
                        true => vectorized!(simd, take::<R, true>(rule, mains, extras, terms, ahead)),
                        false => vectorized!(simd, take::<R, false>(rule, mains, extras, terms, ahead)),
                    }
                }
                Move::Join { line, depth } => {
                    let lanes = (&mut mains[depth * places..], &mut extras[depth * places..]);
                    join((rule, simd), lanes, places, lines_from(line).len() * rows);
                }
            }
        }
        let mut live = places;
        for half in (0..group.ilog2()).rev().map(|level| rows << level) {
            if live > half {
                join((rule, simd), (mains, extras), half, live - half);
                live = half;
            }
        }
        let (mains, extras, firsts) = (&mains[..rows], &extras[..rows], &self.firsts[..rows]);
        extend(
            simd,
            totals,
            rows,
            #[inline(always)]
            move |row| rule.close((mains[row], extras[row]), terms.clone(), firsts[row]),
        );
    }
}

/// A group of terms, with the first line among them, and what [`Panel`] holds for each place.
#[derive(Clone, Copy)]
struct Terms<'a, V> {
    values: &'a [V],
    line: u32,
    lines: &'a [u32],
    firsts: &'a [V],
}

#[inline(always)]
fn take<R: LaneRule, const STARTS: bool>(
    rule: R,
    mains: &mut [R::Main],
    extras: &mut [R::Extra],
    Terms { values, line, lines, firsts }: Terms<'_, R::Value>,
    mut ahead: Ahead,
) {
    /// The terms between two requests for memory.
    const RUN: usize = 128;
    for start in (0..values.len()).step_by(RUN) {
        ahead.fetch(RUN * size_of::<R::Value>());
        // One length for all: a loop with a second way out ends in up to 64 scalar steps.
        let len = RUN.min(values.len() - start);
        let (mains, extras) = (&mut mains[start..][..len], &mut extras[start..][..len]);
        let (values, lines, firsts) = (&values[start..][..len], &lines[start..][..len], &firsts[start..][..len]);
        for at in 0..len {
            let new = rule.lane(values[at], line + lines[at], firsts[at]);
            (mains[at], extras[at]) = if STARTS { new } else { rule.combine((mains[at], extras[at]), new) };
        }
    }
    ahead.fetch(usize::MAX);
}

/// Adds to the first `count` lanes those that lie `apart` from them.
pub(super) fn join<R: LaneRule>(
    (rule, simd): (R, Simd),
    (mains, extras): (&mut [R::Main], &mut [R::Extra]),
    apart: usize,
    count: usize,
) {
    let ((mains, other_mains), (extras, other_extras)) = (mains.split_at_mut(apart), extras.split_at_mut(apart));
    vectorized!(simd, {
        let (mains, extras) = (&mut mains[..count], &mut extras[..count]);
        let (other_mains, other_extras) = (&other_mains[..count], &other_extras[..count]);
        for at in 0..count {
            (mains[at], extras[at]) = rule.combine((mains[at], extras[at]), (other_mains[at], other_extras[at]));
        }
    });
}
