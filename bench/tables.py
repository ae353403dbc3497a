"""Results as Markdown."""

import statistics
from collections.abc import Iterable

from results import Results
from targets import MEANS, checks, share_of_ceiling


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
        return [
            f"`{name}`",
            show_time(row.seconds),
            f"{row.rate / 1e9:,.1f}" if row.bytes else "",
            f"{share:.2f}" if share else "",
            ", ".join(peers + [f"{who} absent" for who in row.absent]),
            f"{row.speedup:.2f}×" if row.speedup else "",
        ]

    header = "| Row | twinpath | GB/s | Of ceiling | Peers | Speed-up |"
    return table(header, "|---|--:|--:|--:|---|--:|", map(cells, names))


def means(results: Results) -> dict[str, float]:
    """The geometric mean of each group of rows that has all its speed-ups."""
    found = {}
    for what, (names, _) in MEANS.items():
        speedups = [speedup for name in names if name in results.rows and (speedup := results.rows[name].speedup)]
        if len(speedups) == len(names):
            found[what] = statistics.geometric_mean(speedups)
    return found


def summary(results: Results) -> str:
    """The machine and the peers, and where one of those is clearly faster."""
    versions = ", ".join(f"{name} {version}" for name, version in results.versions.items())
    losses = [f"`{name}`" for name, row in results.rows.items() if row.speedup and row.speedup < 0.9]
    lines = [f"- Machine: {results.machine}.", *([f"- Peers: {versions}."] if versions else [])]
    lines += [f"- Each time is the median of {results.runs} runs."] if results.runs > 1 else []
    lines += [f"- Geometric mean of {what}: {mean:.2f}×." for what, mean in means(results).items()]
    lines += [f"- Under 0.9× the fastest peer: {', '.join(losses)}."] if losses else []
    return "\n".join(lines)


def verdicts(results: Results) -> str:
    """How the targets came out, for those who tune."""
    goals = [(f"`{name}` ({goal})", met) for name in results.rows for goal, met in checks(results, name)]
    goals += [(f"{what} ({MEANS[what][1]}×)", mean >= MEANS[what][1]) for what, mean in means(results).items()]
    lines = [f"- Targets met: {sum(met is True for _, met in goals)} of {len(goals)}."]
    for title, verdict in [("Missed", False), ("Not judged, for want of a peer", None)]:
        if named := [goal for goal, met in goals if met is verdict]:
            lines.append(f"- {title}: {', '.join(named)}.")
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
