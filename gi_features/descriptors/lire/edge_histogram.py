"""The MPEG-7 edge histogram."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors.lire.base import LireDescriptor, level_bounds, nearest_level
from gi_features.descriptors.lire.cells import cell_sums, cuts, edge_responses, whole_blocks
from gi_features.descriptors.lire.planes import video_planes
from gi_features.preprocess.frame import Frame

_LEVELS = (
    (0.010867, 0.057915, 0.099526, 0.144849, 0.195573, 0.260504, 0.358031, 0.530128),
    (0.012266, 0.069934, 0.125879, 0.182307, 0.243396, 0.314563, 0.411728, 0.564319),
    (0.004193, 0.025852, 0.046860, 0.068519, 0.093286, 0.123490, 0.161505, 0.228960),
    (0.004174, 0.025924, 0.046232, 0.067163, 0.089655, 0.115391, 0.151904, 0.217745),
    (0.006778, 0.051667, 0.108650, 0.166257, 0.224226, 0.285691, 0.356375, 0.450972),
)
_BOUNDS = level_bounds(np.tile(_LEVELS, (16, 1)))
_LEAST_EDGE = 11
_TYPES = 5
_NO_EDGE, _OUTSIDE = 5, 6  # tallied after the edge types


@dataclass
class EdgeHistogram(LireDescriptor):
    """MPEG-7 edge histogram: the share of 5 edge types in each of 4 x 4 regions, 80 values.

    The image is cut into about 1,100 square blocks with an even side. The mean studio-range Y of
    a block's quadrants gives a vertical, horizontal, 45°, 135° and non-directional response; the
    largest is its type, unless that is under 11. Value 5r + type is the share of such blocks among
    those that start in region r, counted row by row. Under a mask, only blocks wholly inside
    count, and a region left with none is zero.

    Parameters
    ----------
    quantize : bool
        Give LIRE's levels 0 to 7, as published with Kvasir. As there, a region of an image too
        small to give it a block reads 7.
    """

    name: ClassVar[str] = "edge_histogram"
    length: ClassVar[int] = 80

    def compute(self, frame: Frame) -> np.ndarray:
        """Return the shares, region by region."""
        height, width = frame.shape
        side = max(2, int(math.sqrt(width * height / 1100)) // 2 * 2)
        rows, columns = height // side, width // side
        inside = whole_blocks(frame.mask, (rows, columns), (side, side))
        if frame.mask is not None and not inside.any():
            raise self._mask_too_small(f"whole block of {side}x{side} pixels")
        plane = frame.shared(video_planes).y
        quadrants = cell_sums(plane, cuts(rows, side, 2), cuts(columns, side, 2))
        shares, tally = np.empty((16, _TYPES)), np.zeros((16, _OUTSIDE + 1))
        blockless = 1.0 if self.quantize else 0.0  # the shares of a region with no block at all
        _share_types(quadrants, inside, side, height, width, blockless, tally, shares)
        return nearest_level(shares.ravel(), _BOUNDS) if self.quantize else shares.ravel()


@kernel
def _share_types(
    quadrants: np.ndarray,
    inside: np.ndarray,
    side: int,
    height: int,
    width: int,
    blockless: float,
    tally: np.ndarray,
    shares: np.ndarray,
) -> None:
    scale = 4 / (side * side)
    for row in range(inside.shape[0]):
        for column in range(inside.shape[1]):
            responses = edge_responses(
                quadrants[2 * row, 2 * column] * scale,
                quadrants[2 * row, 2 * column + 1] * scale,
                quadrants[2 * row + 1, 2 * column] * scale,
                quadrants[2 * row + 1, 2 * column + 1] * scale,
            )
            kind, largest = 0, 0.0
            for edge in range(_TYPES):
                if responses[edge] > largest:
                    kind, largest = edge, responses[edge]
            if largest < _LEAST_EDGE:
                kind = _NO_EDGE
            region = 4 * int(4 * row * side / height) + int(4 * column * side / width)
            tally[region, kind if inside[row, column] else _OUTSIDE] += 1
    for region in range(len(tally)):
        counted = 0.0
        for kind in range(_OUTSIDE):
            counted += tally[region, kind]
        vacant = 0.0 if tally[region, _OUTSIDE] else blockless
        for kind in range(_TYPES):
            shares[region, kind] = tally[region, kind] / counted if counted else vacant
