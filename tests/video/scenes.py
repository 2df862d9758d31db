"""Coloured discs that a tiny model tells apart, and videos of them."""

import cv2
import numpy as np

from tests.io.test_video import write_video

MARKUP = '=<img src=x onerror="document.title=1">$息肉$'
COLORS = {"red": (200, 60, 50), "yellow": (200, 170, 60), MARKUP: (60, 90, 200)}


def scene(label, seed=0):
    """A textured disc on black; None gives a black frame."""
    rgb = np.zeros((97, 131, 3), np.uint8)
    if label is not None:
        inside = cv2.circle(np.zeros(rgb.shape[:2], np.uint8), (65, 48), 46, 1, -1) > 0
        rng = np.random.default_rng(seed)
        noise = rng.normal(0, 6, (inside.sum(), 3)) + rng.normal(0, 6, 3)
        rgb[inside] = np.clip(COLORS[label] + noise, 0, 255)
    return rgb


def clip(path, labels, milliseconds=None):
    """Write a lossless video, at 25 frames a second unless times are given."""
    frames = [scene(label, seed) for seed, label in enumerate(labels)]
    return write_video(path, frames, milliseconds=milliseconds)
