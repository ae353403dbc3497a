//! One device, used by many threads at once.

use std::sync::Barrier;
use std::{panic, thread};

use twinpath_core::backend::order;
use twinpath_core::{Result, s};

use crate::check::{Checklist, Context, Outcome};

pub(super) fn plan(plan: &mut Checklist) {
    plan.add("arrays of their own", own_arrays);
    plan.add("one shared array", shared_array);
    plan.add("memory that is freed while in use", early_drops);
}

const THREADS: usize = 16;

/// Starts all the threads together, and gives their results in order.
fn together<T: Send>(work: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
    let (start, work) = (&Barrier::new(THREADS), &work);
    thread::scope(|scope| {
        let spawn = |index| {
            scope.spawn(move || {
                start.wait();
                work(index)
            })
        };
        let threads: Vec<_> = (0..THREADS).map(spawn).collect();
        threads.into_iter().map(|thread| thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause))).collect()
    })
}

/// The arrays are read and dropped on a thread that did not make them.
fn own_arrays(cx: &Context) -> Outcome {
    let expected: Vec<_> = (0..THREADS).map(|index| 1000.0 * index as f32).collect();
    cx.expect("the sums", &expected, |device| {
        let arrays = together(|index| {
            let copies = device.upload(&[index as f32; 1000])?;
            Ok((copies.sum()?, copies))
        })?;
        arrays.into_iter().map(|(sum, _copies)| sum.item()).collect()
    })
}

/// Reductions and products of several leaves, which would clash if they shared scratch memory.
fn shared_array(cx: &Context) -> Outcome {
    const LEN: usize = 40_000;
    const ROUNDS: usize = 4;
    let mut noise = cx.noise();
    let values: Vec<_> = (0..LEN + 4 * THREADS * ROUNDS).map(|_| noise.term() as f32).collect();
    let results = |job: usize| {
        let part = &values[4 * job..][..LEN];
        [order::sum(part), order::sum(&part.iter().map(|value| value * value).collect::<Vec<_>>())]
    };
    cx.expect("the sums and products", &(0..THREADS * ROUNDS).flat_map(results).collect::<Vec<_>>(), |device| {
        let array = device.upload(&values)?;
        let results = together(|index| {
            let mut results = Vec::new();
            for job in index * ROUNDS..(index + 1) * ROUNDS {
                let part = array.slice(s![4 * job..4 * job + LEN])?;
                let (sum, product) = (part.sum()?, part.reshape((1, LEN))?.matvec(&part)?);
                results.extend([sum.item()?, product.item()?]);
            }
            Ok(results)
        })?;
        Ok(results.concat())
    })
}

/// Each array, and the host data behind it, is dropped while the work that reads it may still be queued.
fn early_drops(cx: &Context) -> Outcome {
    const LEN: usize = 50_000;
    const ROUNDS: u32 = 8;
    let expected: Vec<_> = (0..THREADS as u32).flat_map(|index| vec![index * ROUNDS; LEN]).collect();
    cx.expect("the totals", &expected, |device| {
        let totals = together(|index| {
            let mut total = device.zeros::<u32, _>(LEN)?;
            for _ in 0..ROUNDS {
                total = (&total + &device.borrow(&vec![index as u32; LEN])?).eval()?;
            }
            total.into_vec()
        })?;
        Ok(totals.concat())
    })
}
