//! A reconstruction on its way to a file.

use std::ops::ControlFlow;

use twinpath_core::{DType, Result};
use twinpath_io::ArrayWriter;

use crate::method::{Event, Method};
use crate::projector::Projector;
use crate::views::Views;

impl Projector {
    /// Writes a reconstruction with its geometry, each slab as soon as it is done.
    pub fn reconstruct_to_file(
        &self,
        views: impl Views,
        method: Method,
        writer: ArrayWriter,
        observe: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<()> {
        let home = views.home().clone();
        writer.with_metadata(self.geometry()).write_in_parts(&home, DType::F32, &self.voxels.shape, |write| {
            self.reconstruct_in_slabs(views, method, observe, |slab| write(slab.as_any()))
        })
    }
}
