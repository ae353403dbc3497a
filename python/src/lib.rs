//! `twinpath._native`: the work behind the Python package, which brings arguments into the few forms taken here.

mod arrays;
mod columns;
mod count;
mod devices;
mod error;
mod formula;
mod host;
mod readers;
mod session;
mod tensor;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::arrays::{eval_arrays, matvec};
    #[pymodule_export]
    use crate::columns::{Chunk, eval_columns};
    #[pymodule_export]
    use crate::count::{Counter, encoding_name};
    #[pymodule_export]
    use crate::devices::{devices, prefer_libraries_under, trim_memory};
    #[pymodule_export]
    use crate::formula::Formula;
    #[pymodule_export]
    use crate::host::Elements;
    #[pymodule_export]
    use crate::session::{Session, backend_name, phases};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const MAX_RANK: usize = twinpath::limits::MAX_RANK;

    #[pymodule_init]
    fn init(module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        crate::tensor::register(module)?;
        // The package names what is public.
        pyo3::types::PyAnyMethods::delattr(module.as_any(), "__all__")
    }
}
