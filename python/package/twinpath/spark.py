"""Expressions and keyword counts over Spark DataFrames. The work runs on the executors, on Arrow batches."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, cast

try:
    import pyarrow as pa
    from pyspark.sql import Column, DataFrame, functions, types
    from pyspark.sql.pandas.functions import arrow_udf
except ImportError as error:
    raise ImportError(f"twinpath.spark needs PySpark 4.1 and pyarrow ({error}); install twinpath[spark]") from error

from . import _native
from ._arrays import to_numpy
from ._count import Split, count_options, keyword_list
from ._devices import Timings
from ._errors import ExpressionError, InputError, kind_of
from ._eval import used_names
from ._executor import Job

__all__ = ["count", "with_columns"]

_ARROW_TYPES: dict[types.DataType, pa.DataType] = {
    types.BooleanType(): pa.bool_(),
    types.ByteType(): pa.int8(),
    types.ShortType(): pa.int16(),
    types.IntegerType(): pa.int32(),
    types.LongType(): pa.int64(),
    types.FloatType(): pa.float32(),
    types.DoubleType(): pa.float64(),
    types.DecimalType(20, 0): pa.decimal128(20, 0),
    types.NullType(): pa.null(),
}
_SPARK_TYPES = {arrow: spark for spark, arrow in _ARROW_TYPES.items()}

# Spark lacks these, so each becomes the narrowest of its types that holds every value.
_WIDENED = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    pa.float16(): pa.float32(),
}


@dataclass(frozen=True)
class _Step:
    """One expression, with the positions of the columns that it reads and of those that it fills."""

    name: str
    expression: str
    sources: dict[str, int]
    targets: list[int]
    dtype: pa.DataType


def with_columns(
    df: DataFrame, columns: Mapping[str, str], *, backend: str | None = None, timings: Timings | None = None
) -> DataFrame:
    """`df` with a column for each name and expression, which replaces any of that name. It starts no job.

    An expression may use the columns that were made before it. A task takes the GPU that Spark assigned to it, else
    `auto`. `timings` adds up the time of all tasks as jobs run.
    """
    job = Job(df, backend, timings)
    if not isinstance(columns, Mapping):
        raise InputError(f"the columns must be a dict from names to expressions, not {kind_of(columns)}")
    fields = list(df.schema.fields)
    steps = []
    # The positions of the frame's own columns that are read, and the name of each position that is filled.
    read: dict[int, str] = {}
    made: dict[int, str] = {}
    for name, expression in columns.items():
        if not (isinstance(name, str) and isinstance(expression, str)):
            raise InputError(f"a column's name and its expression must be strings, not {name!r} and {expression!r}")
        try:
            sources, dtype = _check(expression, fields)
        except InputError as error:
            raise type(error)(f"column `{name}`: {error}") from None
        read |= {position: source for source, position in sources.items() if position not in made}
        targets = _positions(df, fields, name) or [len(fields)]
        for target in targets:
            fields[target : target + 1] = [types.StructField(name, _SPARK_TYPES[dtype])]
            made[target] = name
        steps.append(_Step(name, expression, sources, targets, dtype))
    if not steps:
        return df
    results = {name: position for position, name in made.items()}
    plain = [f"_{position}" for position in results.values()]

    def compute(session: _native.Session, batches: Iterator[tuple[pa.Array, ...]]) -> Iterator[pa.Array]:
        formulas = [_native.Formula(step.expression) for step in steps]
        for batch in batches:
            arrays, rows = dict(zip(read, batch, strict=False)), len(batch[0])
            for step, formula in zip(steps, formulas, strict=True):
                inputs = {name: arrays[position] for name, position in step.sources.items()}
                try:
                    result = _evaluate(session, formula, inputs, rows)
                except ExpressionError as error:
                    # A frame's rows have no numbers, so the error counts those of the batch.
                    raise ExpressionError(f"column `{step.name}`, in one batch of {rows}: {error}") from None
                # Even a cast that changes nothing would load pyarrow's compute functions into each worker.
                if result.type != step.dtype:
                    result = result.cast(step.dtype)
                arrays |= dict.fromkeys(step.targets, result)
            yield pa.StructArray.from_arrays([arrays[position] for position in results.values()], plain)

    task = job.task(compute)

    # Spark tells the kind of a function by these annotations, and gives a single argument without its tuple.
    def twinpath(batches: Iterator[tuple[pa.Array, ...]]) -> Iterator[pa.Array]:
        return task(batch if isinstance(batch, tuple) else (batch,) for batch in batches)

    schema = types.StructType([types.StructField(f"_{at}", fields[at].dataType) for at in results.values()])
    # With no argument, there would be no telling how many rows a batch has.
    arguments = [_column(df, name) for name in read.values()] or [functions.lit(True)]
    # PySpark's stubs lack the form that goes by annotations, which is the one that it asks for.
    computed = cast(Any, arrow_udf)(twinpath, schema)(*arguments)
    return df.withColumns({name: computed[field] for name, field in zip(results, plain, strict=True)})


def count(
    df: DataFrame,
    column: str,
    keywords: Iterable[str],
    *,
    case_sensitive: bool = False,
    split: Split = "words",
    word_chars: str = "",
    backend: str | None = None,
    timings: Timings | None = None,
) -> dict[str, int]:
    """How often each keyword occurs in a column of strings, as in `twinpath.count`. A row's end ends a match.

    It runs a job, of which only the totals reach the driver.
    """
    job = Job(df, backend, timings)
    words, options = keyword_list(keywords), count_options(case_sensitive, split, word_chars)
    _native.Counter(_on_the_driver(), words, options)
    text = df.select(_column(df, column).alias("text"))
    dtype = text.schema.fields[0].dataType
    if not isinstance(dtype, types.StringType | types.CharType | types.VarcharType | types.NullType):
        raise InputError(f"the column `{column}` holds {dtype.simpleString()}, not strings; cast it")

    def compute(session: _native.Session, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        counter = _native.Counter(session, words, options)
        for batch in batches:
            counter.add_column(batch.column(0))
        counts, invalid_bytes = counter.counts()
        found = {index: total for index, total in enumerate([*counts, invalid_bytes]) if total}
        yield pa.record_batch([pa.array(found, pa.int64()), pa.array(found.values(), pa.int64())], ["word", "found"])

    # The counts travel as rows, since an accumulator would count a task again when Spark repeats it.
    partial = text.mapInArrow(job.task(compute), "word long, found long")
    totals = {word: found for word, found in partial.groupBy("word").agg(functions.sum("found")).collect()}
    if len(words) in totals:
        raise InputError(
            f"{totals[len(words)]} bytes of the column `{column}` are not UTF-8; decode it, as with "
            "`decode(cast(… as binary), 'iso-8859-1')`, or replace them with `make_valid_utf8`"
        )
    return {word: totals.get(index, 0) for index, word in enumerate(words)}


def _on_the_driver() -> _native.Session:
    return _native.Session("cpu", 1, False)


def _column(df: DataFrame, name: str) -> Column:
    """The one column of that whole name."""
    quoted, positions = "`{}`".format(name.replace("`", "``")), _positions(df, df.schema.fields, name)
    if not positions:
        # Its error names the nearest column.
        used_names(_native.Formula(quoted), df.columns)
    if len(positions) > 1:
        raise InputError(f"two columns are named `{name}`, as Spark compares names; rename one with `toDF`")
    return functions.col(quoted)


def _positions(df: DataFrame, fields: list[types.StructField], name: str) -> list[int]:
    """The columns that Spark takes for `name`."""
    if str(df.sparkSession.conf.get("spark.sql.caseSensitive")).lower() == "true":
        return [position for position, field in enumerate(fields) if field.name == name]
    return [position for position, field in enumerate(fields) if field.name.lower() == name.lower()]


def _check(expression: str, fields: list[types.StructField]) -> tuple[dict[str, int], pa.DataType]:
    """Runs an expression on no rows, which shows any mistake. Gives the columns that it reads, and its type."""
    formula = _native.Formula(expression)
    if formula.has_reductions():
        raise ExpressionError(
            f"`{expression}` holds a reduction, which would cover one batch and not the frame; compute it with Spark, "
            "as in `df.agg(…)`, and put its value in the expression"
        )
    names = [field.name for field in fields]
    sources = {name: names.index(name) for name in used_names(formula, names)}
    inputs = {}
    for name, position in sources.items():
        dtype = fields[position].dataType
        if dtype not in _ARROW_TYPES or isinstance(dtype, types.DecimalType):
            raise InputError(
                f"`{name}` holds {dtype.simpleString()}; cast it to an integer, float or boolean type first"
            )
        inputs[name] = pa.array([], _ARROW_TYPES[dtype])
    result = _evaluate(_on_the_driver(), formula, inputs, 0).type
    return sources, _WIDENED.get(result, result)


def _evaluate(session: _native.Session, formula: _native.Formula, inputs: dict[str, pa.Array], rows: int) -> pa.Array:
    result = _native.eval_columns(session, formula, list(inputs.items())) if inputs else None
    if isinstance(result, list):
        (chunk,) = result
        return pa.array(chunk)
    constant = _native.eval_arrays(session, formula, [], [])
    if constant.dtype in ("bf16", "cf32", "cf64"):
        raise InputError(f"the result is {constant.dtype}, which Spark lacks; cast it with `f32`, or take `real`")
    return pa.array(to_numpy(constant).repeat(rows))
