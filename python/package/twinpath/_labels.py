"""The labels along the axes of pandas' and xarray's data, which matching by position must not contradict."""

import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ._errors import InputError
from ._foreign import is_a


class _Axis(NamedTuple):
    """None stands for what an axis lacks. Labels are a pandas Index, or Polars' list of columns."""

    name: object
    labels: Any


def _axes(value: Any) -> list[_Axis]:
    if is_a(value, "pandas", "DataFrame", "Series"):
        return [_Axis(None, labels) for labels in value.axes]
    if is_a(value, "xarray", "DataArray"):
        return [_Axis(name, value.indexes.get(name)) for name in value.dims]
    if is_a(value, "polars", "DataFrame"):
        return [_Axis(None, None), _Axis(None, value.columns)]
    return []


def _names_differ(first: _Axis, second: _Axis) -> bool:
    return None not in (first.name, second.name) and first.name != second.name


def _labels_differ(first: _Axis, second: _Axis) -> bool:
    if first.labels is None or second.labels is None:
        return False
    index = sys.modules["pandas"].Index
    return not index(first.labels).equals(index(second.labels))


def aligned_vector(matrix: Any, vector: Any, transpose: bool) -> Any:
    """The vector, in the order of the matrix's labels if both have some."""
    of_matrix, of_vector = _axes(matrix), _axes(vector)
    if (len(of_matrix), len(of_vector)) != (2, 1):
        return vector
    wanted, given, side = of_matrix[0 if transpose else 1], of_vector[0], "rows" if transpose else "columns"
    if _names_differ(wanted, given):
        raise InputError(
            f"the matrix's {side} run along `{wanted.name}`, but the vector along `{given.name}`; transpose the "
            "matrix, or match by position with `.to_numpy()`"
        )
    if not _labels_differ(wanted, given):
        return vector
    if given.labels.is_unique:
        order = given.labels.get_indexer(wanted.labels)
        if np.array_equal(np.sort(order), np.arange(len(given.labels))):
            return np.asarray(vector)[order]
    raise InputError(
        f"the vector's labels are not those of the matrix's {side}, each once; align them, as with `reindex`, or "
        "match by position with `.to_numpy()`"
    )


def matched(inputs: Mapping[str, Any]) -> dict[str, Any]:
    """The inputs, if their labels agree. Axes meet from the last, as in broadcasting."""
    met: dict[int, list[tuple[str, _Axis]]] = {}
    for name, value in inputs.items():
        for place, axis in enumerate(reversed(_axes(value))):
            for other_name, other in met.setdefault(place, []):
                if _names_differ(other, axis) or _labels_differ(other, axis):
                    raise InputError(
                        f"`{other_name}` and `{name}` have different indexes or dimensions, and elements are matched "
                        "by position; align them, or drop the labels with `.to_numpy()`"
                    )
            met[place].append((name, axis))
    # xarray would export a flat Arrow table of its coordinates and values.
    return {name: np.asarray(value) if is_a(value, "xarray", "DataArray") else value for name, value in inputs.items()}
