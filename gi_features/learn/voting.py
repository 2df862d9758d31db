"""A weighted, calibrated vote of unlike classifiers."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from gi_features.errors import InputError
from gi_features.learn.calibration import PROBABILITY_FLOOR, apply_power, fit_power
from gi_features.learn.checks import check_choice, check_number, encode_classes
from gi_features.learn.feature_sets import resolve_feature_sets
from gi_features.learn.members import make_member
from gi_features.learn.seeding import draw_seed
from gi_features.validation.jobs import run_jobs
from gi_features.validation.out_of_fold import (
    class_scores,
    fit_rows,
    fold_proba,
    inner_folds,
    learnable_rows,
)
from gi_features.validation.splits import group_ids

_FLOATS = [np.float64, np.float32]
_MIXTURE_STEPS = 100


class HeterogeneousVotingClassifier(ClassifierMixin, BaseEstimator):
    """A weighted vote of unlike classifiers, on all columns or on each feature set.

    One grouped cross-validation gives every member's out-of-fold probabilities. They set the
    weights and the calibration, and stay in ``oof_proba_`` for `GABoostClassifier` and stacking.

    Parameters
    ----------
    members : sequence or dict
        Names (``"logistic_regression"``, ``"random_forest"``, ``"extra_trees"``, ``"svm"``,
        ``"xgboost"``) or any classifiers; a dict or ``(name, classifier)`` pairs name them. Named
        members scale their own input. One without ``predict_proba`` votes for its answer.
    feature_sets : None, "each" or dict
        None fits each member on all columns. ``"each"`` fits each member on each descriptor of a
        DataFrame with columns ``<descriptor>__<part>``. A dict lists each set's column numbers,
        column names or descriptor names.
    voting : {"soft", "hard"}
        Average the members' probabilities, or count their most probable classes.
    weights : {"accuracy", "log_loss", "equal"} or sequence of float
        Weigh by out-of-fold accuracy, find the mixture with the least out-of-fold log loss, weigh
        equally, or give a weight for each of ``members``.
    resample : float or None
        Repeat training rows until each class has this multiple of the largest class's size; the
        thesis uses 1.1. It happens inside each training fold.
    calibrate : bool
        Fit a temperature for each member and one for the vote.
    cv : None, int, splitter or list of (train, test)
        The inner folds. They must test each row once and split no group. None is 5 folds, or 3
        from 5,000 rows on.
    n_jobs : int or None
        Members and folds fitted at once, in threads unless a joblib backend says otherwise.
    random_state : int, RandomState or None
        Seeds the folds, the resampling and every member whose own ``random_state`` is None.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    estimators_ : list
        A classifier for each feature set and member; its probabilities follow ``classes_``.
    member_names_ : list of str
        ``"<member>"``, or ``"<feature set>/<member>"``.
    member_columns_ : list of ndarray
        The column numbers that each of ``estimators_`` reads.
    member_scores_ : ndarray of shape (n_estimators,)
        Out-of-fold accuracy.
    member_powers_ : ndarray of shape (n_estimators,) or None
        Exponents for each member's probabilities; None in a hard or uncalibrated vote.
    weights_ : ndarray of shape (n_estimators,)
        They sum to 1.
    power_ : float or None
        The exponent for the weighted sum; None in an uncalibrated vote.
    folds_ : list of (train, test)
    member_oof_proba_ : ndarray of shape (n_estimators, n_rows, n_classes)
        Each member's own out-of-fold probabilities.
    oof_proba_ : ndarray of shape (n_rows, n_classes)
        The vote's out-of-fold probabilities.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self,
        members: Any = ("logistic_regression", "svm", "xgboost"),
        *,
        feature_sets: Any = None,
        voting: str = "soft",
        weights: Any = "accuracy",
        resample: float | None = None,
        calibrate: bool = True,
        cv: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.members = members
        self.feature_sets = feature_sets
        self.voting = voting
        self.weights = weights
        self.resample = resample
        self.calibrate = calibrate
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Cross-validate and fit the members; rows that share a group stay in one fold."""
        members = _named_members(self.members)
        self._check_settings(len(members))
        values, labels = validate_data(self, X, y, dtype=_FLOATS)
        self.classes_, codes = encode_classes(labels)
        seed = draw_seed(self.random_state)
        self.folds_ = inner_folds(self.cv, codes, groups, seed)

        names = getattr(self, "feature_names_in_", None)
        models: list[Any] = []
        self.member_names_, self.member_columns_ = [], []
        for set_name, columns in resolve_feature_sets(
            self.feature_sets, names, values.shape[1]
        ).items():
            for name, member in members:
                self.member_names_.append(
                    name if self.feature_sets is None else f"{set_name}/{name}"
                )
                self.member_columns_.append(columns)
                models.append(make_member(member, len(columns), seed + len(models)))

        self._fit_members(models, values, labels, groups, seed)
        learnable = learnable_rows(codes, self.folds_)
        self._fit_vote(self.member_oof_proba_[:, learnable], codes[learnable])
        self.oof_proba_ = self._vote(self.member_oof_proba_)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Give the vote's probabilities, a column for each of ``classes_``."""
        check_is_fitted(self)
        values = validate_data(self, X, dtype=_FLOATS, reset=False)
        members = zip(self.estimators_, self.member_columns_, strict=True)
        scores = [class_scores(model, values[:, columns]) for model, columns in members]
        return self._vote(np.array(scores, float))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Give the class with the largest share of the vote."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _check_settings(self, n_members: int) -> None:
        check_choice("voting", self.voting, ["soft", "hard"])
        if self.resample is not None:
            check_number("resample", self.resample, 1, 10)
        if isinstance(self.weights, str):
            check_choice("weights", self.weights, ["accuracy", "log_loss", "equal"])
            return
        weights = np.asarray(self.weights, float)
        if weights.shape != (n_members,) or weights.min() < 0 or not 0 < weights.sum() < np.inf:
            raise InputError(
                f"weights must be {n_members} numbers, one for each member, none negative and "
                f"not all 0, not {self.weights!r}"
            )

    def _fit_members(
        self, models: list[Any], X: np.ndarray, y: np.ndarray, groups: Any, seed: int
    ) -> None:
        """Run the final fits and all folds as one batch of jobs."""
        everything = np.arange(len(y))
        folds = self.folds_
        if self.resample is not None:
            rng = np.random.default_rng(seed)
            groups = group_ids(groups, len(y))  # a repeat stays with its original
            everything = _resampled(everything, y, self.resample, rng)
            folds = [(_resampled(train, y, self.resample, rng), test) for train, test in folds]
        members = list(zip(models, self.member_columns_, strict=True))
        jobs = [
            partial(_on_columns, fit_rows, *member, X, y, everything, groups) for member in members
        ]
        jobs += [
            partial(_on_columns, fold_proba, *member, X, y, fold, groups)
            for member in members
            for fold in folds
        ]
        results = run_jobs(jobs, self.n_jobs)
        self.estimators_ = results[: len(members)]
        self.member_oof_proba_ = np.zeros((len(members), len(y), len(self.classes_)))
        fold_results = iter(results[len(members) :])
        for probabilities in self.member_oof_proba_:
            for _, test in folds:
                probabilities[test] = next(fold_results)

    def _fit_vote(self, scores: np.ndarray, codes: np.ndarray) -> None:
        """Set the weights and exponents from the members' out-of-fold probabilities."""
        self.member_scores_ = (scores.argmax(axis=2) == codes).sum(axis=1) / max(len(codes), 1)
        self.member_powers_: np.ndarray | None = None
        if self.calibrate and self.voting == "soft":
            self.member_powers_ = np.array([fit_power(member, codes) for member in scores])
        ballots = self._ballots(scores)
        if not isinstance(self.weights, str):
            weights = np.resize(np.asarray(self.weights, float), len(scores))
        elif self.weights == "equal" or not self.member_scores_.any():
            weights = np.ones(len(scores))
        elif self.weights == "accuracy":
            weights = self.member_scores_
        else:
            weights = _mixture_weights(ballots[:, np.arange(len(codes)), codes])
        self.weights_ = weights / weights.sum()
        shares = np.tensordot(self.weights_, ballots, 1)
        self.power_ = fit_power(shares, codes) if self.calibrate else None

    def _ballots(self, scores: np.ndarray) -> np.ndarray:
        if self.voting == "hard":
            return np.eye(len(self.classes_))[scores.argmax(axis=2)]
        if self.member_powers_ is None:
            return scores
        return np.array(list(map(apply_power, scores, self.member_powers_, strict=True)))

    def _vote(self, scores: np.ndarray) -> np.ndarray:
        shares = np.tensordot(self.weights_, self._ballots(scores), 1)
        return shares if self.power_ is None else apply_power(shares, self.power_)


def _named_members(members: Any) -> list[tuple[str, Any]]:
    if isinstance(members, Mapping):
        members = list(members.items())
    if not isinstance(members, list | tuple) or not members:
        raise InputError(f"members must be a list of names or classifiers, not {members!r}")
    return [
        member
        if isinstance(member, tuple)
        else (member if isinstance(member, str) else type(member).__name__, member)
        for member in members
    ]


def _resampled(
    rows: np.ndarray, y: np.ndarray, multiple: float, rng: np.random.Generator
) -> np.ndarray:
    """Repeat each class's rows, as evenly as possible, up to a multiple of the largest class."""
    classes = [rows[y[rows] == label] for label in np.unique(y[rows])]
    size = round(multiple * max(map(len, classes)))
    return np.sort(np.concatenate([np.resize(rng.permutation(own), size) for own in classes]))


def _on_columns(
    job: Callable[..., Any], model: Any, columns: np.ndarray, X: np.ndarray, *arguments: Any
) -> Any:
    # Columns are cut inside the job, so that only running jobs hold a copy.
    return job(model, X.take(columns, axis=1), *arguments)


def _mixture_weights(of_truth: np.ndarray) -> np.ndarray:
    """Maximise the likelihood of a mixture by EM, from each member's probability of the truth."""
    likelihoods = of_truth + PROBABILITY_FLOOR
    weights = np.ones(len(likelihoods))
    for _ in range(_MIXTURE_STEPS):
        weights *= (likelihoods / (weights @ likelihoods)).mean(axis=1)
    return weights
