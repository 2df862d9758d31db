"""The masked region at a standard size."""

from functools import partial

import cv2
import numpy as np

from gi_features.preprocess.frame import Frame


def region_shape(frame: Frame, longer_side: int, *, enlarge: bool) -> tuple[int, int]:
    """Return the (width, height) of the mask's bounding box, scaled to this longer side."""
    height, width = frame.shape if frame.mask is None else frame.mask[_box(frame.mask)].shape
    scale = longer_side / max(width, height)
    scale = scale if enlarge else min(scale, 1)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def resized_region(
    plane: np.ndarray, frame: Frame, size: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Resize the mask's bounding box to (width, height) by area, with the outside set to 0.

    Returns the float64 pixels, and uint8 flags on those that come wholly from inside the mask.
    """
    # Rounding to 8 bits keeps flat areas exactly flat, which block normalisation relies on.
    resize = partial(cv2.resize, dsize=size, interpolation=cv2.INTER_AREA)
    if frame.mask is None:
        return resize(plane).astype(np.float64), np.ones(size[::-1], np.uint8)
    box = _box(frame.mask)
    pixels, outside = resize(plane[box] * frame.mask[box]), resize(np.float32(1) - frame.mask[box])
    return pixels.astype(np.float64), (outside < 1e-6).view(np.uint8)


def _box(mask: np.ndarray) -> tuple[slice, slice]:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.s_[top : top + height, left : left + width]
