"""A crop of a frame that copies no pixels until they are asked for."""

from functools import cached_property

import numpy as np

from gi_features.preprocess.frame import Frame


class Window(Frame):
    """A rectangle of another frame; resizing, which usually comes next, reads it in place.

    Parameters
    ----------
    frame : Frame
    corner : tuple of (top, left)
    inside : ndarray of bool
        The window's mask, contiguous and not empty, whose shape is the window's.
    """

    def __init__(self, frame: Frame, corner: tuple[int, int], inside: np.ndarray) -> None:
        self.whole, self.corner = frame.pixels, corner
        self.shape = (inside.shape[0], inside.shape[1])
        self.mask = None if inside.all() else inside
        self.no_tissue = frame.no_tissue
        self._shared = {}

    @cached_property
    def pixels(self) -> np.ndarray:  # type: ignore[override]
        """The window's own contiguous pixels."""
        (top, left), (height, width) = self.corner, self.shape
        return np.ascontiguousarray(self.whole[top : top + height, left : left + width])
