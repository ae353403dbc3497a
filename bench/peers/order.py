"""The peers of scans, sorts, selections, scatters and normal numbers."""

from collections.abc import Callable
from functools import partial
from typing import Any

from . import Peer, time_calls
from .cpu import random
from .gpu import torch_time

LONG, HALF = 1 << 27, 1 << 26


def cupy_time(statement: Callable[[Any, Any], object], count: int) -> float:
    import cupy

    x = cupy.random.random(count, dtype="f4")
    return time_calls(lambda: statement(cupy, x), cupy.cuda.Device().synchronize)


def masked() -> float:
    import torch

    x = torch.rand(LONG, device="cuda")
    mask = x < 0.5
    return time_calls(lambda: x[mask], torch.cuda.synchronize)


def scatter_add(bins: int) -> float:
    """By atomics, whose sums change from run to run."""
    import torch

    x, indices = torch.rand(HALF, device="cuda"), torch.randint(bins, (HALF,), device="cuda")
    return time_calls(partial(torch.zeros(bins, device="cuda").scatter_add_, 0, indices, x), torch.cuda.synchronize)


def numpy_time(statement: Callable[[Any, Any], object], *shape: int) -> float:
    import numpy

    return time_calls(partial(statement, numpy, random(*shape)))


def numpy_bincount() -> float:
    import numpy

    numbers = numpy.random.default_rng().integers(1000, size=HALF // 8)
    return time_calls(partial(numpy.bincount, numbers, random(HALF // 8).astype("f8")))


def torch_peer(row: str, statement: Callable[[Any, Any], object], *shape: int) -> Peer:
    return Peer(f"gpu/{row}", "PyTorch", partial(torch_time, statement, shape))


def numpy_peer(row: str, statement: Callable[[Any, Any], object], *shape: int) -> Peer:
    return Peer(f"cpu/{row}", "NumPy", partial(numpy_time, statement, *shape))


PEERS = [
    torch_peer("scan/cumsum", lambda _, x: x.cumsum(0), LONG),
    torch_peer("scan/rows-of-256", lambda _, x: x.cumsum(1), LONG // 256, 256),
    Peer("gpu/sort/values", "CuPy", partial(cupy_time, lambda cupy, x: cupy.sort(x), HALF)),
    torch_peer("sort/indices", lambda _, x: x.argsort(stable=True), HALF),
    torch_peer("sort/rows-of-1024", lambda _, x: x.sort(1), HALF // 1024, 1024),
    torch_peer("sort/top-10-of-1024", lambda _, x: x.topk(10, 1), HALF // 1024, 1024),
    Peer("gpu/sort/median", "CuPy", partial(cupy_time, lambda cupy, x: cupy.median(x), HALF)),
    Peer("gpu/select/half", "PyTorch", masked),
    torch_peer("scatter/histogram", lambda _, x: x.histc(256, 0, 1), LONG),
    *(Peer(f"gpu/scatter/add-into-{bins}", "PyTorch", partial(scatter_add, bins)) for bins in (64, 1 << 20)),
    torch_peer("random/normal", lambda _, x: x.normal_(), LONG),
    numpy_peer("scan/cumsum", lambda _, x: x.cumsum(), LONG // 8),
    numpy_peer("scan/rows-of-256", lambda _, x: x.cumsum(1), LONG // 8 // 256, 256),
    numpy_peer("sort/values", lambda numpy, x: numpy.sort(x), HALF // 8),
    numpy_peer("sort/indices", lambda _, x: x.argsort(), HALF // 8),
    numpy_peer("sort/rows-of-1024", lambda numpy, x: numpy.sort(x), HALF // 8 // 1024, 1024),
    numpy_peer("sort/median", lambda numpy, x: numpy.median(x), HALF // 8),
    numpy_peer("scatter/histogram", lambda numpy, x: numpy.histogram(x, 256, (0, 1)), LONG // 8),
    Peer("cpu/scatter/bincount-weighted", "NumPy", numpy_bincount),
]
