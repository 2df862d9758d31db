"""PHOG, the pyramid histogram of edge orientations."""

import math
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors.lire.base import LireDescriptor
from gi_features.descriptors.lire.planes import linear_grey
from gi_features.preprocess.frame import Frame

_REGIONS, _BINS = 21, 30
_LEAST_STRENGTH = 3600
_NEIGHBOURHOOD = np.ones((5, 5), np.uint8)  # all that decides whether its centre is an edge
_EVERYWHERE = np.empty((0, 0), np.uint8)


@dataclass
class PHOG(LireDescriptor):
    """Pyramid histogram of edge orientations: 30 bins in each of 21 regions, 630 values.

    On linear-light grey, an edge pixel has a Sobel magnitude above 60 and above that of both its
    neighbours along the gradient. It splits one vote between the two nearest of 30 orientations
    from -90° to 90°; as in LIRE, the farther one gets more. The regions are the whole image, 2 x 2
    cells row by row, and 4 x 4 cells column by column. The values are sums of votes, so they grow
    with the image. Under a mask, a pixel votes only if its 5 x 5 neighbourhood is inside.

    Parameters
    ----------
    quantize : bool
        Give floor(15 votes / the region's most votes), as in LIRE's last revision. The last bit of
        an arctangent can move a region's peak between 14 and 15, so a few values may be one level
        off LIRE's. Equality with Kvasir's feature files is unchecked.
    """

    name: ClassVar[str] = "phog"
    length: ClassVar[int] = _REGIONS * _BINS

    def compute(self, frame: Frame) -> np.ndarray:
        """Return the orientations of each region in turn."""
        usable = _EVERYWHERE
        if frame.mask is not None:
            usable = cv2.erode(frame.mask.view(np.uint8), _NEIGHBOURHOOD)
            if not usable[1:-1, 1:-1].any():
                raise self._mask_too_small("whole neighbourhood of 5x5 pixels")
        # Votes are added column by column, so that their sums round as LIRE's do.
        columns = cv2.transpose(linear_grey(frame.rgb))
        height = frame.shape[0]
        votes = np.zeros((_REGIONS + 1, _BINS))  # the last row takes what belongs to no cell
        flags = np.zeros(-(-height // 8) * 8, np.uint8)
        gradients = np.zeros((3, height), np.int32)
        _vote(columns, usable, gradients, flags, flags.view(np.uint64), votes)
        votes = votes[:_REGIONS]
        if self.quantize:
            peaks = votes.max(axis=1, keepdims=True)
            votes = np.floor(15 * votes / np.where(peaks > 0, peaks, 1))
        return votes.ravel()


@kernel
def _vote(
    columns: np.ndarray,
    usable: np.ndarray,
    gradients: np.ndarray,
    flags: np.ndarray,
    flag_words: np.ndarray,
    votes: np.ndarray,
) -> None:
    width, height = columns.shape
    left, middle, right = gradients[0], gradients[1], gradients[2]
    for x in range(width - 1):
        left, middle, right = middle, right, left
        if x + 2 < width:
            _fill_gradients(columns, x + 1, right)
        else:
            for y in range(height):
                right[y] = 0
        _flag_edges(left, middle, right, flags)
        for word in range(flag_words.size):
            if flag_words[word]:
                for y in range(8 * word, 8 * word + 8):
                    if flags[y] and (usable.size == 0 or usable[y, x]):
                        across, down = _sobel(columns, x, y)
                        angle = math.atan(down / across) if across else math.pi / 2
                        position = (angle / math.pi + 0.5) * _BINS
                        first = int(position)
                        share = position - first if position > first else 1.0
                        half = quarter = _REGIONS
                        if x < width // 2 * 2 and y < height // 2 * 2:
                            half = 1 + 2 * (y >= height // 2) + (x >= width // 2)
                        if x < width // 4 * 4 and y < height // 4 * 4:
                            quarter = 5 + 4 * int(x / (width // 4)) + int(y / (height // 4))
                        for region in (0, half, quarter):
                            votes[region, first % _BINS] += share
                            votes[region, (first + 1) % _BINS] += 1 - share


@kernel
def _sobel(columns: np.ndarray, x: int, y: int) -> tuple:
    """Return left minus right, and above minus below."""
    left, centre, right = np.uint64(x - 1), np.uint64(x), np.uint64(x + 1)
    above, level, below = np.uint64(y - 1), np.uint64(y), np.uint64(y + 1)
    falling = np.int16(columns[left, above]) - np.int16(columns[right, below])
    rising = np.int16(columns[left, below]) - np.int16(columns[right, above])
    across = np.int16(columns[left, level]) - np.int16(columns[right, level])
    down = np.int16(columns[centre, above]) - np.int16(columns[centre, below])
    return np.int16(2 * across + falling + rising), np.int16(2 * down + falling - rising)


@kernel
def _fill_gradients(columns: np.ndarray, x: int, gradients: np.ndarray) -> None:
    """Write 4 times the squared magnitude, plus the gradient's direction in eighths of a turn."""
    for y in range(1, gradients.size - 1):
        across, down = _sobel(columns, x, y)
        xx, yy, xy = np.int32(across * across), np.int32(down * down), np.int32(across * down)
        # Within 22.5° of an axis, |cos 2θ| exceeds |sin 2θ|.
        cosine, sine = np.int32(xx - yy), np.int32(2 * xy)
        straight, oblique = (0 if cosine > 0 else 2), (1 if sine > 0 else 3)
        direction = straight if np.int32(abs(cosine)) > np.int32(abs(sine)) else oblique
        gradients[np.uint64(y)] = 4 * (xx + yy) + direction


@kernel
def _flag_edges(left: np.ndarray, middle: np.ndarray, right: np.ndarray, flags: np.ndarray) -> None:
    for y in range(1, middle.size - 1):
        above, level, below = np.uint64(y - 1), np.uint64(y), np.uint64(y + 1)
        across, down = max(left[level], right[level]), max(middle[above], middle[below])
        falling, rising = max(left[above], right[below]), max(left[below], right[above])
        straight = down if middle[level] & 2 else across
        oblique = rising if middle[level] & 2 else falling
        rival = max(oblique if middle[level] & 1 else straight, np.int32(4 * _LEAST_STRENGTH))
        flags[level] = np.int32(middle[level] & -4) > rival
