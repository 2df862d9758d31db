import mahotas
import numpy as np
import pytest
from skimage import data

import gi_features as gi
from tests.descriptors.texture_samples import clouds, holed_oval, noise


def textbook_fourteenth(counts):
    used = counts.any(axis=0)
    p = counts[used][:, used] / counts.sum()
    marginal = p.sum(axis=0)
    q = (p / marginal[:, None]) @ (p / marginal).T
    return np.sqrt(abs(np.sort(np.linalg.eigvals(q).real)[-2]))


def samples(rng):
    checks = np.indices((40, 50)).sum(axis=0) % 2
    return {
        "photograph": data.camera()[100:300, 150:400],
        "noise": noise(rng, (60, 70)),
        "sparse": noise(rng, (9, 12)),
        "clouds": clouds(rng, (90, 80), 6),
        "dither": (clouds(rng, (40, 50)) // 3 + 150 * checks).astype(np.uint8),
        "three levels": rng.choice(np.array([0, 7, 255], np.uint8), (30, 30)),
        "ramp": np.tile(np.arange(256, dtype=np.uint8), (5, 1)),
    }


@pytest.mark.parametrize("name", samples(np.random.default_rng(0)))
def test_thirteen_equal_mahotas_and_the_last_is_haralicks(rng, name):
    grey = samples(rng)[name]
    values = gi.describe(grey, "haralick").reshape(4, 14)
    expected = mahotas.features.haralick(grey, use_x_minus_y_variance=True)
    np.testing.assert_allclose(values[:, :13], expected, rtol=1e-8, atol=1e-9)
    last = [textbook_fourteenth(counts) for counts in gi.cooccurrence_matrices(grey)[0]]
    np.testing.assert_allclose(values[:, 13], last, atol=1e-4)


def test_all_fourteen_equal_mahotas_on_request(rng):
    grey = clouds(rng, (50, 60))
    expected = mahotas.features.haralick(
        grey, distance=2, use_x_minus_y_variance=True, compute_14th_feature=True
    )
    values = gi.describe(grey, "haralick", distances=2, fourteenth="mahotas")
    np.testing.assert_allclose(values, expected.ravel(), rtol=1e-8)


@pytest.mark.parametrize("levels", [2, 7, 33])
def test_few_levels_under_a_mask(rng, levels):
    grey, mask = clouds(rng, (40, 40), 1), holed_oval((40, 40))
    matrices = gi.cooccurrence_matrices(grey, levels=levels, mask=mask)[0]
    values = gi.describe(grey, "haralick", levels=levels, mask=mask).reshape(4, 14)
    expected = mahotas.features.texture.haralick_features(matrices, use_x_minus_y_variance=True)
    np.testing.assert_allclose(values[:, :13], expected, rtol=1e-8)
    np.testing.assert_allclose(values[:, 13], list(map(textbook_fourteenth, matrices)), atol=2e-5)


@pytest.mark.parametrize("fourteenth", ["haralick", "mahotas"])
@pytest.mark.parametrize("value", [0, 101, 255])
def test_a_flat_image_has_no_variance_or_entropy(value, fourteenth):
    flat = np.full((90, 71), value, np.uint8)
    values = gi.describe(flat, "haralick", fourteenth=fourteenth).reshape(4, 14)
    assert values.tolist() == [[1, 0, 1, 0, 1, 2 * value, 0, 0, 0, 0, 0, 0, 0, 0]] * 4


def test_a_chessboard_is_fully_correlated():
    board = np.indices((8, 8)).sum(axis=0) % 2 == 1
    np.testing.assert_allclose(gi.describe(board, "haralick")[13::14], 1, atol=1e-5)
