//! Where views come from.

use std::ops::Range;
use std::sync::mpsc;
use std::thread;

use twinpath_core::access::Access;
use twinpath_core::backend::threads::spawn;
use twinpath_core::ndarray::Ix3;
use twinpath_core::{__bail as bail, Array, ArrayBase, Device, Result, s};

/// The views of a scan, which are read in batches. A reference to an array with three axes is one.
pub trait Views: Send {
    /// The views, the rows and the columns.
    fn shape(&self) -> [usize; 3];

    /// The device that holds them, or that holds what is made of them.
    fn home(&self) -> &Device;

    /// Some rows of some views, contiguous on `device`. Batches are mostly asked for in order.
    fn read(&mut self, views: Range<usize>, rows: Range<usize>, device: &Device) -> Result<Array<f32, Ix3>>;
}

impl<S: Access + Sync, T> Views for &ArrayBase<S, T, Ix3>
where
    ArrayBase<S, T, Ix3>: Sync,
{
    fn shape(&self) -> [usize; 3] {
        [0, 1, 2].map(|axis| ArrayBase::shape(self)[axis])
    }

    fn home(&self) -> &Device {
        self.device()
    }

    fn read(&mut self, views: Range<usize>, rows: Range<usize>, device: &Device) -> Result<Array<f32, Ix3>> {
        if self.dtype().is_complex() {
            bail!(Type, "views are real, not {}", self.dtype());
        }
        let part = self.slice(s![views, rows, ..])?;
        if device.mixes_with(self.device()) {
            return device.eval(part.cast::<f32>());
        }
        // In its own type, which may be narrower.
        let sent = part.to_device(device)?;
        if sent.dtype() == twinpath_core::DType::F32 {
            sent.into_any().into_typed()?.into_dimensionality()
        } else {
            sent.cast().eval()
        }
    }
}

impl<V: Views + ?Sized> Views for Box<V> {
    fn shape(&self) -> [usize; 3] {
        V::shape(self)
    }

    fn home(&self) -> &Device {
        V::home(self)
    }

    fn read(&mut self, views: Range<usize>, rows: Range<usize>, device: &Device) -> Result<Array<f32, Ix3>> {
        V::read(self, views, rows, device)
    }
}

/// Gives each batch to `take`, while another thread reads and uploads the next.
pub(crate) fn read_ahead(
    views: &mut dyn Views,
    batches: impl Iterator<Item = Range<usize>> + Send,
    rows: Range<usize>,
    device: &Device,
    mut take: impl FnMut(Range<usize>, Array<f32, Ix3>) -> Result<()>,
) -> Result<()> {
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel(0);
        let mut read = batches.map(move |batch| (batch.clone(), views.read(batch, rows.clone(), device)));
        // It ends with the batches, or when the receiver is dropped.
        spawn(scope, move || read.all(|batch| sender.send(batch).is_ok()))?;
        receiver.into_iter().try_for_each(|(batch, pixels)| take(batch, pixels?))
    })
}

/// Fails unless all that was computed from the views is finite, and then names the first pixel that is not.
pub(crate) fn check_finite(computed: &Array<f32, Ix3>, views: &mut dyn Views) -> Result<()> {
    if computed.is_finite().all()?.item()? {
        return Ok(());
    }
    let ([count, rows, columns], home) = (views.shape(), views.home().clone());
    for view in 0..count {
        let pixels = views.read(view..view + 1, 0..rows, &home)?.into_vec()?;
        if let Some(index) = pixels.iter().position(|pixel| !pixel.is_finite()) {
            let (row, column, value) = (index / columns, index % columns, pixels[index]);
            bail!(
                InvalidArgument,
                "view {view} has the line integral {value} in row {row} and column {column}, which would spoil the \
                 volume; if a logarithm of 0 made it, give the intensities instead, with the option `flat`"
            );
        }
    }
    bail!(Arithmetic, "the volume overflows f32; check the scale of the views and the unit of the spacing")
}
