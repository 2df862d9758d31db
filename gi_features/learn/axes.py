"""A few directions across all columns, on which a tree's splits are oblique."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted, validate_data

from gi_features.learn.seeding import draw_seed

_SEARCHED_AXES = 256  # the discriminants are sought among this many principal axes
_RIDGE = 0.1


class DiscriminantAxes(TransformerMixin, BaseEstimator):
    """Project on the ridge linear discriminants and the first principal axes, in float64.

    A row ``x`` becomes ``arcsinh((x - mean_) / scale_) @ axes_``.
    """

    def __init__(self, n_principal: int = 24, random_state: Any = None) -> None:
        self.n_principal = n_principal
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the scaling and the axes."""
        values, labels = validate_data(self, X, y, dtype=np.float64)
        codes = np.unique(labels, return_inverse=True)[1]
        self.mean_ = values.mean(axis=0)
        self.scale_ = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
        centred = self._tame(values)
        centred -= centred.mean(axis=0)
        count, seed = min(_SEARCHED_AXES, *values.shape), draw_seed(self.random_state)
        principal = randomized_svd(centred, count, n_iter=2, random_state=seed)[2].T
        points = centred @ principal
        means = np.array([points[codes == k].mean(axis=0) for k in range(codes.max() + 1)])[codes]
        residuals = points - means
        within = residuals.T @ residuals + _RIDGE * len(codes) * np.eye(count)
        discriminants = linalg.eigh(means.T @ means, within)[1][:, ::-1][:, : codes.max()]
        discriminants /= np.linalg.norm(discriminants, axis=0)
        self.axes_ = np.hstack([principal @ discriminants, principal[:, : self.n_principal]])
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Give each row's coordinates on the axes."""
        check_is_fitted(self)
        return self._tame(validate_data(self, X, dtype=np.float64, reset=False)) @ self.axes_

    def _tame(self, values: np.ndarray) -> np.ndarray:
        return np.arcsinh((values - self.mean_) / self.scale_)
