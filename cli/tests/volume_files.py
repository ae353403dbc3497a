"""Makes volume files, and runs the command at `TWINPATH_BINARY` on them."""

import os
import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal

BINARY = os.path.abspath(os.environ["TWINPATH_BINARY"])
RANDOM = np.random.default_rng(0)
LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
AFFINE = np.array([[-2.0, 0, 0, 10], [0, 3, 0, 20], [0, 0, 4, 30], [0, 0, 0, 1]])
STEPS, ORIGIN = "(2,0,0) (0,3,0) (0,0,4)", "space origin: (10,20,30)"


def twinpath(*arguments):
    done = subprocess.run([BINARY, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def stops(*arguments):
    """The message of a command that must fail, and touch nothing."""
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    done = subprocess.run([BINARY, *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before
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
