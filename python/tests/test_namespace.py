"""What the array namespace has beyond the standard's own suite, against NumPy."""

import copy
import itertools
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
import twinpath as tp

NAMES = [*tp.__array_namespace_info__().dtypes(), "float16"]
CUBE = np.arange(60).reshape(3, 4, 5)


def same(actual, expected):
    np.testing.assert_array_equal(np.asarray(actual), np.asarray(expected), strict=True)


def test_types_meet_as_in_numpy():
    for left, right in itertools.product(NAMES, [*NAMES, True, 1, 1.0, 1j]):
        assert tp.result_type(left, right) == np.result_type(left, right), (left, right)
    assert tp.result_type(tp.bfloat16, tp.float16) == tp.float32
    assert tp.float32 == np.float32 and np.dtype(tp.int8) == np.int8 and tp.float64 != None  # noqa: E711


def test_integers_compare_exactly(backend):
    signed, unsigned = np.int64([-1, 2**63 - 1, 5]), np.uint64([2**64 - 1, 2**63, 5])
    assert (tp.asarray(signed, device=backend) < unsigned).tolist() == [True, True, False]
    assert (tp.asarray(unsigned, device=backend) < 2**64).tolist() == [True] * 3
    assert (tp.asarray(unsigned, device=backend) == -1).tolist() == [False] * 3


KEYS = [
    np.s_[1, ::-2, None],
    np.s_[..., -(10**30) : 10**30 : 3],
    np.s_[[2, 0, 2]],
    np.s_[[]],
    np.s_[:, [0, -1], [1, 1]],
    np.s_[[[0], [2]], :, [1, 4]],
    np.s_[1, :, [0, 3]],
    np.s_[None, :, 2, [0, 3]],
    np.s_[..., [True, False, True, False, True]],
    np.s_[CUBE[..., 0] > 20, 1:],
    np.s_[CUBE % 3 == 0],
    np.s_[True],
    np.s_[np.int8(1), np.uint8([1, 2])],
]


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_indices_are_numpys(backend, key):
    x, expected = tp.asarray(CUBE, device=backend, copy=True), CUBE.copy()
    same(x[key], expected[key])
    for value in (-7, -np.arange(expected[key].size).reshape(expected[key].shape)):
        x[key] = expected[key] = value
        same(x, expected)


def test_views_share_and_copies_do_not(backend):
    x = tp.zeros((4, 6), device=backend)
    for number, view in enumerate([x[1::2], x.T, x[:, ::2].reshape(2, 2, 3), tp.flip(x), *x[:1]]):
        view += 1
        assert x.sum().item() == np.cumsum([12, 24, 12, 24, 6])[number]
    for other in [x.copy(), +x, x.T.reshape(-1), tp.tile(x, (1, 1)), tp.clip(x), copy.copy(x), copy.deepcopy(x)]:
        other[...] = 0
    assert x.sum().item() == 78


def test_arrays_that_were_never_stored_serve_everywhere(backend):
    ours, theirs = (lambda: tp.full((3, 5000), 2.0, device=backend)), np.full((3, 5000), 2.0)
    for name, axis in itertools.product(
        ["sum", "mean", "var", "max", "argmax", "all", "cumulative_sum", "sort", "argsort"], (0, 1)
    ):
        same(getattr(tp, name)(ours(), axis=axis), getattr(np, name)(theirs, axis=axis, **stable(name)))
    same(tp.softmax(ours()), theirs / 10_000)
    same(ours()[ours() > 0], theirs.ravel())
    same(tp.median(ours()), 2.0)
    same(tp.bincount(tp.ones(9, dtype=int, device=backend)), [0, 9])


def stable(name):
    return {"stable": True} if name == "argsort" else {}


def test_numpys_habits(backend):
    x = tp.asarray(CUBE, device=backend)
    for name in ["sum", "prod", "mean", "max", "min", "argmax", "argmin", "any", "all"]:
        same(getattr(x, name)(1), getattr(CUBE, name)(1))
        same(getattr(np, name)(x, axis=0), getattr(np, name)(CUBE, axis=0))
    same(x.sum(dtype="int8"), CUBE.sum(dtype="int8"))
    assert round(np.std(x, ddof=1), 3) == 17.464
    same(x / 2 + np.float32(1), CUBE / 2 + 1)
    same(CUBE - x, 0 * CUBE)
    same(x.astype(np.float32) * 0.1, CUBE.astype(np.float32) * 0.1)
    same(x.reshape(-1, 6), CUBE.reshape(-1, 6))
    assert isinstance(CUBE - x, tp.Array) and len(x) == 3 and [row.tolist() for row in x] == CUBE.tolist()
    assert f"{x.mean():.2f}" == "29.50" and range(9)[x[0, 0, 2]] == 2


def test_an_array_shows_its_values(backend):
    assert repr(tp.asarray([1.5, 2], device=backend)) == f"Array([1.5, 2. ], dtype=float64, device='{backend}')"
    assert str(tp.arange(10**6, device=backend).reshape(1000, -1)) == str(np.arange(10**6).reshape(1000, -1))
    assert "shape=(0, 3)" in repr(tp.zeros((0, 3), device=backend))


def test_pickles_keep_everything(backend):
    for dtype in [*NAMES, "bfloat16"]:
        x = tp.asarray(CUBE, device=backend).astype(dtype).T
        y = pickle.loads(pickle.dumps(x))
        assert (y.tolist(), y.dtype, y.device) == (x.tolist(), x.dtype, x.device)
    without_its_gpu = b"ctwinpath._host\nrestored\n((I1\nI2\nlVint8\nVcuda:99\ntR."
    assert pickle.loads(without_its_gpu).tolist() == [1, 2]


def test_the_functions_beyond_the_standard(backend):
    special = pytest.importorskip("scipy.special")
    values = np.random.default_rng(0).normal(size=(7, 50))
    x, labels = tp.asarray(values, device=backend), np.arange(50) % 4
    centred = values - values.mean(1, keepdims=True)
    for actual, expected in [
        (tp.erf(x), special.erf(values)),
        (tp.erfc(x), special.erfc(values)),
        (tp.sigmoid(x), special.expit(values)),
        (tp.softmax(x, axis=0), special.softmax(values, 0)),
        (tp.log_softmax(x), special.log_softmax(values, -1)),
        (tp.logsumexp(x, axis=1), special.logsumexp(values, 1)),
        (tp.layer_norm(x, x[0], 1), centred / np.sqrt(values.var(1, keepdims=True) + 1e-5) * values[0] + 1),
        (tp.top_k(x, 3)[1], np.argsort(-values)[:, :3]),
        (tp.median(x, axis=1), np.median(values, axis=1)),
        (tp.quantile(x, [0.1, 0.8], axis=0, keepdims=True), np.quantile(values, [0.1, 0.8], axis=0, keepdims=True)),
        *zip(tp.histogram(x, 7), np.histogram(values, 7), strict=True),
        *zip(tp.histogram(x, [-1, 0, 2]), np.histogram(values, [-1, 0, 2]), strict=True),
        (tp.bincount(tp.asarray(labels, device=backend), weights=x[0], minlength=6), np.bincount(labels, values[0], 6)),
        (tp.isin(tp.round(x * 9), tp.arange(20, device=backend)), np.isin(np.round(values * 9), np.arange(20))),
    ]:
        np.testing.assert_allclose(np.asarray(actual), expected, rtol=1e-11, strict=True)


def test_a_generator_goes_on_in_one_stream(backend):
    for draw in ["random", "standard_normal", lambda rng, size: rng.integers(-3, 4, size)]:
        draw = getattr(tp.random.Generator, draw) if isinstance(draw, str) else draw
        rng = tp.random.default_rng(5, backend)
        same(tp.concat([draw(rng, 3), draw(rng, 4)]), draw(tp.random.default_rng(5, "cpu"), 7))
    # The first word of SplitMix64 from the seed 0.
    assert tp.random.default_rng(0, backend).random().item() == (0xE220A8397B1DCDAF >> 11) / 2**53
    assert set(rng.integers(3, size=200).tolist()) == {0, 1, 2}
    assert sorted(shuffled := rng.permutation(list(range(50))).tolist()) == list(range(50)) != shuffled


def test_eval_matvec_and_count_take_device_arrays(backend):
    x = tp.asarray([[1.0, 2.0], [3.0, 4.0]], device=backend)
    results = tp.eval("a * b + k", {"a": x + 1, "b": np.ones(2), "k": 2}), tp.matvec(x, [10, 1], transpose=True)
    assert [(y.tolist(), y.device) for y in results] == [([[4, 5], [6, 7]], x.device), ([13, 24], x.device)]
    text = tp.asarray(np.frombuffer(b"a cat, a dog", np.uint8), device=backend)
    assert tp.count(text, ["a", "cat"]) == {"a": 2, "cat": 1}


def test_the_transformer_block(backend, run_script):
    code = (Path(__file__).parents[1] / "examples/transformer.py").read_text()
    assert len({run_script(code, TWINPATH_BACKEND=name).split()[-1] for name in (backend, "cpu")}) == 1


def test_a_token_attends_to_none_after_it():
    example, rng = runpy.run_path(Path(__file__).parents[1] / "examples/transformer.py"), tp.random.default_rng(0)
    x, *weights = (rng.normal(0, 0.1, shape, dtype="f4") for shape in [(128, 256), (256, 768), *[(256, 256)] * 3])
    before = example["block"](x, *weights)
    x[100] = x[0]
    assert tp.any(example["block"](x, *weights) != before, axis=1).tolist() == [False] * 100 + [True] * 28
