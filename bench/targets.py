"""What each row must reach."""

from dataclasses import dataclass

from peers.gpu import MATVEC_SHAPES
from peers.matrices import SEGMENT_WIDTHS


@dataclass(frozen=True)
class Target:
    """`speedup` is over the fastest peer, `of_copy` a share of the copy's bandwidth, `seconds` an upper bound."""

    speedup: float | None = None
    of_copy: float | None = None
    seconds: float | None = None
    gb_per_second: float | None = None
    # A share of the speed of another row.
    of_row: tuple[float, str] | None = None


GPU_MATVECS = [f"gpu/{name}/{rows}x{columns}" for name in ("matvec", "matvec-t") for rows, columns in MATVEC_SHAPES]
GPU_MATVEC_MEAN_SPEEDUP = 1.1

TARGETS = {
    "gpu/add": Target(of_copy=0.97),
    "gpu/to-f16": Target(of_copy=0.97),
    "gpu/fused": Target(speedup=0.97),
    "gpu/first-call": Target(seconds=0.5),
    "gpu/first-call-cached": Target(seconds=0.02),
    "gpu/small-add": Target(speedup=1.6),
    "gpu/sum": Target(speedup=0.95),
    "gpu/stats": Target(speedup=1.7),
    **{row: Target(speedup=0.95, of_copy=None if "4096x4096" in row else 0.8) for row in GPU_MATVECS},
    "gpu/fft": Target(speedup=0.95),
    "gpu/gaussian": Target(speedup=7),
    "gpu/upload": Target(speedup=3.5),
    "gpu/download": Target(speedup=2),
    **{f"gpu/segments/{width}": Target(of_copy=0.85) for width in SEGMENT_WIDTHS},
    **{f"gpu/segments/ragged-{lengths}": Target(of_copy=0.6) for lengths in (4, 32, 1000, "skewed")},
    "gpu/matrix/transpose": Target(of_copy=0.85),
    "gpu/matrix/rank-1": Target(speedup=1.15),
    "gpu/matrix/matvec-f16": Target(speedup=0.95),
    "gpu/train/784-128-10": Target(speedup=2),
    "gpu/train/3072-10000-10": Target(speedup=1.1),
    "gpu/count/english": Target(gb_per_second=300),
    "gpu/count/100k-keywords": Target(of_row=(1 / 3, "gpu/count/english")),
    "gpu/count/zipf-100k": Target(of_row=(1 / 3, "gpu/count/zipf-1k")),
    "gpu/count/host": Target(speedup=0.9),
    "cpu/count/beside-polars": Target(speedup=15),
    "cpu/count/beside-aho-corasick": Target(speedup=5),
    "cpu/add": Target(speedup=0.95),
    "cpu/fused": Target(speedup=3),
    "cpu/fused-fresh": Target(speedup=2),
    "cpu/to-f16": Target(speedup=10),
    "cpu/gaussian": Target(speedup=10),
    "cpu/sum": Target(speedup=1.5),
    "cpu/matvec/8192x8192": Target(speedup=0.95),
    "cpu/matvec-t/8192x8192": Target(speedup=0.95),
}
