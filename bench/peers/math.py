"""Each math function, in eager PyTorch and in NumPy, or in SciPy where NumPy lacks it."""

from functools import partial

from . import Peer, time_calls

BINARY = ["atan2", "hypot", "logaddexp", "remainder", "floor_divide", "pow"]
RANGES = {
    **dict.fromkeys(["exp", "expm1", "sigmoid", "erf", "erfc", "round", *BINARY], (-4.0, 4.0)),
    **dict.fromkeys(["sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "asinh"], (-4.0, 4.0)),
    **dict.fromkeys(["sqrt", "log", "log1p", "log2", "log10", "pow"], (0.01, 8.0)),
    **dict.fromkeys(["asin", "acos", "atanh"], (-0.99, 0.99)),
    "acosh": (1.0, 9.0),
}
IN_SCIPY = {"sigmoid": "expit", "erf": "erf", "erfc": "erfc"}


def ranges(name: str) -> list[tuple[float, float]]:
    return [RANGES[name], (-4.0, 4.0)][: 2 if name in BINARY else 1]


def on_gpu(name: str, bits: int) -> float:
    import torch

    out = torch.empty(1 << 26, dtype=getattr(torch, f"float{bits}"), device="cuda")
    operands = [torch.empty_like(out).uniform_(*ends) for ends in ranges(name)]
    return time_calls(partial(getattr(torch, name), *operands, out=out), torch.cuda.synchronize)


def on_cpu(name: str, bits: int) -> float:
    import numpy

    if name in IN_SCIPY:
        from scipy import special

        function = getattr(special, IN_SCIPY[name])
    else:
        function = getattr(numpy, "rint" if name == "round" else name)
    operands = [numpy.random.default_rng().uniform(*ends, 1 << 22).astype(f"float{bits}") for ends in ranges(name)]
    return time_calls(partial(function, *operands, out=numpy.empty_like(operands[0])))


CASES = {f"math/{name}-f{bits}": (name, bits) for name in RANGES for bits in (32, 64)}
PEERS = [
    *(Peer(f"gpu/{row}", "PyTorch", partial(on_gpu, *case)) for row, case in CASES.items()),
    *(
        Peer(f"cpu/{row}", "SciPy" if case[0] in IN_SCIPY else "NumPy", partial(on_cpu, *case))
        for row, case in CASES.items()
    ),
]
