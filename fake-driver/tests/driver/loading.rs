//! Threads that load kernels at the same time.

use std::sync::Barrier;
use std::thread;

use twinpath::Result;

use crate::support::controls;

pub(crate) fn racing_threads_load_a_kernel_once() -> Result<()> {
    let (controls, start) = (controls(), Barrier::new(4));
    let a = twinpath::open("cuda")?.upload(&[1.0_f32])?;
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                start.wait();
                (&a + &a).eval().unwrap();
            });
        }
    });
    assert_eq!((controls.loads)(), 1);
    Ok(())
}

/// Each thread has a handle of its own, since the driver's locks are the process's.
pub(crate) fn libraries_wait_for_a_load() -> Result<()> {
    let (controls, matrix) = (controls(), || twinpath::open("cuda")?.upload(&[[1.0_f32; 4]; 4]));
    let (a, b, c) = (matrix()?, matrix()?, matrix()?);
    b.matmul_fastest(&b)?;
    c.matmul_fastest(&c)?;
    let loader = thread::spawn(move || (&a + &a).eval().and((&a * &a).eval()).map(drop));
    thread::scope(|scope| {
        scope.spawn(|| {
            while !loader.is_finished() {
                b.matmul_fastest(&b).unwrap();
            }
        });
        while !loader.is_finished() {
            c.matmul_fastest(&c).unwrap();
        }
    });
    loader.join().unwrap()?;
    drop((b, c));
    assert_eq!((controls.unbalanced)(), 0);
    Ok(())
}
