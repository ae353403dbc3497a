"""The peers of `src/rows/images.rs` and `src/rows/ct.rs`."""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from . import Peer, time_calls
from .cpu import random

MATRIX = [[0.9, 0.2, -0.1, 0.0], [-0.2, 1.1, 0.1, 0.0], [0.1, -0.1, 1.0, 0.25]]
Filter = Callable[[Any, Any, Any, Any], object]
FILTERS: dict[str, Filter] = {
    "median": lambda ndimage, x, weights, matrix: ndimage.median_filter(x, 3),
    "convolve": lambda ndimage, x, weights, matrix: ndimage.convolve(x, weights),
    "affine": lambda ndimage, x, weights, matrix: ndimage.affine_transform(x, matrix, order=1),
}


def scipy_time(apply: Filter) -> float:
    from scipy import ndimage

    return time_calls(partial(apply, ndimage, random(128, 128, 128), random(5, 5, 5), MATRIX))


def cupyx_time(apply: Filter) -> float:
    import cupy
    from cupyx.scipy import ndimage

    x, weights = (cupy.random.random((side,) * 3, dtype="f4") for side in (256, 5))
    return time_calls(partial(apply, ndimage, x, weights, cupy.asarray(MATRIX)), cupy.cuda.Device().synchronize)


def rtk_bones() -> float:
    """From line integrals in memory, so it does less than twinpath's side. The faster of two runs."""
    import itk
    import numpy
    from itk import RTK

    folder = Path(os.environ["TWINPATH_DATA"]) / "ct"
    views = numpy.stack(
        [itk.array_from_image(itk.imread(path, itk.F)) for path in sorted((folder / "bones").iterdir())]
    )
    air = views[..., numpy.r_[2:8, 142:148]].mean(2, keepdims=True)
    projections = itk.image_from_array(-numpy.log(numpy.maximum(views / air, 1e-6)).astype("f4"))
    projections.SetOrigin([-75.1, -74.5, 0])
    geometry = RTK.ThreeDCircularProjectionGeometry.New()
    for view in range(len(views)):
        geometry.AddProjection(500, 500, 0.6 * view)

    def reconstruct() -> float:
        image, start = itk.Image[itk.F, 3], time.perf_counter()
        empty = RTK.ConstantImageSource[image].New(Origin=[-63.5] * 3, Spacing=[1] * 3, Size=[128] * 3, Constant=0)
        parker = RTK.ParkerShortScanImageFilter[image].New(Input=projections, Geometry=geometry, InPlace=False)
        fdk = RTK.FDKConeBeamReconstructionFilter[image].New(Geometry=geometry)
        fdk.SetInput(0, empty.GetOutput())
        fdk.SetInput(1, parker.GetOutput())
        fdk.Update()
        seconds = time.perf_counter() - start
        # RTK turns round y, and its z points at the source.
        plane = itk.array_from_image(fdk.GetOutput())[::-1, 63:65].mean(1)[20:108, 20:108]
        exact = numpy.load(folder / "bones-slices.npy")[1, 20:108, 20:108]
        if numpy.linalg.norm(plane - exact) > 0.02 * numpy.linalg.norm(exact):
            raise RuntimeError("RTK gave another volume")
        return seconds

    return min(reconstruct(), reconstruct())


PEERS = [
    *(Peer(f"cpu/image/{name}", "SciPy", partial(scipy_time, apply)) for name, apply in FILTERS.items()),
    *(Peer(f"gpu/image/{name}", "cupyx", partial(cupyx_time, apply)) for name, apply in FILTERS.items()),
    Peer("cpu/ct/bones", "RTK", rtk_bones),
]
