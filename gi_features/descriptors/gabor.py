"""A bank of Gabor filters, applied as separable passes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors._counting import erode_flags, inside_flags, no_room
from gi_features.descriptors.base import GreyDescriptor
from gi_features.preprocess.frame import Frame

_SIGMA_PER_WAVELENGTH = 0.56  # a bandwidth of one octave
_STRIP = 768  # columns filtered at a time, so that a filter's rows stay in the cache


@dataclass
class Gabor(GreyDescriptor):
    """How strongly the image ripples at each scale and orientation.

    A filter of wavelength ``w`` and angle ``t`` is ``G (exp(2 pi i (x cos t + y sin t) / w) - c)``,
    with ``y`` pointing down. ``G`` is a round Gaussian with sigma ``0.56 w`` (one octave), cut off
    at a square of radius ``ceil(3 sigma)`` and scaled to sum to 1. The small constant ``c`` makes
    the filter sum to 0, so brightness alone gives no response. ``kernels()`` returns the bank.

    Each filter gives the mean and the standard deviation of its response's magnitude, in grey
    levels, over the pixels whose whole square lies inside the image and the mask. Magnitudes vary
    slowly, so without a mask they are interpolated between rows at most ``sigma / 1.5`` apart; the
    values stay within 2 % of filtering every pixel.

    Parameters
    ----------
    wavelengths : float or list of float
        The scales, in pixels.
    orientations : int
        The number of angles, evenly spaced from 0 to below 180 degrees. Angle 0 responds to
        vertical stripes.
    channels : str or list of str
        The planes to describe, as in ``convert_color``.
    """

    name: ClassVar[str] = "gabor"

    wavelengths: float | Sequence[float] = (4, 6, 9, 13)
    orientations: int = 6

    def check(self) -> None:
        """Check the settings."""
        super().check()
        self._check_range("wavelengths", 2, 256, many=True)
        self._check_range("orientations", 1, 64, whole=True)

    def min_side(self) -> int:
        """Leave room for the widest filter."""
        return 2 * _radius(max(self._wavelengths())) + 1

    def plane_parts(self) -> list[str]:
        """Name the values by wavelength, then angle, then statistic."""
        return [
            f"w{wavelength:g}_a{180 * index / self.orientations:.0f}_{statistic}"
            for wavelength in self._wavelengths()
            for index in range(self.orientations)
            for statistic in ("mean", "std")
        ]

    def kernels(self) -> list[np.ndarray]:
        """Return the complex filters, by wavelength and then by angle."""
        bank = []
        for wavelength in self._wavelengths():
            window = np.outer(_wave(wavelength, 0), _wave(wavelength, 0))
            for angle in np.arange(self.orientations) * np.pi / self.orientations:
                wave = np.outer(_wave(wavelength, np.sin(angle)), _wave(wavelength, np.cos(angle)))
                bank.append(wave - wave.sum() * window)
        return bank

    def compute_plane(self, plane: np.ndarray, frame: Frame) -> np.ndarray:
        """Sum each filter's magnitudes and their squares, strip by strip."""
        wavelengths = self._wavelengths()
        sums = np.zeros((len(wavelengths), self.orientations, 3))
        for wavelength, scale_sums in zip(wavelengths, sums, strict=True):
            radius = _radius(wavelength)
            flags, step = inside_flags(frame), 1
            if frame.mask is None or frame.mask.all():
                step = max(int(_SIGMA_PER_WAVELENGTH * wavelength / 1.5), 1)
            else:
                flags = erode_flags(flags, radius)
                if not flags.any():
                    side = 2 * radius + 1
                    raise no_room(self.name, f"{side}x{side} square for wavelength {wavelength:g}")
            weights = _row_weights(plane.shape[0], radius, step)
            taps, leaks = _taps(wavelength, self.orientations)
            for left in range(0, plane.shape[1] - 2 * radius, _STRIP):
                strip = plane[:, left : left + _STRIP + 2 * radius].astype(np.float32)
                rows = np.zeros((8, strip.shape[1] + 16), np.float32)
                _filter_strip(strip, flags, left, weights, radius, taps, leaks, rows, scale_sums)
        count, total, squares = sums.reshape(-1, 3).T
        mean = total / count
        return np.column_stack([mean, np.sqrt(np.maximum(squares / count - mean**2, 0))]).ravel()

    def _wavelengths(self) -> list[float]:
        return list(dict.fromkeys(np.ravel(self.wavelengths).tolist()))


def _radius(wavelength: float) -> int:
    return math.ceil(3 * _SIGMA_PER_WAVELENGTH * wavelength)


def _wave(wavelength: float, slope: float) -> np.ndarray:
    """Return one axis's factor of a filter, whose direction has this component along it."""
    x = np.arange(-_radius(wavelength), _radius(wavelength) + 1)
    window = np.exp(-0.5 * (x / (_SIGMA_PER_WAVELENGTH * wavelength)) ** 2)
    return window / window.sum() * np.exp(2j * np.pi * slope * x / wavelength)


@lru_cache(maxsize=64)
def _taps(wavelength: float, orientations: int) -> tuple[np.ndarray, np.ndarray]:
    """Return half filters by (angle to 90 degrees, down or across, even or odd), and each ``c``.

    Taps are applied to pairs of pixels, four pairs at a time, so the centre is halved and zeros
    fill the last four.
    """
    radius = _radius(wavelength)
    angles = np.arange(orientations // 2 + 1) * np.pi / orientations
    waves = np.array([[_wave(wavelength, f(a)) for f in (np.sin, np.cos)] for a in angles])
    taps = np.zeros((len(angles), 2, 2, radius // 4 * 4 + 4), np.float32)
    taps[..., : radius + 1] = np.stack([waves.real, waves.imag], axis=2)[..., radius:]
    taps[..., 0] /= 2
    return taps, waves.sum(axis=2).prod(axis=1).real.astype(np.float32)


@lru_cache(maxsize=64)
def _row_weights(height: int, radius: int, step: int) -> np.ndarray:
    """Weigh the rows to filter by the trapezoid rule; the others get 0.

    Every row counts near both ends, where an edge just beyond them makes magnitudes fall steeply.
    """
    rows = np.arange(radius, height - radius)
    near_end = np.minimum(rows - rows[0], rows[-1] - rows) <= radius // 2
    rows = rows[near_end | (rows % step == 0)]
    padded = np.concatenate([[radius - 1], rows, [height - radius]])
    weights = np.zeros(height)
    weights[rows] = (padded[2:] - padded[:-2]) / 2
    return weights


@kernel
def _filter_strip(
    strip: np.ndarray,
    flags: np.ndarray,
    left: int,
    weights: np.ndarray,
    radius: int,
    taps: np.ndarray,
    leaks: np.ndarray,
    rows: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Filter down, then across. An angle and its mirror image share both passes."""
    pixels, width, orientations = strip.ravel(), strip.shape[1], sums.shape[0]
    real, imaginary, blurred, unused = rows[0], rows[1], rows[2], rows[3]
    real_even, real_odd, imaginary_even, imaginary_odd = rows[4], rows[5], rows[6], rows[7]
    across = np.int64(1)
    for y in range(strip.shape[0]):
        if weights[y] == 0:
            continue
        start, stop = radius, width - radius
        while start < stop and not flags[y, left + start]:
            start += 1
        while start < stop and not flags[y, left + stop - 1]:
            stop -= 1
        if start == stop:
            continue
        inside, span = flags[y, left + start : left + stop], stop - start + 2 * radius
        centre, length = y * width + start - radius, (stop - start + 15) // 16 * 16
        for angle in range(taps.shape[0]):
            _correlate(pixels, centre, width, span, radius, taps[angle, 0], real, imaginary)
            wave = taps[angle, 1]
            _correlate(real, radius, across, length, radius, wave, real_even, real_odd)
            if angle == 0:  # its pass down is a plain Gaussian, with no imaginary part
                _correlate(real, radius, across, length, radius, taps[0, 0], blurred, unused)
                for x in range(length):
                    imaginary_even[x] = imaginary_odd[x] = 0
            else:
                _correlate(
                    imaginary, radius, across, length, radius, wave, imaginary_even, imaginary_odd
                )
            _add_magnitudes(rows, inside, leaks[angle], 1.0, weights[y], sums[angle])
            if 0 < 2 * angle < orientations:
                mirror = sums[orientations - angle]
                _add_magnitudes(rows, inside, leaks[angle], -1.0, weights[y], mirror)


@kernel(fastmath={"contract"})
def _correlate(
    source: np.ndarray,
    centre: int,
    step: int,
    length: int,
    radius: int,
    taps: np.ndarray,
    even: np.ndarray,
    odd: np.ndarray,
) -> None:
    """Apply an even and an odd filter at ``length`` places from ``centre`` on."""
    for x in range(length):
        even[x] = odd[x] = 0
    for group in range(taps.shape[1] // 4):
        tap = 4 * group
        e0, e1, e2, e3 = taps[0, tap], taps[0, tap + 1], taps[0, tap + 2], taps[0, tap + 3]
        o0, o1, o2, o3 = taps[1, tap], taps[1, tap + 1], taps[1, tap + 2], taps[1, tap + 3]
        # Clamping d0 too hides its stride: LLVM falls back to scalar code for a negative one.
        d0, d1 = step * min(tap, radius), step * min(tap + 1, radius)
        d2, d3 = step * min(tap + 2, radius), step * min(tap + 3, radius)
        for x in range(length):
            at = centre + x  # unsigned indices spare Numba's test for negative ones
            a0, b0 = source[np.uintp(at + d0)], source[np.uintp(at - d0)]
            a1, b1 = source[np.uintp(at + d1)], source[np.uintp(at - d1)]
            a2, b2 = source[np.uintp(at + d2)], source[np.uintp(at - d2)]
            a3, b3 = source[np.uintp(at + d3)], source[np.uintp(at - d3)]
            even[x] = even[x] + e0 * (a0 + b0) + e1 * (a1 + b1) + e2 * (a2 + b2) + e3 * (a3 + b3)
            odd[x] = odd[x] + o0 * (a0 - b0) + o1 * (a1 - b1) + o2 * (a2 - b2) + o3 * (a3 - b3)


@kernel(fastmath={"reassoc", "contract"})
def _add_magnitudes(
    rows: np.ndarray, inside: np.ndarray, leak: float, sign: float, weight: float, sums: np.ndarray
) -> None:
    """Add a row's count, magnitudes and their squares. The sign mirrors the angle."""
    mirror = np.float32(sign)
    count = total = squares = np.float32(0)
    for x in range(inside.size):
        real = rows[4, x] - mirror * rows[7, x] - leak * rows[2, x]
        imaginary = rows[6, x] + mirror * rows[5, x]
        flag = np.float32(inside[x])
        square = flag * (real * real + imaginary * imaginary)
        count += flag
        total += np.sqrt(square)
        squares += square
    sums[0] += weight * count
    sums[1] += weight * total
    sums[2] += weight * squares
