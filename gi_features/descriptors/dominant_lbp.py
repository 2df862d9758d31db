"""Dominant local binary patterns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gi_features.descriptors.base import LearntDescriptor
from gi_features.descriptors.lbp_base import PatternHistograms
from gi_features.descriptors.lbp_mappings import bin_values
from gi_features.errors import InputError
from gi_features.preprocess.frame import Frame


@dataclass
class DominantLBP(LearntDescriptor, PatternHistograms):
    """Dominant LBP: the shares of only those patterns that are frequent in the training images.

    For each radius and channel, fitting averages the training images' ``lbp`` histograms and keeps
    the fewest patterns that together reach ``coverage``. An image's values are its shares of those
    patterns, the most frequent first, so the length is known only after fitting.

    With ``ranked``, the patterns lose their identity, as in the definition of Liao, Law and Chung:
    fitting finds how many patterns an image needs to reach ``coverage``, on average and rounded up,
    and an image's values are that many of its own largest shares. Masks are as for ``lbp``.

    Parameters
    ----------
    points, radius, method, channels
        As for ``lbp``, but ``method`` is ``"ror"`` by default.
    coverage : float
        The share of pixels that the kept patterns cover.
    ranked : bool
        Describe each image by its own most frequent patterns.
    """

    name: ClassVar[str] = "dominant_lbp"
    method: str = "ror"
    coverage: float = 0.8
    ranked: bool = False

    def check(self) -> None:
        """Check ``coverage`` and ``ranked``."""
        super().check()
        self._check_range("coverage", 0.01, 1)
        self._check_choice("ranked", (False, True))

    def sample(self, frame: Frame) -> np.ndarray:
        """Return the full histograms, a row for each channel and radius."""
        histograms = super().compute(frame).reshape(-1, self._bins())
        return -np.sort(-histograms) if self.ranked else histograms

    def learn(self, samples: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        """Choose the bins to keep, as indices into the joined histograms."""
        kept = []
        for row in range(len(samples[0])):
            histograms = np.array([sample[row] for sample in samples])
            mean = histograms.mean(axis=0)
            order = np.argsort(-mean, kind="stable")
            covered = np.cumsum(histograms if self.ranked else mean[None, order], axis=1)
            needed = 1 + (covered < self.coverage - 1e-9).sum(axis=1)
            kept.append(row * len(mean) + order[: math.ceil(needed.mean())])
        return {"bins": np.concatenate(kept)}

    def ring_parts(self) -> list[str]:
        """Name every bin that could be kept."""
        if self.ranked:
            return [f"rank_{rank + 1}" for rank in range(self._bins())]
        return super().ring_parts()

    def parts(self) -> list[str]:
        """Name the kept bins."""
        if not self.state_:
            raise InputError(f"{self.name} has no columns until a FeatureExtractor has fitted it")
        parts = super().parts()
        return [parts[index] for index in self.state_["bins"]]

    def compute(self, frame: Frame) -> np.ndarray:
        """Return the shares of the kept bins."""
        return self.sample(frame).ravel()[self.state_["bins"]]

    def _bins(self) -> int:
        return len(bin_values(int(self.points), self.method))
