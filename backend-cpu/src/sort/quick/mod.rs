//! Quicksort in place, in SIMD registers. It is not stable, so equal keys must be alike in all that is wanted of them.

#![cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "only x86-64 has registers here"))]

#[cfg(target_arch = "x86_64")]
mod network;
#[cfg(target_arch = "x86_64")]
mod partition;
#[cfg(target_arch = "x86_64")]
mod register;

use std::mem::take;

use super::row::ELEMENT_COST;
use crate::simd::Simd;
use crate::workers::Workers;

/// The most keys that a thread sorts in one go.
const LONGEST_PART: usize = 1 << 20;

/// Signed, since AVX2 compares no others.
pub(super) trait Key: Copy + Ord + Default + Send + Sync {
    const MAX: Self;

    fn successor(self) -> Option<Self>;
}

macro_rules! keys {
    ($($K:ty),+) => {$(
        impl Key for $K {
            const MAX: Self = <$K>::MAX;

            fn successor(self) -> Option<Self> {
                self.checked_add(1)
            }
        }
    )+};
}

keys!(i32, i64, i128);

/// The two steps, in instructions that the processor has.
pub(super) struct Quick<K> {
    /// Sorts up to `longest_leaf` keys.
    leaf: fn(&mut [K]),
    longest_leaf: usize,
    /// Of more keys than that, moves those below a pivot to the front, and returns their number.
    partition: fn(&mut [K], K) -> usize,
}

impl<K: Key> Quick<K> {
    /// `None` if the level has no registers for such keys.
    pub(super) fn new(simd: Simd) -> Option<Self> {
        match simd.level() {
            _ if const { size_of::<K>() > 8 } => None,
            // SAFETY: a `Simd` holds only a level that was detected.
            #[cfg(target_arch = "x86_64")]
            crate::SimdLevel::Avx2 => Some(unsafe { Self::with::<register::Avx2<K>>() }),
            // SAFETY: likewise.
            #[cfg(target_arch = "x86_64")]
            crate::SimdLevel::Avx512 => Some(unsafe { Self::with::<register::Avx512<K>>() }),
            _ => None,
        }
    }

    /// # Safety
    ///
    /// The processor has the register's instructions.
    #[cfg(target_arch = "x86_64")]
    unsafe fn with<R: register::Register<Key = K>>() -> Self {
        macro_rules! in_registers {
            ($body:expr) => {
                // SAFETY: the promise of the caller of `with`.
                unsafe {
                    R::run(
                        #[inline(always)]
                        || $body,
                    )
                }
            };
        }
        Self {
            leaf: |keys| in_registers!(network::sort(keys, R::splat(K::MAX))),
            longest_leaf: network::REGISTERS * R::LANES,
            partition: |keys, pivot| in_registers!(partition::partition(keys, R::splat(pivot))),
        }
    }

    /// Puts the least `kept` keys first, in order.
    pub(super) fn sort(&self, keys: &mut [K], kept: usize) {
        self.within(keys, kept, most_splits(keys));
    }

    /// Sorts all keys. The parts of each round of splits are shared among the threads, and so are the last.
    pub(super) fn share(&self, workers: &Workers, keys: &mut [K]) {
        let (bytes, cost) = (size_of_val(keys), keys.len().saturating_mul(ELEMENT_COST));
        let longest = keys.len().div_ceil(workers.tasks(cost)).clamp(self.longest_leaf, LONGEST_PART);
        let (splits, mut parts) = (most_splits(keys), vec![keys]);
        for _ in 0..splits {
            let mut pairs =
                Vec::from_iter(parts.extract_if(.., |keys| keys.len() > longest).map(|keys| [keys, &mut []]));
            let Some(each) = bytes.checked_div(pairs.len()) else { break };
            workers.split_mut(&mut pairs, each, |_, pairs| {
                pairs.iter_mut().for_each(|pair| *pair = self.split(take(&mut pair[0])));
            });
            parts.extend(pairs.into_iter().flatten());
        }
        let each = cost / parts.len();
        workers.split_mut(&mut parts, each, |_, parts| parts.iter_mut().for_each(|keys| self.sort(keys, keys.len())));
    }

    fn within(&self, mut keys: &mut [K], mut kept: usize, mut splits: u32) {
        while keys.len() > self.longest_leaf {
            if splits == 0 {
                return keys.sort_unstable();
            }
            splits -= 1;
            let (len, [low, high]) = (keys.len(), self.split(keys));
            self.within(low, kept, splits);
            let Some(left @ 1..) = kept.checked_sub(len - high.len()) else { return };
            (keys, kept) = (high, left);
        }
        (self.leaf)(keys);
    }

    /// A first and a last part that are left to sort. What lies between them is in its place.
    fn split<'k>(&self, keys: &'k mut [K]) -> [&'k mut [K]; 2] {
        let (pivot, len) = (pivot(keys), keys.len());
        let below = (self.partition)(keys, pivot);
        // The pivot is the least key, so set aside all that equal it.
        let settled = match below {
            0 => pivot.successor().map_or(len, |next| (self.partition)(keys, next)),
            _ => 0,
        };
        let (low, high) = keys.split_at_mut(below);
        [low, &mut high[settled..]]
    }
}

/// After so many splits the pivots have been bad, and the standard library's sort takes over, which cannot be slow.
fn most_splits<K>(keys: &[K]) -> u32 {
    2 * keys.len().max(1).ilog2()
}

/// A median of medians of evenly spread keys: 9 of them, or 81 of a long slice.
fn pivot<K: Key>(keys: &[K]) -> K {
    let median = |[a, b, c]: [K; 3]| a.min(b).max(a.max(b).min(c));
    let of_nine = |key: &dyn Fn(usize) -> K| median([0, 1, 2].map(|at| median([at, at + 3, at + 6].map(key))));
    match keys.len() {
        len @ ..4096 => of_nine(&|at| keys[len / 18 + at * (len / 9)]),
        len => of_nine(&|outer| of_nine(&|at| keys[(outer + 9 * at) * (len / 81)])),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_sorted_when_the_splits_run_out() {
        let quick = Quick::<i32> {
            leaf: <[i32]>::sort_unstable,
            longest_leaf: 32,
            partition: |keys, pivot| {
                keys.sort_by_key(|&key| key >= pivot);
                keys.partition_point(|&key| key < pivot)
            },
        };
        for splits in 0..3 {
            let mut keys = Vec::from_iter((0..5003).map(|at| at * 2311 % 5003));
            quick.within(&mut keys, 5003, splits);
            assert_eq!(keys, Vec::from_iter(0..5003));
        }
    }
}
