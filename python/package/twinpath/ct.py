"""Cone-beam CT, with the same bits on every device.

Views are `[view][row][column]`, and the volume is `[z][y][x]`, centred on the origin. A geometry is the path of a TOML
file, or a mapping with its keys, in which `matrices` is the array itself.

A result is on its input's device, or on the CPU if the input is a path. `worker` computes it, in slabs that fit there.
By default that is the input's device, or for a path the default one.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from . import _native
from ._errors import InputError, kind_of
from ._host import asarray
from ._native import Array, Device

__all__ = ["project", "reconstruct", "transposed"]

_Geometry = Mapping[str, Any] | str | os.PathLike[str]
_Spacing = float | Sequence[float]


def reconstruct(
    views: Any,
    geometry: _Geometry,
    shape: int | Sequence[int],
    spacing: _Spacing,
    *,
    method: Literal["fdk", "sirt", "cgls"] = "fdk",
    filter: Literal["ram-lak", "shepp-logan", "hann"] | None = None,
    iterations: int | None = None,
    flat: Any = None,
    dark: Any = None,
    callback: Callable[[int, float], object] | None = None,
    worker: Device | str | None = None,
) -> Array:
    """The attenuation per unit of length.

    `views` are an array, or the path of an array file, a TIFF stack or a folder of pictures. They hold line integrals,
    or intensities if there is a `flat`. That and `dark` are a number, an image, or images that are averaged.
    `callback` gets the number of each iteration, and its residual as a share of the views.
    """
    views = views if _is_path(views) else _three_axes("views", views)
    count = None if iterations is None else _lengths("iterations", iterations, 1)[0]
    fields = [_field(flat), _field(dark)]
    setting = _setting(geometry, spacing, worker, views)
    return _native.ct_reconstruct(
        views, setting, _lengths("shape", shape, 3), (method, filter, count), fields, callback
    )


def project(
    volume: Any,
    geometry: _Geometry,
    detector: int | Sequence[int],
    *,
    views: int | None = None,
    spacing: _Spacing = 1.0,
    worker: Device | str | None = None,
) -> Array:
    """The line integrals, on a detector of so many rows and columns. A geometry with a step needs the count `views`."""
    volume = _three_axes("a volume", volume)
    count = None if views is None else _lengths("views", views, 1)[0]
    setting = _setting(geometry, spacing, worker, volume)
    return _native.ct_project(volume, setting, count, _lengths("detector", detector, 2))


def transposed(
    views: Any,
    geometry: _Geometry,
    shape: int | Sequence[int],
    spacing: _Spacing = 1.0,
    *,
    worker: Device | str | None = None,
) -> Array:
    """The transpose of `project`, for a solver of your own."""
    views = _three_axes("views", views)
    return _native.ct_transposed(views, _setting(geometry, spacing, worker, views), _lengths("shape", shape, 3))


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _three_axes(name: str, value: Any) -> Array:
    array = asarray(value)
    if array.ndim != 3:
        raise InputError(f"{name} must have three axes, not the shape {array.shape}")
    return array


def _field(value: Any) -> Any:
    if value is None or _is_path(value):
        return value
    field = asarray(value, device="cpu")
    return field if field.ndim == 0 else _three_axes("a stack of fields", field[None] if field.ndim == 2 else field)


def _numbers(name: str, value: Any, count: int, kinds: str) -> list[Any]:
    numbers = np.asarray(value)
    if numbers.shape not in ((), (count,)) or numbers.dtype.kind not in kinds or not (numbers > 0).all():
        whole = "" if "f" in kinds else "whole "
        raise InputError(
            f"{name} must be a positive {whole}number{f' or {count} of them' * (count > 1)}, not {value!r}"
        )
    return list(np.broadcast_to(numbers, count).tolist())


def _lengths(name: str, value: Any, count: int) -> list[int]:
    return _numbers(name, value, count, "iu")


def _setting(geometry: Any, spacing: _Spacing, worker: Device | str | None, source: Any) -> dict[str, object]:
    if isinstance(geometry, Mapping):
        given = {str(key): np.asarray(value) for key, value in geometry.items()}
        for key in (key for key, value in given.items() if value.dtype.kind not in "iuf"):
            raise InputError(f"the geometry's {key} takes numbers, not {geometry[key]!r}")
        geometry = {key: asarray(value, device="cpu") for key, value in given.items()}
    elif not _is_path(geometry):
        raise InputError(f"a geometry is a mapping or the path of a TOML file, not {kind_of(geometry)}")
    return {
        "geometry": geometry,
        "spacing": _numbers("spacing", spacing, 3, "iuf"),
        "worker": source.device if worker is None and isinstance(source, Array) else Device(worker),
        "host": Device("cpu"),
    }
