"""`twinpath ct`, against phantoms and a measured scan."""

import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from scans import (
    BALLS,
    DETECTOR,
    SHAPE,
    arguments,
    assert_is_the_phantom,
    geometry,
    line_integrals,
    matrices,
    phantom,
    reconstruct,
)
from scipy.spatial.transform import Rotation
from volume_files import RANDOM, stops, twinpath

CIRCLE = 2.0 * np.arange(180)


@pytest.mark.parametrize(("step", "count"), [(2, 180), (-2, 180), (1, 192), (-1, 192), (2, 181), (2.1, 200)])
def test_scale_place_and_handedness(step, count):
    geometry(step_degrees=step)
    assert_is_the_phantom(reconstruct(line_integrals(matrices(step * np.arange(count)))))


@pytest.mark.parametrize("name", ["shepp-logan", "hann"])
def test_a_smoother_filter_keeps_the_values_and_less_noise(name):
    geometry(step_degrees=2)
    assert_is_the_phantom(reconstruct(line_integrals(matrices(CIRCLE)), "--filter", name))
    noise = RANDOM.normal(size=(180, *DETECTOR))
    assert reconstruct(noise, "--filter", name).std() < 0.9 * reconstruct(noise).std()


@pytest.mark.parametrize("arc", [360, 200])
def test_angles_may_be_uneven_and_in_any_order(arc):
    even = np.linspace(0, 1, 240, endpoint=arc < 360)
    angles = RANDOM.permutation(250 + arc * (even + 0.08 * np.sin(2 * np.pi * even)))
    geometry(angles_degrees=angles.tolist())
    assert_is_the_phantom(reconstruct(line_integrals(matrices(angles))))


@pytest.mark.parametrize("column", [9.0, 39.5])
def test_a_detector_may_see_only_one_side(column):
    geometry(step_degrees=2, centre=[30.2, column])
    assert_is_the_phantom(reconstruct(line_integrals(matrices(CIRCLE, [30.2, column]), (60, 50))))


@pytest.mark.parametrize("pose", ["as an orbit", "mirrored", "turned"])
def test_matrices_of_any_scale_and_sign(pose):
    given, detector = matrices(np.arange(200.0)), DETECTOR
    if pose == "mirrored":
        given[:, 0] = (DETECTOR[1] - 1) * given[:, 2] - given[:, 0]
    elif pose == "turned":
        given, detector = given[:, [1, 0, 2]], DETECTOR[::-1]
    Path("scan").mkdir()
    np.save("scan/m.npy", given * RANDOM.choice([-1e9, -1, 1e-7, 3], (200, 1, 1)))
    Path("scan/g.toml").write_text('matrices = "m.npy"')
    np.save("views.npy", line_integrals(given, detector))
    twinpath(*[word.replace("g.toml", "scan/g.toml") for word in arguments("views.npy")])
    assert_is_the_phantom(np.load("out.npy"))


@pytest.mark.parametrize("degrees", [CIRCLE, np.arange(192), -np.arange(192)])
@pytest.mark.parametrize(("turn", "shift"), [([0, 0, 0], [0, 0, 0]), ([1, 0.4, 0.2], [2, -1, 1])])
def test_a_ball_is_right_in_every_voxel_round_any_axis(degrees, turn, shift):
    moved = np.eye(4)
    moved[:3] = np.column_stack([Rotation.from_rotvec(turn).as_matrix(), shift])
    np.save("m.npy", matrices(degrees) @ moved)
    Path("g.toml").write_text('matrices = "m.npy"')
    volume, (densities, clearance) = reconstruct(line_integrals(np.load("m.npy"), balls=BALLS[:1])), phantom()
    assert_allclose(volume[(densities > 0) & (clearance > 2.5)], 1, 0.01)


@pytest.mark.parametrize("output", ["out.nrrd", "out.nii.gz"])
def test_the_output_is_centred_and_projects_to_its_views(output):
    views = line_integrals(matrices(CIRCLE))
    np.save("views.npy", views)
    geometry(step_degrees=2)
    twinpath(*arguments("views.npy", shape=(31, 45, 61), spacing="1.5,1,0.75", output=output))
    image = sitk.ReadImage(output)
    assert_allclose([image.GetSpacing(), image.GetOrigin()], [(0.75, 1, 1.5), (-22.5, -22, -22.5)])
    assert image[image.TransformPhysicalPointToIndex((9, 3, 6))] == pytest.approx(2, abs=0.03)
    twinpath("ct", "project", output, "--geometry", "g.toml", "--views", "9", "--detector", "60,84", "-o", "again.npy")
    assert np.linalg.norm(np.load("again.npy") - views[:9]) < 0.03 * np.linalg.norm(views[:9])


@pytest.mark.parametrize(("method", "iterations"), [("sirt", 25), ("cgls", 7)])
def test_iterations_show_a_residual_that_falls(method, iterations):
    views, shape = line_integrals(matrices(9.0 * np.arange(40)))[:, ::2, ::2], (22, 22, 22)
    np.save("views.npy", views)
    geometry(step_degrees=9, pixel=[2.4, 2.0], centre=[15.1, 20.85])
    flags = "--method", method, "--iterations", str(iterations)
    told = twinpath(*arguments("views.npy", *flags, shape=shape, spacing="2")).stderr
    residuals = [float(found) for found in re.findall(r"iteration \d+: residual (\S+)", told)]
    assert len(residuals) == iterations and (np.diff(residuals) < 0).all()
    densities, clearance = phantom(shape, 2)
    assert np.load("out.npy")[(densities == 1) & (clearance > 3)].mean() == pytest.approx(1, abs=0.03)
    project = "--geometry g.toml --views 40 --detector 30,42 --spacing 2 -o again.npy"
    twinpath("ct", "project", "out.npy", *project.split())
    assert np.linalg.norm(np.load("again.npy") - views) / np.linalg.norm(views) == pytest.approx(residuals[-1], 1e-3)


@pytest.mark.parametrize("flags", [[], ["--method", "sirt", "--iterations", "2"], ["--method=cgls", "--iterations=2"]])
def test_slabs_and_batches_change_no_bit(flags):
    geometry(step_degrees=10)
    # Planes at both ends lie outside every view.
    views, sizes = RANDOM.random((36, 24, 84), "f4"), {"shape": (61, 45, 47), "spacing": "2,1,1"}
    whole = reconstruct(views, *flags, **sizes)
    assert whole[14:26].any()
    for limit in ["900KiB", "140KiB"]:
        assert_array_equal(reconstruct(views, *flags, "--memory-limit", limit, **sizes).view("u4"), whole.view("u4"))
    assert "one plane and one view need" in stops(*arguments("views.npy", *flags, "--memory-limit", "24KiB", **sizes))


def test_the_measured_scan():
    folder = Path(os.environ.get("TWINPATH_DATA") or pytest.skip("TWINPATH_DATA is not set")) / "ct"
    geometry(source_to_axis=500, source_to_detector=500, pixel=1, centre=[74.5, 75.1], step_degrees=0.6)
    volume = reconstruct(folder / "bones", "--flat-columns", "2-7,142-147", shape=(61, 128, 128))
    is_seen = np.hypot(*(np.indices((128, 128)) - 63.5)) < 72
    for plane, exact in zip(volume[[8, 30, 60]], np.load(folder / "bones-slices.npy"), strict=True):
        assert np.linalg.norm((plane - exact)[is_seen]) < 1e-4 * np.linalg.norm(exact[is_seen])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"step_degrees": 4.5}, "an arc of 180° or more, but the views cover 175.50°"),
        ({"step_degrees": 0}, "the sources lie on one line"),
        ({"angles_degrees": [*range(0, 40, 2), *range(180, 220, 2)]}, "142.0° beside view"),
        ({"angles_degrees": [0, 90]}, "there are 40 views, but the scan's geometry has 2 angles"),
        ({}, "g.toml: a scan's geometry needs step_degrees or angles_degrees"),
        ({"step_degrees": 9, "center": [1, 2]}, 'g.toml: a scan\'s geometry has no key "center"'),
        ({"step_degrees": 9, "pixel": None}, "g.toml: the scan's geometry lacks pixel"),
        ({"step_degrees": 9, "pixel": [1, 2, 3]}, "pixel must be a number or [row, column], not [1, 2, 3]"),
        ({"step_degrees": 9, "pixel": '"1"'}, "pixel takes numbers"),
        ({"step_degrees": 9, "pixel": "0,4"}, "line 3"),
        ({"step_degrees": "nan"}, "step_degrees must be finite, not NaN"),
        ({"step_degrees": 9, "source_to_axis": -1}, "source_to_axis must be positive and finite, not -1"),
        ({"step_degrees": 9, "source_to_axis": 20}, "the source of view 0, at (0, -20, 0), is inside the volume"),
        ({"step_degrees": 9, "centre": [3, 90]}, "the axis of rotation falls outside the 84 columns"),
        ({"matrices": '"m.npy"'}, "so leave out centre"),
    ],
)
def test_a_bad_geometry_is_named(keys, message):
    np.save("views.npy", np.zeros((40, *DETECTOR), "f4"))
    np.save("m.npy", matrices(CIRCLE[:40]))
    geometry(**keys)
    assert message in stops(*arguments("views.npy"))


def test_bad_matrices_are_named():
    np.save("views.npy", np.zeros((180, *DETECTOR), "f4"))
    Path("g.toml").write_text("matrices = 'm.npy'")
    singular, helix = matrices(CIRCLE), matrices(CIRCLE)
    singular[7, 1] = 2 * singular[7, 0]
    helix[..., 3] += helix[..., 2] * 2 * CIRCLE[:, None]
    for given, message in [
        (singular, "the matrix of view 7 is singular"),
        (singular[:, :, :3], "the shape [views, 3, 4], not [180, 3, 3]"),
        (helix, "FDK needs sources in one plane"),
    ]:
        np.save("m.npy", given)
        assert message in stops(*arguments("views.npy"))


def test_a_scan_that_lacks_its_fan_is_told():
    np.save("views.npy", np.zeros((182, *DETECTOR), "f4"))
    geometry(step_degrees=1)
    assert "the views cover 181.0°" in twinpath(*arguments("views.npy")).stderr
    assert np.load("out.npy").shape == SHAPE


@pytest.mark.skipif(sys.platform != "linux", reason="only there is the free space known")
def test_a_volume_that_no_disk_holds_stops_at_once():
    np.save("views.npy", np.zeros((4, *DETECTOR), "f4"))
    geometry(step_degrees=90)
    assert "takes 128 TiB, and the disk has" in stops(*arguments("views.npy", shape=(32768,) * 3, spacing="1e-3"))
