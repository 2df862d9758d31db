"""Haralick's fourteen texture features."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gi_features.descriptors._cooccurrence import STATISTICS, pair_statistics
from gi_features.descriptors._max_correlation import max_correlation
from gi_features.descriptors.glcm import PairDescriptor


@dataclass
class Haralick(PairDescriptor):
    """Haralick's fourteen statistics of how neighbouring grey levels go together.

    They describe the symmetric co-occurrence matrix ``P`` of each direction, with the pairs, levels
    and mask rule of ``glcm``. In order: angular second moment, contrast, correlation, variance,
    inverse difference moment, sum average, sum variance, sum entropy, entropy, difference variance,
    difference entropy, the two information measures of correlation, and the maximal correlation
    coefficient. Levels count from 0 and entropies are in bits. Sum variance is taken about the sum
    average, and difference variance is the variance of ``|i - j|``, so it is 0 on a flat image.

    The first 13 equal ``mahotas.features.haralick(grey, use_x_minus_y_variance=True)``, row by row.
    The 14th is Haralick's own: the square root of the second largest eigenvalue of
    ``Q(i, j) = sum_k P(i, k) P(j, k) / (p(i) p(k))``, where ``p`` sums the rows of ``P``. It lies
    in 0..1, is 0 on a flat image, and is found by iteration to about four decimals.

    Parameters
    ----------
    distances : int or list of int
        Steps between the pixels of a pair.
    angles : int or list of int
        Any of 0, 45, 90 and 135.
    levels : int
        A value ``v`` has level ``floor(v * levels / 256)``, whatever the image's own range.
    average : bool
        Give each feature's mean over the angles.
    fourteenth : {"haralick", "mahotas"}
        mahotas takes its eigenvalue from the correlations between the rows of ``P``: another
        quantity, often above 1. With ``"mahotas"``, which is slower, all 14 values equal those of
        its call with ``use_x_minus_y_variance=True, compute_14th_feature=True``.
    channels : str or list of str
        The planes to describe, as in ``convert_color``.
    """

    name: ClassVar[str] = "haralick"
    properties: ClassVar[tuple[str, ...]] = (*STATISTICS[:13], "max_correlation")

    fourteenth: str = "haralick"

    def check(self) -> None:
        """Check the settings."""
        super().check()
        self._check_choice("fourteenth", ("haralick", "mahotas"))

    def measure(self, triangle: np.ndarray) -> list[float]:
        """Add the 14th feature to the shared statistics."""
        statistics, marginal = pair_statistics(triangle, int(self.levels))
        fourteenth = max_correlation if self.fourteenth == "haralick" else _mahotas_fourteenth
        return [*statistics[:13].tolist(), fourteenth(triangle, marginal)]


def _mahotas_fourteenth(triangle: np.ndarray, marginal: np.ndarray) -> float:
    used = marginal > 0
    if used.sum() < 3:
        return 0.0
    lower = np.zeros((marginal.size, marginal.size))
    lower[np.tri(marginal.size, dtype=bool)] = triangle
    rows = (lower + lower.T)[used][:, used]
    rows -= rows.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    rows /= np.where(lengths > 0, lengths, 1)  # a constant row correlates with nothing
    return math.sqrt(max(np.linalg.eigvalsh(rows @ rows.T)[-2], 0))
