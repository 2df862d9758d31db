import cv2
import numpy as np
import pytest

import gi_features as gi
from tests.descriptors.texture_samples import clouds, holed_oval, inside, noise


@pytest.fixture(params=["whole", "masked"])
def scene(request, rng):
    """An image, the mask to pass, and the pixels that count."""
    rgb = np.dstack([clouds(rng, (21, 27), sigma) for sigma in (1, 3, 8)])
    if request.param == "whole":
        return rgb, None, np.ones((21, 27), bool)
    return rgb, holed_oval((21, 27)), holed_oval((21, 27))


@pytest.mark.parametrize("space", ["rgb", "hsv"])
def test_histograms_equal_numpy(scene, space):
    rgb, mask, region = scene
    pixels = (rgb if space == "rgb" else cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL))[region]
    counts, _ = np.histogramdd(pixels, (7, 4, 3), [(0, 256)] * 3)
    shares = counts / len(pixels)
    joint = gi.describe(rgb, f"{space}_histogram", bins=(7, 4, 3), mask=mask)
    np.testing.assert_allclose(joint, shares.ravel())
    separate = gi.describe(rgb, f"{space}_histogram", bins=(7, 4, 3), joint=False, mask=mask)
    margins = [shares.sum(axis=axes) for axes in [(1, 2), (0, 2), (0, 1)]]
    np.testing.assert_allclose(separate, np.concatenate(margins))


def test_hsv_histogram_has_opencvs_value_for_every_colour():
    colors = np.arange(2**24, dtype="<u4").view(np.uint8).reshape(64, 512, 512, 4)[..., :3]
    for rgb in map(np.ascontiguousarray, colors):
        hsv = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL)
        counts = [cv2.calcHist([hsv], [channel], None, [256], [0, 256]) for channel in range(3)]
        shares = gi.describe(rgb, "hsv_histogram", bins=256, joint=False)
        np.testing.assert_array_equal(shares * 512**2, np.ravel(counts))


def test_red_is_named_red():
    red = np.full((4, 4, 3), (255, 0, 0), np.uint8)
    for name, part in [("rgb_histogram", "r5_g0_b0"), ("hsv_histogram", "h0_s3_v3")]:
        assert gi.describe(red, name)[gi.make_descriptor(name).parts().index(part)] == 1


def test_moments_equal_numpy(scene):
    rgb, mask, region = scene
    pixels = np.dstack([rgb, cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL)])[region].astype(float)
    third = ((pixels - pixels.mean(axis=0)) ** 3).mean(axis=0)
    expected = np.column_stack([pixels.mean(axis=0), pixels.std(axis=0), np.cbrt(third)])
    np.testing.assert_allclose(gi.describe(rgb, "color_moments", mask=mask), expected.ravel())


def test_local_contrast_equals_a_plain_count(scene):
    rgb, mask, region = scene
    expected = np.zeros((3, 2, 13))
    for channel, plane in enumerate(cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab))):
        for index, r in enumerate((1, 3)):
            for y, x in np.ndindex(plane.shape):
                if inside(region, y - r, x - r, 2 * r + 1, 2 * r + 1):
                    nine = plane[y - r : y + r + 1 : r, x - r : x + r + 1 : r].astype(float)
                    contrast = nine[1, 1] - (nine.sum() - nine[1, 1]) / 8
                    size = sum(abs(contrast) >= limit for limit in (0.5, 1, 2, 4, 8, 16))
                    expected[channel, index, 6 + (size if contrast > 0 else -size)] += 1
    values = gi.describe(rgb, "local_color_contrast", radii=(1, 3), mask=mask)
    np.testing.assert_allclose(values, (expected / expected.sum(axis=2, keepdims=True)).ravel())


def naive_auto_correlation(rgb, region, k, bins):
    colors = (rgb.astype(int) * bins // 256) @ [bins * bins, bins, 1]
    rows, columns = np.indices(region.shape)
    same, pairs = np.zeros((2, bins**3))
    for y, x in np.argwhere(region):
        ring = colors[region & (np.maximum(abs(rows - y), abs(columns - x)) == k)]
        same[colors[y, x]] += (ring == colors[y, x]).sum()
        pairs[colors[y, x]] += ring.size
    return same / np.maximum(pairs, 1)


def test_auto_correlation_equals_a_plain_count(scene):
    rgb, mask, region = scene
    expected = [naive_auto_correlation(rgb, region, k, 4) for k in (1, 3, 5, 7)]
    values = gi.describe(rgb, "auto_color_correlation", mask=mask)
    np.testing.assert_allclose(values, np.concatenate(expected))


def test_auto_correlation_at_its_limits(rng):
    rgb = noise(rng, (66, 70, 3)) | 192
    expected = naive_auto_correlation(rgb, np.ones((66, 70), bool), 31, 6)
    values = gi.describe(rgb, "auto_color_correlation", distances=31, bins=6)
    np.testing.assert_allclose(values, expected)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("rgb_histogram", {"bins": 64}, "joint=False"),
        ("hsv_histogram", {"bins": (4, 4)}, "one for each channel"),
        ("color_moments", {"channels": "xyz"}, "unknown channels"),
        ("local_color_contrast", {"mask": np.eye(9)}, "no 3x3 square"),
        ("local_color_contrast", {"radii": 5}, "11x11"),
        ("auto_color_correlation", {"mask": np.pad([[1]], 4)}, "no pixel pair"),
    ],
)
def test_refusals(name, options, message):
    with pytest.raises(gi.InputError, match=message):
        gi.describe(np.zeros((9, 9, 3), np.uint8), name, **options)


def test_a_large_bright_image_is_counted_in_full(rng):
    rgb, mask = noise(rng, (301, 299, 3)) | 254, holed_oval((301, 299))
    shares = gi.describe(rgb, "rgb_histogram", bins=256, joint=False, mask=mask)
    np.testing.assert_allclose(shares[255::256], (rgb[mask] == 255).mean(axis=0))
    moments = gi.describe(rgb, "color_moments", channels="rgb", mask=mask)
    np.testing.assert_allclose(moments[1::3], rgb[mask].std(axis=0))
    assert np.abs(moments[2::3]).max() < 0.5
