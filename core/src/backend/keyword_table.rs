//! The table that every backend looks words up in: a perfect hash, so a word has one slot to be compared with.

use std::cmp::Reverse;

use crate::error::{Result, bail};

const BLOCK: usize = KeywordTable::BLOCK;
const BLOCK_WORDS: usize = BLOCK / 4;

/// The tries at a bucket's pilot, and at the seeds. Running out of either is all but impossible.
const PILOTS: u32 = 1 << 16;
const SEEDS: u64 = 32;

/// The class of every character under one rule.
///
/// A class is [`SEPARATOR`](Self::SEPARATOR), [`UNCHANGED`](Self::UNCHANGED), or the UTF-8 of the character that it
/// folds to, first byte lowest. That is never longer than the character itself.
#[derive(Clone, Copy, Debug)]
pub struct Characters<'a>(pub(crate) &'a [u32]);

impl Characters<'_> {
    /// The class of a character that ends words.
    pub const SEPARATOR: u32 = 0;
    /// The class of a word character that folds to itself.
    pub const UNCHANGED: u32 = 1;
    /// The code points that share an element of the table's index.
    pub(crate) const BLOCK: usize = 256;

    /// Element `code / 256` of the table tells where the classes of that block of 256 code points start.
    #[inline(always)]
    pub fn class(self, character: char) -> u32 {
        let code = character as usize;
        self.0[self.0[code / Self::BLOCK] as usize + code % Self::BLOCK]
    }

    /// Appends the folded character to `word`, or gives false if it separates words.
    #[inline]
    pub fn fold_into(self, character: char, word: &mut Vec<u8>) -> bool {
        match self.class(character) {
            Self::SEPARATOR => return false,
            Self::UNCHANGED => word.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
            folded => word.extend_from_slice(&folded.to_le_bytes()[..folded.ilog2() as usize / 8 + 1]),
        }
        true
    }
}

/// The folded spellings of a set of keywords, and the rule's [`Characters`], in one array of 32-bit words.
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

    /// Gives the table, and the slot of each key. The keys are distinct and not empty.
    pub(crate) fn new(keys: &[&[u8]], characters: &[u32], folds_case: bool) -> Result<(Self, Vec<u32>)> {
        let count = keys.len() as u32;
        let (slots, buckets) = (count + count / 4 + 1, count / 3 + 1);
        let pilots_at = slots as usize * BLOCK_WORDS;
        let longest = keys.iter().map(|key| key.len()).max().unwrap_or(0);
        let mut table =
            Self { words: Vec::new(), slots, buckets, pilots_at, characters_at: 0, seeds: [0; 2], longest, folds_case };
        for attempt in 1..=SEEDS {
            table.seeds =
                [0x9e37_79b9_7f4a_7c15_u64, 0xbf58_476d_1ce4_e5b9].map(|odd| odd.wrapping_mul(2 * attempt - 1));
            let hashes: Vec<_> = keys.iter().map(|key| table.hash(key)).collect();
            if let Some(pilots) = table.find_pilots(&hashes) {
                table.words = vec![u32::MAX; pilots_at];
                table.words.extend(pilots);
                let slots = table.store(keys, &hashes);
                table.characters_at = table.words.len();
                table.words.extend_from_slice(characters);
                return Ok((table, slots));
            }
        }
        bail!(InvalidArgument, "no hash tells these {count} keywords apart; count them in two sets")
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
        let hash = self.hash(word);
        let slot = self.slot(hash);
        let (first, count) = match self.words[slot as usize * BLOCK_WORDS..][..BLOCK_WORDS] {
            [Self::LONG, low_hash, first, count] if low_hash == hash as u32 => (first as usize, count as usize),
            _ => (slot as usize, 1),
        };
        blocks(word).eq((first..first + count).map(|index| self.block(index))).then_some(slot)
    }

    #[inline(always)]
    fn block(&self, index: usize) -> u128 {
        joined(&self.words.as_chunks().0[index])
    }

    #[inline]
    fn hash(&self, word: &[u8]) -> u64 {
        blocks(word).fold(self.seeds[1], |hash, block| mix(self.seeds[0], hash, block))
    }

    #[inline(always)]
    fn slot(&self, hash: u64) -> u32 {
        steer(hash, self.words[self.pilots_at + bucket_of(hash, self.buckets)], self.slots)
    }

    /// Places the fullest buckets first, while most slots are free.
    fn find_pilots(&self, hashes: &[u64]) -> Option<Vec<u32>> {
        let mut hashes = hashes.to_vec();
        hashes.sort_unstable();
        let mut buckets: Vec<_> =
            hashes.chunk_by(|&a, &b| bucket_of(a, self.buckets) == bucket_of(b, self.buckets)).collect();
        buckets.sort_by_key(|bucket| Reverse(bucket.len()));
        let (mut pilots, mut taken) = (vec![0; self.buckets as usize], vec![false; self.slots as usize]);
        for bucket in buckets {
            let claims_slots = |&pilot: &u32| {
                let slot = |&hash: &u64| steer(hash, pilot, self.slots) as usize;
                let clash = bucket.iter().map(slot).position(|slot| std::mem::replace(&mut taken[slot], true));
                bucket[..clash.unwrap_or(0)].iter().map(slot).for_each(|slot| taken[slot] = false);
                clash.is_none()
            };
            pilots[bucket_of(bucket[0], self.buckets)] =
                (0..PILOTS).map(|index| index.wrapping_mul(0x85eb_ca6b)).find(claims_slots)?;
        }
        Some(pilots)
    }

    fn store(&mut self, keys: &[&[u8]], hashes: &[u64]) -> Vec<u32> {
        let words = |block: u128| [0, 32, 64, 96].map(|shift| (block >> shift) as u32);
        self.words.resize(self.words.len().next_multiple_of(BLOCK_WORDS), 0);
        let store = |(key, &hash): (&&[u8], &u64)| {
            let entry = if key.len() <= BLOCK {
                words(padded(key))
            } else {
                let first = self.words.len() / BLOCK_WORDS;
                self.words.extend(blocks(key).flat_map(words));
                [Self::LONG, hash as u32, first as u32, key.len().div_ceil(BLOCK) as u32]
            };
            let slot = self.slot(hash);
            self.words[slot as usize * BLOCK_WORDS..][..BLOCK_WORDS].copy_from_slice(&entry);
            slot
        };
        keys.iter().zip(hashes).map(store).collect()
    }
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

#[inline]
fn padded(bytes: &[u8]) -> u128 {
    let mut block = [0xff; BLOCK];
    block[..bytes.len()].copy_from_slice(bytes);
    u128::from_le_bytes(block)
}
