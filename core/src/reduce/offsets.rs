//! The borders of ragged segments.

use std::fmt;

use ndarray::Ix1;

use crate::backend::Level;
use crate::backend::order::LEAF;
use crate::error::{Result, bail};
use crate::limits::MAX_SEGMENT_SPAN;
use crate::{AsView, Device, Integer, Scalar, Vector};

/// Where ragged segments start and end, on a device: segment `i` is `offsets[i]..offsets[i + 1]`.
///
/// They are checked once, when they are built, and cannot change. Each use then checks only the last.
pub struct Offsets {
    /// `None` if they are the cuts of the only level.
    offsets: Option<Vector<u64>>,
    /// The levels of leaves before the last. There are none if no segment passes a leaf.
    lower: Vec<Leaves>,
    /// The level with a leaf for each segment.
    top: Leaves,
    first: usize,
    last: usize,
}

/// What a [`Level`] points to.
struct Leaves {
    cuts: Vector<u64>,
    long: Vector<u64>,
    terms: usize,
    usual_len: usize,
}

impl Leaves {
    fn new(device: &Device, cuts: Vec<u64>) -> Result<Self> {
        let (mut long, mut by_power) = (Vec::new(), [0; LEAF.ilog2() as usize + 1]);
        for (pair, leaf) in cuts.windows(2).zip(0..) {
            let len = (pair[1] - pair[0]) as usize;
            by_power[len.next_power_of_two().ilog2() as usize] += 1;
            long.extend((len > Level::LONG).then_some(leaf));
        }
        let (leaves, terms) = (cuts.len() - 1, (cuts[cuts.len() - 1] - cuts[0]) as usize);
        let too_short = |&power: &usize| 4 * by_power[..=power].iter().sum::<usize>() < 3 * leaves;
        let usual_len = 1 << (0..by_power.len()).take_while(too_short).count();
        Ok(Self { cuts: device.adopt(cuts)?, long: device.adopt(long)?, terms, usual_len })
    }

    fn level(&self) -> Level<'_> {
        Level {
            cuts: self.cuts.place(),
            leaves: self.cuts.len() - 1,
            terms: self.terms,
            usual_len: self.usual_len,
            long_leaves: self.long.place(),
            long_count: self.long.len(),
        }
    }
}

impl Device {
    /// Checks that offsets never fall, and copies them here. There is one more of them than there are segments.
    pub fn offsets(&self, offsets: &[usize]) -> Result<Offsets> {
        let (Some(&first), Some(&last)) = (offsets.first(), offsets.last()) else {
            bail!(InvalidArgument, "offsets: there are none; n segments need n + 1, so no segments are [0]");
        };
        if let Some(at) = (1..offsets.len()).find(|&at| offsets[at] < offsets[at - 1]) {
            let (before, offset) = (offsets[at - 1], offsets[at]);
            bail!(InvalidArgument, "offsets: they must never fall, but {offset} at position {at} follows {before}");
        }
        let offsets: Vec<u64> = offsets.iter().map(|&offset| offset as u64).collect();
        let mut levels = cut_into_leaves(&offsets)?;
        let (top, offsets) = match levels.pop() {
            Some(top) => (top, Some(self.adopt(offsets)?)),
            None => (offsets, None),
        };
        let lower = levels.into_iter().map(|cuts| Leaves::new(self, cuts)).collect::<Result<_>>()?;
        Ok(Offsets { offsets, lower, top: Leaves::new(self, top)?, first, last })
    }
}

impl Offsets {
    /// The offsets that an array holds, on its device. The check downloads them.
    pub fn from_array<T: Integer>(array: impl AsView<T, Ix1>) -> Result<Self> {
        let array = &array.as_view();
        let checked = array.to_vec()?.into_iter().enumerate().map(|(at, offset)| {
            if offset < T::default() {
                bail!(OutOfRange, "offsets: {offset} at position {at} is negative");
            }
            Ok(Into::<Scalar>::into(offset).cast::<u64>() as usize)
        });
        array.device().offsets(&checked.collect::<Result<Vec<_>>>()?)
    }

    /// The number of segments.
    pub fn segment_count(&self) -> usize {
        self.top.cuts.len() - 1
    }

    /// The device that holds them.
    pub fn device(&self) -> &Device {
        self.top.cuts.device()
    }

    pub(super) fn last(&self) -> usize {
        self.last
    }

    /// The number of elements in all segments together.
    pub(super) fn span(&self) -> usize {
        self.last - self.first
    }

    pub(super) fn borders(&self) -> &Vector<u64> {
        self.offsets.as_ref().unwrap_or(&self.top.cuts)
    }

    pub(super) fn levels(&self) -> Vec<Level<'_>> {
        self.lower.iter().chain([&self.top]).map(Leaves::level).collect()
    }
}

impl fmt::Debug for Offsets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Offsets({} segments over {}..{})", self.segment_count(), self.first, self.last)
    }
}

fn cut_into_leaves(offsets: &[u64]) -> Result<Vec<Vec<u64>>> {
    let is_flat = |offsets: &[u64]| offsets.windows(2).all(|pair| pair[1] - pair[0] <= LEAF as u64);
    if is_flat(offsets) {
        return Ok(Vec::new());
    }
    let (first, last) = (offsets[0], offsets[offsets.len() - 1]);
    // A wild offset is refused before its leaves are listed, which would take 8 bytes for every 4,096 elements.
    if last - first > MAX_SEGMENT_SPAN {
        bail!(TooLarge, "offsets: they run from {first} to {last}, and may span at most {MAX_SEGMENT_SPAN} elements");
    }
    let (mut cuts, mut next) = (Vec::new(), vec![0]);
    for pair in offsets.windows(2) {
        cuts.extend((pair[0]..pair[1]).step_by(LEAF));
        next.push(cuts.len() as u64);
    }
    cuts.push(last);
    let higher = cut_into_leaves(&next)?;
    Ok([cuts].into_iter().chain(if higher.is_empty() { vec![next] } else { higher }).collect())
}
