"""Train a recipe on a data set and save it."""

import os
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline

import gi_features as gi
from gi_features.errors import InputError
from gi_features.evaluate.results import Findings
from gi_features.evaluate.stages import Stages
from gi_features.extraction.engine import extract, fit_plan
from gi_features.extraction.plan import Plan, unique_labels
from gi_features.io.datasets import Dataset
from gi_features.model.options import Options
from gi_features.model.recipes import get_recipe
from gi_features.model.survey import Survey, survey
from gi_features.validation.routing import fit_clone


@dataclass
class Trained:
    """A pipeline fitted on a feature table, with how that table is computed from images."""

    pipeline: Pipeline
    plan: Plan | None
    info: dict[str, Any]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file."""
        steps = [step for _, step in self.pipeline.steps]
        if self.plan is not None:
            steps.insert(0, gi.FeatureExtractor.from_plan(self.plan))
        gi.save_model(make_pipeline(*steps), path, info=self.info)


def train_and_save(
    data: Dataset, path: str | os.PathLike[str], options: Options, stages: Stages
) -> Findings:
    """Train on every usable row, and write the model file."""
    check_trainable(data, options)
    with options.with_cache() as options:
        (usable,) = survey([data], recipe_plan(options, data), options, stages)
        trained = train(usable, options, stages)
    with stages("Save"):
        trained.save(path)
    return Findings(trained.info, failures=usable.failures)


def train(usable: Survey, options: Options, stages: Stages) -> Trained:
    """Fit descriptors, selection, the learner and its thresholds on these rows alone."""
    data, groups = usable.data, usable.groups
    check_trainable(data, options)
    plan, table = _training_table(data, options, stages)
    steps = []
    if options.select:
        with stages("Select features"):
            selector = gi.GAFeatureSelector(random_state=options.seed, n_jobs=options.n_jobs)
            steps.append(
                selector.set_output(transform="pandas").fit(table, data.labels, groups=groups)
            )
            table = selector.transform(table)
    with stages("Learn and tune thresholds"):
        steps.append(fit_clone(make_classifier(options), table, data.labels, groups))
    info = {
        "recipe": options.recipe if isinstance(options.recipe, str) else "custom",
        "seed": options.seed,
        "min_recall": options.min_recall,
        "training_keys": usable.keys.tolist(),
    }
    return Trained(make_pipeline(*steps), plan, info)


def make_classifier(options: Options) -> Any:
    """Return the recipe's learner under GA-Boost."""
    learner = get_recipe(options.recipe).learner(options.seed, options.n_jobs)
    floor = None if options.min_recall is None else dict([options.min_recall])
    return gi.GABoostClassifier(learner, min_recall=floor, random_state=options.seed)


def recipe_plan(options: Options, data: Dataset) -> Plan:
    """Return what to compute from the images; for a feature table, nothing."""
    if data.features is not None:
        return Plan((), {})
    return get_recipe(options.recipe).plan(options.features)


def check_trainable(data: Dataset, options: Options) -> None:
    """Refuse, before any long work, a data set that the options cannot be applied to."""
    classes = np.unique(data.labels).tolist()
    if len(classes) < 2:
        raise InputError(f"{data.source}: training needs two classes, but has only {classes}")
    if options.min_recall and options.min_recall[0] not in classes:
        raise InputError(
            f"{data.source}: there is no class {options.min_recall[0]!r} to set a recall for; "
            f"the classes are {', '.join(classes)}"
        )
    if options.min_fps and data.features is not None:
        raise InputError(f"{data.source}: a least frame rate needs images to time, not a table")


def _training_table(
    data: Dataset, options: Options, stages: Stages
) -> tuple[Plan | None, pd.DataFrame]:
    if data.features is not None:
        table = _chosen_columns(data, options)
        return table_plan(data, list(table.columns)), table
    with stages("Gather features", len(data)) as advance:
        plan = fit_plan(recipe_plan(options, data), data.paths, options.n_jobs)
        described = extract(
            plan, data.paths, cache=options.cache, n_jobs=options.n_jobs, advance=advance
        )
    described.raise_failures()
    return plan, pd.DataFrame(described.values, columns=plan.columns, copy=False)


def _chosen_columns(data: Dataset, options: Options) -> pd.DataFrame:
    table: pd.DataFrame = data.features
    if not options.features:
        return table
    wanted = unique_labels([getattr(choice, "name", str(choice)) for choice in options.features])
    labels = table.columns.str.partition("__").get_level_values(0)
    if absent := [label for label in wanted if label not in labels]:
        raise InputError(
            f"{data.source}: no {absent[0]} columns; it has {', '.join(labels.unique())}"
        )
    return table.loc[:, labels.isin(wanted)]


def table_plan(data: Dataset, columns: list[str]) -> Plan | None:
    """Return how to compute exactly these columns of a feature table, if its settings tell."""
    if data.settings is None:
        return None
    try:
        plan = Plan.from_json(data.settings).subset(columns)
    except InputError as error:
        warnings.warn(
            f"{data.source}: the model will take only tables, since {error}", stacklevel=1
        )
        return None
    return plan if plan.columns == columns and not plan.states() else None
