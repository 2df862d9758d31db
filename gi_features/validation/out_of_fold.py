"""Probabilities for each row from a model that saw neither the row nor its group."""

from collections.abc import Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import get_routing_for_object

from gi_features.errors import InputError
from gi_features.validation.jobs import run_jobs
from gi_features.validation.routing import fit_clone, labels_for
from gi_features.validation.splits import Split, group_ids, grouped_folds

# From here on, two thirds of the rows tune a model about as well as four fifths, in half the time.
_MANY_ROWS = 5000


def inner_folds(cv: Any, y: np.ndarray, groups: ArrayLike | None, seed: int) -> list[Split]:
    """Turn an estimator's ``cv`` setting into folds that test each row once and split no group.

    A number gives that many grouped folds, or one for each group where there are fewer; None is 5,
    or 3 from 5,000 rows on. A scikit-learn splitter or a list of ``(train, test)`` pairs is checked
    and used as it is.
    """
    ids = group_ids(groups, len(y))
    if cv is None:
        cv = 5 if len(y) < _MANY_ROWS else 3
    if isinstance(cv, Integral):
        return grouped_folds(y, ids, min(int(cv), max(ids.max() + 1, 2)), seed)
    splitter = check_cv(cv, y, classifier=True)
    takes_groups = get_routing_for_object(splitter).consumes("split", ["groups"])
    splits = splitter.split(ids[:, None], y, ids if takes_groups else None)
    folds = [(np.asarray(train), np.asarray(test)) for train, test in splits]
    if not np.array_equal(np.sort(np.concatenate([test for _, test in folds])), np.arange(len(y))):
        raise InputError("cv must test every row exactly once; a number of folds does that")
    if any(np.isin(ids[test], ids[train]).any() for train, test in folds):
        raise InputError("cv puts a group on both sides of a split; a number of folds does not")
    return folds


def out_of_fold_proba(
    estimator: Any,
    X: Any,
    y: ArrayLike,
    folds: Sequence[Split],
    *,
    groups: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Predict each fold's test rows with a clone that was fitted on its training rows.

    Returns
    -------
    ndarray of shape (n_rows, n_classes)
        Columns follow ``np.unique(y)``. A class that a fold's training rows lack gets 0 there.
    """
    labels = np.asarray(y)
    jobs = [partial(fold_proba, estimator, X, labels, fold, groups) for fold in folds]
    results = run_jobs(jobs, n_jobs)
    probabilities = np.zeros((len(labels), len(np.unique(labels))))
    for (_, test), result in zip(folds, results, strict=True):
        probabilities[test] = result
    return probabilities


def fold_proba(
    estimator: Any, X: Any, y: np.ndarray, fold: Split, groups: ArrayLike | None = None
) -> np.ndarray:
    """Fit on one fold and give its test rows' probabilities, a column for each of all classes."""
    train, test = fold
    present = np.isin(np.unique(y), np.unique(y[train]))
    probabilities = np.zeros((len(test), len(present)))
    if present.sum() == 1:
        probabilities[:, present] = 1
    else:
        model = fit_rows(estimator, X, y, train, groups)
        probabilities[:, present] = class_scores(model, _safe_indexing(X, test))
    return probabilities


def fit_rows(
    estimator: Any, X: Any, y: np.ndarray, rows: np.ndarray, groups: ArrayLike | None = None
) -> Any:
    """Fit a clone on the given row numbers."""
    row_groups = None if groups is None else np.asarray(groups)[rows]
    return fit_clone(estimator, _safe_indexing(X, rows), labels_for(estimator, y[rows]), row_groups)


def class_scores(model: Any, X: Any) -> np.ndarray:
    """Give a fitted model's probabilities; one that has none puts 1 on the class it predicts."""
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)
    return (model.predict(X)[:, None] == model.classes_).astype(float)


def learnable_rows(y: np.ndarray, folds: Sequence[Split]) -> np.ndarray:
    """Mark the rows whose class was among their fold's training rows.

    The others are wrong whatever the model does, so they say nothing about how to tune it.
    """
    codes = np.unique(y, return_inverse=True)[1]
    learnable = np.zeros(len(y), bool)
    for train, test in folds:
        learnable[test] = np.isin(codes[test], codes[train])
    return learnable
