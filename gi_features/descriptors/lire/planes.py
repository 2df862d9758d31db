"""LIRE's greys and chroma, exact for every colour."""

from typing import NamedTuple

import numpy as np

from gi_features._jit import helper, kernel
from gi_features.preprocess.frame import Frame


class VideoPlanes(NamedTuple):
    """The floor of 0.114 B + 0.587 G + 0.299 R, and studio-range Y, Cb and Cr."""

    luma: np.ndarray
    y: np.ndarray
    cb: np.ndarray
    cr: np.ndarray


def video_planes(frame: Frame) -> VideoPlanes:
    """Convert a frame in one pass; call it through ``frame.shared``."""
    planes = np.empty((4, *frame.shape), np.uint8)
    flat = planes.reshape(4, -1)
    _fill_planes(frame.rgb.ravel(), flat[0], flat[1], flat[2], flat[3])
    return VideoPlanes(planes[0], planes[1], planes[2], planes[3])


def linear_grey(rgb: np.ndarray) -> np.ndarray:
    """Return ICC luminance with the sRGB gamma removed, as Java converts colour to grey."""
    plane = np.empty(rgb.shape[:2], np.uint8)
    _fill_linear_grey(rgb.ravel(), plane.ravel())
    return plane


@helper
def colour_at(samples: np.ndarray, pixel: int) -> tuple:
    """Read R, G and B from flattened pixels, in a way that lets the caller's loop vectorise."""
    return (
        samples[np.uint64(3 * pixel)],
        samples[np.uint64(3 * pixel + 1)],
        samples[np.uint64(3 * pixel + 2)],
    )


# With 24 fraction bits, these weights give the floating-point result for every colour.
_CB_RED, _CB_GREEN = np.rint(224 * 0.564 * 2**16 * np.array([0.299, 0.587])).astype(np.int32)
_CR_GREEN, _CR_BLUE = np.rint(224 * 0.713 * 2**16 * np.array([0.587, 0.114])).astype(np.int32)
_CENTRE = round(128.5 * 2**24)


@kernel
def _fill_planes(
    samples: np.ndarray, luma: np.ndarray, y: np.ndarray, cb: np.ndarray, cr: np.ndarray
) -> None:
    for pixel in range(luma.size):
        red, green, blue = colour_at(samples, pixel)
        # Rounding decides the floor for many colours, so each sum keeps LIRE's order.
        from_red, from_green, from_blue = 0.299 * red, 0.587 * green, 0.114 * blue
        luma[pixel] = np.int32(from_blue + from_green + from_red)
        y[pixel] = np.int32(219 / 256 * (from_red + from_green + from_blue) + 16.5)
        # NumPy's functions keep 32 bits, where Numba's operators would widen the lanes to 64.
        r, g, b = np.int32(red), np.int32(green), np.int32(blue)
        b_r, b_g, r_g = np.subtract(b, r), np.subtract(b, g), np.subtract(r, g)
        bluer = np.add(np.multiply(_CB_RED, b_r), np.multiply(_CB_GREEN, b_g))
        redder = np.subtract(np.multiply(_CR_GREEN, r_g), np.multiply(_CR_BLUE, b_r))
        cb[pixel] = np.uint32(bluer + _CENTRE) >> 24
        cr[pixel] = np.uint32(redder + _CENTRE) >> 24


def _luminance_terms() -> np.ndarray:
    """Tabulate what each value of R, G and B adds to the grey level, with 24 fraction bits."""
    encoded = np.arange(1024) / 1023
    curve = np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
    profile = np.floor(65535 * curve + 0.5)
    light = np.floor(np.interp(np.arange(256) * 1023 / 255, np.arange(1024), profile) + 0.5)
    terms = np.rint(np.outer([14574, 46992, 3971], light) / 65536 / 257 * 2**24)
    terms[0] += 2**23
    # Java's float32 steps round 29 colours the other way. These are the least changes, found by
    # integer programming, that carry those colours across their step and no others.
    nudges = (
        {12: 2, 32: -36, 43: -24, 69: -30, 114: -13, 122: -93, 210: 54},
        {58: -10, 87: -1, 112: 45, 187: -15, 189: -124, 193: 18, 210: -107, 213: -79, 240: -7,
         249: 71},
        {6: -50, 18: 2, 30: 113, 44: -22, 61: -40, 62: -16, 64: -46, 119: -21, 147: -66, 151: -48,
         173: -109, 229: 5},
    )  # fmt: skip
    for channel, changes in zip(terms, nudges, strict=True):
        channel[list(changes)] += list(changes.values())
    return terms.astype(np.uint32)


_LUMINANCE = _luminance_terms()


@kernel
def _fill_linear_grey(samples: np.ndarray, plane: np.ndarray) -> None:
    for pixel in range(plane.size):
        red, green, blue = colour_at(samples, pixel)
        plane[pixel] = (_LUMINANCE[0, red] + _LUMINANCE[1, green] + _LUMINANCE[2, blue]) >> 24
