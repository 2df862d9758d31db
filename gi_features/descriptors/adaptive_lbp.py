"""Adaptive local binary patterns."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors.lbp_base import PatternHistograms
from gi_features.descriptors.lbp_interpolation import SAMPLE_UNITS
from gi_features.descriptors.lbp_sampling import Neighbourhood

_SUMMED = 1024  # so many products of a sample and a pixel fit in 32 bits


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
        scratch = np.empty((3, _SUMMED), np.uint32)
        for span, differences in ring.differences(plane):
            _add_products(differences, pixels[span], inside[span], scratch, sums)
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
    differences: np.ndarray,
    centres: np.ndarray,
    inside: np.ndarray,
    scratch: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add each point's ``sample * centre`` and ``sample ** 2`` to the two rows of ``sums``."""
    middle, levels, counted = scratch[0], scratch[1], scratch[2]
    for start in range(0, len(inside), _SUMMED):
        pixels, marks = centres[start:], inside[start : start + _SUMMED]
        for x in range(len(marks)):  # widened once for all points, and zero outside
            level = np.uint16(pixels[x] * marks[x])
            levels[x], middle[x], counted[x] = level, level * SAMPLE_UNITS, -np.int32(marks[x])
        for point in range(len(differences)):
            row = differences[point][start:]
            products = high_squares = squares = np.uint32(0)
            for x in range(len(marks)):
                sample = np.add(np.bitwise_and(np.uint32(row[x]), counted[x]), middle[x])
                square = np.multiply(sample, sample)
                products = np.add(products, np.multiply(sample, levels[x]))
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
