"""TreeNet: forward-only layers of tree ensembles."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import check_is_fitted, validate_data

from gi_features.learn.axes import DiscriminantAxes
from gi_features.learn.calibration import PROBABILITY_FLOOR
from gi_features.learn.checks import check_number, encode_classes
from gi_features.learn.seeding import draw_seed
from gi_features.learn.voting import HeterogeneousVotingClassifier
from gi_features.validation.out_of_fold import inner_folds, learnable_rows

_FLOATS = [np.float64, np.float32]


class TreeNetClassifier(ClassifierMixin, BaseEstimator):
    """Layers of tree ensembles, each fed the features and the earlier layers' probabilities.

    A layer is a calibrated vote of a forest and boosted trees. Later layers are trained on
    out-of-fold probabilities, so they learn how far the earlier ones can be trusted. The answer
    is the mean of the layers' probabilities, and layers are added while that mean improves.

    Parameters
    ----------
    members : sequence, optional
        A layer's classifiers, as for `HeterogeneousVotingClassifier`. The default is XGBoost on
        the columns, and extra trees on their discriminant and principal axes.
    n_estimators : int
        The default members' number of trees, and half their number of boosting rounds.
    max_layers : int
    tol : float
        A layer is kept if it lowers the out-of-fold log loss by more than this.
    cv : int, splitter or list of (train, test)
        The inner folds, which all layers share.
    n_jobs : int or None
        Members and folds fitted at once.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    layers_ : list of HeterogeneousVotingClassifier
    losses_ : list of float
        The out-of-fold log loss after each layer that was tried.
    folds_ : list of (train, test)
    oof_proba_ : ndarray of shape (n_rows, n_classes)
        Out-of-fold probabilities, which `GABoostClassifier` reuses.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self,
        members: Any = None,
        *,
        n_estimators: int = 120,
        max_layers: int = 4,
        tol: float = 1e-3,
        cv: Any = 3,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.members = members
        self.n_estimators = n_estimators
        self.max_layers = max_layers
        self.tol = tol
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Grow the layers; rows that share a group stay in one fold."""
        check_number("n_estimators", self.n_estimators, 1, whole=True)
        check_number("max_layers", self.max_layers, 1, whole=True)
        check_number("tol", self.tol, -np.inf)
        values, y = validate_data(self, X, y, dtype=_FLOATS)
        self.classes_, codes = encode_classes(np.asarray(y))
        seed = draw_seed(self.random_state)
        self.folds_ = inner_folds(self.cv, codes, groups, seed)
        judged = np.flatnonzero(learnable_rows(codes, self.folds_))
        self.layers_: list[HeterogeneousVotingClassifier] = []
        self.losses_: list[float] = []
        for depth in range(self.max_layers):
            layer = self._make_layer(values.shape[1], seed + depth).fit(values, y, groups)
            mean = np.mean([one.oof_proba_ for one in (*self.layers_, layer)], axis=0)
            surprises = -np.log(mean[judged, codes[judged]] + PROBABILITY_FLOOR)
            self.losses_.append(float(surprises.sum() / max(len(judged), 1)))
            if depth and self.losses_[-1] >= self.losses_[-2] - self.tol:
                break
            self.layers_.append(layer)
            self.oof_proba_ = mean
            values = np.hstack([values, layer.oof_proba_], dtype=values.dtype)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Give the mean of the layers' probabilities, a column for each of ``classes_``."""
        check_is_fitted(self)
        values = validate_data(self, X, dtype=_FLOATS, reset=False)
        outputs = []
        for layer in self.layers_:
            outputs.append(layer.predict_proba(values))
            values = np.hstack([values, outputs[-1]], dtype=values.dtype)
        return np.mean(outputs, axis=0)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Give the most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _make_layer(self, n_columns: int, seed: int) -> HeterogeneousVotingClassifier:
        members = self._default_members(n_columns) if self.members is None else self.members
        return HeterogeneousVotingClassifier(
            members, weights="log_loss", cv=self.folds_, n_jobs=self.n_jobs, random_state=seed
        )

    def _default_members(self, n_columns: int) -> dict[str, Any]:
        from xgboost import XGBClassifier

        boosted = XGBClassifier(
            n_estimators=2 * self.n_estimators,
            learning_rate=min(0.5, 10 / self.n_estimators),
            max_depth=4,
            subsample=0.7,
            colsample_bytree=min(1.0, 2 / n_columns**0.5),
            max_bin=32,
            n_jobs=1,
        )
        # Oblique splits make the forest's mistakes unlike those of the boosted trees.
        forest = ExtraTreesClassifier(self.n_estimators, max_features=0.3)
        return {"extra_trees": make_pipeline(DiscriminantAxes(), forest), "xgboost": boosted}
