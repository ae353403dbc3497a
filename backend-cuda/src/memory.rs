//! Device memory from a pool, and pinned host memory.

use std::ptr;
use std::sync::{Arc, Mutex};

use cudarc::driver::sys::{
    CU_MEMHOSTALLOC_PORTABLE, CUmemAllocationType, CUmemLocationType, CUmemPool_attribute, CUmemPoolProps, CUmemoryPool,
};
use twinpath_core::backend::threads::lock;
use twinpath_core::backend::{ByteSize, MemoryLedger, Reservation};
use twinpath_core::{Error, ErrorKind, Result};

use crate::context::{Context, Handle};
use crate::driver::{self, call};
use crate::gpu::Gpu;
use crate::stream::Stream;

/// Taking and freeing cost more than the work on so few bytes, so some blocks of up to this size are kept.
const LARGEST_SPARE: usize = 1 << 20;
const MOST_SPARES: usize = 32;

/// Takes and frees memory in the order of one stream, so neither waits for the GPU.
pub(crate) struct Pool {
    /// The pool is our own, so that its settings and its trimming leave other libraries alone. Some virtual GPUs
    /// have no pools, and get plain allocations.
    handle: Option<Handle<CUmemoryPool>>,
    stream: Arc<Stream>,
    ledger: MemoryLedger,
    /// The sizes and addresses of small blocks that are done with, the latest last. The stream orders their next use.
    spares: Mutex<Vec<(usize, u64)>>,
}

impl Pool {
    pub(crate) fn new(gpu: &Gpu, stream: &Arc<Stream>) -> Result<Arc<Self>> {
        let mut pool = Self {
            handle: None,
            stream: Arc::clone(stream),
            ledger: MemoryLedger::default(),
            spares: Mutex::default(),
        };
        if gpu.has_memory_pools {
            // SAFETY: the driver asks for zeros in the fields that are not set, and each enum has a variant 0.
            let mut properties: CUmemPoolProps = unsafe { std::mem::zeroed() };
            properties.allocType = CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            properties.location.type_ = CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
            properties.location.id = gpu.handle;
            let mut handle = ptr::null_mut();
            // SAFETY: both pointers are valid.
            stream.context().enter(|| unsafe { call!(cuMemPoolCreate(&mut handle, &properties)) })?;
            pool.handle = Some(Handle(handle));
            pool.keep_up_to_the_limit()?;
        }
        Ok(Arc::new(pool))
    }

    pub(crate) fn ledger(&self) -> &MemoryLedger {
        &self.ledger
    }

    /// `address` is from [`take`](Self::take).
    pub(crate) fn owned(self: &Arc<Self>, address: u64, bytes: usize, reservation: Reservation) -> DeviceMemory {
        DeviceMemory { address, bytes, pool: Arc::clone(self), reservation: Some(reservation) }
    }

    pub(crate) fn lent(self: &Arc<Self>, address: usize) -> DeviceMemory {
        DeviceMemory { address: address as u64, bytes: 0, pool: Arc::clone(self), reservation: None }
    }

    pub(crate) fn refusal(&self, bytes: usize, error: Error) -> Error {
        let free = self.stream.context().free_memory().map(|free| format!(", with {} free", ByteSize(free)));
        error.context(format_args!("cannot take {} of GPU memory{}", ByteSize(bytes as u64), free.unwrap_or_default()))
    }

    pub(crate) fn take(&self, bytes: usize) -> Result<u64> {
        driver::refuse_if_inherited()?;
        let mut spares = lock(&self.spares);
        if let Some(at) = spares.iter().rposition(|spare| spare.0 == bytes) {
            return Ok(spares.remove(at).1);
        }
        drop(spares);
        let mut address = 0;
        if bytes > 0 {
            // SAFETY: `address` is valid for the write, and the handles are alive.
            self.stream.context().enter(|| unsafe {
                match self.handle {
                    Some(pool) => call!(cuMemAllocFromPoolAsync(&mut address, bytes, pool.0, self.stream.handle())),
                    None => call!(cuMemAlloc_v2(&mut address, bytes)),
                }
            })?;
        }
        Ok(address)
    }

    /// Memory that `other` may use at once, whatever the pool's own stream has queued. `None` if there is no room.
    pub(crate) fn take_beside(self: &Arc<Self>, other: &Stream, bytes: usize) -> Result<Option<DeviceMemory>> {
        // Under a limit it could take the room that another thread has counted on.
        let Some(pool) = self.handle.filter(|_| self.ledger.limit().is_none()) else { return Ok(None) };
        let reservation = self.ledger.reserve(bytes)?;
        let mut address = 0;
        // SAFETY: `address` is valid for the write, and the handles are alive.
        let take = || unsafe { call!(cuMemAllocFromPoolAsync(&mut address, bytes, pool.0, other.handle())) };
        match self.stream.context().enter(take) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => Ok(None),
            taken => taken.map(|()| Some(self.owned(address, bytes, reservation))),
        }
    }

    /// `address` is from [`take`](Self::take), and no more work will be queued on it.
    fn give_back(&self, address: u64, bytes: usize) {
        // A spare would keep a whole part of the pool from going back to the system, against a limit.
        if bytes > LARGEST_SPARE || self.handle.is_none() || self.ledger.limit().is_some() || driver::is_inherited() {
            return self.free(address);
        }
        let mut spares = lock(&self.spares);
        spares.push((bytes, address));
        if spares.len() > MOST_SPARES {
            self.free(spares.remove(0).1);
        }
    }

    fn free(&self, address: u64) {
        if self.handle.is_none() {
            let _ = self.stream.synchronize();
        }
        // SAFETY: the memory is freed after the work queued so far, and no more can be queued on it.
        self.stream.context().release(|| unsafe {
            match self.handle {
                Some(_) => call!(cuMemFreeAsync(address, self.stream.handle())),
                None => call!(cuMemFree_v2(address)),
            }
        });
    }

    fn free_spares(&self) {
        if !driver::is_inherited() {
            lock(&self.spares).drain(..).for_each(|(_, address)| self.free(address));
        }
    }

    pub(crate) fn pooled_bytes(&self) -> Result<u64> {
        let Some(pool) = self.handle else { return Ok(0) };
        let (mut reserved, attribute) = (0_u64, CUmemPool_attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT);
        self.stream
            .context()
            // SAFETY: this attribute is a u64.
            .enter(|| unsafe { call!(cuMemPoolGetAttribute(pool.0, attribute, (&raw mut reserved).cast())) })?;
        Ok(reserved.saturating_sub(self.ledger.in_use()))
    }

    pub(crate) fn trim(&self) -> Result<()> {
        let Some(pool) = self.handle else { return Ok(()) };
        self.free_spares();
        self.keep_up_to_the_limit()?;
        // Memory counts as free only once the host has seen its stream pass the point of freeing.
        self.stream.synchronize()?;
        // SAFETY: the pool is alive, and trimming leaves allocations alone.
        self.stream.context().enter(|| unsafe { call!(cuMemPoolTrimTo(pool.0, 0)) })
    }

    /// Left alone, a pool gives everything back at each synchronisation.
    fn keep_up_to_the_limit(&self) -> Result<()> {
        let Some(pool) = self.handle else { return Ok(()) };
        let mut threshold = self.ledger.limit().unwrap_or(u64::MAX);
        let attribute = CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        self.stream
            .context()
            // SAFETY: this attribute is a u64.
            .enter(|| unsafe { call!(cuMemPoolSetAttribute(pool.0, attribute, (&raw mut threshold).cast())) })
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if let Some(pool) = self.handle {
            self.free_spares();
            // Otherwise the memory would come back only when the queued frees have run.
            let _ = self.stream.synchronize();
            // SAFETY: every allocation holds the pool alive, so none is left.
            self.stream.context().release(|| unsafe { call!(cuMemPoolDestroy(pool.0)) });
        }
    }
}

/// An allocation on the GPU. It may be dropped while work on the pool's stream still uses it.
pub(crate) struct DeviceMemory {
    address: u64,
    bytes: usize,
    pool: Arc<Pool>,
    /// `None` if another owns the memory.
    reservation: Option<Reservation>,
}

impl DeviceMemory {
    pub(crate) fn address(&self) -> usize {
        self.address as usize
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        if self.address != 0 && self.reservation.is_some() {
            self.pool.give_back(self.address, self.bytes);
        }
    }
}

/// Page-locked host memory. It is cached as usual, not write-combined, so reading it is fast too.
pub(crate) struct PinnedMemory {
    start: Handle<*mut u8>,
    context: Arc<Context>,
}

impl PinnedMemory {
    pub(crate) fn new(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        let mut start = ptr::null_mut();
        // SAFETY: `start` is valid for the write.
        let result =
            context.enter(|| unsafe { call!(cuMemHostAlloc(&mut start, bytes.max(1), CU_MEMHOSTALLOC_PORTABLE)) });
        result.map_err(|error| error.context(format_args!("cannot pin {} of host memory", ByteSize(bytes as u64))))?;
        Ok(Self { start: Handle(start.cast()), context: Arc::clone(context) })
    }

    pub(crate) fn start(&self) -> *mut u8 {
        self.start.0
    }
}

impl Drop for PinnedMemory {
    fn drop(&mut self) {
        // SAFETY: the owner has waited for the copies that use this memory.
        self.context.release(|| unsafe { call!(cuMemFreeHost(self.start().cast())) });
    }
}
