import numpy as np
import pytest

from gi_features.descriptors._binomial import blur, double
from gi_features.descriptors._matrix_logarithm import log_covariances
from tests.descriptors import lesion_reference as reference


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (2, 3), (3, 1), (4, 5), (37, 70)])
def test_filters_equal_the_reference(rng, shape):
    planes = rng.random((2, *shape), np.float32)
    halved = blur(planes, step=2)
    np.testing.assert_allclose(blur(planes), reference.blur(planes), atol=1e-6)
    np.testing.assert_allclose(halved, reference.halve(planes), atol=1e-6)
    doubled = double(halved, np.empty_like(planes))
    np.testing.assert_allclose(doubled, reference.double(halved, shape), atol=1e-6)


@pytest.mark.parametrize(("trace", "error"), [(0, 1e-5), (100, 5e-5), (3000, 2e-3)])
@pytest.mark.parametrize("rank", [1, 5, 40])
def test_the_logarithm_equals_that_through_eigenvalues(rng, trace, error, rank):
    samples = rng.normal(size=(28, rank))
    covariance = samples @ samples.T * trace / np.square(samples).sum()
    variances, axes = np.linalg.eigh(covariance)
    expected = ((axes * np.log(variances + 0.1)) @ axes.T)[np.triu_indices(28)]
    _, out = log_covariances(np.array([np.eye(28), np.tril(covariance)]), 0.1)
    np.testing.assert_allclose(out, expected, atol=error)
