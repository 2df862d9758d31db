import math
from collections import Counter
from fractions import Fraction
from itertools import product

import cv2
import numpy as np
import pytest
from scipy import ndimage

import gi_features as gi
from tests.descriptors import lbp_reference as naive
from tests.descriptors.lbp_reference import LEVEL, histogram, histograms, sixty_fourths


def completed(differences, centres, method, joint=False):
    magnitudes = np.abs(sixty_fourths(differences))
    signs, large = differences >= 0, magnitudes >= magnitudes.mean()
    bright = centres[:, 0] // LEVEL >= (centres // LEVEL).mean()
    if not joint:
        return [*histograms(method, signs, large), 1 - bright.mean(), bright.mean()]
    triples = zip(naive.labels(signs, method), naive.labels(large, method), bright, strict=True)
    counts, bins = Counter(triples), naive.bins(signs.shape[1], method)
    return [counts[triple] / len(signs) for triple in product(bins, bins, (False, True))]


def quinary(differences, centres, method, low=2, high=5):
    values = np.digitize(differences, np.array([-high, -low, low, high]) * LEVEL) - 2
    return histograms(method, *(values == value for value in (2, 1, -1, -2)))


def noise_resistant(differences, centres, method, threshold=3):
    points = differences.shape[1]
    values = np.zeros(len(naive.bins(points, method)))
    runs = {(1,) * ones + (0,) * (points - ones) for ones in range(points + 1)}
    uniform = np.array(list({run[turn:] + run[:turn] for run in runs for turn in range(points)}))
    for row in differences:
        certain = np.abs(row) >= threshold * LEVEL
        agreeing = uniform[(uniform == (row > 0))[:, certain].all(axis=1)]
        labels = naive.labels(agreeing, method) or [-1]
        np.add.at(values, labels, 1 / len(labels))
    return values / len(differences)


def derivative_ordinal(differences, centres, method, threshold=1):
    slopes = sixty_fourths(differences) / 64
    codes = (values - np.roll(values, -1, axis=1) > threshold for values in (slopes, abs(slopes)))
    return histograms(method, *codes)


def center_symmetric(differences, centres, threshold=2.55):
    near, opposite = np.hsplit(sixty_fourths(differences + centres) / 64, 2)
    return histogram(near - opposite > threshold, "default")


def adaptive(differences, centres, method):
    samples, centres = sixty_fourths(differences + centres) / 64, centres / LEVEL
    weights = (samples * centres).sum(axis=0) / (samples**2).sum(axis=0)
    return histogram(weights * samples >= centres, method)


@pytest.mark.parametrize(("points", "radius"), [(8, 1), (4, 1), (8, 2), (12, 1.5)])
@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize(
    ("name", "reference", "settings"),
    [
        ("clbp", completed, {"method": "nri_uniform"}),
        ("clbp", completed, {"method": "uniform", "joint": True}),
        ("quinary_lbp", quinary, {"method": "uniform"}),
        ("quinary_lbp", quinary, {"method": "nri_uniform", "low": 1, "high": 255}),
        ("noise_resistant_lbp", noise_resistant, {"method": "nri_uniform"}),
        ("noise_resistant_lbp", noise_resistant, {"method": "uniform", "threshold": 1}),
        ("derivative_ordinal_lbp", derivative_ordinal, {"method": "nri_uniform"}),
        ("derivative_ordinal_lbp", derivative_ordinal, {"method": "uniform", "threshold": 0}),
        ("center_symmetric_lbp", center_symmetric, {}),
        ("center_symmetric_lbp", center_symmetric, {"threshold": 0}),
        ("adaptive_lbp", adaptive, {"method": "nri_uniform"}),
    ],
)
def test_variant_equals_its_reference(rng, name, reference, settings, masked, points, radius):
    image = naive.scene(rng, (28, 30))
    mask = naive.holed_mask(image.shape) if masked else None
    descriptor = gi.make_descriptor(name, points=points, radius=radius, **settings)
    expected = reference(*naive.sample(image, mask, points, radius), **settings)
    np.testing.assert_allclose(gi.describe(image, descriptor, mask=mask), expected, atol=1e-12)
    assert len(set(descriptor.parts())) == len(expected)


@pytest.mark.parametrize("levels", [[254, 255], [0, 255]])
@pytest.mark.parametrize(("name", "reference"), [("clbp", completed), ("adaptive_lbp", adaptive)])
def test_sums_over_many_extreme_pixels_do_not_overflow(rng, name, reference, levels):
    image = rng.choice(levels, (270, 270)).astype(np.uint8)
    expected = reference(*naive.sample(image, None, 4, 1), "uniform")
    np.testing.assert_allclose(gi.describe(image, name, points=4), expected, atol=1e-12)


def test_center_symmetric_codes_of_two_bytes(rng):
    image = naive.scene(rng)
    values = gi.describe(image, "center_symmetric_lbp", points=20, radius=3)
    np.testing.assert_allclose(values, center_symmetric(*naive.sample(image, None, 20, 3)))


def test_ellipses_equal_the_reference(rng):
    image, angles = naive.scene(rng), [0, 30, 90]
    mask = naive.holed_mask(image.shape)
    settings = {"radius": 3, "aspect": 0.4, "angle": angles, "method": "default"}
    codes = [naive.sample(image, mask, 8, 3, 1.2, angle)[0] >= 0 for angle in angles]
    values = gi.describe(image, "elliptical_lbp", mask=mask, **settings)
    np.testing.assert_allclose(values, histograms("default", *codes))


def test_colour_spaces_equal_their_formulas(rng):
    image = rng.choice([0, 0, 1, 2, 3, 85, 170, 254, 255], (24, 24, 3)).astype(np.uint8)

    def stretch(value, low, high):
        return math.floor(255 * Fraction(value - low) / (high - low))

    def planes(r, g, b):
        opponent = stretch(r - g, -255, 255), stretch(r + g - 2 * b, -510, 510), (r + g + b) // 3
        r, g, b = (Fraction(c, r + g + b) if r + g + b else Fraction(1, 3) for c in (r, g, b))
        ratios = (r - g, -1, 1), (r + g - 2 * b, -2, 1), (r, 0, 1), (g, 0, 1)
        return [*opponent, *(stretch(*ratio) for ratio in ratios)]

    mixed = np.array([[planes(*pixel) for pixel in row] for row in image.tolist()], np.uint8)
    settings = {"radius": (1, 2, 3), "method": "default"}
    expected = [
        gi.describe(plane, "lbp", **settings)
        for plane in [*mixed.transpose(2, 0, 1), image[..., 2]]
    ]
    channels = ["opponent", "nopponent", "nrgb", "b"]
    values = gi.describe(image, "color_lbp", channels=channels, **settings)
    np.testing.assert_array_equal(values, np.concatenate(expected))


@pytest.mark.parametrize("ranked", [False, True])
def test_dominant_patterns_come_from_the_training_images(rng, ranked):
    *training, unseen = (cv2.blur(naive.scene(rng), (size, size)) for size in (1, 2, 5, 3))

    def full(image, radius):
        values = histogram(naive.sample(image, None, 8, radius)[0] >= 0, "ror")
        return np.array(sorted(values, reverse=True)) if ranked else values

    def needed(values):
        return next(n for n in range(37) if sum(sorted(values, reverse=True)[:n]) >= 0.8)

    expected = []
    for radius in (1, 2):
        learnt = [full(image, radius) for image in training]
        mean = np.mean(learnt, axis=0)
        count = math.ceil(np.mean(list(map(needed, learnt)))) if ranked else needed(mean)
        expected += list(full(unseen, radius)[sorted(range(36), key=lambda i: -mean[i])[:count]])
    descriptor = gi.make_descriptor("dominant_lbp", radius=[1, 2], ranked=ranked)
    with pytest.raises(gi.InputError, match="fit"):
        gi.describe(unseen, descriptor)
    extractor = gi.FeatureExtractor([descriptor]).fit(training)
    np.testing.assert_allclose(extractor.transform([unseen])[0], expected, rtol=1e-6)


def blobs(rng, sigma, side):
    noise = ndimage.gaussian_filter(rng.normal(size=(side, side)), (sigma, 2 * sigma))
    return np.clip(128 + 40 * noise / noise.std(), 0, 255).astype(np.uint8)


@pytest.mark.parametrize("sigma", [0.3, 1, 3])
def test_scale_adaptive_patterns_equal_the_reference(rng, sigma):
    image = blobs(rng, sigma, 90)
    pyramid = [(image, naive.holed_mask(image.shape))]
    for _ in range(3):
        plane, mask = pyramid[-1]
        pyramid.append((cv2.pyrDown(plane), naive.counted(mask, 2, 2)[::2, ::2]))
    crosses = [naive.sample(*level, 4, 1)[0] / LEVEL for level in pyramid]
    energies = [np.mean(cross.sum(axis=1) ** 2) for cross in crosses]
    scale = round(8 * np.average(range(4), weights=energies)) / 8
    gradients = crosses[int(scale)][:, :2] - crosses[int(scale)][:, 2:]
    axis = np.linalg.eigh(gradients.T @ gradients)[1][:, -1]
    axis *= np.sign(np.abs(gradients).sum(axis=1) @ gradients @ axis)
    angle = round(math.degrees(math.atan2(axis[1], axis[0])))
    differences, _ = naive.sample(*pyramid[int(scale)], 8, 2 ** (scale % 1), angle=angle)
    values = gi.describe(image, "scale_adaptive_lbp", mask=pyramid[0][1])
    np.testing.assert_allclose(values, histogram(differences >= 0, "nri_uniform"))


@pytest.mark.parametrize(("zoom", "angle"), [(2, 0), (1, 40), (1.5, 115)])
def test_scale_adaptive_patterns_follow_zoom_and_rotation(rng, zoom, angle):
    texture = blobs(rng, 1.2, 512)
    motion = cv2.getRotationMatrix2D((256, 256), angle, zoom)
    moved = cv2.warpAffine(texture, motion, (512, 512), flags=cv2.INTER_CUBIC)

    def change(name):
        before, after = (
            gi.describe(image[76:-76, 76:-76], name, method="nri_uniform")
            for image in (texture, moved)
        )
        return np.abs(before - after).sum()

    assert change("scale_adaptive_lbp") < 0.6 * change("lbp")


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("lbp", {"points": 24, "method": "default"}, "at most 16 points"),
        ("lbp", {"radius": [1, 1.0]}, "without repeats"),
        ("ltp", {"threshold": 0.5}, "whole number"),
        ("clbp", {"points": 16, "method": "ror", "joint": True}, "joint=False"),
        ("dominant_lbp", {"coverage": 80}, "0.01 to 1"),
        ("color_lbp", {"channels": "xyz"}, "also takes opponent"),
        ("color_lbp", {"points": 0}, "color_lbp: points"),
        ("quinary_lbp", {"low": 5, "high": 5}, "high must be a whole number from 6"),
        ("noise_resistant_lbp", {"points": 16}, "2 to 12"),
        ("noise_resistant_lbp", {"method": "ror"}, "'nri_uniform', 'uniform'"),
        ("derivative_ordinal_lbp", {"threshold": -1}, "0 to 255"),
        ("center_symmetric_lbp", {"points": 7}, "even number"),
        ("elliptical_lbp", {"aspect": 2}, "0.1 to 1"),
        ("scale_adaptive_lbp", {"levels": 0}, "1 to 8"),
    ],
)
def test_bad_settings_say_what_would_work(name, settings, message):
    with pytest.raises(gi.InputError, match=message):
        gi.make_descriptor(name, **settings)
