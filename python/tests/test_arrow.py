import decimal
import gc
import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import twinpath

TYPES = ["bool", "uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float16", "float", "double"]


class Foreign:
    """Data of some other library, which offers one method of the interface and nothing else."""

    def __init__(self, data, method="__arrow_c_stream__"):
        setattr(self, method, getattr(data, method))


def test_a_sliced_column(backend):
    a = pa.array([None, 1, 2, 3, None, 5, 6, 7, 8, None, 10], pa.int32()).slice(3, 7)
    assert twinpath.eval("f32(a)*2", {"a": a}, backend=backend) == pa.array([6, None, 10, 12, 14, 16, None], "float32")
    assert twinpath.eval("sum(a)", {"a": a}, backend=backend) == 29


def test_division(backend):
    a, b = pa.array([1, 0, None, 7, -(2**31)], "int32"), pa.array([0, 0, 0, 2, -1], "int32")
    infinite, undefined, *rest = twinpath.eval("a / b", {"a": a, "b": b}, backend=backend).to_pylist()
    assert infinite == math.inf and math.isnan(undefined) and rest == [None, 3.5, 2**31]


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_comes_back_as_it_was(backend, dtype):
    a = pa.array([1.0, None, 0.0, 100.0]).cast(dtype)
    result = twinpath.eval("a", {"a": a}, backend=backend)
    result.validate(full=True)
    assert result == a


def test_chunks_need_not_line_up(backend):
    a, b = pa.chunked_array([[1], [], [2, None, 4], [5]]), pa.chunked_array([[10, 20], [30, 40, None]])
    result = twinpath.eval("a + b - max(a)", {"a": a, "b": b}, backend=backend)
    assert isinstance(result, pa.ChunkedArray) and result.to_pylist() == [6, 17, None, 39, None]


def test_a_large_table_agrees_with_pyarrow(backend):
    random, rows = np.random.default_rng(0), 3_000_001
    columns = [pa.array(random.integers(-1000, 1000, rows, np.int32), mask=random.random(rows) < 0.1) for _ in "ab"]
    table = pa.table(columns, ["a", "b"]).slice(3)
    expected = pc.add(table["a"].cast("float32"), table["b"].cast("float32"))
    assert twinpath.eval("f32(a) + f32(b)", table, backend=backend) == expected
    assert twinpath.eval("sum(a * b)", table, backend=backend) == pc.sum(pc.multiply(*table.columns)).as_py()


def test_no_rows(backend):
    for a in [pa.array([], "int8"), pa.chunked_array([], "int8")]:
        result = twinpath.eval("f32(a)", {"a": a}, backend=backend)
        assert result == a.cast("float32")
        assert [twinpath.eval(text, {"a": a}, backend=backend) for text in ("sum(a)", "max(a)")] == [0, None]


def test_reductions_give_python_numbers():
    inputs = {"a": pa.array([1, None, 2]), "u": pa.array([2**64 - 1, 0, 0], "uint64")}
    results = [twinpath.eval(text, inputs) for text in ("sum(a)", "mean(a)", "max(a > 1)", "max(u)")]
    assert [(type(result), result) for result in results] == [(int, 3), (float, 1.5), (bool, True), (int, 2**64 - 1)]


TABLE = pa.table({"a": [1, None, 3], "b.c d": [0.5, 1.5, 2.5], "text": ["x", "y", None]})


@pytest.mark.parametrize(
    "make",
    [
        lambda: TABLE,
        lambda: TABLE.to_batches()[0],
        lambda: TABLE.to_reader(1),
        lambda: Foreign(TABLE),
        lambda: {"a": Foreign(TABLE["a"]), "b.c d": Foreign(TABLE["b.c d"].chunk(0), "__arrow_c_array__")},
        lambda: {"a": TABLE["a"].dictionary_encode(), "b.c d": TABLE["b.c d"]},
    ],
)
def test_frames_and_other_producers(make):
    assert twinpath.eval("a + `b.c d`", make()).to_pylist() == [1.5, None, 5.5]


def test_pandas(backend):
    columns = {"a": pd.array([1, None, 3], "Int32"), "b": [0.5, 1.5, np.nan], "odd": [object(), 1, "x"], 7: 0}
    frame = pd.DataFrame(columns, index=["x", "y", "z"])
    expected = pd.Series([1.5, None, None], frame.index, "double[pyarrow]")
    pd.testing.assert_series_equal(twinpath.eval("a + b", frame, backend=backend), expected)
    assert twinpath.eval("sum(b)", {"b": frame["b"]}, backend=backend) == 2
    assert twinpath.eval("a - k", {"a": pd.Series(np.array([5], ">i4")), "k": pa.scalar(2)}).tolist() == [3]
    assert twinpath.eval("a * 2", {"a": frame["a"].array}, backend=backend).to_pylist() == [2, None, 6]
    with pytest.raises(twinpath.InputError, match="`a` and `b` have different indexes"):
        twinpath.eval("a + b", {"a": frame["a"], "b": frame["b"][::-1]})
    with pytest.raises(twinpath.InputError, match="`odd` cannot be read as Arrow data"):
        twinpath.eval("odd", frame)


def test_polars(backend):
    pl = pytest.importorskip("polars")
    frame = pl.DataFrame({"a": [1, None], "b": [True, False], "odd": pl.Series([object(), 1], dtype=pl.Object)})
    frame = pl.concat([frame, frame], rechunk=False).slice(1)
    result = twinpath.eval("where(b, a * c, -1)", {**frame.to_dict(), "c": np.arange(3)}, backend=backend)
    assert isinstance(result, pl.Series) and result.to_list() == [-1, 1, -1]
    assert twinpath.eval("f32(a)", frame, backend=backend).equals(frame["a"].cast(pl.Float32), check_dtypes=True)
    assert twinpath.eval("f32(a)", frame.clear(), backend=backend).dtype == pl.Float32
    assert twinpath.eval("a + 1", {"a": pl.Series([None, None])}, backend=backend).to_list() == [None, None]
    with pytest.raises(twinpath.InputError):
        twinpath.eval("a", {"a": pl.Series([1], dtype=pl.Int128)})


def test_polars_needs_no_pyarrow(run_script):
    pytest.importorskip("polars")
    code = """
        import sys
        sys.modules["pyarrow"] = None
        import polars, twinpath
        print(twinpath.eval("a + b", {"a": polars.Series([1, None]), "b": [1, 2]}).to_list())
    """
    assert run_script(code) == "[2, None]"


def test_numpy_arrays_and_numbers_may_stand_beside_columns(backend):
    inputs = {"a": np.arange(6, dtype=">f4")[::-2], "b": pa.array([1, None, 2], "float32"), "k": np.float64(2), "j": 1}
    assert twinpath.eval("a + b * k + j", inputs, backend=backend) == pa.array([8, None, 6], "float32")


def test_nothing_is_copied_into_pyarrow_and_the_inputs_are_let_go():
    gc.collect()
    at_first = pa.total_allocated_bytes()
    a = pa.array(range(100_000))
    with_input = pa.total_allocated_bytes()
    result = twinpath.eval("a + 1", {"a": a}, backend="cpu")
    assert pa.total_allocated_bytes() < with_input + 10_000
    del a
    assert pa.total_allocated_bytes() < at_first + 10_000 and result[-1].as_py() == 100_000


def broken_reader():
    def batches():
        yield TABLE.to_batches()[0]
        raise ValueError("the source broke")

    return pa.RecordBatchReader.from_batches(TABLE.schema, batches())


@pytest.mark.parametrize(
    ("expression", "inputs", "message"),
    [
        ("text + 1", TABLE, "`text`"),
        ("txet", TABLE, "did you mean `text`"),
        ("bf16(a)", TABLE, "bf16"),
        ("a", TABLE["a"], "cannot be read as a frame"),
        ("a", {"a": TABLE}, "`a`"),
        ("a", pa.table([[1], [2]], ["a", "a"]), "two inputs are named `a`"),
        ("a + b", {"a": pa.array([1, 2]), "b": pa.array([1])}, "`a` has 2 rows and `b` 1"),
        ("a + b", {"a": pa.array([1, 2]), "b": np.ones((2, 1))}, r"needs one axis.*\(2, 1\)"),
        ("a + b", {"a": pa.array([1]), "b": np.ma.array([1], mask=True)}, "masked array"),
        ("a", {"a": broken_reader()}, "the source broke"),
    ],
)
def test_bad_input_is_explained(expression, inputs, message):
    with pytest.raises(twinpath.InputError, match=message):
        twinpath.eval(expression, inputs)


def test_a_capsule_is_read_only_once():
    class Stale:
        capsules = pa.array([1]).__arrow_c_array__()

        def __arrow_c_array__(self, requested_schema=None):
            return self.capsules

    assert twinpath.eval("sum(a)", {"a": Stale()}) == 1
    with pytest.raises(twinpath.InputError, match="already consumed"):
        twinpath.eval("sum(a)", {"a": Stale()})


def test_decimals_are_numbers_and_extension_types_keep_their_meaning():
    price = pa.array([decimal.Decimal("19.99"), None], pa.decimal128(12, 2))
    assert twinpath.eval("f64(price) * 3", {"price": price}).to_pylist() == [19.99 * 3, None]
    flags = pa.ExtensionArray.from_storage(pa.bool8(), pa.array([2, 0, None], pa.int8()))
    for inputs in ({"a": flags}, pa.table({"a": flags})):
        assert twinpath.eval("not a", inputs).to_pylist() == [False, True, None]
    months = pd.DataFrame({"month": pd.period_range("2020-01", periods=2, freq="M")})
    with pytest.raises(twinpath.InputError, match=r"`month` holds pandas\.period"):
        twinpath.eval("month + 1", months)
    with pytest.raises(twinpath.ExpressionError, match="text cannot be compared"):
        twinpath.eval('species == "Adelie"', pa.table({"species": ["Adelie"]}))
