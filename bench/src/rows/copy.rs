//! The ceiling of work that is bound by memory: a plain copy that twinpath has no part in.

use cudarc::driver::sys::{cuCtxPopCurrent_v2, cuCtxPushCurrent_v2, cuMemcpyDtoDAsync_v2};
use rayon::prelude::*;
use twinpath::cuda::CudaBackend;
use twinpath::{Error, ErrorKind, Vector};

use crate::harness::{Bench, Outcome, check};

pub(super) fn run(bench: &Bench) -> Outcome {
    if !bench.wants("copy") {
        return Ok(());
    }
    let (source, mut target) = (bench.random(bench.large(), 1)?, bench.device.full(bench.large(), f32::NAN)?);
    copy(&source, &mut target)?;
    let original = source.to_vec()?;
    check("copy", &target.to_vec()?, |index| original[index])?;
    bench.time("copy", 8 * source.len(), &mut [("twinpath", &mut || copy(&source, &mut target))])
}

fn copy(source: &Vector<f32>, target: &mut Vector<f32>) -> twinpath::Result<()> {
    const CHUNK: usize = 1 << 16;
    if let Some(gpu) = source.device().downcast::<CudaBackend>() {
        let (to, from, stream) = (target.address() as u64, source.address() as u64, gpu.stream_handle().cast());
        // SAFETY: both arrays have this length, and the copy is in the order of their own stream and context.
        let result = unsafe {
            cuCtxPushCurrent_v2(gpu.context_handle().cast()).result().and_then(|()| {
                let copied = cuMemcpyDtoDAsync_v2(to, from, 4 * source.len(), stream).result();
                copied.and(cuCtxPopCurrent_v2(&mut std::ptr::null_mut()).result())
            })
        };
        return result.map_err(|error| Error::new(ErrorKind::Driver, error.to_string()));
    }
    let from = source.as_slice().expect("it is contiguous host memory");
    let to = target.view_mut().into_ndarray_view()?.into_slice().expect("it is contiguous");
    to.par_chunks_mut(CHUNK).zip(from.par_chunks(CHUNK)).for_each(|(to, from)| to.copy_from_slice(from));
    Ok(())
}
