//! Smoothing a file into another, within a limit on memory.

use twinpath_core::backend::ByteSize;
use twinpath_core::num_complex::{Complex32, Complex64};
use twinpath_core::{AnyView, Change, DType, Device, Element, Error, ErrorKind, Result, SeparableFilter, s};

use crate::elements::Progress;
use crate::reader::ArrayReader;
use crate::writer::ArrayWriter;

impl ArrayReader {
    /// Writes SciPy's `gaussian_filter` of each volume, with this file's metadata. `sigma` is in voxels along z, y
    /// and x, and `advance` is told the [`bytes`](Self::bytes) as they are read.
    ///
    /// The voxels wait on `host`, a CPU, and `worker` filters them; the two may be one device. Under a memory limit
    /// on `host` the planes pass through a few at a time, with the same bits. That needs x, y and z to be the fastest
    /// axes; any other file must fit whole.
    pub fn write_gaussian(
        self,
        sigma: [f64; 3],
        writer: ArrayWriter,
        [host, worker]: [&Device; 2],
        mut advance: impl FnMut(u64),
    ) -> Result<()> {
        let (spatial, order) = (self.metadata().spatial_axes(), self.metadata().volume_order());
        // Past the spatial axes of an image there may be a series or colours.
        let filter =
            SeparableFilter::gaussian([0, 1, 2].map(|axis| if axis + spatial < 3 { 0.0 } else { sigma[axis] }))?;
        let writer = writer.with_metadata(self.metadata().clone().after(Change::Filtered));
        let (dtype, shape, usage) = (self.filtered_dtype(), self.shape().to_vec(), host.memory_usage()?);
        let is_in_order = order.is_sorted() && writer.axis_order(dtype, &shape).is_sorted();
        let can_stream = is_in_order && !self.stored.is_fortran_order && spatial > 0 && self.stored.len() > 0;
        let Some(room) = usage.limit.filter(|_| can_stream).map(|limit| limit.saturating_sub(usage.in_use)) else {
            let result = self.read_for_filter(host, advance)?.permute(&order)?.convolve_in_slabs(&filter, worker)?;
            let back = Vec::from_iter((0..order.len()).filter_map(|axis| order.iter().position(|&own| own == axis)));
            return writer.write(&result.permute(&back)?);
        };

        let (volume, reach) = (&shape[shape.len() - spatial..], filter.reach()[3 - spatial]);
        // A window, and its result or the window before it. Complex numbers are filtered part by part besides, and
        // another device's slab arrives in a copy.
        let copies = if dtype.is_complex() { 4 } else { 2 + u64::from(host != worker) };
        let plane_bytes =
            volume[1..].iter().fold(copies * dtype.size() as u64, |bytes, &len| bytes.saturating_mul(len as u64));
        let (fitting, least) = ((room / plane_bytes) as usize, volume[0].min(2 * reach + 1));
        if fitting < least {
            let [needed, room] = [plane_bytes.saturating_mul(least as u64), room].map(ByteSize);
            let message = format!(
                "gaussian: the least slab, {least} planes of {}, needs {needed}, but the memory limit leaves {room}",
                self.path().display()
            );
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        let step = if fitting >= volume[0] { volume[0] } else { fitting - 2 * reach };
        let mut stream = Stream { reader: self, filter, host, worker, volume, reach, step, progress: &mut advance };
        writer.write_in_parts(host, dtype, &shape, |write| match dtype {
            DType::F64 => stream.run::<f64>(write),
            DType::CF32 => stream.run::<Complex32>(write),
            DType::CF64 => stream.run::<Complex64>(write),
            _ => stream.run::<f32>(write),
        })
    }
}

/// A plane is here what lies at one index of a volume's slowest axis.
struct Stream<'a> {
    reader: ArrayReader,
    filter: SeparableFilter,
    host: &'a Device,
    worker: &'a Device,
    volume: &'a [usize],
    /// The planes on each side that a result depends on.
    reach: usize,
    /// The planes that are finished at a time.
    step: usize,
    progress: Progress<'a>,
}

impl Stream<'_> {
    fn run<T: Element<Mean = T>>(&mut self, write: &mut dyn FnMut(AnyView<'_>) -> Result<()>) -> Result<()> {
        let (depth, plane) = (self.volume[0], self.volume[1..].iter().product::<usize>());
        for first in (0..self.reader.stored.len()).step_by(depth * plane) {
            // The elements of this volume that the window holds.
            let (mut window, mut held) = (self.host.zeros::<T, _>(0)?, 0..0);
            for z in (0..depth).step_by(self.step) {
                let end = depth.min(z + self.step);
                let needed = z.saturating_sub(self.reach) * plane..depth.min(end + self.reach) * plane;
                let mut next = self.host.zeros::<T, _>(needed.len())?;
                next.slice_mut(s![..held.end - needed.start])?
                    .assign(window.slice(s![needed.start - held.start..])?)?;
                window = next;
                // Stored and scaled, a piece takes no more room than the window does.
                let piece_len = needed.len().div_ceil(8);
                for start in (held.end..needed.end).step_by(piece_len) {
                    let part = first + start..first + needed.end.min(start + piece_len);
                    let (piece, at) = (self.reader.read_part(part, self.host, self.progress)?, start - needed.start);
                    window.slice_mut(s![at..at + piece.len()])?.assign(piece.cast::<T>())?;
                }
                held = needed;
                let shape = [&[held.len() / plane], &self.volume[1..]].concat();
                let result =
                    window.reshape(shape)?.convolve_in_slabs(&self.filter, self.worker)?.into_shape(held.len())?;
                let finished = result.slice(s![z * plane - held.start..end * plane - held.start])?;
                write(finished.into_any())?;
            }
        }
        Ok(())
    }
}
