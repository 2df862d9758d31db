"""LIRE's three greys, exact for every colour.

A floor follows each floating-point formula, so the order of its operations must stay as it is.
"""

import numpy as np

from gi_features._jit import kernel
from gi_features.preprocess.frame import Frame


def luma(frame: Frame) -> np.ndarray:
    """Return the floor of 0.114 B + 0.587 G + 0.299 R."""
    plane = np.empty(frame.shape, np.uint8)
    _fill_luma(frame.rgb.ravel(), plane.ravel())
    return plane


def studio_ycbcr(frame: Frame) -> np.ndarray:
    """Return studio-range Y, Cb and Cr as 3 x H x W."""
    planes = np.empty((3, *frame.shape), np.uint8)
    _fill_ycbcr(frame.rgb.ravel(), *planes.reshape(3, -1))
    return planes


def linear_grey(rgb: np.ndarray) -> np.ndarray:
    """Return ICC luminance with the sRGB gamma removed, as Java converts colour to grey."""
    plane = np.empty(rgb.shape[:2], np.uint8)
    _fill_linear_grey(rgb.ravel(), plane.ravel())
    return plane


@kernel
def colour_at(samples: np.ndarray, pixel: int) -> tuple:
    """Read R, G and B from flattened pixels, in a way that lets the caller's loop vectorise."""
    return (
        samples[np.uint64(3 * pixel)],
        samples[np.uint64(3 * pixel + 1)],
        samples[np.uint64(3 * pixel + 2)],
    )


@kernel
def _fill_luma(samples: np.ndarray, plane: np.ndarray) -> None:
    for pixel in range(plane.size):
        red, green, blue = colour_at(samples, pixel)
        plane[pixel] = np.int32(0.114 * blue + 0.587 * green + 0.299 * red)


@kernel
def _fill_ycbcr(samples: np.ndarray, y: np.ndarray, cb: np.ndarray, cr: np.ndarray) -> None:
    for pixel in range(y.size):
        red, green, blue = colour_at(samples, pixel)
        # Scaling by 1/256 is exact, so it can move into the constants.
        grey = 0.299 * red + 0.587 * green + 0.114 * blue
        y[pixel] = np.int32(219 / 256 * grey + 16.5)
        cb[pixel] = np.int32(224 * 0.564 / 256 * (blue - grey) + 128.5)
        cr[pixel] = np.int32(224 * 0.713 / 256 * (red - grey) + 128.5)


def _linear_light() -> np.ndarray:
    """Decode each 8-bit sRGB value to 16 bits through the ICC profile's table of 1,024."""
    encoded = np.arange(1024) / 1023
    curve = np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
    table = np.floor(65535 * curve + 0.5)
    return np.floor(np.interp(np.arange(256) * 1023 / 255, np.arange(1024), table) + 0.5)


_WEIGHTED_LIGHT = np.array([[14574], [46992], [3971]]) / 65536
_HEADROOM = 65535 / 32768
_EXACT_TERMS = _WEIGHTED_LIGHT / _HEADROOM * (_linear_light() / 65535).astype(np.float32)
# The same terms in grey levels with 24 fraction bits. Their sum settles the level unless it lies
# within _DOUBT of a step; the offset rounds it, and moves that band to just above the step.
_DOUBT = 260
_FIXED_TERMS = np.rint(_WEIGHTED_LIGHT * _linear_light() / 257 * 2**24).astype(np.uint32)
_FIXED_TERMS[0] += 2**23 + _DOUBT


@kernel
def _fill_linear_grey(samples: np.ndarray, plane: np.ndarray) -> None:
    for pixel in range(plane.size):
        red, green, blue = colour_at(samples, pixel)
        fixed = np.uint32(_FIXED_TERMS[0, red] + _FIXED_TERMS[1, green] + _FIXED_TERMS[2, blue])
        plane[pixel] = fixed >> 24
        if fixed & 0xFFFFFF < 2 * _DOUBT:
            light = _EXACT_TERMS[0, red] + _EXACT_TERMS[1, green] + _EXACT_TERMS[2, blue]
            light = np.float32(np.float32(light) * _HEADROOM)
            plane[pixel] = (np.int64(65535.0 * light + 0.5) + 128) // 257
