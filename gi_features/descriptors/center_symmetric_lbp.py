"""Centre-symmetric local binary patterns."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gi_features.descriptors.lbp_base import CircularDescriptor
from gi_features.descriptors.lbp_interpolation import SAMPLE_UNITS
from gi_features.descriptors.lbp_mappings import MAX_TABLE_POINTS, histogram
from gi_features.descriptors.lbp_sampling import UNBOUNDED, Neighbourhood


@dataclass
class CenterSymmetricLBP(CircularDescriptor):
    """Centre-symmetric LBP: which of each pair of opposite neighbours is the brighter.

    As defined by Heikkilä, Pietikäinen and Schmid, bit ``p`` of the code, for ``p`` below
    ``points / 2``, is 1 if ``sample[p] - sample[p + points / 2] > threshold``. The histogram has
    ``2 ** (points / 2)`` bins and sums to 1. Samples are kept to 1/64 of a grey level. Sampling and
    masks are as for ``lbp``.

    Parameters
    ----------
    points : int
        An even number up to 32.
    radius, channels
        As for ``lbp``.
    threshold : float
        In grey levels; the default is 1 % of their range.
    """

    name: ClassVar[str] = "center_symmetric_lbp"
    threshold: float = 2.55

    def check(self) -> None:
        """Check that the points form pairs, and ``threshold``."""
        super().check()
        self._check_even_points(2 * MAX_TABLE_POINTS)
        self._check_range("threshold", 0, 255)

    def ring_parts(self) -> list[str]:
        """Name each bin after its code."""
        return [str(code) for code in range(2 ** (int(self.points) // 2))]

    def compute_ring(
        self, plane: np.ndarray, ring: Neighbourhood, inside: np.ndarray
    ) -> np.ndarray:
        """Count the codes."""
        pairs, least = int(self.points) // 2, int(float(self.threshold) * SAMPLE_UNITS) + 1
        (codes,) = ring.patterns(plane, [(least, UNBOUNDED)], lambda d: d[:pairs] - d[pairs:])
        return histogram(codes[: -(-pairs // 8)], inside, pairs, "default")
