//! The borders of ragged segments.

use std::fmt;

use ndarray::Ix1;

use super::Level;
use crate::access::Access;
use crate::backend::Place;
use crate::backend::order::LEAF;
use crate::error::{Result, bail};
use crate::{ArrayBase, Device, Integer, Scalar, Vector};

/// A wild offset is refused before its leaves are listed, which would take 8 bytes for every 4,096 elements.
const LONGEST_SPAN: u64 = 1 << 39;

/// Where ragged segments start and end, on a device: segment `i` is `offsets[i]..offsets[i + 1]`.
///
/// They are checked once, when they are built, and cannot change. Each use then checks only the last.
pub struct Offsets {
    offsets: Vector<u64>,
    /// The cuts of each level of leaves, with the number of terms between them. Empty if no segment passes a leaf.
    levels: Vec<(Vector<u64>, usize)>,
    first: usize,
    last: usize,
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
        let levels = cut_into_leaves(&offsets)?.into_iter().map(|cuts| {
            let terms = (cuts[cuts.len() - 1] - cuts[0]) as usize;
            Ok((self.adopt(cuts)?, terms))
        });
        Ok(Offsets { levels: levels.collect::<Result<_>>()?, offsets: self.adopt(offsets)?, first, last })
    }
}

impl Offsets {
    /// The offsets that an array holds, on its device. The check downloads them.
    pub fn from_array<T: Integer>(array: &ArrayBase<impl Access, T, Ix1>) -> Result<Self> {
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
        self.offsets.len() - 1
    }

    /// The device that holds them.
    pub fn device(&self) -> &Device {
        self.offsets.device()
    }

    pub(super) fn last(&self) -> usize {
        self.last
    }

    /// The number of elements in all segments together.
    pub(super) fn span(&self) -> usize {
        self.last - self.first
    }

    pub(super) fn place(&self) -> Place<'_> {
        self.offsets.place()
    }

    pub(super) fn levels(&self) -> Vec<Level<'_>> {
        let level = |cuts, terms| Level { cuts: Vector::place(cuts), leaves: cuts.len() - 1, terms };
        match &self.levels[..] {
            [] => vec![level(&self.offsets, self.span())],
            levels => levels.iter().map(|(cuts, terms)| level(cuts, *terms)).collect(),
        }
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
    if last - first > LONGEST_SPAN {
        bail!(TooLarge, "offsets: they run from {first} to {last}, and may span at most {LONGEST_SPAN} elements");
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
