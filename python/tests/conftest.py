"""The tests run on the CPU and on each GPU. What this machine lacks is reported as skipped.

| Variable | Effect |
|---|---|
| `TWINPATH_REQUIRE_CUDA=1` | A missing GPU is a failure |
| `TWINPATH_DATA` | The folder of public data files with known answers |
| `TWINPATH_ARRAY_API_TESTS` | A copy of data-apis/array-api-tests |
| `TWINPATH_TEST_FAKE_DRIVER` | The library that `fake-driver/` builds |
"""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import twinpath

# SciPy reads this when it is imported, and scikit-learn demands it.
os.environ["SCIPY_ARRAY_API"] = "1"

CPU, *GPUS = twinpath.devices()


def need_gpu():
    if CPU["fallback_reason"] is not None:
        (pytest.fail if os.environ.get("TWINPATH_REQUIRE_CUDA") == "1" else pytest.skip)(CPU["fallback_reason"])


@pytest.fixture(params=["cpu", *([gpu["id"] for gpu in GPUS] or ["cuda"])])
def backend(request):
    if request.param != "cpu":
        need_gpu()
    return request.param


@pytest.fixture
def gpu():
    need_gpu()
    return "cuda"


@pytest.fixture
def data():
    return Path(os.environ.get("TWINPATH_DATA") or pytest.skip("TWINPATH_DATA is not set"))


@pytest.fixture(scope="session")
def fake_driver_settings(tmp_path_factory):
    """The variables that give a process four GPUs which compute nothing. Empty without the fake driver."""
    library = os.environ.get("TWINPATH_TEST_FAKE_DRIVER")
    if not library:
        return {}
    folder = tmp_path_factory.mktemp("driver")
    shutil.copy(library, folder / "libcuda.so")
    return {"LD_LIBRARY_PATH": str(folder), "FAKE_GPUS": "24,80,2,80", "TWINPATH_CACHE_DIR": str(folder / "cache")}


@pytest.fixture
def fake_driver(fake_driver_settings):
    return fake_driver_settings or pytest.skip("TWINPATH_TEST_FAKE_DRIVER is not set")


@pytest.fixture
def run_script(tmp_path):
    """Runs code in a new interpreter, and gives what it printed. A hang is a failure."""

    def run(code, *arguments, inherit=True, **variables):
        script = tmp_path / "script.py"
        script.write_text(textwrap.dedent(code))
        inherited = {name: value for name, value in os.environ.items() if inherit and name != "TWINPATH_BACKEND"}
        command = [sys.executable, script, *arguments]
        done = subprocess.run(command, env=inherited | variables, capture_output=True, text=True, timeout=240)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
