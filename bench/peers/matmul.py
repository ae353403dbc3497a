"""cuBLAS, through PyTorch with TF32 off, and NumPy's OpenBLAS."""

from functools import partial

from . import Peer, sizes, time_calls

GPU_CASES = """f32/1x1024x1024x1024 f32/1x2048x2048x2048 f32/1x3000x3000x3000 f32/1x4096x4096x4096
    f32/1x5555x5555x5555 f32/1x8192x8192x8192 f64/1x1024x1024x1024 f64/1x2048x2048x2048
    f64/1x3000x3000x3000 f64/1x5555x5555x5555 f32/1x64x65536x64 f32/1x32x4096x4096
    f32/1x1000000x16x64 f32/512x256x64x256 f32/1000000x4x4x4 f16/1x4096x4096x4096
    fastest-f16/1x4096x4096x4096 fastest-bf16/1x6000x6000x6000"""
CPU_CASES = """f32/1x512x512x512 f32/1x1000x1000x1000 f32/1x2049x2049x2049 f32/1x4096x4096x4096
    f64/1x512x512x512 f64/1x1000x1000x1000 f64/1x3000x3000x3000 f32/1x64x65536x64 f32/1x32x4096x4096
    f32/1x1000000x16x64 f32/512x256x64x256 f32/1000000x4x4x4"""
TYPES = {"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64"}


def factors(case: str) -> tuple[str, list[tuple[int, ...]]]:
    """The name of the type, and both shapes."""
    batch, rows, inner, columns = sizes(case)
    front = (batch,) if batch > 1 else ()
    return TYPES[case.split("/")[0].removeprefix("fastest-")], [(*front, rows, inner), (*front, inner, columns)]


def cublas(case: str) -> float:
    import torch

    name, shapes = factors(case)
    left, right = (torch.rand(shape, device="cuda", dtype=getattr(torch, name)) for shape in shapes)
    return time_calls(lambda: left @ right, torch.cuda.synchronize)


def openblas(case: str) -> float:
    import numpy

    name, shapes = factors(case)
    left, right = (numpy.random.default_rng().random(shape).astype(name) for shape in shapes)
    return time_calls(lambda: left @ right)


PEERS = [
    *(Peer(f"gpu/matmul/{case}", "cuBLAS", partial(cublas, case)) for case in GPU_CASES.split()),
    *(Peer(f"cpu/matmul/{case}", "OpenBLAS", partial(openblas, case)) for case in CPU_CASES.split()),
]
