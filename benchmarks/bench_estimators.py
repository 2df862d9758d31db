"""Estimators, splits and scores from 100 to 100,000 rows, against scikit-learn."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier, StackingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import gi_features as gi
from benchmarks.harness import Bench, Row, peak_bytes
from benchmarks.tables import generated_table
from gi_features.validation.metrics import classification_metrics, paired_test
from gi_features.validation.splits import grouped_folds, holdout_split, merge_groups

_COLUMNS, _TEST_ROWS = 60, 1000
_MOST_PEER_ROWS = 10_000  # some peers take hours beyond


class _Case(NamedTuple):
    name: str
    ours: Any
    peer_name: str
    peer: Any


def run(bench: Bench) -> Iterator[Row]:
    """Fit each estimator and its peer on each size; see how time and memory grow."""
    sizes = (100, 10_000, 100_000) if bench.full else (100, 2000)
    table, labels = generated_table(sizes[-1] + _TEST_ROWS, _COLUMNS)
    for case in _cases():
        yield from _estimator(bench, case, table.to_numpy(), labels, sizes)
    yield from _validation(bench)


def _cases() -> list[_Case]:
    def stack(cv: int, *members: Any) -> Any:
        named = [(type(member).__name__, member) for member in members]
        return make_pipeline(StandardScaler(), StackingClassifier(named, cv=cv))

    def selecting(selector: Any) -> Any:
        return make_pipeline(selector, RidgeClassifier())

    forest, extra = RandomForestClassifier(random_state=0), ExtraTreesClassifier(random_state=0)
    network = MLPClassifier((64, 64), batch_size=64, early_stopping=True, random_state=0)
    forward = SequentialFeatureSelector(RidgeClassifier(), n_features_to_select=10, cv=3)
    return [
        _Case(
            "Vote",
            gi.HeterogeneousVotingClassifier(),
            "a stack of logistic regression, SVC and a forest",
            stack(5, LogisticRegression(), SVC(), forest),
        ),
        _Case(
            "TreeNet", gi.TreeNetClassifier(), "one layer of two forests", stack(3, forest, extra)
        ),
        _Case(
            "Network",
            gi.NetworkClassifier(),
            "MLPClassifier",
            make_pipeline(StandardScaler(), network),
        ),
        _Case(
            "Selector",
            selecting(gi.GAFeatureSelector(max_features=10)),
            "SequentialFeatureSelector",
            selecting(forward),
        ),
    ]


def _estimator(
    bench: Bench, case: _Case, X: np.ndarray, y: np.ndarray, sizes: tuple[int, ...]
) -> Iterator[Row]:
    def accuracy(model: Any, count: int) -> float:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted = clone(model).fit(X[:count], y[:count])
        return float(fitted.score(X[-_TEST_ROWS:], y[-_TEST_ROWS:]))

    accuracy(case.ours, 40)  # imports and kernels
    for count in sizes:
        score, seconds = bench.once(accuracy, case.ours, count)
        name, detail = f"{case.name}, {count:,} rows", f"{seconds:.2f} s, accuracy {score:.3f}"
        if count <= _MOST_PEER_ROWS:
            peer_score, peer_seconds = bench.once(accuracy, case.peer, count)
            detail += f"; {case.peer_name} {peer_seconds:.2f} s, {peer_score:.3f}"
            yield Row(
                name, peer_seconds / seconds, "x", detail, 2, correct=score > peer_score - 0.05
            )
            per_row = seconds / count
        else:
            name += f", time per row against {_MOST_PEER_ROWS:,}"
            yield Row(
                name, seconds / count / per_row, "x", detail, at_most=1.5, correct=score > 0.4
            )


def _validation(bench: Bench) -> Iterator[Row]:
    """The floor is time in proportion to the rows."""
    few, many = (_validation_jobs(count) for count in (10_000, 100_000))
    for name, (job, is_right) in many.items():
        few[name][0]()
        (_, short), (answer, long) = bench.once(few[name][0]), bench.once(job)
        detail = f"{long:.3f} s, {peak_bytes(job) / 1e6:.0f} MB; {short:.3f} s"
        name = f"{name}, time per row, 100,000 against 10,000"
        yield Row(name, long / short / 10, "x", detail, at_most=1.5, correct=is_right(answer))


def _validation_jobs(count: int) -> dict[str, tuple[Callable[[], Any], Callable[[Any], bool]]]:
    rng = np.random.default_rng(0)
    groups, probabilities = rng.integers(count // 5, size=count), rng.dirichlet([0.3] * 8, count)
    truth, answers = rng.multinomial(1, probabilities).argmax(axis=1), probabilities.argmax(axis=1)

    def apart(train: np.ndarray, test: np.ndarray) -> bool:
        return len(train) + len(test) == count and not np.isin(groups[test], groups[train]).any()

    def tuned() -> Any:
        return gi.GABoostClassifier(LogisticRegression(tol=1e-2)).fit(probabilities, truth, groups)

    return {
        "holdout_split": (partial(holdout_split, truth, groups), lambda split: apart(*split)),
        "grouped_folds": (partial(grouped_folds, truth, groups, 5), lambda folds: apart(*folds[0])),
        "merge_groups": (
            partial(merge_groups, groups, groups // 2),
            lambda ids: len(set(ids)) == len(set(groups // 2)),
        ),
        "classification_metrics": (
            partial(
                classification_metrics,
                truth,
                answers,
                range(8),
                probabilities=probabilities,
                groups=groups,
            ),
            lambda metrics: np.isclose(metrics["accuracy"], np.mean(truth == answers)),
        ),
        "paired_test": (
            partial(paired_test, truth, answers, answers[::-1], groups=groups),
            lambda result: result["p_value"] < 0.01,
        ),
        "GA-Boost on logistic regression": (
            tuned,
            lambda model: model.held_out_score_ > model.argmax_score_ - 0.01,
        ),
    }
