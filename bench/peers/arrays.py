"""Plain Array API code, run by twinpath's Python package and by its peers."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from . import Peer, time_calls
from .programs import Shape, stencil

WIDTHS = [8, 100, 768, 4096, 32_000]
Program = Callable[..., Any]


def softmax(xp: Any, x: Any) -> Any:
    e = xp.exp(x - xp.max(x, axis=1, keepdims=True))
    return e / xp.sum(e, axis=1, keepdims=True)


def layer_norm(xp: Any, x: Any, weights: Any, biases: Any) -> Any:
    centred = x - xp.mean(x, axis=1, keepdims=True)
    return centred / xp.sqrt(xp.mean(centred * centred, axis=1, keepdims=True) + 1e-5) * weights + biases


def nearest(xp: Any, points: Any, centres: Any) -> Any:
    return xp.argmin(xp.sum((points[:, None] - centres) ** 2, axis=2), axis=1)


def ours(program: Program, shapes: list[Shape], device: str) -> float:
    tp = import_module("twinpath")
    arrays = [tp.random.default_rng(seed, device).random(shape, "float32") for seed, shape in enumerate(shapes)]
    return time_calls(lambda: program(tp, *arrays).compute(), tp.synchronize)


def small(library: str, device: str) -> float:
    """Each result is computed before the next call."""
    xp = import_module(library)
    a, b = (xp.linspace(0, 1, 1000, dtype=xp.float32, device=device) for _ in range(2))
    if library == "twinpath":
        a, b = a + a, b + b
        return time_calls(lambda: (a * b + a).compute(), xp.synchronize)
    return time_calls(lambda: a * b + a, xp.cuda.synchronize if device == "cuda" else lambda: None)


def round_trip(library: str) -> float:
    import numpy as np

    xp, values = import_module(library), np.random.default_rng(0).random(1 << 24, np.float32)

    def call() -> object:
        x = xp.asarray(values, device="cuda") if library == "twinpath" else xp.asarray(values)
        for _ in range(20):
            x = xp.sqrt(x * x + 1.0) * 0.5
        return np.asarray(x) if library == "twinpath" else x.get()

    return time_calls(call)


def in_rust(row: str) -> str:
    return row.replace("python/", "")


def _programs() -> dict[str, tuple[Program, list[Shape]]]:
    programs: dict[str, tuple[Program, list[Shape]]] = {}
    for width in WIDTHS:
        shape = ((1 << 27) // width, width)
        programs[f"softmax/{width}"] = softmax, [shape]
        programs[f"layer-norm/{width}"] = layer_norm, [shape, (width,), (width,)]
    programs["nearest/16"] = nearest, [(1_000_000, 16), (64, 16)]
    return programs | {"stencil": (lambda _, volume: stencil(volume), [(500, 500, 500)])}


# The rows that the binary has too.
MIRRORED = {f"gpu/python/{name}": partial(ours, *work, "cuda") for name, work in _programs().items()}
OURS: dict[str, Callable[[], float]] = {
    **MIRRORED,
    "gpu/python/small": partial(small, "twinpath", "cuda"),
    "gpu/python/round-trip": partial(round_trip, "twinpath"),
    "cpu/python/small": partial(small, "twinpath", "cpu"),
}
PEERS = [
    Peer("gpu/python/small", "PyTorch", partial(small, "torch", "cuda")),
    Peer("gpu/python/round-trip", "CuPy", partial(round_trip, "cupy")),
    Peer("cpu/python/small", "NumPy", partial(small, "numpy", "cpu")),
]
