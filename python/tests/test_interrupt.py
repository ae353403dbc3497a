"""Ctrl-C, during work that would take minutes or for ever."""

import pytest

ENDLESS = """
    import mmap, os, pathlib, signal, sys, threading
    import numpy as np
    import twinpath

    backend, kind = sys.argv[1:]
    # The system maps one page of zeros again and again, so they take no memory.
    zeros = mmap.mmap(-1, 1 << 30, mmap.MAP_PRIVATE, mmap.PROT_READ)
    ones = np.broadcast_to(1.0, (1 << 20, 1 << 24))
    slow = "+".join(f"sin(a + {step})" for step in range(100))
    silent, _ = os.pipe()

    def count(text, **options):
        twinpath.count(text, ["cat"], backend=backend, **options)

    if kind == "column":
        import pyarrow as pa
        column = pa.chunked_array([pa.array(["cat dog"] * 100_000)] * 100_000)
    os.mkfifo(fifo := pathlib.Path(sys.argv[0]).with_name("fifo"))
    work = {
        "bytes": lambda: count(zeros, chunk_size=1, width=4),
        "file": lambda: count(pathlib.Path("/dev/zero"), encoding="utf-8"),
        "column": lambda: count(column, chunk_size=64),
        "unopened pipe": lambda: count(fifo),
        "silent pipe": lambda: count(pathlib.Path(f"/dev/fd/{silent}")),
        "silent file object": lambda: count(open(silent, "rb")),
        "reduction": lambda: twinpath.eval("sum(sin(a))", {"a": ones}, backend=backend),
        "map": lambda: twinpath.eval(slow, {"a": np.frombuffer(zeros)[::2]}, backend=backend),
        "pipeline": lambda: twinpath.eval(slow, {"a": np.frombuffer(zeros)}, backend=backend),
        "matvec": lambda: twinpath.matvec(ones[:, : 1 << 18], np.ones(1 << 18), backend=backend),
    }[kind]
    twinpath.count("cat", ["cat"], backend=backend)

    def interrupt(*_):
        print(twinpath.count("cat", ["cat"], backend=backend, timings=twinpath.Timings()))
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    # Another Python thread sends it, which it could not while the work held the GIL.
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        work()
    except KeyboardInterrupt:
        # These would end by themselves, but not before their result had filled 512 MiB.
        # getrusage would count the memory of the process that started this one.
        peak = pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
        assert int(peak) < 400 << 10 or kind not in ("map", "pipeline")
        print(twinpath.eval("sum(a)", {"a": ones[0]}, backend=backend))
"""

PRINTED = "{'cat': 1}\n16777216.0"


@pytest.mark.parametrize("kind", ["bytes", "file", "column", "unopened pipe", "silent pipe", "silent file object"])
def test_ctrl_c_stops_a_count(backend, kind, run_script):
    assert run_script(ENDLESS, backend, kind) == PRINTED


@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize("kind", ["reduction", "map", "pipeline", "matvec"])
def test_ctrl_c_stops_the_cpus_arithmetic(kind, threads, run_script):
    assert run_script(ENDLESS, "cpu", kind, RAYON_NUM_THREADS=threads) == PRINTED
