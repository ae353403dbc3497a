#!/usr/bin/env python3
"""Runs twinpath beside its peers and its ceilings, and prints the tables. It needs no Rust, only the built binary."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import tables
from peers import (
    arrays,
    columns,
    count,
    cpu,
    fft,
    gpu,
    images,
    math,
    matmul,
    matrices,
    order,
    programs,
    release_memory,
    replay,
)
from results import SWEEP, Results, Row
from targets import TARGETS, rows_needed_by

PEERS = [
    *arrays.PEERS,
    *gpu.PEERS,
    *cpu.PEERS,
    *count.PEERS,
    *math.PEERS,
    *matmul.PEERS,
    *fft.PEERS,
    *images.PEERS,
    *order.PEERS,
    *matrices.PEERS,
    *columns.PEERS,
    *programs.PEERS,
    *replay.PEERS,
]
LIBRARIES = {
    "torch": "PyTorch",
    "cupy": "CuPy",
    "numpy": "NumPy",
    "scipy": "SciPy",
    "numexpr": "numexpr",
    "polars": "Polars",
    "itk": "ITK",
}


def run_binary(binary: Path, prefixes: list[str], results: Results) -> None:
    finished = subprocess.run([binary, *prefixes], stdout=subprocess.PIPE, text=True, check=False)
    if finished.returncode:
        sys.exit(f"{binary.name} failed with status {finished.returncode}")
    for line in map(json.loads, finished.stdout.splitlines()):
        name, who, seconds, device = line["row"], line["who"], line["seconds"], line["device"]
        if device["threads"] is None:
            results.gpu = device["name"]
        elif device["threads"] > results.threads:
            results.cpu, results.threads, results.simd = device["name"], device["threads"], device["simd"]
        if name.startswith(SWEEP):
            results.sweep.setdefault(name.split("/")[1], {}).setdefault(who, []).append((line["bytes"], seconds))
        elif who == "twinpath":
            results.rows[name] = Row(line["bytes"], seconds)
        elif seconds is None:
            results.rows[name].absent[who] = "the binary was built without it"
        else:
            results.rows[name].peers[who] = seconds


def run_package(prefixes: list[str], results: Results) -> None:
    for name, measure in arrays.OURS.items():
        if not prefixes or name.startswith(tuple(prefixes)):
            try:
                results.rows[name] = Row(0, measure())
            # The package is not installed, or finds no GPU.
            except (ImportError, RuntimeError) as error:
                print(f"{name}: not run: {error}", file=sys.stderr)
    if "twinpath" in sys.modules:
        sys.modules["twinpath"].trim_memory()


def run_peers(results: Results) -> None:
    for peer in PEERS:
        if row := results.rows.get(peer.row):
            try:
                row.peers[peer.who] = peer.measure()
            # A library may be installed and still lack CUDA, or a compiler that it needs.
            except Exception as error:
                row.absent[peer.who] = reason = f"{type(error).__name__}: {error}".splitlines()[0]
                print(f"{peer.row}: no {peer.who}: {reason}", file=sys.stderr)
            release_memory()
    results.versions = {name: sys.modules[key].__version__ for key, name in LIBRARIES.items() if key in sys.modules}


def measure(binary: Path, prefixes: list[str]) -> Results:
    results = Results()
    run_binary(binary, prefixes, results)
    run_package(prefixes, results)
    if not (results.rows or results.sweep):
        sys.exit(f"no row that can run here starts with {' or '.join(prefixes)}")
    if prefixes and (needed := rows_needed_by(results.rows) - set(results.rows)):
        run_binary(binary, sorted(needed), results)
    for name in arrays.MIRRORED.keys() & results.rows.keys():
        results.rows[name].peers["our Rust"] = results.rows[arrays.in_rust(name)].seconds
    run_peers(results)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefixes", nargs="*", help="run only the rows that start so, such as gpu/, cpu/sum or sweep/")
    parser.add_argument("--binary", type=Path, default=Path(__file__).parent.parent / "target/release/twinpath-bench")
    parser.add_argument("--json", type=Path, help="also write the measurements here")
    parser.add_argument("--runs", type=int, default=1, help="on a noisy machine, take the median of this many runs")
    arguments = parser.parse_args()
    if not arguments.binary.is_file():
        sys.exit(f"{arguments.binary} is missing; build it with `cargo build --release -p twinpath-bench`")
    if arguments.json and not arguments.json.parent.is_dir():
        sys.exit(f"there is no folder {arguments.json.parent}")
    if arguments.runs < 1:
        parser.error("--runs must be 1 or more")

    binary, prefixes = arguments.binary.resolve(), arguments.prefixes
    results = Results.median_of([measure(binary, prefixes) for _ in range(arguments.runs)])
    if arguments.json:
        results.save(arguments.json)

    parts = [tables.rows_table(results, results.rows)] if results.rows else []
    parts += [tables.crossovers_table(results)] if results.sweep else []
    print(*parts, tables.summary(results), tables.verdicts(results), sep="\n\n")
    sides = ("cpu/", "gpu/") if results.gpu else ("cpu/",)
    left_out = [name for name in TARGETS if name.startswith(sides) and name not in results.rows]
    if left_out and not prefixes:
        print(f"- Not run: {', '.join(left_out)}.")


if __name__ == "__main__":
    main()
