"""PyTorch's side of segments, copies, products and the steps of training."""

from functools import partial
from itertools import cycle
from typing import Any

from . import Peer, time_calls
from .gpu import LARGE, torch_time

SIDE = 16384
SQUARE = (SIDE, SIDE)
SEGMENT_WIDTHS = [4, 32, 1000, 65536]
SAMPLES = 256


def half_product(transposed: bool) -> float:
    import torch

    stored, x, y = (torch.rand(shape, device="cuda", dtype=torch.half) for shape in (SQUARE, SIDE, SIDE))
    return time_calls(partial(torch.mv, stored.T if transposed else stored, x, out=y), torch.cuda.synchronize)


def gather_rows() -> float:
    import torch

    matrix = torch.rand(LARGE // 256, 256, device="cuda")
    picks = torch.arange(len(matrix), device="cuda") * 40503 % len(matrix)
    return time_calls(partial(matrix.index_select, 0, picks), torch.cuda.synchronize)


def training_step(features: int, hidden: int, classes: int) -> float:
    """The step of the training example by hand: no autograd, in place, and fused wherever PyTorch has the operation."""
    import torch

    def centred(*shape: int) -> Any:
        return (torch.rand(shape, device="cuda") - 0.5) / shape[-1] ** 0.5

    inputs, targets = (torch.rand(SAMPLES, columns, device="cuda") for columns in (features, classes))
    w1, b1, w2, b2 = centred(hidden, features), centred(hidden), centred(classes, hidden), centred(classes)
    samples, through_sigmoid = cycle(range(SAMPLES)), torch.ops.aten.sigmoid_backward.default

    def step() -> None:
        sample = next(samples)
        x = inputs[sample]
        h = torch.addmv(b1, w1, x).sigmoid_()
        d2 = targets[sample] - torch.addmv(b2, w2, h).sigmoid_()
        d1 = through_sigmoid(torch.mv(w2.T, d2), h)
        w2.addr_(d2, h, alpha=0.01)
        b2.add_(d2, alpha=0.01)
        w1.addr_(d1, x, alpha=0.01)
        b1.add_(d1, alpha=0.01)

    with torch.inference_mode():
        return time_calls(step, torch.cuda.synchronize)


def peer(row: str, statement: Any, *shapes: int | tuple[int, ...]) -> Peer:
    return Peer(f"gpu/{row}", "PyTorch", partial(torch_time, statement, *shapes))


PEERS = [
    *(peer(f"segments/{width}", lambda _, a: a.sum(1), (LARGE // width, width)) for width in SEGMENT_WIDTHS),
    peer("segments/argmax-1000", lambda _, a: a.argmax(1), (LARGE // 1000, 1000)),
    peer("matrix/transpose", lambda _, a, out: out.copy_(a.T), SQUARE, SQUARE),
    peer("matrix/rank-1", lambda _, w, d, x: w.addr_(d, x, alpha=0.1), SQUARE, SIDE, SIDE),
    peer("matrix/uniform", lambda _, a: a.uniform_(), LARGE),
    Peer("gpu/matrix/gather-rows", "PyTorch", gather_rows),
    Peer("gpu/matrix/matvec-f16", "PyTorch", partial(half_product, transposed=False)),
    Peer("gpu/matrix/matvec-t-f16", "PyTorch", partial(half_product, transposed=True)),
    Peer("gpu/train/784-128-10", "PyTorch", partial(training_step, 784, 128, 10)),
    Peer("gpu/train/3072-10000-10", "PyTorch", partial(training_step, 3072, 10000, 10)),
]
