"""Geometry and other metadata, as pynrrd, nibabel and SimpleITK read them from the command's files."""

from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter
from volume_files import (
    AFFINE,
    ORIGIN,
    RANDOM,
    STEPS,
    assert_alike_in_itk,
    by_hand,
    copy,
    nifti,
    smooth,
    stops,
    twinpath,
)


def test_geometries_must_agree():
    scan, mask = np.full((4, 5, 6), 100, "i2"), np.zeros((4, 5, 6), "u1")
    mask[0] = 1
    flip = [[-1, 0, 0, 3], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    a = "a=" + nifti("scan.nii", scan)
    np.save("plain.npy", mask.T)
    alike = [nifti("rounded.nii", mask, AFFINE * 1.00001), "plain.npy", copy("plain.npy", "plain.nii")]
    alike += [nifti("um.nii", mask, np.diag([1e3, 1e3, 1e3, 1]) @ AFFINE, ("micron", None)), copy("um.nii", "um.nrrd")]
    for name in alike:
        assert twinpath("eval", "sum(a*m)", a, f"m={name}").stdout == "3000\n"
    for name in (nifti("flipped.nii", mask[::-1], AFFINE @ flip), nifti("tiny.nii", mask, AFFINE, ("micron", None))):
        assert "--ignore-geometry" in stops("eval", "sum(a*m)", a, f"m={name}")
        assert name in stops("eval", "a*m", a, f"m={name}", "-o", "scan.nii")
        assert twinpath("eval", "sum(a*m)", a, f"m={name}", "--ignore-geometry").stdout == "3000\n"
        twinpath("eval", "max(m) * a", f"m={name}", a, "-o", "out.nii")
        assert_alike_in_itk("scan.nii", "out.nii")
    # These broadcast, but time would meet z.
    by_hand("film.nrrd", (6, 5, 3), "kinds: space space time", "spacings: 2 2 40")
    assert "--ignore-geometry" in stops("eval", "a-b", "a=film.nrrd", "b=" + copy("film.nrrd", "film.nii"))


def test_nrrd_metadata_is_kept_or_named():
    fields = ["space: LPS", f"space directions: {STEPS} none", ORIGIN, "kinds: space space space list", "content: head"]
    fields += ["measurement frame: (0,1,0) (1,0,0) (0,0,1)", "thicknesses: nan nan 5 nan", "max: 1", "sample units: HU"]
    keys = ["modality:=DWMRI", "DWMRI_gradient_0000:=0 0 0", "DWMRI_gradient_0001:=1 0 0", "Segment0_Name:=liver"]
    by_hand("dwi.nrrd", (4, 4, 4, 2), *fields, *keys, "# a comment")
    latin = Path("dwi.nrrd").read_bytes().replace(b"# a comment", b"# a comment\nName:=caf\xe9")
    Path("dwi.nrrd").write_bytes(latin)

    def lines(name):
        return set(Path(name).read_bytes().split(b"\n\n")[0].decode("latin-1").splitlines())

    given = lines("dwi.nrrd")
    assert twinpath("eval", "a", "a=dwi.nrrd", "-o", "dwi.nrrd").stderr == ""
    assert lines("dwi.nrrd") == given
    assert given - lines(smooth("dwi.nrrd", "out.nhdr")) == {"max: 1"}
    assert "out.nrrd: sample units\n" in twinpath("eval", "a*2", "a=dwi.nrrd", "-o", "out.nrrd").stderr
    assert given - lines("out.nrrd") == {"max: 1", "sample units: HU"}
    twinpath("eval", "a*1j", "a=dwi.nrrd", "-o", "complex.nrrd")
    assert "thicknesses: NaN nan nan 5 nan" in lines("complex.nrrd")
    twinpath("eval", "imag(a)", "a=complex.nrrd", "-o", "back.nrrd")
    assert lines("back.nrrd") == lines("out.nrrd")
    assert_alike_in_itk("dwi.nrrd", "back.nrrd")

    note = twinpath("eval", "a", "a=dwi.nrrd", "-o", "out.nii").stderr
    assert all(name in note for name in ("measurement frame", "thicknesses", "DWMRI_gradient", "Segment0_Name"))
    assert nibabel.load("out.nii").header["descrip"] == b"head"
    assert "geometry" in twinpath("eval", "a", "a=dwi.nrrd", "-o", "out.npy").stderr


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("order", "<>")
def test_nifti_metadata_is_kept_or_named(kind, order):
    data = RANDOM.integers(0, 99, (4, 5, 6, 2), dtype="i2")
    image = kind(data, AFFINE, kind.header_class(endianness=order), dtype="i2")
    fields = {"intent_code": 3, "intent_p1": 12, "intent_name": "t", "cal_max": 99, "descrip": "hello", "toffset": 3}
    for field, value in {**fields, "dim_info": 57, "slice_code": 1, "slice_end": 5, "slice_duration": 0.05}.items():
        image.header[field] = value
    image.header.extensions += [nibabel.nifti1.Nifti1Extension(code, b"provenance") for code in (6, 4)]
    nibabel.save(image, "in.nii")

    def changed(name):
        given, found = nibabel.load("in.nii").header, nibabel.load(name).header
        assert found.extensions == given.extensions and len(found.extensions) == 2
        return {field for field in given if str(given[field].tolist()) != str(found[field].tolist())} - {
            "datatype",
            "bitpix",
        }

    assert changed(copy("in.nii", "out.nii.gz")) == changed(smooth("in.nii", "out.nii")) == set()
    assert_array_equal(nibabel.load("out.nii.gz").dataobj, data)
    assert "out.nii: intent\n" in twinpath("eval", "a > 3", "a=in.nii", "-o", "out.nii").stderr
    assert changed("out.nii") == {"intent_code", "intent_p1", "intent_name", "cal_max"}

    note = twinpath("eval", "a", "a=in.nii", "-o", "out.nrrd").stderr
    assert all(name in note for name in ("intent", "extensions", "slice timing", "dim_info", "cal_max"))
    back = nibabel.load(copy("out.nrrd", "back.nii")).header
    assert (back["descrip"], back["toffset"]) == (b"hello", 3)


@pytest.mark.parametrize(
    ("sizes", "fields"),
    [
        ((6, 5, 4), ["space dimension: 3", f"space directions: {STEPS}", ORIGIN]),
        ((6, 5, 4), ["space: scanner-xyz", f"space directions: {STEPS}", ORIGIN]),
        ((6, 5, 4), ["space: LAS", f"space directions: {STEPS}", ORIGIN]),
        ((6, 5, 4), ["spacings: 2 3 4"]),
        ((6, 5, 4), ["spacings: 2 3 4", "axis mins: 100 200 300", "centers: node node node"]),
        ((6, 5, 4), ["spacings: -2 3 4", "axis mins: 100 200 300"]),
        ((6, 5), ["space dimension: 2", "space directions: (1.2,1.6) (-2.4,1.8)", "space origin: (10,20)"]),
        ((3, 6, 5, 4), ["space: LPS", f"space directions: none {STEPS}", ORIGIN, "kinds: vector space space space"]),
        ((3, 6, 5, 4), ["space: LPS", f"space directions: none {STEPS}", ORIGIN, "kinds: RGB-color space space space"]),
        (
            (6, 5, 4, 3),
            [
                "space dimension: 4",
                "space directions: (2,0,0,0) (0,-3,0,0) (0,0,4,0) (0,0,0,2.5)",
                "space origin: (-10,-20,30,7)",
            ],
        ),
    ],
)
def test_itk_places_a_nrrd_file_and_its_copies_alike(sizes, fields):
    by_hand("in.nrrd", sizes, *fields)
    assert_alike_in_itk("in.nrrd", copy("in.nrrd", "out.nhdr"))
    assert_alike_in_itk("in.nrrd", copy("in.nrrd", "out.nii"))


@pytest.mark.parametrize(
    ("shape", "unit", "intent"),
    [((6, 5), "mm", 0), ((6, 5, 4), "micron", 0), ((6, 5, 4, 1, 3), "mm", 1007), ((6, 5, 4, 2, 3), "meter", 1007)],
)
def test_itk_places_a_nifti_file_and_its_copies_alike(shape, unit, intent):
    affine = AFFINE.copy()
    affine[2, 3] *= len(shape) > 2
    nifti("in.nii", RANDOM.random(shape, dtype="f4"), affine, (unit, "sec"), intent_code=intent)
    assert twinpath("eval", "a", "a=in.nii", "-o", "out.nrrd").stderr == ""
    assert_alike_in_itk("in.nii", "out.nrrd")
    assert_alike_in_itk("in.nii", copy("out.nrrd", "back.nii"))
    assert nibabel.load(smooth("in.nii", "out.nii.gz")).header["intent_code"] == intent


def test_an_image_off_the_first_plane_keeps_its_place():
    image = sitk.ReadImage(copy(nifti("in.nii", np.ones((6, 5), "f4")), "out.nrrd"))
    assert (image.GetSize(), image.GetOrigin()) == ((6, 5, 1), (-10, -20, 30))


@pytest.mark.parametrize(
    "fields",
    [
        ["kinds: space space time", "spacings: 0.5 0.5 40", 'units: "mm" "mm" "ms"'],
        ["spacings: 0.5 0.5 40", 'units: "mm" "mm" "ms"'],
        [
            "space dimension: 3",
            "kinds: space space time",
            "space directions: (0.5,0,0) (0,0.5,0) (0,0,40)",
            'space units: "mm" "mm" "ms"',
        ],
    ],
)
def test_time_is_not_z(fields):
    data = by_hand("film.nrrd", (6, 5, 3), *fields)
    image = nibabel.load(copy("film.nrrd", "film.nii"))
    assert (image.shape, image.header.get_zooms()) == ((6, 5, 1, 3), (0.5, 0.5, 1, 40))
    assert image.header.get_xyzt_units() == ("mm", "msec")
    for name in ("film.nrrd", "film.nii"):
        assert_allclose(nibabel.load(smooth(name, "out.nii")).dataobj[:, :, 0], gaussian_filter(data, [1, 1, 0]), 1e-5)


@pytest.mark.parametrize(
    ("fields", "spacing", "origin"),
    [
        (["spacings: 500 500 2", 'units: "um" "um" "mm"'], (0.5, 0.5, 2), (0, 0, 0)),
        (["spacings: 500 500 2", 'units: "nm" "nm" "microns"'], (5e-4, 5e-4, 2e-3), (0, 0, 0)),
        (
            ["space: LPS", f"space directions: {STEPS}", ORIGIN, 'space units: "cm" "cm" "m"'],
            (20, 30, 4e3),
            (100, 200, 3e4),
        ),
        (["axis mins: 0 0 0", "axis maxs: 12 12 12", "centers: cell node cell"], (2, 3, 3), (1, 0, 1.5)),
    ],
)
def test_lengths_stay_the_same(fields, spacing, origin):
    by_hand("in.nrrd", (6, 5, 4), *fields)
    image = sitk.ReadImage(copy("in.nrrd", "out.nii"))
    assert_allclose([image.GetSpacing(), image.GetOrigin()], [spacing, origin], 1e-6)
    assert twinpath("eval", "max(a - b)", "a=in.nrrd", "b=out.nii").stdout == "0.0\n"


def test_a_unit_with_no_code_is_named():
    by_hand("in.nrrd", (6, 5), "spacings: 2 3", 'units: "deg" "mm"')
    assert "units" in twinpath("eval", "a", "a=in.nrrd", "-o", "out.nii").stderr
