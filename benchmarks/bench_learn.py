"""The speed of the vote, GA-Boost, splits and intervals, against scikit-learn."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import f1_score, matthews_corrcoef
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.svm import SVC

import gi_features as gi
from benchmarks.harness import Bench, Row
from benchmarks.tables import Tables, load_tables
from gi_features.learn.decision import decide
from gi_features.learn.members import scaled
from gi_features.learn.threshold_fitness import Goal, PopulationFitness
from gi_features.validation.metrics import classification_metrics
from gi_features.validation.splits import grouped_folds

_N_CLASSES = 8


def run(bench: Bench) -> Iterator[Row]:
    """Yield one row for each comparison."""
    tables = load_tables(bench)
    yield _svm(bench, tables)
    yield _training(bench, tables)
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet(np.full(_N_CLASSES, 0.3), 4000)
    codes = rng.multinomial(1, probabilities).argmax(axis=1)
    yield _population(bench, probabilities, codes, rng.uniform(0, 0.6, (30, _N_CLASSES)))
    yield _intervals(bench, codes, probabilities.argmax(axis=1))
    yield _folds(bench, codes)


def _once(bench: Bench, job: Callable[[], Any]) -> tuple[Any, float]:
    start = bench.clock()
    return job(), bench.clock() - start


def _svm(bench: Bench, tables: Tables) -> Row:
    def accuracy(model: Any) -> float:
        return model.fit(tables.train, tables.train_labels).score(tables.test, tables.test_labels)

    ours, our_time = _once(bench, lambda: accuracy(gi.HeterogeneousVotingClassifier(["svm"])))
    peer, peer_time = _once(
        bench, lambda: accuracy(scaled(CalibratedClassifierCV(SVC(C=3), ensemble=False)))
    )
    detail = f"{our_time:.1f} s, accuracy {ours:.3f}; SVC {peer_time:.1f} s, {peer:.3f}"
    name = "SVM calibrated on 5 folds, fit and predict"
    return Row(name, peer_time / our_time, "x", detail, at_least=2, correct=ours > peer - 0.03)


def _training(bench: Bench, tables: Tables) -> Row:
    model, seconds = _once(
        bench, lambda: gi.GABoostClassifier().fit(tables.train, tables.train_labels)
    )
    score = model.score(tables.test, tables.test_labels)
    detail = f"{len(tables.train):,} x {tables.train.shape[1]}; accuracy {score:.3f}"
    name = "Default vote and GA-Boost, training on one thread"
    return Row(name, seconds, "s", detail, at_most=60, correct=score > 0.5)


def _population(
    bench: Bench, probabilities: np.ndarray, codes: np.ndarray, population: np.ndarray
) -> Row:
    goal = Goal(
        np.arange(_N_CLASSES), "macro_f1", np.zeros(_N_CLASSES), np.ones(_N_CLASSES, bool), 0
    )
    fitness = PopulationFitness(goal, probabilities, codes)

    def peer(genes: np.ndarray) -> list[float]:
        return [f1_score(codes, decide(probabilities, row), average="macro") for row in genes]

    return bench.against_peer(
        "GA-Boost, 30 sets of thresholds on 4,000 rows",
        fitness,
        peer,
        [population],
        peer_name="NumPy and f1_score",
        at_least=10,
        correct=np.allclose(fitness(population)[1], peer(population)),
    )


def _intervals(bench: Bench, truth: np.ndarray, predicted: np.ndarray) -> Row:
    def peer() -> np.ndarray:
        draws = np.random.default_rng(0).integers(0, len(truth), (2000, len(truth)))
        scores = [matthews_corrcoef(truth[rows], predicted[rows]) for rows in draws]
        return np.quantile(scores, [0.025, 0.975])

    ours, our_time = _once(
        bench, lambda: classification_metrics(truth, predicted, range(_N_CLASSES))
    )
    interval, peer_time = _once(bench, peer)
    detail = f"{our_time * 1e3:.0f} ms for all scores; matthews_corrcoef alone {peer_time:.1f} s"
    correct = np.allclose(ours["intervals"]["mcc"], interval, atol=0.003)
    name = "Intervals from 2,000 resamples of 4,000 rows"
    return Row(name, peer_time / our_time, "x", detail, at_least=10, correct=correct)


def _folds(bench: Bench, labels: np.ndarray) -> Row:
    groups = np.arange(len(labels))
    folds, our_time = _once(bench, lambda: grouped_folds(labels, groups, 5))
    _, peer_time = _once(bench, lambda: list(StratifiedGroupKFold(5).split(groups, labels, groups)))
    sizes = np.array([np.bincount(labels[test]) for _, test in folds])
    detail = f"{our_time * 1e3:.0f} ms; StratifiedGroupKFold {peer_time * 1e3:.0f} ms"
    correct = bool(np.ptp(sizes, axis=0).max() <= 1)
    return Row(
        "5 folds of 4,000 groups", peer_time / our_time, "x", detail, at_least=10, correct=correct
    )
