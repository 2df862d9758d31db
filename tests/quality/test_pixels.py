import math
from collections import Counter

import numpy as np
import pytest

from gi_features.errors import InputError
from gi_features.io.images import read_image
from gi_features.quality import field
from gi_features.quality.color_rules import label_by_rules
from gi_features.quality.cubes import ColorCubes
from gi_features.quality.model import QualityModel
from gi_features.quality.reading import read_labels
from gi_features.quality.regions import (
    ARTEFACT,
    LUMEN,
    MUCOSA,
    OUTSIDE,
    RESIDUE,
    UNKNOWN,
    paint,
    sample,
    to_lab,
)
from tests.quality.scenes import COLORS, draw, frame, narrow_band, regions

MODEL = QualityModel()


def rules_as_documented(lab, inside):
    hues = {}
    for at in np.ndindex(inside.shape):
        light, a, b = (
            int(value) - zero for value, zero in zip(lab[at], (0, 128, 128), strict=True)
        )
        hue = round(math.degrees(math.atan2(b, a))) % 360
        if light <= 245 and math.hypot(a, b) >= 5 and not 125 < hue < 300:
            hue = max(0, (hue if hue < 300 else 0) - round(0.3 * max(0, light - 140)))
            hues[at] = min(hue, 56) if b < 0.17 * light else hue
    lit = sorted(hue for at, hue in hues.items() if inside[at] and lab[at][0] >= 50)
    limit = np.clip(lit[math.ceil(0.1 * len(lit)) - 1] + 12, 56, 66)
    labels = np.full(inside.shape, ARTEFACT)
    for at, hue in hues.items():
        labels[at] = RESIDUE if hue > limit else MUCOSA
    return labels


@pytest.mark.parametrize("a, b", [(0, 0), (25, 25), (20, 36), (8, 45)])
def test_the_rules_match_their_description(rng, a, b):
    spread = 5 if a else 30
    lab = rng.normal((130, 128 + a, 128 + b), (50, spread, spread), (40, 50, 3))
    lab, inside = lab.clip(0, 255).astype(np.uint8), rng.integers(0, 2, (40, 50), np.uint8)
    assert np.array_equal(label_by_rules(lab, inside), rules_as_documented(lab, inside))


@pytest.mark.parametrize("shape", [(576, 720), (487, 333), (50, 60), (1, 1), (3, 5000)])
def test_samples_are_the_centres_of_even_cells(shape):
    y, x = np.indices(shape)
    picked = sample(np.dstack([y % 256, x % 256, x // 256]).astype(np.uint8)).astype(int)
    rows, columns = (
        (np.arange(count) + 0.5) * side / count
        for count, side in zip(picked.shape, shape, strict=False)
    )
    assert np.array_equal(picked[:, 0, 0], rows.astype(int) % 256)
    assert np.abs(picked[0, :, 1] + 256 * picked[0, :, 2] + 0.5 - columns).max() <= 0.51
    assert sample(np.zeros(shape, np.uint8)).shape == picked.shape[:2]


def test_every_pixel_of_the_field_has_a_region_and_the_border_does_not_count():
    truth = regions(residue=0.2, artefact=0.1, lumen=0.15, size=(600, 480), border=50)
    labels, reading = MODEL.label_pixels(draw(truth)), MODEL.read(draw(truth))
    assert set(np.unique(labels)) == {MUCOSA, RESIDUE, ARTEFACT, LUMEN, OUTSIDE}
    assert (labels[truth == OUTSIDE] == OUTSIDE).all()
    assert (labels == truth)[labels != OUTSIDE].mean() > 0.98
    assert reading.shares == pytest.approx([0.55, 0.2, 0.1, 0.15], abs=0.025)
    assert reading.shares.sum() == pytest.approx(1)
    assert reading.fault is None


def test_the_published_limits_are_exact():
    def read(lights):
        lab = np.array([[(light, 150, 150) for light in lights]], np.uint8)
        blank = np.zeros(lab.shape[:2], np.uint8)
        return read_labels(lab, blank, blank + 1, lit=True)

    assert read([49, 50, 252, 253]).labels.tolist() == [[LUMEN, MUCOSA, MUCOSA, ARTEFACT]]
    assert read([255] * 34 + [100] * 66).fault == "artefacts"
    assert read([255] * 33 + [100] * 67).fault is None


def test_frames_that_do_not_count():
    assert MODEL.read(narrow_band()).fault == "narrow band"
    assert MODEL.read(frame(artefact=0.5)).fault == "artefacts"
    assert MODEL.read(frame(residue=1)).fault is None
    assert MODEL.read(np.full((64, 64), 128, np.uint8)).fault == "artefacts"
    for size in (1, 64):
        black = MODEL.read(np.zeros((size, size, 3), np.uint8))
        assert (black.fault, black.shares.tolist()) == ("no picture", [0, 0, 0, 1])


def test_real_narrow_band_frames_and_clean_yellow_mucosa(shared_data):
    from gi_features.io.video import read_frames

    files = sorted((shared_data / "kvasir-seg/images").iterdir())
    faults = [MODEL.read(read_image(files[at])).fault for at in (135, 626, 825, 497, 439)]
    assert faults == ["narrow band"] * 2 + [None] * 3
    first = next(read_frames(shared_data / "video/polyp.mp4"))
    assert MODEL.read(first.rgb).shares[RESIDUE] < 0.1


def test_the_field_is_reused_until_its_surroundings_change(monkeypatch):
    searches, find = [], field.find_field
    monkeypatch.setattr(field, "find_field", lambda rgb: searches.append(1) or find(rgb))
    tracker = field.FieldTracker()
    for seed in range(5):
        MODEL.read(draw(regions(size=(100, 80), border=30), seed), tracker)
    assert len(searches) == 1
    for rgb in (draw(regions(size=(140, 120), border=10)), frame(residue=0.3)):
        assert np.array_equal(MODEL.read(rgb, tracker).labels, MODEL.read(rgb).labels)


def test_the_overlay_leaves_mucosa_alone():
    labels = regions(residue=0.5)
    rgb = draw(labels)
    painted = paint(rgb, labels)
    assert np.array_equal(painted[labels == MUCOSA], rgb[labels == MUCOSA])
    assert (painted[labels == RESIDUE].argmax(axis=1) == 1).all()


def test_cubes_match_a_count_of_colours(rng):
    def patch(centre, side):
        return (centre + rng.integers(-4, 5, (side, side, 3))).astype(np.uint8)

    patches = {MUCOSA: [patch((170, 110, 70), 40)] * 2, RESIDUE: [patch((170, 114, 66), 12)]}
    cubes = ColorCubes.from_patches(patches)
    counts = [Counter(map(tuple, to_lab(patches[at][0]).reshape(-1, 3))) for at in patches]
    assert counts[0].keys() & counts[1].keys()

    def expected(color):
        if not 50 <= color[0] <= 252:
            return LUMEN if color[0] < 50 else ARTEFACT
        shares = [count[color] / count.total() for count in counts]
        return np.argmax(shares) if max(shares) else UNKNOWN

    others = rng.integers(0, 256, (30, 30, 3), np.uint8), np.full((1, 30, 3), 255, np.uint8)
    lab = to_lab(np.concatenate([patch((170, 112, 68), 30), *others]))
    labels, complete = cubes.label(lab), cubes.label(lab, complete=True)
    assert labels.ravel().tolist() == [expected(tuple(color)) for color in lab.reshape(-1, 3)]
    assert np.array_equal(complete[labels != UNKNOWN], labels[labels != UNKNOWN])
    assert (complete != UNKNOWN).all()


def test_patches_without_a_colour_of_their_own_are_refused():
    mucosa = np.full((4, 4, 3), COLORS[MUCOSA], np.uint8)
    for residue in (mucosa, mucosa * 0):
        with pytest.raises(InputError, match="residue patches hold no colour of their own"):
            ColorCubes.from_patches({MUCOSA: [mucosa], RESIDUE: [residue]})
