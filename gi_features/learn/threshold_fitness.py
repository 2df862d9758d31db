"""How good a whole population of thresholds is on out-of-fold probabilities."""

import hashlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names

from gi_features._jit import kernel
from gi_features.errors import InputError
from gi_features.learn.calibration import recalibrated
from gi_features.validation.metrics import SCORES, tally

# scikit-learn's names for scores that the kernel's tallies give directly.
_ALIASES = {"f1_macro": "macro_f1", "matthews_corrcoef": "mcc", "recall_macro": "balanced_accuracy"}


@kernel
def decide_population(
    ranking: np.ndarray,
    ranked: np.ndarray,
    credit: np.ndarray,
    population: np.ndarray,
    decisions: np.ndarray,
    tallies: np.ndarray,
) -> None:
    """Apply the decision rule to every row under every set of thresholds.

    ``ranking`` lists each row's classes from most to least probable and ``ranked`` their
    probabilities. ``credit[row, k]`` is how right it is to answer class k. It is summed into
    ``tallies[individual, 0]``, and the answers are counted in ``tallies[individual, 2]``.
    """
    n_rows, n_classes = ranking.shape
    for individual in range(population.shape[0]):
        for row in range(n_rows):
            answer = ranking[row, 0]
            for place in range(n_classes):
                if ranked[row, place] >= population[individual, ranking[row, place]]:
                    answer = ranking[row, place]
                    break
            decisions[individual, row] = answer
            tallies[individual, 0, answer] += credit[row, answer]
            tallies[individual, 2, answer] += 1.0


@dataclass
class Goal:
    """What the thresholds are for.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
    score : str or callable
        A key of ``SCORES``, or a function of true and predicted labels.
    floors : ndarray of shape (n_classes,)
        The least recall of each class; 0 where there is none.
    tuned : ndarray of bool, shape (n_classes,)
        The classes that have a gene.
    smoothing : float
        The share of a row's credit that follows its recalibrated probabilities and not its label.
    """

    classes: np.ndarray
    score: Any
    floors: np.ndarray
    tuned: np.ndarray
    smoothing: float

    def thresholds(self, genes: np.ndarray) -> np.ndarray:
        """Fill in ``1 / n_classes`` for the classes without a gene.

        That never blocks a class when it is the most probable. Unlike 0, it does not hand the
        class every row that the others turn down.
        """
        thresholds = np.full((*genes.shape[:-1], len(self.classes)), 1 / len(self.classes))
        thresholds[..., self.tuned] = genes
        return thresholds

    def measure(self, codes: np.ndarray, decisions: np.ndarray) -> float:
        """Score one set of decisions against the true class numbers."""
        if isinstance(self.score, str):
            return float(SCORES[self.score](tally(codes, decisions, len(self.classes))))
        return float(self.score(self.classes[codes], self.classes[decisions]))


class PopulationFitness:
    """Gives each individual's shortfall from the recall floors and its score, on fixed rows."""

    def __init__(self, goal: Goal, probabilities: np.ndarray, codes: np.ndarray) -> None:
        self._goal, self._codes = goal, codes
        self._ranking = np.ascontiguousarray(np.argsort(-probabilities, axis=1, kind="stable"))
        self._ranked = np.ascontiguousarray(np.take_along_axis(probabilities, self._ranking, 1))
        labels = np.eye(len(goal.classes))[codes]
        self._credit = labels + goal.smoothing * (recalibrated(probabilities, codes) - labels)
        self._total_credit = self._credit.sum(axis=0)
        self._floored = [
            (np.flatnonzero(codes == code), code) for code in np.flatnonzero(goal.floors).tolist()
        ]
        self._known_scores: dict[bytes, float] = {}

    def __call__(self, genes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Evaluate a population, given as a row of genes for each individual."""
        goal = self._goal
        decisions = np.empty((len(genes), len(self._codes)), np.int32)
        tallies = np.zeros((len(genes), 3, len(goal.classes)))
        population = goal.thresholds(genes)
        decide_population(self._ranking, self._ranked, self._credit, population, decisions, tallies)
        shortfalls = np.zeros(len(genes))
        for rows, code in self._floored:
            found = (decisions[:, rows] == code).sum(axis=1)
            shortfalls += np.maximum(self._needed(rows, code) - found, 0) / max(len(rows), 1)
        if isinstance(goal.score, str):
            tallies[:, 1] = self._total_credit
            return shortfalls, SCORES[goal.score](tallies[..., goal.tuned])
        return shortfalls, np.array([self._cached_score(row) for row in decisions])

    def starts(self) -> np.ndarray:
        """Give the individuals that a search begins with: plain argmax, and one for the floors."""
        n_classes = len(self._goal.classes)
        starts = [np.full(n_classes, 1 / n_classes), np.zeros(n_classes)]
        if self._floored:
            # With the other thresholds at 1, a floored class wins wherever it reaches its own.
            favouring = np.ones(n_classes)
            for rows, code in self._floored:
                own = np.sort(self._ranked[rows][self._ranking[rows] == code])
                favouring[code] = own[-self._needed(rows, code)] if len(rows) else 0
            starts.append(favouring)
        return np.array(starts)[:, self._goal.tuned]

    def _needed(self, rows: np.ndarray, code: int) -> int:
        """Count the rows to find: one standard error above the floor, to keep it on new data."""
        floor, n = self._goal.floors[code], len(rows)
        return min(int(np.ceil(n * floor + np.sqrt(n * floor * (1 - floor)))), n)

    def _cached_score(self, decisions: np.ndarray) -> float:
        key = hashlib.sha1(decisions.data, usedforsecurity=False).digest()
        if key not in self._known_scores:
            self._known_scores[key] = self._goal.measure(self._codes, decisions)
        return self._known_scores[key]


def resolve_scoring(scoring: Any, classes: np.ndarray) -> str | Callable[..., float]:
    """Turn a ``scoring`` setting into a key of ``SCORES`` or a function of two label arrays."""
    if isinstance(scoring, str) and _ALIASES.get(scoring, scoring) in SCORES:
        return _ALIASES.get(scoring, scoring)
    if isinstance(scoring, str) and scoring in get_scorer_names():
        scoring = get_scorer(scoring)
    if not callable(scoring):
        raise InputError(
            f"scoring must be one of {', '.join(SCORES)}, a scikit-learn scorer or its name, or a "
            f"function of true and predicted labels, not {scoring!r}"
        )
    parameters = inspect.signature(scoring).parameters.values()
    if sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters) == 2:
        return scoring

    def score(truth: np.ndarray, predicted: np.ndarray) -> float:
        try:
            return scoring(_GivenAnswers(classes), predicted, truth)
        except AttributeError as error:
            raise InputError(
                f"scoring={scoring!r} needs more than predicted labels ({error}); thresholds "
                "change only the labels, so choose a score of labels such as 'macro_f1'"
            ) from error

    return score


class _GivenAnswers(ClassifierMixin, BaseEstimator):
    """Lets a scorer, which wants a model, judge ready-made answers: they come in as ``X``."""

    def __init__(self, classes: np.ndarray) -> None:
        self.classes = self.classes_ = classes

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X
