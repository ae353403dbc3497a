//! Finding the operands that are one array, moved by a few steps.

use twinpath_core::DType;

/// Steps are compiled in, so they have a bound.
pub(super) const MOST_STEPS: usize = 16;

/// Fewer views have few loads to share.
pub(super) const FEWEST_SHIFTED: usize = 3;

/// An operand as an earlier one, or itself, and steps along the last three axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Shift {
    pub(super) base: u16,
    pub(super) steps: [i8; 3],
}

/// An operand that is read from memory.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub(super) address: usize,
    pub(super) dtype: DType,
    pub(super) strides: &'a [isize],
}

impl View<'_> {
    fn steps_from(self, base: Self) -> Option<[i8; 3]> {
        if self.strides != base.strides || self.dtype != base.dtype || self.strides.last() != Some(&1) {
            return None;
        }
        let (mut left, mut steps) = (self.address.wrapping_sub(base.address) as isize, [0; 3]);
        let strides = &self.strides[self.strides.len().saturating_sub(3)..];
        for (step, &stride) in steps[3 - strides.len()..].iter_mut().zip(strides).filter(|(_, stride)| **stride != 0) {
            let bytes = stride * self.dtype.size() as isize;
            let count = (left as f64 / bytes as f64).round() as isize;
            *step = (count.unsigned_abs() <= MOST_STEPS).then_some(count as i8)?;
            left -= count * bytes;
        }
        (left == 0).then_some(steps)
    }
}

/// The shift of each operand that has one, unless too few are moved.
pub(super) fn find<'a>(operands: impl Iterator<Item = Option<View<'a>>>) -> Option<Vec<Option<Shift>>> {
    let mut bases = Vec::new();
    let mut shift_of = |own: (usize, View<'a>)| {
        let from =
            |&(base, view): &(usize, View<'a>)| Some(Shift { base: base as u16, steps: own.1.steps_from(view)? });
        bases.iter().find_map(from).or_else(|| from(&own).inspect(|_| bases.push(own)))
    };
    let shifts = Vec::from_iter(operands.enumerate().map(|(index, view)| shift_of((index, view?))));
    (shifts.iter().flatten().filter(|shift| shift.steps != [0; 3]).count() >= FEWEST_SHIFTED).then_some(shifts)
}
