"""Completed local binary patterns."""

from dataclasses import dataclass
from itertools import product
from typing import ClassVar

import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors.lbp_base import PatternHistograms
from gi_features.descriptors.lbp_mappings import bin_numbers, bin_values, histogram, shares
from gi_features.descriptors.lbp_sampling import UNBOUNDED, Neighbourhood, set_bits
from gi_features.errors import InputError

MAX_JOINT_BINS = 2**17


@dataclass
class CompletedLBP(PatternHistograms):
    """Completed LBP: the signs of local differences, their magnitudes, and the centre's brightness.

    As defined by Guo, Zhang and Zhang, each pixel has three codes. *Sign* is the ``lbp`` code. A
    bit of *magnitude* is 1 if ``|sample - centre|`` is at least its mean over all points of all
    counted pixels. *Centre* is 1 if the pixel is at least the mean of the counted pixels. Each code
    gives a histogram that sums to 1. Magnitudes are kept to 1/64 of a grey level. Sampling and
    masks are as for ``lbp``.

    Parameters
    ----------
    points, radius, method, channels
        As for ``lbp``.
    joint : bool
        Give one histogram of the three codes together (200 bins by default) and not three (22).
    """

    name: ClassVar[str] = "clbp"
    code_names: ClassVar[tuple[str, ...]] = ("sign", "magnitude")
    joint: bool = False

    def check(self) -> None:
        """Check that a joint histogram has a manageable number of bins."""
        super().check()
        self._check_choice("joint", (False, True))
        if self.joint and 2 * len(bin_values(int(self.points), self.method)) ** 2 > MAX_JOINT_BINS:
            raise InputError(
                f"{self.name}: the joint histogram would have over {MAX_JOINT_BINS:,} bins; "
                "use fewer points, method 'uniform' or joint=False"
            )

    def ring_parts(self) -> list[str]:
        """Name the bins of the three histograms, or of the joint one."""
        if not self.joint:
            return [*super().ring_parts(), "centre_0", "centre_1"]
        values = bin_values(int(self.points), self.method)
        return [f"s{s}_m{m}_c{c}" for s, m, c in product(values, values, (0, 1))]

    def encode(
        self, plane: np.ndarray, ring: Neighbourhood, inside: np.ndarray
    ) -> list[np.ndarray]:
        """Return the sign and magnitude codes."""
        signs, total = ring.blank_codes(plane), 0
        for span, differences in ring.differences(plane):
            set_bits(differences, 0, UNBOUNDED, signs, span.start)
            total += _total_magnitude(differences, inside[span])
        mean = -(-total // (int(self.points) * int(np.count_nonzero(inside))))  # rounded up
        far_from_zero = mean, 2**16 - max(mean, 1)  # up from the mean, and round to its negative
        return [signs, *ring.patterns(plane, [far_from_zero])]

    def compute_ring(
        self, plane: np.ndarray, ring: Neighbourhood, inside: np.ndarray
    ) -> np.ndarray:
        """Count the three codes."""
        points, planes = int(self.points), self.encode(plane, ring, inside)
        pixels, counted = plane.ravel(), np.count_nonzero(inside)
        mean = -(-_total_magnitude(pixels[None], inside) // counted)  # rounded up
        bright = pixels >= int(mean)
        if not self.joint:
            share = np.count_nonzero(bright & inside.view(bool)) / counted
            histograms = [histogram(codes, inside, points, self.method) for codes in planes]
            return np.concatenate([*histograms, [1 - share, share]])
        sign, magnitude = (bin_numbers(codes, points, self.method) for codes in planes)
        bins = len(bin_values(points, self.method))
        return shares((sign * bins + magnitude) * 2 + bright, inside, 2 * bins**2)


@kernel
def _total_magnitude(values: np.ndarray, inside: np.ndarray) -> int:
    total = 0
    for point in range(len(values)):
        for start in range(0, len(inside), 2**16):  # few enough for a 32-bit sum
            row, counted = values[point][start:], inside[start : start + 2**16]
            partial = np.int32(0)
            for x in range(len(counted)):
                magnitude = np.int16(abs(np.int16(row[x])) * counted[x])
                partial = np.add(partial, np.int32(magnitude))
            total += int(partial)
    return total
