"""Conjugate gradients as one of PyTorch's CUDA graphs."""

from functools import partial
from typing import Any

from . import Peer, time_calls

SIDE = 256
STEPS = 50


def conjugate_gradients(compiled: bool) -> float:
    import torch

    def step(x: Any, r: Any, p: Any, rr: Any) -> tuple[Any, Any, Any, Any]:
        around = torch.nn.functional.pad(p, (1, 1, 1, 1))
        ap = 4 * p - around[:-2, 1:-1] - around[2:, 1:-1] - around[1:-1, :-2] - around[1:-1, 2:]
        alpha = rr / (p * ap).sum()
        r = r - alpha * ap
        after = (r * r).sum()
        return x + alpha * p, r, r + after / rr * p, after

    advance = torch.compile(step) if compiled else step
    b = torch.rand(SIDE, SIDE, device="cuda")

    def solve() -> Any:
        state = torch.zeros_like(b), b.clone(), b.clone(), (b * b).sum()
        for _ in range(STEPS):
            state = advance(*state)
        return state[0]

    expected = solve()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x = solve()
    graph.replay()
    torch.testing.assert_close(x, expected)
    return time_calls(graph.replay, torch.cuda.synchronize)


PEERS = [
    Peer("gpu/replay/conjugate-gradients", "PyTorch", partial(conjugate_gradients, compiled=False)),
    Peer("gpu/replay/conjugate-gradients", "torch.compile", partial(conjugate_gradients, compiled=True)),
]
