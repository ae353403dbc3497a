//! The table that every backend looks words up in: a perfect hash, so a word has one slot to be compared with.

use std::cmp::Reverse;

use super::characters::Characters;
use super::host::HostBuffer;
use super::phrases::{PhraseTree, Phrases};
use crate::error::{Result, bail};

const BLOCK: usize = KeywordTable::BLOCK;
const BLOCK_WORDS: usize = BLOCK / 4;

/// The tries at a bucket's pilot, and at the seeds. Running out of either is all but impossible.
const PILOTS: u32 = 1 << 16;
const SEEDS: u64 = 32;

/// The folded first words of a set of keywords, its [`Characters`] and its [`Phrases`], in one array of 32-bit words.
///
/// A key is cut into blocks of 16 bytes, and the last is padded with 0xFF, which UTF-8 never holds. The array starts
/// with a block for each slot. That is the key itself if it has one block, so that finding it confirms it. For a
/// longer key it is [`LONG`](Self::LONG), the low half of its hash, the index of its first block in the array, and
/// its number of blocks.
#[derive(Debug)]
#[non_exhaustive]
pub struct KeywordTable {
    /// The array.
    pub words: Vec<u32>,
    /// The number of slots. Some are empty: all padding.
    pub slots: u32,
    /// The number of buckets. Each has a pilot, which steers its keys to slots of their own.
    pub buckets: u32,
    /// The index of the first pilot in the array.
    pub pilots_at: usize,
    /// The index at which the table of [`Characters`] starts.
    pub characters_at: usize,
    /// The index at which the [`Phrases`] start. It is that of a block.
    pub phrases_at: usize,
    /// Their places for edges, or 0 if every keyword is one word.
    pub edges: u32,
    /// One for each slot, and then one for each phrase.
    pub counts: u32,
    /// Whether any character stands [alone](Characters::ALONE).
    pub has_alone: bool,
    /// The seeds of the hash.
    pub seeds: [u64; 2],
    /// The bytes of the longest key.
    pub longest: usize,
    /// Whether `A` to `Z` fold to lower case. No other ASCII character ever changes.
    pub folds_case: bool,
}

impl KeywordTable {
    /// The bytes of a block.
    pub const BLOCK: usize = 16;
    /// The first word of a slot whose key has several blocks. No UTF-8 starts so.
    pub const LONG: u32 = 0xffff_fffe;

    /// Gives the table, and the slot of each key. The keys are not empty.
    pub(crate) fn new<'k>(
        keys: impl Iterator<Item = &'k [u8]> + Clone,
        characters: &[u32],
        [folds_case, has_alone]: [bool; 2],
    ) -> Result<(Self, Vec<u32>)> {
        let longest = keys.clone().map(<[u8]>::len).max().unwrap_or(0);
        for attempt in 1..=SEEDS {
            let seeds = [0x9e37_79b9_7f4a_7c15_u64, 0xbf58_476d_1ce4_e5b9].map(|odd| odd.wrapping_mul(2 * attempt - 1));
            let hashes = Vec::from_iter(keys.clone().map(|key| hash(seeds, key)));
            let mut distinct = hashes.clone();
            distinct.sort_unstable();
            distinct.dedup();
            let count = distinct.len() as u32;
            let (slots, buckets) = (count + count / 4 + 1, count / 3 + 1);
            let Some(pilots) = find_pilots(distinct, slots, buckets) else { continue };
            let pilots_at = slots as usize * BLOCK_WORDS;
            // For its huge pages, as the slots are met in random order.
            let mut words = HostBuffer::zeroed_vec(pilots_at + pilots.len() + BLOCK_WORDS + characters.len())?;
            words.clear();
            words.resize(pilots_at, u32::MAX);
            words.extend(pilots);
            let (characters_at, phrases_at, edges, counts) = (words.len(), 0, 0, slots);
            words.extend_from_slice(characters);
            let mut table = Self {
                words,
                slots,
                buckets,
                pilots_at,
                characters_at,
                phrases_at,
                edges,
                counts,
                has_alone,
                seeds,
                longest,
                folds_case,
            };
            if let Some(slots) = table.store(keys.clone(), &hashes) {
                return Ok((table, slots));
            }
        }
        bail!(InvalidArgument, "no hash tells these {} keywords apart; count them in two sets", keys.count())
    }

    pub(crate) fn add_phrases(&mut self, tree: PhraseTree) {
        (self.phrases_at, self.edges, self.counts) = (self.words.len(), tree.edges, tree.counts);
        self.words.extend(tree.words);
    }

    /// `None` if every keyword is one word.
    #[inline(always)]
    pub fn phrases(&self) -> Option<Phrases<'_>> {
        (self.edges > 0).then(|| Phrases { words: &self.words[self.phrases_at..], edges: self.edges })
    }

    /// The rule's classes.
    #[inline(always)]
    pub fn characters(&self) -> Characters<'_> {
        Characters(&self.words[self.characters_at..])
    }

    /// A function from a word of one block to the one slot that it can be in, and whether it is. The bounds are
    /// checked here, once.
    #[inline(always)]
    pub fn prober(&self) -> impl Fn(u128) -> (u32, bool) {
        let &Self { seeds, slots, buckets, .. } = self;
        let blocks = &self.words.as_chunks::<BLOCK_WORDS>().0[..slots as usize];
        let pilots = &self.words[self.pilots_at..][..buckets as usize];
        assert!(slots > 0 && buckets > 0);
        #[inline(always)]
        move |block| {
            let hash = mix(seeds[0], seeds[1], block);
            // SAFETY: `scale` gives less than the range, which is the length of the slice.
            let slot = steer(hash, *unsafe { pilots.get_unchecked(bucket_of(hash, buckets)) }, slots);
            // SAFETY: likewise.
            (slot, joined(unsafe { blocks.get_unchecked(slot as usize) }) == block)
        }
    }

    /// The slot of a folded word, which is not empty, if it is a key.
    #[inline]
    pub fn find(&self, word: &[u8]) -> Option<u32> {
        let hash = hash(self.seeds, word);
        Some(self.slot(hash)).filter(|&slot| self.holds(slot, word, hash))
    }

    #[inline]
    fn holds(&self, slot: u32, word: &[u8], hash: u64) -> bool {
        let (first, count) = match self.words[slot as usize * BLOCK_WORDS..][..BLOCK_WORDS] {
            [Self::LONG, low_hash, first, count] if low_hash == hash as u32 => (first as usize, count as usize),
            _ => (slot as usize, 1),
        };
        blocks(word).eq((first..first + count).map(|index| self.block(index)))
    }

    #[inline(always)]
    fn block(&self, index: usize) -> u128 {
        joined(&self.words.as_chunks().0[index])
    }

    #[inline(always)]
    fn slot(&self, hash: u64) -> u32 {
        steer(hash, self.words[self.pilots_at + bucket_of(hash, self.buckets)], self.slots)
    }

    /// Gives the slot of each key, unless two differ and have one hash.
    fn store<'k>(&mut self, keys: impl Iterator<Item = &'k [u8]>, hashes: &[u64]) -> Option<Vec<u32>> {
        let words = |block: u128| [0, 32, 64, 96].map(|shift| (block >> shift) as u32);
        self.words.resize(self.words.len().next_multiple_of(BLOCK_WORDS), 0);
        let slots = Vec::from_iter(hashes.iter().map(|&hash| self.slot(hash)));
        // Apart from the table, which is then only written: waiting for each slot's memory would take far longer.
        let mut taken = Taken::new(self.slots);
        for ((key, &hash), &slot) in keys.zip(hashes).zip(&slots) {
            if taken.has(slot) {
                self.holds(slot, key, hash).then_some(())?;
                continue;
            }
            taken.flip(slot);
            let entry = if key.len() <= BLOCK {
                words(padded(key))
            } else {
                let first = self.words.len() / BLOCK_WORDS;
                self.words.extend(blocks(key).flat_map(words));
                [Self::LONG, hash as u32, first as u32, key.len().div_ceil(BLOCK) as u32]
            };
            self.words.as_chunks_mut().0[slot as usize] = entry;
        }
        Some(slots)
    }
}

/// A bit for each slot.
struct Taken(Vec<u64>);

impl Taken {
    fn new(slots: u32) -> Self {
        Self(vec![0; slots.div_ceil(64) as usize])
    }

    fn has(&self, slot: u32) -> bool {
        self.0[slot as usize / 64] >> (slot % 64) & 1 == 1
    }

    fn flip(&mut self, slot: u32) {
        self.0[slot as usize / 64] ^= 1 << (slot % 64);
    }
}

/// Places the fullest buckets first, while most slots are free. The hashes are distinct and in order.
fn find_pilots(hashes: Vec<u64>, slots: u32, buckets: u32) -> Option<Vec<u32>> {
    let mut filled = Vec::from_iter(hashes.chunk_by(|&a, &b| bucket_of(a, buckets) == bucket_of(b, buckets)));
    filled.sort_by_key(|bucket| Reverse(bucket.len()));
    let (mut pilots, mut taken) = (vec![0; buckets as usize], Taken::new(slots));
    for bucket in filled {
        let claims_slots = |&pilot: &u32| {
            let wanted = || bucket.iter().map(|&hash| steer(hash, pilot, slots));
            // With no branch for each slot, as most pilots fail here.
            if wanted().fold(false, |any, slot| any | taken.has(slot)) {
                return false;
            }
            let claimed = wanted()
                .take_while(|&slot| {
                    !taken.has(slot) && {
                        taken.flip(slot);
                        true
                    }
                })
                .count();
            if claimed < bucket.len() {
                wanted().take(claimed).for_each(|slot| taken.flip(slot));
            }
            claimed == bucket.len()
        };
        pilots[bucket_of(bucket[0], buckets)] =
            (0..PILOTS).map(|index| index.wrapping_mul(0x85eb_ca6b)).find(claims_slots)?;
    }
    Some(pilots)
}

#[inline]
fn hash(seeds: [u64; 2], word: &[u8]) -> u64 {
    blocks(word).fold(seeds[1], |hash, block| mix(seeds[0], hash, block))
}

#[inline(always)]
fn joined(words: &[u32; BLOCK_WORDS]) -> u128 {
    u128::from(words[0]) | u128::from(words[1]) << 32 | u128::from(words[2]) << 64 | u128::from(words[3]) << 96
}

#[inline(always)]
fn mix(seed: u64, hash: u64, block: u128) -> u64 {
    let product = u128::from(block as u64 ^ seed) * u128::from((block >> 64) as u64 ^ hash);
    product as u64 ^ (product >> 64) as u64
}

#[inline(always)]
fn bucket_of(hash: u64, buckets: u32) -> usize {
    scale((hash >> 32) as u32, buckets) as usize
}

#[inline(always)]
fn steer(hash: u64, pilot: u32, slots: u32) -> u32 {
    scale((hash as u32 ^ pilot).wrapping_mul(0x9e37_79b1), slots)
}

/// Maps all of `u32` evenly onto `0..range`.
#[inline(always)]
fn scale(value: u32, range: u32) -> u32 {
    ((u64::from(value) * u64::from(range)) >> 32) as u32
}

#[inline]
fn blocks(word: &[u8]) -> impl Iterator<Item = u128> {
    word.chunks(BLOCK).map(padded)
}

/// In registers: a copy through memory would wait for the table's earlier stores.
#[inline]
fn padded(bytes: &[u8]) -> u128 {
    match bytes.try_into() {
        Ok(whole) => u128::from_le_bytes(whole),
        Err(_) => bytes.iter().rfold(u128::MAX, |block, &byte| block << 8 | u128::from(byte)),
    }
}
