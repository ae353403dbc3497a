"""NumPy's arrays on their way in and out."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import InputError, OutOfRangeError, kind_of

_NUMPY_NAMES = {
    "bool": "bool",
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bf16": "bfloat16",
    "cf32": "complex64",
    "cf64": "complex128",
}
OWN_NAMES = {theirs: ours for ours, theirs in _NUMPY_NAMES.items()}


def refuse_mask(value: object, what: str, depth: int = 0) -> None:
    """Looks this many levels into lists."""
    # NumPy loads this module only on demand, and without it there is no masked array.
    masked = sys.modules.get("numpy.ma")
    if masked is not None and isinstance(value, masked.MaskedArray):
        raise InputError(
            f"{what} is a masked array, whose mask would be lost; pass `.filled(…)`, or `pyarrow.array(…)` for nulls"
        )
    if masked is not None and depth > 0 and isinstance(value, list | tuple):
        for row in value:
            refuse_mask(row, f"a row of {what}", depth - 1)


def readable(value: object, what: str, dtype: np.dtype[Any] | None = None) -> NDArray[Any]:
    """The value as an array of a known type. It is copied only if its bytes cannot be read where they lie."""
    try:
        with np.errstate(over="ignore"):
            array = np.asarray(value, dtype)
    except OverflowError as error:
        raise OutOfRangeError(f"{what} does not fit its type: {error}") from error
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} cannot be read as an array: {error}") from error
    refuse_mask(value, what, array.ndim - 1)
    if array.dtype.name not in OWN_NAMES:
        found = f"an array of {array.dtype}" if array.ndim else kind_of(value)
        raise InputError(f"{what} is {found}; it must hold bools, or numbers of up to 64 bits or complex128")
    # A field of a record may be aligned and still have strides that are no whole number of elements.
    if not (array.dtype.isnative and array.flags.aligned and all(step % array.itemsize == 0 for step in array.strides)):
        array = array.astype(array.dtype.newbyteorder("="))
    if array.dtype.kind == "b" and array.view(np.uint8).max(initial=0) > 1:
        array = np.asarray(array.view(np.uint8) != 0)
    return array


def host_array(value: object, what: str) -> tuple[NDArray[Any], str, tuple[int, ...]]:
    array = readable(value, what)
    name = OWN_NAMES[array.dtype.name]
    # The buffer protocol has no bfloat16, and gives no shape for no axes.
    return np.atleast_1d(array.view(np.uint16) if name == "bf16" else array), name, array.shape


def numpy_type(own_name: str) -> np.dtype[Any]:
    if own_name != "bf16":
        return np.dtype(_NUMPY_NAMES[own_name])
    try:
        from ml_dtypes import bfloat16
    except ImportError:
        raise InputError("the result is bf16, which NumPy lacks; cast it to f32, or install ml_dtypes") from None
    dtype: np.dtype[Any] = np.dtype(bfloat16)
    return dtype


def to_numpy(elements: _native.Elements) -> NDArray[Any]:
    # Before Python 3.12, types cannot tell of the buffer protocol.
    buffer: Any = elements
    return np.ndarray(elements.shape, numpy_type(elements.dtype), buffer, elements.offset, elements.strides)
