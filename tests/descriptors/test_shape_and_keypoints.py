import cv2
import mahotas
import numpy as np
import pytest
from mahotas.features import surf
from scipy.spatial.distance import cdist
from skimage.feature import hog
from skimage.measure import moments_central, moments_hu, moments_normalized

import gi_features as gi
from tests.descriptors.texture_samples import clouds, holed_oval, noise


def test_hog_is_scikit_images_on_the_resized_image(rng):
    grey = clouds(rng, (128, 128))
    doubled = np.kron(grey, np.ones((2, 3), np.uint8))
    np.testing.assert_allclose(gi.describe(doubled, "hog"), hog(grey, 9, (16, 16), (2, 2)), 1e-5)


@pytest.mark.parametrize("orientations", [2, 4, 7, 8, 12, 28, 36])
@pytest.mark.parametrize("levels", [2, 256])
def test_hog_bins_directions_on_an_edge_as_scikit_image_does(rng, orientations, levels):
    grey = rng.integers(0, levels, (20, 20), np.uint8)
    values = gi.describe(grey, "hog", cells=5, cell_size=4, block=3, orientations=orientations)
    np.testing.assert_allclose(values, hog(grey, orientations, (4, 4), (3, 3)), 1e-5)


def test_hog_blanks_the_blocks_that_read_a_masked_pixel(rng):
    grey, mask = clouds(rng, (128, 128)), np.ones((128, 128), bool)
    mask[32, 70] = False  # the first row of cell (2, 4), which the gradients of cell (1, 4) read
    expected = hog(grey, 9, (16, 16), (2, 2), feature_vector=False)
    expected[0:3, 3:5] = 0
    np.testing.assert_allclose(gi.describe(grey, "hog", mask=mask), expected.ravel(), 1e-5)
    with pytest.raises(gi.InputError, match="no whole block"):
        gi.describe(grey, "hog", mask=np.eye(128))


def test_hu_moments_equal_scikit_images(rng):
    grey, mask = clouds(rng, (300, 280), 20), holed_oval((300, 280))
    expected = moments_hu(moments_normalized(moments_central(grey * mask / 255)))
    np.testing.assert_allclose(gi.describe(grey, "hu_moments", mask=mask), expected, rtol=1e-6)
    logs = gi.describe(grey, "hu_moments", mask=mask, log=True)
    np.testing.assert_allclose(np.sign(logs) * (10 ** abs(logs) - 1) / 1e20, expected, rtol=1e-6)


def test_zernike_moments_are_mahotas_on_the_masked_region(rng):
    grey, mask = clouds(rng, (100, 128)), holed_oval((100, 128))
    expected = mahotas.features.zernike_moments(grey * mask, 50)
    large, large_mask = (np.pad(image.repeat(2, 0).repeat(2, 1), 9) for image in (grey, mask))
    values = gi.describe(large, "zernike_moments", mask=large_mask)
    np.testing.assert_allclose(values, expected, atol=1e-12)


@pytest.mark.parametrize("degree", [1, 13, 24])
def test_zernike_moments_hold_at_every_degree(rng, degree):
    grey = noise(rng, (41, 30))
    expected = mahotas.features.zernike_moments(grey, 15, degree)
    values = gi.describe(grey, "zernike_moments", degree=degree)
    np.testing.assert_allclose(values, expected, atol=1e-6)


def polygon(corners):
    canvas = np.zeros((300, 300), np.uint8)
    return cv2.fillPoly(canvas, [np.array(corners, np.int32)], 200)


def test_a_square_has_its_analytic_fourier_coefficients():
    square = polygon([(50, 60), (150, 60), (150, 160), (50, 160)])
    frequencies = [-1, 2, -2, 3, -3, 4, -4, 5, -5]
    expected = [1 / k**2 if k % 4 == 1 else 0 for k in frequencies]
    np.testing.assert_allclose(
        gi.describe(square, "fourier_shape", harmonics=5), expected, atol=1e-4
    )


def test_fourier_shape_ignores_place_size_and_quarter_turns():
    corners = np.array([(10, 10), (130, 30), (60, 60), (90, 140), (20, 100)])
    small, large = polygon(corners), np.rot90(polygon(2 * corners + 7))
    values = gi.describe(small, "fourier_shape")
    assert values.max() > 0.1
    np.testing.assert_allclose(gi.describe(large, "fourier_shape"), values, atol=0.01)


def test_fourier_shape_takes_the_mask_or_thresholds_inside_it(rng):
    triangle = polygon([(100, 100), (200, 120), (120, 190)])
    expected = gi.describe(triangle, "fourier_shape")
    of_mask = gi.describe(noise(rng, (300, 300)), "fourier_shape", mask=triangle)
    np.testing.assert_array_equal(of_mask, expected)
    view = holed_oval((300, 300))
    scene = np.where(view, triangle // 2 + 20, 255)
    within = gi.describe(scene, "fourier_shape", mask=view, shape="threshold")
    np.testing.assert_array_equal(within, expected)


def learnt_words(images, **settings):
    descriptor = gi.make_descriptor("surf_words", size=128, **settings)
    descriptor.state_ = descriptor.learn([descriptor.sample(gi.Frame(image)) for image in images])
    return descriptor


def test_surf_words_count_mahotas_keypoints(rng):
    images = [clouds(rng, (128, 128)) for _ in range(3)]
    descriptor = learnt_words(images[:2], words=8)
    points = surf.surf(images[2])
    room = np.minimum(np.rint(points[:, :2]) + 1, 128 - np.rint(points[:, :2])).min(axis=1)
    kept = points[room > 16 * points[:, 2], 6:]
    nearest = cdist(kept, descriptor.state_["vocabulary"]).argmin(axis=1)
    assert len(kept) > 20
    expected = np.bincount(nearest, minlength=8) / len(kept)
    np.testing.assert_allclose(gi.describe(images[2], descriptor), expected)


def test_the_vocabulary_depends_on_the_seed_and_not_on_the_order(rng):
    images = [clouds(rng, (128, 128)) for _ in range(3)]
    first, reordered, reseeded = (
        learnt_words(order, words=8, seed=seed).state_["vocabulary"]
        for order, seed in [(images, 0), (images[::-1], 0), (images, 1)]
    )
    np.testing.assert_array_equal(first, reordered)
    assert not np.array_equal(first, reseeded)


def test_surf_words_with_few_or_no_keypoints(rng):
    grey, flat = clouds(rng, (128, 128)), np.zeros((128, 128), np.uint8)
    descriptor = learnt_words([grey], max_points=5)
    assert gi.describe(grey, descriptor).tolist() == [0.2] * 5 + [0] * 59
    assert not gi.describe(flat, descriptor).any()
    with pytest.raises(gi.InputError, match="no keypoints"):
        learnt_words([flat])
