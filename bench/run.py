#!/usr/bin/env python3
"""Runs twinpath and its peers on the rows of the speed targets, and prints a Markdown table."""

import argparse
import json
import statistics
import subprocess
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path

from peers import count, cpu, gpu, matrices
from targets import GPU_MATVEC_MEAN_SPEEDUP, GPU_MATVECS, TARGETS, Target

PEERS = [*gpu.PEERS, *cpu.PEERS, *count.PEERS, *matrices.PEERS]


@dataclass
class Row:
    """The seconds that twinpath and each peer took."""

    device: str
    bytes: int
    seconds: float
    peers: dict[str, float] = field(default_factory=dict)
    absent: list[str] = field(default_factory=list)

    @property
    def speedup(self) -> float | None:
        return min(self.peers.values()) / self.seconds if self.peers else None


def measure(binary: Path, prefixes: list[str]) -> dict[str, Row]:
    output = subprocess.run([binary, *prefixes], stdout=subprocess.PIPE, text=True, check=True).stdout
    rows: dict[str, Row] = {}
    for line in map(json.loads, output.splitlines()):
        if line["who"] == "twinpath":
            rows[line["row"]] = Row(line["device"], line["bytes"], line["seconds"])
        else:
            rows[line["row"]].peers[line["who"]] = line["seconds"]
    for peer in PEERS:
        if peer.row in rows:
            try:
                rows[peer.row].peers[peer.who] = peer.measure()
            except ImportError:
                rows[peer.row].absent.append(peer.who)
    return rows


def measure_copy(rows: dict[str, Row]) -> float | None:
    try:
        return gpu.copy_bandwidth() if any(name.startswith("gpu/") for name in rows) else None
    except ImportError:
        return None


def show_time(seconds: float) -> str:
    return f"{seconds * 1e6:,.{1 if seconds < 1e-4 else 0}f} µs" if seconds < 0.01 else f"{seconds * 1e3:,.1f} ms"


def judge(row: Row, target: Target, copy: float | None, rows: dict[str, Row]) -> str:
    of_copy = row.bytes / row.seconds / copy if copy else None
    checks: list[tuple[str, bool | None]] = []
    if target.speedup:
        checks.append((f"{target.speedup}×", row.speedup >= target.speedup if row.speedup else None))
    if target.of_copy:
        checks.append((f"{target.of_copy} of copy", of_copy >= target.of_copy if of_copy else None))
    if target.seconds:
        checks.append((f"under {target.seconds} s", row.seconds < target.seconds))
    if target.gb_per_second:
        checks.append((f"{target.gb_per_second} GB/s", row.bytes / row.seconds >= target.gb_per_second * 1e9))
    if target.of_row:
        share, other = target.of_row
        checks.append(
            (f"{share:.2f} of `{other}`", rows[other].seconds / row.seconds >= share if other in rows else None)
        )
    verdicts = {True: "met", False: "**missed**", None: "no peer"}
    return "; ".join(f"{goal}: {verdicts[met]}" for goal, met in checks)


def print_table(rows: dict[str, Row], copy: float | None) -> None:
    print("| Row | twinpath | GB/s | Peers | Speed-up | Target |\n|---|--:|--:|---|--:|---|")
    for name, row in rows.items():
        peers = [f"{who} {show_time(seconds)}" for who, seconds in row.peers.items()]
        cells = [
            f"`{name}`",
            show_time(row.seconds),
            f"{row.bytes / row.seconds / 1e9:,.1f}" if row.bytes else "",
            ", ".join(peers + [f"{who} absent" for who in row.absent]),
            f"{row.speedup:.2f}×" if row.speedup else "",
            judge(row, TARGETS.get(name, Target()), copy, rows),
        ]
        print(f"| {' | '.join(cells)} |")
    print(f"\nDevices: {', '.join(dict.fromkeys(row.device for row in rows.values()))}.")
    if copy:
        print(f"Copy: {copy / 1e9:,.0f} GB/s.")
    speedups = [speedup for name in GPU_MATVECS if name in rows and (speedup := rows[name].speedup)]
    if len(speedups) == len(GPU_MATVECS):
        mean = statistics.geometric_mean(speedups)
        print(f"Geometric mean of the GPU's matvec rows: {mean:.2f}× (target {GPU_MATVEC_MEAN_SPEEDUP}×).")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefixes", nargs="*", help="run only the rows that start so, such as gpu/ or cpu/sum")
    parser.add_argument("--binary", type=Path, default=Path(__file__).parent.parent / "target/release/twinpath-bench")
    parser.add_argument("--json", type=Path, help="also write the measurements here")
    arguments = parser.parse_args()
    if not arguments.binary.is_file():
        sys.exit(f"{arguments.binary} is missing; build it with `cargo build --release -p twinpath-bench`")
    rows = measure(arguments.binary.resolve(), arguments.prefixes)
    if not rows:
        sys.exit(f"no row that can run here starts with {' or '.join(arguments.prefixes)}")
    copy = measure_copy(rows)
    print_table(rows, copy)
    if arguments.json:
        report = {"copy_bytes_per_second": copy, "rows": {name: asdict(row) for name, row in rows.items()}}
        arguments.json.write_text(json.dumps(report, indent=1) + "\n")


if __name__ == "__main__":
    main()
