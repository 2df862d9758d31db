"""The hard vote of bagged networks."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from gi_features.errors import InputError

TIE_BREAK = 1e-3


class MemberVote(ClassifierMixin, BaseEstimator):
    """Each member votes for its most probable class; their mean probability breaks a tie.

    A row holds each member's class probabilities, one member after the other. Nothing is learnt.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Note the classes."""
        validate_data(self, X)
        self.classes_ = np.unique(y)
        if self.n_features_in_ % len(self.classes_):
            raise InputError("a vote needs a column for each member and class")
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Give each class's share of the votes."""
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, dtype=np.float64)
        members = rows.reshape(len(rows), -1, len(self.classes_))
        votes = np.eye(len(self.classes_))[members.argmax(axis=2)]
        shares = (votes + TIE_BREAK * np.abs(members)).sum(axis=1)
        return shares / shares.sum(axis=1, keepdims=True)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Give the class with the most votes."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
