"""Noise-resistant local binary patterns."""

from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors.lbp_base import PatternHistograms
from gi_features.descriptors.lbp_interpolation import SAMPLE_UNITS
from gi_features.descriptors.lbp_mappings import bin_values, map_codes, shares
from gi_features.descriptors.lbp_sampling import Neighbourhood

MAX_POINTS = 12  # there are 3**points states to count


@dataclass
class NoiseResistantLBP(PatternHistograms):
    """Noise-resistant LBP: bits that noise could flip take the values that make the code uniform.

    As defined by Ren, Jiang and Yuan, a bit is 1 if ``sample - centre >= threshold``, 0 if it is at
    most ``-threshold``, and otherwise uncertain. A pixel is shared equally among all uniform codes
    that agree with its certain bits; if there is none, it goes to the last bin. The histogram sums
    to 1. Comparisons are exact. Sampling and masks are as for ``lbp``.

    Parameters
    ----------
    points : int
        At most 12.
    radius, channels
        As for ``lbp``.
    method : str
        ``"nri_uniform"`` or ``"uniform"``, as for ``lbp``.
    threshold : int
        In grey levels.
    """

    name: ClassVar[str] = "noise_resistant_lbp"
    method: str = "nri_uniform"
    threshold: int = 3

    def check(self) -> None:
        """Check the narrower choice of points and methods, and ``threshold``."""
        self._check_range("points", 2, MAX_POINTS, whole=True)
        self._check_choice("method", ("nri_uniform", "uniform"))
        self._check_range("threshold", 1, 255, whole=True)
        super().check()

    def compute_ring(
        self, plane: np.ndarray, ring: Neighbourhood, inside: np.ndarray
    ) -> np.ndarray:
        """Count the three-valued states, then share each among its uniform codes."""
        points = int(self.points)
        states = np.zeros(plane.size, np.uint16 if 3**points < 2**16 else np.int32)
        for span, differences in ring.differences(plane):
            _number_states(differences, int(self.threshold) * SAMPLE_UNITS, states[span])
        frequencies = shares(states, inside, 3**points)
        labels, agreeing, choices = _corrections(points, self.method)
        by_code = (frequencies / np.maximum(choices, 1))[agreeing].sum(axis=1)
        values = np.bincount(labels, by_code, len(bin_values(points, self.method)))
        values[-1] = frequencies[choices == 0].sum()
        return values


@cache
def _corrections(points: int, method: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the uniform codes' bins, the states that agree with each, and how often each does."""
    codes = np.arange(2**points, dtype=np.uint32)
    labels = map_codes(codes, points, method)
    uniform = codes[labels != bin_values(points, method)[-1]]
    in_base_three = (codes[:, None] >> np.arange(points) & 1) @ 3 ** np.arange(points)[::-1]
    uncertain = codes[None]
    agreeing = in_base_three[uncertain] + 2 * in_base_three[uniform[:, None] & ~uncertain]
    return labels[uniform], agreeing, np.bincount(agreeing.ravel(), minlength=3**points)


@kernel
def _number_states(differences: np.ndarray, threshold: int, states: np.ndarray) -> None:
    """Give each point a digit in base three: 0 for darker, 1 for uncertain, 2 for brighter."""
    high, low = np.int16(threshold), np.int16(-threshold)
    for point in range(len(differences)):
        row = differences[point]
        for x in range(len(row)):
            digit = np.add(np.uint16(row[x] > low), np.uint16(row[x] >= high))
            states[x] = np.add(np.multiply(states[x], np.uint16(3)), digit)
