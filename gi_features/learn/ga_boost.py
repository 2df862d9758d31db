"""GA-Boost: a threshold for each class, found by a genetic search on out-of-fold probabilities."""

import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import Tags, assert_all_finite, get_tags, indexable
from sklearn.utils.validation import check_is_fitted, column_or_1d

from gi_features.errors import InputError
from gi_features.learn.checks import check_choice, check_number, encode_classes
from gi_features.learn.decision import decide
from gi_features.learn.seeding import draw_seed, seeded_clone
from gi_features.learn.threshold_fitness import Goal, PopulationFitness, resolve_scoring
from gi_features.learn.threshold_search import ThresholdSearch
from gi_features.learn.voting import HeterogeneousVotingClassifier
from gi_features.validation.metrics import tally
from gi_features.validation.out_of_fold import inner_folds, learnable_rows, out_of_fold_proba
from gi_features.validation.routing import fit_clone, labels_for

# Population size and generations for each set of operators.
_BUDGETS = {"gaussian": (30, 30), "published": (10, 20)}
# Thresholds must beat argmax by more than this many rows' worth of score.
_LEAST_ROWS_GAINED = 2


class GABoostClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Wraps a classifier and answers with the most probable class that reaches its threshold.

    If no class does, the most probable one wins. The thresholds are tuned on out-of-fold
    probabilities: the wrapped estimator's own ``oof_proba_`` and ``folds_`` where it has them,
    else those of a grouped cross-validation. ``predict_proba`` is the wrapped estimator's, so
    ``predict`` need not be its argmax; it stays so unless the gain is worth more than two rows.

    Parameters
    ----------
    estimator : classifier or None
        Anything with ``predict_proba``, pipelines included. None is the default vote.
    scoring : str or callable
        What to maximise: ``"macro_f1"``, ``"mcc"``, ``"accuracy"``, ``"balanced_accuracy"``, a
        scikit-learn scorer of labels or its name, or a function of true and predicted labels.
    min_recall : dict or None
        Floors such as ``{"polyp": 0.95}``. They come before the score, and are aimed one
        standard error higher so that they tend to hold on new data.
    operators : {"gaussian", "published"}
        Uniform crossover and Gaussian mutation of continuous thresholds, or the thesis's:
        thresholds in tenths, crossover by addition modulo 1, and mutation of 20 %.
    population_size, generations : int or None
        None gives 30 and 30, or the thesis's 10 and 20 with its operators.
    smoothing : float
        In the search, the four named scores count an answer as right by its recalibrated
        probability for this share, and by its label for the rest, so that the search cannot chase
        single rows. 0 uses labels alone.
    min_class_size : int
        A class with fewer out-of-fold rows, and no floor, keeps the neutral threshold
        ``1 / n_classes`` and takes no part in the search, unless a floor cannot be met without it.
    cv : None, int, splitter or list of (train, test)
        The folds, where the estimator has no out-of-fold probabilities of its own. None is 5
        folds, or 3 from 5,000 rows on.
    n_jobs : int or None
        Those folds fitted at once.
    random_state : int, RandomState or None
        Seeds the search, the folds and each ``random_state`` in the estimator that is None.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    estimator_ : classifier
        Fitted on all rows.
    thresholds_ : ndarray of shape (n_classes,)
    folds_ : list of (train, test)
    oof_proba_ : ndarray of shape (n_rows, n_classes)
    argmax_score_ : float
        The out-of-fold score without thresholds.
    held_out_score_ : float
        The score when each fold is decided with thresholds that were tuned on the other folds.
    held_out_recall_ : dict
        Each class's recall, measured in the same way.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self,
        estimator: Any = None,
        *,
        scoring: Any = "macro_f1",
        min_recall: Mapping[Any, float] | None = None,
        operators: str = "gaussian",
        population_size: int | None = None,
        generations: int | None = None,
        smoothing: float = 0.9,
        min_class_size: int = 10,
        cv: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.scoring = scoring
        self.min_recall = min_recall
        self.operators = operators
        self.population_size = population_size
        self.generations = generations
        self.smoothing = smoothing
        self.min_class_size = min_class_size
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the estimator and tune the thresholds; rows that share a group stay in one fold."""
        search = self._search()
        labels = column_or_1d(y, warn=True)
        assert_all_finite(labels, input_name="y")
        X, labels = indexable(X, labels)
        self.classes_, codes = encode_classes(labels)
        score, floors = resolve_scoring(self.scoring, self.classes_), self._floors()
        seed = draw_seed(self.random_state)
        self._fit_estimator(X, labels, groups, seed)

        learnable = learnable_rows(codes, self.folds_)
        sizes = np.bincount(codes[learnable], minlength=len(self.classes_))
        for label in self.classes_[(floors > 0) & (sizes == 0)]:
            raise InputError(
                f"min_recall cannot be tuned for {label}: all its images lie in one fold; "
                "it needs at least two groups of images"
            )

        def tune(rows: np.ndarray) -> np.ndarray:
            rows = rows[learnable[rows] & goal.tuned[codes[rows]]]
            if len(rows) == 0:
                return np.full(len(self.classes_), 1 / len(self.classes_))
            fitness = PopulationFitness(goal, self.oof_proba_[rows], codes[rows])
            least_gain = _LEAST_ROWS_GAINED / len(rows)
            return goal.thresholds(search.run(fitness, fitness.starts(), least_gain, seed))

        large = (sizes >= self.min_class_size) | (floors > 0)
        goal = Goal(self.classes_, score, floors, large, self.smoothing)
        self.thresholds_ = tune(np.arange(len(codes)))
        if self._missed_floors(floors, codes, learnable) and not large.all():
            goal.tuned = np.ones_like(large)  # small classes take rows that a floor needs
            self.thresholds_ = tune(np.arange(len(codes)))
        held_out = np.empty_like(codes)
        for train, test in self.folds_:
            held_out[test] = decide(self.oof_proba_[test], tune(train))
        self._report(goal, codes, held_out, learnable)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give the wrapped estimator's probabilities, a column for each of ``classes_``."""
        check_is_fitted(self)
        return self.estimator_.predict_proba(X)

    def predict(self, X: Any) -> np.ndarray:
        """Give the most probable class among those that reach their threshold."""
        answers = decide(self.predict_proba(X), self.thresholds_)
        return self.classes_[answers]

    @property
    def n_features_in_(self) -> int:
        """The number of columns that the wrapped estimator saw."""
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The column names that the wrapped estimator saw."""
        return self.estimator_.feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self._estimator()).input_tags
        return tags

    def _estimator(self) -> Any:
        if self.estimator is None:
            return HeterogeneousVotingClassifier(cv=self.cv, n_jobs=self.n_jobs, random_state=None)
        return self.estimator

    def _search(self) -> ThresholdSearch:
        check_choice("operators", self.operators, _BUDGETS)
        size, generations = _BUDGETS[self.operators]
        size = size if self.population_size is None else self.population_size
        generations = generations if self.generations is None else self.generations
        check_number("population_size", size, 3, whole=True)
        check_number("generations", generations, 0, whole=True)
        check_number("smoothing", self.smoothing, 0, 1)
        check_number("min_class_size", self.min_class_size, 1, whole=True)
        return ThresholdSearch(self.operators, size, generations)

    def _floors(self) -> np.ndarray:
        labels = self.classes_.tolist()
        floors = np.zeros(len(labels))
        if not isinstance(self.min_recall, Mapping | None):
            raise InputError(
                f"min_recall must be a dict such as {{'polyp': 0.95}}, not {self.min_recall!r}"
            )
        for label, floor in (self.min_recall or {}).items():
            if label not in labels:
                raise InputError(f"min_recall names {label!r}; the classes are {labels}")
            check_number(f"min_recall[{label!r}]", floor, 0, 1)
            floors[labels.index(label)] = floor
        return floors

    def _fit_estimator(self, X: Any, y: np.ndarray, groups: Any, seed: int) -> None:
        estimator = seeded_clone(self._estimator(), seed)
        if not hasattr(estimator, "predict_proba"):
            raise InputError(
                f"{type(estimator).__name__} has no predict_proba to put thresholds on; "
                "wrap it in CalibratedClassifierCV"
            )
        self.estimator_ = fit_clone(estimator, X, labels_for(estimator, y), groups)
        # Not hasattr: a FrozenEstimator forwards the attribute from a fit on other rows.
        if "oof_proba_" in vars(self.estimator_):
            self.folds_, self.oof_proba_ = self.estimator_.folds_, self.estimator_.oof_proba_
        else:
            self.folds_ = inner_folds(self.cv, y, groups, seed)
            self.oof_proba_ = out_of_fold_proba(
                estimator, X, y, self.folds_, groups=groups, n_jobs=self.n_jobs
            )

    def _report(
        self, goal: Goal, codes: np.ndarray, held_out: np.ndarray, learnable: np.ndarray
    ) -> None:
        """Record what the thresholds achieve, and warn of a floor that they miss."""
        n_classes = len(self.classes_)
        self.argmax_score_ = goal.measure(codes, self.oof_proba_.argmax(axis=1))
        self.held_out_score_ = goal.measure(codes, held_out)
        right, true, _ = tally(codes, held_out, n_classes)
        self.held_out_recall_ = dict(
            zip(self.classes_.tolist(), (right / true).tolist(), strict=True)
        )
        for code, recall in self._missed_floors(goal.floors, codes, learnable).items():
            warnings.warn(
                f"no thresholds were found that give {self.classes_[code]} a recall of "
                f"{goal.floors[code]:g}; the best reach {recall:.3f}",
                stacklevel=3,
            )

    def _missed_floors(
        self, floors: np.ndarray, codes: np.ndarray, learnable: np.ndarray
    ) -> dict[int, float]:
        """Give the out-of-fold recall of each class that the thresholds leave below its floor."""
        answers = decide(self.oof_proba_[learnable], self.thresholds_)
        right, true, _ = tally(codes[learnable], answers, len(self.classes_))
        missed = np.flatnonzero(right < floors * true - 1e-9).tolist()
        return {code: right[code] / true[code] for code in missed}
