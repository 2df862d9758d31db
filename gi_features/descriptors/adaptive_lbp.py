"""Adaptive local binary patterns."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors.lbp_base import PatternHistograms
from gi_features.descriptors.lbp_interpolation import SAMPLE_UNITS
from gi_features.descriptors.lbp_sampling import Neighbourhood


@dataclass
class AdaptiveLBP(PatternHistograms):
    """Adaptive LBP: ``lbp`` after weighting each direction so that it best predicts the centre.

    As defined by Guo, Zhang, Zhang and Zhang, point ``p`` has the least-squares weight
    ``w[p] = sum(sample[p] * centre) / sum(sample[p] ** 2)`` over the image's counted pixels, or 1
    if that is not positive. Bit ``p`` is 1 if ``w[p] * sample[p] >= centre``. What adapts is the
    weights, not the radius; for that, see ``scale_adaptive_lbp``. The histogram sums to 1. Samples
    are kept to 1/64 of a grey level. Sampling and masks are as for ``lbp``.

    Parameters
    ----------
    points, radius, method, channels
        As for ``lbp``.
    """

    name: ClassVar[str] = "adaptive_lbp"

    def encode(
        self, plane: np.ndarray, ring: Neighbourhood, inside: np.ndarray
    ) -> list[np.ndarray]:
        """Find the weights in one pass, and the codes in a second."""
        pixels, sums = plane.ravel(), np.zeros((2, self.points), np.int64)
        for span, differences in ring.differences(plane):
            _add_products(differences, pixels[span], inside[span], sums)
        products, squares = sums * [[float(SAMPLE_UNITS)], [1.0]]
        inverse_weights = np.divide(squares, products, np.ones(self.points), where=products > 0)
        # w * sample >= centre, rearranged so that float32 holds the small part precisely.
        slopes = ((inverse_weights - 1) * SAMPLE_UNITS).astype(np.float32)
        codes = ring.blank_codes(plane)
        for span, differences in ring.differences(plane):
            _set_weighted_bits(differences, pixels[span], slopes, codes, span.start)
        return [codes]


@kernel
def _add_products(
    differences: np.ndarray, centres: np.ndarray, inside: np.ndarray, sums: np.ndarray
) -> None:
    """Add each point's ``sample * centre`` and ``sample ** 2`` to the two rows of ``sums``."""
    for point in range(len(differences)):
        for start in range(0, len(inside), 1024):  # few enough for unsigned 32-bit sums
            row, middle = differences[point][start:], centres[start:]
            counted = inside[start : start + 1024]
            products = high_squares = squares = np.uint32(0)
            for x in range(len(counted)):
                sample = np.uint32(np.uint16((row[x] + middle[x] * SAMPLE_UNITS) * counted[x]))
                square = np.multiply(sample, sample)
                products = np.add(products, np.multiply(sample, np.uint32(middle[x])))
                high_squares = np.add(high_squares, np.uint32(square >> 16))
                squares = np.add(squares, square)  # overflows, but the high halves tell how often
            sums[0, point] += products
            least = np.int64(high_squares) << 16
            sums[1, point] += least + np.uint32(squares - least)


@kernel
def _set_weighted_bits(
    differences: np.ndarray, centres: np.ndarray, slopes: np.ndarray, codes: np.ndarray, start: int
) -> None:
    for point in range(len(differences)):
        row, out, slope = differences[point], codes[point >> 3][start:], slopes[point]
        bit = np.uint8(1 << (point & 7))
        for x in range(len(row)):
            out[x] |= bit if np.float32(row[x]) >= slope * np.float32(centres[x]) else np.uint8(0)
