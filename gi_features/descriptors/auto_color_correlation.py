"""The chance that a colour recurs at a given distance."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors._counting import LANES, add_codes, color_codes, no_room, whole_numbers
from gi_features.descriptors.base import Descriptor
from gi_features.preprocess.frame import Frame

_OUTSIDE = 255
_CHUNK = 4096


@dataclass
class AutoColorCorrelation(Descriptor):
    """The chance that a pixel at a given distance from a colour has that colour too.

    Each RGB value ``v`` falls in bin ``floor(v * bins / 256)``. For a colour and a distance ``k``,
    take all pairs of a pixel of that colour and a pixel on the square ring ``max(|dx|, |dy|) = k``
    about it, both inside the image and the mask. The value is the share of those pairs whose second
    pixel has the colour too, or 0 if there are none.

    This is the probability of Khan (2024, equation 2.25), unscaled. ``correlogram`` is LIRE's
    variant, with its own colours and scaling.

    Parameters
    ----------
    distances : int or list of int
        The radii of the rings.
    bins : int
        Bins for each of red, green and blue.
    """

    name: ClassVar[str] = "auto_color_correlation"

    distances: int | Sequence[int] = (1, 3, 5, 7)
    bins: int = 4

    def check(self) -> None:
        """Check the settings, whose limits let a colour and a ring's count each fit a byte."""
        self._check_range("distances", 1, 31, whole=True, many=True)
        self._check_range("bins", 2, 6, whole=True)

    def min_side(self) -> int:
        """Leave room for one pair at the longest distance."""
        return max(whole_numbers(self.distances)) + 1

    def parts(self) -> list[str]:
        """Name the values by distance, then colour."""
        return [
            f"d{distance}_r{red}_g{green}_b{blue}"
            for distance in whole_numbers(self.distances)
            for red, green, blue in itertools.product(range(self.bins), repeat=3)
        ]

    def compute(self, frame: Frame) -> np.ndarray:
        """Pad the colours with a code for the outside, so that a ring is a list of flat steps."""
        distances, bins = whole_numbers(self.distances), int(self.bins)
        margin = max(distances)
        padded = np.full([side + 2 * margin for side in frame.shape], _OUTSIDE, np.uint8)
        codes = np.empty(frame.shape, np.uint16)
        color_codes(frame.rgb.ravel(), np.full(3, bins, np.uint16), codes.ravel())
        inside = True if frame.mask is None else frame.mask
        np.copyto(padded[margin:-margin, margin:-margin], codes, "unsafe", inside)
        width, shares = padded.shape[1], []
        for k in distances:
            side = np.arange(-k, k)
            half_ring = np.concatenate([k * width + side, (side + 1) * width + k])
            lanes, scratch = np.zeros((2, LANES, 256), np.int64), np.empty((2, _CHUNK), np.uint8)
            _count_rings(padded.ravel(), margin * (width + 1), half_ring, scratch, lanes)
            matches, pairs = lanes.sum(axis=1)[:, : bins**3]
            if not pairs.any():
                raise no_room(self.name, f"pixel pair at distance {k}")
            shares.append(2 * matches / np.maximum(pairs, 1))
        return np.concatenate(shares)


@kernel
def _count_rings(
    codes: np.ndarray, first: int, half_ring: np.ndarray, scratch: np.ndarray, lanes: np.ndarray
) -> None:
    """Count each colour's partners on the ring, and its matches on one half of the ring."""
    matches, pairs = scratch[0], scratch[1]
    for start in range(first, codes.size - first, _CHUNK):
        centres = codes[start : min(start + _CHUNK, codes.size - first)]
        for x in range(centres.size):
            matches[x] = pairs[x] = 0
        for step in half_ring:
            ahead, behind = codes[start + step :], codes[start - step :]
            for x in range(centres.size):
                matches[x] += ahead[x] == centres[x]
                pairs[x] += (ahead[x] != _OUTSIDE) + (behind[x] != _OUTSIDE)
        add_codes(centres, matches, lanes[0])
        add_codes(centres, pairs, lanes[1])
