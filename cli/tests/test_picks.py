"""Holds `table --where --select`, `.npy` output, `stats` and the functions of order against pyarrow and NumPy."""

import json
import os
import subprocess

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal

BINARY = os.path.abspath(os.environ["TWINPATH_BINARY"])
ROWS = 150_000
TABLE = pa.table(
    {
        "id": np.arange(ROWS),
        "name, full": [f"row {row % 7}" for row in range(ROWS)],
        "x": pa.array(np.arange(ROWS) % 100 / 4, mask=np.arange(ROWS) % 11 == 0),
    }
)


def write_arrow(table, path):
    with pa.ipc.new_file(path, table.schema) as file:
        file.write_table(table, 30_000)


FORMATS = {
    "csv": (pyarrow.csv.write_csv, pyarrow.csv.read_csv),
    "parquet": (lambda table, path: pq.write_table(table, path, row_group_size=40_000), pq.read_table),
    "arrow": (write_arrow, lambda path: pa.ipc.open_file(path).read_all()),
}


@pytest.fixture(autouse=True)
def work_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def twinpath(*arguments, status=0):
    done = subprocess.run([BINARY, *arguments], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


@pytest.mark.parametrize("source", FORMATS)
@pytest.mark.parametrize("target", FORMATS)
def test_rows_and_columns_are_picked(source, target):
    FORMATS[source][0](TABLE, f"in.{source}")
    picks = ["--where", "y > mean(x) and id < 100000", "--select", "y,`name, full`, id"]
    twinpath("table", f"in.{source}", "-e", "y = x + 0.125", *picks, "-o", f"out.{target}")
    table = TABLE.append_column("y", pc.add(TABLE["x"], 0.125))
    kept = table.filter((pc.field("y") > pc.mean(TABLE["x"])) & (pc.field("id") < 100_000))
    assert FORMATS[target][1](f"out.{target}").to_pydict() == kept.select(["y", "name, full", "id"]).to_pydict()


@pytest.mark.parametrize("target", FORMATS)
def test_no_row_may_be_left(target):
    pq.write_table(TABLE, "in.parquet")
    twinpath("table", "in.parquet", "--where", "id < 0", "-o", f"out.{target}")
    found = FORMATS[target][1](f"out.{target}")
    assert (found.num_rows, found.column_names) == (0, TABLE.column_names)


def test_text_stays_as_it_is_typed():
    with open("in.csv", "w") as file:
        file.write('zip,n,note\n007,1,"a,b"\n010,2,c\n020,,d\n')
    assert twinpath("table", "in.csv", "--where", "n < 2").stdout == 'zip,n,note\n007,1,"a,b"\n'
    assert twinpath("table", "in.csv", "--select", "note,zip").stdout == 'note,zip\n"a,b",007\nc,010\nd,020\n'


def test_pandas_reads_what_is_left_of_its_frame():
    frame = pd.DataFrame({"a": [1, 2, 3], "kind": pd.Categorical(["u", "v", "u"]), "b": [0.5, 1.5, 2.5]})
    frame.to_parquet("frame.parquet")
    twinpath("table", "frame.parquet", "--where", "a > 1", "--select", "b,kind", "-o", "frame.parquet")
    expected = pd.DataFrame({"b": [1.5, 2.5], "kind": pd.Categorical(["v", "u"], ["v", "u"])})
    pd.testing.assert_frame_equal(pd.read_parquet("frame.parquet"), expected)


def test_ordered_categories_keep_their_order_or_stop():
    frame = pd.DataFrame({"a": [1, 2, 3], "size": pd.Categorical(["S", "L", "M"], ["S", "M", "L"], ordered=True)})
    frame.to_parquet("frame.parquet")
    refusal = twinpath("table", "frame.parquet", "--where", "a > 1", "-o", "left.parquet", status=1)
    assert "order of its categories" in refusal.stderr
    twinpath("table", "frame.parquet", "--where", "a > 1", "-o", "left.arrow")
    pd.testing.assert_frame_equal(pd.read_feather("left.arrow"), frame[1:].reset_index(drop=True))


@pytest.mark.parametrize("source", FORMATS)
def test_numeric_columns_become_a_matrix(source):
    FORMATS[source][0](TABLE, f"in.{source}")
    assert "`name, full` holds no numbers" in twinpath("table", f"in.{source}", "-o", "all.npy").stderr
    assert_array_equal(np.load("all.npy"), TABLE.select(["id", "x"]).to_pandas().to_numpy(), strict=True)
    twinpath("table", f"in.{source}", "-e", "y = f32(id)", "--where", "id < 2", "--select", "y", "-o", "one.npy")
    assert_array_equal(np.load("one.npy"), np.array([[0], [1]], "f4"), strict=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--select", "id,nam", "-o", "out.csv"], "did you mean `name`"),
        (["--select", "id,id", "-o", "out.csv"], "names `id` twice"),
        (["--where", "id", "-o", "out.csv"], "gives numbers"),
        (["--where", "idd > 1", "-o", "out.csv"], "did you mean `id`"),
        (["--where", "id > median(id)", "-o", "out.csv"], "needs whole arrays"),
        (["--where", "id > 1", "-o", "in.csv"], "write another file"),
        (["--select", "name", "-o", "out.npy"], "a matrix only numbers"),
        (["-o", "out.npy"], "which f64 may round"),
    ],
)
def test_mistakes_are_named_and_write_nothing(arguments, cause):
    text = "id,name\n1,a\n9007199254740993,b\n"
    with open("in.csv", "w") as file:
        file.write(text)
    assert cause in twinpath("table", "in.csv", *arguments, status=1).stderr
    with open("in.csv") as file:
        assert (os.listdir(), file.read()) == (["in.csv"], text)


@pytest.mark.parametrize("dtype", ["u1", "i4", "f4", "f8"])
@pytest.mark.parametrize("count", [11, 100_001])
def test_stats_has_numpys_quantiles_and_histogram(dtype, count):
    values = (np.random.default_rng(1).integers(0, 1000, count) / 10 + 3).astype(dtype)
    np.save("a.npy", np.append(values, np.array([np.nan], dtype)) if dtype[0] == "f" else values)
    found = json.loads(twinpath("stats", "a.npy", "--quantiles", "0.05,0.5,1", "--histogram", "37", "--json").stdout)
    counts, edges = np.histogram(values, 37)
    assert_allclose(found["quantiles"], np.quantile(values, [0.05, 0.5, 1]), 1e-7 if dtype == "f4" else 1e-15)
    assert found["histogram"] == {"counts": counts.tolist(), "edges": edges.tolist()}


def test_stats_draws_a_chart():
    np.save("a.npy", [0, 1, 1, 1, 1, 4])
    lines = twinpath("stats", "a.npy", "--quantiles", "0.5", "--histogram", "2").stdout.splitlines()
    assert lines[-4:] == ["q0.5   1.0", "", "0.00 to 2.00  5 " + "█" * 50, "2.00 to 4.00  1 " + "█" * 10]
    assert "from 0 to 1" in twinpath("stats", "a.npy", "--quantiles", "95", status=2).stderr


@pytest.mark.parametrize(
    "text",
    ["cumsum(a)", "cumprod(a, axis=0)", "sort(a, axis=1)", "median(a, axis=(0, 2))", "quantile(a, 0.3, axis=-1)"],
)
def test_functions_of_order_are_numpys(text):
    a = np.random.default_rng(2).random((4, 5, 6))
    np.save("a.npy", a)
    twinpath("eval", text, "a=a.npy", "-o", "b.npy")
    assert_allclose(np.load("b.npy"), eval(text, {**vars(np), "a": a}), 1e-14, strict=True)
