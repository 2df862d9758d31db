"""The classifiers that ensembles know by a short name."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from gi_features.errors import InputError
from gi_features.learn.checks import check_choice
from gi_features.learn.seeding import seeded_clone
from gi_features.learn.svm import LeastSquaresSVM

# XGBoost builds histograms of every column, sampled or not, so its time grows with their number.
_BOOSTED_COLUMNS = 320


def scaled(estimator: Any) -> Pipeline:
    """Put standardising before an estimator, with arcsinh to tame the tails of sparse bins."""
    return make_pipeline(StandardScaler(), FunctionTransformer(np.arcsinh), estimator)


def _logistic_regression(n_columns: int) -> Any:
    # The penalty grows with the columns, so that the logits' prior spread stays the same.
    return scaled(LogisticRegression(alpha=n_columns / 15, tol=1e-3, max_iter=1000))


def _xgboost(n_columns: int) -> Any:
    from xgboost import XGBClassifier

    trees = XGBClassifier(
        n_estimators=160,
        learning_rate=0.15,
        max_depth=3,
        reg_lambda=5,
        subsample=0.7,
        colsample_bytree=min(1.0, 1.5 / min(n_columns, _BOOSTED_COLUMNS) ** 0.5),
        max_bin=32,
        n_jobs=1,
    )
    if n_columns <= _BOOSTED_COLUMNS:
        return trees
    return make_pipeline(SelectKBest(_explained_variance, k=_BOOSTED_COLUMNS), trees)


def _explained_variance(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Rank columns as the F-test does, but give a constant column 0 without a warning."""
    centred = X - X.mean(axis=0, dtype=np.float64)
    between = sum(
        centred[y == label].sum(axis=0) ** 2 / (y == label).sum() for label in np.unique(y)
    )
    total = np.square(centred).sum(axis=0)
    return between / np.where(np.ptp(X, axis=0) > 0, total, np.inf)


MEMBERS: dict[str, Callable[[int], Any]] = {
    "logistic_regression": _logistic_regression,
    "random_forest": lambda _: RandomForestClassifier(100),
    "extra_trees": lambda _: ExtraTreesClassifier(150),
    "svm": lambda _: scaled(LeastSquaresSVM(random_state=None)),
    "xgboost": _xgboost,
}


def make_member(member: Any, n_columns: int, seed: int) -> Any:
    """Build a seeded, unfitted classifier from a name in ``MEMBERS`` or from any estimator."""
    if isinstance(member, str):
        check_choice("a member's name", member, MEMBERS)
        member = MEMBERS[member](n_columns)
    elif isinstance(member, type) or not hasattr(member, "fit"):
        raise InputError(f"a member must be a name or a classifier object, not {member!r}")
    return seeded_clone(member, seed)
