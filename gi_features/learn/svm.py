"""A kernel SVM that trains with one matrix factorisation and predicts with three products."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from gi_features.learn.checks import check_number, encode_classes
from gi_features.learn.seeding import draw_seed

_BATCH_ROWS = 2048
# Axes are shrunk by sqrt(variance + _WHITENING_DAMPING * total variance): a few strong axes,
# such as overall brightness, then cannot drown the rest, and weak noisy ones are not blown up.
_WHITENING_DAMPING = 0.02
# Turns scores that aim at 0 and 1 into logits of about the right size.
_LOGIT_SCALE = 6.0
# Single precision halves the time, and its rounding stays far below a ridge of 1 / C.
_MOST_C_IN_FLOAT32 = 30


class LeastSquaresSVM(ClassifierMixin, BaseEstimator):
    """A one-versus-rest least-squares SVM with a Gaussian kernel on principal components.

    It expects columns of similar scale. The logits of a row ``x`` are::

        z = (x - mean_) @ projection_
        exp(-|z - support_vectors_|²) @ dual_coef_ + intercept_

    and ``predict_proba`` is their softmax, which a vote calibrates.

    Parameters
    ----------
    C : float
        Larger values fit the training rows more closely.
    gamma : float
        The kernel's sharpness, in units of the inverse total variance of the components.
    n_components : int
        The most principal components to keep.
    max_support : int
        The most support vectors. With more rows than this, a sample of them spans the solution
        (Nyström's method) and all rows fit it, so time grows linearly.
    random_state : int, RandomState or None
        Seeds that sample.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    mean_ : ndarray of shape (n_features,)
    projection_ : ndarray of shape (n_features, n_components)
    support_vectors_ : ndarray of shape (n_support, n_components)
    dual_coef_ : ndarray of shape (n_support, n_classes)
    intercept_ : ndarray of shape (n_classes,)
    """

    def __init__(
        self,
        C: float = 3.0,
        gamma: float = 0.5,
        n_components: int = 256,
        max_support: int = 4096,
        random_state: Any = 0,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.n_components = n_components
        self.max_support = max_support
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the projection and the support vectors' coefficients."""
        check_number("C", self.C, 1e-6)
        check_number("gamma", self.gamma, 1e-6)
        check_number("n_components", self.n_components, 1, whole=True)
        check_number("max_support", self.max_support, 1, whole=True)
        values, labels = validate_data(self, X, y, dtype=np.float64)
        self.classes_, codes = encode_classes(labels)
        points = self._fit_projection(values)
        targets = _LOGIT_SCALE * np.eye(len(self.classes_))[codes]
        self.intercept_ = targets.mean(axis=0)
        targets -= self.intercept_
        if len(points) <= self.max_support:
            self.support_vectors_ = points
            rounded = points.astype(np.float32 if self.C <= _MOST_C_IN_FLOAT32 else np.float64)
            system = _kernel(rounded, rounded)
            system[np.diag_indices_from(system)] += 1 / self.C
        else:
            system, targets = self._reduced_system(points, codes, targets)
        factor = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
        self.dual_coef_ = linalg.cho_solve(factor, targets.astype(system.dtype), check_finite=False)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Give the softmax of the logits, a column for each of ``classes_``."""
        check_is_fitted(self)
        points = (
            validate_data(self, X, dtype=np.float64, reset=False) - self.mean_
        ) @ self.projection_
        batches = gen_batches(len(points), _BATCH_ROWS)
        logits = np.vstack(
            [_kernel(points[rows], self.support_vectors_) @ self.dual_coef_ for rows in batches]
        )
        return softmax(logits + self.intercept_, axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Give the most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _fit_projection(self, values: np.ndarray) -> np.ndarray:
        self.mean_ = values.mean(axis=0)
        centred = values - self.mean_
        n_rows, n_columns = centred.shape
        if n_rows < n_columns:
            _, singular, axes = linalg.svd(centred, full_matrices=False)
            variances = singular**2 / n_rows
        else:
            variances, axes = np.linalg.eigh(centred.T @ centred / n_rows)
            variances, axes = np.maximum(variances[::-1], 0), axes.T[::-1]
        damping = _WHITENING_DAMPING * (variances.sum() or 1)
        variances, axes = variances[: self.n_components], axes[: self.n_components]
        total = (variances / (variances + damping)).sum() or 1
        self.projection_ = axes.T * np.sqrt(self.gamma / total / (variances + damping))
        return centred @ self.projection_

    def _reduced_system(
        self, points: np.ndarray, codes: np.ndarray, targets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Choose support vectors, rare classes first, and sum the normal equations in batches."""
        rng = np.random.default_rng(draw_seed(self.random_state))
        priority = rng.random(len(points)) * np.sqrt(np.bincount(codes))[codes]
        self.support_vectors_ = points[np.argsort(priority)[: self.max_support]]
        system = _kernel(self.support_vectors_, self.support_vectors_)
        system /= self.C
        # Repeated rows would make the system singular.
        system[np.diag_indices_from(system)] += 1e-9 * (len(points) + 1 / self.C)
        right_side = np.zeros((self.max_support, targets.shape[1]))
        for rows in gen_batches(len(points), _BATCH_ROWS):
            similarities = _kernel(points[rows], self.support_vectors_)
            system += similarities.T @ similarities
            right_side += similarities.T @ targets[rows]
        return system, right_side


def _kernel(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    exponents = (2 * points) @ centres.T
    exponents -= np.square(points).sum(axis=1, keepdims=True)
    exponents -= np.square(centres).sum(axis=1)
    return np.exp(exponents, out=exponents)
