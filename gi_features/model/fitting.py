"""Fit a recipe's estimators on a feature table."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline

import gi_features as gi
from gi_features.evaluate.stages import Stages
from gi_features.extraction.plan import Plan
from gi_features.io.datasets import Dataset
from gi_features.model.options import Options
from gi_features.model.recipes import get_recipe
from gi_features.model.tables import TrainingTable, describe_all
from gi_features.validation.routing import fit_clone


@dataclass
class Trained:
    """Estimators fitted on a feature table, and how its columns are computed from images."""

    steps: list[Any]
    columns: list[str]
    plan: Plan | None
    info: dict[str, Any]

    def predict(self, data: Dataset, options: Options) -> np.ndarray:
        """Label every row, without going through a model file."""
        features: Any = data.features
        if features is None and self.plan is not None:
            features = describe_all(self.plan, data.paths.tolist(), options, Stages())
        return make_pipeline(*self.steps).predict(features[self.columns])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file."""
        extractor = [] if self.plan is None else [gi.FeatureExtractor.from_plan(self.plan)]
        gi.save_model(make_pipeline(*extractor, *self.steps), path, info=self.info)


def fit_table(table: TrainingTable, options: Options, stages: Stages) -> Trained:
    """Select columns if asked to, then fit the recipe's classifier."""
    features, steps = table.features, []
    if options.select:
        with stages("Select features"):
            selector = gi.GAFeatureSelector(random_state=options.seed, n_jobs=options.n_jobs)
            selector.set_output(transform="pandas").fit(features, table.labels, groups=table.groups)
            features, steps = selector.transform(features), [selector]
    with stages("Learn and tune thresholds"):
        steps.append(fit_clone(make_classifier(options), features, table.labels, table.groups))
    info = {
        "recipe": options.recipe if isinstance(options.recipe, str) else "custom",
        "seed": options.seed,
        "min_recall": options.min_recall,
        "typical_values": table.features.mean().astype(float).to_dict(),
    }
    return Trained(steps, list(table.features), table.plan, info | table.info)


def make_classifier(options: Options) -> Any:
    """Return the recipe's learner, under GA-Boost if there are thresholds to tune."""
    recipe = get_recipe(options.recipe)
    learner = recipe.learner(options.seed, options.n_jobs)
    if not (recipe.thresholds or options.min_recall):
        return learner
    floor = None if options.min_recall is None else dict([options.min_recall])
    return gi.GABoostClassifier(
        learner,
        scoring=recipe.thresholds or "macro_f1",
        min_recall=floor,
        n_jobs=options.n_jobs,
        random_state=options.seed,
    )
