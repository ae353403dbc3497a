"""Text expressions, and the matrix-vector product."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from . import _arrays, _columns, _host, _labels, _native
from ._devices import Timings, check_timings, open_session, timed
from ._errors import InputError


def eval(expression: str, inputs: Any = None, *, backend: str | None = None, timings: Timings | None = None) -> Any:
    """The value of an expression such as `sqrt(a*a + b*b) / max(a)`.

    `inputs` maps names to NumPy arrays, Arrow columns (pyarrow, Polars, pandas) and numbers, or is a whole frame.
    Arrays give an array. If any input is a column, the result is a column of the same kind as the first, with nulls
    where an input has them. A reduction gives a number. If any input is a twinpath array or lies on a GPU, the
    result is a twinpath array on that device.
    """
    formula = _native.Formula(expression)
    names, get = _columns.open_inputs({} if inputs is None else inputs)
    used = used_names(formula, names)
    check_timings(timings)
    with timed(timings, "total"):
        with timed(timings, "read"):
            values = _labels.matched({name: get(name) for name in used})
        has_columns = any(map(_columns.is_column, values.values()))
        for name in used:
            number = _as_literal(values[name], f"`{name}`", has_columns)
            if number is not None:
                formula = formula.with_literal(name, number)
                del values[name]
        placed = None if has_columns else _host.on_one_device(list(values.values()), backend)

    with open_session(backend if placed is None else str(placed[0].device), timings) as session:
        if placed is not None:
            return _native.eval_arrays(session, formula, list(values), placed)
        if has_columns:
            with timed(timings, "convert"):
                columns, assemble = _columns.prepare(values)
            result = _native.eval_columns(session, formula, columns)
            return assemble(result) if isinstance(result, list) else result
        with timed(timings, "convert"):
            arrays = [_arrays.host_array(value, f"`{name}`") for name, value in values.items()]
        array = _arrays.to_numpy(_native.eval_arrays(session, formula, list(values), arrays))
        return array if array.ndim else array[()]


def matvec(
    matrix: Any,
    vector: Any,
    transpose: bool = False,
    *,
    backend: str | None = None,
    timings: Timings | None = None,
) -> Any:
    """The product A·x, or Aᵀ·x, with the same bits for any layout of A.

    It is float64 if either side is, else float32 if either is a float, else int64, or uint64 if neither is signed.
    If both sides have labels, as a DataFrame and a Series do, the vector is put in the order of the matrix's.
    """
    if (arrays := _host.on_one_device([matrix, vector], backend)) is not None:
        with open_session(str(arrays[0].device), timings) as session:
            return _native.matvec(session, arrays, bool(transpose))
    with open_session(backend, timings) as session:
        with timed(timings, "convert"):
            vector = _labels.aligned_vector(matrix, vector, bool(transpose))
            factors = [_arrays.host_array(matrix, "the matrix"), _arrays.host_array(vector, "the vector")]
        return _arrays.to_numpy(_native.matvec(session, factors, bool(transpose)))


def used_names(formula: _native.Formula, names: Iterable[object]) -> list[str]:
    """The inputs that a formula reads, in the order of its text. Only those must have names of their own."""
    texts, wanted = [name for name in names if isinstance(name, str)], dict.fromkeys(formula.names())
    used = [name for name in texts if name in wanted]
    formula.check_names(list(dict.fromkeys(name for name in texts if name not in wanted)) + used)
    return [name for name in wanted if name in used]


def _as_literal(value: Any, what: str, beside_columns: bool) -> complex | None:
    """As in NumPy, a Python number takes the float type that it meets. Columns take NumPy's scalars that way too."""
    if _columns.is_scalar(value):
        value = value.as_py()
    elif isinstance(value, np.generic | np.ndarray):
        if not (beside_columns and value.ndim == 0):
            return None
        value = _arrays.readable(value, what).item()
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        raise InputError(f"{what} is an integer that does not fit in 64 bits; pass a float")
    return value if isinstance(value, int | float | complex) else None
