import numpy as np
import pytest
from sklearn import metrics as reference

from gi_features.segment.metrics import (
    LEVELS,
    count_levels,
    count_pixels,
    mask_metrics,
    mean_interval,
    overlap_scores,
    paired_p_value,
)
from gi_features.segment.polyps import draw_mask, find_polyps


def scored(truths, maps):
    pairs = list(zip(truths, maps, strict=True))
    counts = [count_pixels(truth, one > 0.5) for truth, one in pairs]
    return mask_metrics(counts, sum(count_levels(*pair) for pair in pairs), None)


@pytest.mark.parametrize("side", [40, 400])
def test_mean_and_pooled_dice_differ_and_background_never_counts(side):
    large, small = np.zeros((2, side, side), bool)
    large[:30, :30] = small[:10, :10] = True
    metrics = scored([large, small], [large * 1.0, small * 0.0])
    assert metrics["dice"] == metrics["iou"] == 0.5
    assert metrics["pooled"]["dice"] == pytest.approx(0.947, abs=5e-4)


def test_scores_equal_scikit_learns(rng):
    truths = rng.random((4, 20, 30)) < 0.3
    maps = np.rint((0.3 * truths + 0.7 * rng.random(truths.shape)) * (LEVELS - 1)) / (LEVELS - 1)
    metrics, flat = scored(truths, maps), (truths.ravel(), maps.ravel())
    assert metrics["roc_auc"] == pytest.approx(reference.roc_auc_score(*flat))
    assert metrics["pr_auc"] == pytest.approx(reference.average_precision_score(*flat))
    for key, name in {
        "dice": "f1",
        "iou": "jaccard",
        "precision": "precision",
        "recall": "recall",
    }.items():
        score = getattr(reference, f"{name}_score")
        each = [score(t.ravel(), p.ravel() > 0.5) for t, p in zip(truths, maps, strict=True)]
        assert metrics[key] == pytest.approx(np.mean(each))
        assert metrics["pooled"][key] == pytest.approx(score(flat[0], flat[1] > 0.5))


def test_empty_masks():
    for values in overlap_scores([(0, 0, 0), (0, 0, 5), (0, 5, 0)]).values():
        assert values.tolist() == [1, 0, 0]
    metrics = scored([np.zeros((4, 4), bool)], [np.zeros((4, 4))])
    assert metrics["roc_auc"] is metrics["intervals"]["dice"] is None


def test_frames_of_one_sequence_are_not_independent_evidence(rng):
    groups = np.repeat(np.arange(4), 25)
    values = rng.random(4)[groups]
    assert np.ptp(mean_interval(values, groups)) > 3 * np.ptp(mean_interval(values, None))
    assert paired_p_value(values, None) < 0.01 < 0.1 < paired_p_value(values, groups)


def test_each_polyp_has_its_box_and_area():
    probabilities = np.zeros((50, 80), np.float32)
    assert find_polyps(probabilities) == []
    probabilities[5:10, 60:64], probabilities[20:50, 10:30] = 0.75, 1
    assert find_polyps(probabilities) == [
        (10, 20, 20, 30, 600, 0.15, 1),
        (60, 5, 4, 5, 20, 0.005, 0.75),
    ]
    drawn = draw_mask(black := np.zeros((50, 80, 3), np.uint8), probabilities > 0.5)
    assert np.array_equal(drawn.any(axis=2), probabilities > 0.5) and not black.any()
