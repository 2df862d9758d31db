"""The field of view on the grid of samples, kept from frame to frame while it stands still."""

import cv2
import numpy as np

from gi_features._jit import kernel
from gi_features.preprocess.field_of_view import FieldOfView
from gi_features.preprocess.frame import Frame
from gi_features.quality.regions import sample

_FINDER = FieldOfView(crop=False)
_REUSES = 24
_RIM = np.ones((5, 5), np.uint8)  # tissue moves in the margin around the field and its text
_CHANGED_LEVELS, _CHANGED_SHARE = 16, 0.01


def find_field(rgb: np.ndarray) -> np.ndarray | None:
    """Mark the samples that show tissue with 1; None if nothing is lit."""
    found = _FINDER.apply(Frame(rgb))
    if found.no_tissue:
        return None
    inside = sample(np.ones(found.shape, np.uint8) if found.mask is None else found.mask.view("u1"))
    return inside if cv2.hasNonZero(inside) else None


class FieldTracker:
    """Find the field in every 25th frame, and at once when what lay outside it changes."""

    def __init__(self) -> None:
        self._inside: np.ndarray | None = None
        self._lab = np.empty((0, 0, 3), np.uint8)
        self._watched = np.empty(0, np.intp)  # where the flat samples hold an outside L
        self._reuses_left = 0

    def __call__(self, rgb: np.ndarray, lab: np.ndarray) -> np.ndarray | None:
        """Give the field of the next frame, whose CIELAB samples are ``lab``."""
        if self._reuses_left and self._stands_still(lab):
            self._reuses_left -= 1
            return self._inside
        self._inside, self._lab, self._reuses_left = find_field(rgb), lab, 0
        if self._inside is not None:
            self._watched = np.flatnonzero(cv2.erode(1 - self._inside, _RIM)) * 3
            self._reuses_left = _REUSES
        return self._inside

    def _stands_still(self, lab: np.ndarray) -> bool:
        if lab.shape != self._lab.shape:
            return False
        changed = _count_changes(lab.reshape(-1), self._lab.reshape(-1), self._watched)
        return changed <= _CHANGED_SHARE * lab.size / 3


@kernel
def _count_changes(now: np.ndarray, before: np.ndarray, places: np.ndarray) -> int:
    changed = 0
    for at in places:
        if abs(np.int64(now[at]) - np.int64(before[at])) > _CHANGED_LEVELS:
            changed += 1
    return changed
