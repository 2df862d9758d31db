"""Drawn frames that let the whole product run with no data. They show nothing clinical."""

import os
from pathlib import Path

import cv2
import numpy as np
import simplejpeg

from gi_features.errors import InputError
from gi_features.io.atomic import atomic_path

DEMO_CLASSES = ("drawn-bump", "drawn-folds", "drawn-pale-patches", "drawn-plain", "drawn-red-spots")
_CANVAS = (240, 192)  # scenes are drawn at this size, then scaled


def write_demo(
    folder: str | os.PathLike[str],
    per_class: int = 40,
    size: tuple[int, int] = (320, 256),
    seed: int = 0,
) -> Path:
    """Write class folders of drawn JPEG frames.

    Parameters
    ----------
    folder : str or Path
    per_class : int
        The number of frames in each of the five classes.
    size : (int, int)
        Width and height.
    seed : int
        The same seed gives the same frames.

    Returns
    -------
    Path
        The folder.
    """
    if per_class < 1 or min(size) < 16:
        raise InputError(f"a demo needs per_class >= 1 and sides >= 16, not {per_class} and {size}")
    for kind, label in enumerate(DEMO_CLASSES):
        for number in range(per_class):
            frame = draw_frame(label, size, np.random.default_rng([seed, kind, number]))
            with atomic_path(Path(folder, label, f"{number:04}.jpg")) as file:
                file.write_bytes(simplejpeg.encode_jpeg(frame, 90, colorsubsampling="420"))
    return Path(folder)


def draw_frame(label: str, size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Draw one RGB frame of a demo class: lit pink tissue in an octagon on black."""
    width, height = _CANVAS
    tissue = np.empty((height, width, 3), np.float32)
    tissue[:] = rng.normal((205, 118, 100), (10, 8, 8))
    _paint(tissue, _ramp(-np.abs(_noise(rng, 10)), -0.09, 0) * 0.3, (165, 60, 60))  # vessels
    # Faint findings, and faint traces of other classes, keep the task from being trivial.
    _draw_finding(tissue, str(rng.choice(DEMO_CLASSES)), rng.uniform(0, 0.3), rng)
    _draw_finding(tissue, label, rng.uniform(0.2, 1), rng)
    lumen = _ramp(_distance(rng), 0, rng.uniform(40, 90))
    light = (0.3 + 0.7 * lumen) * (rng.uniform(0.8, 1.1) + 0.07 * _noise(rng, 4))
    tissue *= (light + 0.015 * _noise(rng, 100))[..., None]
    for x, y in rng.integers(_CANVAS, size=(rng.integers(6), 2)).tolist():  # reflections
        cv2.circle(tissue, (x, y), int(rng.integers(1, 3)), (255, 255, 255), cv2.FILLED)
    frame = cv2.resize(cv2.convertScaleAbs(tissue), size, interpolation=cv2.INTER_CUBIC)
    return cv2.bitwise_and(frame, frame, mask=_octagon(size))


def _draw_finding(
    tissue: np.ndarray, label: str, strength: float, rng: np.random.Generator
) -> None:
    if label == "drawn-bump":
        distance = _distance(rng) / rng.uniform(22, 45) + 0.05 * _noise(rng, 12)
        _paint(tissue, strength * 0.6 * _ramp(-np.abs(distance - 1), -0.2, 0), (90, 35, 35))
        pitted = strength * _ramp(-distance, -1, -0.8) * _ramp(_noise(rng, 80), -2, 1)
        _paint(tissue, pitted, (245, 150, 95))
    elif label == "drawn-folds":
        waves = np.sin(_distance(rng) / rng.uniform(2.5, 5) + _noise(rng, 5))
        _paint(tissue, strength * 0.6 * _ramp(waves, 0, 1), (120, 55, 50))
    elif label == "drawn-pale-patches":
        _paint(tissue, strength * _ramp(_noise(rng, 14), 0.8, 1.4), (235, 220, 175))
    elif label == "drawn-red-spots":
        _paint(tissue, strength * _ramp(_noise(rng, 36), 1.2, 1.8), (170, 20, 30))


def _paint(tissue: np.ndarray, opacity: np.ndarray, colour: tuple[int, int, int]) -> None:
    for channel, level in enumerate(colour):
        tissue[..., channel] += opacity * (level - tissue[..., channel])


def _ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return np.clip((values - low) / (high - low), 0, 1)


def _noise(rng: np.random.Generator, cells: int) -> np.ndarray:
    """Give smooth noise that changes about ``cells`` times across the canvas."""
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, _CANVAS, interpolation=cv2.INTER_CUBIC)


def _distance(rng: np.random.Generator) -> np.ndarray:
    """Give each pixel's distance from a random point away from the border."""
    x, y = (np.arange(side, dtype=np.float32) - side * rng.uniform(0.25, 0.75) for side in _CANVAS)
    return np.sqrt(x**2 + y[:, None] ** 2)


def _octagon(size: tuple[int, int]) -> np.ndarray:
    x, y = (0.08, 0.24, 0.76, 0.92), (0.04, 0.24, 0.76, 0.96)
    order = ((1, 0), (2, 0), (3, 1), (3, 2), (2, 3), (1, 3), (0, 2), (0, 1))
    corners = np.array([(x[i], y[j]) for i, j in order]) * size
    return cv2.fillConvexPoly(np.zeros(size[::-1], np.uint8), corners.astype(np.int32), 255)
