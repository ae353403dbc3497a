//! The constants of transforms. They are computed in f64 by our own math, rounded once, and kept on the device.

use num_complex::Complex;

use crate::access::{Owned, Storage};
use crate::backend::Buffer;
use crate::kept::TableKey;
use crate::layout::Layout;
use crate::math::fourier::root;
use crate::replay::{Recorder, StandIn};
use crate::{AnyArray, DType, Device, Result, cast};

/// The entries that are computed and uploaded together, so that a table past the memory limit takes no host memory.
const CHUNK: usize = 1 << 16;

/// Makes the tables of one complex type.
#[derive(Clone, Copy)]
pub(super) struct Tables<'a> {
    pub(super) device: &'a Device,
    pub(super) dtype: DType,
}

impl Tables<'_> {
    /// Those of [`Fft`](crate::backend::Fft).
    pub(super) fn twiddles(self, radices: &[usize]) -> Result<AnyArray> {
        self.computed("twiddles", [0; 3], radices.iter().product(), &|index| {
            let (mut span, mut radices) = (1, radices.iter());
            let next = loop {
                match span * radices.next().expect("the index is below their product") {
                    next if index < next => break next,
                    next => span = next,
                }
            };
            root((index / span * (index % span)) as u64, next as u64)
        })
    }

    /// A matrix of the roots `row * column * step` of `len`.
    pub(super) fn roots(self, len: usize, [rows, columns]: [usize; 2], step: usize) -> Result<AnyArray> {
        self.computed("roots", [len, columns, step], rows * columns, &|index| {
            root((index / columns * (index % columns) * step) as u64, len as u64)
        })
    }

    /// exp(-πi·j²/len), or its conjugate.
    pub(super) fn chirp(self, len: usize, is_conjugated: bool) -> Result<AnyArray> {
        self.computed("chirp", [is_conjugated.into(), 0, 0], len, &|index| {
            let value = chirp(index, len);
            if is_conjugated { value.conj() } else { value }
        })
    }

    /// What the spectrum of a line of `len` is multiplied by in its convolution. `transform` works in place.
    pub(super) fn response(
        self,
        len: usize,
        padded: usize,
        transform: &dyn Fn(&AnyArray) -> Result<()>,
    ) -> Result<AnyArray> {
        self.kept("response", [len, 0, 0], padded, &|device| {
            let entry = |index: usize| match index.min(padded - index) {
                distance if distance < len => chirp(distance, len).conj() / padded as f64,
                _ => Complex::default(),
            };
            let response = filled(device, DType::CF64, padded, &entry)?;
            transform(&response)?;
            if self.dtype == DType::CF64 {
                Ok(response)
            } else {
                Ok(response.cast::<Complex<f32>>().eval()?.into_any())
            }
        })
    }

    fn computed(
        self,
        name: &'static str,
        parameters: [usize; 3],
        len: usize,
        entry: &dyn Fn(usize) -> Complex<f64>,
    ) -> Result<AnyArray> {
        self.kept(name, parameters, len, &|device| filled(device, self.dtype, len, entry))
    }

    fn kept(
        self,
        name: &'static str,
        parameters: [usize; 3],
        len: usize,
        make: &dyn Fn(&Device) -> Result<AnyArray>,
    ) -> Result<AnyArray> {
        // A replay holds the real device's table, and so does not make it again in each run.
        let real = self.device.downcast::<Recorder>().map_or(self.device, Recorder::real);
        let key = TableKey { name, parameters, dtype: self.dtype, len };
        let keep = || -> Result<Buffer> {
            let buffer = make(real)?.place().buffer.share();
            real.tables().keep(key, &buffer, real.backend().ledger().limit());
            Ok(buffer)
        };
        let buffer = real.tables().get(key).map_or_else(keep, Ok)?;
        let buffer = if self.device.is_recording() { StandIn::for_buffer(&buffer) } else { buffer };
        Ok(AnyArray::from_parts(Owned(Storage::new(buffer, self.device)), Layout::contiguous(&[len]), self.dtype))
    }
}

fn chirp(index: usize, len: usize) -> Complex<f64> {
    root(((index as u128).pow(2) % (2 * len as u128)) as u64, 2 * len as u64)
}

fn filled(device: &Device, dtype: DType, len: usize, entry: &dyn Fn(usize) -> Complex<f64>) -> Result<AnyArray> {
    let mut table: AnyArray = device.uninit(dtype, &[len])?;
    for start in (0..len).step_by(CHUNK) {
        let entries = (start..len.min(start + CHUNK)).map(entry);
        let mut part = table.slice_mut(ndarray::s![start..start + entries.len()])?;
        match dtype {
            DType::CF64 => part.view_mut().into_typed()?.upload_from(&entries.collect::<Vec<_>>()[..]),
            _ => part.view_mut().into_typed()?.upload_from(&entries.map(cast).collect::<Vec<Complex<f32>>>()[..]),
        }?;
    }
    Ok(table)
}
