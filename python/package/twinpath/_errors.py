"""The exceptions. Each names `twinpath` as its module, which is where tracebacks and pickles should point."""


class Error(Exception):
    """The base of twinpath's exceptions."""

    __module__ = "twinpath"


class InputError(Error, ValueError, TypeError):
    """An argument has a wrong value, type or shape."""

    __module__ = "twinpath"


class OutOfRangeError(InputError, IndexError, OverflowError):
    """An index or an axis is past its array, or a number does not fit its type."""

    __module__ = "twinpath"


class ExpressionError(InputError):
    """An expression holds a mistake, or an integer in it overflows. The message shows the place."""

    __module__ = "twinpath"


class DeviceError(Error, RuntimeError):
    """A GPU, its driver or NVRTC is missing or has failed."""

    __module__ = "twinpath"


class OutOfMemoryError(DeviceError, MemoryError):
    """The device's memory is used up. The device stays usable."""

    __module__ = "twinpath"


def kind_of(value: object) -> str:
    """A value's type, for a message."""
    name = type(value).__name__
    return f"{'an' if name[0] in 'aeioAEIO' else 'a'} {name}"
