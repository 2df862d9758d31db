"""The four regions, and the grid of CIELAB samples on which a frame is labelled."""

import cv2
import numpy as np

from gi_features._jit import kernel

REGIONS = ("mucosa", "residue", "artefact", "lumen")
MUCOSA, RESIDUE, ARTEFACT, LUMEN, UNKNOWN, OUTSIDE = range(6)
COLORS = ((226, 121, 140), (60, 180, 60), (40, 110, 255), (70, 45, 110))

# The published limits on 8-bit L, which hold in every model.
LUMEN_BELOW, ARTEFACT_ABOVE = 50, 252
# Every fourth pixel is a sample, within these bounds on the number across the shorter side.
_STEP, _LEAST_GRID, GRID = 4, 90, 144
_LONGEST_GRID = 4 * GRID


def sample(pixels: np.ndarray) -> np.ndarray:
    """Pick evenly spaced pixels. Averaging would blend highlights into false colours."""
    height, width = pixels.shape[:2]
    shorter, longer = sorted((height, width))
    across = min(max(shorter / _STEP, _LEAST_GRID), GRID)
    scale = min(1, across / shorter, _LONGEST_GRID / longer)
    shape = (max(1, round(height * scale)), max(1, round(width * scale)))
    if pixels.ndim == 2:
        return stretch(pixels, shape)
    samples = np.empty((*shape, 3), np.uint8)
    _pick(pixels, samples)
    return samples


@kernel
def _pick(rgb: np.ndarray, samples: np.ndarray) -> None:
    """Take the pixel at the centre of each cell, several times faster than OpenCV does."""
    rows, columns = samples.shape[:2]
    stride = (rgb.shape[1] << 16) // columns
    for y in range(rows):
        source, target = rgb[(2 * y + 1) * rgb.shape[0] // (2 * rows)], samples[y]
        for x in range(columns):
            column = np.uint64((x * stride + stride // 2) >> 16)
            for channel in range(3):
                target[x, channel] = source[column, channel]


def stretch(pixels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Resize without mixing values."""
    return cv2.resize(pixels, (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT)


def to_lab(rgb: np.ndarray) -> np.ndarray:
    """Convert to 8-bit CIELAB: L from 0 to 255, a and b centred on 128."""
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)


def paint(rgb: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Tint residue, artefacts and lumen, and dim what lies outside. Mucosa stays as it is."""
    palette = np.zeros((256, 1, 3), np.uint8)
    palette[: len(COLORS), 0] = COLORS
    tints = stretch(cv2.applyColorMap(labels, palette), rgb.shape)
    blend = cv2.addWeighted(rgb, 0.4, tints, 0.6, 0)
    return cv2.copyTo(rgb, stretch((labels == MUCOSA).view(np.uint8), rgb.shape), blend)
