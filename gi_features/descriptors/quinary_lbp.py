"""Local quinary patterns."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gi_features.descriptors.lbp_base import PatternHistograms
from gi_features.descriptors.lbp_interpolation import SAMPLE_UNITS
from gi_features.descriptors.lbp_sampling import UNBOUNDED, Neighbourhood


@dataclass
class QuinaryLBP(PatternHistograms):
    """Local quinary patterns: neighbours much or slightly brighter or darker than the centre.

    As defined by Nanni, Lumini and Brahnam, a difference ``d = sample - centre`` has the value 2 if
    ``d >= high``, 1 if ``low <= d < high``, -1 if ``-high <= d < -low``, -2 if ``d < -high``, and
    otherwise 0. Each value but 0 gives a binary code, whose bits tell which points have it, and a
    histogram that sums to 1. Comparisons are exact. Sampling and masks are as for ``lbp``.

    Parameters
    ----------
    points, radius, method, channels
        As for ``lbp``.
    low, high : int
        The two thresholds, in grey levels.
    """

    name: ClassVar[str] = "quinary_lbp"
    code_names: ClassVar[tuple[str, ...]] = ("plus2", "plus1", "minus1", "minus2")
    low: int = 2
    high: int = 5

    def check(self) -> None:
        """Check that the thresholds are in order."""
        super().check()
        self._check_range("low", 0, 254, whole=True)
        self._check_range("high", self.low + 1, 255, whole=True)

    def encode(
        self, plane: np.ndarray, ring: Neighbourhood, inside: np.ndarray
    ) -> list[np.ndarray]:
        """Return the codes of the values 2, 1, -1 and -2."""
        low, high = int(self.low) * SAMPLE_UNITS, int(self.high) * SAMPLE_UNITS
        ranges = [(high, UNBOUNDED), (low, high - 1), (-high, -low - 1), (-UNBOUNDED, -high - 1)]
        return ring.patterns(plane, ranges)
