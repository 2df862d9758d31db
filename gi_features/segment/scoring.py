"""Score a segmenter on images with masks, at their own size."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from gi_features.errors import InputError
from gi_features.evaluate.stages import Stages
from gi_features.segment.datasets import MaskDataset
from gi_features.segment.metrics import LEVELS, count_levels, count_pixels, mask_metrics
from gi_features.segment.model import THRESHOLD, Segmenter
from gi_features.segment.pairs import pixel_key, read_pair


@dataclass
class Scores:
    """The tallies of the usable images.

    Attributes
    ----------
    data : MaskDataset
    counts : list
        ``count_pixels`` of each image.
    levels : ndarray
        The sum of their ``count_levels``.
    seen : int
        How many of them the model was trained or validated on.
    failures : list of str
    """

    data: MaskDataset
    counts: list[tuple[int, ...]]
    levels: np.ndarray
    seen: int
    failures: list[str]

    def metrics(self, seed: int = 0) -> dict[str, Any]:
        """Give the scores as JSON values."""
        return mask_metrics(self.counts, self.levels, self.data.groups, seed)


def score_masks(
    model: Segmenter,
    data: MaskDataset,
    stages: Stages,
    n_jobs: int | None = None,
    stage: str = "Score",
) -> Scores:
    """Compare each predicted mask with the true one. Unusable pairs are listed, not scored."""
    trained_on = {key for member in model.members for key in member.info.get("training_keys", ())}

    def tally(row: int) -> tuple[tuple[int, ...], np.ndarray, bool] | str:
        try:
            rgb, truth = read_pair(data.paths[row], data.masks[row])
        except InputError as error:
            return str(error)
        probabilities = model.probabilities(rgb)
        counts = count_pixels(truth, probabilities > THRESHOLD)
        return counts, count_levels(truth, probabilities), pixel_key(rgb) in trained_on

    scores, usable = Scores(data, [], np.zeros((2, LEVELS), np.int64), 0, []), []
    pool = ThreadPoolExecutor(effective_n_jobs(n_jobs))
    try:
        with stages(stage, len(data)) as advance:
            for row, outcome in enumerate(pool.map(tally, range(len(data)))):
                advance(1)
                if isinstance(outcome, str):
                    scores.failures.append(outcome)
                    continue
                usable.append(row)
                scores.counts.append(outcome[0])
                scores.levels += outcome[1]
                scores.seen += outcome[2]
    finally:
        pool.shutdown(cancel_futures=True)
    if not usable:
        raise InputError(
            ": ".join([f"{data.source}: no image can be scored", *scores.failures[:1]])
        )
    scores.data = data.subset(usable)
    return scores
