import cv2
import numpy as np
import pytest

from gi_features import FieldOfView, Frame, InputError, WorkingSize, describe, read_image
from tests.preprocess.scenes import (
    BLACK,
    CORNERS,
    GREEN,
    as_jpeg,
    mask_of,
    paste_caption,
    paste_inset,
    scene,
)

SHAPES = ["octagon", "round", "full"]


def found(image):
    return mask_of(FieldOfView(crop=False)(image))


def features(rgb):
    frame = WorkingSize()(FieldOfView()(rgb))
    return [describe(frame.pixels, name, mask=frame.mask) for name in ("rgb_histogram", "lbp")]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("size", "border"), [((720, 576), 0), ((224, 224), 4), ((1920, 1072), 16), ((384, 288), 30)]
)
def test_keeps_the_tissue_without_the_border(shape, size, border):
    rgb, inside = scene(shape, *size, border)
    mask = found(as_jpeg(rgb))
    assert (mask & ~inside).sum() <= 2  # JPEG smears colour over the edge
    assert mask.sum() > 0.91 * inside.sum()


def test_a_full_frame_is_unchanged():
    rgb, _ = scene("full")
    frame = FieldOfView()(rgb)
    assert frame.mask is None
    assert not frame.no_tissue
    np.testing.assert_array_equal(frame.pixels, rgb)


@pytest.mark.parametrize("kind", ["letterboxed", "noisy", "grey"])
def test_other_borders(kind, rng):
    rgb, inside = scene(border=18)
    if kind == "letterboxed":
        rgb, inside = np.pad(rgb, ((40,), (90,), (0,))), np.pad(inside, ((40,), (90,)))
    elif kind == "noisy":
        rgb = np.clip(rgb + rng.normal(0, 3, rgb.shape), 0, 255).astype(np.uint8)
    else:
        rgb = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    mask = found(rgb)
    assert not (mask & ~inside).any()
    assert mask.sum() > 0.91 * inside.sum()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("colour", [(0, 0, 0), (12, 6, 5), (30, 140, 190), (70, 150, 60), GREEN])
@pytest.mark.parametrize(("centre", "radius"), [((380, 290), 120), ((170, 290), 35)])
def test_lumen_dye_and_bile_stay_in(shape, colour, centre, radius):
    rgb, _ = scene(shape)
    plain = found(rgb)
    cv2.circle(rgb, centre, radius, colour, cv2.FILLED)
    np.testing.assert_array_equal(found(rgb), plain)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_faint_lumen_at_the_edge_stays_in(shape):
    rgb, inside = scene(shape, border=0)
    plain = found(rgb)
    y, x = np.mgrid[:576, :720]
    light = np.clip((np.hypot(x - 600, y - 110) - 170) / 120, 0.035, 1)
    rgb[inside] = (rgb * light[..., None])[inside]
    assert (found(rgb) & plain).sum() > 0.98 * plain.sum()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("corner", CORNERS)
@pytest.mark.parametrize(
    ("colour", "margin"),
    [(GREEN, 0), ((0, 200, 0), 30), (BLACK, 0), (BLACK, 30), ((30, 60, 200), 8)],
)
def test_an_inset_costs_only_what_it_covers(shape, corner, colour, margin):
    rgb, _ = scene(shape)
    pasted, covered = paste_inset(rgb, corner, colour, margin)
    plain, pasted = as_jpeg(rgb), as_jpeg(pasted)
    mask = found(pasted)
    assert not (mask & covered).any()
    assert np.mean(mask != (found(plain) & ~covered)) < 0.025
    assert FieldOfView()(pasted).shape == pytest.approx(FieldOfView()(plain).shape, abs=6)


@pytest.mark.parametrize("corner", CORNERS)
@pytest.mark.parametrize(
    ("size", "letters", "colour"),
    [
        ((720, 576), 0.45, (220, 220, 220)),
        ((720, 576), 1.0, (255, 255, 0)),
        ((1920, 1072), 0.6, (255, 255, 255)),
        ((256, 256), 0.9, (255, 255, 255)),
    ],
)
def test_text_over_tissue_is_masked(corner, size, letters, colour):
    pasted, ink = paste_caption(scene("full", *size)[0], corner, colour, letters)
    mask = found(as_jpeg(pasted))
    assert mask[ink].mean() < 0.03
    assert mask.mean() > 0.85


def test_scattered_reflections_are_not_text(rng):
    rgb, _ = scene("full")
    for x, y, radius in rng.integers((0, 0, 1), (720, 576, 6), (300, 3)).tolist():
        cv2.circle(rgb, (x, y), radius, (255, 255, 255), cv2.FILLED)
    assert found(rgb).all()


@pytest.mark.parametrize("corner", CORNERS)
@pytest.mark.parametrize("paste", [paste_inset, paste_caption])
def test_pasting_barely_moves_the_features(corner, paste):
    rgb, _ = scene()
    pasted, _ = paste(rgb, corner)
    for before, after in zip(features(rgb), features(pasted), strict=True):
        assert np.abs(after - before).sum() < 0.08 * before.sum()


def test_furniture_on_the_border_changes_nothing():
    rgb = np.pad(scene()[0], ((0, 0), (300, 0), (0, 0)), constant_values=3)
    pasted, _ = paste_inset(paste_caption(rgb, "top left")[0], "bottom left", margin=10)
    for before, after in zip(features(rgb), features(pasted), strict=True):
        np.testing.assert_array_equal(after, before)


def test_the_crop_is_tight_and_in_step_with_the_mask():
    rgb, _ = scene()
    whole, cropped = FieldOfView(crop=False)(rgb), FieldOfView()(rgb)
    assert cv2.boundingRect(cropped.mask.view(np.uint8)) == (0, 0, *cropped.shape[::-1])
    np.testing.assert_array_equal(cropped.pixels[cropped.mask], rgb[whole.mask])


def test_a_given_mask_is_kept_and_not_changed():
    rgb, _ = scene()
    given = np.indices((576, 720))[1] < 300
    frame = Frame(rgb, given)
    np.testing.assert_array_equal(found(frame), found(rgb) & given)
    np.testing.assert_array_equal(frame.mask, given)


@pytest.mark.parametrize("level", [0, 16])
def test_a_blank_frame_is_flagged_and_used_whole(level):
    blank, _ = paste_caption(np.full((576, 720, 3), level, np.uint8), "top left")
    frame = FieldOfView()(paste_inset(blank, "bottom left")[0])
    assert (frame.no_tissue, frame.mask, frame.shape) == (True, None, (576, 720))
    assert WorkingSize()(frame).no_tissue


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 2), (7, 7), (40, 5000)])
def test_odd_shapes(shape, rng):
    frame = FieldOfView()(rng.integers(80, 256, (*shape, 3), np.uint8))
    assert (frame.shape, frame.no_tissue) == (shape, False)


def test_a_bad_setting_is_refused():
    with pytest.raises(InputError, match="crop must be"):
        FieldOfView(crop="yes").fit([])


def test_real_frames_lose_their_insets_and_keep_their_middle(shared_data):
    with_inset = 0
    for path in sorted((shared_data / "kvasir-frames").glob("*/*.jpg")):
        rgb = read_image(path)
        mask = found(rgb)
        green = cv2.inRange(rgb, (0, 150, 120), (25, 200, 150)) > 0
        with_inset += green.mean() > 0.03
        assert (green & mask).mean() < 1e-4, path
        height, width = mask.shape
        assert mask[height // 4 : height // 2, width // 2 : 3 * width // 4].mean() > 0.99, path
    assert with_inset >= 8


@pytest.mark.parametrize("colour", [GREEN, (0, 200, 0)])
def test_overlapping_insets_are_both_masked(colour):
    once, first = paste_inset(scene()[0], "bottom left", margin=5)
    twice, second = paste_inset(once, "bottom left", colour, margin=60)
    assert not (found(twice) & (first | second)).any()


def test_a_grey_patch_on_the_border_costs_no_tissue():
    rgb, _ = scene("round", 224, 224, border=2)
    plain = found(rgb)
    rgb[:22, :22] = 16
    np.testing.assert_array_equal(found(rgb), plain)
