"""The Array API's own test suite, in the folder that TWINPATH_ARRAY_API_TESTS names."""

import os
import shutil
import subprocess
import sys

import pytest

# The tests that are themselves wrong.
WRONG = [
    # It looks for the optional `linalg` extension although that is disabled.
    "test_has_names.py::test_has_names[linalg-",
]
WRONG_ON_A_GPU = [
    # It wants an export to the CPU with `copy=False`, for which the standard demands a BufferError.
    "test_dlpack.py::test_dunder_dlpack",
]


def test_the_suite_passes(backend, tmp_path):
    suite = os.environ.get("TWINPATH_ARRAY_API_TESTS") or pytest.skip("TWINPATH_ARRAY_API_TESTS is not set")
    # It writes caches.
    folder = shutil.copytree(suite, tmp_path / "suite", copy_function=shutil.copyfile)
    options = ["-q", "--max-examples", "5", "--derandomize", "--disable-deadline", "--disable-extension", "linalg"]
    options += [f"--deselect=array_api_tests/{name}" for name in WRONG + (WRONG_ON_A_GPU if backend != "cpu" else [])]
    variables = {
        "ARRAY_API_TESTS_MODULE": "twinpath",
        "ARRAY_API_TESTS_VERSION": "2025.12",
        "TWINPATH_BACKEND": backend,
    }
    command = [sys.executable, "-m", "pytest", "array_api_tests", *options]
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-8000:]
