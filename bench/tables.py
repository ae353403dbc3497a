"""Results as Markdown."""

import statistics
from collections.abc import Iterable

from results import Results
from targets import MEANS, TARGETS, checks, share_of_ceiling


def show_time(seconds: float) -> str:
    return f"{seconds * 1e6:,.{1 if seconds < 1e-4 else 0}f} µs" if seconds < 0.01 else f"{seconds * 1e3:,.1f} ms"


def show_size(size: int) -> str:
    unit = (size.bit_length() - 1) // 10
    return f"{size >> 10 * unit} {['B', 'KiB', 'MiB', 'GiB'][unit]}"


def table(header: str, alignment: str, lines: Iterable[list[str]]) -> str:
    return "\n".join([header, alignment, *(f"| {' | '.join(cells)} |" for cells in lines)])


def rows_table(results: Results, names: Iterable[str]) -> str:
    def cells(name: str) -> list[str]:
        row, share = results.rows[name], share_of_ceiling(results, name)
        peers = [f"{who} {show_time(seconds)}" for who, seconds in row.peers.items()]
        verdicts = {True: "met", False: "**missed**", None: "not judged"}
        return [
            f"`{name}`",
            show_time(row.seconds),
            f"{row.rate / 1e9:,.1f}" if row.bytes else "",
            f"{share:.2f}" if share else "",
            ", ".join(peers + [f"{who} absent" for who in row.absent]),
            f"{row.speedup:.2f}×" if row.speedup else "",
            "; ".join(f"{goal}: {verdicts[met]}" for goal, met in checks(results, name)),
        ]

    header = "| Row | twinpath | GB/s | Of ceiling | Peers | Speed-up | Target |"
    return table(header, "|---|--:|--:|--:|---|--:|---|", map(cells, names))


def summary(results: Results) -> str:
    """The machine, and how the targets of its rows came out."""
    verdicts = {name: [met for _, met in checks(results, name)] for name in TARGETS if name in results.rows}
    missed = [f"`{name}`" for name, mets in verdicts.items() if False in mets]
    unjudged = [f"`{name}`" for name, mets in verdicts.items() if None in mets and False not in mets]
    versions = ", ".join(f"{name} {version}" for name, version in results.versions.items())
    lines = [f"- Machine: {results.machine}.", *([f"- Peers: {versions}."] if versions else [])]
    lines += [f"- Each time is the median of {results.runs} runs."] if results.runs > 1 else []
    lines.append(f"- Rows that meet their targets: {len(verdicts) - len(missed) - len(unjudged)} of {len(verdicts)}.")
    lines += [f"- Missed: {', '.join(missed)}."] if missed else []
    lines += [f"- Not judged, for want of a peer: {', '.join(unjudged)}."] if unjudged else []
    for what, (names, goal) in MEANS.items():
        speedups = [speedup for name in names if name in results.rows and (speedup := results.rows[name].speedup)]
        if len(speedups) == len(names):
            mean = statistics.geometric_mean(speedups)
            lines.append(
                f"- Geometric mean of {what}: {mean:.2f}× ({goal}×: {'met' if mean >= goal else '**missed**'})."
            )
    return "\n".join(lines)


def crossovers_table(results: Results) -> str:
    """For each operation, the size from which the GPU stays ahead, and its lead at the largest size."""

    def cells(operation: str) -> list[str]:
        cpu, line = results.swept(operation, "CPU"), [f"`{operation}`"]
        largest = max(cpu)
        for place in ("GPU", "GPU with transfers"):
            gpu = results.swept(operation, place)
            last_loss = max((size for size in gpu if gpu[size] >= cpu[size]), default=0)
            first_win = min((size for size in gpu if size > last_loss), default=None)
            line += [show_size(first_win) if first_win else "never", f"{cpu[largest] / gpu[largest]:,.2f}×"] * bool(gpu)
        return [*line, *[""] * (5 - len(line)), f"{largest / cpu[largest] / 1e9:,.1f}"]

    header = "| Work | On the GPU: wins from | At the largest | With transfers: wins from | At the largest | CPU GB/s |"
    return table(header, "|---|--:|--:|--:|--:|--:|", map(cells, results.sweep))
