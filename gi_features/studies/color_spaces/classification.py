"""What the two modes that classify share: labels, the field of view and scores."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gi_features.errors import InputError
from gi_features.evaluate.report import Section, Table
from gi_features.evaluate.stages import Stages
from gi_features.extraction.plan import Plan
from gi_features.io.datasets import Dataset, load_dataset
from gi_features.io.images import read_image
from gi_features.preprocess.field_of_view import FieldOfView
from gi_features.preprocess.step import Step
from gi_features.studies.color_spaces.mode import Mode
from gi_features.studies.journal import Answer
from gi_features.validation.metrics import SCORES, tally

_IMAGES_TO_GLANCE_AT = 25
_DARK = 40


class Classification(Mode):
    """A mode whose answers are labels."""

    tested = "mcc"
    usual_spaces = (
        *("rgb", "cmyk", "hsv", "hsl", "lab", "yuv", "grey"),
        *("rg", "rb", "gb", "r", "g", "b"),
    )
    steps: tuple[Step, ...]

    def plan(self) -> Plan | None:
        """Give what the first pass over the images can leave in the cache."""
        return None

    def prepare(self, sources: Sequence[Path], stages: Stages) -> None:
        """Deal the folds by the original classes, and merge them afterwards."""
        datasets = self._sample([_load_images(source) for source in sources])
        self._check_classes(np.concatenate([one.labels for one in datasets]))
        masked = self.study.field_of_view
        if masked is None:
            masked = any(_has_dark_border(one.paths) for one in datasets)
        self.steps = (FieldOfView(),) if masked else ()
        self._gather(datasets, stages, self.plan())
        cohort = self.cohort
        if self.study.normal:
            merged = np.where(np.isin(cohort.data.labels, self.study.normal), "normal", "abnormal")
            cohort.data = replace(cohort.data, labels=merged)
        self.classes, self.codes = np.unique(cohort.data.labels, return_inverse=True)
        if any(len(set(self.codes[test])) < 2 for _, test in cohort.splits):
            raise InputError(
                f"one of the {cohort.n_folds} folds would test a single class, which has no MCC; "
                "use fewer folds, or more groups of images"
            )

    def settings(self) -> dict[str, Any]:
        """Give the preprocessing and the merged classes."""
        steps = [f"{step.name} (version {step.version})" for step in self.steps]
        merged = {"normal": list(self.study.normal)} if self.study.normal else {}
        return {"masking": steps or "none", **merged}

    def score(self, answer: Answer, test: np.ndarray) -> dict[str, float]:
        """Give accuracy, macro F1 and MCC."""
        tallies = self._tally(answer, test)
        return {key: float(SCORES[key](tallies)) for key in ("accuracy", "macro_f1", "mcc")}

    def sections(self, answers: Mapping[str, Sequence[Answer]]) -> list[Section]:
        """Show each class's recall."""
        tests, rows = [test for _, test in self.cohort.splits], []
        for name, folds in answers.items():
            right, true, _ = np.sum(list(map(self._tally, folds, tests, strict=True)), axis=0)
            rows.append([name, *(right / true).tolist()])
        text = "The share of each class that is found, over all folds."
        return [Section("Recall", text, [Table(["", *self.classes], rows)])]

    def _tally(self, answer: Answer, test: np.ndarray) -> np.ndarray:
        predicted = np.searchsorted(self.classes, answer["cells"])
        return tally(self.codes[test], predicted, len(self.classes))

    def _check_classes(self, labels: np.ndarray) -> None:
        classes, normal = np.unique(labels).tolist(), set(self.study.normal or ())
        if len(classes) < 2:
            raise InputError(f"a study needs two classes, but the data has only {classes[0]}")
        if not normal < set(classes):
            raise InputError(
                f"normal must name some, but not all, of the classes {', '.join(classes)}, "
                f"not {', '.join(sorted(normal))}"
            )


def _load_images(source: Path) -> Dataset:
    data = load_dataset(source)
    if data.features is not None:
        raise InputError(f"{source}: colour spaces need images, not a feature table")
    return data


def _has_dark_border(paths: np.ndarray) -> bool:
    """Tell endoscopy from microscopy, where a dark or flat region is no border or inset."""
    bordered = []
    for path in paths[:: 1 + len(paths) // _IMAGES_TO_GLANCE_AT]:
        with contextlib.suppress(InputError):  # the survey reports it
            corners = read_image(path)[[0, 0, -1, -1], [0, -1, 0, -1]]
            bordered.append((corners.max(axis=1) < _DARK).sum() >= 2)
    return 2 * int(sum(bordered)) > len(bordered)
