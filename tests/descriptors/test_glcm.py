import numpy as np
import pytest
from skimage.feature import graycomatrix, graycoprops

import gi_features as gi
from tests.descriptors.texture_samples import clouds, holed_oval, noise


def naive_matrices(grey, mask, d, levels):
    matrices = np.zeros((4, levels, levels), int)
    for matrix, (dy, dx) in zip(matrices, [(0, d), (d, d), (d, 0), (d, -d)], strict=True):
        for y, x in np.argwhere(mask):
            if y + dy < grey.shape[0] and 0 <= x + dx < grey.shape[1] and mask[y + dy, x + dx]:
                first, second = int(grey[y, x]), int(grey[y + dy, x + dx])
                matrix[first * levels // 256, second * levels // 256] += 1
    return matrices


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize(("distance", "levels"), [(1, 256), (3, 10)])
def test_matrices_equal_a_plain_count(rng, masked, distance, levels):
    grey = noise(rng, (23, 45))
    mask = holed_oval(grey.shape) | (not masked)
    expected = naive_matrices(grey, mask, distance, levels)
    options = {"levels": levels, "mask": mask if masked else None}
    ordered = gi.cooccurrence_matrices(grey, distance, symmetric=False, **options)
    np.testing.assert_array_equal(ordered[0], expected)
    shares = gi.cooccurrence_matrices(grey, distance, normalize=True, **options)[0]
    both = expected + expected.swapaxes(1, 2)
    np.testing.assert_allclose(shares, both / both.sum(axis=(1, 2), keepdims=True))


def skimage_properties(matrices):
    names = "contrast dissimilarity homogeneity ASM energy correlation mean variance entropy"
    return np.stack([graycoprops(matrices, name) for name in names.split()], axis=-1).ravel()


def test_properties_equal_scikit_image(rng):
    grey = clouds(rng, (40, 53))
    expected = [
        skimage_properties(graycomatrix(grey, [d * stretch], [np.radians(angle)], symmetric=True))
        for d in (1, 2, 4)
        for angle, stretch in [(0, 1), (45, 2**0.5), (90, 1), (135, 2**0.5)]
    ]
    np.testing.assert_allclose(gi.describe(grey, "glcm"), np.ravel(expected), rtol=1e-9)


def test_masked_properties_come_from_the_pairs_inside(rng):
    grey, mask = noise(rng, (30, 41)), holed_oval((30, 41))
    counts = naive_matrices(grey, mask, 2, 32)
    expected = skimage_properties((counts + counts.swapaxes(1, 2)).T[:, :, None])
    values = gi.describe(grey, "glcm", distances=2, levels=32, mask=mask)
    np.testing.assert_allclose(values, expected, atol=1e-10)


def test_diagonal_distances_1_and_2_differ():
    ramp = np.add.outer(np.arange(9), np.arange(9)).astype(np.uint8)
    contrast = gi.describe(ramp, "glcm", distances=[1, 2], angles=45)[::9]
    assert contrast.tolist() == [2**2, 4**2]


def test_angles_are_chosen_and_averaged(rng):
    grey = noise(rng, (20, 20))
    every = gi.describe(grey, "glcm").reshape(3, 4, 9)
    averaged = gi.make_descriptor("glcm", angles=[90, 0], average=True)
    np.testing.assert_allclose(gi.describe(grey, averaged), every[:, [2, 0]].mean(axis=1).ravel())
    assert len(averaged.parts()) == 27


def test_the_type_sets_the_range_and_zero_is_a_level():
    dim = np.array([[0, 200], [0, 200]], np.uint16)
    assert gi.cooccurrence_matrices(dim, angles=0)[0, 0, 0, 1] == 2
    assert gi.cooccurrence_matrices(dim // 200 * 65535, angles=0)[0, 0, 0, 255] == 2


def test_refusals_say_what_would_work():
    grey = np.zeros((8, 8), np.uint8)
    with pytest.raises(gi.InputError, match="no pixel pair at distance 1 and 0 degrees"):
        gi.describe(grey, "glcm", mask=np.eye(8))
    with pytest.raises(gi.InputError, match="9x9"):
        gi.cooccurrence_matrices(grey, 8)
    with pytest.raises(gi.InputError, match="0, 45, 90 or 135"):
        gi.describe(grey, "glcm", angles=[np.pi / 4])
    with pytest.raises(gi.InputError, match="from 2 to 256"):
        gi.cooccurrence_matrices(grey, levels=257)
