"""Device arrays from Python's objects and other libraries' arrays, and back. The native half calls these too."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _native
from ._arrays import numpy_type as numpy_type
from ._errors import DeviceError, InputError, OutOfRangeError, kind_of
from ._native import Array, Device, DType

# NumPy's defaults for when it shows only the ends of each axis, and how much of those.
_MOST_SHOWN, _EDGE = 1000, 3

# DLPack's numbers for ordinary and for pinned memory.
_DLPACK_HOSTS = (1, 3)


def asarray(obj: Any, /, *, dtype: Any = None, device: Device | str | None = None, copy: bool | None = None) -> Array:
    """An array of anything that NumPy takes, or of another library's GPU array. It shares memory where it can.

    An array of ours, PyTorch's or CuPy's stays on its device. Anything else goes to the default one.
    """
    wanted = None if dtype is None else DType(dtype)
    if isinstance(obj, Array):
        return _converted(obj, wanted, device, copy)
    if type(obj) in (bool, int, float, complex) and copy is not False:
        return _native.full((), obj, dtype=wanted, device=device)
    if is_device_array(obj):
        return _converted(_shared(obj), wanted, device, copy)
    array = _arrays.readable(obj, "the value", None if isinstance(obj, np.ndarray) else _parsed_as(wanted))
    is_private = array is not obj and array.flags.owndata
    if is_private and copy is False:
        raise InputError(f"{kind_of(obj)} becomes an array only as a copy")
    return _converted(
        _native.from_host(_arrays.host_array(array, "the value")), wanted, Device(device), copy or is_private or copy
    )


def from_dlpack(x: Any, /, *, device: Device | str | None = None, copy: bool | None = None) -> Array:
    """An array on the memory of another library's."""
    return _converted(x[...] if isinstance(x, Array) else _through_dlpack(x), None, device, copy)


def is_device_array(value: object) -> bool:
    """Whether it is an array that knows its own device. Those of NumPy and Arrow are data for any."""
    if isinstance(value, np.ndarray) or hasattr(value, "__arrow_c_array__"):
        return False
    return hasattr(value, "__dlpack_device__") or hasattr(value, "__cuda_array_interface__")


def _parsed_as(dtype: DType | None) -> np.dtype[Any] | None:
    return None if dtype is None or dtype.name == "bfloat16" else dtype.dtype


def _converted(x: Array, dtype: DType | None, device: Device | str | None, copy: bool | None) -> Array:
    place, dtype = x.device if device is None else Device(device), x.dtype if dtype is None else dtype
    if place == x.device and dtype == x.dtype:
        return x.copy() if copy else x
    if copy is False:
        raise InputError(f"an array of {x.dtype} on {x.device} becomes one of {dtype} on {place} only as a copy")
    return x.to_device(place).astype(dtype, copy=False)


def _through_dlpack(x: Any) -> Array:
    kind, index = x.__dlpack_device__()
    stream = _native.stream_at((int(kind), index))
    try:
        capsule = x.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        # The standard's way to meet a producer from before version 1.
        capsule = x.__dlpack__(stream=stream)
    return _native.from_capsule(capsule)


def _shared(x: Any) -> Array:
    if hasattr(x, "__dlpack_device__"):
        return _through_dlpack(x)
    interface = x.__cuda_array_interface__
    dtype, strides = DType(interface["typestr"]), interface.get("strides")
    is_plain = np.dtype(interface["typestr"]).isnative and not any(step % dtype.itemsize for step in strides or ())
    if interface.get("mask") is not None or not is_plain:
        raise InputError(f"{kind_of(x)} has a mask, swapped bytes or strides of part of an element; pass a plain copy")
    steps = None if strides is None else [step // dtype.itemsize for step in strides]
    return _native.from_cuda_memory(x, interface["data"], dtype, interface["shape"], steps, interface.get("stream"))


def operand(value: Any, device: Device | None) -> Array:
    """Data from the host goes to the device of the array that it meets."""
    return asarray(value, device=None if is_device_array(value) else device)


def is_placed(value: Any) -> bool:
    """Whether it is ours, or lies on a GPU."""
    if isinstance(value, Array) or not is_device_array(value):
        return isinstance(value, Array)
    return not hasattr(value, "__dlpack_device__") or value.__dlpack_device__()[0] not in _DLPACK_HOSTS


def on_one_device(values: list[Any], backend: str | None) -> list[Array] | None:
    """The values as arrays where the first placed one is, if there is one."""
    first = next(filter(is_placed, values), None)
    if first is None:
        return None
    device = asarray(first).device
    if backend is not None and Device(backend) != device:
        raise InputError(f"the backend is {backend!r}, but an input is on {device}; move it with `to_device`")
    return [asarray(value, device=None if is_placed(value) else device) for value in values]


def places(key: Any) -> Any:
    """A list or another library's array as an index."""
    if is_device_array(key):
        return key
    array = np.asarray(key)
    if array.size and array.dtype.kind not in "biu":
        raise OutOfRangeError(f"an index is an integer, a slice, `...`, None, or integers or bools, not {key!r}")
    return array if array.dtype.kind in "biu" else array.astype(np.int64)


def own_name(dtype: Any) -> str:
    """The native name of whatever NumPy takes for a type."""
    if isinstance(dtype, str) and dtype == "bfloat16":
        return "bf16"
    with suppress(KeyError, TypeError, ValueError):
        # NumPy would take None for float64.
        if dtype is not None:
            return _arrays.OWN_NAMES[np.dtype(dtype).name]
    raise InputError(f"{dtype!r} is not one of twinpath's element types")


def as_numpy(x: Array, dtype: Any, copy: bool | None) -> NDArray[Any]:
    if copy is False and x.device != "cpu":
        raise InputError(f"an array on {x.device} reaches NumPy only as a copy")
    array = _arrays.to_numpy(_native.elements(x, not copy))
    if dtype is None or dtype == array.dtype:
        return array
    if copy is False:
        raise InputError(f"an array of {x.dtype} becomes one of {dtype} only as a copy")
    return array.astype(dtype)


def downloaded(x: Array) -> NDArray[Any]:
    """A copy, in float32 for bfloat16."""
    return as_numpy(x.astype("float32") if x.dtype.name == "bfloat16" else x, None, True)


def shown(x: Array, is_whole: bool) -> str:
    ends = x
    if x.size > _MOST_SHOWN:
        for axis, length in enumerate(x.shape):
            if length > 2 * _EDGE + 1:
                ends = ends[(slice(None),) * axis + ([*range(_EDGE + 1), *range(-_EDGE, 0)],)]
    threshold, prefix = 0 if x.size > _MOST_SHOWN else _MOST_SHOWN, "Array(" if is_whole else ""
    separator = ", " if is_whole else " "
    text = np.array2string(downloaded(ends), threshold=threshold, edgeitems=_EDGE, separator=separator, prefix=prefix)
    shape = f" shape={x.shape}," if ends is not x or x.size == 0 else ""
    return f"{prefix}{text},{shape} dtype={x.dtype}, device='{x.device}')" if is_whole else text


def pickled(x: Array) -> tuple[Any, ...]:
    return restored, (downloaded(x), x.dtype.name, str(x.device))


def restored(values: NDArray[Any], dtype: str, device: str) -> Array:
    """Pickles name this function and its arguments, so neither may change. A missing GPU gives the default."""
    try:
        place = Device(device)
    except DeviceError:
        place = Device()
    return asarray(values, dtype=dtype, device=place, copy=True)
