//! Running graphs over rows, a chunk at a time.
//!
//! A chunk has a block of device memory: its inputs, then its products, then what is computed on the way. So one
//! copy goes up and one comes down. A device that shares host memory reads inputs and writes products where they lie,
//! and its blocks hold only the rest.

use std::collections::HashMap;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::{ptr, slice};

use twinpath_core::backend::order::LEAF;
use twinpath_core::backend::{Block, Buffer, HostBuffer, Place};
use twinpath_core::chunks::{self, Blocks, Queue, Runs, Steps};
use twinpath_core::graph::{Graph, Reduction};
use twinpath_core::{DType, Device, Phase, Result};

use super::bits::pack;
use super::chunks::{Demand, cut};
use super::data::{AnyVec, Rows};
use crate::slot::{Content, Slot, needed, slots_of};

/// Every part of a block starts at a multiple of this many bytes.
const ALIGNMENT: usize = 64;

/// What a run leaves in host memory.
#[derive(Clone, Copy)]
pub(super) enum Product {
    /// A computed slot, which is in no other product.
    Elements(Slot),
    /// The same, packed into a bitmap.
    Bits(Slot),
    /// A total for each leaf.
    Leaves(Total),
}

/// A slot's values, cast to `dtype` and combined.
#[derive(Clone, Copy)]
pub(super) struct Total {
    pub(super) op: Reduction,
    pub(super) terms: Slot,
    pub(super) dtype: DType,
}

impl Product {
    pub(super) fn slot(self) -> Slot {
        match self {
            Self::Elements(slot) | Self::Bits(slot) | Self::Leaves(Total { terms: slot, .. }) => slot,
        }
    }

    /// The type of its elements in host memory, and the rows that each stands for.
    fn unit(self) -> (DType, usize) {
        match self {
            Self::Elements(slot) => (slot.dtype, 1),
            Self::Bits(_) => (DType::U8, 8),
            Self::Leaves(total) if matches!(total.op, Reduction::Sum | Reduction::Product) => (total.dtype, LEAF),
            Self::Leaves(total) => (total.terms.dtype, LEAF),
        }
    }

    /// Where these rows lie in its host memory.
    fn bytes(self, rows: &Range<usize>) -> Range<usize> {
        let (dtype, per_element) = self.unit();
        rows.start / per_element * dtype.size()..rows.end.div_ceil(per_element) * dtype.size()
    }
}

/// Something that a chunk reads or writes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Slot(Slot),
    /// Those of the product with this index.
    Leaves(usize),
}

/// The room that a part takes in a block.
#[derive(Clone, Copy)]
enum Room {
    PerRow(usize),
    PerLeaf(usize),
    Fixed(usize),
}

/// Gives one `AnyVec` for each product.
pub(super) fn run(
    device: &Device,
    graphs: &[Graph<'static>],
    products: &[Product],
    rows: &Rows<'_>,
) -> Result<Vec<AnyVec>> {
    let len_of = |product: &Product| rows.len().div_ceil(product.unit().1);
    let allocate = |product: &Product| match product {
        Product::Bits(_) => HostBuffer::zeroed_vec::<u8>(len_of(product)).map(HostBuffer::from_vec),
        _ => HostBuffer::uninit(product.unit().0, len_of(product)),
    };
    let mut made = device.timed(Phase::Allocate, || products.iter().map(allocate).collect::<Result<Vec<_>>>())?;
    if rows.len() > 0 && !products.is_empty() {
        let addresses = made.iter_mut().map(|buffer| buffer.bytes_mut().as_mut_ptr().expose_provenance()).collect();
        let slots = needed(graphs, products.iter().map(|product| product.slot()));
        let in_place = device.backend().shares_host_memory();
        Run {
            graphs,
            products,
            rows,
            slots,
            addresses,
            in_place,
            chunks: Vec::new(),
            offsets: HashMap::new(),
            input_bytes: 0,
        }
        .on(device)?;
    }
    // SAFETY: the chunks cover the rows, and each has written its part of every product.
    let finished = |(buffer, product): (_, &Product)| unsafe { AnyVec::new(buffer, product.unit().0, len_of(product)) };
    Ok(made.into_iter().zip(products).map(finished).collect())
}

struct Run<'a> {
    graphs: &'a [Graph<'static>],
    products: &'a [Product],
    rows: &'a Rows<'a>,
    slots: Vec<Slot>,
    /// Of each product's host memory.
    addresses: Vec<usize>,
    in_place: bool,
    chunks: Vec<Range<usize>>,
    /// Of each part that has room in a block.
    offsets: HashMap<Part, usize>,
    input_bytes: usize,
}

impl Run<'_> {
    fn on(mut self, device: &Device) -> Result<()> {
        let groups = self.parts();
        let per_row = |group: &[(Part, Room)]| -> usize {
            group.iter().map(|(_, room)| if let Room::PerRow(bytes) = room { *bytes } else { 0 }).sum()
        };
        let besides = |(_, room): &(Part, Room)| if let Room::Fixed(bytes) = room { *bytes } else { ALIGNMENT };
        let demand = Demand {
            held_per_row: groups.iter().map(|group| per_row(group)).sum(),
            held_besides: groups.iter().flatten().map(besides).sum(),
            copied_per_row: per_row(&groups[0]).max(per_row(&groups[1])),
            has_leaves: self.has_leaves(),
            steps: self.graphs.iter().map(Graph::step_count).sum(),
        };
        let chunks = cut(device.backend(), self.rows, &demand);
        let mut end = 0;
        let [input_end, output_end, block_bytes] = groups.map(|group| {
            for (part, room) in group {
                self.offsets.insert(part, end);
                let bytes = match room {
                    Room::PerRow(bytes) => bytes * chunks.most_rows,
                    Room::PerLeaf(bytes) => bytes * chunks.most_rows.div_ceil(LEAF),
                    Room::Fixed(bytes) => bytes,
                };
                end += bytes.next_multiple_of(ALIGNMENT);
            }
            end
        });
        (self.chunks, self.input_bytes) = (chunks.ranges, input_end);

        let blocks = Blocks { count: chunks.blocks, bytes: block_bytes, input_end, output_end };
        // SAFETY: the groups follow each other in a block, and each part has room for the longest chunk.
        unsafe { chunks::run(device, self.chunks.len(), &blocks, &self) }
    }

    fn has_leaves(&self) -> bool {
        self.products.iter().any(|product| matches!(product, Product::Leaves(_)))
    }

    fn inputs(&self) -> impl Iterator<Item = Slot> {
        self.slots.iter().copied().filter(|slot| slot.input().is_some())
    }

    fn part_of(&self, product: usize) -> Part {
        match self.products[product] {
            Product::Elements(slot) | Product::Bits(slot) => Part::Slot(slot),
            Product::Leaves(_) => Part::Leaves(product),
        }
    }

    /// What has room in a block: the inputs, the products, and the rest.
    fn parts(&self) -> [Vec<(Part, Room)>; 3] {
        let rows_of = |slot: Slot| (Part::Slot(slot), Room::PerRow(slot.dtype.size()));
        let inputs = self.inputs().filter_map(|slot| match slot.dtype {
            // Bits are unpacked.
            dtype if !self.in_place || dtype == DType::Bool => Some(rows_of(slot)),
            dtype => self.has_leaves().then(|| (Part::Slot(slot), Room::Fixed(LEAF * dtype.size()))),
        });
        let products = self.products.iter().enumerate().filter_map(|(index, &product)| match product {
            Product::Elements(_) | Product::Leaves(_) if self.in_place => None,
            Product::Elements(slot) | Product::Bits(slot) => Some(rows_of(slot)),
            Product::Leaves(_) => Some((Part::Leaves(index), Room::PerLeaf(product.unit().0.size()))),
        });
        let stored: std::collections::HashSet<_> = (0..self.products.len()).map(|index| self.part_of(index)).collect();
        let rest = self.slots.iter().filter(|&&slot| slot.input().is_none() && !stored.contains(&Part::Slot(slot)));
        [inputs.collect(), products.collect(), rest.copied().map(rows_of).collect()]
    }

    /// Queues the maps, then the reductions of the leaves.
    ///
    /// # Safety
    ///
    /// Each part has a place of its own, with room for these rows, and the inputs are there.
    unsafe fn queue<'p>(&self, queue: Queue<'_>, rows: usize, place_of: &dyn Fn(Part) -> Place<'p>) -> Result<()> {
        for &slot in &self.slots {
            let Content::Computed(index) = slot.content else { continue };
            let inputs = slots_of(&self.graphs[index]).map(|slot| place_of(Part::Slot(slot)));
            // SAFETY: the caller's promise, and a slot comes after those that it reads.
            unsafe { queue.map(&self.graphs[index], rows, inputs, place_of(Part::Slot(slot))) }?;
        }
        for (index, &product) in self.products.iter().enumerate() {
            let Product::Leaves(Total { op, terms, dtype }) = product else { continue };
            let whole = rows / LEAF;
            for (first, count, len) in [(0, whole, LEAF), (whole, 1, rows % LEAF)] {
                if count == 0 || len == 0 {
                    continue;
                }
                let values = after(place_of(Part::Slot(terms)), first * LEAF * terms.dtype.size());
                let destination = after(place_of(Part::Leaves(index)), first * product.unit().0.size());
                // SAFETY: the caller's promise, and the compiler chose types that suit `op`.
                unsafe { queue.reduce(op, &Runs { values, stored: terms.dtype, dtype, count, len }, destination) }?;
            }
        }
        Ok(())
    }

    /// Copies a chunk's part of a product to its host memory.
    ///
    /// # Safety
    ///
    /// `part` points to what was computed for these rows, and no other thread delivers them.
    unsafe fn deliver(&self, index: usize, rows: &Range<usize>, part: *const u8) {
        let (product, start) = (self.products[index], ptr::with_exposed_provenance_mut::<u8>(self.addresses[index]));
        let bytes = product.bytes(rows);
        // SAFETY: the product's memory covers all rows. A bitmap starts as zeros, and is only written atomically.
        unsafe {
            if let Product::Bits(_) = product {
                pack(
                    slice::from_raw_parts(start.cast(), bytes.end),
                    rows.start,
                    slice::from_raw_parts(part, rows.len()),
                );
            } else {
                part.copy_to_nonoverlapping(start.add(bytes.start), bytes.len());
            }
        }
    }

    /// # Safety
    ///
    /// The block is host memory, and no other thread has it or these rows.
    unsafe fn compute_in_place(&self, queue: Queue<'_>, rows: &Range<usize>, block: Place<'_>) -> Result<()> {
        let in_block = |part: Part| block.address() + self.offsets[&part];
        let mut outside = HashMap::new();
        for slot in self.inputs() {
            if let Some(bytes) = self.rows.in_place(slot, rows.clone()) {
                outside.insert(Part::Slot(slot), Buffer::new(bytes.as_ptr().expose_provenance(), ()));
                continue;
            }
            assert!(slot.dtype == DType::Bool || rows.len() <= LEAF);
            let start = ptr::with_exposed_provenance_mut(in_block(Part::Slot(slot)));
            // SAFETY: the block has room for a chunk of bools, and for the leaf that crosses a batch's end.
            let room = unsafe { slice::from_raw_parts_mut(start, rows.len() * slot.dtype.size()) };
            self.rows.gather(slot, rows.clone(), room);
        }
        let (packed, plain): (Vec<_>, Vec<_>) =
            (0..self.products.len()).partition(|&index| matches!(self.products[index], Product::Bits(_)));
        for index in plain {
            let address = self.addresses[index] + self.products[index].bytes(rows).start;
            outside.insert(self.part_of(index), Buffer::new(address, ()));
        }
        let place_of = |part| match outside.get(&part) {
            Some(buffer) => chunks::place(buffer, 0),
            None => after(block, self.offsets[&part]),
        };
        // SAFETY: each part lies in the block, or among these rows of an input or a product.
        unsafe { self.queue(queue, rows.len(), &place_of) }?;
        for index in packed {
            // SAFETY: such a backend has finished its work when it returns.
            unsafe { self.deliver(index, rows, ptr::with_exposed_provenance(in_block(self.part_of(index)))) };
        }
        Ok(())
    }
}

impl Steps for Run<'_> {
    fn fill(&self, chunk: usize, input: &mut [MaybeUninit<u8>]) {
        for slot in self.inputs().filter(|_| !self.in_place) {
            self.rows.gather(slot, self.chunks[chunk].clone(), &mut input[self.offsets[&Part::Slot(slot)]..]);
        }
    }

    unsafe fn compute(&self, queue: Queue<'_>, chunk: usize, block: Block<'_>) -> Result<()> {
        let rows = &self.chunks[chunk];
        if self.in_place {
            // SAFETY: the caller gives this chunk the block, once.
            return unsafe { self.compute_in_place(queue, rows, block.input) };
        }
        // SAFETY: the chunk has been uploaded to its block, which has room for every part.
        unsafe { self.queue(queue, rows.len(), &|part| after(block.input, self.offsets[&part])) }
    }

    unsafe fn drain(&self, chunk: usize, output: &[MaybeUninit<u8>]) {
        for index in (0..self.products.len()).filter(|_| !self.in_place) {
            let part = &output[self.offsets[&self.part_of(index)] - self.input_bytes..];
            // SAFETY: the caller gives this chunk's download, once.
            unsafe { self.deliver(index, &self.chunks[chunk], part.as_ptr().cast()) };
        }
    }
}

fn after(mut place: Place<'_>, bytes: usize) -> Place<'_> {
    place.byte_offset += bytes as isize;
    place
}
