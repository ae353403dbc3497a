#!/usr/bin/env python3
"""Rewrites what comes from the results in docs/performance/: tables, charts, and the rates behind `auto`.

A generated part of a page stands between `<!-- KIND FILE [PREFIX…] -->` and `<!-- end -->`.
"""

import argparse
import re
import sys
from pathlib import Path

import charts
import tables
from results import Results

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / "docs/performance"
PAGES = [ROOT / "README.md", ROOT / "docs/performance.md", FOLDER / "gpu.md", FOLDER / "cpu.md"]
RATES = ROOT / "cli/src/choice/rates.rs"
# The results that the charts and the rates come from.
GPU_RESULTS = FOLDER / "h200.json"
HOST_RESULTS = FOLDER / "h200-host.json"

# Peers that are twinpath itself, used in another way.
OURS = {"in turn", "one reader"}

# What each row does, and the row that does the same on the CPU. If that is smaller, their rates are compared.
HEADLINES = {
    "gpu/ct/fdk-host": ("CT: 512 views in host memory to a volume of 512³ there", "cpu/ct/fdk"),
    "gpu/count/file": ("1,000 keywords in a file of 1 GiB", "cpu/count/file"),
    "gpu/columns": ("A new column from two, 2^27 rows, from and to host memory", "cpu/columns"),
    "gpu/python/round-trip": ("Python: upload, 20 steps on 2^24, download", None),
    "gpu/train/784-128-10": ("A training step of a 784-128-10 network", "cpu/train/784-128-10"),
    "gpu/nearest/16": ("k-means: the nearest of 64 centres to a million points", "cpu/nearest/16"),
    "gpu/gaussian": ("A Gaussian with σ = 2 on 512³", "cpu/gaussian"),
    "gpu/image/median": ("A median filter of 3³ on 256³", "cpu/image/median"),
}


def headlines(results: Results) -> str:
    host = Results.load(HOST_RESULTS)

    def cells(name: str) -> list[str]:
        row, (work, twin), beside = results.rows[name], HEADLINES[name], ""
        peers = [f"{who} {tables.show_time(seconds)}" for who, seconds in row.peers.items() if who not in OURS]
        if twin:
            ratio = row.rate / host.rows[twin].rate if row.bytes else host.rows[twin].seconds / row.seconds
            beside = f"{ratio:.{int(ratio < 10)}f}× slower" if ratio > 1 else f"**{1 / ratio:.1f}× faster**"
        return [work, tables.show_time(row.seconds), ", ".join(peers), beside]

    header = "| Program, in f32 | twinpath | Peers | twinpath on 16 cores |"
    return tables.table(header, "|---|--:|---|--:|", map(cells, HEADLINES))


def filled(page: str) -> str:
    def part(match: re.Match[str]) -> str:
        kind, file, *prefixes = match[1].split()
        results = Results.load(FOLDER / file)
        names = list(dict.fromkeys(name for prefix in prefixes for name in results.rows if name.startswith(prefix)))
        make = {"summary": tables.summary, "crossovers": tables.crossovers_table, "headlines": headlines}
        text = tables.rows_table(results, names) if kind == "rows" else make[kind](results)
        return f"<!-- {match[1]} -->\n{text}\n<!-- end -->"

    return re.sub(r"<!-- ([^>]+?) -->\n.*?<!-- end -->", part, page, flags=re.DOTALL)


def rates_source(results: Results) -> str:
    def rate(operation: str, place: str) -> float:
        size, seconds = max(results.swept(operation, place).items())
        return size / seconds

    lines = [
        f"//! Written by `bench/report.py` from `{GPU_RESULTS.relative_to(ROOT).as_posix()}`.\n",
        "use super::measured::Rates;\n",
        f"pub(super) const THREADS: f64 = {results.threads:.1f};",
    ]
    for operation in results.sweep:
        gpu = rate(operation, "GPU with transfers")
        if operation == "count":
            # The command counts what it reads from files.
            gpu = min(gpu, results.rows["gpu/count/file"].rate)
        fields = {
            "opening": f"{results.rows['gpu/process-fft' if operation == 'lowpass' else 'gpu/process'].seconds:.2f}",
            "gpu": f"{gpu / 1e9:.2f}e9",
            "one_thread": f"{rate(operation, 'one thread') / 1e9:.2f}e9",
            "threads": f"{rate(operation, 'CPU') / 1e9:.2f}e9",
        }
        values = ", ".join(f"{name}: {value}" for name, value in fields.items())
        lines.append(f"pub(crate) const {operation.upper()}: Rates = Rates {{ {values} }};")
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a table or a rate is stale")
    arguments, results = parser.parse_args(), Results.load(GPU_RESULTS)
    texts = {page: filled(page.read_text(encoding="utf-8")) for page in PAGES} | {RATES: rates_source(results)}
    if not arguments.check:
        charts.draw_all(results, FOLDER)
        for path, text in texts.items():
            path.write_text(text, encoding="utf-8")
    elif stale := [path.name for path, text in texts.items() if path.read_text(encoding="utf-8") != text]:
        sys.exit(f"out of date: {', '.join(stale)}; run bench/report.py")


if __name__ == "__main__":
    main()
