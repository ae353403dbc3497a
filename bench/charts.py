"""Results as SVG charts."""

from pathlib import Path
from typing import Any

from results import Results
from tables import show_size
from targets import TARGETS, share_of_ceiling

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#777777"
PLACES = {"CPU": (GREY, "s"), "GPU": (BLUE, "o"), "GPU with transfers": (ORANGE, "^")}


def draw_all(results: Results, folder: Path) -> None:
    import matplotlib

    # With a fixed salt and no date, the same results give the same file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "twinpath", "font.size": 9})
    for name, figure in [("ceiling", ceilings(results)), ("peers", peers(results)), ("sweep", sweep(results))]:
        figure.supxlabel(results.machine, fontsize=8, color=GREY)
        figure.savefig(folder / f"{name}.svg", metadata={"Date": None, "Creator": None})


def ceilings(results: Results) -> Any:
    shares = {name: share for name in results.rows if (share := share_of_ceiling(results, name))}
    figure, _ = bars("Share of the ceiling: a plain copy, or a transfer of pinned memory", shares, "{:.2f}", 0)
    return figure


def peers(results: Results) -> Any:
    speedups = {name: speedup for name, row in results.rows.items() if (speedup := row.speedup) and name in TARGETS}
    figure, axes = bars("Speed-up over the fastest peer", speedups, "{:.2f}×", 1)
    axes.set_xscale("log")
    axes.set_xticks([1, 2, 5, 10, 20, 50], ["1×", "2×", "5×", "10×", "20×", "50×"])
    axes.set_xlim(0.7 * min(1, *speedups.values()), 1.5 * max(speedups.values()))
    axes.minorticks_off()
    return figure


def bars(title: str, values: dict[str, float], label: str, base: int) -> tuple[Any, Any]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1.1 + 0.17 * len(values)), layout="constrained")
    axes, names = figure.subplots(), sorted(values, key=lambda name: (name.startswith("gpu/"), values[name]))
    colours = [BLUE if name.startswith("gpu/") else GREY for name in names]
    axes.barh(names, [values[name] - base for name in names], left=base, color=colours)
    for name in names:
        end = max(values[name], base)
        axes.annotate(label.format(values[name]), (end, name), (4, 0), textcoords="offset points", va="center", size=8)
    axes.axvline(1, color="black", linewidth=0.6, zorder=0)
    axes.margins(x=0.08, y=0.005)
    axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(title)
    return figure, axes


def sweep(results: Results) -> Any:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 5.6), layout="constrained")
    grid: Any = figure.subplots(2, (len(results.sweep) + 1) // 2, sharex=True, sharey=True, squeeze=False)
    for axes, operation in zip(grid.flat, results.sweep, strict=False):
        for place, (colour, marker) in PLACES.items():
            seconds = results.swept(operation, place)
            axes.loglog(list(seconds), list(seconds.values()), color=colour, marker=marker, markersize=3, label=place)
        sizes = [1 << power for power in (10, 20, 30)]
        axes.set_xticks(sizes, [show_size(size) for size in sizes])
        axes.set_yticks([1e-6, 1e-3, 1], ["1 µs", "1 ms", "1 s"])
        axes.minorticks_off()
        axes.set_title(operation)
        axes.grid(linewidth=0.3)
    grid[0][0].legend(frameon=False)
    figure.suptitle("The time of one call, by the size of its input")
    return figure
