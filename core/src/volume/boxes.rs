//! Boxes of a volume: moving one to or from the host, cropping to one, and padding out to one.

use ndarray::{Array3, Ix3};

use super::Volume;
use crate::backend::Convolve;
use crate::error::{Result, bail};
use crate::layout::{Layout, ShapeText};
use crate::{Array, ArrayView, ArrayViewMut, Element, HostData};

/// What [`Volume::pad`] puts around the voxels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Border {
    /// Zeros.
    Zero,
    /// Mirror images, as in `c b a | a b c | c b a`: NumPy's `symmetric`, and SciPy's `reflect`.
    Mirror,
}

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
        match border {
            _ if volume.is_empty() => {}
            Border::Zero => {
                volume.assign(T::default())?;
                let inside = volume.box_layout(before, self.dim(), "pad")?;
                volume.array.view_mut_as::<Ix3>(inside).assign(self)?;
            }
            Border::Mirror if self.is_empty() => {
                bail!(Empty, "pad: a volume of shape {} has no voxels to mirror", ShapeText(self.shape()))
            }
            Border::Mirror => {
                let widen = |source: ArrayView<'_, T, Ix3>, axis: usize, shape: [usize; 3]| {
                    let mut wider: Array<T, Ix3> = self.device().uninit(T::DTYPE, &shape)?;
                    mirror_along(wider.view_mut(), source, axis, before[axis]).map(|()| wider)
                };
                let mut partial = widen(self.view(), 2, [self.shape()[0], self.shape()[1], shape[2]])?;
                partial = widen(partial.view(), 1, [self.shape()[0], shape[1], shape[2]])?;
                mirror_along(volume.view_mut(), partial.view(), 0, before[0])?;
            }
        }
        Ok(volume)
    }

    fn box_layout(&self, start: [usize; 3], shape: [usize; 3], operation: &str) -> Result<Layout> {
        if (0..3).any(|axis| start[axis].saturating_add(shape[axis]) > self.shape()[axis]) {
            let (shape, own) = (ShapeText(&shape), ShapeText(self.shape()));
            bail!(OutOfRange, "{operation}: a box of shape {shape} from {start:?} passes the end of a {own} volume");
        }
        Ok((0..3).fold(self.array.layout.clone(), |layout, axis| run(&layout, axis, start[axis], shape[axis], 1)))
    }
}

/// Fills `target`, which differs from `source` only along `axis`, with one copy for each mirror image.
fn mirror_along<T>(
    mut target: ArrayViewMut<'_, T, Ix3>,
    source: ArrayView<'_, T, Ix3>,
    axis: usize,
    before: usize,
) -> Result<()> {
    let (len, total) = (source.shape()[axis], target.shape()[axis]);
    let mut done = 0;
    while done < total {
        let index = done as isize - before as isize;
        let count = (len - index.rem_euclid(len as isize) as usize).min(total - done);
        let step = if index.div_euclid(len as isize) % 2 == 0 { 1 } else { -1 };
        let image = source.view_as::<T, Ix3>(run(&source.layout, axis, Convolve::mirror(index, len), count, step));
        target.view_mut_as::<Ix3>(run(&target.layout, axis, done, count, 1)).assign(image)?;
        done += count;
    }
    Ok(())
}

/// Keeps `count` indices of an axis, from `first` in steps of 1 or -1. They must exist.
fn run(layout: &Layout, axis: usize, first: usize, count: usize, step: isize) -> Layout {
    let mut layout = layout.clone();
    if count > 0 {
        layout.offset += first as isize * layout.strides[axis];
    }
    layout.shape[axis] = count;
    layout.strides[axis] *= step;
    layout
}
