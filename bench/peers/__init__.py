"""The other libraries' side of each row. A peer imports its library when it runs, so a missing one is only absent."""

import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

SAMPLES = 5
SAMPLE_SECONDS = 0.02


@dataclass(frozen=True)
class Peer:
    """One library's way to do a row. `measure` gives the seconds that a call takes."""

    row: str
    who: str
    measure: Callable[[], float]


def sizes(row: str) -> tuple[int, ...]:
    """The numbers at the end of a row's name, such as `3x4`."""
    return tuple(map(int, row.rpartition("/")[2].split("x")))


def time_calls(call: Callable[[], object], wait: Callable[[], object] = lambda: None) -> float:
    """The median time of a call, by the wall clock around queued calls, as twinpath's side is timed."""

    def sample(calls: int) -> float:
        wait()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        return (time.perf_counter() - start) / calls

    call()
    calls = int(min(max(SAMPLE_SECONDS / sample(1), 1), 5000))
    return statistics.median(sample(calls) for _ in range(SAMPLES))


def release_memory() -> None:
    """Empties the pools of the libraries that have run, so that a smaller GPU has room for the next."""
    if "torch" in sys.modules:
        sys.modules["torch"].cuda.empty_cache()
    if "cupy" in sys.modules:
        sys.modules["cupy"].get_default_memory_pool().free_all_blocks()
