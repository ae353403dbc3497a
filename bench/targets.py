"""What each row must reach, and what bounds it."""

from collections.abc import Collection
from dataclasses import dataclass

from peers import arrays, fft, matmul, sizes
from peers.gpu import MATVEC_SHAPES
from peers.math import CASES as MATH_CASES
from peers.matrices import SEGMENT_WIDTHS
from peers.programs import DIMENSIONS, WIDTHS
from results import Results


@dataclass(frozen=True)
class Target:
    """`speedup` is over the fastest peer, `of_ceiling` a share of the row's ceiling, `seconds` an upper bound."""

    speedup: float | None = None
    of_ceiling: float | None = None
    seconds: float | None = None
    gb_per_second: float | None = None
    # A share of the speed of another row.
    of_row: tuple[float, str] | None = None


GPU_MATVECS = [f"gpu/{name}/{rows}x{columns}" for name in ("matvec", "matvec-t") for rows, columns in MATVEC_SHAPES]
GPU_ROW_PROGRAMS = [f"gpu/{name}/{width}" for name in ("softmax", "layer-norm") for width in WIDTHS]
CPU_MATH = [f"cpu/{row}" for row in MATH_CASES]
GPU_ODD_PRODUCTS = [
    f"gpu/matmul/f32/{case}" for case in ("1x64x65536x64", "1x32x4096x4096", "1x1000000x16x64", "512x256x64x256")
]
GPU_PRIME_FFTS = ["gpu/fft/f32/32768x1009", "gpu/fft/f32/1x1000003"]
GPU_FFTS = [row for case in fft.GPU_CASES.split() if (row := f"gpu/fft/{case}") not in GPU_PRIME_FFTS]
# The speed-up that the geometric mean of some rows must reach.
MEANS = {
    "the GPU's matvec rows": (GPU_MATVECS, 1.1),
    "the GPU's softmax and layer norm rows": (GPU_ROW_PROGRAMS, 1.05),
    "the GPU's skinny, long and batched products": (GPU_ODD_PRODUCTS, 0.9),
    "the GPU's FFTs with small factors": (GPU_FFTS, 0.9),
    "the CPU's math rows": (CPU_MATH, 2),
}
AXES_CASES = """rows-of-3 rows-of-50 rows-of-300 rows-of-5001 3-columns columns first-of-3 middle-of-3 short-middle
    outer-of-3 channels odd-of-4 transposed-rows transposed-all reversed-all transposed-planes"""
AXES = [f"axes/{case}/{name}" for case in AXES_CASES.split() for name in ("sum", "max", "variance", "argmax")]


def squares(side: str, kind: str, cases: str) -> list[str]:
    """The rows of single square products of one kind."""
    rows = (f"{side}/matmul/{case}" for case in cases.split() if case.startswith(kind))
    return [row for row in rows if sizes(row) == (1, *[sizes(row)[1]] * 3)]


TARGETS = {
    "gpu/add": Target(of_ceiling=0.97),
    "gpu/to-f16": Target(of_ceiling=0.97),
    "gpu/fused": Target(speedup=0.97),
    **{f"gpu/{row}": Target(speedup=0.9) for row in MATH_CASES},
    **{row: Target(speedup=0.95) for row in arrays.MIRRORED},
    "gpu/python/small": Target(speedup=1.5),
    "gpu/python/round-trip": Target(speedup=3),
    "cpu/python/small": Target(speedup=1 / 3),
    "gpu/first-call": Target(seconds=0.5),
    "gpu/first-call-cached": Target(seconds=0.02),
    "gpu/small-add": Target(speedup=1.6),
    "gpu/sum": Target(speedup=0.95),
    "gpu/stats": Target(speedup=1.7),
    **{row: Target(speedup=0.95, of_ceiling=None if "4096x4096" in row else 0.8) for row in GPU_MATVECS},
    **{f"gpu/{row}": Target(of_ceiling=0.85) for row in AXES},
    **{row: Target(speedup=0.95) for row in GPU_ROW_PROGRAMS},
    **{f"gpu/nearest/{dimensions}": Target(speedup=1) for dimensions in DIMENSIONS},
    "gpu/stencil": Target(speedup=1),
    **{row: Target(speedup=0.9 if sizes(row)[1] > 1024 else 0.75) for row in squares("gpu", "f32", matmul.GPU_CASES)},
    **{row: Target(speedup=0.7) for row in squares("gpu", "f64", matmul.GPU_CASES)},
    **{row: Target(speedup=0.95) for row in squares("gpu", "fastest", matmul.GPU_CASES)},
    **{row: Target(speedup=0.6) for row in GPU_ODD_PRODUCTS},
    **{row: Target(speedup=0.65) for row in GPU_FFTS},
    **{row: Target(speedup=0.5) for row in GPU_PRIME_FFTS},
    "gpu/fft-real": Target(speedup=1),
    **{f"gpu/scan/{case}": Target(of_ceiling=0.8) for case in ("cumsum", "rows-of-256")},
    **{f"gpu/sort/{case}": Target(speedup=0.85) for case in ("values", "indices")},
    "gpu/sort/rows-of-1024": Target(speedup=1.5),
    "gpu/sort/top-10-of-1024": Target(speedup=5),
    "gpu/sort/median": Target(speedup=3),
    "gpu/select/half": Target(speedup=1.5),
    "gpu/scatter/histogram": Target(speedup=2.5),
    "gpu/scatter/add-into-64": Target(speedup=20),
    "gpu/scatter/add-into-1048576": Target(speedup=0.5),
    "gpu/random/normal": Target(speedup=0.8),
    "gpu/gaussian": Target(speedup=7, of_ceiling=0.6),
    **{f"gpu/image/{name}": Target(speedup=3) for name in ("median", "convolve")},
    "gpu/image/affine": Target(speedup=0.9),
    # Billions of updates a second. FDK's weights and filter count against its back-projection.
    "gpu/ct/fdk": Target(gb_per_second=700),
    "gpu/ct/fdk-host": Target(speedup=1 / 1.5),
    "gpu/ct/project": Target(gb_per_second=700 / 3),
    "cpu/ct/bones": Target(speedup=10),
    "gpu/upload": Target(speedup=3.5),
    "gpu/download": Target(speedup=2),
    **{f"gpu/segments/{width}": Target(of_ceiling=0.85) for width in SEGMENT_WIDTHS},
    **{f"gpu/segments/ragged-{lengths}": Target(of_ceiling=0.6) for lengths in (4, 32, 1000, "skewed")},
    "gpu/matrix/transpose": Target(of_ceiling=0.85),
    "gpu/matrix/rank-1": Target(speedup=1.15),
    "gpu/matrix/matvec-f16": Target(speedup=0.95),
    "gpu/train/784-128-10": Target(speedup=2),
    "gpu/train/3072-10000-10": Target(speedup=1.1),
    "gpu/replay/conjugate-gradients": Target(speedup=1.3),
    "gpu/count/english": Target(gb_per_second=300),
    "gpu/count/100k-keywords": Target(of_row=(1 / 3, "gpu/count/english")),
    "gpu/count/zipf-100k": Target(of_row=(1 / 3, "gpu/count/zipf-1k")),
    "gpu/count/phrases": Target(gb_per_second=250),
    "gpu/count/chinese": Target(gb_per_second=100),
    "cpu/count/build-1m": Target(of_row=(1 / 12, "cpu/count/build-100k")),
    "gpu/count/host": Target(speedup=0.9),
    "gpu/columns": Target(speedup=4),
    "cpu/count/beside-polars": Target(speedup=15),
    "cpu/count/file": Target(speedup=18),
    "cpu/count/beside-aho-corasick": Target(speedup=5),
    "cpu/add": Target(speedup=0.95),
    "cpu/fused": Target(speedup=3),
    "cpu/fused-fresh": Target(speedup=2),
    **{row: Target(speedup=1) for row in CPU_MATH},
    **{row: Target(speedup=0.85) for row in squares("cpu", "f", matmul.CPU_CASES)},
    **{f"cpu/fft/{case}": Target(speedup=1) for case in fft.CPU_CASES.split()},
    "cpu/fft-real": Target(speedup=1),
    **{f"cpu/{row}": Target(speedup=1) for row in ("sort/values", "scatter/bincount-weighted")},
    **{f"cpu/{row}": Target(speedup=2) for row in ("sort/indices", "scan/cumsum")},
    "cpu/to-f16": Target(speedup=10),
    "cpu/gaussian": Target(speedup=10),
    "cpu/sum": Target(speedup=1.5),
    **{f"cpu/{row}": Target(of_ceiling=0.6) for row in AXES},
    **{f"cpu/{name}/{width}": Target(speedup=1) for name in ("softmax", "layer-norm") for width in WIDTHS},
    "cpu/matvec/8192x8192": Target(speedup=0.95),
    "cpu/matvec-t/8192x8192": Target(speedup=0.95),
}

# The first prefix that fits gives a row's ceiling: another row, and the part of the row's bytes that it bounds.
CEILINGS = {
    "gpu/upload": ("gpu/upload-pinned", 1),
    "gpu/count/host": ("gpu/upload-pinned", 1),
    "gpu/count/overlap": ("gpu/upload-pinned", 1),
    "gpu/count/file": ("gpu/upload-pinned", 1),
    "gpu/download": ("gpu/download-pinned", 1),
    # The download runs beside the upload, which is twice as large.
    "gpu/columns": ("gpu/upload-pinned", 2 / 3),
    "gpu/": ("gpu/copy", 1),
    "cpu/axes/": ("cpu/sum", 1),
    "cpu/": ("cpu/copy", 1),
}


def ceiling_of(name: str) -> tuple[str, float]:
    return next(ceiling for prefix, ceiling in CEILINGS.items() if name.startswith(prefix))


def share_of_ceiling(results: Results, name: str) -> float | None:
    (ceiling, part), row = ceiling_of(name), results.rows[name]
    if ceiling == name or "/ct/" in name or ceiling not in results.rows or not row.bytes:
        return None
    return part * row.rate / results.rows[ceiling].rate


def rows_needed_by(names: Collection[str]) -> set[str]:
    """The rows that these are judged against."""
    others = (TARGETS.get(name, Target()).of_row for name in names)
    mirrored = {arrays.in_rust(name) for name in names if name in arrays.MIRRORED}
    return mirrored | {ceiling_of(name)[0] for name in names} | {other[1] for other in others if other}


def checks(results: Results, name: str) -> list[tuple[str, bool | None]]:
    """Each goal of a row and whether it is met, which is None if there is nothing to hold the row against."""
    row, target, share = results.rows[name], TARGETS.get(name, Target()), share_of_ceiling(results, name)
    found: list[tuple[str, bool | None]] = []
    if target.speedup:
        # An absent peer might have been the fastest.
        met = row.speedup >= target.speedup if row.speedup else None
        found.append((f"{target.speedup:.3g}×", None if met and row.absent else met))
    if target.of_ceiling:
        found.append((f"{target.of_ceiling} of ceiling", share >= target.of_ceiling if share else None))
    if target.seconds:
        found.append((f"under {target.seconds} s", row.seconds < target.seconds))
    if target.gb_per_second:
        found.append((f"{target.gb_per_second} GB/s", row.rate >= target.gb_per_second * 1e9))
    if target.of_row:
        part, other = target.of_row
        met = results.rows[other].seconds / row.seconds >= part if other in results.rows else None
        found.append((f"{part:.2f} of `{other}`", met))
    return found
