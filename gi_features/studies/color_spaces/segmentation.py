"""The mode that trains polyp segmenters in each space."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from gi_features.errors import InputError
from gi_features.evaluate.stages import Stages
from gi_features.io.datasets import Dataset
from gi_features.model.options import Options
from gi_features.preprocess.color import plane_names
from gi_features.segment.datasets import load_masks
from gi_features.segment.designs import require_training_extra
from gi_features.segment.estimator import PolypSegmenter
from gi_features.segment.metrics import count_pixels, overlap_scores
from gi_features.segment.pairs import read_pair
from gi_features.studies.color_spaces.mode import Advance, Mode, Variant, network_facts
from gi_features.studies.color_spaces.settings import ColorStudy
from gi_features.studies.journal import Answer, digest
from gi_features.validation.jobs import run_jobs
from gi_features.validation.splits import Split

_NETWORKS = ("unet", "deeplabv3", "pan")
_SIZE, _EPOCHS = 224, 20


class SegmentationMode(Mode):
    """U-Net, DeepLabV3 and PAN, or other networks of ``PolypSegmenter``."""

    tested = "dice"
    reads = ("networks", "backbone", "weights", "epochs", "batch_size", "learning_rate")
    usual_spaces = ("rgb", "hsv", "hsl", "lab")
    explanation = (
        "A segmenter for each space and fold; its last epoch is scored image by image, at the "
        "image's own size. An encoder that was pretrained on RGB gives RGB a head start."
    )

    def __init__(self, study: ColorStudy, options: Options) -> None:
        super().__init__(study, options)
        require_training_extra()
        self.models = list(dict.fromkeys(study.networks or _NETWORKS))
        self.steps_per_fit = options.epochs or _EPOCHS
        designs = {name: self._segmenter(name).settings()[0] for name in self.models}
        self._designs = {
            name: vars(design) | network_facts(design.encoder, options)
            for name, design in designs.items()
        }

    def prepare(self, sources: Sequence[Path], stages: Stages) -> None:
        """Leave out the listed test images, since a study is a choice, and unusable pairs."""
        listed = [load_masks(source) for source in sources]
        parts = [one.for_training() for one in listed]
        if empty := [one.source for one in parts if not len(one)]:
            raise InputError(f"{empty[0]}: every image is listed for testing")
        self._masks = {p: m for one in parts for p, m in zip(one.paths, one.masks, strict=True)}
        datasets = self._sample(
            [
                Dataset(p.paths, np.full(len(p), "polyp"), p.groups.astype(str), p.source)
                for p in parts
            ]
        )
        paths = [path for one in datasets for path in one.paths]
        failures: list[str] = []
        with stages("Check masks"):
            jobs = (partial(self._mask_key, path, failures) for path in paths)
            keys = dict(zip(paths, run_jobs(jobs, self.options.n_jobs), strict=True))
        usable = [one.subset([bool(keys[path]) for path in one.paths]) for one in datasets]
        if not all(map(len, usable)):
            raise InputError(f"a data set has no usable image and mask; the first is {failures[0]}")
        self._gather(usable, stages)
        self._mask_digest = digest([keys[path] for path in self.cohort.data.paths])
        self.cohort.findings.failures += sorted(failures)
        if held := sum(map(len, listed)) - sum(map(len, parts)):
            self.cohort.findings.notes.append(
                f"{held:,} images that are not listed for training were left out, so that they can "
                "still test the chosen space."
            )

    def settings(self) -> dict[str, Any]:
        """Give a digest of the masks."""
        return {"digest_of_the_masks": self._mask_digest}

    def model_settings(self, model: str) -> dict[str, Any]:
        """Give the network's design."""
        return self._designs[model]

    def fit(self, variant: Variant, split: Split, checkpoints: Path, advance: Advance) -> Answer:
        """Train, and count each test image's pixels."""
        train, test = (self.cohort.data.paths[rows] for rows in split)
        segmenter = self._segmenter(variant.model)
        color = "rgb" if list(variant.planes) == plane_names("rgb") else variant.planes
        segmenter.set_params(color=color, checkpoints=checkpoints)
        segmenter.fit(train, [self._masks[path] for path in train], advance=advance)
        pairs = (read_pair(path, self._masks[path]) for path in test)
        counts = np.array([count_pixels(mask, *segmenter.predict([rgb])) for rgb, mask in pairs])
        return {"cells": overlap_scores(counts)["dice"], "counts": counts}

    def score(self, answer: Answer, test: np.ndarray) -> dict[str, float]:
        """Give the means of the images' Dice, IoU, precision and recall."""
        return {key: float(each.mean()) for key, each in overlap_scores(answer["counts"]).items()}

    def _segmenter(self, network: str) -> PolypSegmenter:
        study, options = self.study, self.options
        return PolypSegmenter(
            network,
            encoder=options.backbone,
            size=study.size or _SIZE,
            epochs=self.steps_per_fit,
            batch_size=study.batch_size,
            learning_rate=study.learning_rate,
            loss="dice",
            flips=False,
            validation_share=0,
            weights=options.weights,
            device=options.device,
            n_jobs=options.n_jobs,
            random_state=options.seed,
        )

    def _mask_key(self, path: str, failures: list[str]) -> str:
        try:
            return xxhash.xxh3_64_hexdigest(np.packbits(read_pair(path, self._masks[path])[1]).data)
        except InputError as error:
            failures.append(str(error))
            return ""
