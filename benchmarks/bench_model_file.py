"""Saving, loading and one row's prediction, for the default vote and a large forest."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

import gi_features as gi
from benchmarks.harness import Bench, Row
from benchmarks.tables import Tables, load_tables


def run(bench: Bench) -> Iterator[Row]:
    """Yield the rows."""
    tables = load_tables(bench)
    yield from _rows(bench, "default vote", gi.HeterogeneousVotingClassifier(cv=2), tables)
    yield from _rows(bench, "200 extra trees", ExtraTreesClassifier(200, random_state=0), tables)


def _rows(bench: Bench, name: str, model: Any, tables: Tables) -> Iterator[Row]:
    model.fit(tables.train.to_numpy(), tables.train_labels)
    path, test = bench.scratch / "model.gi", tables.test.to_numpy()
    saving, loading = bench.seconds(
        (lambda file: gi.save_model(model, file), [path]), (gi.load_model, [path])
    )
    saved = gi.load_model(path)
    error = np.abs(saved.predict_proba(test) - model.predict_proba(test)).max()
    ours, theirs = bench.seconds(
        (saved.predict_proba, test[:50, None]), (model.predict_proba, test[:50, None])
    )
    detail = f"the estimator {theirs * 1e3:.1f} ms; probabilities differ by {error:.0e} at most"
    yield Row(f"One row, saved {name}", ours * 1e3, "ms", detail, at_most=1, correct=error < 1e-4)
    yield Row(f"Save and verify, {name}", saving, "s", f"{path.stat().st_size / 1e6:.1f} MB")
    yield Row(f"Load, {name}", loading, "s")
