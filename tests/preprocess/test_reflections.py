from itertools import combinations

import cv2
import numpy as np
import pytest

from gi_features import Frame, InputError, RemoveReflections
from gi_features.preprocess.reflections import _largest_rectangle
from tests.preprocess.scenes import field, mask_of, tissue

FILLS = ["telea", "navier_stokes", "mask", "crop"]


def glinting(side=224):
    clean = tissue(side, side)
    spots = np.zeros((side, side), np.uint8)
    for x, y, radius in [(60, 50, 1), (120, 100, 3), (150, 170, 4), (27, 112, 2)]:
        x, y, radius = (value * side // 224 for value in (x, y, radius))
        cv2.circle(spots, (x, y), radius, 1, cv2.FILLED)
    return np.where(spots[..., None], np.uint8(250), clean), clean, spots > 0


def test_the_published_rule(rng):
    grey = rng.integers(60, 195, (20, 30), np.uint8)
    expected = [
        [
            grey[y, x] > 130 and grey[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2].max() > 180
            for x in range(30)
        ]
        for y in range(20)
    ]
    np.testing.assert_array_equal(RemoveReflections("published").find(Frame(grey)), expected)


@pytest.mark.parametrize("side", [224, 700])
def test_highlights_are_found_and_bright_tissue_is_spared(side):
    rgb, _, spots = glinting(side)
    pale = np.s_[: side // 3, side // 2 :]
    rgb[pale] = (255, 230, 220)
    found = RemoveReflections().find(Frame(rgb))
    assert found[spots].all()
    assert found.sum() < 2.5 * spots.sum()
    assert not found[pale].any()
    assert RemoveReflections("published").find(Frame(rgb))[pale].all()


@pytest.mark.parametrize("fill", FILLS[:2])
def test_inpainting_restores_the_tissue_and_touches_nothing_else(fill):
    rgb, clean, spots = glinting()
    step = RemoveReflections(fill=fill)
    found, result = step.find(Frame(rgb)), step(rgb).pixels
    assert np.abs(result.astype(int) - clean)[spots].mean() < 8
    np.testing.assert_array_equal(result[~found], rgb[~found])
    assert (rgb[spots] == 250).all()


@pytest.mark.parametrize("fill", FILLS[2:])
def test_masking_and_cropping_leave_no_reflection(fill):
    frame = RemoveReflections(fill=fill)(Frame(glinting()[0], no_tissue=True))
    assert frame.pixels[mask_of(frame)].max() < 250
    assert mask_of(frame).sum() > 10_000
    assert frame.no_tissue


def test_the_crop_is_the_largest_free_rectangle(rng):
    for _ in range(20):
        free = rng.random((7, 9)) < 0.8
        top, bottom, left, right = _largest_rectangle(free)
        assert free[top:bottom, left:right].all()
        assert (bottom - top) * (right - left) == max(
            (b - a) * (d - c)
            for a, b in combinations(range(8), 2)
            for c, d in combinations(range(10), 2)
            if free[a:b, c:d].all()
        )


@pytest.mark.parametrize("detector", ["highlights", "published"])
@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("side", [224, 300])
def test_the_outside_of_the_mask_has_no_say(detector, fill, side, rng):
    rgb, inside = glinting(side)[0], field("round", side, side)
    repainted = np.where(inside[..., None], rgb, rng.integers(0, 256, rgb.shape, np.uint8))
    one, other = (RemoveReflections(detector, fill)(Frame(x, inside)) for x in (rgb, repainted))
    np.testing.assert_array_equal(one.pixels[mask_of(one)], other.pixels[mask_of(other)])


@pytest.mark.parametrize("detector", ["highlights", "published"])
@pytest.mark.parametrize("fill", FILLS)
def test_blank_thin_and_grey_frames(detector, fill):
    step = RemoveReflections(detector, fill)
    for level in (0, 255):
        frame = Frame(np.full((9, 9, 3), level, np.uint8))
        assert step(frame) is frame
    for shape in [(1, 30), (30, 1, 3), (2, 2)]:
        image = np.full(shape, 90, np.uint8)
        image[0, 0] = 255
        for mask in (None, np.ones(shape[:2])):
            frame = step(Frame(image, mask))
            assert frame.pixels.ndim == len(shape)
            assert mask_of(frame).any()


@pytest.mark.parametrize("setting", [{"detector": "x"}, {"fill": "blur"}, {"radius": 0}])
def test_bad_settings_are_refused(setting):
    with pytest.raises(InputError, match=f"{next(iter(setting))} must be"):
        RemoveReflections(**setting).fit([])
