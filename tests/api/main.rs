//! The public API, used as a program would use it.

mod bad_input;
mod complex;
mod conveniences;
mod count;
mod devices;
mod expressions;
mod fft;
#[path = "../common/foreign.rs"]
mod foreign;
#[path = "../common/forward.rs"]
mod forward;
mod functions;
mod host_data;
mod matrices;
mod order;
mod printing;
mod replay;
mod suite;
mod tensors;
mod threads;
mod views;
mod volumes;

use twinpath::{Backend, Device, ErrorKind, Result};

/// Runs a test on a fresh CPU device, then on a fresh device for each GPU.
fn on_each_device(test: impl Fn(&Device) -> Result<()>) {
    let gpus = (0..twinpath::gpus().map_or(0, |gpus| gpus.len())).map(Backend::Cuda);
    for backend in [Backend::Cpu].into_iter().chain(gpus) {
        println!("on {backend}");
        test(&backend.open().unwrap()).unwrap();
    }
}

#[track_caller]
fn assert_error<T>(result: Result<T>, kind: ErrorKind, message: &str) {
    let Err(error) = result else { panic!("there was no error; expected `{message}`") };
    assert_eq!((error.kind(), error.to_string().as_str()), (kind, message));
}
