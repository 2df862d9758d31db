"""PHOG, the pyramid histogram of edge orientations."""

import math
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from gi_features._jit import helper, kernel
from gi_features.descriptors.lire.arctangent import arctangent
from gi_features.descriptors.lire.base import LireDescriptor, mask_bytes
from gi_features.descriptors.lire.planes import linear_grey
from gi_features.preprocess.frame import Frame

_REGIONS, _BINS = 21, 30
_LEAST_STRENGTH = 3600
_NEIGHBOURHOOD = np.ones((5, 5), np.uint8)  # all that decides whether its centre is an edge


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
        Give floor(15 votes / the region's most votes), as in LIRE's last revision. Equality with
        Kvasir's feature files is unchecked.
    """

    name: ClassVar[str] = "phog"
    length: ClassVar[int] = _REGIONS * _BINS

    def compute(self, frame: Frame) -> np.ndarray:
        """Return the orientations of each region in turn."""
        usable = mask_bytes(frame)
        if frame.mask is not None:
            usable = cv2.erode(usable, _NEIGHBOURHOOD)
            if not usable[1:-1, 1:-1].any():
                raise self._mask_too_small("whole neighbourhood of 5x5 pixels")
        # Going column by column makes the sums round as LIRE's do, which settles whether a
        # region's peak reads 14 or 15.
        votes = _count_votes(cv2.transpose(linear_grey(frame.rgb)), usable)
        if self.quantize:
            _quantize(votes)
        return votes.ravel()


@kernel
def _quantize(votes: np.ndarray) -> None:
    for region in range(len(votes)):
        peak = 0.0
        for orientation in range(votes.shape[1]):
            peak = max(peak, votes[region, orientation])
        for orientation in range(votes.shape[1] if peak else 0):
            votes[region, orientation] = int(15 * votes[region, orientation] / peak)


def _count_votes(columns: np.ndarray, usable: np.ndarray) -> np.ndarray:
    height = columns.shape[1]
    flags = np.zeros(-(-height // 8) * 8, np.uint8)
    gradients, lists = np.zeros((3, height), np.int32), np.empty((2, flags.size + 1), np.uint32)
    votes = np.zeros((_REGIONS + 1, _BINS))  # the last row takes what belongs to no cell
    _scan(columns, usable, gradients, flags, flags.view(np.uint64), lists, np.empty(height), votes)
    return votes[:_REGIONS]


@kernel
def _scan(
    columns: np.ndarray,
    usable: np.ndarray,
    gradients: np.ndarray,
    flags: np.ndarray,
    flag_words: np.ndarray,
    lists: np.ndarray,
    positions: np.ndarray,
    votes: np.ndarray,
) -> None:
    width, height = columns.shape
    left, middle, right = gradients[0], gradients[1], gradients[2]
    words, rows = lists[0], lists[1]
    for x in range(width - 1):
        left, middle, right = middle, right, left
        if x + 2 < width:
            _fill_gradients(columns, x + 1, right)
        else:
            for y in range(height):
                right[y] = 0
        _flag_edges(left, middle, right, flags)

        # List the flagged rows without branching, passing over eight clear flags at a time.
        busy = edges = 0
        for word in range(flag_words.size):
            words[np.uint64(busy)] = word
            busy += flag_words[word] != 0
        for word in range(busy):
            for byte in range(8):
                row = np.uint64(8 * words[word] + byte)
                rows[np.uint64(edges)] = row
                edges += flags[row]

        for edge in range(edges):
            across, down = _sobel(columns, x, np.int64(rows[edge]))
            positions[edge] = np.float64(down) / across
        for edge in range(edges):
            positions[edge] = (arctangent(positions[edge]) / math.pi + 0.5) * _BINS
        for edge in range(edges):
            if usable.size == 0 or usable[rows[edge], x]:
                _vote(positions[edge], x, rows[edge], width, height, votes)


@helper(forceinline=True)
def _vote(position: float, x: int, y: int, width: int, height: int, votes: np.ndarray) -> None:
    whole = int(position)
    share = position - whole if position > whole else 1.0
    first = np.uint64(whole if whole < _BINS else 0)
    second = np.uint64(whole + 1 if whole + 1 < _BINS else 0)
    half = quarter = _REGIONS
    if x < width // 2 * 2 and y < height // 2 * 2:
        half = 1 + 2 * (y >= height // 2) + (x >= width // 2)
    if x < width // 4 * 4 and y < height // 4 * 4:
        quarter = 5 + 4 * int(x / (width // 4)) + int(y / (height // 4))
    for region in (0, half, quarter):
        votes[np.uint64(region), first] += share
        votes[np.uint64(region), second] += 1 - share


@helper
def _sobel(columns: np.ndarray, x: int, y: int) -> tuple:
    """Return left minus right, and above minus below, as float32, in which their squares are exact.

    NumPy's functions keep 32 bits, where Numba's operators would widen the vector lanes to 64.
    """
    left, centre, right = np.uint64(x - 1), np.uint64(x), np.uint64(x + 1)
    above, level, below = np.uint64(y - 1), np.uint64(y), np.uint64(y + 1)
    falling = _difference(columns[left, above], columns[right, below])
    rising = _difference(columns[left, below], columns[right, above])
    across = _difference(columns[left, level], columns[right, level])
    down = _difference(columns[centre, above], columns[centre, below])
    across = np.add(np.add(across, across), np.add(falling, rising))
    down = np.add(np.add(down, down), np.subtract(falling, rising))
    return np.float32(across), np.float32(down)


@helper
def _difference(first: int, second: int) -> int:
    return np.subtract(np.int32(first), np.int32(second))


@helper
def _fill_gradients(columns: np.ndarray, x: int, gradients: np.ndarray) -> None:
    """Write 4 times the squared magnitude, plus the gradient's direction in eighths of a turn."""
    for y in range(1, gradients.size - 1):
        across, down = _sobel(columns, x, y)
        xx, yy, xy = across * across, down * down, across * down
        # Within 22.5° of an axis, |cos 2θ| exceeds |sin 2θ|.
        cosine, sine = xx - yy, xy + xy
        straight = np.float32(0) if xx > yy else np.float32(2)
        oblique = np.float32(1) if sine > np.float32(0) else np.float32(3)
        direction = straight if abs(cosine) > abs(sine) else oblique
        gradients[np.uint64(y)] = np.int32(np.float32(4) * (xx + yy) + direction)


@helper
def _flag_edges(left: np.ndarray, middle: np.ndarray, right: np.ndarray, flags: np.ndarray) -> None:
    for y in range(1, middle.size - 1):
        above, level, below = np.uint64(y - 1), np.uint64(y), np.uint64(y + 1)
        across, down = max(left[level], right[level]), max(middle[above], middle[below])
        falling, rising = max(left[above], right[below]), max(left[below], right[above])
        straight = down if middle[level] & 2 else across
        oblique = rising if middle[level] & 2 else falling
        rival = max(oblique if middle[level] & 1 else straight, np.int32(4 * _LEAST_STRENGTH))
        flags[level] = np.int32(middle[level] & -4) > rival
