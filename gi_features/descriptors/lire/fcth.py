"""FCTH, the fuzzy colour and texture histogram."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from gi_features._jit import helper, kernel
from gi_features.descriptors.lire.cells import cuts
from gi_features.descriptors.lire.colour_texture import Blocks, ColourTexture, class_bounds

_SMOOTH = (
    130.0887781556944, 9317.31301788632, 22434.355689233365, 43120.54860272206,
    83168.64016590505, 101430.52589975641, 174840.65838706805, 224480.41479670047,
)  # fmt: skip
_HORIZONTAL = (
    130.0887781556944, 9317.31301788632, 22434.355689233365, 43120.54860272206,
    83168.64016590505, 151430.5258997564, 174840.65838706805, 224480.41479670047,
)  # fmt: skip
_MIXED = (
    239.769468748322, 17321.70431233569, 39113.643180734696, 69333.51209387438,
    79122.46400035513, 90980.3325940354, 161795.93301552488, 184729.98648386425,
)  # fmt: skip
_BUSY = (
    180.19686541079636, 23730.024499150866, 41457.152912541605, 53918.55437576842,
    69122.46400035513, 81980.3325940354, 91795.93301552488, 124729.98648386425,
)  # fmt: skip
_SMOOTH_SQUARES = 4 * 20 * 20  # the most that four details of low energy add up to


@dataclass
class FCTH(ColourTexture):
    """Fuzzy colour and texture: 24 fuzzy colours in each of 8 wavelet classes, 192 values.

    The image is cut into about 40 x 40 blocks with even sides of 4 pixels or more, and each block
    into 4 x 4 cells of mean luma. One Haar step gives the root mean square of the diagonal,
    left-right and top-bottom details; as in LIRE, a detail wraps into a signed byte. Each energy
    turns from low (0) to high (1) between 20 and 90, or 80 for top-bottom. Class t = 4 diagonal +
    2 left-right + top-bottom weighs the least of its three memberships, and the block adds its
    palette weights (see ``cedd``) times that to values 24t to 24t + 23. The values sum to 1, or
    are zero if no block fits. Under a mask, only blocks wholly inside count.

    Parameters
    ----------
    quantize : bool
        Give LIRE's levels 0 to 7.
    """

    name: ClassVar[str] = "fcth"
    length: ClassVar[int] = 192
    least_block: ClassVar[int] = 4
    bounds: ClassVar[np.ndarray] = class_bounds(_SMOOTH, _HORIZONTAL, *[_MIXED] * 4, _BUSY, _BUSY)

    def classify(self, blocks: Blocks, classes: np.ndarray) -> None:
        """Weigh the texture classes of each block."""
        _classify(blocks.cells, _cell_areas(blocks.height, blocks.width), blocks.inside, classes)


@lru_cache(maxsize=16)
def _cell_areas(height: int, width: int) -> np.ndarray:
    return np.outer(np.diff(cuts(1, height, 4)), np.diff(cuts(1, width, 4))).astype(np.float64)


@kernel
def _classify(
    cells: np.ndarray, areas: np.ndarray, inside: np.ndarray, classes: np.ndarray
) -> None:
    for row in range(inside.shape[0]):
        for column in range(inside.shape[1]):
            if not inside[row, column]:
                continue
            top_bottom = left_right = diagonal = 0.0
            for group in range(4):
                i, j = group & 2, (group & 1) * 2
                y, x, one = np.uint64(4 * row + i), np.uint64(4 * column + j), np.uint64(1)
                a, b = np.float64(cells[y, x]), np.float64(cells[y, x + one])
                c, d = np.float64(cells[y + one, x]), np.float64(cells[y + one, x + one])
                if cells.itemsize > 1:  # sums, not single pixels
                    a, b = a / areas[i, j], b / areas[i, j + 1]
                    c, d = c / areas[i + 1, j], d / areas[i + 1, j + 1]
                top_bottom += _wrapped_square(-a - b + c + d)
                left_right += _wrapped_square(a - b + c - d)
                diagonal += _wrapped_square(-a + b + c - d)
            if max(top_bottom, max(left_right, diagonal)) <= _SMOOTH_SQUARES:
                classes[row, column, 0] = 1
                continue
            high = (
                _highness(diagonal, 90.0),
                _highness(left_right, 90.0),
                _highness(top_bottom, 80.0),
            )
            for texture in range(8):
                classes[row, column, texture] = min(
                    high[0] if texture & 4 else 1 - high[0],
                    high[1] if texture & 2 else 1 - high[1],
                    high[2] if texture & 1 else 1 - high[2],
                )


@helper
def _wrapped_square(detail: float) -> float:
    wrapped = float(np.int8(int(abs(detail))))
    return wrapped * wrapped


@helper
def _highness(squares: float, full: float) -> float:
    if squares <= _SMOOTH_SQUARES:
        return 0.0
    return min((math.sqrt(squares / 4) - 20) / (full - 20), 1.0)
