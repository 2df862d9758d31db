"""The feature tables that a recipe trains on and answers for."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from gi_features.deep.descriptors import Bagged
from gi_features.errors import InputError
from gi_features.evaluate.stages import Stages
from gi_features.extraction.engine import extract
from gi_features.extraction.learning import fit_plan
from gi_features.extraction.plan import Plan, label_of, unique_labels
from gi_features.io.datasets import Dataset
from gi_features.model.options import Options
from gi_features.model.recipes import get_recipe
from gi_features.model.survey import Survey
from gi_features.model.tuning import Rows, label_to_tune, tune
from gi_features.preprocess.augment import balance
from gi_features.preprocess.field_of_view import FieldOfView

# Further candidates when a frame rate may rule out the recipe's own descriptors.
_CHEAP_DESCRIPTORS = ("color_moments", "hsv_histogram", "lbp")


@dataclass
class TrainingTable:
    """Rows to learn from, and how to compute their columns from images, if that is known."""

    features: pd.DataFrame
    labels: np.ndarray
    groups: np.ndarray
    plan: Plan | None
    info: dict[str, Any] = field(default_factory=dict)


def recipe_plan(options: Options, data: Dataset) -> Plan:
    """Return what to compute before any network is trained; for a feature table, nothing."""
    recipe = get_recipe(options.recipe)
    if data.features is not None:
        if options.fine_tune or recipe.bags:
            raise InputError(f"{data.source}: fine-tuning needs images, not a feature table")
        return Plan((), {})
    plan = options.plan()
    tuned = label_to_tune(plan, options)
    if options.min_fps and not options.features:
        cheap = [name for name in _CHEAP_DESCRIPTORS if name not in plan.descriptors]
        plan = recipe.plan([*plan.descriptors.values(), *cheap])
    return plan.subset(set(plan.descriptors) - {tuned})


def training_table(usable: Survey, options: Options, stages: Stages) -> TrainingTable:
    """Describe these rows, and copies if the recipe augments, with descriptors fitted on them."""
    data, labels, groups = usable.data, usable.data.labels, usable.groups
    if data.features is not None:
        features = _chosen_columns(data, options)
        return TrainingTable(features, labels, groups, _table_plan(data, list(features)))
    plan = fit_plan(recipe_plan(options, data), data.paths.tolist(), options.n_jobs)
    images, recipe = data.paths.tolist(), get_recipe(options.recipe)
    if recipe.augment:
        before = [step for step in plan.steps if isinstance(step, FieldOfView)]
        images, labels, groups, _ = balance(
            images, labels, groups, seed=options.seed, before=before
        )
    table = TrainingTable(describe_all(plan, images, options, stages), labels, groups, plan)
    if label := label_to_tune(whole := options.plan(), options):
        tuned = tune(whole, label, Rows(images, labels, groups, len(data)), options, stages)
        label = Bagged.name if recipe.bags else label
        table.plan = Plan(plan.steps, plan.descriptors | {label: tuned.descriptor})
        values = np.hstack([table.features.to_numpy(np.float32), tuned.values])
        table.features = pd.DataFrame(values, columns=table.plan.columns, copy=False)
        table.info = {"fine_tuning": tuned.info}
    return table


def describe_all(
    plan: Plan, images: Sequence[Any], options: Options, stages: Stages
) -> pd.DataFrame:
    """Describe images that are known to be usable."""
    with stages("Gather features", len(images)) as advance:
        described = extract(
            plan, images, cache=options.cache, n_jobs=options.n_jobs, advance=advance
        )
    described.raise_failures()
    return pd.DataFrame(described.values, columns=plan.columns, copy=False)


def descriptor_labels(features: pd.DataFrame) -> pd.Index:
    """Give the descriptor of each column."""
    return pd.Index([column.partition("__")[0] for column in features])


def _chosen_columns(data: Dataset, options: Options) -> pd.DataFrame:
    features: pd.DataFrame = data.features
    if not options.features:
        return features
    wanted = unique_labels([label_of(choice) for choice in options.features])
    labels = descriptor_labels(features)
    if absent := [label for label in wanted if label not in labels]:
        raise InputError(
            f"{data.source}: no {absent[0]} columns; it has {', '.join(labels.unique())}"
        )
    return features.loc[:, labels.isin(wanted)]


def _table_plan(data: Dataset, columns: list[str]) -> Plan | None:
    """Return how to compute exactly these columns of a feature table, if its settings tell."""
    if data.settings is None:
        return None
    try:
        plan = Plan.from_json(data.settings).subset(columns)
    except InputError as error:
        warnings.warn(f"{data.source}: the model will take only tables: {error}", stacklevel=1)
        return None
    return plan if set(columns) <= set(plan.columns) and not plan.states() else None
