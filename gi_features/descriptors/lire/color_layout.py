"""The MPEG-7 colour layout."""

from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from gi_features.descriptors.lire.base import LireDescriptor
from gi_features.descriptors.lire.cells import cell_sums
from gi_features.descriptors.lire.planes import video_planes
from gi_features.preprocess.frame import Frame


def _cosine_matrix() -> np.ndarray:
    """Build the orthonormal DCT-II matrix, to LIRE's seven significant digits."""
    exact = np.cos(np.outer(np.arange(8), 2 * np.arange(8) + 1) * np.pi / 16) / 2
    exact[0] = 8**-0.5
    return np.array([[float(f"{entry:.7g}") for entry in row] for row in exact])


def _stairs(size: int, knots: tuple[int, ...], levels: tuple[int, ...]) -> np.ndarray:
    """Tabulate the floor of a piecewise linear curve over 0..size-1."""
    return np.floor(np.interp(np.arange(size), knots, levels))


_COSINES = _cosine_matrix()
_ZIGZAG = np.array([0, 1, 8, 16, 9, 2, 3, 10, 17, 24, 32, 25, 18, 11, 4, 5, 12, 19, 26, 33, 40])
_KEPT = np.concatenate([_ZIGZAG, 64 + _ZIGZAG[:6], 128 + _ZIGZAG[:6]])
_CB, _CR = 21, 27  # where the chroma values start
_LUMA_DC = _stairs(256, (0, 64, 96, 160, 192, 256), (0, 8, 16, 48, 56, 64))
_CHROMA_DC = _stairs(256, (64, 96, 112, 144, 160, 188), (0, 8, 16, 48, 56, 63))
_COMPRESSED = _stairs(257, (0, 64, 128, 256), (0, 64, 96, 128))
_AC = (np.concatenate([-_COMPRESSED[:0:-1], _COMPRESSED[:-1]]) + 128) // 8  # for -256..255


@dataclass
class ColorLayout(LireDescriptor):
    """MPEG-7 colour layout: the low frequencies of an 8 x 8 colour thumbnail, 33 values.

    Studio-range Y, Cb and Cr are averaged over 8 x 8 cells and transformed with the orthonormal
    DCT. The values are the first 21 coefficients of Y in zigzag order, then 6 of Cb and 6 of Cr.
    Cells are 0 where a side under 8 pixels leaves them empty. Under a mask, a cell averages its
    inside pixels, and an empty cell takes the mean of all inside pixels.

    Parameters
    ----------
    quantize : bool
        Give LIRE's levels, as published with Kvasir: 0 to 63 for each channel's first value, and
        0 to 31 for the others.
    """

    name: ClassVar[str] = "color_layout"
    length: ClassVar[int] = 33

    def compute(self, frame: Frame) -> np.ndarray:
        """Return the coefficients of Y, Cb and Cr."""
        means = _cell_means(frame)
        if self.quantize:
            means = np.floor(means)
        coefficients = (_COSINES @ (means @ _COSINES.T)).take(_KEPT)
        return _quantize(coefficients) if self.quantize else coefficients


@lru_cache(maxsize=16)
def _grid(height: int, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the cells' row and column boundaries, and their areas, 1 for an empty one."""
    rows, columns = ((np.arange(9) * side + 7) // 8 for side in (height, width))
    return rows, columns, np.maximum(np.outer(np.diff(rows), np.diff(columns)), 1.0)


def _cell_means(frame: Frame) -> np.ndarray:
    rows, columns, divisors = _grid(*frame.shape)
    planes = list(frame.shared(video_planes)[1:])
    if frame.mask is not None:
        planes = [plane * frame.mask.view(np.uint8) for plane in planes]
    sums = np.array([cell_sums(plane, rows, columns) for plane in planes])
    if frame.mask is None:
        return sums / divisors
    areas = cell_sums(frame.mask, rows, columns)
    overall = sums.sum(axis=(1, 2), keepdims=True) / areas.sum()
    return np.where(areas > 0, sums / np.maximum(areas, 1), overall)


def _quantize(coefficients: np.ndarray) -> np.ndarray:
    whole = np.floor(coefficients + 0.499999).astype(np.int64)
    whole[1:_CB] //= 2
    levels = _AC.take(whole + 256, mode="clip")
    for first, table in ((0, _LUMA_DC), (_CB, _CHROMA_DC), (_CR, _CHROMA_DC)):
        levels[first] = table[whole[first] // 8]
    return levels
