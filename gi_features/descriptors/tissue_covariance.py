"""How colour, contrast and shape vary together across the tissue and in its reddest parts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors._binomial import blur, double
from gi_features.descriptors._log_pyramid import Level, log_pyramid
from gi_features.descriptors._matrix_logarithm import log_covariances
from gi_features.descriptors.base import Descriptor
from gi_features.preprocess.frame import Frame

REGIONS = ("all", "red", "spots")
_TEXTURE_UNITS = {
    "light_energy": 0.07,
    "red_energy": 0.035,
    "yellow_energy": 0.045,
    "slope": 0.085,
    "ridge": 0.08,
    "bend": 0.11,
}
_BAND_UNITS = {"light_band": 0.055, "red_band": 0.017, "yellow_band": 0.025}
# Each measure in order, with its typical spread over capsule frames.
UNITS = {
    "light": 0.28,
    "red": 0.11,
    "yellow": 0.13,
    "radius": 0.33,
    **{f"{name}2": unit for name, unit in _TEXTURE_UNITS.items()},
    **{
        f"{name}{size}": unit
        for size in (4, 8)
        for name, unit in (_TEXTURE_UNITS | _BAND_UNITS).items()
    },
}
_UNITS = np.array(list(UNITS.values()))
_UPPER = np.triu_indices(len(UNITS))
_VARIANCE_FLOOR = 0.1
_sum = np.add.reduce
_CHUNK = 224  # all measures of this many cells fit the first-level cache


@dataclass
class TissueCovariance(Descriptor):
    """How colour, contrast and shape vary together, over the tissue and in its reddest parts.

    Statistics of one plane at a time cannot say whether the redness lies on a bump, in a fold or on
    smooth mucosa. Here every cell of 4x4 pixels gets 28 measures, from the pyramid of
    ``lesion_contrast``:

    - ``light``, ``red`` and ``yellow``, and their bands with cells of 4 and 8 pixels;
    - ``radius``: the distance from the mask's centroid over its root mean square;
    - with cells of 2, 4 and 8 pixels, each band's ``energy`` (its magnitude) and, from 3x3 Sobel
      derivatives of light, ``slope`` (the gradient's length), ``ridge`` (half the gap between the
      Hessian's eigenvalues) and ``bend`` (half the second derivative along the gradient minus that
      across it), all as signed square roots.

    Other levels are halved or doubled onto this grid, and its own energies are blurred with
    (1, 4, 6, 4, 1) / 16. Each measure is divided by a fixed typical spread. A region gives the
    weighted means, then the upper triangle of the matrix logarithm of the weighted covariance plus
    0.1 I. In ``all``, a cell weighs its share inside the mask times exp(2 light). In ``red`` and
    ``spots`` that is multiplied by exp(min(z, 5)), where z is 1.2 times the standard score of
    red - yellow, or the standard score of the red bands with cells of 4, 8 and 16 pixels, summed.
    Pixels outside a mask are never read. Sizes suit frames about 224 pixels wide.

    Parameters
    ----------
    regions : str or sequence of str
        Any of ``"all"``, ``"red"`` and ``"spots"``; each gives 434 values.
    """

    name: ClassVar[str] = "tissue_covariance"
    regions: str | Sequence[str] = REGIONS

    def check(self) -> None:
        """Check ``regions``."""
        if not self._regions() or any(region not in REGIONS for region in self._regions()):
            raise self._refusal("regions", f"one or more of {', '.join(REGIONS)}", self.regions)

    def parts(self) -> list[str]:
        """Name each value by its region and its measure or pair of measures."""
        names = list(UNITS)
        pairs = [f"{names[row]}_by_{names[column]}" for row, column in zip(*_UPPER, strict=True)]
        return [f"{region}_{part}" for region in self._regions() for part in names + pairs]

    def compute(self, frame: Frame) -> np.ndarray:
        """Return each region's means and log-covariance."""
        levels = frame.shared(log_pyramid)
        measures = _measures(levels).reshape(len(UNITS), -1)
        regions = self._regions()
        means = np.zeros((len(regions), len(UNITS)))
        covariances = np.zeros((len(regions), len(UNITS), len(UNITS)))
        centred = np.empty((len(UNITS), _CHUNK), np.float32)
        for index, weights in enumerate(_region_weights(levels, regions)):
            roots = np.sqrt(weights)
            _add_moments(
                measures, _UNITS, weights, roots, centred, means[index], covariances[index]
            )
        return np.concatenate([means, log_covariances(covariances, _VARIANCE_FLOOR)], 1).ravel()

    def _regions(self) -> list[str]:
        return list(dict.fromkeys(map(str, np.array(self.regions, object).ravel().tolist())))


def _measures(levels: list[Level]) -> np.ndarray:
    """Stack the measures of ``UNITS`` on the grid of 4-pixel cells."""
    fine, grid, coarse = levels[:3]
    measures = np.empty((len(UNITS), *grid.coverage.shape), np.float32)
    measures[:3] = grid.tones
    _radius(grid.coverage, measures[3])
    blur(_texture(fine), measures[4:10], step=2)
    texture = _texture(grid)
    blur(texture[:3], measures[10:13])
    measures[13:16], measures[16:19] = texture[3:], grid.bands
    double(_texture(coarse), measures[19:25])
    double(coarse.bands, measures[25:])
    return measures


def _texture(level: Level) -> np.ndarray:
    texture = np.empty((len(_TEXTURE_UNITS), *level.coverage.shape), np.float32)
    padded = cv2.copyMakeBorder(level.tones[0], 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    _fill_texture(padded, level.bands, texture)
    return texture


def _radius(coverage: np.ndarray, out: np.ndarray) -> None:
    squares, mean_square = [], 1e-6
    for mass in (_sum(coverage, 1), _sum(coverage, 0)):
        mass /= _sum(mass)
        places = np.arange(len(mass), dtype=np.float32)
        places -= _sum(mass * places)
        squares.append(places * places)
        mean_square += _sum(mass * squares[-1])
    np.sqrt(squares[0][:, None] / mean_square + squares[1] / mean_square, out)


def _region_weights(levels: list[Level], regions: list[str]) -> list[np.ndarray]:
    """Weigh the cells for each region; the weights are flat and sum to 1."""
    _, (coverage, tones, bands), coarse, coarsest = levels
    lit = (coverage * np.exp(tones[0] + tones[0])).ravel()
    lit /= _sum(lit)
    weights = []
    for region in regions:
        if region == "all":
            weights.append(lit)
        elif region == "red":
            weights.append(_favour(lit, tones[1] - tones[2], 1.2))
        else:
            red = coarsest.bands[1:2]
            for finer in (coarse.bands[1:2], bands[1:2]):
                red = finer + double(red, np.empty(finer.shape, np.float32))
            weights.append(_favour(lit, red, 1.0))
    return weights


def _favour(weights: np.ndarray, score: np.ndarray, strength: float) -> np.ndarray:
    score = score.ravel()
    score -= _sum(weights * score)
    score *= strength / math.sqrt(_sum(weights * score * score) + 1e-6)
    favoured = weights * np.exp(np.minimum(np.maximum(score, -30), 5))
    return favoured / _sum(favoured)


@kernel
def _fill_texture(padded: np.ndarray, bands: np.ndarray, texture: np.ndarray) -> None:
    """Write the three energies, then slope, ridge and bend."""
    two, eighth = np.float32(2), np.float32(0.125)
    for y in range(texture.shape[1]):
        for plane in range(len(bands)):
            for x in range(texture.shape[2]):
                texture[plane, y, x] = math.sqrt(abs(bands[plane, y, x]))
        above, row, below = padded[y], padded[y + 1], padded[y + 2]
        slope, ridge, bend = texture[3, y], texture[4, y], texture[5, y]
        for x in range(len(slope)):
            falling, rising = below[x + 2] - above[x], above[x + 2] - below[x]
            dx = eighth * (falling + rising + two * (row[x + 2] - row[x]))
            dy = eighth * (falling - rising + two * (below[x + 1] - above[x + 1]))
            stretch = (row[x] + row[x + 2] - above[x + 1] - below[x + 1]) / two  # (xx - yy) / 2
            shear = two * eighth * (above[x] + below[x + 2] - above[x + 2] - below[x])  # xy
            steepness = dx * dx + dy * dy
            curve = stretch * (dx * dx - dy * dy) + two * shear * dx * dy
            curve /= steepness + np.float32(1e-6)
            slope[x] = math.sqrt(math.sqrt(steepness))
            ridge[x] = math.sqrt(math.sqrt(stretch * stretch + shear * shear))
            bend[x] = math.copysign(math.sqrt(abs(curve)), curve)


# Reordering the sums lets them vectorise; no tie or floor depends on them. BLAS is no faster at
# this size, and would start threads of its own inside the extractor's.
@kernel(fastmath={"reassoc", "contract"})
def _add_moments(
    measures: np.ndarray,
    units: np.ndarray,
    weights: np.ndarray,
    roots: np.ndarray,
    centred: np.ndarray,
    means: np.ndarray,
    covariance: np.ndarray,
) -> None:
    """Add up the weighted means and the covariance's lower triangle, both in ``units``."""
    count, cells = measures.shape
    for row in range(count):
        for start in range(0, cells, 16 * _CHUNK):
            total = np.float32(0)
            for cell in range(min(16 * _CHUNK, cells - start)):
                total += measures[row, np.uint64(start + cell)] * weights[np.uint64(start + cell)]
            means[row] += total / units[row]
    for start in range(0, cells, _CHUNK):
        length = min(_CHUNK, cells - start)
        for row in range(count):
            mean, gain = np.float32(means[row] * units[row]), np.float32(1 / units[row])
            for cell in range(length):
                at = np.uint64(start + cell)
                centred[row, cell] = (measures[row, at] - mean) * (gain * roots[at])
        for row in range(0, count, 4):
            for column in range(0, row + 4, 2):
                a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = np.float32(0)
                for cell in range(length):
                    a, b = centred[column, cell], centred[column + 1, cell]
                    r0, r1 = centred[row, cell], centred[row + 1, cell]
                    r2, r3 = centred[row + 2, cell], centred[row + 3, cell]
                    a0, a1, a2, a3 = a0 + a * r0, a1 + a * r1, a2 + a * r2, a3 + a * r3
                    b0, b1, b2, b3 = b0 + b * r0, b1 + b * r1, b2 + b * r2, b3 + b * r3
                lefts, rights = (a0, a1, a2, a3), (b0, b1, b2, b3)
                for offset in range(4):
                    covariance[row + offset, column] += lefts[offset]
                    covariance[row + offset, column + 1] += rights[offset]
