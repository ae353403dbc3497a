//! What the fake GPU holds, and the work that is queued on it.
//!
//! Queued work runs as late as CUDA allows: only when the host waits for it. So a missing wait shows, as wrong bytes or
//! as a copy whose memory is not there.

use std::collections::{BTreeMap, VecDeque};
use std::ptr;

/// `CU_STREAM_LEGACY`, which every context has without creating it.
const DEFAULT_STREAM: usize = 1;

/// A stream, and the number of a piece of work in it.
pub(crate) type Point = (usize, u64);

pub(crate) enum Resource {
    Stream,
    Event(Option<Point>),
    Memory(Memory),
    Pinned(Vec<u8>),
    Module,
    Other,
}

pub(crate) struct Memory {
    bytes: Vec<u8>,
    is_pooled: bool,
    /// Memory from a pool may be used only once its stream has come to the allocation.
    is_reached: bool,
}

pub(crate) enum Work {
    Wait(Point),
    Allocate(usize),
    Free(usize),
    /// Ordinary memory is read before the call returns.
    Store {
        device: usize,
        bytes: Vec<u8>,
    },
    Copy {
        device: usize,
        host: usize,
        bytes: usize,
        is_upload: bool,
    },
    Move {
        to: usize,
        from: usize,
        bytes: usize,
    },
}

pub(crate) struct Machine {
    /// What was created and not yet destroyed. Pinned memory goes by its real address.
    pub(crate) live: BTreeMap<usize, Resource>,
    pub(crate) retains: usize,
    pub(crate) misuses: usize,
    /// The most that the pools have held since they were trimmed.
    pub(crate) reserved: usize,
    queues: BTreeMap<usize, VecDeque<(u64, Work)>>,
    queued: u64,
    next_handle: usize,
}

impl Machine {
    pub(crate) const fn new() -> Self {
        let live = BTreeMap::new();
        Self { live, retains: 0, misuses: 0, reserved: 0, queues: BTreeMap::new(), queued: 0, next_handle: 1 << 60 }
    }

    pub(crate) fn misuse(&mut self, what: &str) {
        eprintln!("the fake driver saw {what}");
        self.misuses += 1;
    }

    pub(crate) fn create(&mut self, mut resource: Resource) -> usize {
        self.next_handle += 1 << 38;
        let handle = match &mut resource {
            Resource::Pinned(bytes) => bytes.as_mut_ptr().expose_provenance(),
            _ => self.next_handle,
        };
        self.live.insert(handle, resource);
        handle
    }

    pub(crate) fn destroy(&mut self, handle: usize) {
        match self.live.remove(&handle) {
            None => self.misuse("the release of something that is not held"),
            Some(Resource::Pinned(memory)) => {
                let range = handle..handle + memory.len();
                let uses_it = |(_, work): &(u64, Work)| matches!(work, Work::Copy { host, .. } if range.contains(host));
                if self.queues.values().flatten().any(uses_it) {
                    self.misuse("pinned memory freed with a copy queued on it");
                }
            }
            Some(_) => {}
        }
    }

    fn memory_bytes(&self, is_pooled: bool) -> usize {
        let size = |resource: &Resource| match resource {
            Resource::Memory(memory) if memory.is_pooled == is_pooled => memory.bytes.len(),
            _ => 0,
        };
        self.live.values().map(size).sum()
    }

    pub(crate) fn held_bytes(&self) -> usize {
        self.memory_bytes(false) + self.reserved
    }

    pub(crate) fn trim(&mut self) {
        self.reserved = self.memory_bytes(true);
    }

    /// From a pool if there is a `stream`. Gives `None` if more than `capacity` would then be held.
    pub(crate) fn allocate(&mut self, bytes: usize, stream: Option<usize>, capacity: usize) -> Option<usize> {
        let (plain, pooled, is_pooled) = (self.memory_bytes(false), self.memory_bytes(true), stream.is_some());
        let held = if is_pooled { plain + pooled } else { plain + self.reserved };
        held.checked_add(bytes).filter(|&total| total <= capacity)?;
        let memory = Memory { bytes: vec![0; bytes], is_pooled, is_reached: !is_pooled };
        let address = self.create(Resource::Memory(memory));
        if let Some(stream) = stream {
            self.reserved = self.reserved.max(pooled + bytes);
            self.queue(stream, Work::Allocate(address));
        }
        Some(address)
    }

    pub(crate) fn is_pinned(&self, address: usize) -> bool {
        let before = self.live.range(..=address).next_back();
        matches!(before, Some((start, Resource::Pinned(bytes))) if address - start < bytes.len())
    }

    /// The end of the work that a stream has now.
    pub(crate) fn end_of(&mut self, stream: usize) -> Point {
        if stream != DEFAULT_STREAM && !matches!(self.live.get(&stream), Some(Resource::Stream)) {
            self.misuse("the use of a stream that does not exist");
        }
        (stream, self.queued)
    }

    pub(crate) fn event(&mut self, handle: usize) -> Option<&mut Option<Point>> {
        if !matches!(self.live.get(&handle), Some(Resource::Event(_))) {
            self.misuse("the use of an event that does not exist");
        }
        let Resource::Event(point) = self.live.get_mut(&handle)? else { return None };
        Some(point)
    }

    pub(crate) fn queue(&mut self, stream: usize, work: Work) {
        self.queued += 1;
        let (_, number) = self.end_of(stream);
        self.queues.entry(stream).or_default().push_back((number, work));
    }

    pub(crate) fn run_up_to(&mut self, (stream, last): Point) {
        let is_due = |queue: &&mut VecDeque<(u64, Work)>| queue.front().is_some_and(|&(number, _)| number <= last);
        while let Some((_, work)) = self.queues.get_mut(&stream).filter(is_due).and_then(VecDeque::pop_front) {
            self.run(work);
        }
    }

    pub(crate) fn run_all(&mut self) {
        while let Some(&stream) = self.queues.keys().next() {
            self.run_up_to((stream, u64::MAX));
            self.queues.remove(&stream);
        }
    }

    /// As when the context is lost: nothing more is copied.
    pub(crate) fn abandon(&mut self) {
        self.queues.values_mut().for_each(|queue| queue.retain(|(_, work)| matches!(work, Work::Free(_))));
    }

    fn run(&mut self, work: Work) {
        match work {
            Work::Wait(point) => self.run_up_to(point),
            Work::Allocate(address) => match self.live.get_mut(&address) {
                Some(Resource::Memory(memory)) => memory.is_reached = true,
                _ => self.misuse("memory freed before its allocation"),
            },
            Work::Free(address) => self.destroy(address),
            Work::Store { device, bytes } => {
                self.device_bytes(device, bytes.len()).into_iter().for_each(|to| to.copy_from_slice(&bytes));
            }
            Work::Move { to, from, bytes } => {
                let moved = self.device_bytes(from, bytes).map(|bytes| bytes.to_vec());
                moved.into_iter().for_each(|bytes| self.run(Work::Store { device: to, bytes }));
            }
            Work::Copy { host, bytes, .. } if !self.is_pinned(host) || !self.is_pinned(host + bytes - 1) => {
                self.misuse("a copy outside its pinned memory");
            }
            Work::Copy { device, host, bytes, is_upload } => {
                let Some(device) = self.device_bytes(device, bytes).map(<[u8]>::as_mut_ptr) else { return };
                let host = ptr::with_exposed_provenance_mut(host);
                let (from, to) = if is_upload { (host, device) } else { (device, host) };
                // SAFETY: both ranges were just found to be alive.
                unsafe { ptr::copy_nonoverlapping(from, to, bytes) };
            }
        }
    }

    pub(crate) fn device_bytes(&mut self, address: usize, len: usize) -> Option<&mut [u8]> {
        let start = match self.live.range(..=address).next_back() {
            Some((&start, Resource::Memory(memory))) if memory.is_reached => {
                Some(start).filter(|start| address - start + len <= memory.bytes.len())
            }
            _ => None,
        };
        if start.is_none() {
            self.misuse("a copy to or from device memory that is not there, not yet or no longer");
        }
        let Resource::Memory(memory) = self.live.get_mut(&start?)? else { return None };
        Some(&mut memory.bytes[address - start?..][..len])
    }
}
