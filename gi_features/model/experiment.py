"""Train a recipe and score it on images that it has not seen."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from gi_features.errors import InputError
from gi_features.evaluate.results import Findings, Predictions
from gi_features.evaluate.stages import Stages
from gi_features.io.datasets import Dataset
from gi_features.model.loading import SavedModel, load_model
from gi_features.model.options import Options
from gi_features.model.scoring import predict_survey, report_model
from gi_features.model.survey import Survey, survey
from gi_features.model.training import check_trainable, recipe_plan, train
from gi_features.validation.splits import Split, grouped_folds, holdout_split

TEST_SHARE = 0.25


def run_experiment(
    data: Dataset,
    out: Path,
    options: Options | None = None,
    *,
    test_data: Dataset | None = None,
    folds: int | Sequence[int] | np.ndarray | None = None,
    stages: Stages | None = None,
    notes: Sequence[str] = (),
) -> dict[str, Any]:
    """Write ``model.gi``, ``metrics.json``, ``predictions.csv`` and ``report.html`` into ``out``.

    Parameters
    ----------
    data : Dataset
        Without ``test_data`` or ``folds``, a quarter is held out for scoring.
    out : Path
    options : Options, optional
    test_data : Dataset, optional
        The images to score. Their copies and near-copies are left out of training.
    folds : int or array-like of int, optional
        Cross-validate with this many grouped folds, or with the given fold of each row. The saved
        model is then trained on all rows.
    stages : Stages, optional
    notes : list of str
        Shown at the top of the report.

    Returns
    -------
    dict
        The contents of ``metrics.json``.
    """
    options, stages = options or Options(), stages or Stages()
    check_trainable(data, options)
    datasets = [data] if test_data is None else [data, _same_kind(test_data, data)]
    out.mkdir(parents=True, exist_ok=True)
    # The model moves into place last, so that an interrupted run can simply be repeated.
    with options.with_cache() as options, TemporaryDirectory(prefix=".", dir=out) as scratch:
        model_file = Path(scratch) / "model.gi"
        surveys = survey(datasets, recipe_plan(options, data), options, stages)
        findings = Findings(notes=[*notes], failures=[f for one in surveys for f in one.failures])
        if folds is None:
            method, training, test = _sides(surveys, options.seed, findings)
            model = train_and_load(training, model_file, options, stages)
            predictions = predict_survey(model, test, options, stages)
        else:
            training = surveys[0]
            splits = make_folds(training, data, folds, options.seed)
            predictions = _cross_validate(training, splits, model_file, options, stages, findings)
            model = train_and_load(training, model_file, options, stages)
            method = f"cross-validation, {len(splits)} folds"
        findings.details["split"] = {
            "method": method,
            "data": [str(one.source) for one in datasets],
            "train_images": len(training.data),
            "test_images": len(predictions.data),
        }
        metrics = report_model(model, predictions, findings, out, stages)
        model_file.replace(out / "model.gi")
    return metrics


def train_and_load(training: Survey, file: Path, options: Options, stages: Stages) -> SavedModel:
    """Train, save and load again, so that scores are those of the file that users get."""
    trained = train(training, options, stages)
    with stages("Save"):
        trained.save(file)
        return load_model(file)


def make_folds(usable: Survey, data: Dataset, folds: Any, seed: int) -> list[Split]:
    """Make grouped folds, or follow the given fold of each row of ``data``."""
    if np.ndim(folds) == 0:
        return grouped_folds(usable.data.labels, usable.groups, folds, seed)
    fold_of_path = dict(zip(data.paths, folds, strict=True))
    given = np.array([fold_of_path[path] for path in usable.data.paths])
    return [(np.flatnonzero(given != k), np.flatnonzero(given == k)) for k in np.unique(given)]


def without_leaks(training: Survey, test: Survey, findings: Findings) -> Survey:
    """Leave out of training every copy or near-copy of a test image."""
    leaked = np.isin(training.families, test.families)
    if leaked.all():
        raise InputError(
            f"{test.data.source}: every training image is a copy or near-copy of a test image"
        )
    if leaked.any():
        findings.notes.append(
            f"{leaked.sum():,} training images were left out, because they are copies or "
            "near-copies of test images. `gi-features audit` shows them."
        )
    training = training.subset(np.flatnonzero(~leaked))
    # Two tables may number their groups independently, so a shared name proves nothing.
    if len(shared := np.intersect1d(training.data.groups, test.data.groups)):
        findings.notes.append(
            f"{len(shared):,} group names, such as {shared[0]}, occur in both the training and the "
            "test data. If they mean the same patients or videos, the scores are too good."
        )
    return training


def _same_kind(test_data: Dataset, data: Dataset) -> Dataset:
    if (data.features is None) != (test_data.features is None):
        raise InputError(
            f"{data.source} and {test_data.source} must both be images or both be feature tables"
        )
    return test_data


def _sides(surveys: list[Survey], seed: int, findings: Findings) -> tuple[str, Survey, Survey]:
    if len(surveys) == 2:
        return "given test data", without_leaks(surveys[0], surveys[1], findings), surveys[1]
    (usable,) = surveys
    train_rows, test_rows = holdout_split(usable.data.labels, usable.groups, TEST_SHARE, seed)
    return (
        "stratified hold-out of whole groups",
        usable.subset(train_rows),
        usable.subset(test_rows),
    )


def _cross_validate(
    usable: Survey,
    splits: list[Split],
    model_file: Path,
    options: Options,
    stages: Stages,
    findings: Findings,
) -> Predictions:
    """Pool the answers of a whole recipe trained once for each fold."""
    data, classes = replace(usable.data, groups=usable.groups), np.unique(usable.data.labels)
    probabilities = np.zeros((len(data), len(classes)))
    pooled = Predictions(data, classes, data.labels.copy(), probabilities, np.full(len(data), None))
    findings.details["folds"] = []
    for train_rows, test_rows in splits:
        test = usable.subset(test_rows)
        training = without_leaks(usable.subset(train_rows), test, findings)
        model = train_and_load(training, model_file, options, stages)
        fold = predict_survey(model, test, options, stages)
        probabilities[np.ix_(test_rows, np.searchsorted(classes, fold.classes))] = (
            fold.probabilities
        )
        pooled.labels[test_rows], pooled.no_tissue[test_rows] = fold.labels, fold.no_tissue
        scores = fold.metrics(options.seed)
        findings.details["folds"].append(
            {k: scores[k] for k in ("n_images", "accuracy", "macro_f1", "mcc")}
        )
    return pooled
