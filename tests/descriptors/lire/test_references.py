"""The kernels against the naive references, on awkward images and masks."""

import math

import cv2
import numpy as np
import pytest

from gi_features import describe
from gi_features.descriptors.lire import correlogram, planes
from gi_features.descriptors.lire.arctangent import arctangent
from gi_features.errors import InputError
from gi_features.preprocess.frame import Frame
from tests.descriptors.lire import naive

NAMES = [
    "cedd",
    "fcth",
    "jcd",
    "lire_tamura",
    "color_layout",
    "edge_histogram",
    "correlogram",
    "phog",
    "color_histogram",
]


def noise(rng, height, width):
    return rng.integers(0, 256, (height, width, 3), np.uint8)


def blobs(rng, height, width):
    return cv2.resize(noise(rng, height // 9 + 2, width // 9 + 2), (width, height))


def flat(rng, height, width):
    return np.tile(noise(rng, 1, 1), (height, width, 1))


def grey(rng, height, width):
    return blobs(rng, height, width)[..., [0, 0, 0]]


def two_level(rng, height, width):
    return np.where(grey(rng, height, width) > 127, 255, 0).astype(np.uint8)


def ties(rng, height, width):
    """Draw squares of luma 100, 107 and 114, whose edge responses land on CEDD's threshold."""
    squares = 7 * rng.integers(0, 3, (height // 3, width // 3), np.uint8)
    return squares.repeat(3, axis=0).repeat(3, axis=1)[..., None] + np.uint8([101, 100, 100])


def holed_disc(rng, height, width):
    y, x = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    return (np.hypot(y + 0.2, x) < 0.95) & (rng.random((height, width)) > 0.001)


def assert_matches_reference(name, rgb, mask=None):
    raw, levels = getattr(naive, name)(rgb, np.ones(rgb.shape[:2], bool) if mask is None else mask)
    np.testing.assert_allclose(describe(rgb, name, mask=mask), raw, rtol=1e-10, atol=1e-10)
    ours = describe(rgb, name, mask=mask, quantize=True)
    if name == "phog":  # the reference sums in another order, which can move a peak from 15 to 14
        ours, levels = np.minimum(ours, 14), np.minimum(levels, 14)
        assert np.abs(ours - levels).max() <= 1
        assert np.mean(ours != levels) <= 0.01
    else:
        np.testing.assert_allclose(ours, levels, rtol=1e-10)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("draw", "height", "width"),
    [
        (noise, 1, 1),
        (noise, 2, 3),
        (noise, 7, 5),
        (noise, 1, 90),
        (noise, 41, 37),
        (flat, 24, 24),
        (grey, 49, 98),
        (two_level, 64, 45),
        (blobs, 23, 411),
        (ties, 243, 246),
    ],
)
def test_equals_reference(name, draw, height, width, rng):
    assert_matches_reference(name, draw(rng, height, width))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("draw", "height", "width"), [(noise, 45, 52), (blobs, 171, 250)])
def test_equals_reference_under_a_mask(name, draw, height, width, rng):
    assert_matches_reference(name, draw(rng, height, width), holed_disc(rng, height, width))


@pytest.mark.parametrize("name", NAMES)
def test_a_small_mask_is_described(name, rng):
    mask = np.zeros((100, 120), bool)
    mask[30:50, 70:95] = True
    assert_matches_reference(name, blobs(rng, 100, 120), mask)


@pytest.mark.parametrize("quantize", [False, True])
def test_the_outside_of_a_mask_does_not_matter(quantize, rng):
    rgb, mask = blobs(rng, 224, 224), holed_disc(rng, 224, 224)
    repainted = np.where(mask[..., None], rgb, noise(rng, 224, 224))
    np.testing.assert_array_equal(
        describe(rgb, NAMES, mask=mask, quantize=quantize),
        describe(repainted, NAMES, mask=mask, quantize=quantize),
    )


def test_a_full_mask_is_no_mask(rng):
    rgb = blobs(rng, 93, 130)
    masked = describe(rgb, NAMES, mask=np.ones((93, 130)))
    np.testing.assert_array_equal(masked, describe(rgb, NAMES))


def test_sharing_a_frame_changes_nothing(rng):
    rgb = blobs(rng, 93, 170)
    frame = Frame(rgb)
    for quantize in (True, False, True):
        alone = [describe(rgb, name, quantize=quantize) for name in NAMES]
        together = describe(frame, NAMES, quantize=quantize)
        np.testing.assert_array_equal(together, np.concatenate(alone))


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"color_layout", "color_histogram"}))
def test_a_mask_of_lone_pixels_is_refused(name, rng):
    mask = np.zeros((100, 100), bool)
    mask[::5, ::5] = True
    with pytest.raises(InputError, match=f"{name}.*larger mask"):
        describe(noise(rng, 100, 100), name, mask=mask)


def test_a_pair_of_different_colours_is_not_refused():
    rgb, mask = np.zeros((9, 9, 3), np.uint8), np.zeros((9, 9), bool)
    rgb[4, 4], mask[4, 4:6] = 255, True
    assert not describe(rgb, "correlogram", mask=mask).any()


def test_a_bad_setting_is_refused():
    with pytest.raises(InputError, match="quantize must be"):
        describe(np.zeros((9, 9), np.uint8), "jcd", quantize="yes")


def test_counters_hold_on_a_large_flat_image():
    side = 3000
    frame = Frame(np.full((side, side, 3), 255, np.uint8))
    assert describe(frame, "color_histogram")[63] == side**2
    assert describe(frame, "color_histogram", quantize=True)[63] == -222  # LIRE's product wraps
    assert describe(frame, "color_layout")[0] == pytest.approx(8 * 234)
    assert describe(frame, "correlogram")[4:8] == pytest.approx(1, abs=0.002)
    assert describe(frame, "correlogram", quantize=True)[4:8].tolist() == [3, 1, 1, 0]


def test_planes_are_exact_for_every_colour():
    rgb = np.empty((256, 256, 3), np.uint8)
    rgb[..., 1], rgb[..., 2] = np.indices((256, 256))
    colours = np.empty((256, 256), np.uint8)
    for red in range(256):
        rgb[..., 0] = red
        frame = Frame(rgb)
        full, *ycbcr = planes.video_planes(frame)
        correlogram._fill_colours(rgb.reshape(256, -1), colours)
        assert np.array_equal(full, naive.luma(rgb))
        assert np.array_equal(ycbcr, naive.ycbcr(rgb))
        assert np.array_equal(planes.linear_grey(rgb), naive.linear_grey(rgb))
        assert np.array_equal(colours, naive.colour_index(rgb))


def test_arctangent_is_within_the_last_bit(rng):
    for slope in [0.0, 1.0, math.inf, -math.inf, *np.tan(rng.uniform(-1.57, 1.57, 5000))]:
        assert abs(arctangent(slope) - math.atan(slope)) <= math.ulp(math.atan(slope))
