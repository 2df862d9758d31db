import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import make_circles
from sklearn.kernel_ridge import KernelRidge

from gi_features.learn.svm import LeastSquaresSVM


@pytest.mark.parametrize("n_columns", [5, 80])
def test_equals_kernel_ridge_on_the_projected_rows(rng, n_columns):
    X, y = rng.normal(size=(70, n_columns)), rng.integers(0, 3, 50)
    model = LeastSquaresSVM(C=2, gamma=0.7, n_components=10).fit(X[:50], y)
    points = (X - model.mean_) @ model.projection_
    covariance = np.cov(points[:50].T, bias=True)
    np.testing.assert_allclose(covariance, np.diag(np.diag(covariance)), atol=1e-12)
    assert np.trace(covariance) == pytest.approx(0.7)
    labels = np.eye(3)[y]
    ridge = KernelRidge(alpha=1 / 2, kernel="rbf", gamma=1).fit(
        points[:50], labels - labels.mean(0)
    )
    expected = softmax(6 * (ridge.predict(points) + labels.mean(0)), axis=1)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-5)


def test_a_sample_of_support_vectors_comes_close_to_all_even_with_repeated_rows():
    X, y = (
        np.repeat(part, 4, axis=0)
        for part in make_circles(150, noise=0.1, factor=0.4, random_state=0)
    )
    sampled = LeastSquaresSVM(max_support=60).fit(X, y)
    assert len(sampled.support_vectors_) == 60
    exact = LeastSquaresSVM().fit(X, y)
    np.testing.assert_allclose(sampled.predict_proba(X), exact.predict_proba(X), atol=0.02)
    assert sampled.score(X, y) > 0.95


@pytest.mark.filterwarnings("error")
def test_constant_input_gives_the_commonest_class():
    assert LeastSquaresSVM().fit(np.ones((5, 3)), list("abbbc")).predict(np.ones((1, 3))) == "b"
