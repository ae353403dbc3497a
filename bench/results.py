"""The measurements of one run, as the JSON file holds them."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from statistics import median

SWEEP = "sweep/"


@dataclass
class Row:
    """The seconds that twinpath and each peer took. `absent` says why a peer has none."""

    bytes: int
    seconds: float
    peers: dict[str, float] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)

    @property
    def rate(self) -> float:
        """Bytes a second."""
        return self.bytes / self.seconds

    @property
    def speedup(self) -> float | None:
        return min(self.peers.values()) / self.seconds if self.peers else None


@dataclass
class Results:
    cpu: str = ""
    threads: int = 0
    simd: str = ""
    gpu: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    # Each time is the median of this many runs.
    runs: int = 1
    rows: dict[str, Row] = field(default_factory=dict)
    # By operation and then by place: pairs of the input's bytes and the seconds.
    sweep: dict[str, dict[str, list[tuple[int, float]]]] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> "Results":
        fields = json.loads(path.read_text(encoding="utf-8"))
        return cls(**{**fields, "rows": {name: Row(**row) for name, row in fields["rows"].items()}})

    @staticmethod
    def median_of(runs: list["Results"]) -> "Results":
        def row(name: str) -> Row:
            rows = [run.rows[name] for run in runs]
            absent = {who: reason for row in rows for who, reason in row.absent.items()}
            peers = {who: median(row.peers[who] for row in rows) for who in rows[0].peers if who not in absent}
            return Row(rows[0].bytes, median(row.seconds for row in rows), peers, absent)

        def points(operation: str, place: str) -> list[tuple[int, float]]:
            lines = [run.swept(operation, place) for run in runs]
            return [(size, median(line[size] for line in lines)) for size in lines[0]]

        first = runs[0]
        sweep = {name: {place: points(name, place) for place in places} for name, places in first.sweep.items()}
        return replace(first, runs=len(runs), rows={name: row(name) for name in first.rows}, sweep=sweep)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n", encoding="utf-8")

    @property
    def machine(self) -> str:
        cpu = f"{self.cpu}, {self.threads} threads, {self.simd}" if self.threads else ""
        return "; ".join(part for part in (self.gpu, cpu) if part)

    def swept(self, operation: str, place: str) -> dict[int, float]:
        """The seconds for each size."""
        return dict(self.sweep[operation].get(place, []))
