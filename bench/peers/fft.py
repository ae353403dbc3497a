"""cuFFT, through CuPy and PyTorch, and `scipy.fft` on all cores."""

from functools import partial
from typing import Any

from . import Peer, sizes, time_calls
from .cpu import random
from .gpu import torch_time

GPU_CASES = """f32/262144x256 f32/65536x1000 f32/65536x1024 f32/16384x4096 f32/10000x6720 f32/4096x16384
    f32/64x1024x1024 f32/32x1080x1920 f32/4x4096x4096 f32/4x256x256x256 f32/1x360x360x360
    f32/1x4194304 f32/1x10000000 f32/1x67108864 f64/32768x1024 f64/1x300x300x300 f32/32768x1009
    f32/1x1000003"""
CPU_CASES = """f32/16384x256 f32/4096x1000 f32/1024x4096 f32/2x1080x1920 f32/1x200x200x200 f32/1x4194304
    f64/2048x1024 f64/1x1000000 f32/2048x1009 f32/1x1000003"""


def signal(library: Any, case: str) -> tuple[Any, tuple[int, ...]]:
    """Random complex numbers, and the axes to transform."""
    shape, part = sizes(case), "f8" if case.startswith("f64") else "f4"
    re, im = (library.random.default_rng().random(shape, dtype=library.dtype(part)) for _ in range(2))
    return re + im * 1j, tuple(range(1, len(shape)))


def cufft(case: str) -> float:
    import cupy

    z, axes = signal(cupy, case)
    call = partial(cupy.fft.fft, z) if len(axes) == 1 else partial(cupy.fft.fftn, z, axes=axes)
    return time_calls(call, cupy.cuda.Device().synchronize)


def scipy_complex(case: str) -> float:
    import numpy
    from scipy import fft

    z, axes = signal(numpy, case)
    return time_calls(partial(fft.fftn, z, axes=axes, workers=-1))


def cupy_real() -> float:
    import cupy

    a = cupy.random.random((512, 512, 512), dtype="f4")
    return time_calls(lambda: cupy.fft.irfftn(cupy.fft.rfftn(a), a.shape, (0, 1, 2)), cupy.cuda.Device().synchronize)


def scipy_real() -> float:
    from scipy import fft

    a = random(256, 256, 256)
    return time_calls(lambda: fft.irfftn(fft.rfftn(a, workers=-1), a.shape, workers=-1))


PEERS = [
    *(Peer(f"gpu/fft/{case}", "cuFFT", partial(cufft, case)) for case in GPU_CASES.split()),
    *(Peer(f"cpu/fft/{case}", "SciPy", partial(scipy_complex, case)) for case in CPU_CASES.split()),
    Peer("gpu/fft-real", "CuPy", cupy_real),
    Peer(
        "gpu/fft-real", "PyTorch", partial(torch_time, lambda t, a: t.fft.irfftn(t.fft.rfftn(a), a.shape), (512,) * 3)
    ),
    Peer("cpu/fft-real", "SciPy", scipy_real),
]
