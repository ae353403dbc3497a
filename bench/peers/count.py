"""Polars, on the text and the keywords of `src/rows/count.rs`."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import Any

from . import Peer, time_calls


def polars_count() -> float:
    import polars

    sample = (Path(os.environ["TWINPATH_DATA"]) / "text/alice_en.txt").read_bytes() + b"\n"
    repeats, text = (1 << 26) // len(sample), sample.decode()
    frequent = sorted(Counter(re.findall(r"\w+", text.lower())).items(), key=lambda pair: (-pair[1], pair[0]))[:1000]
    expected = {word: count * repeats for word, count in frequent}
    lines = polars.DataFrame({"line": text.splitlines() * repeats})

    def count() -> Any:
        words = lines.lazy().select(word=polars.col("line").str.to_lowercase().str.extract_all(r"\w+")).explode("word")
        return words.filter(polars.col("word").is_in(list(expected))).group_by("word").len().collect()

    if dict(count().iter_rows()) != expected:
        raise RuntimeError("Polars gave other counts")
    return time_calls(count)


PEERS = [Peer(f"cpu/count/{row}", "Polars", polars_count) for row in ("beside-polars", "file")]
