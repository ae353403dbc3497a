//! What follows the first word of each keyword that has more, as a tree with an edge for each character.

use crate::error::{Result, bail};

/// The words of an edge.
const EDGE: usize = 4;

/// Keeps the numbers of nodes and counts far below 32 bits.
const MOST_EDGES: usize = 1 << 28;

/// The tree, in 32-bit words.
///
/// The roots are numbered as the slots of the first words, and the node after a root's gap is that plus the number of
/// slots. The array starts with the [`edges`](Self::edges), a hash table
/// in which each lies at its [`home`](Self::home) or after it, wrapping round, with no empty one between. An edge is its
/// parent, its symbol, its child, and the count of the keyword that ends there or [`NONE`](Self::NONE). A symbol is a
/// [folded](super::Characters::folded) character, or [`GAP`](Self::GAP). After the edges comes a bit for each slot, set
/// if it is a root.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Phrases<'a> {
    /// The array.
    pub words: &'a [u32],
    /// The places for edges. At least one is empty, with the parent `NONE`.
    pub edges: u32,
}

impl Phrases<'_> {
    /// No node, or no count.
    pub const NONE: u32 = u32::MAX;
    /// The symbol of a run of white space. No UTF-8 is so.
    pub const GAP: u32 = 0xff;

    /// Whether some keyword goes on after the word in this slot.
    #[inline(always)]
    pub fn is_root(self, slot: u32) -> bool {
        self.words[self.edges as usize * EDGE + slot as usize / 32] >> (slot % 32) & 1 == 1
    }

    /// The child and the count of an edge, if there is one.
    #[inline(always)]
    pub fn follow(self, node: u32, symbol: u32) -> Option<(u32, u32)> {
        let [parent, _, child, count] = self.words.as_chunks::<EDGE>().0[self.place(node, symbol)];
        (parent == node).then_some((child, count))
    }

    /// Where the search for an edge starts.
    #[inline(always)]
    pub fn home(self, node: u32, symbol: u32) -> usize {
        let mixed = node.wrapping_mul(0x9e37_79b1) ^ symbol.wrapping_mul(0x85eb_ca6b);
        ((u64::from((mixed ^ mixed >> 15).wrapping_mul(0xc2b2_ae35)) * u64::from(self.edges)) >> 32) as usize
    }

    /// Where an edge is, or would go.
    #[inline(always)]
    fn place(self, node: u32, symbol: u32) -> usize {
        let (edges, mut place) = (&self.words.as_chunks::<EDGE>().0[..self.edges as usize], self.home(node, symbol));
        while edges[place][0] != Self::NONE && edges[place][..2] != [node, symbol] {
            place = if place + 1 == edges.len() { 0 } else { place + 1 };
        }
        place
    }
}

/// Builds what [`Phrases`] reads.
pub(crate) struct PhraseTree {
    pub(crate) words: Vec<u32>,
    pub(crate) edges: u32,
    slots: u32,
    nodes: u32,
    /// Those of the slots, and one for each keyword here.
    pub(crate) counts: u32,
}

impl PhraseTree {
    /// With room for so many edges.
    pub(crate) fn new(slots: u32, most_edges: usize) -> Result<Self> {
        if most_edges > MOST_EDGES {
            bail!(
                TooLarge,
                "keywords may have {MOST_EDGES} characters after their first words; count them in several sets"
            );
        }
        // Most searches are for what is not there, and those end soonest in a table that is mostly empty.
        let edges = (16 * most_edges).min(1 << 18).max(most_edges + most_edges / 2) + 1;
        let mut words = vec![Phrases::NONE; edges * EDGE];
        words.resize(words.len() + slots.div_ceil(32) as usize, 0);
        Ok(Self { words, edges: edges as u32, slots, nodes: 2 * slots, counts: slots })
    }

    /// Adds what follows the word in `slot`, which is not empty, and gives its count. Each step has two symbols that
    /// match alike, or one twice.
    pub(crate) fn add(&mut self, slot: u32, steps: impl ExactSizeIterator<Item = [u32; 2]>) -> u32 {
        self.words[self.edges as usize * EDGE + slot as usize / 32] |= 1 << (slot % 32);
        let (mut node, mut count, len) = (slot, Phrases::NONE, steps.len());
        for (index, symbols) in steps.enumerate() {
            let mut child = if index == 0 && symbols[0] == Phrases::GAP { self.slots + slot } else { self.nodes };
            (child, count) = self.phrases().follow(node, symbols[0]).unwrap_or((child, Phrases::NONE));
            self.nodes += u32::from(child == self.nodes);
            if index + 1 == len && count == Phrases::NONE {
                (count, self.counts) = (self.counts, self.counts + 1);
            }
            for symbol in symbols {
                let place = self.phrases().place(node, symbol);
                self.words.as_chunks_mut().0[place] = [node, symbol, child, count];
            }
            node = child;
        }
        count
    }

    fn phrases(&self) -> Phrases<'_> {
        Phrases { words: &self.words, edges: self.edges }
    }
}
