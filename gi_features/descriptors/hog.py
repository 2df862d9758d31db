"""Histograms of oriented gradients, through scikit-image."""

import itertools
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gi_features.descriptors._counting import no_room
from gi_features.descriptors._region import resized_region
from gi_features.descriptors.base import GreyDescriptor
from gi_features.preprocess.frame import Frame


@dataclass
class HOG(GreyDescriptor):
    """Which way the edges run in each part of the image.

    The image, or the bounding box of its mask, is resized by area to a square of ``cells`` by
    ``cells`` cells, so the length does not depend on its size. scikit-image's ``hog`` then gives a
    histogram of gradient directions for each cell, normalised (L2-Hys) in overlapping blocks. A
    block is all zeros unless it and the pixels around it lie wholly inside the mask.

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
        from skimage.feature import hog

        pixels, flags = resized_region(plane, frame, (self.cells * self.cell_size,) * 2)
        flags = cv2.erode(flags, np.ones((3, 3), np.uint8))
        cells = flags.reshape((self.cells, self.cell_size) * 2).all(axis=(1, 3))
        blocks = sliding_window_view(cells, (self.block,) * 2).all(axis=(2, 3))
        if not blocks.any():
            raise no_room(self.name, f"whole block of {self.block}x{self.block} cells")
        values = hog(
            pixels,
            self.orientations,
            (self.cell_size,) * 2,
            (self.block,) * 2,
            feature_vector=False,
        )
        values[~blocks] = 0
        return values.ravel()
