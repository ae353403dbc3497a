import contextlib
import gzip
import io
import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import twinpath

TEXT = "cat concat cat, cats café CAT"
COUNTS = {"café": 1, "cat": 3, "con": 0, "cats": 1}
# Joined with nothing between them, these would count otherwise.
ROWS = ["cat con", "", "cat cat, cats café CAT"]
ROW_COUNTS = {"cat": 4, "concat": 0, "café": 1}


@pytest.mark.parametrize("kind", [str, bytes, bytearray, memoryview, lambda text: np.frombuffer(text, np.uint8)])
def test_text_in_memory(backend, kind):
    counts = twinpath.count(TEXT if kind is str else kind(TEXT.encode()), [*COUNTS, "cat"], backend=backend)
    assert list(counts.items()) == list(COUNTS.items())


def test_a_phrase_crosses_lines_but_not_the_end_of_a_row(backend):
    keywords, lines = ["New York", "don't", "北京"], ["in New\n", "York don’t 在北京"]
    for whole in ["".join(lines), io.StringIO("".join(lines)), io.BytesIO("".join(lines).encode())]:
        assert list(twinpath.count(whole, keywords, backend=backend).values()) == [1, 1, 1]
    for rows in [lines, [line.encode() for line in lines], pa.array(lines)]:
        assert list(twinpath.count(rows, keywords, backend=backend).values()) == [0, 1, 1]


def test_apostrophes_in_a_book(backend, data):
    assert twinpath.count(data / "text/alice_en.txt", ["don't"], backend=backend) == {"don't": 61}


@pytest.mark.parametrize("word", ["cat", "café"])
def test_a_long_string(backend, word):
    assert twinpath.count(f"{word} dog " * 600_000, [word], backend=backend) == {word: 600_000}


@pytest.mark.parametrize(
    "kind",
    [
        list,
        iter,
        np.array,
        lambda rows: np.array([row.encode() for row in rows]),
        lambda rows: io.StringIO("\n".join(rows)),
        lambda rows: pa.array(["cat", *rows, None]).slice(1),
        lambda rows: pa.array(rows, pa.large_string()),
        lambda rows: pa.array(rows, pa.string_view()),
        lambda rows: pa.array(rows).dictionary_encode(),
        lambda rows: pa.chunked_array([rows[:1], [], rows[1:]], pa.string()),
        lambda rows: pa.table({"text": rows}).to_reader(1),
        lambda rows: pd.Series([*rows, None]),
        lambda rows: pytest.importorskip("polars").Series([*rows, None]),
    ],
)
def test_a_rows_end_ends_a_word(backend, kind):
    assert twinpath.count(kind(ROWS), ROW_COUNTS, backend=backend) == ROW_COUNTS


def test_no_text(backend):
    for text in ["", b"", [], pa.array([], pa.string()), pa.nulls(2)]:
        assert twinpath.count(text, ["cat"], backend=backend) == {"cat": 0}


def test_files(backend, tmp_path, monkeypatch):
    (tmp_path / "-").write_text(TEXT, "utf-16")
    (tmp_path / "b.gz").write_bytes(gzip.compress(TEXT.encode()))
    monkeypatch.chdir(tmp_path)
    assert twinpath.count(Path("-"), COUNTS, backend=backend) == COUNTS
    assert twinpath.count([tmp_path, Path("b.gz"), "b.gz"], ["cat", "gz"], backend=backend) == {"cat": 9, "gz": 1}


def test_a_book(backend, data):
    counts = {"the": 1818, "alice": 403, "queen": 75}
    assert twinpath.count(data / "text/alice_en.txt", counts, backend=backend) == counts


def test_options(backend):
    def count(text, keyword, **options):
        return twinpath.count(text, [keyword], backend=backend, **options)[keyword]

    assert count(TEXT, "cat", case_sensitive=True) == 2
    assert count(TEXT, "cat,", split="whitespace") == 1
    assert count("don't don t", "don't", word_chars="'") == 1
    assert count(TEXT, "cat", chunk_size=3, streams=2) == 3
    assert count(b"catscat\0cats", "cats", width=4) == 2
    assert count(np.array([b"cats", b"cat", b"cats"]), "cats", width=4) == 2


@pytest.fixture(params=["bytes", "pieces", "path", "file", "BytesIO", "GzipFile"])
def stored(request, tmp_path):
    """Hands over a file's content in one of the ways."""
    path = tmp_path / "stored.txt"
    with contextlib.ExitStack() as files:

        def store(content):
            path.write_bytes(content)
            return {
                "bytes": content,
                "pieces": [b"", content, "nothing"],
                "path": path,
                "file": files.enter_context(path.open("rb")),
                "BytesIO": [io.BytesIO(content)],
                "GzipFile": gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(content))),
            }[request.param]

        yield store


def test_encodings(stored):
    lines = TEXT.replace(" ", "\n")
    for name in ["latin1", "latin-1", "cp1252", "utf_16_le", "utf-16be", "utf-8-sig", "macintosh"]:
        assert twinpath.count(stored(lines.encode(name)), COUNTS, encoding=name) == COUNTS, name
    for marked in ["utf-8-sig", "utf-16"]:
        for encoding in [None, "latin1"]:
            assert twinpath.count(stored(lines.encode(marked)), COUNTS, encoding=encoding) == COUNTS
    for codec in ["gzip", "zstd"]:
        assert twinpath.count(stored(pa.compress(lines.encode("utf-16"), codec, asbytes=True)), COUNTS) == COUNTS


def test_what_is_not_text_is_an_error(stored):
    for content in [b"cat\xe9cat", b"cat\0cat"]:
        with pytest.raises(twinpath.InputError, match='UTF-8; .* `encoding=`.* `encoding="utf-8"`'):
            twinpath.count(stored(content), ["cat"])
        assert twinpath.count(stored(content), ["cat"], encoding="utf-8", split="whitespace") == {"cat": 2}
    for content, encoding, cause in [
        (TEXT.encode("utf-16-le"), "latin1", "line 1 is not text in windows-1252"),
        (b"cat\n\xe9", "shift_jis", "line 2 is not text in Shift_JIS"),
        (TEXT.encode("utf-32"), None, "it is UTF-32"),
        (lzma.compress(b"cat"), "utf-8", "it is xz"),
    ]:
        with pytest.raises(twinpath.InputError, match=cause):
            twinpath.count(stored(content), ["cat"], encoding=encoding)


def test_colour_codes_are_dropped(stored):
    assert twinpath.count(stored(b"\x1b[31mcat\x1b[0m"), ["cat"]) == {"cat": 1}


def test_a_nul_is_found_in_any_part_of_long_bytes():
    with pytest.raises(twinpath.InputError, match="is not text in UTF-8"):
        twinpath.count(b" " * (17 << 20) + b"\0", ["cat"])


def test_a_string_is_text_but_for_lone_surrogates():
    assert twinpath.count("cat\0cat é", ["cat"], encoding="utf-16") == {"cat": 2}
    with pytest.raises(twinpath.InputError, match="lone surrogates"):
        twinpath.count("cat\udc80cat", ["cat"])
    assert twinpath.count("cat\udc80cat", ["cat"], encoding="utf-8") == {"cat": 2}


def test_a_file_object_gives_slots_and_its_own_exceptions():
    assert twinpath.count(io.BytesIO(b"c\ncacat\0"), ["cat", "ca"], width=4) == {"cat": 1, "ca": 1}
    with pytest.raises(EOFError):
        twinpath.count(gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(b"cat " * 99)[:-4])), ["cat"])


@pytest.mark.parametrize(
    ("text", "keywords", "options", "message"),
    [
        (TEXT, "cat", {}, "a list of strings, not a str"),
        (TEXT, [b"cat"], {}, "each keyword must be a str"),
        (TEXT, [], {}, "empty"),
        (TEXT, ["cat", " "], {}, "keyword number 2 is empty"),
        (TEXT, ["cat"], {"split": "lines"}, 'not "lines"'),
        (TEXT, ["cat"], {"streams": -1}, "streams must be a whole number"),
        (TEXT, ["cat"], {"streams": 65}, "from 1 to 64"),
        (b"cat", ["cat"], {"encoding": "klingon"}, "klingon"),
        (Path(__file__), ["cat"], {"encoding": "klingon"}, "klingon"),
        (b"cat c", ["cat"], {"width": 4}, "1 are left over"),
        (b"cat", ["cat"], {"width": 3, "encoding": "latin1"}, "exclude each other"),
        (memoryview(b"cat")[::2], ["cat"], {}, "contiguous"),
        (None, ["cat"], {}, "not a NoneType"),
        (7, ["cat"], {}, "not an int"),
        ({"text": "cat"}, ["cat"], {}, "not a dict"),
        (np.zeros(1, "M8[s]"), ["cat"], {}, "not a datetime64"),
        (TEXT, ["cat"], {"timings": True}, "twinpath.Timings"),
        (np.ma.array(["cat"], mask=True), ["cat"], {}, "masked array"),
        (pa.array([1]), ["cat"], {}, "Int64"),
        (pa.array([], "int64"), ["cat"], {}, "Int64"),
        (pa.table({"a": ["cat"], "b": ["cat"]}), ["cat"], {}, "Struct"),
    ],
)
def test_bad_input_is_explained(text, keywords, options, message):
    with pytest.raises(twinpath.InputError, match=message):
        twinpath.count(text, keywords, **options)


def test_a_missing_file_is_pythons_own_error(tmp_path):
    with pytest.raises(FileNotFoundError, match="cannot read .*absent.txt"):
        twinpath.count(tmp_path / "absent.txt", ["cat"])
