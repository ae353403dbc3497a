"""Holds the command at `TWINPATH_BINARY` against pynrrd, nibabel, SimpleITK and SciPy."""

import itertools
import json
import os
import struct
import subprocess
import sys
from pathlib import Path

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation

BINARY = os.path.abspath(os.environ["TWINPATH_BINARY"])
RANDOM = np.random.default_rng(0)
LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
AFFINE = np.array([[-2.0, 0, 0, 10], [0, 3, 0, 20], [0, 0, 4, 30], [0, 0, 0, 1]])
STEPS, ORIGIN = "(2,0,0) (0,3,0) (0,0,4)", "space origin: (10,20,30)"


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def twinpath(*arguments):
    done = subprocess.run([BINARY, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def stops(*arguments):
    """The message of a command that must fail, and touch nothing."""
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = subprocess.run([BINARY, *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    return done.stderr


def smooth(source, target, *flags):
    twinpath("volume", "gaussian", source, "--sigma", "1", "-o", target, *flags)
    return target


def by_hand(name, sizes, *fields):
    """Writes a NRRD file of floats, and gives them with the fastest axis first."""
    data = RANDOM.random(sizes[::-1], dtype="f4")
    start = ["NRRD0005", "type: float", f"dimension: {len(sizes)}", "sizes: " + " ".join(map(str, sizes))]
    lines = [*start, *fields, f"endian: {sys.byteorder}", "encoding: raw", "", ""]
    Path(name).write_bytes("\n".join(lines).encode() + data.tobytes())
    return data.T


def nifti(name, data, affine=AFFINE, units=(None, None), kind=nibabel.Nifti1Image, **fields):
    image = kind(data, affine, dtype=data.dtype)
    image.header.set_xyzt_units(*units)
    for field, value in fields.items():
        image.header[field] = value
    nibabel.save(image, name)
    return name


def assert_alike_in_itk(first, second):
    a, b = sitk.ReadImage(first), sitk.ReadImage(second)
    assert (a.GetSize(), a.GetNumberOfComponentsPerPixel()) == (b.GetSize(), b.GetNumberOfComponentsPerPixel())
    assert_array_equal(sitk.GetArrayViewFromImage(a), sitk.GetArrayViewFromImage(b))
    for part in (sitk.Image.GetOrigin, sitk.Image.GetSpacing, sitk.Image.GetDirection):
        assert_allclose(part(a), part(b), atol=1e-5, rtol=1e-6)


def copy(source, target, *flags):
    twinpath("eval", "a", f"a={source}", "-o", target, *flags)
    return target


def affine_of(header):
    affine = np.eye(4)
    affine[:3] = np.column_stack([*header["space directions"][:3], header["space origin"]])
    return affine


def affines():
    """Random rotations and the half turns, each also mirrored."""
    turns = [Rotation.from_rotvec(RANDOM.normal(size=3)).as_matrix() for _ in range(3)]
    turns += [np.diag(signs) for signs in ([1, 1, 1], [-1, -1, 1], [1, -1, -1], [-1, 1, -1])]
    matrices = (turn * [0.5, 1.25, z] for turn in turns for z in (3, -3))
    return [np.block([[matrix, RANDOM.normal(0, 99, (3, 1))], [0, 0, 0, 1]]) for matrix in matrices]


def test_nrrd_forms():
    encodings = [("raw", "raw"), ("gzip", "gzip"), ("ascii", "text")]
    for dtype, (theirs, ours), name in itertools.product(
        ["i1", ">u2", "<i8", ">f4", "<f8"], encodings, ["nrrd", "nhdr"]
    ):
        data = RANDOM.uniform(0, 100, (5, 4, 3)).astype(dtype)
        nrrd.write(f"in.{name}", data, {"encoding": theirs, "spacings": [0.1, 2, 3]})
        back, header = nrrd.read(copy(f"in.{name}", f"out.{name}", "--nrrd-encoding", ours))
        assert_array_equal(back, data)
        assert (header["encoding"], list(header["spacings"])) == (theirs, [0.1, 2, 3])


def test_nrrd_to_nifti():
    data = RANDOM.random((5, 4, 3), dtype="f4")
    for affine in affines():
        placement = {"space": "LPS", "space directions": affine[:3, :3].T, "space origin": affine[:3, 3]}
        nrrd.write("in.nrrd", data, placement)
        assert_allclose(affine_of(nrrd.read(copy("in.nrrd", "out.nrrd"))[1]), affine, atol=1e-12)
        image = nibabel.load(copy("in.nrrd", "out.nii.gz"))
        assert_array_equal(image.dataobj, data)
        for form, code in (image.get_sform(coded=True), image.get_qform(coded=True)):
            assert code == 1
            assert_allclose(form, LPS_TO_RAS @ affine, atol=1e-4)


def test_nifti_to_both():
    data = RANDOM.integers(-999, 999, (5, 4, 3, 2), dtype="i2")
    for affine, (order, sform_code, name) in itertools.product(affines(), [("<", 0, "in.nii"), (">", 4, "in.nii.gz")]):
        image = nibabel.Nifti1Image(data, None, nibabel.Nifti1Header(endianness=order), dtype="i2")
        image.set_qform(affine, 1)
        image.set_sform(LPS_TO_RAS @ affine, sform_code)
        image.header.set_xyzt_units("mm", "msec")
        image.header["pixdim"][4] = 750
        nibabel.save(image, name)
        given, same = nibabel.load(name), nibabel.load(copy(name, "out.nii"))
        for field in ("qform_code", "sform_code", "pixdim", "xyzt_units", "srow_x", "quatern_c", "qoffset_z"):
            assert_array_equal(same.header[field], given.header[field])
        back, header = nrrd.read(copy(name, "out.nrrd"))
        assert_array_equal(back, data)
        assert header["space"] == "right-anterior-superior"
        assert_allclose(affine_of(header), given.affine, atol=1e-4)
        again = nibabel.load(copy("out.nrrd", "out.nii"))
        assert_allclose(again.affine, given.affine, atol=1e-4)
        assert (again.header.get_zooms()[3], again.header.get_xyzt_units()) == (750, ("mm", "msec"))


def test_complex_numbers():
    data = RANDOM.random((5, 4, 6), dtype="f4").view("c8")
    nibabel.save(nibabel.Nifti1Image(data, np.eye(4), nibabel.Nifti1Header(endianness=">"), dtype="c8"), "in.nii")
    parts, header = nrrd.read(copy("in.nii", "out.nrrd"))
    assert header["kinds"][0] == "complex"
    assert_array_equal(parts[0] + 1j * parts[1], data)
    assert_array_equal(nibabel.load(copy("out.nrrd", "out.nii")).dataobj, data)


def test_gaussians():
    for shape, sigma, (dtype, error) in itertools.product(
        [(23, 31, 37), (2, 1, 5), (9, 150), (2, 6, 7, 8)], [0.1, 0.63, 2, 11.5], [("f4", 1e-6), ("f8", 1e-14)]
    ):
        data = RANDOM.random(shape).astype(dtype)
        np.save("in.npy", data)
        twinpath("volume", "gaussian", "in.npy", "--sigma", str(sigma), "-o", "out.npy")
        assert_allclose(np.load("out.npy"), gaussian_filter(data, [0, *[sigma] * 3][-len(shape) :]), atol=error, rtol=0)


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


def test_a_series_may_be_the_fastest_axis():
    data = by_hand(
        "in.nrrd", (3, 9, 8, 7), "space: LPS", f"space directions: none {STEPS}", "kinds: list domain domain domain"
    )
    expected = gaussian_filter(data, [0, 1, 1, 1])
    assert_allclose(nrrd.read(smooth("in.nrrd", "out.nrrd"))[0], expected, 1e-5)
    assert_allclose(nibabel.load(smooth("in.nrrd", "out.nii")).dataobj, np.moveaxis(expected, 0, 3), 1e-5)
    twinpath("volume", "lowpass", "in.nrrd", "--cutoff", "0", "-o", "out.nrrd")
    assert_allclose(nrrd.read("out.nrrd")[0][:, 1, 2, 3], data.mean(axis=(1, 2, 3)), 1e-5)
    twinpath("volume", "slice", "in.nrrd", "--frame", "2", "--index", "4", "--window", "0,1", "-o", "out.png")
    assert_allclose(sitk.GetArrayFromImage(sitk.ReadImage("out.png"))[::3], 255 * data[2, :, ::2, 4].T, atol=0.51)


def test_other_forms_are_read():
    data = RANDOM.integers(0, 999, (6, 5, 4), dtype="i2")
    whole = Path(nifti("plain.nii", data)).read_bytes()
    for name, flags in [("348.nii", whole[348:352]), ("no-flags.nii", b"")]:
        Path(name).write_bytes(whole[:108] + struct.pack("f", 348) + whole[112:348] + flags + whole[352:])
    Path("padded.nii").write_bytes(whole + bytes(16))
    nifti("two.nii.gz", data, kind=nibabel.Nifti2Image)
    nifti("pair.hdr", data, kind=nibabel.Nifti1Pair)
    nifti("packed.img.gz", data, kind=nibabel.Nifti2Pair)
    for name in ("348.nii", "no-flags.nii", "padded.nii", "two.nii.gz", "pair.hdr", "pair.img", "packed.hdr.gz"):
        image = nibabel.load(copy(name, "out.nii"))
        assert_array_equal(image.dataobj, data)
        assert_array_equal(image.affine, AFFINE)
    nibabel.save(nibabel.AnalyzeImage(data, AFFINE), "analyze.img")
    assert json.loads(twinpath("stats", "analyze.hdr", "--json").stdout)["spacing"] == [4, 3, 2]
    nrrd.write("in.nrrd", data, {"encoding": "bzip2"})
    for name in ("analyze.hdr", "in.nrrd"):
        assert_array_equal(nrrd.read(copy(name, "out.nrrd", "--nrrd-encoding", "bzip2"))[0], data)
    sitk.WriteImage(sitk.GetImageFromArray(RANDOM.integers(0, 255, (4, 5, 6, 3), dtype="u1")), "vectors.nrrd")
    Path("rgb.nrrd").write_bytes(Path("vectors.nrrd").read_bytes().replace(b"vector", b"RGB-color"))
    assert nibabel.load(copy("rgb.nrrd", "rgb.nii")).header["datatype"] == 128
    assert_alike_in_itk("rgb.nrrd", "rgb.nii")
    assert_alike_in_itk("rgb.nrrd", copy("rgb.nii", "back.nrrd"))


def test_data_must_fit_its_header():
    data = RANDOM.random((6, 5, 4), dtype="f4")
    nrrd.write("in.nhdr", data, {"encoding": "raw"})
    nifti("in.img", data, kind=nibabel.Nifti1Pair)
    for header, raw in [("in.nhdr", Path("in.raw")), ("in.hdr", Path("in.img"))]:
        raw.write_bytes(bytes(352) + raw.read_bytes())
        message = stops("eval", "a", f"a={header}", "-o", "out.npy")
        assert "480 bytes" in message and "holds 832" in message
    Path("in.nhdr").write_text(Path("in.nhdr").read_text().replace("encoding", "byte skip: -1\nencoding"))
    assert_array_equal(np.load(copy("in.nhdr", "out.npy")).T, data)


def test_a_header_touches_only_its_own_data():
    by_hand("in.nrrd", (3,))
    Path("scan.raw").write_text("another's")
    assert "scan.raw" in stops("eval", "a", "a=in.nrrd", "-o", "scan.nhdr")
    Path("scan.raw").unlink()
    copy(copy("in.nrrd", "scan.nhdr"), "scan.nhdr")
    Path("scan.nhdr").write_text(Path("scan.nhdr").read_text().replace("scan.raw", "../scan.raw"))
    os.renames("scan.nhdr", "below/scan.nhdr")
    os.chdir("below")
    assert "--allow-outside-data" in stops("stats", "scan.nhdr")
    twinpath("stats", "scan.nhdr", "--allow-outside-data")


def test_nifti_gets_64_bits_only_where_it_needs_them():
    data = np.array([[[0, 65535]]], "u2")
    nifti("in.nii", data)
    for expression, dtype in [("a - 1024", "i4"), ("a * 32768", "i4"), ("a * 32769", "i8"), ("a * -32769", "i8")]:
        twinpath("eval", expression, "a=in.nii", "-o", "out.nii")
        assert nibabel.load("out.nii").get_data_dtype() == dtype
        assert_array_equal(nibabel.load("out.nii").dataobj, eval(expression, {"a": data.astype("i8")}))
    assert nibabel.load(copy(nifti("in.nii", data.astype("i8")), "out.nii")).get_data_dtype() == "i8"


def test_a_picture_has_true_proportions():
    for spacings, axis, size in [("1 1 3", "z", (6, 5)), ("1 1 3", "y", (6, 12)), ("1e-9 1 1", "z", (1, 8192))]:
        by_hand("in.nrrd", (6, 5, 4), f"spacings: {spacings}")
        twinpath("volume", "slice", "in.nrrd", "--axis", axis, "-o", "out.png")
        assert sitk.ReadImage("out.png").GetSize() == size


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's count of a process's memory")
def test_the_memory_limit_holds_for_a_whole_gaussian():
    def peak(name, *flags):
        """In MiB. A fresh parent, because a child's count starts at its parent's."""
        script = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
        script += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
        command = [BINARY, "volume", "gaussian", "in.nii", "--sigma", "1", "--backend", "cpu", "--threads", "2"]
        return int(subprocess.check_output([sys.executable, "-c", script, *command, "-o", name, *flags])) / 1024

    nifti("in.nii", np.zeros((8, 8, 8), "u1"))
    idle = peak("whole.npy")
    nifti("in.nii", RANDOM.integers(0, 255, (128, 128, 600), dtype="u1"))
    assert peak("parts.npy", "--memory-limit", "8MiB") < idle + 12 and peak("whole.npy") > idle + 50
    assert Path("parts.npy").read_bytes() == Path("whole.npy").read_bytes()
    assert "memory limit" in stops(
        "volume", "gaussian", "in.nii", "--sigma", "1", "--memory-limit", "1MiB", "-o", "in.nii"
    )
