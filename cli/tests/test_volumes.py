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
from volume_files import (
    AFFINE,
    BINARY,
    LPS_TO_RAS,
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
