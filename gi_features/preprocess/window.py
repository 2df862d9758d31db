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
        (top, left), (height, width) = corner, inside.shape
        view = self.whole[top : top + height, left : left + width]
        super().__init__(view, no_tissue=frame.no_tissue)
        if not (inside[0, 0] and inside.all()):
            self.mask = inside

    def _take(self, image: np.ndarray) -> tuple[int, int]:
        self._view = image
        return image.shape[0], image.shape[1]

    @cached_property
    def pixels(self) -> np.ndarray:  # type: ignore[override]
        """The window's own contiguous pixels."""
        return np.ascontiguousarray(self._view)
