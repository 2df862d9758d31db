"""Local derivative ordinal binary patterns."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors.lbp_base import PatternHistograms
from gi_features.descriptors.lbp_interpolation import SAMPLE_UNITS
from gi_features.descriptors.lbp_sampling import Neighbourhood


@dataclass
class DerivativeOrdinalLBP(PatternHistograms):
    """Derivative ordinal patterns: how the slopes in neighbouring directions are ordered.

    Let ``d[p] = sample[p] - centre`` be the derivative towards point ``p``, and ``p + 1`` the next
    point anticlockwise. Bit ``p`` of the *slope* code is 1 if ``d[p] - d[p + 1] > threshold``, and
    of the *magnitude* code if ``|d[p]| - |d[p + 1]| > threshold``. Each code gives a histogram that
    sums to 1. This definition is our own reading of the idea: the formula in Khan's thesis, which
    thresholds each ``d[p]`` alone, amounts to ``ltp``. Derivatives are kept to 1/64 of a grey
    level. Sampling and masks are as for ``lbp``.

    Parameters
    ----------
    points, radius, method, channels
        As for ``lbp``.
    threshold : float
        In grey levels.
    """

    name: ClassVar[str] = "derivative_ordinal_lbp"
    code_names: ClassVar[tuple[str, ...]] = ("slope", "magnitude")
    threshold: float = 1

    def check(self) -> None:
        """Check ``threshold``."""
        super().check()
        self._check_range("threshold", 0, 255)

    def encode(
        self, plane: np.ndarray, ring: Neighbourhood, inside: np.ndarray
    ) -> list[np.ndarray]:
        """Return the slope and magnitude codes."""
        least = int(float(self.threshold) * SAMPLE_UNITS) + 1
        slopes, magnitudes = ring.blank_codes(plane), ring.blank_codes(plane)
        for span, derivatives in ring.differences(plane):
            _compare_with_next(derivatives, least, slopes, magnitudes, span.start)
        return [slopes, magnitudes]


@kernel
def _compare_with_next(
    derivatives: np.ndarray, least: int, slopes: np.ndarray, magnitudes: np.ndarray, start: int
) -> None:
    points, step, unset = len(derivatives), np.int16(least), np.uint8(0)
    for point in range(points):
        this, following = derivatives[point], derivatives[(point + 1) % points]
        slope, magnitude = slopes[point >> 3][start:], magnitudes[point >> 3][start:]
        bit = np.uint8(1 << (point & 7))
        for x in range(len(this)):
            a, b = this[x], following[x]
            slope[x] |= bit if np.subtract(a, b) >= step else unset
            magnitude[x] |= bit if np.subtract(abs(a), abs(b)) >= step else unset
