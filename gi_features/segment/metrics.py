"""Scores of masks. Only the polyp counts, never the background."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gi_features.validation.splits import group_ids

SCORES = {"dice": "Dice", "iou": "IoU", "precision": "Precision", "recall": "Recall"}
LEVELS = 4096
_RESAMPLES = 2000


def count_pixels(truth: np.ndarray, predicted: np.ndarray) -> tuple[int, ...]:
    """Count the polyp pixels that two boolean masks share, then those of each."""
    return tuple(int(np.count_nonzero(mask)) for mask in (truth & predicted, truth, predicted))


def overlap_scores(counts: ArrayLike) -> dict[str, np.ndarray]:
    """Score each row of ``count_pixels``. Two empty masks score 1, and one empty mask 0."""
    both, true, predicted = np.asarray(counts, float).T
    ratios = {
        "dice": (2 * both, true + predicted),
        "iou": (both, true + predicted - both),
        "precision": (both, predicted),
        "recall": (both, true),
    }
    return {
        name: np.where(true + predicted == 0, 1.0, top / np.maximum(bottom, 1))
        for name, (top, bottom) in ratios.items()
    }


def count_levels(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Count background pixels (row 0) and polyp pixels (row 1) at each level of probability."""
    levels = (probabilities * (LEVELS - 1) + 0.5).astype(np.intp).clip(0, LEVELS - 1)
    return np.bincount((levels + LEVELS * truth).ravel(), minlength=2 * LEVELS).reshape(2, LEVELS)


def curves(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """Give false-positive rate, recall and precision as the threshold falls, if both exist."""
    if not levels.any(axis=1).all():
        return None
    false, true = np.cumsum(levels[:, levels.any(axis=0)][:, ::-1], axis=1)
    return np.r_[0, false / false[-1]], np.r_[0, true / true[-1]], np.r_[1, true / (true + false)]


def mask_metrics(
    counts: Sequence[Sequence[int]], levels: np.ndarray, groups: ArrayLike | None, seed: int = 0
) -> dict[str, Any]:
    """Give per-image means with intervals, ``pooled`` scores, and areas, as JSON values."""
    each = overlap_scores(counts)
    metrics: dict[str, Any] = {name: float(values.mean()) for name, values in each.items()}
    metrics["intervals"] = {name: mean_interval(each[name], groups, seed) for name in each}
    metrics["pooled"] = {k: float(v) for k, v in overlap_scores(np.sum(counts, axis=0)).items()}
    metrics["roc_auc"] = metrics["pr_auc"] = None
    if drawn := curves(levels):
        false_rate, recall, precision = drawn
        metrics["roc_auc"] = float(np.trapezoid(recall, false_rate))
        metrics["pr_auc"] = float(np.diff(recall) @ precision[1:])
    n_groups = int(group_ids(groups, len(counts)).max()) + 1
    return metrics | {"n_images": len(counts), "n_groups": n_groups}


def mean_interval(
    values: np.ndarray, groups: ArrayLike | None, seed: int = 0
) -> list[float] | None:
    """Give a 95 % interval for the mean by resampling whole groups; None for a single group."""
    ids = group_ids(groups, len(values))
    sums, sizes = np.bincount(ids, values), np.bincount(ids)
    if len(sums) < 2:
        return None
    rng = np.random.default_rng(seed)
    draws = (rng.integers(len(sums), size=len(sums)) for _ in range(_RESAMPLES))
    return np.quantile([sums[d].sum() / sizes[d].sum() for d in draws], [0.025, 0.975]).tolist()


def paired_p_value(differences: np.ndarray, groups: ArrayLike | None, seed: int = 0) -> float:
    """Test a mean difference against zero, two-sided, by swapping signs a group at a time."""
    sums = np.bincount(group_ids(groups, len(differences)), differences)
    rng = np.random.default_rng(seed)
    by_chance = np.abs([rng.choice((-1.0, 1.0), len(sums)) @ sums for _ in range(_RESAMPLES)])
    return (int((by_chance >= abs(sums.sum()) - 1e-12).sum()) + 1) / (_RESAMPLES + 1)
