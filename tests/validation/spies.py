"""A classifier that records how it was used."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin


class Spy(ClassifierMixin, BaseEstimator):
    """Expects each row's group in column 0, and fails if asked about a group that it saw."""

    fits: list = []  # noqa: RUF012 (shared by all clones)

    def fit(self, X, y, groups=None):
        self.classes_ = np.unique(y)
        self.seen_ = np.asarray(X)[:, 0]
        self.fits.append((self.seen_, np.asarray(y), groups))
        return self

    def predict_proba(self, X):
        assert not np.isin(np.asarray(X)[:, 0], self.seen_).any(), "a group crossed a split"
        return np.full((len(X), len(self.classes_)), 1 / len(self.classes_))

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def spied_data():
    """Forget earlier fits, and give X, y and groups for 20 groups of 3 rows."""
    Spy.fits.clear()
    groups = np.repeat(np.arange(20), 3)
    return np.c_[groups, np.arange(60)].astype(float), np.where(groups < 14, "a", "b"), groups


def assert_groups_arrived(n_fits):
    assert len(Spy.fits) == n_fits
    for seen, _, groups in Spy.fits:
        np.testing.assert_array_equal(groups, seen)
