"""The four regions, and the grid of CIELAB samples on which a frame is labelled."""

import cv2
import numpy as np

REGIONS = ("mucosa", "residue", "artefact", "lumen")
MUCOSA, RESIDUE, ARTEFACT, LUMEN, UNKNOWN, OUTSIDE = range(6)
COLORS = ((226, 121, 140), (60, 180, 60), (40, 110, 255), (70, 45, 110))

# The published limits on 8-bit L, which hold in every model.
LUMEN_BELOW, ARTEFACT_ABOVE = 50, 252
GRID = 144  # samples across the shorter side
_LONGEST_GRID = 4 * GRID


def sample(pixels: np.ndarray) -> np.ndarray:
    """Pick evenly spaced pixels. Averaging would blend highlights into false colours."""
    height, width = pixels.shape[:2]
    scale = min(1, GRID / min(height, width), _LONGEST_GRID / max(height, width))
    return stretch(pixels, (max(1, round(height * scale)), max(1, round(width * scale))))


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
