"""Fourier transforms, as in the Array API standard and NumPy, with the same bits on every device."""

from collections.abc import Sequence
from typing import Any, Literal

from . import _native
from ._host import asarray
from ._native import Array, Device

__all__ = [
    "fft",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfftn",
    "rfft",
    "rfftfreq",
    "rfftn",
]

_Norm = Literal["backward", "ortho", "forward"] | None
_Several = Sequence[int] | None


def _over(kind: str, x: Array, s: _Several, axes: _Several, norm: _Norm) -> Array:
    x = asarray(x)
    axes = list(range(-(x.ndim if s is None else len(s)), 0) if axes is None else axes)
    if s is not None and len(s) == len(axes):
        s = [x.shape[axis] if length == -1 else length for length, axis in zip(s, axes, strict=True)]
    return _native.transform(kind, x, axes, s, norm)


def fft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Array:
    """The transform, along one axis."""
    return _native.transform("fft", x, axis, n, norm)


def fftn(x: Array, /, *, s: _Several = None, axes: _Several = None, norm: _Norm = "backward") -> Array:
    """The transform, over several axes."""
    return _over("fft", x, s, axes, norm)


def ifft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Array:
    """The inverse transform, along one axis."""
    return _native.transform("ifft", x, axis, n, norm)


def ifftn(x: Array, /, *, s: _Several = None, axes: _Several = None, norm: _Norm = "backward") -> Array:
    """The inverse transform, over several axes."""
    return _over("ifft", x, s, axes, norm)


def rfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Array:
    """Half of the transform of real values, along one axis."""
    return _native.transform("rfft", x, axis, n, norm)


def rfftn(x: Array, /, *, s: _Several = None, axes: _Several = None, norm: _Norm = "backward") -> Array:
    """Half of the transform of real values, over several axes."""
    return _over("rfft", x, s, axes, norm)


def irfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Array:
    """The real values of half a spectrum, along one axis."""
    return _native.transform("irfft", x, axis, n, norm)


def irfftn(x: Array, /, *, s: _Several = None, axes: _Several = None, norm: _Norm = "backward") -> Array:
    """The real values of half a spectrum, over several axes."""
    return _over("irfft", x, s, axes, norm)


def hfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Array:
    """The real spectrum of half a Hermitian signal."""
    return _native.hermitian_transform(False, x, axis, n, norm)


def ihfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Array:
    """The inverse of `hfft`."""
    return _native.hermitian_transform(True, x, axis, n, norm)


def fftfreq(n: int, /, *, d: float = 1.0, dtype: Any = None, device: Device | str | None = None) -> Array:
    """The frequencies of `fft` for `n` samples that lie `d` apart."""
    return _native.frequencies(n, d, False, dtype, device)


def rfftfreq(n: int, /, *, d: float = 1.0, dtype: Any = None, device: Device | str | None = None) -> Array:
    """The frequencies of `rfft` for `n` samples that lie `d` apart."""
    return _native.frequencies(n, d, True, dtype, device)


def fftshift(x: Array, /, *, axes: int | _Several = None) -> Array:
    """Moves frequency 0 to the middle."""
    return _native.fftshift(x, axes, False)


def ifftshift(x: Array, /, *, axes: int | _Several = None) -> Array:
    """Undoes `fftshift`."""
    return _native.fftshift(x, axes, True)
