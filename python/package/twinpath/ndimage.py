"""Filters and resampling, as in SciPy's `ndimage`, with the same bits on every device.

A result has its input's type, or the type `output`. An integer result is the nearest, where SciPy's filters cut
the fraction off.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native
from ._errors import InputError
from ._host import asarray, operand
from ._native import Array
from ._types import isdtype

__all__ = [
    "affine_transform",
    "convolve",
    "gaussian_filter",
    "grey_dilation",
    "grey_erosion",
    "map_coordinates",
    "median_filter",
]

_Size = int | Sequence[int]


def gaussian_filter(
    input: Any,
    sigma: float | Sequence[float],
    *,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    truncate: float = 4.0,
) -> Array:
    """Smooths with a Gaussian. `sigma` is in elements, for all axes or for each."""
    x = asarray(input)
    dtype, sigmas = x.dtype if output is None else output, _for_each_axis("sigma", sigma, x)
    if not all(0 <= value < np.inf for value in [*sigmas, truncate]):
        raise InputError(f"sigma and truncate must be finite and not negative, but are {sigma} and {truncate}")
    x = _widened(x, output)
    x = _native.astype(x, "float64") if _is_whole(x.dtype) else x
    # The filter itself reflects.
    widths = [0 if mode == "reflect" or x.size == 0 else int(truncate * value + 0.5) for value in sigmas]
    inside = tuple(slice(width, width + length) for width, length in zip(widths, x.shape, strict=True))
    x = x if mode == "reflect" else _native.padded(x, widths, _border(mode, cval))
    for axis in (axis for axis in range(x.ndim - 3) if sigmas[axis] > 0):
        smooth = _native.gaussian(_native.moveaxis(x, axis, -1), (0, 0, sigmas[axis]), truncate)
        x = _native.moveaxis(smooth, -1, axis)
    return _as_type(_native.gaussian(x, [0, 0, 0, *sigmas][-3:], truncate)[inside], dtype)


def median_filter(input: Any, size: _Size, *, output: Any = None, mode: str = "reflect", cval: float = 0.0) -> Array:
    """The median of a window. Of an even count it is the greater middle value, and a NaN in the window gives NaN."""
    return _ranked("median", input, size, output, _border(mode, cval))


def grey_erosion(input: Any, size: _Size, *, output: Any = None, mode: str = "reflect", cval: float = 0.0) -> Array:
    """The least of a window. For bools, that is the erosion by a box."""
    return _ranked("erosion", input, size, output, _border(mode, cval))


def grey_dilation(input: Any, size: _Size, *, output: Any = None, mode: str = "reflect", cval: float = 0.0) -> Array:
    """The greatest of a window. For bools, that is the dilation by a box."""
    return _ranked("dilation", input, size, output, _border(mode, cval))


def convolve(input: Any, weights: Any, output: Any = None, mode: str = "reflect", cval: float = 0.0) -> Array:
    """The convolution with real weights, which have as many axes as the input."""
    x = _widened(asarray(input), output)
    weights = operand(weights, x.device)
    if weights.ndim != x.ndim:
        raise InputError(f"weights of shape {weights.shape} do not fit an input of shape {x.shape}")
    return _as_type(_native.convolve_dense(x, weights, _border(mode, cval)), output)


def affine_transform(
    input: Any,
    matrix: Any,
    offset: Any = 0.0,
    output_shape: Sequence[int] | None = None,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: float = 0.0,
) -> Array:
    """The values at `matrix @ index + offset`. The matrix may be a diagonal, or hold the offset in a last column.

    `order` must be given: 1 is linear, and 0 takes the nearest.
    """
    x, matrix = _widened(asarray(input), output), np.asarray(matrix, np.float64)
    shape = x.shape if output_shape is None else tuple(output_shape)
    if matrix.ndim == 1:
        matrix = np.diag(matrix)
    if matrix.shape == (x.ndim + 1, len(shape) + 1) and matrix[-1].tolist() == [0] * len(shape) + [1]:
        matrix = matrix[:-1]
    if matrix.shape == (x.ndim, len(shape)):
        matrix = np.column_stack([matrix, _for_each_axis("offset", offset, x)])
    if matrix.shape != (x.ndim, len(shape) + 1):
        raise InputError(f"a matrix of shape {matrix.shape} is no affine map from the shape {shape} to {x.shape}")
    return _as_type(_native.affine_transform(x, matrix.ravel().tolist(), shape, order, (mode, cval)), output)


def map_coordinates(
    input: Any, coordinates: Any, output: Any = None, order: int = 3, mode: str = "constant", cval: float = 0.0
) -> Array:
    """The values at indices that need not be whole. The first axis of `coordinates` has one for each of the input's.

    `order` must be given: 1 is linear, and 0 takes the nearest.
    """
    x = _widened(asarray(input), output)
    if isinstance(coordinates, list | tuple) and any(isinstance(axis, Array) for axis in coordinates):
        coordinates = _native.stack([operand(axis, x.device) for axis in coordinates])
    return _as_type(_native.map_coordinates(x, operand(coordinates, x.device), order, (mode, cval)), output)


def _ranked(kind: str, input: Any, size: _Size, output: Any, border: tuple[str, float]) -> Array:
    x = asarray(input)
    return _as_type(_native.rank_filter(kind, x, _for_each_axis("size", size, x), border), output)


def _border(mode: str, cval: float) -> tuple[str, float]:
    """In a filter, these modes are the same with `grid-` and without."""
    return {"wrap": "grid-wrap", "grid-constant": "constant"}.get(mode, mode), cval


def _for_each_axis(name: str, value: Any, x: Array) -> list[Any]:
    values = np.asarray(value)
    if values.shape not in ((), (x.ndim,)):
        raise InputError(f"{name} needs one value, or one for each of the {x.ndim} axes, not {value}")
    return list(np.broadcast_to(values, x.ndim).tolist())


def _is_whole(dtype: Any) -> bool:
    return isdtype(dtype, ("bool", "integral"))


def _widened(x: Array, output: Any) -> Array:
    """So that nothing is rounded to the input's type on the way to a finer one."""
    is_kept = output is None or isdtype(x.dtype, "complex floating") or x.dtype == output
    return x if is_kept else _native.astype(x, "float64", copy=False)


def _as_type(x: Array, dtype: Any) -> Array:
    if dtype is None:
        return x
    return _native.astype(_native.round(x) if _is_whole(dtype) and not _is_whole(x.dtype) else x, dtype, copy=False)
