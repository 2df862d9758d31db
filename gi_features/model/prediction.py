"""Stream a saved model's answers for images, videos and feature tables into a CSV file."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gi_features.errors import InputError
from gi_features.evaluate.answers import answer_cells, answer_header
from gi_features.evaluate.stages import Stages
from gi_features.extraction.plan import Plan
from gi_features.extraction.stream import FeatureStream
from gi_features.io.csv_output import write_csv
from gi_features.io.inputs import find_inputs
from gi_features.model.loading import SavedModel


def predict_to_csv(
    model: SavedModel,
    inputs: Sequence[Path],
    out: str | os.PathLike[str],
    stages: Stages,
    every: int = 1,
) -> list[str]:
    """Write a row for each image, video frame or table row; return what could not be used."""
    if len(inputs) == 1 and inputs[0].suffix.lower() == ".parquet":
        _predict_table(model, inputs[0], out)
        return []
    files = [str(file) for file in find_inputs(inputs)]
    stream = FeatureStream(image_plan(model), files, every, model.cache, model.n_jobs)
    leading = ["path", "frame", "seconds"] if stream.has_video else ["path"]

    def rows() -> Iterator[list[Any]]:
        for chunk in stream:
            probabilities = proba_from_plan_values(model, chunk.values)
            answers = answer_cells(model.decide(probabilities), probabilities, chunk.no_tissue)
            for *place, cells in zip(
                chunk.paths, chunk.frames, chunk.seconds, answers, strict=True
            ):
                yield [*place[: len(leading)], *cells]

    with stages("Predict", None if stream.has_video else len(files)) as stream.advance:
        write_csv(out, [*leading, *answer_header(model.classes_)], rows())
    return stream.failures


def image_plan(model: SavedModel) -> Plan:
    """Return how the model describes images, refusing one that takes only tables."""
    if model.plan is None:
        raise InputError(
            "this model takes only feature tables (.parquet), because it was trained on a table "
            "that does not say how its features were computed"
        )
    return model.plan


def proba_from_plan_values(model: SavedModel, values: np.ndarray) -> np.ndarray:
    """Give probabilities for rows that have all the columns of the model's plan."""
    places = {column: place for place, column in enumerate(image_plan(model).columns)}
    return model.proba_from_features(values[:, [places[column] for column in model.columns]])


def proba_from_table(model: SavedModel, table: Any, settings: Any, source: Path) -> np.ndarray:
    """Give probabilities for a feature table, unless its like-named columns mean something else."""
    if (expected := model.plan and model.plan.to_json()) and not (
        settings
        and settings["preprocess"] == expected["preprocess"]
        and all(entry in settings["descriptors"] for entry in expected["descriptors"])
    ):
        raise InputError(
            f"{source}: its features were not computed with the model's preprocessing and "
            "descriptor settings; give the images instead"
        )
    try:
        return model.predict_proba(table)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def _predict_table(model: SavedModel, source: Path, out: str | os.PathLike[str]) -> None:
    from gi_features.io.feature_tables import feature_columns, read_feature_table

    table, settings = read_feature_table(source)
    probabilities = proba_from_table(model, table[feature_columns(list(table))], settings, source)
    leading = [name for name in ("path", "frame", "seconds") if name in table]
    answers = answer_cells(model.decide(probabilities), probabilities, np.full(len(table), None))
    places = table[leading].astype(object).where(table[leading].notna(), None).to_numpy().tolist()
    rows = ([*place, *cells] for place, cells in zip(places, answers, strict=True))
    write_csv(out, [*leading, *answer_header(model.classes_)], rows)
