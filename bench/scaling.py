#!/usr/bin/env python3
"""Times the commands on an input and on ten times as much, and reads their peak memory. It needs Linux."""

import argparse
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

RUNS = 5
WORDS = [f"w{number}" for number in range(20_000)]


def write_repeated(path: Path, head: bytes, block: bytes, times: int) -> None:
    """In blocks, since a child's peak memory starts from its parent's."""
    with path.open("wb") as file:
        file.write(head)
        file.writelines([block] * times)


def write_array(path: Path, shape: tuple[int, ...]) -> None:
    header = f"{{'descr': '<i2', 'fortran_order': False, 'shape': {shape}}}".ljust(117).encode() + b"\n"
    head = b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header
    write_repeated(path, head, random.randbytes(2 * shape[-1]), math.prod(shape[:-1]))


def write_text(path: Path, words: int) -> None:
    write_repeated(path, b"", " ".join(random.choices(WORDS, k=1000)).encode() + b"\n", words // 1000)


def long_text(scale: int) -> list[str]:
    write_text(Path("a.txt"), 16_000_000 * scale)
    return ["count", "-k", ",".join(WORDS[:1000]), "a.txt"]


def many_keywords(scale: int) -> list[str]:
    write_text(Path("a.txt"), 1000)
    with Path("k.txt").open("w") as file:
        file.writelines(f"w{number}\n" for number in range(100_000 * scale))
    return ["count", "-f", "k.txt", "a.txt"]


def many_files(scale: int) -> list[str]:
    Path("texts").mkdir()
    for number in range(2000 * scale):
        write_text(Path(f"texts/{number}.txt"), 1000)
    return ["count", "-k", "w1,w2", "texts"]


def table(source: str, output: str, scale: int) -> list[str]:
    rows = "".join(f"{random.randrange(10**6)},{random.random()},{random.choice(WORDS)}\n" for _ in range(10_000))
    write_repeated(Path("a.csv"), b"a,b,name\n", rows.encode(), 100 * scale)
    return ["table", source, "-e", "c = (a - mean(a)) * b", "-o", output]


def on_volume(*command: str) -> Callable[[int], list[str]]:
    def prepare(scale: int) -> list[str]:
        write_array(Path("a.npy"), (50 * scale, 512, 512))
        return list(command)

    return prepare


def matvec(scale: int) -> list[str]:
    write_array(Path("a.npy"), (4096 * scale, 4096))
    write_array(Path("x.npy"), (4096,))
    return ["matvec", "a.npy", "x.npy", "-o", "y.npy"]


JOBS: dict[str, Callable[[int], list[str]]] = {
    "`count`, 100 MB": long_text,
    "`count`, 100,000 keywords": many_keywords,
    "`count`, 2,000 files": many_files,
    "`table`, a million rows of CSV": lambda scale: table("a.csv", "b.csv", scale),
    "`table`, a million rows of Parquet": lambda scale: table("a.parquet", "b.parquet", scale),
    "`matvec`, 4096² i16": matvec,
    "`eval`, 50×512² i16": on_volume("eval", "f32(a) / max(a)", "a=a.npy", "-o", "b.npy"),
    "`stats`, the same": on_volume("stats", "a.npy"),
    "`volume gaussian`, the same": on_volume("volume", "gaussian", "a.npy", "--sigma", "2", "-o", "b.npy"),
    "`volume lowpass`, the same": on_volume("volume", "lowpass", "a.npy", "--cutoff", "0.1", "-o", "b.npy"),
}


def run(command: list[str]) -> tuple[float, int]:
    """The seconds, and the most MiB that were resident."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"`{command[1]}` failed")
    return time.perf_counter() - start, usage.ru_maxrss >> 10


def measure(binary: str, backend: str, prepare: Callable[[int], list[str]], scale: int) -> tuple[float, int]:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        arguments = prepare(scale)
        if "a.parquet" in arguments:
            run([binary, "table", "a.csv", "-e", "d = a", "-o", "a.parquet"])
        seconds, peaks = zip(*(run([binary, *arguments, "--backend", backend]) for _ in range(RUNS)), strict=True)
    return min(seconds), max(peaks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path(__file__).parent.parent / "target/release/twinpath")
    parser.add_argument("--backend", default="cpu")
    arguments = parser.parse_args()
    if not arguments.binary.is_file():
        sys.exit(f"{arguments.binary} is missing; build it with `cargo build --release -p twinpath-cli`")
    binary = str(arguments.binary.resolve())
    print("| Command and input | Time | At ten times | Peak memory | At ten times |\n|---|--:|--:|--:|--:|")
    for name, prepare in JOBS.items():
        (small, small_peak), (large, large_peak) = (measure(binary, arguments.backend, prepare, n) for n in (1, 10))
        print(f"| {name} | {small * 1e3:,.0f} ms | {large * 1e3:,.0f} ms | {small_peak:,} MiB | {large_peak:,} MiB |")


if __name__ == "__main__":
    main()
