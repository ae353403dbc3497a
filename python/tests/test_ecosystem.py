"""scikit-learn and SciPy on our arrays: close to NumPy's results, and with the CPU's bits on every device."""

import numpy as np
import pytest
import twinpath as tp

sklearn = pytest.importorskip("sklearn")

from scipy import fft, signal, special, stats  # noqa: E402
from sklearn import linear_model, naive_bayes, preprocessing  # noqa: E402

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 5))
LABELS = np.digitize(X @ [1, -2, 0.5, 0, 1] + RNG.normal(size=300), [-1, 1])
COUNTS = RNG.poisson(np.exp(0.3 * X[:, 0])).astype(float)


def check(work, backend, tolerance):
    def on(device):
        result = work(lambda values: tp.asarray(values, device=device))
        assert isinstance(result, tp.Array) and result.device == device
        return np.asarray(result)

    actual = on(backend)
    np.testing.assert_allclose(actual, work(np.asarray), rtol=tolerance, atol=tolerance)
    assert actual.tobytes() == on("cpu").tobytes()


@pytest.mark.parametrize(
    ("estimator", "method", "y"),
    [
        (linear_model.LogisticRegression, "predict_proba", LABELS),
        (linear_model.LogisticRegression, "predict", LABELS % 2),
        (linear_model.PoissonRegressor, "predict", COUNTS),
        (naive_bayes.GaussianNB, "predict_proba", LABELS),
        (preprocessing.StandardScaler, "transform", LABELS),
        (preprocessing.MinMaxScaler, "transform", LABELS),
        (preprocessing.Normalizer, "transform", LABELS),
        (preprocessing.PolynomialFeatures, "transform", LABELS),
    ],
)
def test_scikit_learn(backend, estimator, method, y):
    with sklearn.config_context(array_api_dispatch=True):
        check(lambda put: getattr(estimator().fit(put(X), put(y)), method)(put(X)), backend, 1e-6)


@pytest.mark.parametrize(
    "function",
    [
        fft.fft,
        fft.rfftn,
        lambda x: signal.fftconvolve(x, x[:7, :3]),
        lambda x: special.softmax(x, axis=1),
        stats.zscore,
    ],
)
def test_scipy(backend, function):
    check(lambda put: function(put(X)), backend, 1e-11)
