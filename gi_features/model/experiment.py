"""Train a recipe and score it on images that it has not seen."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from gi_features.evaluate.results import Predictions
from gi_features.evaluate.stages import Stages
from gi_features.io.datasets import Dataset
from gi_features.model.loading import SavedModel, load_model
from gi_features.model.options import Options
from gi_features.model.protocol import Protocol, make_protocol
from gi_features.model.scoring import predict_survey, report_model
from gi_features.model.survey import Survey
from gi_features.model.training import train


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
    out.mkdir(parents=True, exist_ok=True)
    # The model moves into place last, so that an interrupted run can simply be repeated.
    with options.with_cache() as options, TemporaryDirectory(prefix=".", dir=out) as scratch:
        model_file = Path(scratch) / "model.gi"
        protocol = make_protocol(data, options, stages, test_data=test_data, folds=folds)
        protocol.findings.notes[:0] = notes
        answers = []
        for training, test in protocol.rounds:
            model = _train_and_load(training, model_file, options, stages)
            answers.append(predict_survey(model, test, options, stages))
        if len(answers) > 1:
            answers = [_pool(protocol, answers)]
            model = _train_and_load(protocol.training, model_file, options, stages)
        metrics = report_model(model, answers[0], protocol.findings, out, stages)
        model_file.replace(out / "model.gi")
    return metrics


def _train_and_load(training: Survey, file: Path, options: Options, stages: Stages) -> SavedModel:
    """Train, save and load again, so that scores are those of the file that users get."""
    trained = train(training, options, stages)
    with stages("Save"):
        trained.save(file)
        return load_model(file, device=options.device)


def _pool(protocol: Protocol, folds: list[Predictions]) -> Predictions:
    """Join the folds' answers, and note each fold's scores."""
    keys = ("n_images", "accuracy", "macro_f1", "mcc")
    scores = [fold.metrics() for fold in folds]
    protocol.findings.details["folds"] = [{key: one[key] for key in keys} for one in scores]
    tested = Survey.join([test for _, test in protocol.rounds])
    classes = np.unique(protocol.truth)
    # A class that a fold's model never saw gets no probability there.
    probabilities = [fold.probabilities @ (fold.classes[:, None] == classes) for fold in folds]
    return Predictions(
        replace(tested.data, groups=tested.groups),
        classes,
        np.concatenate([fold.labels for fold in folds]),
        np.concatenate(probabilities),
        np.concatenate([fold.no_tissue for fold in folds]),
    )
