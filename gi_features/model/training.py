"""Train a recipe on a data set and save it."""

import os

import numpy as np

from gi_features.errors import InputError
from gi_features.evaluate.results import Findings
from gi_features.evaluate.stages import Stages
from gi_features.io.datasets import Dataset
from gi_features.model.fitting import Trained, fit_table
from gi_features.model.frame_rate import fit_for_rate
from gi_features.model.options import Options
from gi_features.model.survey import Survey, survey
from gi_features.model.tables import recipe_plan, training_table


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
    findings = Findings(notes=[*usable.notes], failures=usable.failures)
    if rate := trained.info.get("min_fps"):
        choices = ", ".join([*rate["descriptors"], *rate["shortcuts"]])
        findings.notes.append(
            f"With {choices} it labels {rate['measured']:,.0f} files a second on one thread of "
            "this machine."
        )
    return findings


def train(usable: Survey, options: Options, stages: Stages) -> Trained:
    """Fit descriptors, selection, the learner and its thresholds on these rows alone."""
    check_trainable(usable.data, options)
    if not usable.groups.any():
        raise InputError(
            f"{usable.data.source}: all {len(usable.data):,} training images are one group (by "
            "their group column, or as near-duplicates), but training checks itself on groups "
            "that it has not seen; give images of two or more groups"
        )
    if options.min_fps is None:
        trained = fit_table(training_table(usable, options, stages), options, stages)
    else:
        trained = fit_for_rate(usable, options.min_fps, options, stages)
    trained.info["training_keys"] = usable.keys.tolist()
    return trained


def answer_rounds(rounds: list[tuple[Survey, Survey]], options: Options) -> np.ndarray:
    """Train on each round's training rows, and join the labels given to its test rows."""
    return np.concatenate(
        [
            train(training, options, Stages()).predict(test.data, options)
            for training, test in rounds
        ]
    )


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
