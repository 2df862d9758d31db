"""The tails of band-pass colour responses, which keep small red or white spots."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gi_features._jit import helper, kernel
from gi_features.descriptors._binomial import blur
from gi_features.descriptors._log_pyramid import CELL_SIZES, PLANES, log_pyramid
from gi_features.descriptors.base import Descriptor
from gi_features.preprocess.frame import Frame

_BINS = 513  # odd, so that 0 is the middle of a bin
_CHUNK = 512
# The largest signed root that each kind of histogram resolves.
_LIMITS = np.array([2.6, *(1.5, 4.0) * len(CELL_SIZES)])  # tone, then contrast and salience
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
        coverage, tones, _ = levels[1]
        responses = [(tones, np.ones(coverage.shape, np.float32), coverage)]
        for coverage, tones, bands in levels:
            clutter = blur(blur(bands[:1] * bands[:1]))
            calm = 1 / np.sqrt(clutter + _CLUTTER_FLOOR)
            responses += [(bands, np.exp(tones[0]), coverage), (bands, calm, coverage)]
        shares = np.array([rank / 100 for rank in self._ranks()])
        values = np.empty((len(responses), 4, len(shares)))
        bins, counts = np.empty((4, _CHUNK), np.uint16), np.empty((4, _BINS))
        for (planes, gain, coverage), limit, out in zip(responses, _LIMITS, values, strict=True):
            counts.fill(0)
            _count_roots(planes.reshape(3, -1), gain.ravel(), coverage.ravel(), limit, bins, counts)
            _read_percentiles(counts, shares, limit, out)
        return values.ravel()

    def _ranks(self) -> list[float]:
        return sorted(set(np.array(self.percentiles, float).ravel().tolist()))


@helper
def _root_bin(value: np.float32, bins_per_unit: np.float32) -> np.int32:
    offset = min(np.sqrt(abs(value)) * bins_per_unit, np.float32(_BINS // 2))
    return np.int32(np.float32(_BINS / 2) + (offset if value > 0 else -offset))


@kernel
def _count_roots(
    planes: np.ndarray,
    gain: np.ndarray,
    coverage: np.ndarray,
    limit: float,
    bins: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Add the signed roots of ``gain`` times each plane, and times blood, to four histograms."""
    bins_per_unit = np.float32(_BINS / (2 * limit))
    # Finding the bins vectorises and counting them does not, so they take turns on short runs.
    for start in range(0, len(gain), _CHUNK):
        length = min(_CHUNK, len(gain) - start)
        for cell in range(length):
            at = np.uint64(start + cell)
            redness, yellowness = planes[1, at] * gain[at], planes[2, at] * gain[at]
            bins[0, cell] = _root_bin(planes[0, at] * gain[at], bins_per_unit)
            bins[1, cell] = _root_bin(redness, bins_per_unit)
            bins[2, cell] = _root_bin(yellowness, bins_per_unit)
            bins[3, cell] = _root_bin(redness - yellowness - yellowness, bins_per_unit)
        for cell in range(length):
            weight = coverage[np.uint64(start + cell)]
            if weight > 0:
                for plane in range(4):
                    counts[plane, bins[plane, cell]] += weight


@kernel
def _read_percentiles(
    counts: np.ndarray, shares: np.ndarray, limit: float, values: np.ndarray
) -> None:
    """Find where each histogram reaches each of the ascending shares of its total."""
    a = b = c = d = 0.0
    for index in range(_BINS):
        a, b = a + counts[0, index], b + counts[1, index]
        c, d = c + counts[2, index], d + counts[3, index]
        counts[0, index], counts[1, index], counts[2, index], counts[3, index] = a, b, c, d
    for plane in range(len(counts)):
        index = 0
        for rank in range(len(shares)):
            wanted = shares[rank] * counts[plane, _BINS - 1]
            while counts[plane, index] < wanted or counts[plane, index] == 0:
                index += 1
            below = counts[plane, index - 1] if index else 0.0
            position = index + (wanted - below) / (counts[plane, index] - below)
            values[plane, rank] = position / (_BINS / (2 * limit)) - limit
