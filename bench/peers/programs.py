"""PyTorch's side of softmax, layer norm, the nearest centre and the stencil."""

from collections.abc import Callable
from functools import partial
from typing import Any

from . import Peer, time_calls

WIDTHS = [8, 30, 100, 768, 1001, 3000, 4096, 10_000, 32_000, 50_000]
DIMENSIONS = [3, 16, 64]
Shape = tuple[int, ...]


def softmax(x: Any) -> Any:
    return x.softmax(1)


def layer_norm(x: Any, weights: Any, biases: Any) -> Any:
    import torch

    return torch.nn.functional.layer_norm(x, weights.shape, weights, biases)


def nearest(points: Any, centres: Any) -> Any:
    return ((points[:, None] - centres) ** 2).sum(2).argmin(1)


def stencil(v: Any) -> Any:
    inner = slice(1, -1)
    along_z, along_y = v[:-2, inner, inner] + v[2:, inner, inner], v[inner, :-2, inner] + v[inner, 2:, inner]
    return along_z + along_y + v[inner, inner, :-2] + v[inner, inner, 2:] - 6 * v[inner, inner, inner]


def measure(function: Callable[..., Any], shapes: list[Shape], device: str, compiled: bool) -> float:
    import torch

    if compiled:
        # Each shape gets code of its own, however many came before it.
        torch.compiler.reset()
        function = torch.compile(function, dynamic=False)
    tensors = [torch.rand(shape, device=device) for shape in shapes]
    return time_calls(lambda: function(*tensors), torch.cuda.synchronize if device == "cuda" else lambda: None)


def on_gpu(row: str, function: Callable[..., Any], *shapes: Shape) -> list[Peer]:
    ways = {"PyTorch": False, "torch.compile": True}
    return [Peer(f"gpu/{row}", who, partial(measure, function, list(shapes), "cuda", way)) for who, way in ways.items()]


def rows(width: int) -> list[Peer]:
    large, small, vectors = ((1 << 27) // width, width), ((1 << 25) // width, width), [(width,), (width,)]
    return [
        *on_gpu(f"softmax/{width}", softmax, large),
        *on_gpu(f"layer-norm/{width}", layer_norm, large, *vectors),
        Peer(f"cpu/softmax/{width}", "PyTorch", partial(measure, softmax, [small], "cpu", False)),
        Peer(f"cpu/layer-norm/{width}", "PyTorch", partial(measure, layer_norm, [small, *vectors], "cpu", False)),
    ]


PEERS = [
    *(peer for width in WIDTHS for peer in rows(width)),
    *(peer for axes in DIMENSIONS for peer in on_gpu(f"nearest/{axes}", nearest, (1_000_000, axes), (64, axes))),
    *on_gpu("stencil", stencil, (500, 500, 500)),
]
