"""Finding the tissue among borders, text and insets."""

from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from gi_features.preprocess.frame import Frame
from gi_features.preprocess.step import Step


@dataclass
class FieldOfView(Step):
    """Mask out everything but the tissue.

    Parameters
    ----------
    crop : bool
        Whether to cut the frame down to the field's bounding box.
    """

    name: ClassVar[str] = "field_of_view"
    crop: bool = True

    def apply(self, frame: Frame) -> Frame:
        """Return the frame with the tissue as its mask."""
        small = cv2.resize(frame.rgb, (96, 96), interpolation=cv2.INTER_NEAREST_EXACT)
        lit = cv2.morphologyEx(
            255 - cv2.inRange(small, (0, 0, 0), (32, 32, 32)), cv2.MORPH_OPEN, np.ones((5, 5))
        )
        field = np.zeros_like(lit)
        if lit.any():
            cv2.fillConvexPoly(field, cv2.convexHull(cv2.findNonZero(lit)), 1)
        field[cv2.inRange(small, (0, 130, 100), (40, 190, 160)) > 0] = 0
        mask = cv2.resize(cv2.erode(field, None), frame.shape[::-1], interpolation=0)
        if frame.mask is not None:
            mask &= frame.mask
        if not mask.any():
            return Frame(frame.pixels, frame.mask, True)
        x, y, width, height = cv2.boundingRect(mask)
        box = np.s_[y : y + height, x : x + width] if self.crop else np.s_[:, :]
        return Frame(frame.pixels[box], mask[box], frame.no_tissue)
