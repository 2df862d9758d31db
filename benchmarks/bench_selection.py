"""Genetic selection against sklearn-genetic-opt, and the accuracy of TreeNet and the network."""

import importlib.util
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import StandardScaler

import gi_features as gi
from benchmarks.harness import Bench, Row
from benchmarks.tables import Tables, generated_table, load_tables
from gi_features.validation.splits import grouped_folds

_MAX_FEATURES = 60


def run(bench: Bench) -> Iterator[Row]:
    """Yield the rows."""
    tables = load_tables(bench)
    table, labels = generated_table(3400, 1000)
    selector = gi.GAFeatureSelector(max_features=200)
    seconds = _time_fit(bench, selector, table, labels)
    found = selector.support_[:20].sum()
    detail = f"kept {selector.support_.sum()} columns, with {found} of the 20 informative ones"
    correct = found >= 18 and selector.support_.sum() <= 200
    yield Row("Select 200 of 3,400 x 1,000", seconds, "s", detail, at_most=10, correct=correct)
    yield from _learner(bench, "Network", gi.NetworkClassifier(), tables)
    yield from _learner(bench, "TreeNet", gi.TreeNetClassifier(n_jobs=2), tables, 0.77, 120)
    if importlib.util.find_spec("sklearn_genetic"):
        yield from _against_peer(bench, tables)


def _learner(
    bench: Bench,
    name: str,
    model: Any,
    tables: Tables,
    accuracy: float | None = None,
    most_seconds: float | None = None,
) -> Iterator[Row]:
    seconds = _time_fit(bench, model, tables.train, tables.train_labels)
    score = model.score(tables.test, tables.test_labels)
    gi.save_model(model, path := bench.scratch / f"{name}.gi")
    same = np.mean(gi.load_model(path).predict(tables.test) == model.predict(tables.test)) > 0.999
    target, detail = (accuracy, "Kvasir tables") if tables.real else (None, "generated table")
    yield Row(f"{name}, test accuracy", score, "", detail, at_least=target, correct=same)
    yield Row(f"{name}, training", seconds, "s", detail, at_most=most_seconds)


def _against_peer(bench: Bench, tables: Tables) -> Iterator[Row]:
    """Give both searches the same estimator, folds, score, limit, population and generations."""
    from sklearn_genetic import GAFeatureSelectionCV

    scaler = StandardScaler().fit(tables.train)
    train, test = scaler.transform(tables.train), scaler.transform(tables.test)
    labels = np.unique(tables.train_labels, return_inverse=True)[1]
    test_labels = np.searchsorted(np.unique(tables.train_labels), tables.test_labels)
    estimator = RidgeClassifier()
    shared: dict[str, Any] = {
        "cv": grouped_folds(labels, None, 3),
        "scoring": "accuracy",
        "max_features": _MAX_FEATURES,
        "population_size": 24,
        "generations": 40,
    }
    ours = gi.GAFeatureSelector(estimator, **shared)
    peer = GAFeatureSelectionCV(estimator, verbose=False, **shared)
    state = random.getstate()
    try:
        random.seed(0)  # the peer draws from the global generator
        our_time, peer_time = (_time_fit(bench, one, train, labels) for one in (ours, peer))
    finally:
        random.setstate(state)
    our_score, peer_score = (
        clone(estimator).fit(train[:, kept], labels).score(test[:, kept], test_labels)
        for kept in (ours.support_, peer.support_)
    )
    yield Row(
        "Selector against sklearn-genetic-opt",
        peer_time / our_time,
        "x",
        f"{our_time:.1f} s; peer {peer_time:.1f} s",
        at_least=5,
        correct=ours.support_.sum() <= _MAX_FEATURES,
    )
    yield Row(
        "Selector, test accuracy above the peer's",
        our_score - peer_score,
        "",
        f"{our_score:.3f} with {ours.support_.sum()} columns; "
        f"peer {peer_score:.3f} with {peer.support_.sum()}",
        at_least=0,
    )


def _time_fit(bench: Bench, model: Any, X: Any, y: np.ndarray) -> float:
    start = bench.clock()
    model.fit(X, y)
    return bench.clock() - start
