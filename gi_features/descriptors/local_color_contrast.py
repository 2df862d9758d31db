"""Histograms of how each pixel's colour differs from its surroundings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors._counting import (
    LANES,
    add_codes,
    erode_flags,
    inside_flags,
    no_room,
    whole_numbers,
)
from gi_features.descriptors.base import GreyDescriptor
from gi_features.preprocess.frame import Frame

_LIMITS = (0.5, 1, 2, 4, 8, 16)
_CLIP = 8 * 16  # contrasts are counted in eighths, and all from the last limit on share a bin
_EIGHTHS = np.arange(-_CLIP, _CLIP + 1)
_BIN = len(_LIMITS) + np.sign(_EIGHTHS) * np.digitize(np.abs(_EIGHTHS) / 8, _LIMITS)


@dataclass
class LocalColorContrast(GreyDescriptor):
    """How often a pixel is lighter, redder or yellower than its surroundings, and by how much.

    In each channel, a pixel's contrast is its value minus the mean of the eight pixels at the
    corners and edge midpoints of the square of a given radius about it. The contrasts fill 13 bins:
    one for sizes under 0.5 and, for each sign, six that start at 0.5, 1, 2, 4, 8 and 16. A pixel
    counts if its whole square lies inside the image and the mask, and each histogram sums to 1.

    Khan (2024) describes the idea, a centre compared with its neighbours in colour, without a
    formula; this definition is ours.

    Parameters
    ----------
    radii : int or list of int
        Distances to the neighbours.
    channels : str or list of str
        The planes to describe, as in ``convert_color``.
    """

    name: ClassVar[str] = "local_color_contrast"

    radii: int | Sequence[int] = (1, 2, 4)
    channels: str | Sequence[str] = field(default="lab", kw_only=True)

    def check(self) -> None:
        """Check the settings."""
        super().check()
        self._check_range("radii", 1, 128, whole=True, many=True)

    def min_side(self) -> int:
        """Leave room for the largest square."""
        return 2 * max(whole_numbers(self.radii)) + 1

    def plane_parts(self) -> list[str]:
        """Name each bin by its sign and the size at which it starts."""
        below, above = ([f"{side}{limit}" for limit in _LIMITS] for side in ("below", "above"))
        bins = [*reversed(below), "level", *above]
        return [f"r{radius}_{name}" for radius in whole_numbers(self.radii) for name in bins]

    def compute_plane(self, plane: np.ndarray, frame: Frame) -> np.ndarray:
        """Count exact contrasts, then merge them into bins."""
        histograms = []
        for radius in whole_numbers(self.radii):
            lanes = np.zeros((LANES, _EIGHTHS.size), np.int64)
            codes = np.empty(plane.shape[1] - 2 * radius, np.uint16)
            _count_contrasts(plane, frame.shared(_centres, radius), radius, codes, lanes)
            counts = np.bincount(_BIN, lanes.sum(axis=0))
            if not (total := counts.sum()):
                raise no_room(self.name, f"{2 * radius + 1}x{2 * radius + 1} square")
            histograms.append(counts / total)
        return np.concatenate(histograms)


def _centres(frame: Frame, radius: int) -> np.ndarray:
    flags = inside_flags(frame)
    return flags if frame.mask is None else erode_flags(flags, radius)


@kernel
def _count_contrasts(
    plane: np.ndarray, centres: np.ndarray, radius: int, codes: np.ndarray, lanes: np.ndarray
) -> None:
    for y in range(radius, plane.shape[0] - radius):
        above, row, below = plane[y - radius], plane[y], plane[y + radius]
        for left in range(codes.size):
            middle, right = np.uintp(left + radius), np.uintp(left + 2 * radius)
            ring = above[left] + above[middle] + above[right] + row[left] + row[right]
            ring += below[left] + below[middle] + below[right]
            eighths = np.int16(8 * np.int16(row[middle]) - np.int16(ring))
            codes[left] = min(max(eighths, np.int16(-_CLIP)), np.int16(_CLIP)) + _CLIP
        add_codes(codes, centres[y, radius:], lanes)
