"""`twinpath volume median`, `resample` and `crop`, against SciPy and ITK."""

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.spatial.transform import Rotation
from volume_files import AFFINE, RANDOM, stops, twinpath


def scan(name, shape=(7, 8, 9), spacing=(0.7, 1.1, 2.5), origin=(10, -20, 30), turn=(0.1, 0.2, -0.3)):
    image = sitk.GetImageFromArray(RANDOM.integers(-999, 999, shape).astype("i2"))
    image.SetSpacing(spacing)
    image.SetOrigin(origin)
    image.SetDirection(Rotation.from_rotvec(turn).as_matrix().ravel())
    sitk.WriteImage(image, name)
    return image


def volume(command, *flags, output="out.nrrd"):
    twinpath("volume", command, *flags, "-o", output)
    return sitk.ReadImage(output)


def assert_same(actual, expected, tolerance=0):
    for part in (sitk.Image.GetSpacing, sitk.Image.GetOrigin, sitk.Image.GetDirection):
        assert_allclose(part(actual), part(expected), atol=1e-5)
    assert actual.GetPixelID() == expected.GetPixelID()
    assert_allclose(sitk.GetArrayFromImage(actual), sitk.GetArrayFromImage(expected), rtol=0, atol=tolerance)


@pytest.mark.parametrize("size", [1, 2, 3, 5, (1, 3, 4)])
def test_the_median_is_scipys(size):
    image = scan("in.nrrd")
    expected = sitk.GetImageFromArray(ndimage.median_filter(sitk.GetArrayFromImage(image), size))
    expected.CopyInformation(image)
    assert_same(volume("median", "in.nrrd", "--size", str(size).strip("()")), expected)


@pytest.mark.parametrize("kind", ["nrrd", "nii.gz"])
def test_a_crop_keeps_its_place(kind):
    image, box = scan(f"in.{kind}"), ["--start", "1,2,3", "--shape"]
    assert_same(volume("crop", f"in.{kind}", *box, "4,5,6", output=f"out.{kind}"), image[3:9, 2:7, 1:5])
    assert "which has [7, 8, 9] voxels" in stops("volume", "crop", f"in.{kind}", *box, "4,5,7", "-o", "x.nrrd")


@pytest.mark.parametrize(("flags", "kind"), [([], sitk.sitkLinear), (["--nearest"], sitk.sitkNearestNeighbor)])
def test_a_new_spacing_stays_within_the_voxels(flags, kind):
    image = scan("in.nrrd")
    result = volume("resample", "in.nrrd", "--spacing", "0.6,0.43,0.8", *flags)
    assert result.GetSize() == (8, 18, 26)
    grid = result.GetSize(), sitk.Transform(), kind, image.GetOrigin(), (0.8, 0.43, 0.6), image.GetDirection()
    assert_same(result, sitk.Resample(image, *grid, 0, sitk.sitkInt16 if flags else sitk.sitkFloat32), 1e-3)


def test_like_goes_through_space_and_mends_what_eval_refuses():
    image, like = scan("in.nii"), scan("like.nrrd", (9, 9, 9), (1, 1, 2), (11, -21, 29), (0, 0.1, 0.2))
    places = [like.TransformIndexToPhysicalPoint(index[::-1]) for index in np.ndindex(9, 9, 9)]
    indices = np.array([image.TransformPhysicalPointToContinuousIndex(place)[::-1] for place in places])
    values = ndimage.map_coordinates(sitk.GetArrayFromImage(image), indices.T, "f4", order=1)
    assert 100 < np.count_nonzero(values) < 600
    expected = sitk.GetImageFromArray(values.reshape(9, 9, 9))
    expected.CopyInformation(like)
    assert_same(volume("resample", "in.nii", "--like", "like.nrrd", output="out.nii"), expected, 0.02)
    assert "volume resample --like" in stops("eval", "a * b", "a=in.nii", "b=like.nrrd")
    twinpath("eval", "a * b", "a=out.nii", "b=like.nrrd")
    np.save("bare.npy", np.zeros((3, 3, 3)))
    assert "bare.npy has no geometry" in stops("volume", "resample", "bare.npy", "--like", "in.nii", "-o", "x.nii")


def test_the_same_voxels_in_another_order_or_header_keep_their_values():
    image = scan("in.nrrd")
    flipped = sitk.PermuteAxes(image[::-1, :, ::-1], [2, 0, 1])
    sitk.WriteImage(flipped, "like.nii")
    assert_same(volume("resample", "in.nrrd", "--like", "like.nii", "--nearest"), flipped)
    assert_same(volume("resample", "in.nrrd", "--like", "like.nii"), sitk.Cast(flipped, sitk.sitkFloat32), 0.02)


def test_series_colours_and_images():
    film = RANDOM.random((5, 6, 7, 2), "f4")
    stored = nibabel.Nifti2Image(film, AFFINE)
    stored.set_sform(AFFINE, "mni")
    stored.header.set_zooms((2, 3, 4, 1.5))
    nibabel.save(stored, "film.nii")
    twinpath("volume", "median", "film.nii", "--size", "3", "-o", "out.nii")
    assert_array_equal(nibabel.load("out.nii").dataobj, ndimage.median_filter(film, (3, 3, 3, 1)))
    twinpath("volume", "resample", "film.nii", "--spacing", "8,3,4", "-o", "out.nii")
    assert_array_equal(nibabel.load("out.nii").dataobj, film[::2, :, ::2])
    assert_allclose(nibabel.load("out.nii").affine, AFFINE * [2, 1, 2, 1])
    header = nibabel.load("out.nii").header
    assert (header["sform_code"], header.get_zooms(), header["sizeof_hdr"]) == (4, (4, 3, 8, 1.5), 540)

    colours = RANDOM.integers(256, size=(3, 5, 6)).astype("u1")
    nrrd.write("image.nrrd", colours, {"kinds": ["RGB-color", "domain", "domain"]})
    twinpath("volume", "median", "image.nrrd", "--size", "3", "-o", "out.nrrd")
    assert_array_equal(nrrd.read("out.nrrd")[0], ndimage.median_filter(colours, (1, 3, 3)))
    twinpath("volume", "crop", "image.nrrd", "--start", "0,1,2", "--shape", "1,4,3", "-o", "out.nrrd")
    assert_array_equal(nrrd.read("out.nrrd")[0], colours[:, 2:, 1:5])
