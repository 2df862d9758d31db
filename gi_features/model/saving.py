"""Write a fitted model as one file that holds no code."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, NuSVC

from gi_features import __version__
from gi_features.errors import InputError
from gi_features.extraction.extractor import FeatureExtractor
from gi_features.extraction.plan import Plan
from gi_features.io.atomic import atomic_path
from gi_features.model.archive import Archive
from gi_features.model.export.convert import export
from gi_features.model.export.dispatch import steps_of, thresholds_of
from gi_features.model.export.graph import require_fitted, unsupported
from gi_features.model.loading import SavedModel
from gi_features.model.network_files import add_networks
from gi_features.preprocess.step import Step

_NOT_ARGMAX = (SVC, NuSVC)
_TOLERANCE = 1e-4
# Rounding may put a few probe rows on the other side of a split or a tie.
_LEAST_SHARE_EQUAL = 0.95


def save_model(
    model: Any,
    path: str | os.PathLike[str],
    *,
    table_settings: Mapping[str, Any] | None = None,
    info: Any = None,
) -> None:
    """Save a fitted model for ``load_model``, once its answers on probe rows are checked.

    Parameters
    ----------
    model : estimator
        A pipeline of preprocessing steps, a ``FeatureExtractor``, transformers and a classifier;
        or a classifier or pipeline that was fitted on a feature table.
    path : path
        Left as it was if the model is refused.
    table_settings : dict, optional
        The settings from the metadata of the table that the model was fitted on. With them the
        saved model takes images too.
    info : JSON value, optional
        Kept in the header, and given back as ``SavedModel.info``.

    Raises
    ------
    InputError
        If a part of the model cannot be saved; the message names it.
    """
    try:
        packed = _pack(model, table_settings, info)
    except InputError as error:
        raise InputError(f"cannot save the model: {error}") from error
    with atomic_path(path) as temporary:
        temporary.write_bytes(packed)


def _pack(model: Any, table_settings: Mapping[str, Any] | None, info: Any) -> bytes:
    plan, steps = _split_off_plan(steps_of(model))
    if plan is None and table_settings is not None:
        plan = Plan.from_json(table_settings)
    if not steps:
        raise InputError("it must end with a classifier")
    require_fitted(steps[-1])
    thresholds = thresholds_of(model)
    if thresholds is None and isinstance(steps[-1], _NOT_ARGMAX):
        reason = "it does not predict its most probable class; wrap it in CalibratedClassifierCV"
        raise unsupported(steps[-1], reason)
    names, named = _input_names(steps[0], plan)
    exported = export(steps, len(names))
    columns = [names[place] for place in exported.places]
    plan = plan and plan.subset(columns)
    if plan and not set(columns) <= set(plan.columns):
        unknown = min(set(columns) - set(plan.columns))
        raise InputError(f"table_settings do not say how to compute the column {unknown}")
    classes = np.asarray(model.classes_)
    header = {
        "written_by": __version__,
        "classes": _plain(classes, "its class labels"),
        "class_type": classes.dtype.str,
        "thresholds": _plain(thresholds, "its thresholds"),
        "plan": plan and plan.to_json(),
        "columns": columns,
        "table": {"width": len(names), "places": exported.places.tolist(), "named": named},
        "info": _plain(info, "info"),
    }
    archive = Archive(header, exported.graph, plan.states() if plan else {})
    if plan:
        add_networks(archive, plan)
    saved = SavedModel(packed := archive.pack())
    if plan and saved.plan:
        _check_rebuilt(plan, saved.plan)
    _verify(saved, steps, exported.probes, names)
    return packed


def _split_off_plan(steps: list[Any]) -> tuple[Plan | None, list[Any]]:
    """Separate the steps that work on images from those that work on features."""
    count = next((i for i, step in enumerate(steps) if not isinstance(step, Step)), len(steps))
    if count < len(steps) and type(steps[count]) is FeatureExtractor:
        plan = getattr(steps[count], "plan_", None) or steps[count].make_plan()
        return Plan((*steps[:count], *plan.steps), plan.descriptors), steps[count + 1 :]
    parts = [part for step in steps for part in getattr(step, "get_params", dict)().values()]
    if any(isinstance(part, FeatureExtractor | Step) for part in (*steps, *parts)):
        raise unsupported(
            steps[min(count, len(steps) - 1)],
            "a model of images is a pipeline of preprocessing steps, one FeatureExtractor, and "
            "then the other estimators",
        )
    return None, steps


def _check_rebuilt(plan: Plan, rebuilt: Plan) -> None:
    """Refuse a subclass that would come back as the class whose name it inherits."""
    given, loaded = ([*one.steps, *one.descriptors.values()] for one in (plan, rebuilt))
    for operation, namesake in zip(given, loaded, strict=True):
        if type(operation) is not type(namesake):
            reason = f"a file stores only the name {operation.name!r}, which another class has"
            raise unsupported(operation, reason)


def _input_names(first: Any, plan: Plan | None) -> tuple[list[str], bool]:
    """Name the columns that the first step was fitted on, and say if the names are real."""
    if hasattr(first, "feature_names_in_"):
        return [str(name) for name in first.feature_names_in_], True
    if not hasattr(first, "n_features_in_"):
        raise InputError(f"{type(first).__name__} does not say how many features it was fitted on")
    if plan is None:
        return [f"x{place}" for place in range(first.n_features_in_)], False
    if first.n_features_in_ != len(plan.columns):
        raise InputError(
            f"{type(first).__name__} was fitted on {first.n_features_in_} unnamed columns, but "
            f"the descriptors give {len(plan.columns)}; fit it on a DataFrame"
        )
    return plan.columns, True


def _plain(value: Any, what: str) -> Any:
    def convert(item: Any) -> Any:
        if isinstance(item, np.ndarray | np.generic):
            return item.tolist()
        raise TypeError(f"it holds a {type(item).__name__}")

    try:
        return json.loads(json.dumps(value, default=convert))
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be plain JSON values: {error}") from error


def _verify(saved: SavedModel, steps: list[Any], probes: np.ndarray, names: list[str]) -> None:
    """Refuse a saved model that does not answer as the estimator does."""
    described = " > ".join(type(step).__name__ for step in steps)
    for dtype in (np.float32, np.float64):
        try:
            equal = _agree(saved, steps, probes.astype(dtype), names)
        except ValueError:  # some steps, such as a square root, take no negative values
            try:
                equal = _agree(saved, steps, np.abs(probes).astype(dtype), names)
            except ValueError as error:
                raise InputError(f"{described} cannot be checked on probe rows: {error}") from error
        if equal.mean() < _LEAST_SHARE_EQUAL:
            raise InputError(
                f"{described} would give other answers once saved ({np.sum(~equal)} of "
                f"{len(equal)} probe rows differ); use other settings or another estimator"
            )


def _agree(saved: SavedModel, steps: list[Any], rows: np.ndarray, names: list[str]) -> np.ndarray:
    estimator = Pipeline([(str(place), step) for place, step in enumerate(steps)])
    probabilities = saved.predict_proba(rows)
    table = pd.DataFrame(rows, columns=names) if hasattr(steps[0], "feature_names_in_") else rows
    with np.errstate(all="ignore"):
        if hasattr(estimator, "predict_proba"):
            return np.abs(probabilities - estimator.predict_proba(table)).max(axis=1) <= _TOLERANCE
        return estimator.classes_[probabilities.argmax(axis=1)] == estimator.predict(table)
