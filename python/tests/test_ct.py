import numpy as np
import pytest
import twinpath as tp
from numpy.testing import assert_allclose, assert_array_equal

SCAN = {"source_to_axis": 200, "source_to_detector": 300.0, "pixel": 1.5, "step_degrees": 4}
SHAPE, DETECTOR = (17, 24, 26), (24, 36)
OFFSETS = np.moveaxis(np.indices(SHAPE), 0, -1) - [7, 13, 11]
BLOB = np.exp(-(OFFSETS**2).sum(-1) / 18).astype("f4")


@pytest.fixture(scope="module")
def views():
    return np.asarray(tp.ct.project(BLOB, SCAN, DETECTOR, views=90, worker="cpu"))


def test_there_and_back_with_the_same_bits(backend, views):
    projected = tp.ct.project(tp.asarray(BLOB, device=backend), SCAN, DETECTOR, views=90)
    assert_array_equal(projected, views)
    volume = tp.ct.reconstruct(projected, SCAN, SHAPE, 1)
    assert (volume.device, volume.dtype) == (tp.Device(backend), tp.float32)
    assert_allclose(volume, BLOB, atol=0.07)
    assert_array_equal(tp.ct.reconstruct(tp.asarray(views, device="cpu"), SCAN, SHAPE, 1, worker=backend), volume)
    smeared = np.asarray(tp.ct.transposed(projected, SCAN, SHAPE), "f8")
    assert (smeared * BLOB).sum() == pytest.approx((views.astype("f8") ** 2).sum(), 1e-6)


def test_files_and_intensities(tmp_path, views):
    flat = np.random.default_rng(0).uniform(900, 1100, DETECTOR)
    np.save(tmp_path / "views.npy", flat * np.exp(-views) + 20)
    (tmp_path / "g.toml").write_text("\n".join(f"{key} = {value}" for key, value in SCAN.items()))
    volume = tp.ct.reconstruct(tmp_path / "views.npy", str(tmp_path / "g.toml"), SHAPE, 1, flat=flat + 20, dark=20)
    assert_allclose(volume, tp.ct.reconstruct(views, SCAN, SHAPE, 1), atol=1e-3)


def test_a_callback_sees_each_iteration_and_may_end_them(backend, views):
    seen, views = {}, tp.asarray(views, device=backend)
    volume = tp.ct.reconstruct(views, SCAN, SHAPE, 1, method="cgls", iterations=15, callback=seen.__setitem__)
    assert list(seen) == list(range(1, 16)) and seen[15] < 0.02 < seen[1]
    assert_allclose(volume, BLOB, atol=0.03)
    with pytest.raises(ZeroDivisionError):
        tp.ct.reconstruct(views, SCAN, SHAPE, 1, method="sirt", iterations=10**9, callback=lambda number, _: number / 0)


def test_a_scan_that_lacks_its_fan_warns(views):
    with pytest.warns(UserWarning, match="never measured"):
        tp.ct.reconstruct(views, SCAN | {"step_degrees": 2.03}, SHAPE, 1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"geometry": SCAN | {"pitch": 1}}, 'no key "pitch"'),
        ({"geometry": SCAN | {"pixel": "1"}}, "pixel takes numbers"),
        ({"geometry": SCAN | {"step_degrees": 1}}, 'cover 89.00°; `method="?cgls'),
        ({"geometry": {"matrices": np.zeros((90, 3, 4))}}, "view 0 is singular"),
        ({"geometry": 3}, "a mapping or the path"),
        ({"views": np.zeros((3, 4))}, "three axes"),
        ({"shape": (4, -4, 4)}, "shape must be a positive whole number"),
        ({"spacing": 50}, "is inside the volume"),
        ({"method": "art"}, "is fdk, sirt or cgls"),
        ({"iterations": 3}, "fdk does not iterate"),
        ({"dark": 3}, "needs a flat"),
        ({"flat": np.ones((2, 2))}, "the flat field is 2×2"),
    ],
)
def test_mistakes(views, changes, message):
    with pytest.raises(tp.InputError, match=message):
        tp.ct.reconstruct(**({"views": views, "geometry": SCAN, "shape": SHAPE, "spacing": 1} | changes))
