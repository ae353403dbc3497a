"""Random numbers. A seed gives the same values on every device and in every version, though not NumPy's."""

import operator
import secrets
from collections.abc import Sequence
from typing import Any

from . import _native
from ._errors import InputError
from ._host import operand
from ._native import Array, Device

__all__ = ["Generator", "default_rng"]

_Size = int | Sequence[int] | None


class Generator:
    """One stream of random numbers, with the methods of NumPy's."""

    def __init__(self, seed: int | None = None, device: Device | str | None = None) -> None:
        seed = secrets.randbits(64) if seed is None else operator.index(seed)
        if not 0 <= seed < 2**64:
            raise InputError(f"a seed is from 0 to 2**64 - 1, not {seed}")
        self._device = Device(device)
        self._stream = _native.Generator(seed, self._device)

    def random(self, size: _Size = None, dtype: Any = "float64") -> Array:
        """Uniform from 0 to below 1."""
        return self._stream.random(_shape(size), dtype)

    def standard_normal(self, size: _Size = None, dtype: Any = "float64") -> Array:
        """Normal, with mean 0 and deviation 1."""
        return self._stream.normal(_shape(size), dtype)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: _Size = None, *, dtype: Any = "float64") -> Array:
        """Normal, with mean `loc` and deviation `scale`."""
        if scale < 0 if isinstance(scale, int | float) else (operand(scale, self._device) < 0).any():
            raise InputError(f"a deviation cannot be negative, but scale is {scale}")
        shapes = [operand(part, self._device).shape for part in (loc, scale)]
        size = _native.broadcast_shapes(*shapes) if size is None else size
        if _native.broadcast_shapes(size, *shapes) != _native.broadcast_shapes(size):
            raise InputError(f"loc and scale of shapes {shapes} do not fit the size {size}")
        return _native.add(_native.multiply(self.standard_normal(size, dtype), scale), loc)

    def integers(
        self, low: int, high: int | None = None, size: _Size = None, dtype: Any = "int64", endpoint: bool = False
    ) -> Array:
        """Integers from `low` to below `high`, or with one bound from 0 to below that."""
        least, end = (0, low) if high is None else (low, high)
        return self._stream.integers(_shape(size), (operator.index(least), operator.index(end) - (not endpoint)), dtype)

    def permutation(self, x: Any, axis: int = 0) -> Array:
        """The numbers below `x` in a random order, or a copy of an array that is shuffled along an axis."""
        if not isinstance(x, Sequence) and getattr(x, "ndim", 0) == 0:
            return self._stream.permutation(x)
        values = operand(x, self._device)
        return _native.take(values, self._stream.permutation(values.shape[axis]), axis=axis)


def _shape(size: _Size) -> int | Sequence[int]:
    return () if size is None else size


def default_rng(seed: int | None = None, device: Device | str | None = None) -> Generator:
    """A generator. With no seed, the system gives one."""
    return Generator(seed, device)
