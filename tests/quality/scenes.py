"""Drawn colonoscopy frames whose regions are known."""

import cv2
import numpy as np

from gi_features.io.video_output import write_video
from gi_features.quality.regions import ARTEFACT, LUMEN, MUCOSA, OUTSIDE, RESIDUE

COLORS = {
    MUCOSA: (190, 105, 85),
    RESIDUE: (165, 130, 40),
    ARTEFACT: (255, 255, 255),
    LUMEN: (45, 18, 14),
    OUTSIDE: (0, 0, 0),
}


def regions(residue=0.0, artefact=0.0, lumen=0.0, size=(160, 128), border=0):
    """Lay the regions out as slanting bands; upright ones of flat colour would be insets."""
    width, height = size
    labels = np.full((height, width), MUCOSA, np.uint8)
    left = round(width * (1 - residue - artefact - lumen) / 2)
    for region, share in ((RESIDUE, residue), (LUMEN, lumen), (ARTEFACT, artefact)):
        labels[:, left : left + round(width * share)] = region
        left += round(width * share)
    labels = np.array([np.roll(row, (y - height // 2) // 3) for y, row in enumerate(labels)])
    return np.pad(labels, border, constant_values=OUTSIDE)


def draw(labels, seed=0, colors=COLORS):
    rng = np.random.default_rng(seed)
    rgb = np.array([colors.get(region, (0, 0, 0)) for region in range(6)], float)[labels]
    tissue = np.isin(labels, (MUCOSA, RESIDUE, LUMEN))[..., None]
    noisy = rgb * rng.uniform(0.9, 1.1, (*labels.shape, 1)) + rng.normal(0, 1.5, rgb.shape)
    return np.where(tissue, noisy, rgb).clip(0, 255).astype(np.uint8)


def frame(**shares):
    return draw(regions(**shares))


def narrow_band():
    return draw(regions(residue=0.3), colors={MUCOSA: (135, 105, 90), RESIDUE: (140, 170, 145)})


def save(path, rgb):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, rgb[..., ::-1])[1].tobytes())
    return path


def film(path, frames, times=None):
    with write_video(path) as video:
        for number, rgb in enumerate(frames):
            video.write(rgb, number / 10 if times is None else times[number])
    return path
