"""What is kept of an image to recognise its copies: its strongest blobs and a thumbnail."""

import math
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np
import xxhash

from gi_features._jit import helper, kernel
from gi_features.descriptors.base import Descriptor
from gi_features.preprocess.frame import Frame

SIDE = 112  # blobs are found at this size, and placed from its centre
BLOBS = 48
HALF = 16  # a mirror keeps the first half of a blob's pattern and negates the second
PATTERN_NORM = 100
THUMBNAIL = 48
FULL_DETAIL = 40  # the root mean square of a thumbnail where the tissue is not flat
OUTSIDE = -64

# Every number lies in -64..63. Four of them, raised by 64, are the bytes of a finite float32, so a
# record travels through the extractor and its cache as a row of features.
RECORD = np.dtype(
    [
        ("digest", np.int8, 16),
        ("tint", np.int8, 4),  # the share of red, green and blue in percent, and a spare
        ("places", np.int8, (BLOBS, 6)),  # x, y, and the 2 x 2 axes of the blob's surroundings
        ("patterns", np.int8, (BLOBS, 2 * HALF)),  # zero where there are too few blobs
        ("thumbnail", np.int8, (THUMBNAIL, THUMBNAIL)),
    ]
)
DIGEST_VALUES = RECORD["digest"].itemsize // 4

_SIGMAS = 2 ** (np.arange(6) / 2)
_BLURS = [
    cv2.getGaussianKernel(2 * round(2.5 * step) + 1, step, cv2.CV_32F)
    for step in np.sqrt(np.diff(_SIGMAS**2, prepend=0.25))
]
_LOG = np.log(np.arange(256, dtype=np.float32) + 30)  # so that exposure only adds a constant
_FAINTEST_BLOB = 1e-6
_FAINTEST_DETAIL = 0.003
_AXIS_UNITS = 8
_RADII = np.array([1.5, 2.8, 4.2, 5.8])  # of the sampled rings, in sigmas
_ANGLES = np.arange(16) * np.pi / 8
_RINGS = np.stack([np.outer(_RADII, wave(_ANGLES)).ravel() for wave in (np.cos, np.sin)], axis=1)


def _pattern_basis() -> np.ndarray:
    """Give each ring's low harmonics, weighted against the shading that all blobs share."""
    cosines = np.cos(np.outer(_ANGLES, [0, 1, 2, 3])) * [0.35, 0.5, 1, 1.3]
    sines = np.sin(np.outer(_ANGLES, [1, 2, 3, 4])) * [0.9, 1, 1.3, 1.4]
    basis = np.hstack([np.kron(np.eye(len(_RADII)), waves) for waves in (cosines, sines)])
    return (basis - basis.mean(axis=0)).astype(np.float32)


_BASIS = _pattern_basis()


@dataclass
class Fingerprint(Descriptor):
    """A packed record for finding copies of an image; its values are no features to learn from.

    Blobs are the peaks of the Hessian's determinant over position and scale. Each has axes that
    make its surroundings isotropic and point up their slope, so the pattern sampled along them
    survives rotation, zoom and shear. The thumbnail holds fine detail at an even contrast, so that
    neither shading nor one bright mark can make two images alike.
    """

    name: ClassVar[str] = "fingerprint"

    def parts(self) -> list[str]:
        """Number the values."""
        return [str(index) for index in range(RECORD.itemsize // 4)]

    def compute(self, frame: Frame) -> np.ndarray:
        """Return the packed record."""
        plane, inside = _small_plane(frame)
        levels = np.empty((len(_SIGMAS), SIDE, SIDE), np.float32)
        for level, blur in zip(levels, _BLURS, strict=True):
            plane = cv2.sepFilter2D(plane, -1, blur, blur, dst=level)
        places, patterns = _blobs(levels, inside)
        record = np.zeros(1, RECORD)
        record["digest"] = np.frombuffer(xxhash.xxh3_128_digest(frame.pixels.data), np.int8) >> 1
        record["tint"] = _tint(frame)
        record["places"][0, : len(places)] = _small_integers(places)
        record["patterns"][0, : len(places)] = _small_integers(patterns)
        record["thumbnail"] = _thumbnail(levels, inside)
        return (record.view(np.int8) + 64).view(np.float32)


def unpack(values: np.ndarray) -> np.ndarray:
    """Turn rows of a ``Fingerprint``'s values into records, in place."""
    numbers = values.view(np.int8)
    numbers -= 64
    return numbers.view(RECORD)[:, 0]


def _small_integers(values: np.ndarray) -> np.ndarray:
    return np.rint(values).clip(-63, 63)


def _tint(frame: Frame) -> np.ndarray:
    mask = None if frame.mask is None else frame.mask[::4, ::4].astype(np.uint8)
    means = np.array(cv2.mean(frame.rgb[::4, ::4], mask))
    return _small_integers(100 * means / (means.sum() + 1))


def _shrink(plane: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(plane, (side, side), interpolation=cv2.INTER_AREA)


def _small_plane(frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """Give log brightness, continued smoothly past the mask's edge, and the mask."""
    plane = cv2.LUT(_shrink(frame.plane("grey"), SIDE), _LOG)
    if frame.mask is None:
        return plane, np.ones((SIDE, SIDE), np.uint8)
    whole = _shrink(frame.mask.view(np.uint8) * np.uint8(255), SIDE) == 255
    inside = cv2.erode(whole.view(np.uint8), np.ones((3, 3), np.uint8))  # the rim is often dim
    weights = inside.astype(np.float32)
    total, share = (
        cv2.GaussianBlur(_shrink(one, SIDE // 4), (7, 7), 1.2) for one in (plane * weights, weights)
    )
    around = (total + 1e-4 * cv2.mean(plane, inside)[0]) / (share + 1e-4)
    return cv2.copyTo(plane, inside, cv2.resize(around, (SIDE, SIDE))), inside


def _blobs(levels: np.ndarray, inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the places and patterns of the strongest blobs."""
    peaks = np.empty((SIDE * SIDE, 4))
    count = _find_peaks(levels, inside, np.zeros_like(levels), peaks)
    peaks = peaks[np.argsort(-peaks[:count, 3], kind="stable")[:BLOBS]]
    places = np.empty((len(peaks), 6))
    samples = np.empty((len(peaks), len(_RINGS)), np.float32)
    _sample_rings(levels, peaks, _RINGS, places, samples)
    patterns = samples @ _BASIS
    return places, patterns * (PATTERN_NORM / (np.linalg.norm(patterns, axis=1)[:, None] + 1e-9))


def _thumbnail(levels: np.ndarray, inside: np.ndarray) -> np.ndarray:
    size = (THUMBNAIL, THUMBNAIL)
    detail = cv2.resize(levels[1] - levels[3], size)
    contrast = np.sqrt(cv2.GaussianBlur(detail * detail, (9, 9), 2) + _FAINTEST_DETAIL**2)
    known = cv2.resize(inside, size, interpolation=cv2.INTER_NEAREST_EXACT)
    return np.where(known, _small_integers(FULL_DETAIL * detail / contrast), OUTSIDE)


@kernel
def _find_peaks(
    levels: np.ndarray, inside: np.ndarray, strength: np.ndarray, peaks: np.ndarray
) -> int:
    """Write each blob's x, y, level and strength into ``peaks``, and count them."""
    for level in range(len(levels)):
        plane = levels[level]
        gain = np.float32(1 << (2 * level))  # sigma to the fourth
        for y in range(SIDE - 2):
            for x in range(SIDE - 2):
                twice = plane[y + 1, x + 1] + plane[y + 1, x + 1]
                xx = plane[y + 1, x] + plane[y + 1, x + 2] - twice
                yy = plane[y, x + 1] + plane[y + 2, x + 1] - twice
                xy = plane[y, x] - plane[y, x + 2] + plane[y + 2, x + 2] - plane[y + 2, x]
                strength[level, y + 1, x + 1] = gain * (xx * yy - np.float32(1 / 16) * xy * xy)
    count = 0
    for level in range(1, len(levels) - 1):
        plane = strength[level]
        gap = 2 + 2 * level
        for y in range(gap, SIDE - gap):
            for x in range(gap, SIDE - gap):
                value = plane[y, x]
                left, right = plane[y, x - 1], plane[y, x + 1]
                above, below = plane[y - 1, x], plane[y + 1, x]
                if value <= max(left, above, _FAINTEST_BLOB) or value < max(right, below):
                    continue
                highest = value
                for near_y in range(y - 1, y + 2):
                    for near_x in range(x - 1, x + 2):
                        for near in range(level - 1, level + 2):
                            highest = max(highest, strength[near, near_y, near_x])
                clear = inside[y - gap, x] & inside[y + gap, x] & inside[y, x]
                if value < highest or not clear & inside[y, x - gap] & inside[y, x + gap]:
                    continue
                finer, coarser = strength[level - 1, y, x], strength[level + 1, y, x]
                peaks[count, 0] = x + _summit(left, value, right)
                peaks[count, 1] = y + _summit(above, value, below)
                peaks[count, 2] = level + _summit(finer, value, coarser)
                # Blobs near the middle are the likeliest to survive a crop or a turn.
                off_centre = ((x - SIDE / 2) ** 2 + (y - SIDE / 2) ** 2) / (SIDE / 2) ** 2
                peaks[count, 3] = value * math.exp(-2 * off_centre)
                count += 1
    return count


@helper
def _summit(before: float, value: float, after: float) -> float:
    """Give the offset of the top of the parabola through three values."""
    return (after - before) / (4 * value - 2 * before - 2 * after + 1e-20)


@kernel
def _sample_rings(
    levels: np.ndarray,
    peaks: np.ndarray,
    rings: np.ndarray,
    places: np.ndarray,
    samples: np.ndarray,
) -> None:
    """Fit each blob's axes ``[[a, b], [c, d]]`` to its surroundings, and sample along them."""
    for blob in range(len(peaks)):
        centre_x, centre_y = peaks[blob, 0], peaks[blob, 1]
        sigma = math.exp(peaks[blob, 2] * math.log(2) / 2)
        plane = levels[int(peaks[blob, 2] - 0.5)]
        a, b, c, d = sigma, 0.0, 0.0, sigma
        for round_ in range(3):
            xx, xy, yy, slope_x, slope_y = 1e-12, 0.0, 1e-12, 1e-12, 0.0
            for point in range(len(rings)):
                x = centre_x + a * rings[point, 0] + b * rings[point, 1]
                y = centre_y + c * rings[point, 0] + d * rings[point, 1]
                x, y = min(max(x, 0.0), SIDE - 1.001), min(max(y, 0.0), SIDE - 1.001)
                column, row = int(x), int(y)
                top_step = plane[row, column + 1] - plane[row, column]
                bottom_step = plane[row + 1, column + 1] - plane[row + 1, column]
                top = plane[row, column] + (x - column) * top_step
                along_y = plane[row + 1, column] + (x - column) * bottom_step - top
                along_x = top_step + (y - row) * (bottom_step - top_step)
                samples[blob, point] = top + (y - row) * along_y
                xx += along_x * along_x
                xy += along_x * along_y
                yy += along_y * along_y
                slope_x += along_x
                slope_y += along_y
            if round_ == 2:
                break
            # The inverse root of the gradients' moments, kept from stretching without bound.
            floor = 0.03 * (xx + yy)
            xx, yy = xx + floor, yy + floor
            root = math.sqrt(xx * yy - xy * xy)
            scale = sigma / math.sqrt(root * (xx + yy + 2 * root))
            a, b, d = scale * (yy + root), -scale * xy, scale * (xx + root)
            cos, sin = a * slope_x + b * slope_y, b * slope_x + d * slope_y
            length = math.sqrt(cos * cos + sin * sin)
            cos, sin = cos / length, sin / length
            a, b, c, d = a * cos + b * sin, b * cos - a * sin, b * cos + d * sin, d * cos - b * sin
        places[blob, 0], places[blob, 1] = centre_x - (SIDE - 1) / 2, centre_y - (SIDE - 1) / 2
        places[blob, 2], places[blob, 3] = _AXIS_UNITS * a, _AXIS_UNITS * b
        places[blob, 4], places[blob, 5] = _AXIS_UNITS * c, _AXIS_UNITS * d
