//! Boxes of a volume: moving one to or from the host, cropping to one, and padding out to one.

use ndarray::{Array3, Ix3};

use super::Volume;
use crate::error::{Result, bail};
use crate::image::pad_into;
use crate::layout::{Layout, ShapeText};
use crate::{Border, Element, HostData};

impl<T: Element> Volume<T> {
    /// Downloads the box of `shape` that begins at `start`, in one transfer.
    pub fn download_box(&self, start: [usize; 3], shape: [usize; 3]) -> Result<Array3<T>> {
        self.array.view_as::<T, Ix3>(self.box_layout(start, shape, "download")?).to_ndarray()
    }

    /// Overwrites the box that begins at `start` with an ndarray, in one transfer.
    pub fn upload_box<'a>(&mut self, start: [usize; 3], data: impl HostData<'a, Element = T, Dim = Ix3>) -> Result<()> {
        let host = data.into_host_view();
        let layout = self.box_layout(start, host.dim().into(), "upload")?;
        self.changing().view_mut_as::<Ix3>(layout).upload_from(host)
    }

    /// A copy of the box of `shape` that begins at `start`. Every voxel keeps its position in space.
    pub fn crop(&self, start: [usize; 3], shape: [usize; 3]) -> Result<Self> {
        let part = self.array.view_as::<T, Ix3>(self.box_layout(start, shape, "crop")?);
        let mut volume = self.uninit_like(shape, start.map(|index| index as f64))?;
        volume.assign(part)?;
        Ok(volume)
    }

    /// A copy with more voxels before and after along each axis. Every voxel keeps its position in space.
    pub fn pad(&self, before: [usize; 3], after: [usize; 3], border: Border) -> Result<Self> {
        // An overflow is left for the allocation to refuse.
        let shape = [0, 1, 2].map(|axis| self.shape()[axis].saturating_add(before[axis]).saturating_add(after[axis]));
        let mut volume = self.uninit_like(shape, before.map(|count| -(count as f64)))?;
        pad_into(volume.view_mut().into_any(), self.view().into_any(), &before, border)?;
        Ok(volume)
    }

    fn box_layout(&self, start: [usize; 3], shape: [usize; 3], operation: &str) -> Result<Layout> {
        if (0..3).any(|axis| start[axis].saturating_add(shape[axis]) > self.shape()[axis]) {
            let (shape, own) = (ShapeText(&shape), ShapeText(self.shape()));
            bail!(OutOfRange, "{operation}: a box of shape {shape} from {start:?} passes the end of a {own} volume");
        }
        let mut layout = self.array.layout.clone();
        (0..3).for_each(|axis| layout.narrow(axis, start[axis]..start[axis] + shape[axis]));
        Ok(layout)
    }
}
