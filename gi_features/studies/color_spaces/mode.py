"""What the modes of a colour-space study share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import xxhash

from gi_features.deep.device import resolve_device
from gi_features.deep.weights import find_weights
from gi_features.errors import InputError
from gi_features.evaluate.near_duplicates import fingerprint_plan
from gi_features.evaluate.report import Section
from gi_features.evaluate.stages import Stages
from gi_features.extraction.plan import Plan
from gi_features.io.datasets import Dataset
from gi_features.model.options import Options
from gi_features.studies.cohort import Cohort, at_most, make_cohort
from gi_features.studies.color_spaces.settings import ColorStudy, planes_by_space
from gi_features.studies.journal import Answer
from gi_features.validation.splits import Split

Advance = Callable[[int], None]
# Settings of the study or the options that only some modes read.
_SPECIFIC = (
    *("features", "normal", "field_of_view", "networks", "backbone", "weights"),
    *("epochs", "batch_size", "learning_rate"),
)


class Variant(NamedTuple):
    """A colour space under one of the mode's models."""

    name: str
    model: str
    space: str
    planes: tuple[str, ...]


class Mode(ABC):
    """One way to learn from the planes of a colour space.

    Making one checks the settings, and ``prepare`` reads the data. An answer holds at least
    ``cells``: what ``predictions.csv`` says of each test image.
    """

    tested: ClassVar[str]
    reads: ClassVar[tuple[str, ...]]
    usual_spaces: ClassVar[tuple[str, ...]]
    usual_repeats: ClassVar[int] = 1
    explanation: str
    models: list[str]
    steps_per_fit: int = 1
    cohort: Cohort

    def __init__(self, study: ColorStudy, options: Options) -> None:
        study.check()
        given = vars(study) | vars(options)
        for setting in _SPECIFIC:
            if given[setting] is not None and setting not in self.reads:
                name = setting.replace("_", "-")
                raise InputError(f"the {study.mode} mode has no use for {name}; leave it out")
        self.study, self.options = study, options
        self.spaces = planes_by_space(study.spaces or self.usual_spaces)

    def variants(self) -> list[Variant]:
        """List every space under every model."""
        return [
            Variant(f"{model} {space}" if len(self.models) > 1 else space, model, space, planes)
            for model in self.models
            for space, planes in self.spaces.items()
        ]

    @abstractmethod
    def prepare(self, sources: Sequence[Path], stages: Stages) -> None:
        """Read the data, and set ``cohort``."""

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """Give the JSON values that decide every answer, beside the cohort."""

    @abstractmethod
    def model_settings(self, model: str) -> dict[str, Any]:
        """Give those that decide one model's answers."""

    @abstractmethod
    def fit(self, variant: Variant, split: Split, checkpoints: Path, advance: Advance) -> Answer:
        """Learn from the training rows and answer for the test rows, in ``steps_per_fit`` steps."""

    @abstractmethod
    def score(self, answer: Answer, test: np.ndarray) -> dict[str, float]:
        """Score one fold."""

    def sections(self, answers: Mapping[str, Sequence[Answer]]) -> list[Section]:
        """Show more of each variant's answers."""
        return []

    def _sample(self, datasets: Sequence[Dataset]) -> list[Dataset]:
        return at_most(datasets, self.study.max_images, self.options.seed)

    def _gather(
        self, datasets: Sequence[Dataset], stages: Stages, plan: Plan | None = None
    ) -> None:
        plan = plan or Plan(fingerprint_plan().steps, {})
        repeats = self.study.repeats or self.usual_repeats
        self.cohort = make_cohort(
            datasets, plan, self.options, stages, folds=self.study.folds, repeats=repeats
        )


def network_facts(backbone: str | None, options: Options) -> dict[str, Any]:
    """Tell the kind of device, which decides the precision, and digest the first weights."""
    facts = {"device": resolve_device(options.device).partition(":")[0]}
    if backbone is None:
        return facts
    weights = xxhash.xxh3_64_hexdigest(find_weights(backbone, options.weights).read_bytes())
    return facts | {"digest_of_the_weights": weights}
