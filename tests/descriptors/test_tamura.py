import numpy as np
import pytest

import gi_features as gi
from tests.descriptors.texture_samples import clouds, holed_oval, inside, noise


def best_side(grey, mask, y, x, scales):
    candidates = []
    for s in 2 ** np.arange(1, scales + 1):
        if inside(mask, y - s, x - s, 2 * s, 2 * s):
            wide = grey[y - s // 2 : y + s // 2, x - s : x + s]
            tall = grey[y - s : y + s, x - s // 2 : x + s // 2]
            gaps = wide[:, :s].mean() - wide[:, s:].mean(), tall[:s].mean() - tall[s:].mean()
            candidates.append((max(map(abs, gaps)), s))
    return max(candidates)[1] if candidates else None


def direction(grey, mask, y, x):
    if not inside(mask, y - 1, x - 1, 3, 3):
        return None
    patch = grey[y - 1 : y + 2, x - 1 : x + 2]
    dx, dy = (patch[:, 2] - patch[:, 0]).sum(), (patch[2] - patch[0]).sum()
    return round(np.arctan2(dy, dx) * 16 / np.pi) % 16 if (abs(dx) + abs(dy)) / 2 >= 12 else None


def directionality(directions):
    if not directions:
        return 0
    counts = np.bincount(directions, minlength=16)
    counts = np.roll(counts, -counts.argmax())
    rivals = [
        k
        for k in range(2, 15)
        if counts[k] > 0.2 * counts[0]
        and max(counts[1:k].min(), counts[k + 1 :].min()) < counts[k] / 2
    ]
    peaks = [0, max(rivals, key=counts.__getitem__)] if rivals else [0]
    distances = np.min([abs((np.arange(16) - peak + 8) % 16 - 8) for peak in peaks], axis=0)
    return max(1 - len(peaks) * np.average(distances**2, weights=counts) / 21.5, 0)


def naive_tamura(grey, mask, scales):
    grey, points = grey.astype(float), [tuple(point) for point in np.argwhere(mask)]
    sides = {p: side for p in points if (side := best_side(grey, mask, *p, scales))}
    edges = {p: d for p in points if (d := direction(grey, mask, *p)) is not None}

    def four_properties(region):
        values = np.array([grey[p] for p in region])
        kurtosis = ((values - values.mean()) ** 4).mean() / values.var() ** 2
        agreements = []
        for y, x in filter(edges.__contains__, region):
            angle = edges[y, x] * np.pi / 16
            partner = y + round(4 * np.cos(angle)), x - round(4 * np.sin(angle))
            if partner in edges:
                agreements.append(np.cos(2 * (angle - edges[partner] * np.pi / 16)))
        return [
            np.mean([sides[p] for p in region if p in sides]),
            values.std() / kurtosis**0.25,
            directionality([edges[p] for p in region if p in edges]),
            np.mean(agreements or [0]),
        ]

    cells = {}
    for y, x in points:
        cells.setdefault((4 * y // grey.shape[0], 4 * x // grey.shape[1]), []).append((y, x))
    local = [four_properties(cell) for cell in cells.values() if sides.keys() & cell]
    spread = np.std(local, axis=0) / [2 ** (scales - 1) - 1, 63.75, 0.5, 1]
    whole = four_properties(points)
    return [*whole, 1 - spread.mean(), whole[0] + whole[1]]


@pytest.mark.parametrize(
    ("shape", "scales", "masked"), [((66, 67), 5, False), ((41, 50), 3, True), ((270, 13), 2, True)]
)
def test_equals_the_definition(rng, shape, scales, masked):
    grey, mask = clouds(rng, shape, 3), holed_oval(shape) | (not masked)
    values = gi.describe(grey, "tamura", scales=scales, mask=mask if masked else None)
    np.testing.assert_allclose(values, naive_tamura(grey, mask, scales))


def test_larger_grains_are_coarser(rng):
    grains = [np.kron(noise(rng, (256 // s,) * 2), np.ones((s, s), np.uint8)) for s in (1, 4, 16)]
    fine, middling, coarse = (gi.describe(grey, "tamura")[0] for grey in grains)
    assert fine < middling < coarse


def test_stripes_are_directional_and_line_like_but_noise_is_not(rng):
    stripes = np.indices((128, 128))[1] % 8 < 4
    _, contrast, directional, line_like, regular, _ = gi.describe(stripes, "tamura")
    assert (contrast, directional, line_like) == pytest.approx((127.5, 1, 1))
    assert regular > 0.95
    assert np.abs(gi.describe(noise(rng, (128, 128)), "tamura")[2:4]).max() < 0.1


def test_a_flat_image_has_no_contrast():
    assert gi.describe(np.full((37, 41), 77, np.uint8), "tamura")[1:4].tolist() == [0, 0, 0]


def test_a_thin_mask_is_refused():
    with pytest.raises(gi.InputError, match="no 4x4 square"):
        gi.describe(np.zeros((9, 9), np.uint8), "tamura", mask=np.eye(9))
