//! The ramp filter along the rows of views.

use std::f64::consts::PI;

use twinpath_core::ndarray::Ix3;
use twinpath_core::{Array, Complex, Device, FftOptions, Result, Vector, coordinate};

use crate::method::Ramp;

pub(super) struct RampFilter {
    /// That of a row and the zeros which keep its ends apart.
    pub(super) len: usize,
    gain: Vector<Complex<f32>>,
}

impl RampFilter {
    /// For results that are less than `reach` from each pixel.
    pub(super) fn new(device: &Device, ramp: Ramp, reach: usize) -> Result<Self> {
        let len = [1, 3, 5]
            .map(|odd| odd * (2 * reach).div_ceil(odd).next_power_of_two())
            .into_iter()
            .min()
            .unwrap_or_default();
        // Sampled in space. Sampling |f| instead would shift the whole volume's values.
        let distance = coordinate(len, 0).minimum(len as i64 - coordinate(len, 0));
        let odd = (&distance % 2).equal(1).select(-(distance.clone().cast::<f64>() * PI).square().recip(), 0.0);
        let gain = device.eval(distance.equal(0).select(0.25, odd))?.rfft(&[0])?;
        let (gain, angle) = (gain.real(), coordinate(len / 2 + 1, 0).cast::<f64>() * (PI / len as f64));
        let gain = match ramp {
            Ramp::RamLak => gain,
            Ramp::SheppLogan => gain * angle.clone().equal(0.0).select(1.0, angle.clone().sin() / angle),
            Ramp::Hann => gain * angle.cos().square(),
        };
        Ok(Self { len, gain: gain.cast().eval()? })
    }

    /// Each row has the filter's length, and ends with the results before its first pixel.
    pub(super) fn apply(&self, pixels: Array<f32, Ix3>) -> Result<Array<f32, Ix3>> {
        let mut spectrum = pixels.rfft_with(&[2], &FftOptions::new().lengths(&[self.len]))?;
        drop(pixels);
        spectrum.update(|spectrum| spectrum * &self.gain)?;
        spectrum.irfft(&[2], self.len)
    }
}
