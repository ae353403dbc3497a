//! Geometry, slabs and mistakes. The conformance suite checks the voxels.

use twinpath::ndarray::{Array3, Array4};
use twinpath::{Border, Complex, ErrorKind, Geometry, Padding, SeparableFilter, Space, Volume};

use crate::{assert_error, on_each_device};

fn oblique() -> Geometry {
    let mut geometry = Geometry::with_spacing([4.0, 2.0, 0.5]);
    geometry.origin = [10.0, 20.0, 30.0];
    geometry.orientation = [[0.0, 1.0, 0.0], [0.0, 0.0, -1.0], [1.0, 0.0, 0.0]];
    geometry.space = Some(Space::Lps);
    geometry
}

#[test]
fn voxels_keep_their_place_through_a_chain_of_steps() {
    on_each_device(|device| {
        let volume = Volume::<f32>::zeros(device, [4, 5, 33], Padding::BLOCK_32X16)?.with_geometry(oblique())?;
        assert_eq!((volume.pitch(), volume.padded_dim(), volume.strides()), (64, [4, 16, 64], &[1024, 64, 1][..]));
        let cropped = volume.gaussian(1.0)?.crop([1, 2, 4], [2, 2, 2])?;
        assert_eq!(cropped.geometry().origin, [12.0, 24.0, 26.0]);
        let padded = cropped.pad([1, 2, 4], [0, 0, 1], Border::Mirror)?;
        let mask = padded.eval_like(padded.less(1.0))?.to_padded(Padding::NONE)?;
        assert_eq!((mask.geometry(), mask.dim(), mask.pitch()), (&oblique(), [3, 4, 7], 7));
        Ok(())
    });
    let in_ras = oblique().in_space(Space::Ras).unwrap();
    assert_eq!(in_ras.position([1.0, 2.0, 4.0]), [-12.0, -24.0, 26.0]);
    assert_eq!(Geometry::default().in_space(Space::Ras), None);
}

#[test]
fn a_physical_sigma_is_divided_by_the_spacing() {
    on_each_device(|device| {
        let voxels = Array3::from_shape_fn((5, 6, 7), |(z, y, x)| (z * y + x * x) as f32);
        let volume = Volume::upload(device, &voxels, Padding::NONE)?.with_geometry(oblique())?;
        let expected = volume.convolve(&SeparableFilter::gaussian([0.5, 1.0, 4.0])?)?;
        assert_eq!(volume.gaussian_physical(2.0)?.to_vec()?, expected.to_vec()?);
        Ok(())
    });
}

#[test]
fn a_complex_volume_is_filtered_part_by_part() {
    on_each_device(|device| {
        let voxels = Array3::from_shape_fn((5, 6, 7), |(z, y, x)| Complex::new((z * y) as f32, (x * x + z) as f32));
        let volume = Volume::upload(device, &voxels, Padding::BLOCK_32X16)?;
        let (real, imag) =
            (volume.eval_like(volume.real())?.gaussian(1.0)?, volume.eval_like(volume.imag())?.gaussian(1.0)?);
        let smooth = volume.gaussian(1.0)?;
        assert_eq!(smooth.to_vec()?, real.with_imag(&imag).eval()?.to_vec()?);
        let turned = volume.eval_like(Complex::<f32>::I * &volume + &volume * 2.0_f32)?;
        assert_eq!(turned.get([1, 2, 3])?, Complex::new(-6.0, 22.0));
        Ok(())
    });
}

#[test]
fn slabs_give_the_bits_of_the_whole_under_any_limit() {
    let voxels =
        Array4::from_shape_fn((2, 37, 41, 19), |(t, z, y, x)| ((t + 7 * z * y + 13 * x * z + y) % 1009) as u16);
    let series = twinpath::cpu().adopt(voxels).unwrap().into_any();
    let lopsided = SeparableFilter::new([&[0.3, 0.7], &[0.1, 0.2, 0.3, 0.5], &[1.5; 40]]).unwrap();
    for filter in [SeparableFilter::gaussian([1.0; 3]).unwrap(), lopsided] {
        let whole = series.convolve(&filter).unwrap().into_typed::<f32>().unwrap().into_vec().unwrap();
        on_each_device(|worker| {
            for limit in [None, Some(200_000), Some(60_000), Some(14_000)] {
                worker.set_memory_limit(limit)?;
                let in_slabs = series.convolve_in_slabs(&filter, worker)?.into_typed::<f32>()?;
                assert!(in_slabs.into_vec()? == whole, "under {limit:?}");
            }
            worker.set_memory_limit(Some(500))?;
            let error = series.convolve_in_slabs(&filter, worker).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::OutOfMemory);
            assert!(error.to_string().starts_with("convolve: even the least slab, "), "{error}");
            assert_eq!(worker.memory_usage()?.in_use, 0);
            Ok(())
        });
    }
}

#[test]
fn mistakes_are_named() {
    use ErrorKind::*;
    on_each_device(|device| {
        let mut volume = Volume::<f32>::zeros(device, [2, 3, 4], Padding::NONE)?;
        assert_error(volume.gaussian(-1.0), InvalidArgument, "gaussian: sigma must be 0 or more, not -1");
        assert_error(volume.gaussian(f64::NAN), InvalidArgument, "gaussian: sigma must be 0 or more, not NaN");
        assert_error(volume.gaussian(1e30), TooLarge, "gaussian: sigma may be at most 8192 voxels, not 1e30");
        let message = "crop: a box of shape 1×1×4 from [0, 0, 1] passes the end of a 2×3×4 volume";
        assert_error(volume.crop([0, 0, 1], [1, 1, 4]), OutOfRange, message);
        assert_eq!(volume.download_box([usize::MAX; 3], [2; 3]).unwrap_err().kind(), OutOfRange);
        assert_eq!(volume.upload_box([2, 0, 0], &Array3::zeros((1, 1, 1))).unwrap_err().kind(), OutOfRange);
        assert_eq!(volume.pad([usize::MAX; 3], [1; 3], Border::Zero).unwrap_err().kind(), TooLarge);
        assert_eq!(volume.to_padded(Padding::new(usize::MAX, 2)?).unwrap_err().kind(), TooLarge);
        assert_eq!(volume.crop([0; 3], [0, 3, 4])?.pad([1; 3], [0; 3], Border::Mirror).unwrap_err().kind(), Empty);
        assert_eq!((&volume + &volume.crop([0; 3], [2, 3, 3])?).eval().unwrap_err().kind(), Shape);
        let message = "geometry: the spacing must be positive and finite, not [1.0, 0.0, 1.0]";
        assert_error(volume.with_geometry(Geometry::with_spacing([1.0, 0.0, 1.0])), InvalidArgument, message);
        Ok(())
    });
    assert_error(Padding::new(0, 16), InvalidArgument, "padding: a block is at least 1×1, not 0×16");
    let message = "convolve: there are no weights along y; [1.0] leaves an axis alone";
    assert_error(SeparableFilter::new([&[1.0], &[], &[1.0]]), InvalidArgument, message);
}
