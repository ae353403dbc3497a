//! Recording operations once, and running them many times.
//!
//! The recorded function works on stand-ins: arrays on a device whose backend only notes what it is asked to do.
//! So ordinary operations pay nothing for this, and an array that was not declared cannot take part.

mod arguments;
mod keep;
mod recorder;
mod stand_in;

use std::fmt;
use std::sync::Arc;

pub use self::arguments::Arguments;
use self::arguments::{Given, StandIns};
use self::keep::Store;
pub(crate) use self::recorder::Recorder;
use self::recorder::Tape;
pub(crate) use self::stand_in::StandIn;
use crate::access::{Owned, Storage};
use crate::backend::{Buffer, Recorded};
use crate::error::{Result, bail};
use crate::graph::Graph;
use crate::layout::{Layout, ShapeText};
use crate::{AnyArray, AnyView, DType, Device};

/// Operations that [`Device::record`] has noted: a CUDA graph on a GPU, and a loop on the CPU.
///
/// It holds the memory of its temporaries and of its arguments until it is dropped.
pub struct Replay {
    // In this order, since each points into those below it.
    jobs: Vec<Recorded>,
    _store: Store,
    slots: Vec<Slot>,
    device: Device,
}

/// What an argument was recorded as.
enum Slot {
    /// Every run stores its number here first.
    Number(AnyArray),
    Array {
        buffer: Buffer,
        layout: Layout,
        dtype: DType,
        is_written: bool,
    },
}

impl Device {
    /// Notes the operations that `work` does on its `arguments`, and runs none of them.
    ///
    /// `work` is called once, with a stand-in for each [argument](Arguments). It may use no other array from
    /// outside. It may make new ones, by operations or on a stand-in's [`device`](crate::ArrayBase::device).
    /// Numbers and host data that it uses are fixed from then on, so a number that is to change is an argument.
    ///
    /// # Errors
    /// Those of `work`, where downloads, waits, keyword counts and kernels of your own are
    /// [`Unsupported`](crate::ErrorKind::Unsupported). The arguments are then unchanged.
    pub fn record<A: Arguments>(&self, arguments: A, work: impl Fn(A::Lent<'_>) -> Result<()>) -> Result<Replay> {
        let slots =
            arguments::list(&arguments).iter().map(|given| Slot::new(self, given)).collect::<Result<Vec<_>>>()?;
        let tape = Arc::new(Tape::default());
        let recording = Self::recording(Recorder::new(self, &tape));
        let mut stand_ins: Vec<_> = slots.iter().map(|slot| slot.stand_in(&recording)).collect();
        let outcome = work(arguments.lend(&mut StandIns(stand_ins.iter_mut())));
        let (jobs, store) = tape.finish();
        outcome?;
        stand_ins.iter().try_for_each(|stand_in| stand_in.device().check_sound())?;
        if let Some(index) = slots.iter().zip(&stand_ins).position(|(slot, stand_in)| !slot.is_behind(stand_in)) {
            bail!(
                InvalidArgument,
                "record: argument {index} was replaced by another array; write into it with `assign`"
            );
        }
        // SAFETY: the jobs were validated for this device, and the replay runs them only as they were recorded.
        let jobs = unsafe { self.backend().prepare_replay(jobs) }?;
        Ok(Replay { jobs, _store: store, slots, device: self.clone() })
    }
}

impl Replay {
    /// Runs the operations, with the bits that they give when they are run directly. A GPU only queues them.
    ///
    /// The arguments are the very arrays that were recorded, with any values, and any numbers of the same types.
    /// Lending them here is what keeps all other code off them meanwhile.
    pub fn run(&mut self, arguments: impl Arguments) -> Result<()> {
        let given = arguments::list(&arguments);
        if given.len() != self.slots.len() {
            bail!(InvalidArgument, "replay: {} arguments were recorded, not {}", self.slots.len(), given.len());
        }
        self.slots.iter().zip(&given).enumerate().try_for_each(|(index, (slot, given))| slot.check(index, given))?;
        for (slot, given) in self.slots.iter_mut().zip(&given) {
            if let (Slot::Number(array), Given::Number(value)) = (slot, given) {
                array.store(Graph::scalar(*value), None)?;
            }
        }
        self.jobs.iter().try_for_each(|job| job(self.device.backend()))
    }
}

impl fmt::Debug for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Replay({} arguments, on {})", self.slots.len(), self.device)
    }
}

impl Slot {
    fn new(device: &Device, given: &Given<'_>) -> Result<Self> {
        match given {
            Given::Number(value) => Ok(Self::Number(device.uninit(value.dtype(), &[])?)),
            Given::Array { array, is_written } => {
                device.check_same(array.device(), "record")?;
                let (buffer, layout) = (buffer_of(array).share(), array.layout.clone());
                Ok(Self::Array { buffer, layout, dtype: array.dtype(), is_written: *is_written })
            }
        }
    }

    fn parts(&self) -> (&Buffer, &Layout, DType) {
        match self {
            Self::Number(array) => (array.place().buffer, &array.layout, array.dtype()),
            Self::Array { buffer, layout, dtype, .. } => (buffer, layout, *dtype),
        }
    }

    fn stand_in(&self, recording: &Device) -> AnyArray {
        let (buffer, layout, dtype) = self.parts();
        let storage = Storage::new(StandIn::for_buffer(buffer), recording);
        AnyArray::from_parts(Owned(storage), layout.clone(), dtype)
    }

    fn is_behind(&self, stand_in: &AnyArray) -> bool {
        let (buffer, layout, _) = self.parts();
        StandIn::behind(stand_in.place().buffer).is_some_and(|real| real.is_same(buffer)) && stand_in.layout == *layout
    }

    fn check(&self, index: usize, given: &Given<'_>) -> Result<()> {
        if let Given::Array { array, .. } = given {
            array.device().check_sound()?;
        }
        let (buffer, layout, dtype) = self.parts();
        match (self, given) {
            (Self::Number(_), Given::Number(value)) if value.dtype() == dtype => Ok(()),
            (Self::Number(_), Given::Number(value)) => {
                bail!(Type, "replay: argument {index} was recorded as {dtype}, but is the {} {value}", value.dtype())
            }
            (Self::Number(_), Given::Array { .. }) => {
                bail!(Type, "replay: argument {index} was recorded as a number, but is an array")
            }
            (Self::Array { .. }, Given::Number(value)) => {
                bail!(Type, "replay: argument {index} was recorded as an array, but is the number {value}")
            }
            (_, Given::Array { array, .. }) if !buffer_of(array).is_same(buffer) || array.layout != *layout => bail!(
                InvalidArgument,
                "replay: argument {index} is not the array of shape {} that was recorded; `assign` new values to \
                 that one, or record again",
                ShapeText(&layout.shape)
            ),
            (Self::Array { is_written: true, .. }, Given::Array { is_written: false, .. }) => {
                bail!(InvalidArgument, "replay: argument {index} was recorded as writable; pass it with `&mut`")
            }
            (Self::Array { .. }, Given::Array { .. }) => Ok(()),
        }
    }
}

fn buffer_of<'a>(array: &AnyView<'a>) -> &'a Buffer {
    &array.access.0.buffer
}
