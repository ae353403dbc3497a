"""Arrow data on its way in and out. A library is looked for only among those that the program has imported."""

import sys
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

import numpy as np

from . import _arrays, _native
from ._errors import InputError, kind_of
from ._foreign import is_a as _is_a


def _has_capsule(value: object) -> bool:
    return hasattr(value, "__arrow_c_array__") or hasattr(value, "__arrow_c_stream__")


def _pyarrow(what: str) -> ModuleType:
    try:
        import pyarrow
    except ImportError as error:
        raise ImportError(f"twinpath needs pyarrow for {what}; run `pip install pyarrow`") from error
    module: ModuleType = pyarrow
    return module


def is_scalar(value: object) -> bool:
    return _is_a(value, "pyarrow", "Scalar")


def is_column(value: object) -> bool:
    return _has_capsule(value) or _is_a(value, "pandas", "Series") or hasattr(value, "__arrow_array__")


def open_inputs(inputs: Any) -> tuple[list[Any], Callable[[str], Any]]:
    """The names in a mapping or a frame, and a way to get one input while leaving the others untouched."""
    if isinstance(inputs, Mapping):
        return list(inputs), inputs.__getitem__
    if _is_a(inputs, "pandas", "DataFrame") or _is_a(inputs, "polars", "DataFrame"):
        return list(inputs.columns), inputs.__getitem__
    if isinstance(inputs, np.ndarray) and inputs.dtype.names:
        return list(inputs.dtype.names), inputs.__getitem__
    if not _has_capsule(inputs):
        raise InputError(f"the inputs must be a dict from names to arrays, or a frame, not {kind_of(inputs)}")
    if not _is_a(inputs, "pyarrow", "Table", "RecordBatch"):
        try:
            inputs = _pyarrow(kind_of(inputs)).table(inputs)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"the inputs cannot be read as a frame ({error}); name a column as in {{'a': a}}"
            ) from error
    return inputs.column_names, inputs.column


def exportable(value: Any, what: str, element: type) -> Any:
    """A column as something with the PyCapsule interface. If it has no type of its own, it may get `element`."""
    if _is_a(value, "polars", "Series") and _is_a(value.dtype, "polars", "Null"):
        # Polars exports this type with a buffer that the format does not allow.
        return value.cast(element)
    if _has_capsule(value) and not _is_a(value, "pandas", "Series"):
        return value
    if isinstance(getattr(value, "dtype", None), np.dtype) and not value.dtype.isnative:
        value = value.astype(value.dtype.newbyteorder("="))
    try:
        return _pyarrow(kind_of(value)).array(value)
    except (TypeError, ValueError, NotImplementedError, OverflowError) as error:
        raise InputError(f"{what} cannot be read as Arrow data: {error}") from error


def prepare(inputs: Mapping[str, Any]) -> tuple[list[tuple[str, Any]], Callable[[list[_native.Chunk]], Any]]:
    """The inputs as columns, and what makes a result of the same kind as the first that was one already."""
    first = next(value for value in inputs.values() if is_column(value))
    is_polars = _is_a(first, "polars", "Series")
    library = sys.modules["polars"] if is_polars else _pyarrow(f"the result from {kind_of(first)}")

    def column(value: Any, what: str) -> Any:
        if is_column(value):
            return exportable(value, what, float)
        array = _arrays.readable(value, what)
        if array.ndim != 1 or array.dtype.kind not in "buif":
            raise InputError(
                f"{what} stands beside Arrow data, so it needs one axis and real numbers, but it has shape "
                f"{array.shape} and holds {array.dtype}"
            )
        return library.Series(array) if is_polars else library.array(array)

    def assemble(chunks: list[_native.Chunk]) -> Any:
        if is_polars:
            return library.concat([library.Series(chunk) for chunk in chunks], rechunk=False)
        arrays = [library.array(chunk) for chunk in chunks]
        if isinstance(first, library.Array):
            return arrays[0] if len(arrays) == 1 else library.chunked_array(arrays)
        if _is_a(first, "pandas", "Series"):
            pandas = sys.modules["pandas"]
            return pandas.Series(pandas.arrays.ArrowExtensionArray(library.chunked_array(arrays)), first.index)
        return library.chunked_array(arrays)

    return [(name, column(value, f"`{name}`")) for name, value in inputs.items()], assemble
