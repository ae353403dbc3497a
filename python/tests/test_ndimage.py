import numpy as np
import pytest
import twinpath as tp
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

RANDOM = np.random.default_rng(0)
MODES = ["reflect", "constant", "nearest", "mirror", "grid-wrap"]
SHAPES = [(30,), (9, 11), (5, 6, 7), (4, 3, 5, 6)]


def both(backend, name, x, *arguments, **options):
    ours = getattr(tp.ndimage, name)(tp.asarray(x, device=backend), *arguments, **options)
    theirs = getattr(ndimage, name)(x, *arguments, **options)
    assert (ours.device, ours.dtype) == (tp.Device(backend), theirs.dtype)
    return np.asarray(ours), theirs


@pytest.mark.parametrize("mode", [*MODES, "wrap"])
@pytest.mark.parametrize("shape", SHAPES)
def test_filters_are_scipys(backend, shape, mode):
    x, border = RANDOM.random(shape), {"mode": mode, "cval": 0.5}
    sizes = RANDOM.integers(1, 5, len(shape)).tolist()
    assert_allclose(*both(backend, "gaussian_filter", x, RANDOM.random(len(shape)) * 2, truncate=3, **border), 1e-12)
    assert_allclose(*both(backend, "convolve", x, RANDOM.random(sizes), **border), 1e-12)
    for name in ["median_filter", "grey_erosion", "grey_dilation"]:
        assert_array_equal(*both(backend, name, x, size=sizes, **border))


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("shape", SHAPES)
def test_resampling_is_scipys(backend, shape, mode, order):
    x, rank, options = RANDOM.random(shape), len(shape), {"order": order, "mode": mode, "cval": -1}
    assert_allclose(*both(backend, "map_coordinates", x, RANDOM.uniform(-9, 14, (rank, 20, 30)), **options), 1e-11)
    matrix = np.eye(rank) + RANDOM.uniform(-0.3, 0.3, (rank, rank))
    assert_allclose(*both(backend, "affine_transform", x, matrix, 0.3, (6,) * rank, **options), 1e-11)


def test_forms_of_a_matrix_and_types(backend):
    x = RANDOM.integers(0, 200, (8, 9)).astype("u1")
    whole = np.array([[0.91, 0.13, 1], [0, 1.17, -0.52], [0, 0, 1]])
    for matrix in [whole, whole[:2], [0.77, 1.31]]:
        assert_allclose(*both(backend, "affine_transform", x, matrix, order=1, output=np.float32), 1e-6)
    assert_array_equal(*both(backend, "map_coordinates", x, RANDOM.uniform(0, 7, (2, 50)), order=1))
    assert_array_equal(*both(backend, "convolve", x.astype("i4"), [[1, -2, 1]]))
    assert_array_equal(*both(backend, "median_filter", x, 3))
    assert_allclose(*both(backend, "gaussian_filter", x.astype("f4"), 1.5), 1e-6)
    assert_array_equal(
        tp.ndimage.gaussian_filter(x, 1), ndimage.gaussian_filter(x, 1, output="f8").round().astype("u1")
    )
    assert_array_equal(tp.ndimage.grey_dilation(x > 180, 3), ndimage.binary_dilation(x > 180, np.ones((3, 3))))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: tp.ndimage.affine_transform(x, np.eye(2)), "no splines of order 3"),
        (lambda x: tp.ndimage.affine_transform(x, np.ones((3, 3)), order=1), "no affine map"),
        (lambda x: tp.ndimage.affine_transform(x, [np.nan, 1], order=1), "must be finite"),
        (lambda x: tp.ndimage.map_coordinates(x, [[0.5]], order=1), "a coordinate for each axis"),
        (lambda x: tp.ndimage.map_coordinates(x, [[0], [0]], order=1, mode="wrap"), "grid-wrap"),
        (lambda x: tp.ndimage.median_filter(x, 0), "is empty"),
        (lambda x: tp.ndimage.median_filter(x, 5000), "a window may have"),
        (lambda x: tp.ndimage.median_filter(x, (3, 3, 3)), "each of the 2 axes"),
        (lambda x: tp.ndimage.median_filter(x * 1j, 3), "no order"),
        (lambda x: tp.ndimage.convolve(x, [1, 2]), "do not fit"),
        (lambda x: tp.ndimage.convolve(x, [[1j]]), "complex"),
        (lambda x: tp.ndimage.gaussian_filter(x, -1), "not negative"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(tp.InputError, match=message):
        call(tp.ones((4, 5), device="cpu"))
