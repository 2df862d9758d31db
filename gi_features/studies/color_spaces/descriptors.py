"""The mode that describes each plane once, and gives each space's columns to an SVM."""

import copy
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from gi_features.descriptors.base import LearntDescriptor
from gi_features.errors import InputError
from gi_features.evaluate.stages import Stages
from gi_features.extraction.describe import resolve_descriptors
from gi_features.extraction.identity import identity
from gi_features.extraction.plan import Plan
from gi_features.extraction.registry import make_descriptor
from gi_features.learn.members import make_member
from gi_features.model.options import Options
from gi_features.model.tables import describe_all
from gi_features.preprocess.working_size import WorkingSize
from gi_features.studies.color_spaces.classification import Classification
from gi_features.studies.color_spaces.mode import Advance, Variant
from gi_features.studies.color_spaces.settings import ColorStudy
from gi_features.studies.journal import Answer, digest
from gi_features.validation.splits import Split

_USUAL_DESCRIPTORS: dict[str, dict[str, Any]] = {
    "color_moments": {},
    "lbp": {"radius": [1, 2, 4]},
    "local_color_contrast": {},
    "glcm": {"distances": 2, "angles": [0, 90], "average": True},
}


class DescriptorMode(Classification):
    """Engineered descriptors of single planes."""

    reads = ("features", "normal", "field_of_view")
    usual_repeats = 3
    explanation = "The same descriptors on each plane of a space, joined, under one SVM."

    def __init__(self, study: ColorStudy, options: Options) -> None:
        super().__init__(study, options)
        usual = [make_descriptor(name, **given) for name, given in _USUAL_DESCRIPTORS.items()]
        self.descriptors = resolve_descriptors(options.features or usual)
        for descriptor in self.descriptors:
            if "channels" not in descriptor.get_params() or isinstance(
                descriptor, LearntDescriptor
            ):
                raise InputError(
                    f"{descriptor.name} is no fixed description of a single plane; choose "
                    "descriptors such as lbp, glcm, haralick, gabor or color_moments"
                )
        self.models, self.size = ["svm"], WorkingSize(study.size or WorkingSize.size)
        self.planes = list(dict.fromkeys(chain(*self.spaces.values())))
        self._values: np.ndarray | None = None

    def plan(self) -> Plan:
        """Give each plane descriptors of its own, so that studies share them in the cache."""
        descriptors = [
            copy.copy(descriptor).set_params(channels=plane)
            for plane in self.planes
            for descriptor in self.descriptors
        ]
        return Plan.of([*self.steps, self.size], descriptors)

    def model_settings(self, model: str) -> dict[str, Any]:
        """Give the descriptors."""
        identities = [identity(one).hex() for one in (self.size, *self.descriptors)]
        return {
            "size": self.size.size,
            "descriptors": ", ".join(descriptor.name for descriptor in self.descriptors),
            "digest_of_their_settings": digest(identities),
        }

    def fit(self, variant: Variant, split: Split, checkpoints: Path, advance: Advance) -> Answer:
        """Fit the vote's SVM."""
        train, test = split
        if self._values is None:
            table = describe_all(self.plan(), list(self.cohort.data.paths), self.options, Stages())
            self._values = table.to_numpy().reshape(len(table), len(self.planes), -1)
        values = np.hstack([self._values[:, self.planes.index(one)] for one in variant.planes])
        svm = make_member(variant.model, values.shape[1], self.options.seed)
        labels = svm.fit(values[train], self.cohort.data.labels[train]).predict(values[test])
        advance(1)
        return {"cells": labels.astype(str)}
