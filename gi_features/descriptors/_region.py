"""The masked region at a standard size, for descriptors that other libraries compute."""

import cv2
import numpy as np

from gi_features.descriptors._counting import inside_flags
from gi_features.preprocess.frame import Frame


def region_shape(frame: Frame, longer_side: int, *, enlarge: bool) -> tuple[int, int]:
    """Return the (width, height) of the mask's bounding box, scaled to this longer side."""
    _, _, width, height = cv2.boundingRect(inside_flags(frame))
    scale = longer_side / max(width, height)
    scale = scale if enlarge else min(scale, 1)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def resized_region(
    plane: np.ndarray, frame: Frame, size: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Resize the mask's bounding box to (width, height) by area, with the outside set to 0.

    Returns the float64 pixels, and uint8 flags on those that come wholly from inside the mask.
    """
    flags = inside_flags(frame)
    left, top, width, height = cv2.boundingRect(flags)
    box = np.s_[top : top + height, left : left + width]
    # Rounding to 8 bits keeps flat areas exactly flat, which block normalisation relies on.
    pixels = cv2.resize(plane[box] * flags[box], size, interpolation=cv2.INTER_AREA)
    if frame.mask is None:
        return pixels.astype(np.float64), np.ones(pixels.shape, np.uint8)
    outside = cv2.resize(np.float32(1) - flags[box], size, interpolation=cv2.INTER_AREA)
    return pixels.astype(np.float64), (outside < 1e-6).view(np.uint8)
