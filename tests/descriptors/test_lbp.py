import numpy as np
import pytest
from skimage import data
from skimage.feature import local_binary_pattern

import gi_features as gi
from tests.descriptors import lbp_reference as naive

METHODS = ["default", "ror", "uniform", "nri_uniform"]
SETTINGS = [
    *[
        (*ring, method)
        for ring in [(8, 1), (8, 2), (2, 1), (5, 0.7), (9, 2.5)]
        for method in METHODS
    ],
    *[(*ring, method) for ring in [(16, 2), (24, 3), (33, 4), (64, 5)] for method in METHODS[2:]],
]


@pytest.mark.parametrize(("points", "radius", "method"), SETTINGS)
@pytest.mark.parametrize("masked", [False, True])
def test_histogram_equals_the_reference(rng, points, radius, method, masked):
    image = naive.scene(rng, (30, 31))
    mask = naive.holed_mask(image.shape) if masked else None
    differences, _ = naive.sample(image, mask, points, radius)
    values = gi.describe(image, "lbp", points=points, radius=radius, method=method, mask=mask)
    np.testing.assert_allclose(values, naive.histogram(differences >= 0, method), atol=1e-12)


@pytest.mark.parametrize(
    ("points", "radius", "method"),
    [*SETTINGS, (8, 5, "default"), (24, 3, "default"), (24, 3, "ror")],
)
def test_codes_equal_scikit_images_except_at_ties(points, radius, method):
    image = data.camera()[100:190, 200:310]
    codes = gi.lbp_codes(image, points, radius, method)
    untied = (naive.sample(image, None, points, radius)[0] != 0).all(axis=1)
    expected = local_binary_pattern(image, points, radius, method)
    assert untied.mean() > 0.3
    np.testing.assert_array_equal(codes[codes >= 0][untied], expected[codes >= 0][untied])


@pytest.mark.parametrize(("points", "method"), [(8, "uniform"), (24, "uniform"), (16, "ror")])
def test_a_large_histogram_counts_the_code_image(points, method):
    image = data.camera()[:301]
    settings = {"points": points, "radius": 2, "method": method}
    codes = gi.lbp_codes(image, **settings)
    parts = gi.make_descriptor("lbp", **settings).parts()
    counts = np.bincount(codes[codes >= 0], minlength=2**16)
    expected = counts[[int(part.removeprefix("r2_")) for part in parts]] / counts.sum()
    np.testing.assert_allclose(gi.describe(image, "lbp", **settings), expected, atol=1e-12)


def test_codes_by_hand():
    image = np.array([[15, 50, 30], [18, 20, 40], [35, 12, 10]], np.uint8)
    # Anticlockwise from the right, the samples are 40, 35.4, 50, 23.3, 18, 25.4, 12 and 17.5.
    expected = [[-1, -1, -1], [-1, 0b00101111, -1], [-1, -1, -1]]
    np.testing.assert_array_equal(gi.lbp_codes(image, method="default"), expected)


@pytest.mark.parametrize(("points", "radius"), [(8, 1), (8, 2), (16, 2), (24, 3), (32, 4)])
def test_ties_give_one_and_brightness_changes_nothing(rng, points, radius):
    for level in (0, 1, 100, 221, 255):
        codes = gi.lbp_codes(np.full((12, 12), level, np.uint8), points, radius, "default")
        assert set(codes.ravel()) == {-1, 2**points - 1}
    image = rng.integers(220, 223, (40, 40), np.uint8)
    for other in (image + 10, image - 220):
        np.testing.assert_array_equal(
            gi.lbp_codes(image, points, radius, "default"),
            gi.lbp_codes(other, points, radius, "default"),
        )


@pytest.mark.parametrize(("method", "bins"), [*zip(METHODS, [256, 36, 10, 59], strict=True)])
def test_bins_are_fixed_and_none_come_from_padding(method, bins):
    values = gi.describe(np.full((5, 5), 100, np.uint8), "lbp", method=method)
    assert len(values) == bins
    assert values[values > 0].tolist() == [1]


@pytest.mark.parametrize("method", ["ror", "uniform"])
def test_rotation_invariant_methods_ignore_a_quarter_turn(rng, method):
    image = naive.scene(rng)
    upright, turned = (
        gi.describe(pixels, "lbp", radius=[1, 2], method=method)
        for pixels in (image, np.rot90(image))
    )
    np.testing.assert_allclose(upright, turned)


def test_channels_and_radii_are_joined_in_column_order(rng):
    image = rng.integers(0, 256, (20, 20, 3), np.uint8)
    descriptor = gi.make_descriptor("lbp", radius=[1, 2.5], channels="rg")
    expected = [gi.describe(image[..., c], "lbp", radius=r) for c in (0, 1) for r in (1, 2.5)]
    np.testing.assert_array_equal(gi.describe(image, descriptor), np.concatenate(expected))
    assert descriptor.parts()[::10] == [f"rgb_{c}_r{r}_0" for c in "rg" for r in (1, 2.5)]
    np.testing.assert_array_equal(gi.lbp_codes(image, channel="g"), gi.lbp_codes(image[..., 1]))


def test_numpy_settings_work(rng):
    image = naive.scene(rng)
    np.testing.assert_array_equal(
        gi.describe(image, ["lbp", "ltp"], points=np.uint8(24), radius=np.arange(1, 3)),
        gi.describe(image, ["lbp", "ltp"], points=24, radius=[1, 2]),
    )


@pytest.mark.parametrize("threshold", [0, 1, 5, 255])
@pytest.mark.parametrize(("points", "radius", "method"), [(8, 1, "default"), (12, 2, "uniform")])
def test_ternary_patterns_equal_the_reference(rng, threshold, points, radius, method):
    image = naive.scene(rng)
    mask = naive.holed_mask(image.shape)
    differences, _ = naive.sample(image, mask, points, radius)
    bits = differences >= threshold * naive.LEVEL, differences <= -threshold * naive.LEVEL
    settings = {"points": points, "radius": radius, "method": method, "threshold": threshold}
    values = gi.describe(image, "ltp", mask=mask, **settings)
    np.testing.assert_allclose(values, naive.histograms(method, *bits), atol=1e-12)
    for codes, expected in zip(gi.ltp_codes(image, mask=mask, **settings), bits, strict=True):
        np.testing.assert_array_equal(codes >= 0, naive.counted(mask, radius, radius))
        assert codes[codes >= 0].tolist() == naive.labels(expected, method)


def test_too_little_room_names_the_size_that_would_work():
    with pytest.raises(gi.InputError, match="at least 5x5"):
        gi.describe(np.zeros((3, 3), np.uint8), "lbp", radius=2)
    with pytest.raises(gi.InputError, match=r"image.*5x5"):
        gi.lbp_codes(np.zeros((3, 3), np.uint8), radius=2)
    with pytest.raises(gi.InputError, match=r"mask.*3x3"):
        gi.describe(np.zeros((9, 9), np.uint8), "lbp", mask=np.eye(9))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"points": 65}, "2 to 64"),
        ({"points": 8.5}, "whole number"),
        ({"radius": 0}, "radius must be"),
        ({"radius": float("nan")}, "radius must be"),
        ({"radius": [1, 2]}, "radius must be a number"),
        ({"method": "var"}, "'nri_uniform'"),
        ({"points": 33, "method": "ror"}, "at most 32 points"),
        ({"channel": "rgb"}, "one channel"),
        ({"threshold": -1}, "0 to 255"),
    ],
)
def test_code_images_refuse_bad_settings(settings, message):
    with pytest.raises(gi.InputError, match=message):
        gi.ltp_codes(np.zeros((9, 9), np.uint8), **settings)
