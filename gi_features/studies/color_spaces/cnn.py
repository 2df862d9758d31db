"""The mode that trains a classifying network in each space, and shows where it looks."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from gi_features.deep.device import require_extra
from gi_features.deep.schedule import Schedule
from gi_features.errors import InputError
from gi_features.evaluate.report import Picture, Section
from gi_features.extraction.sources import Source
from gi_features.model.options import Options
from gi_features.preprocess.frame import Frame
from gi_features.preprocess.working_size import resize_pixels
from gi_features.studies.color_spaces.classification import Classification
from gi_features.studies.color_spaces.mode import Advance, Variant, network_facts
from gi_features.studies.color_spaces.settings import ColorStudy
from gi_features.studies.journal import Answer
from gi_features.validation.jobs import run_jobs
from gi_features.validation.splits import Split

_EPOCHS = 30
_MOST_EXAMPLES = 8
_EXAMPLE_SIDE = 128


class CnnMode(Classification):
    """The four-convolution CNN, or a pretrained timm backbone."""

    reads = (
        *("normal", "field_of_view", "backbone", "weights"),
        *("epochs", "batch_size", "learning_rate"),
    )

    def __init__(self, study: ColorStudy, options: Options) -> None:
        super().__init__(study, options)
        require_extra("the cnn mode")
        if options.weights and not options.backbone:
            raise InputError("weights need the name of their backbone too")
        size, rate = (224, 1e-4) if options.backbone else (256, 1e-3)
        self.size, self.models = study.size or size, [options.backbone or "four convolutions"]
        self.schedule = Schedule(
            epochs=options.epochs or _EPOCHS,
            batch_size=Schedule.batch_size if study.batch_size is None else study.batch_size,
            learning_rate=rate if study.learning_rate is None else study.learning_rate,
            weight_decay=0,
            patience=None,
            seed=options.seed,
            device=options.device,
        )
        self.schedule.check()
        self.steps_per_fit = self.schedule.epochs
        self._facts = network_facts(options.backbone, options)
        self.explanation = "A network for each space and fold; its last epoch is scored."
        if options.backbone:
            self.explanation += " It was pretrained on RGB, which gives RGB a head start."

    @cached_property
    def squares(self) -> np.ndarray:
        """What the networks see, before the conversion."""
        paths = self.cohort.data.paths
        squares = np.empty((len(paths), self.size, self.size, 3), np.uint8)

        def read(row: int) -> None:
            squares[row] = pad_to_square(Source(paths[row]).frame(self.steps), self.size)

        run_jobs((partial(read, row) for row in range(len(paths))), self.options.n_jobs)
        return squares

    def model_settings(self, model: str) -> dict[str, Any]:
        """Give the network's input, schedule and first weights."""
        keys = ("epochs", "batch_size", "learning_rate")
        schedule = {key: getattr(self.schedule, key) for key in keys}
        return {"size": self.size} | schedule | self._facts

    def fit(self, variant: Variant, split: Split, checkpoints: Path, advance: Advance) -> Answer:
        """Train, label the test images, and explain a few of those labels."""
        from gi_features.deep.color_classifier import fit_color_classifier
        from gi_features.deep.grad_cam import grad_cam
        from gi_features.deep.training import predict_batches

        train, test = split
        known, codes = np.unique(self.cohort.data.labels[train], return_inverse=True)
        network = fit_color_classifier(
            self.squares[train],
            codes,
            variant.planes,
            self.schedule,
            backbone=self.options.backbone,
            weights=self.options.weights,
            checkpoint=checkpoints / "network.safetensors",
            advance=advance,
        )
        logits = predict_batches(network, self.squares[test], self.schedule.batch_size)
        heat = grad_cam(network, self.squares[test[self._examples(test)]])
        return {"cells": known[logits.argmax(axis=1)], "heat": np.rint(255 * heat).astype(np.uint8)}

    def sections(self, answers: Mapping[str, Sequence[Answer]]) -> list[Section]:
        """Add Grad-CAM maps from the first fold."""
        from gi_features.deep.grad_cam import heat_overlay

        test = self.cohort.splits[0][1]
        places = self._examples(test)
        images, truth = self.squares[test[places]], self.cohort.data.labels[test[places]]
        strip = partial(Picture.thumbnail, side=_EXAMPLE_SIDE)
        pictures = [strip(*images, caption=f"True classes: {', '.join(truth)}")]
        for name, (first, *_) in answers.items():
            overlays = map(heat_overlay, images, first["heat"] / 255, strict=True)
            caption = f"{name} answers: {', '.join(first['cells'][places])}"
            pictures.append(strip(*overlays, caption=caption))
        text = (
            "One test image of each class in the first fold. Yellow marks the evidence for the "
            "network's answer, and dark blue none."
        )
        return [*super().sections(answers), Section("Grad-CAM", text, pictures)]

    def _examples(self, test: np.ndarray) -> np.ndarray:
        return np.unique(self.codes[test], return_index=True)[1][:_MOST_EXAMPLES]


def pad_to_square(frame: Frame, size: int) -> np.ndarray:
    """Fit a frame into a black square without distorting it; what is masked out is black too."""
    rgb = frame.rgb if frame.mask is None else cv2.copyTo(frame.rgb, frame.mask.view(np.uint8))
    height, width = (max(1, round(side * size / max(frame.shape))) for side in frame.shape)
    top, left = (size - height) // 2, (size - width) // 2
    square = np.zeros((size, size, 3), np.uint8)
    square[top : top + height, left : left + width] = resize_pixels(rgb, (height, width))
    return square
