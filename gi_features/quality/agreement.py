"""Spearman's correlation and Cohen's kappa between Boston scores and ours."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gi_features.quality.regions import MUCOSA, REGIONS, RESIDUE
from gi_features.quality.segments import quality_score

_RESAMPLES = 2000
_LEAST_PAIRS, _LEAST_GROUPS = 3, 5
_MOST_UNDEFINED = 0.1  # of the resamples


def agreement(
    boston: Sequence[int], shares: Sequence[np.ndarray], groups: Sequence[str], seed: int = 0
) -> dict[str, Any]:
    """Compare Boston scores with the scores and shares of the same segments or frames.

    Kappa is unweighted and takes Boston 0 as 1, which is our lowest score. The 95 % intervals come
    from resampling whole groups. What is undefined, as when all scores are equal, is None.
    """
    theirs, table = np.array(boston, int), np.reshape(shares, (-1, len(REGIONS)))
    ours = np.array([quality_score(row[MUCOSA], row[RESIDUE]) for row in table], int)
    names, members = np.unique(groups, return_inverse=True)
    columns = {"score": ours, **dict(zip(REGIONS, table.T, strict=True))}
    levels = {name: np.unique(values, return_inverse=True)[1] for name, values in columns.items()}

    def statistics(weights: np.ndarray) -> list[float]:
        correlations = [_spearman(theirs, level, weights) for level in levels.values()]
        return [*correlations, _kappa(theirs.clip(1), ours, weights)]

    estimates = [{"value": None, "interval": None} for _ in range(len(columns) + 1)]
    if len(theirs) >= _LEAST_PAIRS:
        rng, even = np.random.default_rng(seed), np.full(len(names), 1 / len(names))
        n_draws = _RESAMPLES if len(names) >= _LEAST_GROUPS else 0
        with np.errstate(invalid="ignore", divide="ignore"):
            values = statistics(np.ones(len(theirs)))
            draws = [statistics(rng.multinomial(len(names), even)[members]) for _ in range(n_draws)]
        estimates = list(
            map(_estimate, values, np.reshape(draws, (n_draws, len(values))).T, strict=True)
        )
    return {
        "n_pairs": len(theirs),
        "n_groups": len(names),
        "spearman": dict(zip(columns, estimates[:-1], strict=True)),
        "kappa": estimates[-1],
        "counts": np.bincount(3 * theirs + ours - 1, minlength=12).reshape(4, 3).tolist(),
    }


def _estimate(value: float, draws: np.ndarray) -> dict[str, Any]:
    if np.isnan(value):
        return {"value": None, "interval": None}
    enough = len(draws) and np.isnan(draws).mean() <= _MOST_UNDEFINED
    interval = np.nanquantile(draws, [0.025, 0.975]).tolist() if enough else None
    return {"value": float(value), "interval": interval}


def _spearman(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> float:
    """Correlate the ranks of two arrays of levels from 0, with each row repeated by its weight."""
    x, y = _centred_ranks(first, weights), _centred_ranks(second, weights)
    return weights @ (x * y) / np.sqrt((weights @ x**2) * (weights @ y**2))


def _centred_ranks(levels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    counts = np.bincount(levels, weights)
    return (counts.cumsum() - counts / 2 - counts.sum() / 2)[levels]


def _kappa(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> float:
    total = weights.sum()
    chance = np.bincount(first, weights, 4) @ np.bincount(second, weights, 4)
    return (total * (weights @ (first == second)) - chance) / (total**2 - chance)
