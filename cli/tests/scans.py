"""Scans of balls, computed from the geometry's definition alone."""

from pathlib import Path

import numpy as np
from volume_files import twinpath

# The centre as x, y and z, the radius and the density. No turn or mirror image of them is alike.
BALLS = [((0, 0, 0), 20, 1.0), ((9, 3, 6), 5, 1.0), ((-4, 10, -5), 4, -0.5)]
ORBIT = {"source_to_axis": 300.0, "source_to_detector": 450.0, "pixel": [1.2, 1.0], "centre": [30.2, 41.7]}
DETECTOR, SHAPE = (60, 84), (33, 45, 47)


def geometry(name="g.toml", **keys):
    keys = {key: value for key, value in (ORBIT | keys).items() if value is not None}
    Path(name).write_text("".join(f"{key} = {value}\n" for key, value in keys.items()))
    return name


def matrices(degrees, centre=ORBIT["centre"]):
    angles, (rows, columns) = np.radians(degrees), ORBIT["source_to_detector"] / np.array(ORBIT["pixel"])
    zeros, cos, sin = np.zeros_like(angles), np.cos(angles), np.sin(angles)
    depth = np.stack([-sin, cos, zeros, zeros + ORBIT["source_to_axis"]], -1)
    column = columns * np.stack([cos, sin, zeros, zeros], -1) + centre[1] * depth
    return np.stack([column, rows * np.array([0, 0, 1, 0]) + centre[0] * depth, depth], 1)


def line_integrals(all_matrices, detector=DETECTOR, balls=BALLS):
    rows, columns = np.indices(detector)
    views = np.zeros((len(all_matrices), *detector), "f4")
    for view, matrix in zip(views, all_matrices, strict=True):
        inverse = np.linalg.inv(matrix[:, :3])
        rays = np.stack([columns, rows, np.ones(detector)], -1) @ inverse.T
        rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
        for centre, radius, density in balls:
            miss = np.linalg.norm(np.cross(rays, centre + inverse @ matrix[:, 3]), axis=-1)
            view += 2 * density * np.sqrt(np.maximum(radius**2 - miss**2, 0))
    return views


def phantom(shape=SHAPE, spacing=1.0):
    """Each voxel's density, and its distance from the nearest surface."""
    points = (np.moveaxis(np.indices(shape), 0, -1) - (np.array(shape) - 1) / 2) * spacing
    beyond = np.array([np.linalg.norm(points[..., ::-1] - centre, axis=-1) - radius for centre, radius, _ in BALLS])
    return np.tensordot([density for *_, density in BALLS], beyond < 0, 1), np.abs(beyond).min(0)


def assert_is_the_phantom(volume):
    """A circle never sees the planes that touch a small ball from above or below, so single voxels may be 5% off."""
    densities, clearance = phantom()
    for density in (1, 2, 0.5):
        inside = volume[(densities == density) & (clearance > 2.5)]
        assert abs(inside.mean() / density - 1) < 0.003 and inside.std() < 0.01


def arguments(views, *flags, shape=SHAPE, spacing="1", output="out.npy"):
    sizes = ["--shape", ",".join(map(str, shape)), "--spacing", spacing]
    return ["ct", "reconstruct", str(views), "--geometry", "g.toml", *sizes, "-o", output, *flags]


def reconstruct(views, *flags, **sizes):
    if isinstance(views, np.ndarray):
        np.save("views.npy", views)
        views = "views.npy"
    twinpath(*arguments(views, *flags, **sizes))
    return np.load("out.npy")
