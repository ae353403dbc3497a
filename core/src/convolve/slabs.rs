//! Convolving an array on a device that cannot hold it.
//!
//! A slab travels with a halo: the voxels around it that its results depend on. Each result is then the same sum
//! of the same terms as in the whole array.

use std::ops::Range;

use ndarray::IxDyn;

use super::{SeparableFilter, convolve_into, convolved, last_three, result_type};
use crate::access::Access;
use crate::graph::Graph;
use crate::layout::{Layout, ShapeText};
use crate::{AnyArray, AnyView, Array, ArrayBase, ArrayViewMut, Device, Element, ErrorKind, Result, Untyped};

impl<S: Access, T: Element<Mean = T>, D> ArrayBase<S, T, D> {
    /// [`convolve`](Self::convolve) with the same bits, computed on `worker` in slabs as large as its memory and
    /// its limit allow. The array and the result are on this array's device, which is normally the CPU.
    pub fn convolve_in_slabs(&self, filter: &SeparableFilter, worker: &Device) -> Result<Array<T, D>> {
        Ok(convolved_on(self.view().into_any(), filter, worker)?.retyped())
    }
}

impl<S: Access, D> ArrayBase<S, Untyped, D> {
    /// The same as for a known type: `convolve`, computed on `worker` in slabs that fit it.
    pub fn convolve_in_slabs(&self, filter: &SeparableFilter, worker: &Device) -> Result<Array<Untyped, D>> {
        Ok(convolved_on(self.view().into_any(), filter, worker)?.retyped())
    }
}

fn convolved_on(source: AnyView<'_>, filter: &SeparableFilter, worker: &Device) -> Result<AnyArray> {
    if source.is_empty() || source.device() == worker {
        return convolved(source, filter);
    }
    let mut result: AnyArray = source.device().uninit(result_type(source.dtype()), source.shape())?;
    let [depth, height, _] = last_three(source.shape());
    Slabs { filter, worker, size: [depth, height] }.fill(result.view_mut(), source)?;
    Ok(result)
}

struct Slabs<'a> {
    filter: &'a SeparableFilter,
    worker: &'a Device,
    /// The planes and the rows of a slab. Only the backend knows its scratch, so this shrinks until a slab fits.
    size: [usize; 2],
}

impl Slabs<'_> {
    fn fill(&mut self, mut result: ArrayViewMut<'_, Untyped>, source: AnyView<'_>) -> Result<()> {
        if source.ndim() > 3 {
            return (0..source.shape()[0])
                .try_for_each(|index| self.fill(result.index_axis_mut(0, index)?, source.index_axis(0, index)?));
        }
        let shape = last_three(source.shape());
        let room = self.worker.spare_memory()?;
        while self.least_bytes(shape, &source, &result) > room && self.shrink() {}
        let mut z = 0;
        while z < shape[0] {
            let planes = z..shape[0].min(z + self.size[0]);
            let outcome = (0..shape[1]).step_by(self.size[1]).try_for_each(|y| {
                self.fill_slab(&mut result, &source, [planes.clone(), y..shape[1].min(y + self.size[1])])
            });
            match outcome {
                Ok(()) => z = planes.end,
                Err(error) if error.kind() != ErrorKind::OutOfMemory => return Err(error),
                Err(_) if self.shrink() => {}
                Err(error) => {
                    let least = ShapeText(&self.with_halo(shape));
                    return Err(error.context(format_args!("convolve: even the least slab, {least}, does not fit")));
                }
            }
        }
        Ok(())
    }

    fn fill_slab(
        &self,
        result: &mut ArrayViewMut<'_, Untyped>,
        source: &AnyView<'_>,
        slab: [Range<usize>; 2],
    ) -> Result<()> {
        let (shape, reach) = (last_three(source.shape()), self.filter.reach());
        let needed = [0, 1]
            .map(|axis| slab[axis].start.saturating_sub(reach[axis])..shape[axis].min(slab[axis].end + reach[axis]));
        let mut target = result.view_mut_as::<IxDyn>(narrowed(&result.layout, &slab));
        let mut input = source.view_as::<Untyped, IxDyn>(narrowed(&source.layout, &needed)).to_device(self.worker)?;
        if input.dtype() != target.dtype() {
            // Here, so that the stored type is freed before the output is taken.
            input = Graph::owned(input).cast(target.dtype())?.eval()?;
        }
        let mut output: AnyArray = self.worker.uninit(target.dtype(), target.shape())?;
        let start = [slab[0].start - needed[0].start, slab[1].start - needed[1].start, 0];
        convolve_into(output.view_mut(), input.view(), self.filter, start)?;
        target.assign(output.to_device(source.device())?)
    }

    fn with_halo(&self, [depth, height, width]: [usize; 3]) -> [usize; 3] {
        let reach = self.filter.reach();
        [depth.min(self.size[0] + 2 * reach[0]), height.min(self.size[1] + 2 * reach[1]), width]
    }

    /// What a slab takes on any backend.
    fn least_bytes(&self, shape: [usize; 3], source: &AnyView<'_>, result: &ArrayViewMut<'_, Untyped>) -> u64 {
        let input: usize = self.with_halo(shape).iter().product();
        let converted = if source.dtype() == result.dtype() { 0 } else { input * source.dtype().size() };
        let (output, size) = (self.size[0] * self.size[1] * shape[2], result.dtype().size());
        (input * size) as u64 + converted.max(output * size) as u64
    }

    /// Whole planes are contiguous, so rows are cut only once a slab is thinner than its halo.
    fn shrink(&mut self) -> bool {
        let ([planes, rows], reach) = (self.size, self.filter.reach());
        let is_thick = |axis: usize| self.size[axis] > (2 * reach[axis]).max(1);
        let axis = usize::from(!is_thick(0) && (is_thick(1) || rows > planes));
        self.size[axis] = self.size[axis].div_ceil(2);
        self.size != [planes, rows]
    }
}

/// Keeps these ranges of z and y, where the layout has those axes.
fn narrowed(layout: &Layout, ranges: &[Range<usize>; 2]) -> Layout {
    let mut layout = layout.clone();
    for (axis, range) in ranges.iter().enumerate() {
        if let Some(own) = (axis + layout.shape.len()).checked_sub(3) {
            layout.narrow(own, range.clone());
        }
    }
    layout
}
