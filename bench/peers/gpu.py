"""PyTorch, CuPy and cuBLAS (through PyTorch)."""

from functools import partial
from pathlib import Path
from typing import Any

from . import Peer, time_calls

LARGE = 1 << 28
MATVEC_SHAPES = [(16384, 16384), (4096, 4096), (1 << 22, 64), (64, 1 << 22), (1 << 24, 7), (16383, 16381)]


def torch_time(statement: Any, *shapes: int | tuple[int, ...]) -> float:
    """Times `statement(torch, *tensors)` on random tensors of these shapes."""
    import torch

    tensors = [torch.rand(shape, device="cuda") for shape in shapes]
    return time_calls(lambda: statement(torch, *tensors), torch.cuda.synchronize)


def small_add() -> float:
    import torch

    a, b, out = (torch.rand(1 << 16, device="cuda") for _ in range(3))
    return time_calls(partial(torch.add, a, b, out=out), torch.cuda.synchronize)


def fused(compiled: bool) -> float:
    import torch

    def formula(a: Any, b: Any, c: Any) -> Any:
        return torch.sqrt(a * a + b * b) * c + 1

    function = torch.compile(formula) if compiled else formula
    return torch_time(lambda _, a, b, c: function(a, b, c), LARGE, LARGE, LARGE)


def cupy_sum() -> float:
    import cupy

    a = cupy.random.random(LARGE, dtype="f4")
    return time_calls(a.sum, cupy.cuda.Device().synchronize)


def complex_arithmetic(operation: str) -> float:
    import torch

    z, w, out = (torch.rand(LARGE // 2, dtype=torch.complex64, device="cuda") for _ in range(3))
    return time_calls(partial(getattr(torch, operation), z, w, out=out), torch.cuda.synchronize)


def cupy_transfer(upload: bool) -> float:
    import cupy

    array = cupy.random.random(LARGE, dtype="f4")
    host = array.get()
    return time_calls(lambda: array.set(host) if upload else array.get(out=host), cupy.cuda.Device().synchronize)


def matvec(rows: int, columns: int, transposed: bool) -> float:
    import torch

    stored = torch.rand(rows, columns, device="cuda")
    matrix = stored.T if transposed else stored
    x, y = torch.rand(matrix.shape[1], device="cuda"), torch.rand(matrix.shape[0], device="cuda")
    return time_calls(partial(torch.mv, matrix, x, out=y), torch.cuda.synchronize)


def gaussian() -> float:
    import cupy
    from cupyx.scipy.ndimage import gaussian_filter

    volume = cupy.random.random((512, 512, 512), dtype="f4")
    return time_calls(partial(gaussian_filter, volume, 2), cupy.cuda.Device().synchronize)


def raw_kernel() -> float:
    import cupy

    kernel = cupy.RawKernel(Path(__file__).with_name("add.cu").read_text(), "add")
    arguments = (*(cupy.random.random(1 << 16, dtype="f4") for _ in range(3)), cupy.int32(1 << 16))
    return time_calls(partial(kernel, (256,), (256,), arguments), cupy.cuda.Device().synchronize)


PEERS = [
    Peer("gpu/copy", "PyTorch", partial(torch_time, lambda _, a, b: a.copy_(b), LARGE, LARGE)),
    Peer("gpu/add", "PyTorch", partial(torch_time, lambda t, a, b, out: t.add(a, b, out=out), LARGE, LARGE, LARGE)),
    Peer("gpu/small-add", "PyTorch", small_add),
    Peer("gpu/user-kernel", "CuPy", raw_kernel),
    Peer("gpu/transposed-sum", "PyTorch", partial(torch_time, lambda _, a: a.T.sum(), (1 << 14, 1 << 14))),
    Peer("gpu/to-f16", "PyTorch", partial(torch_time, lambda _, a: a.half(), LARGE)),
    Peer("gpu/fused", "torch.compile", partial(fused, compiled=True)),
    Peer("gpu/fused", "PyTorch", partial(fused, compiled=False)),
    Peer("gpu/sum", "CuPy", cupy_sum),
    Peer("gpu/sum", "PyTorch", partial(torch_time, lambda _, a: a.sum(), LARGE)),
    Peer("gpu/stats", "PyTorch", partial(torch_time, lambda t, a: (t.aminmax(a), t.var_mean(a, correction=0)), LARGE)),
    *(Peer(f"gpu/complex-{name}", "PyTorch", partial(complex_arithmetic, name)) for name in ("multiply", "divide")),
    Peer("gpu/gaussian", "cupyx", gaussian),
    Peer("gpu/upload", "CuPy", partial(cupy_transfer, upload=True)),
    Peer("gpu/download", "CuPy", partial(cupy_transfer, upload=False)),
    *(
        Peer(f"gpu/{name}/{rows}x{columns}", "cuBLAS", partial(matvec, rows, columns, name == "matvec-t"))
        for name in ("matvec", "matvec-t")
        for rows, columns in MATVEC_SHAPES
    ),
]
