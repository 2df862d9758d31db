"""The field of view on the grid of samples, kept from frame to frame while it stands still."""

import cv2
import numpy as np

from gi_features.preprocess.field_of_view import FieldOfView
from gi_features.preprocess.frame import Frame
from gi_features.quality.regions import sample

_FINDER = FieldOfView(crop=False)
_REUSES = 11
_CHANGED_LEVELS, _CHANGED_SHARE = 16, 0.005


def find_field(rgb: np.ndarray) -> np.ndarray | None:
    """Mark the samples that show tissue with 1; None if nothing is lit."""
    found = _FINDER.apply(Frame(rgb))
    if found.no_tissue:
        return None
    inside = sample(np.ones(found.shape, np.uint8) if found.mask is None else found.mask.view("u1"))
    return inside if cv2.hasNonZero(inside) else None


class FieldTracker:
    """Find the field in every twelfth frame, and at once when what lay outside it changes."""

    def __init__(self) -> None:
        self._inside: np.ndarray | None = None
        self._light = self._outside = np.empty((0, 0), np.uint8)
        self._reuses_left = 0

    def __call__(self, rgb: np.ndarray, lab: np.ndarray) -> np.ndarray | None:
        """Give the field of the next frame, whose CIELAB samples are ``lab``."""
        light = cv2.extractChannel(lab, 0)
        if self._reuses_left and self._stands_still(light):
            self._reuses_left -= 1
            return self._inside
        self._inside, self._light, self._reuses_left = find_field(rgb), light, 0
        if self._inside is not None:
            self._outside, self._reuses_left = 1 - self._inside, _REUSES
        return self._inside

    def _stands_still(self, light: np.ndarray) -> bool:
        if light.shape != self._light.shape:
            return False
        changed = (cv2.absdiff(light, self._light) > _CHANGED_LEVELS) & self._outside
        return cv2.countNonZero(changed) <= _CHANGED_SHARE * light.size
