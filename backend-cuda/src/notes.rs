//! What a job would have queued, while a replay is prepared.
//!
//! Jobs run as usual, on the thread that prepares. Only the places that queue work or take memory look here, so a
//! new operation needs no code for it.

use std::any::Any;
use std::cell::RefCell;
use std::sync::Arc;

use twinpath_kernels::Words;

use crate::module::{Function, LaunchShape, Module};

thread_local! {
    static NOTES: RefCell<Option<Notes>> = const { RefCell::new(None) };
}

#[derive(Default)]
pub(crate) struct Notes {
    pub(crate) launches: Vec<NotedLaunch>,
    /// Whether the job wanted to queue anything else, such as a library's work.
    pub(crate) has_other_work: bool,
    /// Jobs run one after another, so they share this.
    pub(crate) scratch: Vec<Scratch>,
    /// Memory that launches only read.
    pub(crate) constants: Vec<Box<dyn Any + Send + Sync>>,
}

pub(crate) struct NotedLaunch {
    pub(crate) kernel: Arc<(Module, Function)>,
    pub(crate) shape: LaunchShape,
    pub(crate) words: Words,
}

pub(crate) struct Scratch {
    pub(crate) address: usize,
    pub(crate) bytes: usize,
    /// Whether the present job has it.
    pub(crate) is_taken: bool,
    pub(crate) _owner: Box<dyn Any + Send + Sync>,
}

impl Notes {
    /// Runs `job`, which queues nothing and writes here.
    pub(crate) fn take_down<R>(&mut self, job: impl FnOnce() -> R) -> R {
        /// Ends the noting after a panic too.
        struct Taking<'a>(&'a mut Notes);
        impl Drop for Taking<'_> {
            fn drop(&mut self) {
                *self.0 = NOTES.take().unwrap_or_default();
            }
        }
        self.has_other_work = false;
        self.scratch.iter_mut().for_each(|scratch| scratch.is_taken = false);
        NOTES.set(Some(std::mem::take(self)));
        let _taking = Taking(self);
        job()
    }
}

/// Calls `write` if this thread is taking notes.
#[inline]
pub(crate) fn if_noting<R>(write: impl FnOnce(&mut Notes) -> R) -> Option<R> {
    // A destructor may run operations after the thread's locals are gone.
    NOTES.try_with(|notes| notes.borrow_mut().as_mut().map(write)).ok().flatten()
}
