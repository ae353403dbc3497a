"""Has other programs judge the files of `table`, and holds what they write against it.

`TWINPATH_TEST_POLARS` names folders that hold another Polars each, separated as in `PATH`.
"""

import datetime
import decimal
import json
import os
import random
import resource
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_tables import BINARY, read, twinpath, write

OTHER_POLARS = [folder for folder in os.environ.get("TWINPATH_TEST_POLARS", "").split(os.pathsep) if folder]

SHOW = """
import json, sys, polars
for path in sys.argv[1:]:
    frame = (polars.scan_parquet if path.endswith("parquet") else polars.scan_ipc)(path)
    print(json.dumps(frame.filter(polars.col("y") >= 0).collect().to_dict(as_series=False), default=str))
"""


def refusal(*arguments):
    done = subprocess.run([BINARY, "table", *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    return done.stderr


@pytest.mark.parametrize("folder", ["", *OTHER_POLARS])
def test_polars_reads_what_is_written(folder, tmp_path):
    columns = {"x": [-0.0, 1.5, -2.0, 3.0, 4.0], "when": [datetime.datetime(2020, 1, day) for day in range(1, 6)]}
    words = pa.chunked_array([pa.array(list(part)).dictionary_encode() for part in ("ab", "cbd")])
    table = pa.table({**columns, "word": words})
    sources = [write(table, tmp_path / "in.parquet", use_deprecated_int96_timestamps=True)]
    sources.append(write(table, tmp_path / "in.arrows"))
    targets = [
        twinpath(source, tmp_path / f"{index}{suffix}", "y = f32(x)", "nan = x * 0 / 0")
        for index, source in enumerate(sources)
        for suffix in (".parquet", ".arrow")
    ]
    command = [sys.executable, "-c", SHOW, *targets]
    done = subprocess.run(command, env={**os.environ, "PYTHONPATH": folder}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    frames = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(frames) == len(targets)
    for frame in frames:
        assert (frame["x"], frame["y"], frame["word"]) == ([0, 1.5, 3, 4], [0, 1.5, 3, 4], list("abbd"))
        assert (frame["when"][1], repr(frame["nan"][1])) == ("2020-01-02 00:00:00", "nan")


def test_floats_keep_their_statistics_unless_nan_spoils_them(tmp_path):
    source = write(pa.table({"x": [1.0, 2.0, 3.0]}), tmp_path / "in.parquet")
    target = twinpath(source, tmp_path / "out.parquet", "y = -x", "z = sqrt(2 - x)")
    x, y, z = (pq.read_metadata(target).row_group(0).column(index).statistics for index in range(3))
    assert (x.min, x.max, y.min, y.max, z) == (1, 3, -3, -1, None)


def test_decimals_are_read_as_the_nearest_float(tmp_path):
    texts = ["19.99", "0.10", "123456789012345678.91"]
    price = pa.array([*map(decimal.Decimal, texts), None], pa.decimal128(22, 2))
    table = pa.table({"price": price, "n": pa.array([3, 7, 2**53 + 1, 1], pa.decimal128(38, 0))})
    source = write(table, tmp_path / "in.parquet")
    actual = read(twinpath(source, tmp_path / "out.parquet", "t = f64(price) * n", "p = price", "m = n + 2"))
    assert actual["t"].to_pylist()[:2] == [19.99 * 3, 0.1 * 7]
    assert (actual["p"].to_pylist(), actual["m"].to_pylist()) == ([*map(float, texts), None], [5, 9, 2**53 + 3, 3])
    assert actual["price"].equals(table["price"])
    vast = write(pa.table({"n": pa.array([2**63], pa.decimal128(38, 0))}), tmp_path / "vast.parquet")
    assert f"cannot hold {2**63}" in refusal(vast, "-e", "m = n")


def test_a_folder_of_parts_is_one_table(tmp_path):
    folder = tmp_path / "in.parquet"
    folder.mkdir()
    for name in ("_SUCCESS", ".part-2.parquet.crc"):
        (folder / name).touch()
    for number, rows in ((10, [3, 4]), (2, [1, 2]), (3, [])):
        write(pa.table({"a": pa.array(rows, pa.int64())}), folder / f"part-{number}.parquet")
    for suffix in (".parquet", ".csv"):
        actual = read(twinpath(folder, tmp_path / f"out{suffix}", "b = sum(a) - a"))
        assert actual.to_pydict() == {"a": [1, 2, 3, 4], "b": [9, 8, 7, 6]}
    write(pa.table({"b": [1]}), folder / "part-11.parquet")
    assert "part-11.parquet has other columns" in refusal(folder)
    (folder / "_delta_log").mkdir()
    assert "_delta_log" in refusal(folder)


def test_sparks_vector_stays_one(tmp_path):
    key = b"org.apache.spark.sql.parquet.row.metadata"
    vector = {"name": "v", "type": {"type": "udt", "class": "org.apache.spark.ml.linalg.VectorUDT"}, "metadata": {}}
    noted = {"type": "struct", "fields": [{"name": "a", "type": "long", "nullable": False, "metadata": {}}, vector]}
    table = pa.table({"a": [1], "v": [{"type": 1, "values": [0.5]}]}, metadata={key: json.dumps(noted)})
    target = twinpath(write(table, tmp_path / "in.parquet"), tmp_path / "out.parquet", "a = a / 2", "b = a > 0")
    a, v, b = json.loads(pq.read_metadata(target).metadata[key])["fields"]
    assert (a["type"], a["nullable"], v, b["name"], b["type"]) == ("double", True, vector, "b", "boolean")


@pytest.mark.parametrize("suffix", [".parquet", ".arrow"])
def test_extension_types_keep_their_meaning(suffix, tmp_path):
    flags = pa.ExtensionArray.from_storage(pa.bool8(), pa.array([2, 0, None], pa.int8()))
    source = write(pa.table({"flag": flags}), tmp_path / f"flags{suffix}")
    written = twinpath(source, tmp_path / "out.csv", "n = sum(flag)", "other = not flag").read_text()
    assert written == "flag,n,other\ntrue,1,false\nfalse,1,true\n,1,\n"
    months = pd.DataFrame({"month": pd.period_range("2020-01", periods=2, freq="M")})
    source = write(pa.Table.from_pandas(months), tmp_path / f"months{suffix}")
    assert "`month` holds pandas.period" in refusal(source, "-e", "y = month + 1")
    assert "pandas.period" in refusal(source)
    assert read(twinpath(source, tmp_path / "out.parquet", "y = 1")).to_pandas()["month"].equals(months["month"])


def test_a_wide_table_takes_memory_by_its_values(tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))

    names, source, target = [f"c{index}" for index in range(20_000)], tmp_path / "in.csv", tmp_path / "out.parquet"
    source.write_text(",".join(names) + "\n" + (",".join(map(str, range(len(names)))) + "\n") * 3)
    subprocess.run([BINARY, "table", source, "-o", target, "--threads", "2"], preexec_fn=cap, check=True)
    assert pq.ParquetFile(target).read(["c19999"]).to_pydict() == {"c19999": [19_999] * 3}


def test_damage_gives_one_line_and_no_panic(tmp_path):
    intact = write(pa.table({"t": [["a", None], []] * 3, "n": range(6)}), tmp_path / "in.arrows").read_bytes()
    damaged, chance, refused = tmp_path / "damaged.arrows", random.Random(1), 0
    for at in chance.sample(range(len(intact)), 60):
        damaged.write_bytes(intact[:at] + b"\x7f" + intact[at + 1 :])
        done = subprocess.run([BINARY, "table", damaged], capture_output=True)
        assert (done.returncode, done.stderr.count(b"\n")) in ((0, 0), (1, 1)), done.stderr
        refused += done.returncode
    assert refused > 10
