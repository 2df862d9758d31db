from collections import Counter

import numpy as np
import pytest

from gi_features import FieldOfView, Frame, InputError
from gi_features.preprocess.augment import Augment, balance
from tests.preprocess.scenes import mask_of, paste_inset, scene, tissue

STILL = {"max_rotation": 0, "flip": False, "min_crop": 1, "max_noise": 0}


def test_the_seed_fixes_the_result():
    rgb = tissue(60, 40)
    one, same, other = (Augment(seed)(rgb).pixels for seed in (1, 1, 2))
    np.testing.assert_array_equal(one, same)
    assert one.shape == other.shape == rgb.shape
    assert (one != other).mean() > 0.5


def test_flips_are_exact_and_all_occur():
    rgb = tissue(9, 6)
    results = {Augment(s, **STILL | {"flip": True})(rgb).pixels.tobytes() for s in range(30)}
    assert results == {rgb[::y, ::x].tobytes() for y in (1, -1) for x in (1, -1)}


def test_noise_is_unbiased_and_bounded():
    flat = np.full((80, 80), 100, np.uint8)
    noisy = [Augment(s, **STILL | {"max_noise": 10})(flat).pixels for s in range(20)]
    assert np.mean(noisy) == pytest.approx(100, abs=0.1)
    assert 7 < max(map(np.std, noisy)) < 10.3


def test_a_crop_stays_inside_the_frame():
    ramp = np.tile(np.arange(200, dtype=np.uint8), (50, 1))
    frames = [Augment(s, **STILL | {"min_crop": 0.5})(ramp) for s in range(20)]
    assert all(frame.mask is None for frame in frames)
    assert 99 <= min(np.ptp(frame.pixels) for frame in frames) < 130


@pytest.mark.parametrize("seed", range(5))
def test_the_mask_moves_with_the_pixels(seed):
    mask = np.indices((60, 80))[1] > 30
    frame = Augment(seed, max_noise=0)(Frame(np.where(mask, 200, 10), mask, no_tissue=True))
    assert (frame.pixels[frame.mask] == 200).all()
    assert frame.mask.mean() > 0.3
    assert frame.no_tissue


@pytest.mark.parametrize("shape", [(1, 1), (1, 50, 3), (50, 50)])
def test_a_tiny_mask_survives(shape):
    mask = np.zeros(shape[:2], bool)
    mask[0, 0] = True
    frame = Augment(3, max_noise=0)(Frame(np.full(shape, 99, np.uint8), mask))
    assert (frame.pixels[mask_of(frame)] == 99).all()


def test_an_inset_stays_out_of_a_rotated_copy():
    first = FieldOfView()(paste_inset(scene()[0], "bottom left")[0])
    for seed in range(4):
        copy = Augment(seed)(first)
        second = FieldOfView()(copy)
        red, green, _ = second.pixels[second.mask].T
        assert (red > green).all()
        assert second.mask.sum() > 0.9 * copy.mask.sum()


@pytest.mark.parametrize(("ratio", "counts"), [(1, [10] * 3), (1.1, [11] * 3), (0.5, [10, 5, 5])])
def test_balance_fills_classes_and_keeps_groups(ratio, counts):
    labels = list("a" * 10 + "bbbc")
    paths, groups = [f"{i}.jpg" for i in range(14)], [f"g{i // 2}" for i in range(14)]
    images, new_labels, new_groups, is_copy = balance(paths, labels, groups, ratio=ratio, seed=1)
    assert list(Counter(new_labels).values()) == counts
    assert images[:14] == paths
    assert is_copy.tolist() == [False] * 14 + [True] * (sum(counts) - 14)
    rows = [paths.index(copy.source) for copy in images[14:]]
    assert new_labels[14:].tolist() == [labels[row] for row in rows]
    assert new_groups[14:].tolist() == [groups[row] for row in rows]
    assert np.ptp([rows.count(row) for row in (10, 11, 12)]) <= 1
    assert len({copy.steps[-1].seed for copy in images[14:]}) == len(rows)


def test_balance_is_seeded_and_runs_the_given_steps_first():
    def steps(seed):
        settings = {"seed": seed, "before": [FieldOfView()], "augment": Augment(max_noise=9)}
        return balance(["a", "b", "c"], [0, 0, 1], **settings)[0][-1].steps

    assert steps(0) == steps(0) != steps(1)
    assert (steps(0)[0], steps(0)[1].max_noise) == (FieldOfView(), 9)


def test_balance_refuses_bad_input():
    with pytest.raises(InputError, match="2 images, 1 labels"):
        balance(["a", "b"], [0])
    with pytest.raises(InputError, match="ratio must be"):
        balance(["a"], [0], ratio=1e9)
    with pytest.raises(InputError, match="min_crop must be"):
        balance(["a"], [0], augment=Augment(min_crop=0))
