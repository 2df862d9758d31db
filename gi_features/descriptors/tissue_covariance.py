"""How colour, contrast and shape vary together across the tissue and in its reddest parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors._log_pyramid import Level, double, halve, log_pyramid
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
_BINOMIAL = np.array([1, 4, 6, 4, 1], np.float32) / 16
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
        for index, weights in enumerate(_region_weights(levels, regions)):
            _add_moments(measures, weights, np.sqrt(weights), means[index], covariances[index])
        variances, axes = np.linalg.eigh(covariances / np.outer(_UNITS, _UNITS), UPLO="L")
        logarithms = (axes * np.log(variances + _VARIANCE_FLOOR)[:, None]) @ axes.swapaxes(1, 2)
        return np.hstack([means / _UNITS, logarithms[:, *_UPPER]]).ravel()

    def _regions(self) -> list[str]:
        return list(dict.fromkeys(np.ravel(np.array(self.regions, str)).tolist()))


def _measures(levels: list[Level]) -> np.ndarray:
    """Stack the measures of ``UNITS`` on the grid of 4-pixel cells."""
    fine, grid, coarse = levels[:3]
    texture = _texture(grid)
    for energy in texture[:3]:
        cv2.sepFilter2D(energy, -1, _BINOMIAL, _BINOMIAL, energy)
    return np.concatenate(
        [
            grid.tones,
            _radius(grid.coverage)[None],
            halve(_texture(fine)),
            texture,
            grid.bands,
            double(np.concatenate([_texture(coarse), coarse.bands]), grid.coverage.shape),
        ]
    )


def _texture(level: Level) -> np.ndarray:
    texture = np.empty((len(_TEXTURE_UNITS), *level.coverage.shape), np.float32)
    np.sqrt(np.abs(level.bands, out=texture[:3]), out=texture[:3])
    _shape_measures(cv2.copyMakeBorder(level.tones[0], 1, 1, 1, 1, cv2.BORDER_REPLICATE), texture)
    return texture


def _radius(coverage: np.ndarray) -> np.ndarray:
    squares, mean_square = [], 1e-6
    for mass in (coverage.sum(axis=1), coverage.sum(axis=0)):
        mass /= mass.sum()
        places = np.arange(len(mass), dtype=np.float32)
        squares.append(np.square(places - mass @ places))
        mean_square += mass @ squares[-1]
    return np.sqrt(np.add.outer(*squares) / mean_square)


def _region_weights(levels: list[Level], regions: list[str]) -> list[np.ndarray]:
    """Weigh the cells for each region; the weights are flat and sum to 1."""
    _, (coverage, tones, bands), coarse, coarsest = levels
    lit = coverage * np.exp(2 * tones[0])
    lit /= lit.sum()
    weights = []
    for region in regions:
        if region == "all":
            weights.append(lit.ravel())
        elif region == "red":
            weights.append(_favour(lit, tones[1] - tones[2], 1.2))
        else:
            wide = coarse.bands[1:2] + double(coarsest.bands[1:2], coarse.coverage.shape)
            weights.append(_favour(lit, bands[1] + double(wide, lit.shape)[0], 1.0))
    return weights


def _favour(weights: np.ndarray, score: np.ndarray, strength: float) -> np.ndarray:
    score = score - (weights * score).sum()
    spread = np.sqrt((weights * score * score).sum() + 1e-6)
    favoured = weights * np.exp(np.clip(score * (strength / spread), -30, 5))
    return (favoured / favoured.sum()).ravel()


@kernel
def _shape_measures(padded: np.ndarray, texture: np.ndarray) -> None:
    """Write slope, ridge and bend into the last three planes of ``texture``."""
    two, eighth = np.float32(2), np.float32(0.125)
    for y in range(texture.shape[1]):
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
            slope[x] = np.sqrt(np.sqrt(steepness))
            ridge[x] = np.sqrt(np.sqrt(stretch * stretch + shear * shear))
            bend[x] = np.copysign(np.sqrt(abs(curve)), curve)


# Reordering the sums lets them vectorise; no tie or floor depends on them. BLAS is no faster at
# this size, and would start threads of its own inside the extractor's.
@kernel(fastmath={"reassoc", "contract"})
def _add_moments(
    measures: np.ndarray,
    weights: np.ndarray,
    roots: np.ndarray,
    means: np.ndarray,
    covariance: np.ndarray,
) -> None:
    """Add up the weighted means and the covariance's lower triangle, in blocks of 4x2."""
    count, cells = measures.shape
    for row in range(count):
        for start in range(0, cells, 16 * _CHUNK):
            values, shares = measures[row, start : start + 16 * _CHUNK], weights[start:]
            total = np.float32(0)
            for cell in range(len(values)):
                total += values[cell] * shares[cell]
            means[row] += total
    centred = np.empty((count, _CHUNK), np.float32)
    for start in range(0, cells, _CHUNK):
        length, shares = min(_CHUNK, cells - start), roots[start:]
        for row in range(count):
            values, mean = measures[row, start:], np.float32(means[row])
            for cell in range(length):
                centred[row, cell] = (values[cell] - mean) * shares[cell]
        for row in range(0, count, 4):
            for column in range(0, row + 4, 2):
                a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = np.float32(0)
                for cell in range(length):
                    a, b = centred[column, cell], centred[column + 1, cell]
                    r0, r1 = centred[row, cell], centred[row + 1, cell]
                    r2, r3 = centred[row + 2, cell], centred[row + 3, cell]
                    a0, a1, a2, a3 = a0 + a * r0, a1 + a * r1, a2 + a * r2, a3 + a * r3
                    b0, b1, b2, b3 = b0 + b * r0, b1 + b * r1, b2 + b * r2, b3 + b * r3
                for offset, (left, right) in enumerate(((a0, b0), (a1, b1), (a2, b2), (a3, b3))):
                    covariance[row + offset, column] += left
                    covariance[row + offset, column + 1] += right
