"""A model's answers for a sequence of frames, as they come and smoothed over time."""

import math
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from gi_features.errors import InputError
from gi_features.extraction.engine import extract
from gi_features.extraction.plan import Plan
from gi_features.extraction.rows import Extraction
from gi_features.extraction.sources import is_single_image
from gi_features.io.inputs import is_video
from gi_features.model.loading import SavedModel
from gi_features.model.smoothing import Smoother

_LEAST_TISSUE_SHARE = 1e-6


@dataclass(frozen=True, eq=False)
class Answer:
    """What a model says of one frame.

    Attributes
    ----------
    frame : int
        Its number, from 0.
    seconds : float
        Its time.
    label : object
        One of the model's ``classes_``.
    probabilities : ndarray
        In the order of ``classes_``.
    no_tissue : bool
        Whether no field of view was found, which makes the label meaningless.
    """

    frame: int
    seconds: float
    label: Any
    probabilities: np.ndarray
    no_tissue: bool


def image_plan(model: SavedModel) -> Plan:
    """Return how the model describes images, refusing one that takes only tables."""
    if model.plan is None:
        raise InputError(
            "this model takes only feature tables (.parquet), because it was trained on a table "
            "that does not say how its features were computed"
        )
    return model.plan


def plan_classifier(model: SavedModel) -> Callable[[np.ndarray], np.ndarray]:
    """Make a function from rows with all the columns of the model's plan to probabilities."""
    places = {column: place for place, column in enumerate(image_plan(model).columns)}
    used = np.array([places[column] for column in model.columns])
    return lambda values: model.proba_from_features(values[:, used])


def describe_one(plan: Plan, image: Any) -> Extraction:
    """Describe one image on this thread, raising the bare cause if it cannot be used."""
    described = extract(plan, [image], n_jobs=1)
    if described.failures:
        raise InputError(described.failures[0].removeprefix("image 0: "))
    return described


def stream_answers(
    model: SavedModel, frames: Any, smooth: float = 0.0, fps: float | None = None
) -> Iterator[Answer]:
    """Check the arguments of ``SavedModel.stream`` now, and answer lazily."""
    if fps is not None and not 0 < fps < math.inf:
        raise InputError(f"fps must be above 0, not {fps}")
    if isinstance(frames, str | os.PathLike) and is_video(frames):
        from gi_features.io.video import read_frames

        frames = read_frames(frames)
    elif is_single_image(frames):
        raise InputError("stream takes many frames or a video file; put a single image in a list")
    plan, classify, smoother = image_plan(model), plan_classifier(model), Smoother(smooth)

    def answers() -> Iterator[Answer]:
        for number, seconds, image in _timed(frames, fps):
            try:
                described = describe_one(plan, image)
            except InputError as error:
                raise InputError(f"frame {number}: {error}") from error
            rows = classify(described.values)
            label = model.decide(rows).tolist()[0]
            answer = Answer(number, seconds, label, rows[0], bool(described.no_tissue[0]))
            yield _with_mean(model, answer, smoother(_row(answer), seconds)) if smooth else answer

    return answers()


def smooth_centred(
    model: SavedModel, answers: Iterable[Answer], seconds: float
) -> Iterator[Answer]:
    """Average over a window around each frame, so that findings are not shifted in time."""
    smoother, half = Smoother(seconds), seconds / 2
    waiting: deque[Answer] = deque()

    def release() -> Answer:
        answer = waiting.popleft()
        mean = smoother.mean(answer.seconds - half, answer.seconds + half)
        return answer if mean is None else _with_mean(model, answer, mean)

    for answer in answers:
        smoother.add(_row(answer), answer.seconds)
        waiting.append(answer)
        while waiting and waiting[0].seconds + half <= answer.seconds:
            yield release()
    while waiting:
        yield release()


def _row(answer: Answer) -> np.ndarray:
    """Give probabilities and a last weight of 1; zeros for a frame that should not count."""
    return np.append(answer.probabilities, 1.0) * (not answer.no_tissue)


def _with_mean(model: SavedModel, answer: Answer, mean: np.ndarray) -> Answer:
    if answer.no_tissue or mean[-1] < _LEAST_TISSUE_SHARE:
        return answer
    probabilities = np.clip(mean[:-1] / mean[-1], 0, 1)
    label = model.decide(probabilities[None]).tolist()[0]
    return replace(answer, label=label, probabilities=probabilities)


def _timed(frames: Iterable[Any], fps: float | None) -> Iterator[tuple[int, float, Any]]:
    first = None
    for number, frame in enumerate(frames):
        if hasattr(frame, "seconds"):  # from read_frames
            yield frame.index, frame.seconds, frame.rgb
        elif isinstance(frame, tuple) and len(frame) == 2:
            if not (isinstance(frame[0], Real) and math.isfinite(frame[0])):
                raise InputError(f"frame {number}: a pair must be (seconds, image)")
            yield number, float(frame[0]), frame[1]
        else:
            now = number / fps if fps else time.monotonic()
            first = now if first is None else first
            yield number, now - first, frame
