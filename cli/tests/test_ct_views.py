"""Views and geometries as scanners and people save them."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scans import arguments, geometry, reconstruct
from volume_files import RANDOM, stops, twinpath

VIEWS = RANDOM.integers(1, 256, (12, 7, 10)).astype("u1")
SMALL = {"shape": (3, 5, 6)}
# Index i shows the grey 255 - i.
PALETTE = np.arange(255, -1, -1, dtype="u1")


@pytest.fixture
def expected():
    geometry(step_degrees=30, centre=None)
    return reconstruct(VIEWS, "--flat", "255", **SMALL)


def with_palette(path, view):
    image = Image.fromarray(255 - view)
    image.putpalette(PALETTE.repeat(3))
    image.save(path)


def tiff(dtype, **options):
    return lambda path, view: tifffile.imwrite(path, view.astype(dtype), **options)


def tiff_with_palette(**options):
    return lambda path, view: tifffile.imwrite(path, 255 - view, colormap=[PALETTE.astype("u2") * 257] * 3, **options)


def picture(mode, **options):
    return lambda path, view: Image.fromarray(view).convert(mode).save(path, **options)


def folder(extension="png", save=lambda path, view: Image.fromarray(view).save(path)):
    Path("scan").mkdir()
    for index, view in enumerate(VIEWS):
        save(f"scan/view{index}.{extension}", view)
    return "scan"


@pytest.mark.parametrize(
    ("extension", "save"),
    [
        *(("PNG", picture(mode)) for mode in ("L", "LA", "RGB", "RGBA", "I;16")),
        ("png", with_palette),
        ("tif", with_palette),
        ("tif", tiff_with_palette(byteorder=">")),
        ("tif", tiff_with_palette(bigtiff=True, compression="zlib")),
        *(("tif", picture(mode, compression="tiff_lzw")) for mode in ("L", "LA", "RGB", "F")),
        *(("tiff", tiff(dtype)) for dtype in ("u2", "i2", "u4", "f2", "f8")),
        ("TIF", tiff("u2", byteorder=">", compression="zlib", predictor=True, tile=(16, 16))),
    ],
)
def test_a_folder_of_pictures(expected, extension, save):
    folder(extension, save)
    for other in ["scan/._view0.png", "scan/scan.log"]:
        Path(other).write_text("no view")
    assert_array_equal(reconstruct("scan", "--flat", "255", **SMALL), expected)


def test_stacks_and_arrays(expected):
    tifffile.imwrite("imagej.tif", VIEWS.astype("u2"), imagej=True)
    with tifffile.TiffWriter("previews.tif", bigtiff=True) as stack:
        for view in VIEWS:
            stack.write(view)
            stack.write(view[::2, ::2], subfiletype=1)
    np.save("fortran.npy", np.asfortranarray(VIEWS.astype(">f8")))
    twinpath("eval", "a", "a=views.npy", "-o", "views.nii.gz")
    for views in ["imagej.tif", "previews.tif", "fortran.npy", "views.nii.gz"]:
        for limit in ["1GiB", "12KiB"]:
            assert_array_equal(reconstruct(views, "--flat", "255", "--memory-limit", limit, **SMALL), expected)


def test_a_geometry_from_windows(expected):
    text = "# Größe\n" + Path("g.toml").read_text()
    for encoding in ["utf-8-sig", "utf-16", "cp1252"]:
        Path("g.toml").write_text(text, encoding, newline="\r\n")
        assert_array_equal(reconstruct("views.npy", "--flat", "255", **SMALL), expected)


def test_flat_and_dark_fields(expected):
    gain, dark = RANDOM.integers(2, 9, VIEWS.shape[1:]), RANDOM.integers(5, 50, VIEWS.shape[1:])
    folder("tif", lambda path, view: tifffile.imwrite(path, (view * gain + dark).astype("u2")))
    tifffile.imwrite("scan/flat.tif", np.array([250 * gain + dark, 260 * gain + dark], "u2"))
    np.save("dark.npy", dark)
    assert_allclose(reconstruct("scan", "--flat", "scan/flat.tif", "--dark", "dark.npy", **SMALL), expected, atol=1e-6)
    assert_allclose(reconstruct(-np.log(VIEWS / 255), **SMALL), expected, atol=1e-6)
    assert_array_equal(reconstruct(VIEWS - 300.0, "--flat", "-45", "--dark", "-300", **SMALL), expected)
    assert "flat.tif is not named like the 12 views from view0.tif on" in stops(*arguments("scan", "--flat", "9"))
    assert "the dark field is 7×10, but a view is 7×9" in fails(VIEWS[..., 1:], "--flat", "99", "--dark", "dark.npy")
    assert "they average 5 and 9" in fails(VIEWS, "--flat", "5", "--dark", "9")
    assert "the flat field must be finite, but holds NaN" in fails(VIEWS, "--flat", "nan")
    assert "needs some of the columns 0 to 9" in fails(VIEWS, "--flat-columns", "8-10")


def fails(views, *flags):
    np.save("views.npy", views)
    return stops(*arguments("views.npy", *flags, **SMALL))


def test_dead_pixels_leave_the_volume_finite(expected):
    views, flat = VIEWS.astype("f4"), np.full(VIEWS.shape[1:], 255.0)
    views[1, 3, 4], views[2, 3, 5], flat[3, 6], flat[3, 2] = 0, -7, 0, -1
    np.save("flat.npy", flat)
    assert np.isfinite(reconstruct(views, "--flat", "flat.npy", **SMALL)).all()
    views[5, 3, 4] = np.inf
    for flags in [[], ["--method", "cgls"]]:
        assert "view 5 has the line integral inf in row 3 and column 4" in fails(views, *flags)
    assert "intensities need --flat" in twinpath(*arguments(folder(), **SMALL)).stderr


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: Image.fromarray(VIEWS[0, 1:]).save(path), "view0.png has 6×10 pixels of 8-bit integers, but"),
        (lambda path: Image.fromarray(VIEWS[0].astype("u2")).save(path), "view0.png has 7×10 pixels of 16-bit"),
        (lambda path: Image.fromarray(VIEWS[:3].transpose(1, 2, 0)).save(path), "view0.png: it has the colour"),
        (lambda path: path.write_bytes(path.read_bytes()[:80]), "cannot read scan/view0.png"),
        (lambda path: path.write_bytes(b""), "cannot read scan/view0.png"),
    ],
)
def test_a_bad_view_is_named(expected, spoil, message):
    spoil(Path(folder(), "view0.png"))
    assert message in stops(*arguments("scan", "--flat", "255", **SMALL))


def test_what_holds_no_views(expected):
    Path("empty").mkdir()
    assert "cannot read empty: it holds no TIFF or PNG files" in stops(*arguments("empty"))
    assert "but views have [view, row, column]" in fails(VIEWS.ravel())
    assert "but views are real" in fails(VIEWS * 1j)
    assert "may be empty" in fails(VIEWS[:0])
