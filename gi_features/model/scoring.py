"""Score a saved model on labelled data."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gi_features.deep.device import device_name
from gi_features.evaluate.results import Findings, Predictions, write_results
from gi_features.evaluate.stages import Stages
from gi_features.extraction.engine import extract
from gi_features.extraction.plan import Plan
from gi_features.io.datasets import Dataset
from gi_features.model.attention import attention_sections
from gi_features.model.loading import SavedModel
from gi_features.model.options import Options
from gi_features.model.prediction import image_plan, proba_from_plan_values, proba_from_table
from gi_features.model.speed import classifier_rate, frames_per_second
from gi_features.model.survey import Survey, survey


def evaluate_model(model: SavedModel, data: Dataset, out: Path, stages: Stages) -> dict[str, Any]:
    """Score a model, write the output folder, and return the contents of ``metrics.json``."""
    plan = image_plan(model) if data.features is None else Plan((), {})
    with Options(cache=model.cache, n_jobs=model.n_jobs).with_cache() as options:
        (usable,) = survey([data], plan, options, stages)
        predictions = predict_survey(model, usable, options, stages)
    findings = Findings(failures=usable.failures)
    seen = np.isin(usable.keys, _info(model).get("training_keys", []))
    findings.details["split"] = {
        "method": "given data",
        "data": str(data.source),
        "test_images": len(seen),
        "seen_in_training": int(seen.sum()),
    }
    if seen.any():
        findings.notes.append(
            f"{seen.sum():,} of these {len(seen):,} images are in the model's training data, so "
            "the scores are too good. Evaluate on images that it has not seen."
        )
    return report_model(model, predictions, findings, out, stages)


def predict_survey(
    model: SavedModel, usable: Survey, options: Options, stages: Stages
) -> Predictions:
    """Answer for every row."""
    data = replace(usable.data, groups=usable.groups)
    with stages("Score", len(data)) as advance:
        if data.features is not None:
            probabilities = proba_from_table(model, data.features, data.settings, data.source)
            no_tissue = np.full(len(data), None)
        else:
            described = extract(
                image_plan(model),
                data.paths.tolist(),
                cache=options.cache,
                n_jobs=options.n_jobs,
                advance=advance,
            )
            described.raise_failures()
            probabilities = proba_from_plan_values(model, described.values)
            no_tissue = described.no_tissue
    return Predictions(data, model.classes_, model.decide(probabilities), probabilities, no_tissue)


def report_model(
    model: SavedModel, predictions: Predictions, findings: Findings, out: Path, stages: Stages
) -> dict[str, Any]:
    """Add the model's speed and settings to the findings, and write the output folder."""
    data, info = predictions.data, _info(model)
    with stages("Measure speed"):
        fps = frames_per_second(model, data.paths) if data.features is None else None
        findings.details |= {"fps": fps, "classifier_fps": classifier_rate(model)}
    if fps and (backbones := image_plan(model).backbones):
        findings.details["device"] = device = device_name(next(iter(backbones.values())).device)
        if device != "CPU":
            findings.notes.append(f"The frame rate is that of one thread with one {device}.")
        with stages("Draw Grad-CAM"):
            findings.sections += attention_sections(model, predictions)
    classes = model.classes_.astype(str).tolist()
    thresholds = model.thresholds_
    findings.details |= {
        key: info[key] for key in ("recipe", "seed", "fine_tuning") if key in info
    } | {
        "descriptors": list(dict.fromkeys(column.partition("__")[0] for column in model.columns)),
        "thresholds": None
        if thresholds is None
        else dict(zip(classes, thresholds.tolist(), strict=True)),
        "seconds": stages.seconds,
    }
    if unknown := sorted(set(data.labels.tolist()) - set(classes)):
        findings.notes.append(
            f"The model never learnt {', '.join(unknown)}; those images count as wrong."
        )
    if untested := sorted(set(classes) - set(data.labels.tolist())):
        findings.notes.append(f"No image of {', '.join(untested)} was scored.")
    if info.get("min_recall"):
        _add_recall_reached(findings, predictions, *info["min_recall"])
    return write_results(out, predictions.by_path(), findings)


def _add_recall_reached(
    findings: Findings, predictions: Predictions, label: str, floor: float
) -> None:
    answers = predictions.labels[predictions.data.labels == label]
    if len(answers):
        reached = float(np.mean(answers == label))
        findings.details["min_recall"] = {"class": label, "floor": floor, "reached": reached}
        findings.notes.append(
            f"The thresholds were tuned for a recall of {floor:g} on {label}; "
            f"on the {len(answers):,} scored images of that class it is {reached:.3f}."
        )


def _info(model: SavedModel) -> dict[str, Any]:
    return model.info if isinstance(model.info, dict) else {}
