import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "page", ["README.md", "../README.md", "../docs/python.md", "../docs/python-arrays.md", "../docs/ct.md"]
)
def test_the_code_in_the_manual_runs(page):
    pytest.importorskip("polars")
    blocks = re.findall(r"```python\n(.*?)```", (PACKAGE / page).read_text("utf-8"), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})
