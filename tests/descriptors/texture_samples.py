"""Images and masks for the texture and colour tests."""

import cv2
import numpy as np


def noise(rng, shape):
    return rng.integers(0, 256, shape, dtype=np.uint8)


def clouds(rng, shape, sigma=2.0):
    smooth = cv2.GaussianBlur(rng.random(shape), (0, 0), sigma)
    return np.rint((smooth - smooth.min()) / np.ptp(smooth) * 255).astype(np.uint8)


def holed_oval(shape):
    y, x = np.mgrid[-1 : 1 : shape[0] * 1j, -1 : 1 : shape[1] * 1j]
    return (np.hypot(y, x) < 1.05) & (np.hypot(y + 0.5, x - 0.6) > 0.1)


def inside(mask, top, left, height, width):
    """Whether a rectangle lies wholly in the image and the mask."""
    if top < 0 or left < 0:
        return False
    return mask[top : top + height, left : left + width].sum() == height * width
