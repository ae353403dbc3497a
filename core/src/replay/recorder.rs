//! The backend of a recording. It computes nothing, and lets nobody see its memory.

use std::sync::{Arc, Mutex};

use super::keep::{Keep, Store};
use super::stand_in::{Spares, StandIn};
use crate::backend::threads::lock;
use crate::backend::{
    Buffer, ComputeBackend, Convolve, DeviceInfo, Download, Evaluation, Fft, Gather, Input, Map, MapRows, MatMul,
    MemoryLedger, Op, Pipeline, Place, Project, Recorded, Reduce, Scan, Scatter, Select, Sort, Source, Step, Stopwatch,
    Upload,
};
use crate::error::{Result, bail};
use crate::{DType, Device};

/// The jobs so far and what they point to, or `None` once the recording has ended.
pub(super) struct Tape(Mutex<Option<(Vec<Recorded>, Store)>>);

impl Default for Tape {
    fn default() -> Self {
        Self(Mutex::new(Some(Default::default())))
    }
}

impl Tape {
    /// The jobs must not run once the store is dropped.
    pub(super) fn finish(&self) -> (Vec<Recorded>, Store) {
        lock(&self.0).take().unwrap_or_default()
    }

    fn add<J: Keep>(&self, job: &J, run: fn(&dyn ComputeBackend, &J::Kept) -> Result<()>) -> Result<()> {
        let Some((jobs, store)) = &mut *lock(&self.0) else {
            bail!(InvalidArgument, "the array belongs to a recording that has ended; `assign` results to an argument");
        };
        // SAFETY: the jobs and the store stay together.
        let kept = unsafe { job.keep(store) };
        jobs.push(Box::new(move |backend| run(backend, &kept)));
        Ok(())
    }
}

pub(crate) struct Recorder {
    tape: Arc<Tape>,
    spares: Arc<Spares>,
    // Last, so that it outlives its buffers.
    real: Device,
}

impl Recorder {
    pub(super) fn new(real: &Device, tape: &Arc<Tape>) -> Self {
        Self { tape: Arc::clone(tape), spares: Arc::default(), real: real.clone() }
    }

    pub(crate) fn real(&self) -> &Device {
        &self.real
    }
}

/// Takes the methods that can be recorded. The others refuse, as they do by default.
macro_rules! recorded {
    ($($method:ident($descriptor:ident)),+ $(,)?) => {$(
        fn $method(&self, job: &$descriptor<'_>) -> Result<()> {
            self.tape.add(job, |backend, job| backend.$method(job))
        }
    )+};
}

// SAFETY: nothing can be read from here, so no one sees that a destination is not written yet. The real backend gets
// the same jobs in the same order, on the buffers that these stand for.
unsafe impl ComputeBackend for Recorder {
    fn info(&self) -> DeviceInfo {
        let real = self.real.info();
        DeviceInfo { id: format!("{} recording", real.id), ..real }
    }

    fn holds_rows(&self, job: &MapRows<'_>) -> bool {
        let mut store = Store::default();
        // SAFETY: the copy is used only here, while the store lives.
        self.real.backend().holds_rows(&unsafe { job.keep(&mut store) })
    }

    fn reorders_products(&self, dtype: DType, wants_fastest: bool) -> bool {
        self.real.backend().reorders_products(dtype, wants_fastest)
    }

    fn ledger(&self) -> &MemoryLedger {
        self.real.backend().ledger()
    }

    fn stopwatch(&self) -> &Stopwatch {
        self.real.backend().stopwatch()
    }

    fn allocate(&self, dtype: DType, len: usize) -> Result<Buffer> {
        StandIn::for_temporary(&self.spares, self.real.backend(), (dtype, len))
    }

    /// The bytes go to the device once. Each run copies them from there, since it may overwrite the destination.
    fn upload(&self, job: Upload<'_>) -> Result<()> {
        let (dtype, len) = (DType::U8, job.source.len());
        let constant = self.real.backend().allocate(dtype, len)?;
        self.real.backend().upload(Upload { destination: Place { buffer: &constant, byte_offset: 0 }, ..job })?;
        let source = Source::Array(Place { buffer: &StandIn::for_buffer(&constant), byte_offset: 0 });
        let (steps, inputs) = (&[Step { op: Op::Input(0), dtype }], &[Input { source, dtype, strides: &[1] }]);
        let evaluation = Evaluation { shape: &[len], steps, inputs, scalars: &[], tables: &[] };
        self.map(&Map { evaluation, destination: job.destination, strides: &[1], is_fresh: false })
    }

    fn download(&self, _: Download<'_>) -> Result<()> {
        no_values("download")
    }

    fn run_pipeline(&self, _: &Pipeline<'_>) -> Result<()> {
        no_values("download")
    }

    fn synchronize(&self) -> Result<()> {
        no_values("wait for")
    }

    recorded!(
        map(Map),
        reduce(Reduce),
        map_rows(MapRows),
        gather(Gather),
        scan(Scan),
        select(Select),
        sort(Sort),
        scatter(Scatter),
        matmul(MatMul),
        fft(Fft),
        convolve(Convolve),
        project(Project),
    );
}

fn no_values(action: &str) -> Result<()> {
    bail!(
        Unsupported,
        "a recording computes nothing, so it has no values to {action}; `assign` them to an argument, and read that \
         after a run"
    )
}
