"""Stream a saved model's answers for images, videos and feature tables into a CSV file."""

import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from gi_features.errors import InputError
from gi_features.evaluate.answers import answer_cells, answer_header
from gi_features.evaluate.stages import Stages
from gi_features.extraction.stream import Chunk, FeatureStream
from gi_features.io.csv_output import write_csv
from gi_features.io.inputs import find_inputs
from gi_features.model.loading import SavedModel
from gi_features.model.streaming import Answer, image_plan, plan_classifier
from gi_features.model.video_outputs import VideoOptions, VideoOutputs, check_options


def predict_to_csv(
    model: SavedModel,
    inputs: Sequence[Path],
    out: str | os.PathLike[str],
    stages: Stages,
    options: VideoOptions | None = None,
) -> list[str]:
    """Write a row for each image, video frame or table row; return what could not be used."""
    options = options or VideoOptions()
    if len(inputs) == 1 and inputs[0].suffix.lower() == ".parquet":
        check_options(options, model, has_video=False)
        _predict_table(model, inputs[0], out)
        return []
    files = [str(file) for file in find_inputs(inputs)]
    outputs = VideoOutputs(model, files, Path(out), options)
    stream = FeatureStream(image_plan(model), files, options.every, model.cache, model.n_jobs)
    leading = ["path", "frame", "seconds"] if stream.has_video else ["path"]

    def rows() -> Generator[list[Any]]:
        for video, chunks in groupby(stream, lambda one: one.video):
            if video is None:
                yield from _image_rows(model, chunks, padding=[None] * (len(leading) - 1))
                continue
            with closing(outputs.follow(video, _frame_answers(model, chunks))) as answers:
                for one in answers:
                    parts = (
                        np.array([part]) for part in (one.label, one.probabilities, one.no_tissue)
                    )
                    yield [video, one.frame, one.seconds, *next(answer_cells(*parts))]

    with (
        stages("Predict", None if stream.has_video else len(files)) as stream.advance,
        closing(rows()) as lines,
    ):
        write_csv(out, [*leading, *answer_header(model.classes_)], lines)
    outputs.finish()
    return stream.failures


def _image_rows(
    model: SavedModel, chunks: Iterable[Chunk], padding: list[None]
) -> Iterator[list[Any]]:
    for chunk in chunks:
        probabilities = proba_from_plan_values(model, chunk.values)
        answers = answer_cells(model.decide(probabilities), probabilities, chunk.no_tissue)
        yield from (
            [path, *padding, *cells] for path, cells in zip(chunk.paths, answers, strict=True)
        )


def _frame_answers(model: SavedModel, chunks: Iterable[Chunk]) -> Iterator[Answer]:
    for chunk in chunks:
        probabilities = proba_from_plan_values(model, chunk.values)
        labels, flags = model.decide(probabilities).tolist(), chunk.no_tissue.tolist()
        yield from map(
            Answer, chunk.frames, chunk.seconds, labels, probabilities, flags, strict=True
        )


def proba_from_plan_values(model: SavedModel, values: np.ndarray) -> np.ndarray:
    """Give probabilities for rows that have all the columns of the model's plan."""
    return plan_classifier(model)(values)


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
