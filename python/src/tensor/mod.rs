//! The Array API namespace: `twinpath::tensor` in Python's spellings.

mod arguments;
mod array;
mod creation;
mod ct;
mod dlpack;
mod elementwise;
mod exchange;
mod image;
mod kernel;
mod kinds;
mod manipulation;
mod methods;
mod programs;
mod statistics;

use pyo3::prelude::*;

pub(crate) use self::array::Array;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Array>()?;
    module.add_class::<kinds::DType>()?;
    module.add_class::<kinds::Device>()?;
    module.add_class::<kernel::RawKernel>()?;
    module.add_class::<programs::Generator>()?;
    module.add_class::<programs::Replay>()?;
    let parts = [
        creation::register,
        ct::register,
        elementwise::register,
        exchange::register,
        image::register,
        manipulation::register,
        programs::register,
        statistics::register,
    ];
    parts.iter().try_for_each(|register| register(module))
}
