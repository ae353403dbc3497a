"""On a cluster of two executors with one core each, which listens on loopback alone."""

import datetime
import decimal
import os
import re
import sys
import uuid
from pathlib import Path
from unittest import mock

import pytest
import twinpath

pyspark = pytest.importorskip("pyspark")

import twinpath.spark  # noqa: E402
from pyspark.sql import SparkSession  # noqa: E402
from pyspark.sql import functions as F  # noqa: E402
from twinpath._executor import backend_for_task  # noqa: E402
from twinpath.spark import count, with_columns  # noqa: E402


@pytest.fixture(scope="module")
def spark(tmp_path_factory, fake_driver_settings):
    folder = tmp_path_factory.mktemp("spark")
    discovery = folder / "gpus.sh"
    discovery.write_text("""#!/bin/sh\necho '{"name": "gpu", "addresses": ["7"]}'\n""")
    discovery.chmod(0o755)
    # Each task is assigned a GPU, and stays on the CPU unless a test asks for `auto`.
    on_executors = fake_driver_settings | {"TWINPATH_BACKEND": "cpu", "CUDA_VISIBLE_DEVICES": "5,6,7,8"}
    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder),
        "spark.sql.execution.arrow.maxRecordsPerBatch": "1000",
        "spark.worker.resource.gpu.discoveryScript": str(discovery),
        **{f"spark.{part}.resource.gpu.amount": "1" for part in ("worker", "executor", "task")},
        **{f"spark.executorEnv.{name}": value for name, value in on_executors.items()},
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = SparkSession.builder.config(map=settings).getOrCreate()
        yield session
        session.stop()


def numbers(spark, rows=5000):
    return spark.range(0, rows, 1, 3).selectExpr(
        "id",
        "if(id % 7 = 0, null, hash(id)) as a",
        "cast(if(id % 5 = 0, null, id % 200 - 100) as smallint) as b",
        "if(id % 11 = 0, null, id / 7) as x",
        "cast(id / 3 as float) as y",
        "if(id % 3 = 0, null, id % 2 = 0) as p",
    )


def test_answers_and_types_are_sparks_own(spark):
    ours_and_sparks = {
        "f32(a) + f32(b)": "cast(a as float) + cast(b as float)",
        "a * b - id": "cast(a as long) * b - id",
        "a / (abs(b) + 1)": "a / (abs(b) + 1)",
        "sqrt(x*x + 1.5) * y": "sqrt(x*x + 1.5d) * y",
        "where(p, a, b)": "if(p, a, b)",
        "coalesce(a, b) % 7": "pmod(cast(coalesce(a, b) as long), 7)",
        "isnull(x)": "x is null",
        "p and b > 0": "p and b > 0",
        "p or not x < 300": "p or not x < 300",
        "i32(floor(x))": "cast(floor(x) as int)",
        "2.5 * 2": "5d",
    }
    df = numbers(spark)
    ours = with_columns(df, {f"c{index}": text for index, text in enumerate(ours_and_sparks)})
    sparks = df.withColumns({f"c{index}": F.expr(text) for index, text in enumerate(ours_and_sparks.values())})
    assert ours.dtypes == sparks.dtypes
    assert sorted(ours.collect()) == sorted(sparks.collect())


def test_the_differences_from_spark_are_as_documented(spark):
    df = spark.sql("select 0 as zero, double('nan') as x, cast(null as int) as n")
    columns = {"a": "1 / zero", "c": "x == x or x > 1", "d": "maximum(n, 1)"}
    assert with_columns(df, columns).first()[3:] == (float("inf"), False, None)
    sparks = ["x = x and x > 1", "greatest(n, 1)", "least(x, 1)", "log(zero)"]
    sparks += [f"typeof({text})" for text in ["n + n", "float(x) * 0.1", "sqrt(float(x))", "floor(x)"]]
    assert tuple(df.selectExpr(*sparks).first()) == (True, 1, 1, None, "int", "double", "double", "bigint")


def test_an_overflow_fails_the_job(spark):
    df = spark.sql("select 5000000000 as a, cast(null as long) as n")
    assert with_columns(df, {"c": "where(a < 9, a * a, 0)", "d": "i8(a + n)"}).first()[2:] == (0, None)
    with pytest.raises(Exception, match=r"column `c`.* `a \* a` fails in row 1 .* 5000000000 \* 5000000000 does not"):
        with_columns(df, {"c": "a * a"}).collect()


def test_any_name_will_do(spark):
    df = spark.sql("select 1, 2, 3, 4, 5, 6").toDF("a.b", "c d", "e`f", "twice", "twice", "_0")
    result = with_columns(df, {"g.`h` i": "`a.b` + `c d` * `e``f`", "C D": "`g.``h`` i` + _0"})
    assert result.columns == ["a.b", "C D", "e`f", "twice", "twice", "_0", "g.`h` i"]
    assert tuple(result.first()) == (1, 13, 3, 4, 5, 6, 7)
    assert count(spark.sql("select 'cat', 'dog'").toDF("a.`b`", "a"), "A.`b`", ["cat", "dog"]) == {"cat": 1, "dog": 0}


def test_other_columns_pass_through(spark):
    row = (1, "007", b"\0", decimal.Decimal("1.50"), datetime.date(2000, 2, 29), datetime.datetime(2001, 2, 3, 4))
    schema = "a int not null, s string, b binary, d decimal(5,2), day date, t timestamp, l array<struct<`x.y`:int>>"
    df = spark.createDataFrame([(*row, [(1,), None], {"k": None})], schema + ", m map<string,int>")
    df = df.withMetadata("s", {"comment": "kept"}).withColumn("nothing", F.lit(None))
    result = with_columns(df, {"c": "a + nothing"})
    assert result.schema.fields[:-1] == df.schema.fields
    assert tuple(result.first()) == (*df.first(), None)


def test_the_frames_columns_stay_its_own(spark):
    df = spark.sql("select 1 a, 2 b, interval 1 year y, make_interval(0, 1) i, array() e, map() m")
    other = spark.sql("select 1 a, 5 z")
    result = with_columns(df, {"c": "a + b", "b": "c * 2", "d": "b + 1"})
    assert result.columns == [*df.columns, "c", "d"]
    assert tuple(result.select(df["a"], "b", "c", "d", df["e"]).first()) == (1, 6, 3, 7, [])
    assert tuple(result.selectExpr("string(y)", "string(i)").first()) == ("INTERVAL '1' YEAR", "1 months")
    assert result.join(other, df["a"] == other["a"]).select("c", other["z"]).first() == (3, 5)
    assert with_columns(df.alias("t"), {"c": "7"}).select("t.a", "c").first() == (1, 7)
    assert count(df.withColumn("text", F.lit("cat")), "text", ["cat"]) == {"cat": 1}


def test_calls_follow_each_other_and_filters(spark):
    df = with_columns(with_columns(spark.range(9).where("id > 2"), {"a": "id * 2"}), {"b": "id + 1"})
    df = with_columns(df.where("a < 12"), {"c": "a + b"})
    assert sorted(df.collect()) == [(3, 6, 4, 10), (4, 8, 5, 13), (5, 10, 6, 16)]


def test_strings_that_are_not_utf8_are_an_error_whose_advice_works(spark):
    df = spark.sql("select cast(x'636166e9' as string) text")
    with pytest.raises(twinpath.InputError, match="1 bytes of the column `text` are not UTF-8"):
        count(df, "text", ["café"])
    for advice, found in [("decode(cast(text as binary), 'iso-8859-1')", [1, 0]), ("make_valid_utf8(text)", [0, 1])]:
        assert list(count(df.selectExpr(f"{advice} text"), "text", ["café", "caf"]).values()) == found


def test_types_that_spark_lacks_are_widened(spark):
    df = spark.sql("select -1 as a")
    columns = {f"u{bits}": f"u{bits}({2**bits - 2} + u8(-a))" for bits in [8, 16, 32, 64]}
    result = with_columns(df, columns | {"f16": "f16(a)", "k": "u8(255)"})
    assert [name for _, name in result.dtypes[1:]] == [
        "smallint",
        "int",
        "bigint",
        "decimal(20,0)",
        "float",
        "smallint",
    ]
    assert result.first()[1:] == (2**8 - 1, 2**16 - 1, 2**32 - 1, 2**64 - 1, -1.0, 255)


def test_empty_partitions(spark):
    df = spark.range(0, 2, 1, 5).withColumn("text", F.lit("cat"))
    assert [row.c for row in with_columns(df, {"c": "id + 1"}).collect()] == [1, 2]
    assert with_columns(df.where("id > 5"), {"c": "id + 1"}).collect() == []
    assert count(df, "text", ["cat"]) == {"cat": 2}
    assert count(df.limit(0), "text", ["cat"]) == {"cat": 0}


def sentences(spark):
    words = F.array(*map(F.lit, ["Cat", "con", "cat,", "café", "dog's", None]))
    pick = lambda salt: words[F.pmod(F.hash("id", F.lit(salt)), F.lit(6))]  # noqa: E731
    return spark.range(0, 5000, 1, 3).select("id", F.concat(pick(1), F.lit(" "), pick(2)).alias("text"))


def test_counts_are_sparks_own(spark):
    df, keywords = sentences(spark), ["dog", "cat", "concat", "café"]
    found = dict(df.select(F.explode(F.split(F.lower("text"), "[ ,']")).alias("w")).groupBy("w").count().collect())
    assert list(count(df, "text", keywords).items()) == [(word, found.get(word, 0)) for word in keywords]
    assert count(df, "text", ["dog's", "CAT"], word_chars="'", case_sensitive=True) == {"dog's": found["dog"], "CAT": 0}


def test_phrases_end_with_their_rows(spark):
    df = spark.createDataFrame([("New  York, new",), ("York 在北京",)], "text string").coalesce(1)
    assert count(df, "text", ["new york", "北京"]) == {"new york": 1, "北京": 1}


def failing_once(df, marker):
    """The same rows, but the first try at one partition breaks off after some batches."""

    def pass_on(batches):
        context = pyspark.TaskContext.get()
        for batch in batches:
            yield batch
            if (context.partitionId(), context.attemptNumber()) == (1, 0):
                marker.touch()
                raise RuntimeError("this task fails once")

    return df.mapInArrow(pass_on, df.schema)


def test_a_task_that_is_retried_counts_once(spark, tmp_path):
    df, markers = sentences(spark), [tmp_path / "before", tmp_path / "after"]
    assert count(failing_once(df, markers[0]), "text", ["con"]) == count(df, "text", ["con"])
    result = failing_once(with_columns(df, {"c": "id * 2"}), markers[1])
    assert tuple(result.agg(F.count("c"), F.sum("c")).first()) == (5000, 5000 * 4999)
    assert all(marker.exists() for marker in markers)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda df: with_columns(df, {"c": "a +"}), twinpath.ExpressionError, "column `c`"),
        (lambda df: with_columns(df, {"c": "hieght"}), twinpath.ExpressionError, "did you mean `height`"),
        (lambda df: with_columns(df, {"c": "a / max(a)"}), twinpath.ExpressionError, "holds a reduction"),
        (lambda df: with_columns(df, {"c": "text + 1"}), twinpath.InputError, "`text` holds string"),
        (lambda df: with_columns(df, {"c": "height"}), twinpath.InputError, r"`height` holds decimal\(2,1\)"),
        (lambda df: with_columns(df, {"c": "twice"}), twinpath.InputError, "two inputs are named `twice`"),
        (lambda df: with_columns(df, {"c": "bf16(a)"}), twinpath.InputError, "bf16"),
        (lambda df: with_columns(df, {"c": "2j"}), twinpath.InputError, "cf64"),
        (lambda df: with_columns(df, {"c": df.a}), twinpath.InputError, "must be strings"),
        (lambda df: with_columns(df, {"c": "a"}, backend="tpu"), twinpath.InputError, "not a backend"),
        (lambda df: with_columns([df], {"c": "a"}), twinpath.InputError, "not a list"),
        (lambda df: count(df, "txet", ["cat"]), twinpath.InputError, "did you mean `text`"),
        (lambda df: count(df, "a", ["cat"]), twinpath.InputError, "holds int, not strings"),
        (lambda df: count(df, "twice", ["cat"]), twinpath.InputError, "two columns"),
        (lambda df: count(df, "text", [" "]), twinpath.InputError, "can never match"),
    ],
)
def test_mistakes_fail_on_the_driver_before_any_job(spark, call, error, message):
    df = spark.sql("select 1, 'cat', 1.5, 1, 2").toDF("a", "text", "height", "twice", "twice")
    group = str(uuid.uuid4())
    spark.sparkContext.setJobGroup(group, "")
    with_columns(df, {"good": "a + 1"})
    with pytest.raises(error, match=message):
        call(df)
    assert spark.sparkContext.statusTracker().getJobIdsForGroup(group) == []


def test_timings_come_back_from_the_executors(spark):
    timings = twinpath.Timings()
    result = with_columns(numbers(spark), {"c": "a + b"}, timings=timings)
    assert timings.seconds["total"] == 0
    result.collect()
    assert all(timings.seconds[phase] > 0 for phase in ["read", "compute", "write", "total"])
    assert [device.split()[0] for device in timings.devices] == ["cpu"]


def test_a_task_takes_the_gpu_that_spark_assigned(spark, fake_driver):
    timings = twinpath.Timings()
    with_columns(spark.range(10), {"c": "id + 1"}, backend="auto", timings=timings).collect()
    # GPU 7 is the third that is visible. Left alone, `auto` would take the second, which is larger.
    assert timings.devices == {"cuda:2 (Fake GPU)"}


@pytest.mark.parametrize(
    ("backend", "addresses", "visible", "expected"),
    [
        (None, [], None, "auto"),
        (None, ["3"], None, "cuda:3"),
        ("cuda", ["3", "4"], "4, 3", "cuda:1"),
        (None, ["0"], "6", "cuda:0"),
        (None, ["GPU-b"], "GPU-a,GPU-b", "cuda:1"),
        ("cpu", ["3"], None, "cpu"),
        ("cuda:0", ["3"], None, "cuda:0"),
        (None, ["3"], "6", None),
        (None, ["0"], "", None),
        (None, ["GPU-b"], None, None),
    ],
)
def test_addresses_become_backends(backend, addresses, visible, expected):
    with mock.patch.dict(os.environ, {} if visible is None else {"CUDA_VISIBLE_DEVICES": visible}, clear=True):
        if expected is None:
            with pytest.raises(twinpath.DeviceError, match="Spark assigned the GPU .* CUDA_VISIBLE_DEVICES"):
                backend_for_task(backend, addresses)
        else:
            assert backend_for_task(backend, addresses) == expected


def test_the_code_in_the_manual_runs(spark):
    page = (Path(__file__).parents[2] / "docs/spark.md").read_text("utf-8")
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {"spark": spark})
