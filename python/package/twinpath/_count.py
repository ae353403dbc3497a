"""Keyword counts."""

import codecs
import os
import sys
from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np

from . import _arrays, _columns, _host, _native
from ._devices import Timings, open_session, timed
from ._errors import InputError, kind_of

Split = Literal["words", "whitespace"]

# Short strings are joined into texts of about this many characters, since each text costs a call to the device.
_JOINED_CHARACTERS = 1 << 22


def count(
    text: Any,
    keywords: Iterable[str],
    *,
    case_sensitive: bool = False,
    split: Split = "words",
    word_chars: str = "",
    encoding: str | None = None,
    width: int | None = None,
    streams: int | None = None,
    chunk_size: int | None = None,
    backend: str | None = None,
    timings: Timings | None = None,
) -> dict[str, int]:
    """How often each keyword occurs, in the order given, zeros too. A keyword may be a phrase.

    `text` is a str, bytes, the Path of a file or a folder, an open file, or an Arrow column of strings; or a list, a
    NumPy array or another iterable of any of those. The end of each ends a match. A str is always the text, never a
    file's name. A twinpath array of uint8, or another library's on a GPU, is UTF-8 that is counted where it lies.

    A word is a run of Unicode word characters and `word_chars`, or with `split="whitespace"` of all but white space.
    `encoding` is that of bytes and files, by default UTF-8. What is not text in it is an error, unless "utf-8" is
    named: then it ends words. `width` takes them as NUL-padded slots of that many bytes.
    `streams` and `chunk_size` set how the text flows to the device, and never change a count.
    """
    words = keyword_list(keywords)
    encoding = None if encoding is None else _standard_name(encoding)
    if width is not None and encoding not in (None, "UTF-8"):
        raise InputError("slots are always UTF-8, so `width` and another `encoding` exclude each other")
    if isinstance(text, np.ndarray) and (text.dtype == np.uint8 or (text.dtype.kind == "S" and width is not None)):
        _arrays.refuse_mask(text, "the text")
        text = np.ravel(text).view(np.uint8)
    placed = _host.on_one_device([text], backend)
    options = count_options(case_sensitive, split, word_chars, encoding, width, streams, chunk_size)
    with open_session(backend if placed is None else str(placed[0].device), timings) as session:
        counter = _native.Counter(session, words, options)
        if placed is None:
            _add_all(counter, _pieces(text), width is not None, timings)
        elif encoding in (None, "UTF-8"):
            counter.add_array(placed[0])
        else:
            raise InputError(f"text on a device must be UTF-8, not {encoding}")
        counts, invalid_bytes = counter.counts()
    if invalid_bytes and encoding != "UTF-8":
        raise InputError(
            f"{invalid_bytes} of the text's bytes are not UTF-8; name the encoding of bytes with `encoding=`, such as "
            'latin1. With `encoding="utf-8"`, invalid bytes and lone surrogates end words'
        )
    return dict(zip(words, counts, strict=True))


def _standard_name(encoding: str) -> str:
    """Takes Python's own spellings too, such as `latin-1` and `utf_16_le`. An unknown name stays, for its error."""
    try:
        pythons = codecs.lookup(encoding).name.replace("_", "-").replace("16-", "16").removesuffix("-sig")
    except LookupError:
        pythons = encoding
    return _native.encoding_name(encoding) or _native.encoding_name(pythons) or encoding


def keyword_list(keywords: Iterable[str]) -> list[str]:
    if isinstance(keywords, str | bytes) or not isinstance(keywords, Iterable):
        raise InputError(f"the keywords must be a list of strings, not {kind_of(keywords)}")
    words = list(keywords)
    for word in words:
        if not isinstance(word, str):
            raise InputError(f"each keyword must be a str, not {kind_of(word)} such as {word!r}")
    return list(dict.fromkeys(map(str, words)))


def count_options(
    case_sensitive: bool,
    split: Split,
    word_chars: str,
    encoding: str | None = None,
    width: int | None = None,
    streams: int | None = None,
    chunk_size: int | None = None,
) -> dict[str, object]:
    sizes = {"width": width, "streams": streams, "chunk_size": chunk_size}
    for name, size in sizes.items():
        if size is not None and not (isinstance(size, int | np.integer) and 1 <= size <= sys.maxsize):
            raise InputError(f"{name} must be a whole number from 1 to {sys.maxsize}, not {size!r}")
    return {
        "case_sensitive": bool(case_sensitive),
        "split": split,
        "word_chars": word_chars,
        "encoding": encoding,
        **sizes,
    }


def _is_bytes(text: Any) -> bool:
    if isinstance(text, np.ndarray):
        return bool(text.dtype == np.uint8)
    if isinstance(text, np.generic):
        return isinstance(text, bytes)
    try:
        return memoryview(text).itemsize == 1
    except TypeError:
        return False


def _is_file(text: Any, gives: Any = str | bytes) -> bool:
    """Its lines would not do: they cut phrases, and UTF-16 in the middle of characters."""
    return callable(getattr(text, "read", None)) and isinstance(text.read(0), gives)


def _as_utf8(text: str) -> bytes:
    """A lone surrogate becomes invalid UTF-8."""
    return text.encode("utf-8", "surrogatepass")


def _pieces(text: Any) -> Iterable[Any]:
    _arrays.refuse_mask(text, "the text")
    if isinstance(text, str | os.PathLike) or _is_bytes(text) or _columns.is_column(text) or _is_file(text):
        return [text]
    if isinstance(text, np.ndarray):
        return text.flat
    if isinstance(text, Mapping) or not isinstance(text, Iterable):
        raise _not_a_text(text)
    return text


def _not_a_text(value: object) -> InputError:
    return InputError(f"a text must be a str, bytes, a Path, an open file or Arrow strings, not {kind_of(value)}")


def _add_all(counter: _native.Counter, pieces: Iterable[Any], has_slots: bool, timings: Timings | None) -> None:
    strings: list[str] = []
    encoded: list[bytes] = []
    size = 0

    def flush() -> None:
        if strings:
            _add(counter, "\0".join(strings), timings)
        if len(encoded) > 1:
            counter.add_pieces(encoded)
        elif encoded:
            counter.add_bytes(encoded[0])
        strings.clear()
        encoded.clear()

    for piece in pieces:
        if isinstance(piece, str | bytes) and len(piece) < _JOINED_CHARACTERS and not has_slots:
            size += len(piece) + 1
            if isinstance(piece, str):
                strings.append(piece)
            else:
                encoded.append(piece)
        elif piece is not None:
            _add(counter, piece, timings)
        if size >= _JOINED_CHARACTERS:
            flush()
            size = 0
    flush()


def _add(counter: _native.Counter, piece: Any, timings: Timings | None) -> None:
    if isinstance(piece, str) and piece.isascii():
        counter.add_ascii(piece)
    elif isinstance(piece, str):
        with timed(timings, "convert"):
            text = _as_utf8(piece)
        counter.add_utf8(text)
    elif _is_bytes(piece):
        counter.add_bytes(piece)
    elif isinstance(piece, os.PathLike):
        _add_path(counter, os.fsdecode(piece))
    elif _columns.is_column(piece):
        counter.add_column(_columns.exportable(piece, "the text", str))
    elif _is_file(piece, str):
        counter.add_utf8_stream(SimpleNamespace(read=lambda size: _as_utf8(piece.read(size // 4))))
    elif _is_file(piece, bytes):
        counter.add_stream(piece, name if isinstance(name := getattr(piece, "name", None), str) else kind_of(piece))
    else:
        raise _not_a_text(piece)


def _add_path(counter: _native.Counter, path: str) -> None:
    if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
        # A pipe may be silent, and only a wait that is Python's own ends on Ctrl-C.
        with open(path, "rb", buffering=0) as pipe:
            counter.add_stream(pipe, path)
    else:
        # The library takes a bare `-` for standard input.
        counter.add_path(os.path.join(".", path) if path == "-" else path)
