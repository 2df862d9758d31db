"""The tails of band-pass colour responses, which keep small red or white spots."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors._log_pyramid import CELL_SIZES, PLANES, log_pyramid
from gi_features.descriptors.base import Descriptor
from gi_features.preprocess.frame import Frame

_BINS = 513  # odd, so that 0 is the middle of a bin
_CHUNK = 512
# The largest signed root that each kind of histogram resolves.
_TONE_LIMIT, _CONTRAST_LIMIT, _SALIENCE_LIMIT = 2.6, 1.5, 4.0
_CLUTTER_WINDOW = np.array([1, 8, 28, 56, 70, 56, 28, 8, 1], np.float32) / 256
_CLUTTER_FLOOR = np.float32(1e-4)


@dataclass
class LesionContrast(Descriptor):
    """How far the most unusual spots stand out from their surroundings, by colour and size.

    A global histogram averages a small red or white lesion away; the tails of band-pass responses
    keep it. With R, G and B the logarithms of (channel + 32) / 160, the planes are ``light`` = G,
    ``red`` = R - G, ``yellow`` = G - B and ``blood`` = R - 3G + 2B. They are averaged over cells of
    2x2 pixels, then halved four times with the filter (1, 4, 6, 4, 1) / 16. A level's band is its
    difference from the next coarser one. The responses are:

    - ``tone``: the planes themselves, in cells of 4 pixels;
    - ``contrast2`` to ``contrast16``: the band with cells of that many pixels times exp(light),
      which quietens the dark lumen;
    - ``salience2`` to ``salience16``: the band divided by sqrt(clutter + 0.0001), where clutter is
      the squared light band under a 9x9 binomial window. This quietens bubbles, folds and debris.

    The values are percentiles of each response's signed square root, read from a histogram of 513
    bins that ends at ±2.6, ±1.5 and ±4 for the three kinds. Under a mask, every average is over
    inside pixels alone, and a cell counts by its share of them. Sizes are in pixels, and suit
    frames about 224 pixels wide.

    Parameters
    ----------
    percentiles : sequence of float
        From 0 to 100.
    """

    name: ClassVar[str] = "lesion_contrast"
    percentiles: Sequence[float] = (0.1, 1, 5, 25, 50, 75, 95, 99, 99.9)

    def check(self) -> None:
        """Check ``percentiles``."""
        self._check_range("percentiles", 0, 100, many=True)

    def parts(self) -> list[str]:
        """Name each value by response, plane and percentile."""
        bands = [f"{kind}{size}" for size in CELL_SIZES for kind in ("contrast", "salience")]
        return [
            f"{response}_{plane}_p{np.format_float_positional(percentile, trim='-')}"
            for response in ("tone", *bands)
            for plane in (*PLANES, "blood")
            for percentile in self._ranks()
        ]

    def compute(self, frame: Frame) -> np.ndarray:
        """Return the percentiles of every response."""
        levels = frame.shared(log_pyramid)
        shares = self._ranks() / 100
        coverage, tones, _ = levels[1]
        values = [_root_percentiles(tones, np.ones_like(coverage), coverage, _TONE_LIMIT, shares)]
        for coverage, tones, bands in levels:
            clutter = cv2.sepFilter2D(np.square(bands[0]), -1, _CLUTTER_WINDOW, _CLUTTER_WINDOW)
            calm = 1 / np.sqrt(clutter + _CLUTTER_FLOOR)
            values += [
                _root_percentiles(bands, np.exp(tones[0]), coverage, _CONTRAST_LIMIT, shares),
                _root_percentiles(bands, calm, coverage, _SALIENCE_LIMIT, shares),
            ]
        return np.concatenate(values, axis=None)

    def _ranks(self) -> np.ndarray:
        return np.array(sorted(set(np.ravel(self.percentiles).tolist())), np.float64)


def _root_percentiles(
    planes: np.ndarray, gain: np.ndarray, coverage: np.ndarray, limit: float, shares: np.ndarray
) -> np.ndarray:
    """Return 4 x len(shares) percentiles of the signed root of ``gain`` times each plane."""
    counts = np.zeros((4, _BINS))
    bins_per_unit = _BINS / (2 * limit)
    _count_roots(
        planes.reshape(3, -1), gain.ravel(), coverage.ravel(), np.float32(bins_per_unit), counts
    )
    return _read_positions(counts, shares) / bins_per_unit - limit


@kernel
def _root_bin(value: np.float32, bins_per_unit: np.float32) -> np.int32:
    offset = min(np.sqrt(abs(value)) * bins_per_unit, np.float32(_BINS // 2))
    return np.int32(np.float32(_BINS / 2) + (offset if value > 0 else -offset))


@kernel
def _count_roots(
    planes: np.ndarray,
    gain: np.ndarray,
    coverage: np.ndarray,
    bins_per_unit: np.float32,
    counts: np.ndarray,
) -> None:
    # Finding the bins vectorises and counting them does not, so they take turns on short runs.
    bins = np.empty((4, _CHUNK), np.uint16)
    for start in range(0, len(gain), _CHUNK):
        light, red, yellow = planes[0, start:], planes[1, start:], planes[2, start:]
        gains, weights = gain[start : start + _CHUNK], coverage[start:]
        for cell in range(len(gains)):
            redness, yellowness = red[cell] * gains[cell], yellow[cell] * gains[cell]
            bins[0, cell] = _root_bin(light[cell] * gains[cell], bins_per_unit)
            bins[1, cell] = _root_bin(redness, bins_per_unit)
            bins[2, cell] = _root_bin(yellowness, bins_per_unit)
            bins[3, cell] = _root_bin(redness - yellowness - yellowness, bins_per_unit)
        for cell in range(len(gains)):
            weight = weights[cell]
            if weight > 0:
                for plane in range(4):
                    counts[plane, bins[plane, cell]] += weight


@kernel
def _read_positions(counts: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Find where, in bins, each histogram reaches each of the ascending shares of its total."""
    for index in range(1, _BINS):
        for plane in range(4):
            counts[plane, index] += counts[plane, index - 1]
    positions = np.empty((4, len(shares)))
    for plane in range(4):
        running, index = counts[plane], 0
        for rank in range(len(shares)):
            wanted = shares[rank] * running[_BINS - 1]
            while running[index] < wanted or running[index] == 0:
                index += 1
            below = running[index - 1] if index else 0.0
            positions[plane, rank] = index + (wanted - below) / (running[index] - below)
    return positions
