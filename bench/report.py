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
PAGES = [ROOT / "README.md", ROOT / "docs/performance.md"]
RATES = ROOT / "cli/src/choice/rates.rs"
# The results that the charts and the rates come from.
GPU_RESULTS = FOLDER / "h200.json"

HEADLINES = {
    "gpu/fused": "`sqrt(a*a + b*b)*c + 1`, 2^28 elements",
    "gpu/stats": "min, max, mean and variance, 2^28",
    "gpu/matvec/16384x16384": "A·x, 16384²",
    "gpu/matvec/16777216x7": "A·x, 2^24×7",
    "gpu/softmax/768": "Softmax of rows of 768, 2^27",
    "gpu/matmul/f32/1x4096x4096x4096": "A·B, 4096²",
    "gpu/fft-real": "Real FFT and its inverse, 512³",
    "gpu/sort/median": "Median, 2^26",
    "gpu/python/round-trip": "Python: upload, 20 steps on 2^24, download",
    "gpu/upload": "Upload of 1 GiB from ordinary memory",
    "gpu/columns": "Two host i32 columns to one host f32 column, 2^27 rows",
    "gpu/gaussian": "Gaussian, σ = 2, 512³",
    "gpu/count/english": "1,000 keywords in 1 GiB of English on the GPU",
}


def headlines(results: Results) -> str:
    def cells(name: str) -> list[str]:
        row = results.rows[name]
        peers = ", ".join(f"{who} {tables.show_time(seconds)}" for who, seconds in row.peers.items())
        return [HEADLINES[name], tables.show_time(row.seconds), f"{row.rate / 1e9:,.0f}" if row.bytes else "", peers]

    return tables.table("| Work, in f32 | twinpath | GB/s | Peers |", "|---|--:|--:|---|", map(cells, HEADLINES))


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
