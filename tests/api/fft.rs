//! Fourier transforms and filters: bad input, memory, and untyped arrays.

use twinpath::{Complex, DType, ErrorKind, FftOptions, Filter, Result, s};

use crate::on_each_device;

#[test]
fn mistakes_name_their_cause() -> Result<()> {
    let cpu = twinpath::cpu();
    let (x, z) = (cpu.zeros::<f32, _>((4, 6))?, cpu.zeros::<Complex<f32>, _>((4, 4))?);
    let (gain, lengths) = (cpu.zeros::<f32, _>(6)?, |lengths| FftOptions::new().lengths(lengths));
    for (error, kind, cause) in [
        (x.rfft(&[2]).err(), ErrorKind::OutOfRange, "rfft: an array of shape 4×6 has no axis 2"),
        (z.fft(&[1, 1]).err(), ErrorKind::InvalidArgument, "axis 1 is named twice"),
        (z.ifft(&[]).err(), ErrorKind::Shape, "needs at least one axis"),
        (z.fft_with(&[0], &lengths(&[4, 4])).err(), ErrorKind::InvalidArgument, "the axes [0] need a length each"),
        (x.rfft_with(&[0], &lengths(&[0])).err(), ErrorKind::Empty, "no elements"),
        (z.ifft_with(&[0], &lengths(&[usize::MAX])).err(), ErrorKind::TooLarge, "18446744073709551615"),
        (x.slice(s![..0, ..])?.rfftn().err(), ErrorKind::Empty, "axis 0 of shape 0×6 has no elements"),
        (z.fftshift_along(&[5]).err(), ErrorKind::OutOfRange, "no axis 5"),
        (z.irfftn((4, 8)).err(), ErrorKind::Shape, "shape 4×8 has a spectrum of shape 4×5, not 4×4"),
        (z.irfftn(6).err(), ErrorKind::Shape, "not 4×4"),
        (z.irfft(&[1], usize::MAX).err(), ErrorKind::Shape, "not 4×4"),
        (z.irfft(&[1], 0).err(), ErrorKind::Empty, "no elements"),
        (x.filter(&[0], Filter::Gaussian { sigma: -1.0 }).err(), ErrorKind::InvalidArgument, "sigma must be"),
        (x.filter(&[0], Filter::LowPass { cutoff: f64::NAN }).err(), ErrorKind::InvalidArgument, "not NaN"),
        (x.filter_with(&[0], |f| f.along(1)).err(), ErrorKind::OutOfRange, "axis 1 is not filtered"),
        (x.filter_with(&[1], |_| &gain).err(), ErrorKind::Shape, "does not fit a spectrum of shape 4×4"),
    ] {
        let error = error.unwrap_or_else(|| panic!("no error where this was due: {cause}"));
        assert!(error.kind() == kind && error.to_string().contains(cause), "{error:?}");
    }
    Ok(())
}

#[test]
fn scratch_counts_against_the_limit_and_is_given_back() {
    on_each_device(|device| {
        // A large prime needs scratch and tables.
        let (z, bytes) = (device.zeros::<Complex<f32>, _>(65_537)?, 8 * 65_537);
        device.set_memory_limit(Some(2 * bytes))?;
        assert_eq!(z.fftn().unwrap_err().kind(), ErrorKind::OutOfMemory);
        device.set_memory_limit(Some(64 * bytes))?;
        z.fftn()?;
        assert_eq!(device.memory_usage()?.in_use, bytes);
        drop(z);
        device.trim_memory()?;
        let usage = device.memory_usage()?;
        assert_eq!((usage.in_use, usage.pooled), (0, 0));
        Ok(())
    });
}

#[test]
fn integers_are_filtered_in_f32() -> Result<()> {
    let counts = twinpath::cpu().upload(&[1_i16, 5, 1, 5])?.into_any();
    for (filter, expected) in [
        (Filter::LowPass { cutoff: 0.25 }, "[3.0, 3.0, 3.0, 3.0]"),
        (Filter::HighPass { cutoff: 0.0 }, "[-2.0, 2.0, -2.0, 2.0]"),
        (Filter::Gaussian { sigma: 1e300 }, "[3.0, 3.0, 3.0, 3.0]"),
    ] {
        let filtered = counts.filter(&[0], filter)?;
        assert_eq!((filtered.dtype(), filtered.to_string().as_str()), (DType::F32, expected));
    }
    Ok(())
}
