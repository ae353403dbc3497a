"""Deferring work must never show."""

import operator
import threading

import numpy as np
import pytest
import twinpath as tp
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st


def bits(array):
    values = np.array(array)
    return np.where(np.isnan(values), np.nan, values).tobytes() if values.dtype.kind == "f" else values.tobytes()


def test_a_later_write_is_not_seen(backend):
    writes = [
        lambda x: x.__setitem__(0, 9),
        lambda x: x[::-1].__setitem__(slice(None), 9),
        lambda x: x.reshape(2, 2).T.__imul__(9),
        lambda x: x.__setitem__([0, 0], 9),
        lambda x: x.__setitem__(x < 2, 9),
    ]
    for write in writes:
        for x in [tp.asarray([0, 1, 2, 3], device=backend), tp.arange(4, device=backend)]:
            y, total, copy = x + 1, tp.sum(x[:2] * 2), x.copy()
            write(x)
            assert (y.tolist(), total.item(), copy.tolist()) == ([1, 2, 3, 4], 2, [0, 1, 2, 3])
            assert 9 in x


def test_nor_is_one_through_numpy():
    theirs = np.arange(3)
    y = tp.asarray(theirs, device="cpu") + 1
    theirs[0] = 9
    assert y.tolist() == [1, 2, 3]
    for export in [np.asarray, np.from_dlpack]:
        x = tp.arange(3, device="cpu")
        before, shared, after = x + 1, export(x), x + 2
        shared[0] = 9
        assert (before.tolist(), after.tolist(), x.tolist()) == ([1, 2, 3], [2, 3, 4], [9, 1, 2])


def test_overlapping_writes_read_the_old_values(backend):
    x, expected = tp.arange(5000, device=backend), np.arange(5000)
    for array in (x, expected):
        array[1:] += array[:-1]
        array[:] = array[::-1]
        array -= array[0]
    assert x.tolist() == expected.tolist()
    shared = np.arange(5000)
    tp.asarray(shared, device="cpu")[1:] = tp.asarray(shared, device="cpu")[:-1]
    assert shared.tolist() == [0, *range(4999)]


@pytest.mark.parametrize("dtype", [tp.float16, tp.bfloat16])
def test_halves_round_after_each_step(backend, dtype):
    h, h2, h3 = tp.random.default_rng(1, backend).normal(size=(3, 1000), dtype=dtype)
    assert ((h + h2) * h3).tolist() == ((h + h2).compute() * h3).tolist()
    assert ((h + h2) * h3).tolist() != ((h.astype("float32") + h2) * h3).astype(dtype).tolist()


def in_place(a, b):
    a += b.astype(a.dtype)
    return a


def assign_row(a, b):
    a[1] = b[2]
    return a


STEPS = [
    *(operator.add, operator.sub, operator.mul, operator.truediv, operator.matmul, tp.maximum, in_place, assign_row),
    lambda a, b: a * 1.5 - 1,
    lambda a, b: tp.exp(-abs(a)),
    lambda a, b: tp.where(a < b, a, 0),
    lambda a, b: a - tp.mean(b, axis=1, keepdims=True),
    lambda a, b: a + tp.sum(b, axis=0),
    lambda a, b: a * tp.max(b),
    lambda a, b: a + tp.var(b, axis=1)[:, None],
    lambda a, b: tp.sum(a[:, None] * b, axis=2),
    lambda a, b: tp.softmax(a, axis=0),
    lambda a, b: tp.cumulative_sum(a, axis=1),
    lambda a, b: a.T,
    lambda a, b: a[::-1],
    lambda a, b: a.astype(tp.float16),
    lambda a, b: tp.ones_like(a),
]
STEP = st.tuples(st.sampled_from(STEPS), st.integers(0, 40), st.integers(0, 40))


@settings(max_examples=60, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
@given(program=st.lists(STEP, min_size=4, max_size=25), side=st.sampled_from([3, 37]), kept=st.integers(1, 8))
def test_a_random_program_has_the_bits_of_its_steps(backend, program, side, kept):
    def run(device, finish):
        values = [tp.random.default_rng(2, device).normal(size=(side, side), dtype=own) for own in ("f4", "f4", "f8")]
        for step, first, second in program:
            values = [finish(step(values[first % len(values)], values[second % len(values)])), *values[:kept]]
        return [bits(value) for value in values]

    assert run(backend, lambda value: value) == run("cpu", tp.Array.compute)


def test_a_mistake_is_raised_at_its_line(backend):
    x = tp.ones((2, 3), device=backend)
    for mistake, error, words in [
        (lambda: x + tp.ones(4, device=backend), ValueError, r"2×3 and \[4\]"),
        (lambda: x & x, TypeError, "f64"),
        (lambda: tp.sum(x, axis=2), IndexError, "no axis 2"),
        (lambda: tp.max(x[:0]), ValueError, "no elements"),
        (lambda: x.astype("uint8") + 256, OverflowError, "256"),
        (lambda: x[0, 3], IndexError, "index 3"),
        (lambda: x[:, [1, -4]], IndexError, "index -4 at position 1"),
        (lambda: x[0, 0, 0], IndexError, "3 indices"),
        (lambda: x[0.5], IndexError, "0.5"),
        (lambda: x[[True]], IndexError, "mask"),
        (lambda: x.reshape(4, -1), ValueError, "6 elements"),
        (lambda: x.astype("int8").__iadd__(0.5), TypeError, "in place"),
        (lambda: tp.broadcast_to(x, (2, 2, 3)).__setitem__(0, 1), ValueError, "read-only"),
        (lambda: (x * 1j).imag.__setitem__(0, 1), ValueError, "read-only"),
        (lambda: np.sum(x, out=np.zeros(())), ValueError, "must be None"),
        (lambda: tp.random.default_rng(0, backend).normal(0, -1), ValueError, "-1"),
        (lambda: tp.random.default_rng(0, backend).normal(x, 1, 3), ValueError, "size 3"),
        (lambda: bool(x), ValueError, "6 values"),
        (lambda: tp.zeros((2**40, 2**40), device=backend), ValueError, "overflows"),
        (lambda: tp.zeros(2**57, device=backend).compute(), MemoryError, "memory"),
    ]:
        with pytest.raises(error, match=words):
            mistake()
    assert x.sum().item() == 6


def test_an_array_that_cannot_fit_fails_only_where_it_is_needed():
    huge = tp.zeros(2**57, device="cpu")
    others = [tp.full(2, number, device="cpu") for number in range(600)]
    assert others[0].tolist() == [0, 0] and huge.sum(axis=()).shape == (2**57,)
    with pytest.raises(MemoryError):
        huge.compute()


PEAK = """
    import twinpath as tp
    # getrusage would count the memory of the process that started this one.
    peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) >> 10
"""


def test_a_long_chain_takes_flat_memory(run_script):
    code = """
    x, expected = tp.zeros(4, device="cpu"), 0.0
    for step in range(100_000):
        x, expected = x * 1.0001 + 1, expected * 1.0001 + 1
        if step == 1000:
            early = peak()
    assert x.tolist() == [expected] * 4
    print(peak() - early)
    """
    assert int(run_script(PEAK + code)) < 8


def test_a_loop_reuses_its_kernels(run_script, fake_driver, tmp_path):
    code = """
    import twinpath as tp
    x = tp.zeros(4, device="cuda")
    for step in range(3000):
        x = x * (1 + step / 1e4) + step
    tp.synchronize()
    """
    run_script(code, **fake_driver | {"TWINPATH_CACHE_DIR": str(tmp_path / "cache")})
    assert 0 < sum(path.is_file() for path in (tmp_path / "cache").rglob("*")) < 8


def test_small_results_let_go_of_large_inputs(run_script):
    code = """
    totals = []
    for step in range(40):
        totals.append(tp.sum(tp.full(1 << 21, step, device="cpu").compute()[:9] * 2))
        if step == 3:
            early = peak()
    assert [total.item() for total in totals] == [18 * step for step in range(40)]
    print(peak() - early)
    """
    assert int(run_script(PEAK + code)) < 40


def test_a_broadcast_within_a_reduction_is_never_stored(run_script):
    code = """
    points = tp.arange(3000.0, device="cpu").compute()
    early = peak()
    distances = abs(points[:, None] - points)
    assert tp.max(distances, axis=1)[0].item() == 2999
    print(peak() - early)
    """
    assert int(run_script(PEAK + code)) < 20


def test_threads_fill_one_array(backend):
    table, shared = tp.zeros((4, 1000), device=backend), tp.arange(1000.0, device=backend) * 2

    def work(row):
        for _ in range(50):
            table[row] += shared + row
            tp.synchronize()

    threads = [threading.Thread(target=work, args=[row]) for row in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert table.tolist() == (50 * (2 * np.arange(1000) + np.arange(4)[:, None])).tolist()


def test_a_forked_child_keeps_pending_values(run_script):
    code = """
    import os, twinpath as tp
    x = tp.asarray([1, 2], device="cpu")
    y = x + 1
    if os.fork() == 0:
        x[0] = 9
        print(y.tolist(), flush=True)
        os._exit(0)
    os.wait()
    """
    assert run_script(code) == "[2, 3]"


def test_a_replay_has_the_bits_of_the_calls(backend):
    def step(weights, loss, x, rate):
        error = x @ weights - 1
        weights -= rate * (x.T @ error)
        loss[...] = tp.mean(error * error)

    def start():
        x = tp.random.default_rng(3, backend).random((50, 7), "float32")
        return tp.zeros(7, dtype="float32", device=backend), tp.zeros((), dtype="float32", device=backend), x

    direct, replayed = start(), start()
    replay = tp.record(step, *replayed, 0.0)
    for rate in (0.01, 0.003, 0):
        earlier = [arrays[0] * 2 for arrays in (direct, replayed)]
        step(*direct, rate)
        replay(*replayed, rate)
        assert bits(earlier[0]) == bits(earlier[1])
    assert list(map(bits, direct)) == list(map(bits, replayed)) and direct[1] < 1
    with pytest.raises(tp.InputError, match="not the array"):
        replay(*direct, 0.1)
    with pytest.raises(tp.InputError, match="returns nothing"):
        tp.record(lambda x: x + 1, direct[0])
    with pytest.raises(tp.InputError, match="outside the recording"):
        tp.record(lambda x: direct[1].__iadd__(1), direct[0])
    assert direct[1] < 1
    with pytest.raises(ZeroDivisionError):
        tp.record(lambda x: 1 / 0, direct[0])
