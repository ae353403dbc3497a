import numpy as np
import pandas as pd
import pytest
import twinpath

FRAME = pd.DataFrame([[1, 2, 3], [4, 5, 6]], index=["p", "q"], columns=["a", "b", "c"])
WEIGHTS = pd.Series({"c": 100, "a": 1, "b": 10})


def test_matvec_aligns_labels():
    assert twinpath.matvec(FRAME, WEIGHTS).tolist() == (FRAME @ WEIGHTS).tolist() == [321, 654]
    assert twinpath.matvec(FRAME, pd.Series({"q": 1, "p": 10}), transpose=True).tolist() == [14, 25, 36]
    assert twinpath.matvec(FRAME, WEIGHTS.to_numpy()).tolist() == twinpath.matvec(FRAME.values, WEIGHTS).tolist()
    assert twinpath.matvec(FRAME.values, WEIGHTS).tolist() == [132, 465]
    assert twinpath.matvec(pytest.importorskip("polars").from_pandas(FRAME), WEIGHTS).tolist() == [321, 654]


@pytest.mark.parametrize("labels", [list("abd"), list("aab"), list("abcd"), list("ab"), [0, 1, 2]])
def test_matvec_refuses_other_labels(labels):
    with pytest.raises(twinpath.InputError, match="not those of the matrix's columns"):
        twinpath.matvec(FRAME, pd.Series(1, labels))


def test_xarrays_dimensions_and_coordinates_count():
    xr = pytest.importorskip("xarray")
    a = xr.DataArray([[1, 2], [3, 4]], {"y": [0, 1], "x": [5, 6]}, ("y", "x"))
    assert twinpath.eval("a + b", {"a": a, "b": a[0]}).tolist() == [[2, 4], [4, 6]]
    assert twinpath.eval("a + b", {"a": a, "b": np.eye(2)}).tolist() == [[2, 2], [3, 5]]
    for b in [a.T, a[::-1], a[:, 0]]:
        with pytest.raises(twinpath.InputError, match="`a` and `b` have different indexes or dimensions"):
            twinpath.eval("a + b", {"a": a, "b": b})
    assert twinpath.matvec(a, a[0, ::-1]).tolist() == [5, 11]
    with pytest.raises(twinpath.InputError, match="columns run along `x`, but the vector along `y`"):
        twinpath.matvec(a, a[:, 0])
