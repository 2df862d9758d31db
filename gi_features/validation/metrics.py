"""Classification scores, with intervals and paired tests that treat a group as one observation."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gi_features.errors import InputError
from gi_features.validation.splits import group_ids

_BATCH_DRAWS = 2**20
_RESAMPLES = 2000
_RELIABILITY_BINS = 10
_LEAST_PROBABILITY = 1e-15
_TAIL = 0.025  # on each side of an interval

# Every score is a function of "tallies": an array (..., 3, n_classes) that counts, for each class,
# the right answers, the true rows and the predicted rows. Leading axes hold resamples.


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, 1)


def _accuracy(tallies: np.ndarray) -> np.ndarray:
    right, true, _ = np.moveaxis(tallies, -2, 0)
    return _ratio(right.sum(-1), true.sum(-1))


def _macro_f1(tallies: np.ndarray) -> np.ndarray:
    right, true, predicted = np.moveaxis(tallies, -2, 0)
    return _ratio(_ratio(2 * right, true + predicted).sum(-1), (true + predicted > 0).sum(-1))


def _mcc(tallies: np.ndarray) -> np.ndarray:
    right, true, predicted = np.moveaxis(tallies.astype(float), -2, 0)
    n = true.sum(-1)
    spread = (n**2 - (true**2).sum(-1)) * (n**2 - (predicted**2).sum(-1))
    return _ratio(n * right.sum(-1) - (true * predicted).sum(-1), np.sqrt(spread))


def _one_vs_rest_accuracy(tallies: np.ndarray) -> np.ndarray:
    # A mistake is wrong in two of the one-versus-rest problems.
    return 1 - 2 * (1 - _accuracy(tallies)) / tallies.shape[-1]


def _balanced_accuracy(tallies: np.ndarray) -> np.ndarray:
    right, true, _ = np.moveaxis(tallies, -2, 0)
    return _ratio(_ratio(right, true).sum(-1), (true > 0).sum(-1))


SCORES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "accuracy": _accuracy,
    "macro_f1": _macro_f1,
    "mcc": _mcc,
    "balanced_accuracy": _balanced_accuracy,
    "one_vs_rest_accuracy": _one_vs_rest_accuracy,
}


def tally(truth: np.ndarray, predicted: np.ndarray, n_classes: int) -> np.ndarray:
    """Count each class number's right, true and predicted rows, as the ``SCORES`` take them."""
    return _group_tallies(truth, predicted, n_classes, np.zeros(len(truth), np.intp))[0]


def classification_metrics(
    truth: ArrayLike,
    predicted: ArrayLike,
    classes: ArrayLike,
    *,
    probabilities: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Score predictions, as plain JSON values.

    Parameters
    ----------
    truth, predicted : array-like of shape (n_rows,)
        A true label that is not among ``classes`` counts as a mistake.
    classes : array-like of shape (n_classes,)
        The model's classes, in the order of the columns of ``probabilities``.
    probabilities : array-like of shape (n_rows, n_classes), optional
        Adds ``log_loss``, ``brier``, ``calibration_error`` and ``reliability``.
    groups : array-like of shape (n_rows,), optional
        The bootstrap draws whole groups.
    seed : int
        Seeds the bootstrap.

    Returns
    -------
    dict
        ``accuracy``, ``macro_f1`` (over the classes that are true or predicted), ``mcc``,
        ``balanced_accuracy``, ``one_vs_rest_accuracy``; ``intervals``, a 95 % ``[low, high]`` for
        each of those (None with a single group); ``n_images`` and ``n_groups``; ``per_class``,
        with ``precision``, ``recall``, ``recall_interval``, ``f1`` and ``support`` by label; and
        ``confusion``, with ``labels`` and a ``matrix`` that has a row for each true label.
    """
    labels, (true_codes, predicted_codes) = _encode(classes, truth, predicted)
    n_labels = len(labels)
    ids = group_ids(groups, len(true_codes))
    by_group = _group_tallies(true_codes, predicted_codes, n_labels, ids)
    total = by_group.sum(0)
    resampled = _bootstrap(*_distinct(by_group), np.random.default_rng(seed))
    right, true, called = total
    groups_of_class = (by_group[:, 1] > 0).sum(0)
    confusion = np.bincount(true_codes * n_labels + predicted_codes, minlength=n_labels**2)

    metrics: dict[str, Any] = {name: float(score(total)) for name, score in SCORES.items()}
    metrics |= {
        "intervals": {
            name: _score_interval(score, total, resampled, len(by_group))
            for name, score in SCORES.items()
        },
        "n_images": len(true_codes),
        "n_groups": len(by_group),
        "per_class": {
            label: {
                "precision": float(_ratio(right[k], called[k])),
                "recall": float(_ratio(right[k], true[k])),
                "recall_interval": _recall_interval(resampled.T[k], int(groups_of_class[k])),
                "f1": float(_ratio(2 * right[k], true[k] + called[k])),
                "support": int(true[k]),
            }
            for k, label in enumerate(labels)
        },
        "confusion": {"labels": labels, "matrix": confusion.reshape(n_labels, -1).tolist()},
    }
    if probabilities is not None:
        given = np.asarray(probabilities, float)
        shape = (len(true_codes), len(np.asarray(classes)))
        if given.shape != shape:
            raise InputError(f"probabilities has shape {given.shape}; rows x classes is {shape}")
        metrics |= _probability_metrics(
            true_codes, np.pad(given, [(0, 0), (0, n_labels - shape[1])])
        )
    return metrics


def paired_test(
    truth: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    *,
    metric: str = "mcc",
    groups: ArrayLike | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Compare two sets of predictions for the same rows.

    Returns
    -------
    dict
        ``difference``, the first's score minus the second's; its 95 % ``interval`` from a
        bootstrap over groups; and a two-sided ``p_value`` from swapping the two sets' answers
        at random, a whole group at a time.
    """
    if metric not in SCORES:
        raise InputError(f"unknown metric {metric!r}; choose from {', '.join(SCORES)}")
    labels, (true_codes, *answers) = _encode([], truth, first, second)
    ids = group_ids(groups, len(true_codes))
    by_group = np.stack([_group_tallies(true_codes, a, len(labels), ids) for a in answers], axis=1)
    kinds, counts = _distinct(by_group)
    rng = np.random.default_rng(seed)

    def difference(tallies: np.ndarray) -> np.ndarray:
        scores = SCORES[metric](tallies)
        return scores[..., 0] - scores[..., 1]

    total = by_group.sum(0)
    observed = float(difference(total))
    swapped = _resampled_sums(partial(rng.binomial, counts, 0.5), kinds[:, ::-1] - kinds)
    by_chance = difference(total + swapped)
    as_large = int((np.abs(by_chance) >= abs(observed) - 1e-12).sum())
    return {
        "difference": observed,
        "interval": _interval(difference(_bootstrap(kinds, counts, rng)), len(by_group)),
        "p_value": (as_large + 1) / (_RESAMPLES + 1),
    }


def _encode(classes: ArrayLike, *columns: ArrayLike) -> tuple[list[str], list[np.ndarray]]:
    """Number labels by their text: the given classes first, then any others that occur."""
    texts = [np.asarray(column).astype(str) for column in columns]
    if texts[0].size == 0 or any(text.shape != (texts[0].size,) for text in texts):
        shapes = " and ".join(str(text.shape) for text in texts)
        raise InputError(f"scoring needs equally long, non-empty lists of labels, not {shapes}")
    found, places = np.unique(np.concatenate(texts), return_inverse=True)
    labels = list(dict.fromkeys([*np.asarray(classes).astype(str).tolist(), *found.tolist()]))
    codes = np.array([labels.index(label) for label in found])[places]
    return labels, np.split(codes, len(columns))


def _group_tallies(
    truth: np.ndarray, predicted: np.ndarray, n_classes: int, ids: np.ndarray
) -> np.ndarray:
    starts = ids * 3 * n_classes
    cells = [
        (starts + truth)[truth == predicted],
        starts + n_classes + truth,
        starts + 2 * n_classes + predicted,
    ]
    counts = np.bincount(np.concatenate(cells), minlength=(ids.max(initial=0) + 1) * 3 * n_classes)
    return counts.astype(np.int32).reshape(-1, 3, n_classes)


def _distinct(by_group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Merge groups with equal tallies: 100,000 single images make only n_classes² kinds."""
    rows = np.ascontiguousarray(by_group).reshape(len(by_group), -1)
    keys = rows.view(f"V{rows[0].nbytes}").ravel()
    _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    return by_group[firsts].astype(float), counts


def _bootstrap(kinds: np.ndarray, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sum the tallies of groups drawn with replacement, once for each resample."""
    shares = counts / counts.sum()
    return _resampled_sums(lambda shape: rng.multinomial(counts.sum(), shares, shape[0]), kinds)


def _resampled_sums(draw: Callable[[tuple[int, int]], Any], kinds: np.ndarray) -> np.ndarray:
    """Weigh the kinds by each resample's row of ``draw(shape)``, in batches that bound memory."""
    step = max(_BATCH_DRAWS // len(kinds), 1)
    sizes = [min(step, _RESAMPLES - done) for done in range(0, _RESAMPLES, step)]
    return np.concatenate([np.tensordot(draw((size, len(kinds))), kinds, 1) for size in sizes])


def _interval(values: np.ndarray, n_groups: int) -> list[float] | None:
    return np.quantile(values, [_TAIL, 1 - _TAIL]).tolist() if n_groups > 1 else None


def _hidden_share(n_groups: int) -> float:
    """Give the largest share of groups that so many draws may well miss (Clopper and Pearson)."""
    return 1 - _TAIL ** (1 / n_groups)


def _recall_interval(resampled: np.ndarray, n_groups: int) -> list[float] | None:
    """Bound one class's recall; resampling cannot where its answers are all right or all wrong."""
    right, true, _ = resampled[:, resampled[1] > 0]
    interval = _interval(right / true, n_groups)
    if interval and (right == true).all():
        interval[0] = 1 - _hidden_share(n_groups)
    elif interval and not right.any():
        interval[1] = _hidden_share(n_groups)
    return interval


def _score_interval(
    score: Callable[[np.ndarray], np.ndarray],
    total: np.ndarray,
    resampled: np.ndarray,
    n_groups: int,
) -> list[float] | None:
    """Bound a score. If answers are all right or all wrong, allow for a hidden share of others."""
    interval = _interval(score(resampled), n_groups)
    right, true, _ = total
    if interval is None or 0 < right.sum() < true.sum():
        return interval
    if right.any():
        mistaken_for = (true.sum() - true) / max(len(true) - 1, 1)
        opposite = np.stack([0 * true, true, mistaken_for])
    else:
        opposite = np.stack([true, true, true])
    share = _hidden_share(n_groups)
    bound = float(score((1 - share) * total + share * opposite))
    return [min(interval[0], bound), max(interval[1], bound)]


def _probability_metrics(truth: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
    """Score probabilities; the bins compare the highest one with how often its class is right."""
    of_truth = probabilities[np.arange(len(truth)), truth]
    confidence, right = probabilities.max(1), probabilities.argmax(1) == truth
    bins = np.minimum((confidence * _RELIABILITY_BINS).astype(int), _RELIABILITY_BINS - 1)
    reliability = [
        {
            "low": k / _RELIABILITY_BINS,
            "high": (k + 1) / _RELIABILITY_BINS,
            "count": int((bins == k).sum()),
            "confidence": float(confidence[bins == k].mean()),
            "accuracy": float(right[bins == k].mean()),
        }
        for k in np.unique(bins).tolist()
    ]
    return {
        "log_loss": float(-np.log(np.maximum(of_truth, _LEAST_PROBABILITY)).mean()),
        "brier": float(((probabilities**2).sum(1) - 2 * of_truth + 1).mean()),
        "calibration_error": float(
            np.abs(np.bincount(bins, confidence - right)).sum() / len(truth)
        ),
        "reliability": reliability,
    }
