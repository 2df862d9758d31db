"""How well the class can be guessed without looking at the tissue."""

from dataclasses import dataclass
from typing import Any, ClassVar

import cv2
import numpy as np

from gi_features.descriptors.base import Descriptor
from gi_features.preprocess.captions import find_captions
from gi_features.preprocess.frame import Frame
from gi_features.preprocess.outline import find_outline
from gi_features.validation.metrics import classification_metrics
from gi_features.validation.splits import grouped_folds

CUES = {"size": "image size", "borders": "borders", "insets": "insets and text"}
_SIDE, _GRID = 96, 6
_CLEARANCE = np.ones((7, 7), np.uint8)  # tissue glows a little way into the border
_FOLDS = 5
_MOST_PER_CLASS = 1000
_MARGIN = 0.05  # over chance, which the whole interval must clear


@dataclass
class Surroundings(Descriptor):
    """The size of a frame, the shape and colour of its border, and its insets and text.

    Each part's name begins with one of `CUES`. Shapes and brightness are averaged over a grid.
    """

    name: ClassVar[str] = "surroundings"

    def parts(self) -> list[str]:
        """Name the values."""
        cells = [f"{row}_{column}" for row in range(_GRID) for column in range(_GRID)]
        colours = ["red", "green", "blue"]
        borders = [f"{what}_{cell}" for what in ("share", "grey") for cell in cells] + colours
        insets = [f"{what}_{cell}" for what in ("inset", "text") for cell in cells] + colours
        parts = {"size": ["width", "height", "aspect"], "borders": borders, "insets": insets}
        return [f"{cue}_{part}" for cue in CUES for part in parts[cue]]

    def compute(self, frame: Frame) -> np.ndarray:
        """Return the values of a whole frame."""
        height, width = frame.shape
        scale = _SIDE / np.array([width, height])
        outline, insets = find_outline(frame.rgb)
        small = cv2.resize(frame.rgb, (_SIDE, _SIDE), interpolation=cv2.INTER_NEAREST_EXACT)
        field = np.full((_SIDE, _SIDE), outline is None, np.uint8)
        if outline is not None:
            cv2.fillConvexPoly(field, np.rint(outline * scale).astype(np.int32), 1)
        inset, text = (_paint(boxes, scale) for boxes in (insets, find_captions(frame.rgb)))
        border = 1 - cv2.dilate(field | inset | text, _CLEARANCE)
        grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY) * border
        return np.concatenate(
            [
                (width, height, width / height),
                *map(_cell_means, (1 - field, grey)),
                cv2.mean(small, border)[:3],
                *map(_cell_means, (inset, text)),
                cv2.mean(small, cv2.erode(inset, _CLEARANCE))[:3],
            ]
        )


def _paint(boxes: list[Any], scale: np.ndarray) -> np.ndarray:
    painted = np.zeros((_SIDE, _SIDE), np.uint8)
    for corners in np.rint(np.reshape(boxes, (-1, 2, 2)) * scale).astype(int).tolist():
        cv2.rectangle(painted, corners[0], corners[1], 1, cv2.FILLED)
    return painted


def _cell_means(plane: np.ndarray) -> np.ndarray:
    size = (_GRID, _GRID)
    return cv2.resize(plane.astype(np.float32), size, interpolation=cv2.INTER_AREA).ravel()


def score_cues(
    values: np.ndarray, labels: np.ndarray, groups: np.ndarray, seed: int, n_jobs: int | None
) -> dict[str, dict[str, Any]]:
    """Guess the class from each cue in rows of `Surroundings`, for groups left out of training.

    Give each cue's ``balanced_accuracy``, its ``interval``, ``chance``, ``mcc``, and whether it
    ``reveals_class``. Classes that lie in one group cannot be tried; with fewer than two others,
    the result is empty.
    """
    from sklearn.ensemble import RandomForestClassifier

    from gi_features.validation.out_of_fold import out_of_fold_proba

    shuffled = np.random.default_rng(seed).permutation(len(labels))
    samples = [shuffled[labels[shuffled] == one][:_MOST_PER_CLASS] for one in np.unique(labels)]
    samples = [rows for rows in samples if len(np.unique(groups[rows])) > 1]
    if len(samples) < 2:
        return {}
    rows = np.concatenate(samples)
    # Classes are numbered, because the forest's class weights fail on labels such as "0".
    labels = np.unique(labels[rows], return_inverse=True)[1]
    values, groups, classes = values[rows], groups[rows], np.arange(len(samples))
    folds = grouped_folds(labels, groups, min(_FOLDS, len(np.unique(groups))), seed)
    forest = RandomForestClassifier(
        40, min_samples_leaf=2, class_weight="balanced", random_state=seed
    )
    parts, scores = np.array(Surroundings().parts()), {}
    for cue in CUES:
        columns = values[:, np.char.startswith(parts, cue) & (np.ptp(values, axis=0) > 0)]
        guesses = np.zeros(len(labels), int)  # where the cue never varies
        if columns.size:
            guesses = out_of_fold_proba(forest, columns, labels, folds, n_jobs=n_jobs).argmax(1)
        scored = classification_metrics(labels, guesses, classes, groups=groups, seed=seed)
        interval = scored["intervals"]["balanced_accuracy"]
        scores[cue] = {
            "balanced_accuracy": scored["balanced_accuracy"],
            "interval": interval,
            "chance": 1 / len(classes),
            "mcc": scored["mcc"],
            "reveals_class": interval[0] > 1 / len(classes) + _MARGIN,
        }
    return scores
