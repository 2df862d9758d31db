"""Histograms of oriented gradients."""

import itertools
import math
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import cv2
import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors._counting import no_room
from gi_features.descriptors._region import resized_region
from gi_features.descriptors.base import GreyDescriptor
from gi_features.preprocess.frame import Frame

_EPSILON, _CLIP = 1e-5, 0.2  # of the L2-Hys norm


@dataclass
class HOG(GreyDescriptor):
    """Which way the edges run in each part of the image.

    The image, or the bounding box of its mask, is resized by area to a square of ``cells`` by
    ``cells`` cells, so the length does not depend on its size. The values are those of
    scikit-image's ``hog``: a histogram of gradient directions for each cell, normalised (L2-Hys) in
    overlapping blocks. A block is all zeros unless it and the pixels around it lie wholly inside
    the mask.

    Parameters
    ----------
    cells : int
        Cells along each side.
    cell_size : int
        A cell's side in pixels, after resizing.
    block : int
        Cells along each side of a block.
    orientations : int
        Bins between 0 and 180 degrees.
    channels : str or list of str
        The planes to describe, as in ``convert_color``.
    """

    name: ClassVar[str] = "hog"

    cells: int = 8
    cell_size: int = 16
    block: int = 2
    orientations: int = 9

    def check(self) -> None:
        """Check the settings."""
        super().check()
        self._check_range("cells", 1, 64, whole=True)
        self._check_range("cell_size", 2, 64, whole=True)
        self._check_range("block", 1, min(self.cells, 8), whole=True)
        self._check_range("orientations", 2, 36, whole=True)

    def plane_parts(self) -> list[str]:
        """Name the values by block, cell within it and orientation."""
        blocks, cells = range(self.cells - self.block + 1), range(self.block)
        places = itertools.product(blocks, blocks, cells, cells, range(self.orientations))
        return ["block{}_{}_cell{}_{}_o{}".format(*place) for place in places]

    def compute_plane(self, plane: np.ndarray, frame: Frame) -> np.ndarray:
        """Describe the resized region and blank the blocks that touch the outside."""
        pixels, flags = resized_region(plane, frame, (self.cells * self.cell_size,) * 2)
        cells = np.zeros((self.cells, self.cells, self.orientations))
        _add_gradients(pixels, _direction_bins(self.orientations), cells)
        members = _block_cells(self.cells, self.block)
        blocks = cells.reshape(self.cells**2, -1)[members].reshape(len(members), -1)
        values = _normalised(np.minimum(_normalised(blocks / self.cell_size**2), _CLIP))
        if frame.mask is not None:
            flags = cv2.erode(flags, np.ones((3, 3), np.uint8))
            inside = flags.reshape((self.cells, self.cell_size) * 2).all(axis=(1, 3))
            whole = inside.ravel()[members].all(axis=1)
            if not whole.any():
                raise no_room(self.name, f"whole block of {self.block}x{self.block} cells")
            values[~whole] = 0
        return values.ravel()


def _normalised(blocks: np.ndarray) -> np.ndarray:
    return blocks / np.sqrt(np.square(blocks).sum(axis=1, keepdims=True) + _EPSILON**2)


@cache
def _block_cells(cells: int, block: int) -> np.ndarray:
    """Give a row for each block, with the numbers of its cells."""
    numbers = np.arange(cells**2).reshape(cells, cells)
    return np.lib.stride_tricks.sliding_window_view(numbers, (block, block)).reshape(-1, block**2)


@cache
def _direction_bins(orientations: int) -> np.ndarray:
    """Tabulate the bin of each gradient, by its two components plus 255."""
    steps = np.arange(-255.0, 256)
    degrees = np.rad2deg(np.arctan2(steps[:, None], steps)) % 180
    return (np.round(degrees * orientations / 180, 9) // 1).astype(np.uint8)


@kernel
def _add_gradients(pixels: np.ndarray, bins: np.ndarray, cells: np.ndarray) -> None:
    """Add each central difference's length to its cell and bin; it is 0 across the border."""
    side, cell_size = len(pixels), len(pixels) // len(cells)
    for y in range(side):
        for column in range(len(cells)):
            histogram = cells[y // cell_size, column]
            for x in range(column * cell_size, (column + 1) * cell_size):
                down = pixels[y + 1, x] - pixels[y - 1, x] if 0 < y < side - 1 else 0.0
                across = pixels[y, x + 1] - pixels[y, x - 1] if 0 < x < side - 1 else 0.0
                direction = bins[int(down) + 255, int(across) + 255]
                histogram[direction] += math.sqrt(down * down + across * across)
