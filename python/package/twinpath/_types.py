"""The element types, and what the standard asks about them and about the namespace."""

import builtins
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _native
from ._errors import InputError
from ._native import Array, Device, DType

bool = DType("bool")
int8, int16, int32, int64 = DType("int8"), DType("int16"), DType("int32"), DType("int64")
uint8, uint16, uint32, uint64 = DType("uint8"), DType("uint16"), DType("uint32"), DType("uint64")
float16, bfloat16, float32, float64 = DType("float16"), DType("bfloat16"), DType("float32"), DType("float64")
complex64, complex128 = DType("complex64"), DType("complex128")

_STANDARD = (bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float32, float64, complex64, complex128)
_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}
Kind = DType | str | tuple[DType | str, ...]


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def _type_of(value: Any) -> DType:
    return DType(value.dtype if isinstance(value, Array | np.ndarray) else value)


def finfo(type: Any, /) -> FloatInfo:
    """The limits of a float type, or of the parts of a complex one."""
    dtype = _type_of(type)
    if dtype == bfloat16:
        return FloatInfo(16, 2.0**-7, 2.0**128 - 2.0**120, 2.0**120 - 2.0**128, 2.0**-126, dtype)
    if dtype.kind not in "fc":
        raise InputError(f"finfo takes a float or a complex type, not {dtype}")
    info = np.finfo(dtype.dtype)
    limits = (float(limit) for limit in (info.eps, info.max, info.min, info.smallest_normal))
    return FloatInfo(info.bits, next(limits), next(limits), next(limits), next(limits), DType(info.dtype))


def iinfo(type: Any, /) -> IntegerInfo:
    """The limits of an integer type."""
    dtype = _type_of(type)
    if dtype.kind not in "iu":
        raise InputError(f"iinfo takes an integer type, not {dtype}")
    info = np.iinfo(dtype.dtype)
    return IntegerInfo(info.bits, info.max, info.min, dtype)


def can_cast(from_: Any, to: Any, /) -> builtins.bool:
    """Whether the second type is the one in which both meet."""
    return _native.result_type(from_, to) == DType(to)


def isdtype(dtype: Any, kind: Kind) -> builtins.bool:
    """Whether a type is a given one, is of a kind such as `"real floating"`, or matches any of a tuple."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, one) for one in kind)
    if not isinstance(kind, str):
        return DType(dtype) == kind
    if kind not in _KINDS:
        raise InputError(f"a kind is one of {list(_KINDS)}, not {kind!r}")
    return DType(dtype).kind in _KINDS[kind]


class Info:
    """What the namespace offers. It is the same on every device."""

    def capabilities(self) -> dict[str, builtins.bool | int]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": _native.MAX_RANK}

    def default_device(self) -> Device:
        return Device()

    def default_dtypes(self, *, device: Device | str | None = None) -> dict[str, DType]:
        return {"real floating": float64, "complex floating": complex128, "integral": int64, "indexing": int64}

    def dtypes(self, *, device: Device | str | None = None, kind: Kind | None = None) -> dict[str, DType]:
        return {dtype.name: dtype for dtype in _STANDARD if kind is None or isdtype(dtype, kind)}

    def devices(self) -> tuple[Device, ...]:
        cpu, *gpus = _native.devices()
        return tuple(Device(entry["id"]) for entry in ([cpu] if cpu["fallback_reason"] else [cpu, *gpus]))


def __array_namespace_info__() -> Info:
    """The namespace's capabilities, devices and types."""
    return Info()
