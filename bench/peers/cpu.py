"""NumPy, its OpenBLAS, SciPy and numexpr."""

from functools import partial
from typing import Any

from . import Peer, time_calls

LARGE = 1 << 26


def random(*shape: int) -> Any:
    import numpy

    return numpy.random.default_rng().random(shape, dtype="f4")


def numexpr_time(formula: str, fresh: bool) -> float:
    import numexpr

    inputs = {name: random(LARGE) for name in "abc"}
    out = None if fresh else random(LARGE)
    return time_calls(lambda: numexpr.evaluate(formula, inputs, out=out))


def to_f16() -> float:
    import numpy

    a = random(LARGE)
    return time_calls(partial(numpy.copyto, a.astype("f2"), a, casting="same_kind"))


def matvec(transposed: bool) -> float:
    import numpy

    matrix, x, y = random(8192, 8192), random(8192), random(8192)
    return time_calls(partial(numpy.dot, matrix.T if transposed else matrix, x, out=y))


def complex_arithmetic(operation: str) -> float:
    import numpy

    z, w, out = (random(LARGE).view("c8") for _ in range(3))
    return time_calls(partial(getattr(numpy, operation), z, w, out=out))


def gaussian() -> float:
    from scipy.ndimage import gaussian_filter

    return time_calls(partial(gaussian_filter, random(256, 256, 256), 2))


PEERS = [
    Peer("cpu/gaussian", "SciPy", gaussian),
    Peer("cpu/add", "numexpr", partial(numexpr_time, "a + b", fresh=False)),
    Peer("cpu/fused", "numexpr", partial(numexpr_time, "sqrt(a*a + b*b)*c + 1", fresh=False)),
    Peer("cpu/fused-fresh", "numexpr", partial(numexpr_time, "sqrt(a*a + b*b)*c + 1", fresh=True)),
    Peer("cpu/to-f16", "NumPy", to_f16),
    Peer("cpu/sum", "NumPy", lambda: time_calls(random(LARGE).sum)),
    Peer("cpu/transposed-sum", "NumPy", lambda: time_calls(random(8192, 8192).T.sum)),
    *(Peer(f"cpu/complex-{name}", "NumPy", partial(complex_arithmetic, name)) for name in ("multiply", "divide")),
    Peer("cpu/matvec/8192x8192", "OpenBLAS", partial(matvec, transposed=False)),
    Peer("cpu/matvec-t/8192x8192", "OpenBLAS", partial(matvec, transposed=True)),
]
