import ctypes.util
import importlib.metadata
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
import twinpath


def test_the_version_is_the_packages():
    assert twinpath.__version__ == importlib.metadata.version("twinpath")


def test_devices_start_with_the_cpu():
    cpu, *gpus = twinpath.devices()
    assert cpu.keys() == twinpath.DeviceInfo.__annotations__.keys()
    assert cpu["id"] == "cpu" and cpu["threads"] >= 1 and (gpus or cpu["fallback_reason"])


def test_the_backend_comes_from_the_argument_and_then_the_environment(monkeypatch):
    monkeypatch.setenv("TWINPATH_BACKEND", "tpu")
    assert twinpath.eval("1", backend="cpu") == 1
    with pytest.raises(twinpath.InputError, match="TWINPATH_BACKEND: `tpu` is not a backend"):
        twinpath.eval("1")


def test_a_missing_gpu_is_an_error_that_survives_pickling():
    with pytest.raises(twinpath.DeviceError) as caught:
        twinpath.count("cat", ["cat"], backend="cuda:99")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (twinpath.DeviceError, str(caught.value))


CALLS = {
    "arrays": lambda **options: twinpath.eval("a + 1", {"a": np.ones(100_000)}, **options),
    "columns": lambda **options: twinpath.eval("a + 1", {"a": pa.array(np.ones(100_000))}, **options),
    "matvec": lambda **options: twinpath.matvec(np.ones((300, 300)), np.ones(300), **options),
    "count": lambda **options: twinpath.count("cat " * 100_000, ["cat"], **options),
}


@pytest.mark.parametrize("call", CALLS)
def test_timings_add_up_by_phase(backend, call):
    timings = twinpath.Timings()
    CALLS[call](backend=backend, timings=timings)
    first = dict(timings.seconds)
    assert " ".join(first) == "read convert allocate compile upload compute download write total"
    busy = ["compute", "total"] + ([] if backend == "cpu" else ["upload", "download"])
    assert all(first[phase] > 0 for phase in busy) and first["write"] == 0
    CALLS[call](backend=backend)
    assert timings.seconds == first
    CALLS[call](backend=backend, timings=timings)
    assert all(timings.seconds[phase] > first[phase] for phase in busy)
    assert str(timings).startswith(f"backend  {backend} (") and len(str(timings).splitlines()) == 10


def test_threads_share_a_device(backend):
    def work(value):
        timings = twinpath.Timings() if value % 2 else None
        total = twinpath.eval("sum(a)", {"a": np.full(200_000, value)}, backend=backend, timings=timings)
        return total, timings is None or timings.seconds["compute"] > 0

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(32))) == [(200_000 * value, True) for value in range(32)]
    twinpath.trim_memory()
    assert work(1) == (200_000, True)


def test_other_threads_run_during_work():
    a, has_run, gate = np.broadcast_to(1.0, 1 << 24), [], threading.Lock()
    gate.acquire()
    other = threading.Thread(target=lambda: has_run.append(gate.acquire()))
    other.start()
    native = twinpath._native
    session, formula = native.Session("cpu", None, False), native.Formula("sum(sin(a))")
    inputs, interval = [(a, "f64", a.shape)], sys.getswitchinterval()
    # With this interval the other thread gets the GIL only if the call gives it up. The public function would give it
    # up in other places too.
    sys.setswitchinterval(1000)
    try:
        gate.release()
        for _ in range(100):
            if not has_run:
                native.eval_arrays(session, formula, ["a"], inputs)
        assert has_run
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_gpus_are_listed_chosen_and_opened_once(fake_driver, run_script):
    code = """
        import ctypes, twinpath

        print([(gpu["id"], gpu["total_memory"] >> 30, gpu["compute_capability"]) for gpu in twinpath.devices()[1:3]])
        held = []
        for backend in [None, "cuda", "cuda:1", None, "cuda:smallest"]:
            timings = twinpath.Timings()
            twinpath.eval("a + 1", {"a": [1.0]}, backend=backend, timings=timings)
            held.append(ctypes.CDLL("libcuda.so").fake_unbalanced())
            print(*timings.devices)
        assert len(set(held[:4])) == 1 and held[4] > held[3], held
    """
    listed, *chosen = run_script(code, **fake_driver).splitlines()
    assert listed == "[('cuda:0', 24, (9, 0)), ('cuda:1', 80, (9, 0))]"
    assert chosen == ["cuda:1 (Fake GPU)"] * 4 + ["cuda:2 (Fake GPU)"]


@pytest.mark.parametrize(("cuda", "package"), [(12, "nvidia-cuda-nvrtc-cu12"), (13, "nvidia-cuda-nvrtc")])
def test_the_extras_are_found_with_no_setting(fake_driver, run_script, cuda, package):
    try:
        folder = importlib.metadata.distribution(package).locate_file("nvidia").resolve()
    except importlib.metadata.PackageNotFoundError:
        pytest.skip(f"the extra cuda{cuda} is not installed")
    if ctypes.util.find_library("nvrtc"):
        pytest.skip("the loader's own NVRTC comes first")
    code = """
        import twinpath

        twinpath.eval("a + 1", {"a": [1.0]}, backend="cuda")
        print(next(line.split(maxsplit=5)[5] for line in open("/proc/self/maps") if "libnvrtc.so" in line))
    """
    # Not even PATH tells of this interpreter.
    loaded = run_script(code, inherit=False, FAKE_CUDA_VERSION=f"{cuda}090", **fake_driver)
    assert loaded.startswith(str(folder)) and f"libnvrtc.so.{cuda}" in loaded
