"""The array functions whose arguments or results take some arranging."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._errors import InputError
from ._host import asarray, operand
from ._native import Array

Axes = int | tuple[int, ...] | None


class UniqueAll(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCounts(NamedTuple):
    values: Array
    counts: Array


class UniqueInverse(NamedTuple):
    values: Array
    inverse_indices: Array


def unique_all(x: Array, /) -> UniqueAll:
    """The distinct values, rising, with their first indices, each element's index among them, and their counts."""
    return UniqueAll(*_native.distinct(x, True))


def unique_counts(x: Array, /) -> UniqueCounts:
    """The distinct values, rising, and how often each occurs."""
    return UniqueCounts(*_native.distinct(x, False))


def unique_inverse(x: Array, /) -> UniqueInverse:
    """The distinct values, rising, and each element's index among them."""
    found = unique_all(x)
    return UniqueInverse(found.values, found.inverse_indices)


def diff(x: Array, /, *, axis: int = -1, n: int = 1, prepend: Any = None, append: Any = None) -> Array:
    """The differences of neighbours along an axis, taken `n` times."""
    x = asarray(x)
    parts = [operand(part, x.device) for part in (prepend, x, append) if part is not None]
    if len(parts) > 1:
        edge = [1 if own == axis % max(x.ndim, 1) else length for own, length in enumerate(x.shape)]
        x = _native.concat([part if part.ndim else _native.broadcast_to(part, edge) for part in parts], axis=axis)
    return _native.differences(x, axis, n)


def tensordot(x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2) -> Array:
    """Sums the products over the last so many axes of `x1` and the first of `x2`, or over those listed."""
    if isinstance(axes, int):
        if axes < 0:
            raise InputError(f"tensordot cannot sum over {axes} axes")
        axes = list(range(-axes, 0)), list(range(axes))
    return _native.summed_product(x1, x2, *axes)


def layer_norm(
    x: Array, /, weight: Any = None, bias: Any = None, *, axis: int | tuple[int, ...] = -1, eps: float = 1e-5
) -> Array:
    """`(x - mean) / sqrt(variance + eps) * weight + bias` along some axes."""
    result = _native.normalized(x, axis, eps)
    result = result if weight is None else result * weight
    return result if bias is None else result + bias


def quantile(x: Array, q: Any, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """NumPy's linear quantiles. The axes of `q` come first."""
    shares = np.asarray(q, dtype=float)
    result = _native.quantiles(x, shares.ravel().tolist(), axis, keepdims)
    return result.reshape(shares.shape + result.shape[1:])


def median(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The middle value, or the mean of the two middle ones."""
    return quantile(x, 0.5, axis, keepdims=keepdims)


def histogram(x: Array, /, bins: Any = 10, range: Sequence[float] | None = None) -> tuple[Array, Array]:
    """The counts and the edges of so many equal bins, or of those between the edges given."""
    if isinstance(bins, int | np.integer):
        return _native.equal_bins(x, int(bins), range)
    counts = _native.given_bins(x, np.asarray(bins, dtype=float).tolist())
    return counts, asarray(bins, device=counts.device)
