import gc
import tracemalloc

import numpy as np
import pytest
import twinpath
from numpy.testing import assert_array_equal

TYPES = ["?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "c8", "c16"]


def same(result, expected):
    assert_array_equal(result, expected, strict=True)


def misaligned(array):
    copy = np.ndarray(array.shape, array.dtype, bytearray(array.nbytes + 1), offset=1)
    copy[...] = array
    return copy


def in_a_record(array):
    records = np.zeros(array.shape, [("value", array.dtype), ("padding", "f4")])
    records["value"] = array
    return records["value"]


LAYOUTS = {
    "C order": lambda a: a,
    "Fortran order": np.asfortranarray,
    "permuted": lambda a: a.transpose(1, 2, 0),
    "reversed": lambda a: a[::-1, :, ::-1],
    "with gaps": lambda a: a[1:, ::-2, 1::3],
    "broadcast": lambda a: np.broadcast_to(a[:, :1, ::-1], (2, 3, 4, 5)),
    "overlapping": lambda a: np.lib.stride_tricks.sliding_window_view(a.ravel(), 7),
    "swapped bytes": lambda a: a.astype(a.dtype.newbyteorder()),
    "misaligned": misaligned,
    "in a record": in_a_record,
    "read-only": lambda a: np.frombuffer(a.tobytes(), a.dtype),
    "empty": lambda a: a[:, :0],
    "no axes": lambda a: a[1, 2, 3, ...],
    "no axes, swapped bytes": lambda a: a.astype(a.dtype.newbyteorder())[1, 2, 3, ...],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_type_is_read_in_any_layout(backend, layout):
    for dtype in TYPES if backend == "cpu" else ["?", "i2", "f2", "c8"]:
        values = np.arange(60).reshape(3, 4, 5)
        values = {"?": values % 3, "c": values * (1 - 2j)}.get(dtype[0], values).astype(dtype)
        array = LAYOUTS[layout](values)
        same(twinpath.eval("a", {"a": array}, backend=backend), array.astype(dtype))


@pytest.mark.parametrize("size", [3, 3_000_001])
def test_a_fused_expression_has_numpys_bits(backend, size):
    a, b = np.random.default_rng(0).standard_normal((2, size), np.float32)
    same(twinpath.eval("sqrt(a*a + b*b) / 3", {"a": a, "b": b}, backend=backend), np.sqrt(a * a + b * b) / 3)


def test_shapes_broadcast(backend):
    a, b = np.arange(6.0).reshape(2, 1, 3), np.arange(4.0).reshape(4, 1)
    same(twinpath.eval("a - b", {"a": a, "b": b}, backend=backend), a - b)
    same(twinpath.eval("a - b", {"a": b, "b": b.T}, backend=backend), b - b.T)


def test_reductions_give_numpy_scalars(backend):
    a = np.int32([[1, 2], [3, 8]])
    total = twinpath.eval("sum(a)", {"a": a}, backend=backend)
    assert (type(total), total) == (np.int64, 14)
    same(twinpath.eval("a / max(a)", {"a": a}, backend=backend), a / 8)
    assert twinpath.eval("sum(a)", {"a": np.broadcast_to(np.int8(2), (1000, 300))}, backend=backend) == 600_000
    assert twinpath.eval("sum(a)", {"a": np.empty((0, 3))}, backend=backend) == 0
    assert twinpath.eval("2 ** 10", backend=backend) == 1024


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2)])
def test_reductions_along_axes_are_numpys(backend, axis):
    a = np.random.default_rng(0).integers(-3, 4, (3, 4, 5))
    for name in ["sum", "prod", "min", "max", "mean", "var", "std", "any", "all"]:
        found = twinpath.eval(f"{name}(a % 3 - 1, axis={axis}, keepdims=True)", {"a": a}, backend=backend)
        np.testing.assert_allclose(found, getattr(np, name)(a % 3 - 1, axis=axis, keepdims=True), 1e-14, strict=True)


def test_softmax_runs_along_the_rows_of_a_matrix(backend):
    same(twinpath.eval("softmax(a)", {"a": np.zeros((3, 2))}, backend=backend), np.full((3, 2), 0.5))


def test_any_byte_but_zero_is_true(backend):
    flags = np.uint8([0, 1, 2, 255]).view(bool)
    assert twinpath.eval("sum(a)", {"a": flags}, backend=backend) == 3
    assert twinpath.eval("not a", {"a": flags}, backend=backend).view(np.uint8).tolist() == [1, 0, 0, 0]
    assert twinpath.eval("i8(a)", {"a": flags[2, ...]}, backend=backend) == 1


@pytest.mark.parametrize("k", [0.1, 3, True, 2j, np.float64(0.1), np.array(0.1)], ids=repr)
def test_scalars_are_typed_as_in_numpy_2(backend, k):
    a = np.float32([1, 2, 3])
    dtype = np.float64 if isinstance(k, np.generic | np.ndarray) else np.complex64 if k == 2j else np.float32
    same(twinpath.eval("a * k", {"a": a, "k": k}, backend=backend), a.astype(dtype) * dtype(k))


def test_integers_stay_exact():
    assert twinpath.eval("k - 1", {"k": 2**64 - 1}) == 2**64 - 2
    assert twinpath.eval("pi + 1", {"pi": -(2**63)}) == 1 - 2**63


@pytest.mark.parametrize("order", "CF")
def test_an_overflow_names_its_index(backend, order):
    a = np.array([[1, 2, 3], [4, 5_000_000_000, 6]], order=order)
    with pytest.raises(twinpath.ExpressionError, match=r"`a \* a` fails at index \[1, 1\]: 5000000000 \* 5000000000"):
        twinpath.eval("a * a - 1", {"a": a}, backend=backend)
    same(twinpath.eval("where(a < 9, a * a, 0)", {"a": a}, backend=backend), np.array([[1, 4, 9], [16, 0, 36]]))


def test_integers_meet_floats_as_in_numpy():
    for whole in ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]:
        for other in ["f2", "f4", "f8", "c8", "c16"]:
            a, b = np.ones(1, whole), np.ones(1, other)
            assert twinpath.eval("a * b", {"a": a, "b": b}).dtype == (a * b).dtype, (whole, other)


def test_inputs_may_be_lists_or_records_and_unused_ones_are_not_read():
    same(twinpath.eval("a + `b c`", {"a": [1, 2], "b c": (0.5, 1.5), "d": object(), 7: None}), np.array([1.5, 3.5]))
    records = np.array([(1, 2.5, "x")], [("a", "u1"), ("b", ">f8"), ("c", "U3")])
    same(twinpath.eval("a + b", records), np.array([3.5]))


def test_bfloat16(backend):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    a = np.array([1.5, 3, 5], bfloat16)[::-1]
    result = twinpath.eval("a * 2", {"a": a}, backend=backend)
    assert result.dtype == bfloat16 and result.tolist() == [10, 6, 3]


def test_a_result_is_writable_and_its_own(backend):
    a = np.arange(5.0)
    result = twinpath.eval("a", {"a": a}, backend=backend)[1:]
    gc.collect()
    result += 1
    assert (result.tolist(), a.tolist()) == ([2, 3, 4, 5], [0, 1, 2, 3, 4])


@pytest.mark.parametrize("layout", ["C order", "Fortran order", "reversed", "with gaps", "read-only"])
def test_numpy_copies_neither_an_input_nor_the_result(layout):
    array = LAYOUTS[layout](np.ones((100, 100, 100)))
    tracemalloc.start()
    try:
        result = twinpath.eval("a + 1", {"a": array}, backend="cpu")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert result.min() == 2 and peak < array.nbytes / 10


MASKED = np.ma.array([1.0, 2.0], mask=[False, True])


@pytest.mark.parametrize(
    ("expression", "inputs", "message"),
    [
        ("a", {"a": MASKED}, "`a` is a masked array"),
        ("a", {"a": np.ma.masked}, "`a` is a masked array"),
        ("a", {"a": [[[1, 2], MASKED]]}, "a row of `a` is a masked array"),
        ("a", {"a": np.array(["1"])}, "`a` is an array of <U1"),
        ("a", {"a": np.zeros(1, "M8[s]")}, r"`a` is an array of datetime64\[s\]"),
        ("a", {"a": [1, None]}, "`a` is an array of object"),
        ("a", {"a": None}, "`a` is a NoneType"),
        ("a", {"a": [[1], [1, 2]]}, "`a` cannot be read as an array"),
        ("a", {"a": 2**64}, "does not fit in 64 bits"),
        ("a", [np.ones(1)], "must be a dict"),
        ("a + b", {"a": np.ones(3), "b": np.ones(4)}, r"(?s)3.*4.*a \+ b"),
        ("max(a)", {"a": np.ones(0)}, "has no elements"),
    ],
)
def test_bad_input_is_explained(expression, inputs, message):
    with pytest.raises(twinpath.InputError, match=message):
        twinpath.eval(expression, inputs)


def test_a_mistake_is_shown_in_its_place():
    with pytest.raises(twinpath.ExpressionError) as caught:
        twinpath.eval("2 * hieght", {"height": np.ones(1)})
    assert str(caught.value) == "unknown name `hieght`; did you mean `height`?\n  2 * hieght\n      ^^^^^^"


def test_a_result_that_cannot_fit_is_an_error_and_no_more(backend):
    a, b = np.broadcast_to(1.0, (2**24, 1)), np.broadcast_to(1.0, (1, 2**24))
    with pytest.raises(twinpath.OutOfMemoryError):
        twinpath.eval("a + b", {"a": a, "b": b}, backend=backend)
    assert twinpath.eval("a + 1", {"a": [1]}, backend=backend) == [2]


@pytest.mark.parametrize("order", "CF")
def test_matvec(backend, order):
    matrix = np.array([[1, 2, 3], [4, 5, 6]], np.float32, order=order)
    same(twinpath.matvec(matrix, np.float32([1, 10, 100]), backend=backend), np.float32([321, 654]))
    same(twinpath.matvec(matrix, np.float32([10, 1])[::-1], True, backend=backend), np.float32([41, 52, 63]))
    same(twinpath.matvec(matrix[::-1].astype(">i2"), [1, 0, -2], backend=backend), np.int64([-8, -5]))
    same(twinpath.matvec(np.broadcast_to(matrix[0], (2, 3)), np.ones(3), backend=backend), np.float64([6, 6]))
    same(twinpath.matvec(np.empty((3, 0)), [], backend=backend), np.zeros(3))


def test_matvec_explains_bad_input():
    with pytest.raises(twinpath.InputError, match="the matrix is 3×4, so the vector needs 4 elements, not 5"):
        twinpath.matvec(np.ones((3, 4)), np.ones(5))
    with pytest.raises(twinpath.InputError, match="the vector needs 1 axis"):
        twinpath.matvec(np.ones((3, 1)), 2.0)
    with pytest.raises(twinpath.InputError, match="the vector is a masked array"):
        twinpath.matvec(np.ones((3, 2)), MASKED)


def test_a_gpu_gives_the_cpus_bits(gpu):
    matrix = np.random.default_rng(1).standard_normal((1500, 5001), np.float32)
    same(twinpath.matvec(matrix, matrix[0], backend=gpu), twinpath.matvec(matrix, matrix[0], backend="cpu"))
    for expression in ["tanh(a) * exp(a)", "a - mean(a)"]:
        same(*(twinpath.eval(expression, {"a": matrix}, backend=backend) for backend in (gpu, "cpu")))
