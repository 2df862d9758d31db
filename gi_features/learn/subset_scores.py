"""How well a subset of the columns classifies the held-out rows of one fold."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.utils.metaestimators import available_if

from gi_features.errors import InputError
from gi_features.validation.metrics import SCORES, tally
from gi_features.validation.routing import fit_clone, labels_for
from gi_features.validation.splits import Split

Scorer = Callable[[Any, np.ndarray, np.ndarray], float]
_RIDGE = 0.1  # added to the variances of tamed columns, which are about 0.6
_MOST_COLUMNS_FOR_COVARIANCE = 3000


def tame(X: np.ndarray) -> np.ndarray:
    """Standardise the columns and shorten their tails by arcsinh; give float32."""
    spreads = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0, dtype=np.float64), np.inf)
    return np.arcsinh(((X - X.mean(axis=0)) / spreads).astype(np.float32))


def forward_order(tamed: np.ndarray, codes: np.ndarray, count: int) -> np.ndarray:
    """Pick columns one by one, each adding most to a ridge regression on the classes."""
    columns = np.ascontiguousarray((tamed - tamed.mean(axis=0)).T) / len(codes) ** 0.5
    sizes = np.bincount(codes)
    targets = np.eye(len(sizes), dtype=np.float32)[codes] / np.sqrt(sizes[codes, None])
    # A pivoted Cholesky factorisation keeps what the picked columns leave of the others.
    links = columns @ targets.astype(np.float32)
    variances = np.square(columns).sum(axis=1, dtype=np.float64) + _RIDGE
    factor, order = np.zeros((count, len(columns))), np.empty(count, int)
    for step in range(count):
        gains = np.square(links).sum(axis=1) / variances
        gains[order[:step]] = -1
        order[step] = best = gains.argmax()
        covariances = columns @ columns[best] - factor[:step, best] @ factor[:step]
        factor[step] = covariances / np.sqrt(variances[best])
        links = links - np.outer(factor[step], links[best] / np.sqrt(variances[best]))
        variances = np.maximum(variances - np.square(factor[step]), _RIDGE)
    return order


def resolve_scorer(scoring: Any) -> str | Scorer:
    """Keep the name of one of our quick scores; turn anything else into a scikit-learn scorer."""
    if callable(scoring) or (isinstance(scoring, str) and scoring in SCORES):
        return scoring
    if scoring not in get_scorer_names():
        raise InputError(
            f"scoring must be one of {', '.join(SCORES)}, a scikit-learn scorer or its name, "
            f"not {scoring!r}"
        )
    return get_scorer(scoring)


class FoldScorer:
    """Fits an estimator, or linear discriminants if that is None, and scores it on one fold.

    ``X`` must be tamed for the discriminants.
    """

    def __init__(
        self,
        estimator: Any,
        scorer: str | Scorer,
        X: np.ndarray,
        classes: np.ndarray,
        codes: np.ndarray,
        groups: np.ndarray | None,
        fold: Split,
    ) -> None:
        train, test = fold
        self._estimator, self._scorer, self._classes = estimator, scorer, classes
        self._present, train_codes = np.unique(codes[train], return_inverse=True)
        self._groups = None if groups is None else groups[train]
        # Transposed, so that taking columns copies whole rows.
        self._test, self._test_codes = np.ascontiguousarray(X[test].T), codes[test]
        if estimator is None or len(self._present) == 1:
            self._discriminants = _Discriminants(X[train], train_codes)
            self._estimator = None
        else:
            self._train = np.ascontiguousarray(X[train].T)
            self._labels = labels_for(estimator, classes[codes[train]])

    def __call__(self, columns: np.ndarray) -> float:
        """Score the columns with the given numbers."""
        if self._estimator is None:
            model = self._discriminants.restricted_to(columns)
        else:
            model = fit_clone(self._estimator, self._train[columns].T, self._labels, self._groups)
        held_out = self._test[columns].T
        if isinstance(self._scorer, str):
            predicted = self._present[_predicted_places(model, held_out)]
            tallies = tally(self._test_codes, predicted, len(self._classes))
            score = float(SCORES[self._scorer](tallies))
        else:
            labelled = _Labelled(model, self._classes, self._present)
            score = self._scorer(labelled, held_out, self._classes[self._test_codes])
        if not np.isfinite(score):
            raise InputError(f"scoring gave {score} on a fold; use another score or fewer folds")
        return float(score)


def _predicted_places(model: Any, X: np.ndarray) -> np.ndarray:
    return np.searchsorted(model.classes_, model.predict(X))


class _Discriminants:
    """Ridge linear discriminant analysis of any subset of columns, from statistics taken once."""

    def __init__(self, X: np.ndarray, codes: np.ndarray) -> None:
        sizes = np.bincount(codes)
        means = np.array([X[codes == code].mean(axis=0) for code in range(len(sizes))])
        self._means, self._log_priors = means.T.astype(np.float64), np.log(sizes / len(codes))
        residuals = np.ascontiguousarray((X - means[codes]).T) / len(codes) ** 0.5
        self._wide = X.shape[1] > _MOST_COLUMNS_FOR_COVARIANCE
        self._spread = residuals if self._wide else residuals @ residuals.T

    def restricted_to(self, columns: np.ndarray) -> _Linear:
        means, rows = self._means[columns], self._spread[columns]
        if not self._wide:
            weights = _ridge_solve(rows.take(columns, axis=1), means)
        elif len(rows) <= rows.shape[1]:
            weights = _ridge_solve(rows @ rows.T, means)
        else:  # Woodbury's identity makes the system as small as the number of images
            weights = (means - rows @ _ridge_solve(rows.T @ rows, rows.T @ means)) / _RIDGE
        intercepts = self._log_priors - (weights * means).sum(axis=0) / 2
        return _Linear(weights.astype(np.float32), intercepts)


def _ridge_solve(covariance: np.ndarray, right_side: np.ndarray) -> np.ndarray:
    system = covariance.astype(np.float64)
    system.flat[:: len(system) + 1] += _RIDGE
    factor = linalg.cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(factor, right_side, check_finite=False)


class _Linear:
    def __init__(self, weights: np.ndarray, intercepts: np.ndarray) -> None:
        self._weights, self._intercepts = weights, intercepts
        self.classes_ = np.arange(len(intercepts))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return (X @ self._weights + self._intercepts).argmax(axis=1)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return softmax(X @ self._weights + self._intercepts, axis=1)


class _Labelled(ClassifierMixin, BaseEstimator):
    """Shows a scorer the user's labels, for a model that saw only the ``present`` classes."""

    def __init__(self, model: Any, classes: np.ndarray, present: np.ndarray) -> None:
        self.model, self.classes, self.present = model, classes, present
        self.classes_ = classes

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes[self.present[_predicted_places(self.model, X)]]

    @available_if(lambda self: hasattr(self.model, "predict_proba"))
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.model.predict_proba(X) @ np.eye(len(self.classes))[self.present]

    @available_if(lambda self: hasattr(self.model, "decision_function"))
    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self.model.decision_function(X)
