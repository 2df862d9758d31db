"""Train on a folder of images and masks, keeping related images on one side of every split."""

from dataclasses import dataclass, replace

import numpy as np

from gi_features.errors import InputError
from gi_features.evaluate.near_duplicates import find_pairs
from gi_features.evaluate.stages import Stages
from gi_features.segment.datasets import MaskDataset
from gi_features.segment.estimator import PolypSegmenter
from gi_features.validation.splits import merge_groups


@dataclass
class Sides:
    """The images to learn from and to score on; their groups join near-identical images too."""

    train: MaskDataset
    test: MaskDataset
    notes: list[str]


def separate(
    train: MaskDataset,
    test: MaskDataset,
    stages: Stages,
    *,
    keep_copies: bool = False,
    n_jobs: int | None = None,
) -> Sides:
    """Group near-identical images, and leave those related to a test image out of training."""
    paths, tested = np.r_[train.paths, test.paths], np.arange(len(train) + len(test)) >= len(train)
    with stages("Find related images", len(paths)) as advance:
        pairs = find_pairs(paths.tolist(), n_jobs=n_jobs, advance=advance, sides=tested.astype(int))
    for failure in pairs.failures.values():
        raise InputError(failure)
    named = [f"{side.source.resolve()}/{group}" for side in (train, test) for group in side.groups]
    groups = merge_groups(named, pairs.families)
    related = np.isin(groups[~tested], groups[tested])
    sides = Sides(replace(train, groups=groups[~tested]), replace(test, groups=groups[tested]), [])
    if related.any():
        fate = "were kept, so test scores may be too good" if keep_copies else "were left out"
        sides.notes.append(f"{related.sum():,} training images resemble a test image and {fate}.")
        sides.train = sides.train.subset(keep_copies | ~related)
    return sides


def train_segmenter(model: PolypSegmenter, data: MaskDataset, stages: Stages) -> PolypSegmenter:
    """Fit a segmenter, validating on the folder's own list if it has one."""
    listed = np.flatnonzero(data.parts == "validation")
    with stages(f"Train {model.network}", model.settings()[2].epochs) as advance:
        return model.fit(
            data.paths,
            data.masks,
            data.groups,
            validation_rows=listed if len(listed) else None,
            advance=advance,
        )
