"""The accuracy of the default learner and of GA-Boost on real test data."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.frozen import FrozenEstimator

import gi_features as gi
from benchmarks.harness import Bench, Row
from benchmarks.tables import load_tables
from gi_features.model.recipes import get_recipe
from gi_features.validation.metrics import classification_metrics

_SEEDS = 10


class _Refitted(FrozenEstimator):
    """Stands in for fitting a vote again on the same rows with the same seed."""

    def fit(self, X: Any, y: Any) -> Self:
        self.oof_proba_ = self.estimator.oof_proba_
        return self


def run(bench: Bench) -> Iterator[Row]:
    """Yield the scores; without real data there are none."""
    if bench.data is not None:
        yield _kvasir(bench)
        yield from _ga_boost(bench.data / "capsule", min(bench.repeats, _SEEDS))


def _kvasir(bench: Bench) -> Row:
    tables = load_tables(bench)
    model = gi.HeterogeneousVotingClassifier(n_jobs=-1).fit(tables.train, tables.train_labels)
    scores = classification_metrics(tables.test_labels, model.predict(tables.test), model.classes_)
    low, high = scores["intervals"]["mcc"]
    detail = f"95 % interval {low:.3f} to {high:.3f}; accuracy {scores['accuracy']:.3f}"
    return Row("Default learner on kvasir-tables", scores["mcc"], "MCC", detail, at_least=0.76)


def _ga_boost(folder: Path, n_votes: int) -> Iterator[Row]:
    """Search with each seed; the seeds share ``n_votes`` votes, since a vote is the costly part."""
    recipe = get_recipe("default")
    train, test = (gi.load_dataset(folder / name) for name in ("train", "test"))
    extractor = gi.FeatureExtractor(recipe.descriptors, preprocess=recipe.preprocess, n_jobs=-1)
    X, X_test = extractor.fit_transform(train.paths), extractor.transform(test.paths)
    plain: list[dict[str, Any]] = []
    boosted: list[dict[str, Any]] = []
    for vote_seed in range(n_votes):
        vote = recipe.learner(vote_seed, -1).fit(X, train.labels, groups=train.groups)
        for seed in range(vote_seed, _SEEDS, n_votes):
            boost = gi.GABoostClassifier(_Refitted(vote), random_state=seed).fit(X, train.labels)
            for scores, model in ((plain, vote), (boosted, boost)):
                predicted = model.predict(X_test)
                scores.append(classification_metrics(test.labels, predicted, model.classes_))
    for metric, name, target in (("macro_f1", "macro F1", 0), ("mcc", "MCC", None)):
        before, after = (np.array([one[metric] for one in scores]) for scores in (plain, boosted))
        detail = (
            f"{before.mean():.3f} to {after.mean():.3f}; higher for {(after > before).sum()} of "
            f"{_SEEDS} seeds, on {n_votes} separately seeded vote(s)"
        )
        gain = float((after - before).mean())
        yield Row("GA-Boost minus argmax on capsule", gain, name, detail, at_least=target)
