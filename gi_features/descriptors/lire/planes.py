"""LIRE's greys and chroma, exact for every colour.

A floor follows each floating-point formula, so the order of its operations must stay as it is.
"""

import numpy as np

from gi_features._jit import kernel
from gi_features.preprocess.frame import Frame


def lumas(frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """Return the floor of 0.114 B + 0.587 G + 0.299 R, and studio-range Y."""
    full, studio = np.empty(frame.shape, np.uint8), np.empty(frame.shape, np.uint8)
    _fill_lumas(frame.rgb.ravel(), full.ravel(), studio.ravel())
    return full, studio


def chromas(frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """Return studio-range Cb and Cr."""
    cb, cr = np.empty(frame.shape, np.uint8), np.empty(frame.shape, np.uint8)
    _fill_chromas(frame.rgb.ravel(), cb.ravel(), cr.ravel())
    return cb, cr


def linear_grey(rgb: np.ndarray) -> np.ndarray:
    """Return ICC luminance with the sRGB gamma removed, as Java converts colour to grey."""
    plane = np.empty(rgb.shape[:2], np.uint8)
    _fill_linear_grey(rgb.ravel(), _GREEN_RED_TERMS, plane.ravel())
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
def _fill_lumas(samples: np.ndarray, full: np.ndarray, studio: np.ndarray) -> None:
    for pixel in range(full.size):
        red, green, blue = colour_at(samples, pixel)
        r, g, b = 0.299 * red, 0.587 * green, 0.114 * blue
        full[pixel] = np.int32(b + g + r)
        studio[pixel] = np.int32(219 / 256 * (r + g + b) + 16.5)


# With 24 fraction bits, these weights give the floating-point result for every colour.
_CB_RED, _CB_GREEN = (round(224 * 0.564 / 256 * share * 2**24) for share in (0.299, 0.587))
_CR_GREEN, _CR_BLUE = (round(224 * 0.713 / 256 * share * 2**24) for share in (0.587, 0.114))
_CENTRE = round(128.5 * 2**24)


@kernel
def _fill_chromas(samples: np.ndarray, cb: np.ndarray, cr: np.ndarray) -> None:
    for pixel in range(cb.size):
        red, green, blue = colour_at(samples, pixel)
        r, g, b = np.int32(red), np.int32(green), np.int32(blue)
        cb[pixel] = np.uint32(_CB_RED * (b - r) + _CB_GREEN * (b - g) + _CENTRE) >> 24
        cr[pixel] = np.uint32(_CR_GREEN * (r - g) + _CR_BLUE * (r - b) + _CENTRE) >> 24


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
_GREEN_RED_TERMS = np.add.outer(_FIXED_TERMS[1], _FIXED_TERMS[0]).ravel()


@kernel
def _fill_linear_grey(samples: np.ndarray, green_red: np.ndarray, plane: np.ndarray) -> None:
    for pixel in range(plane.size):
        red, green, blue = colour_at(samples, pixel)
        fixed = np.uint32(green_red[np.uint16(green << 8 | red)] + _FIXED_TERMS[2, blue])
        plane[pixel] = fixed >> 24
        if fixed & 0xFFFFFF < 2 * _DOUBT:
            red, green, blue = colour_at(samples, pixel)  # read again, to spare the usual path
            light = _EXACT_TERMS[0, red] + _EXACT_TERMS[1, green] + _EXACT_TERMS[2, blue]
            light = np.float32(np.float32(light) * _HEADROOM)
            plane[pixel] = (np.int64(65535.0 * light + 0.5) + 128) // 257
