"""Images that nothing was tuned to, as many and as large as a benchmark needs."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness import Bench

N_CLASSES = 8
_SIZE = (720, 576)
_KNOTS = (8, 9)
_QUALITY = 98  # gives files as large as Kvasir's


def varied_files(bench: Bench) -> list[Path]:
    """Give Kvasir-SEG's images, or the run's frames if there is no real data."""
    return sorted((bench.data / "kvasir-seg/images").glob("*.jpg")) if bench.data else bench.files


def unusual_frames(bench: Bench) -> dict[str, np.ndarray]:
    """Give a 720x576 frame of each kind."""
    noise = np.random.default_rng(0).integers(0, 256, (*_SIZE[::-1], 3), np.uint8)
    frames = {"noise": noise, "flat": np.full_like(noise, (180, 90, 70))}
    for name in ("kvasir-seg/images", "cytology/test") if bench.data else ():
        rgb = cv2.imread(
            str(min(Path(bench.data or "", name).rglob("*.jpg"))), cv2.IMREAD_COLOR_RGB
        )
        frames[name.partition("/")[0]] = cv2.resize(rgb, _SIZE)
    return frames


def write_variations(folder: Path, sources: Sequence[Path], count: int, seed: int = 0) -> Path:
    """Write class folders of randomly bent sources, inside an endoscope's black border.

    No flip, turn or zoom maps one onto another, so they are no near-duplicates. The three bits of
    a class's number shift its red, its blue and its sharpness, by overlapping amounts.
    """
    rng = np.random.default_rng(seed)
    field = cv2.circle(np.zeros(_SIZE[::-1], np.uint8), (380, 288), 330, 1, cv2.FILLED)
    for number in range(count):
        label = number % N_CLASSES
        red, blue, sharp = (label >> np.arange(3) & 1) - 0.5 + rng.normal(0, 0.2, 3)
        bent = _bent(sources[int(rng.integers(len(sources)))], rng)
        bgr = cv2.transform(bent, np.diag([1 + blue / 3, 1, 1 + red / 3]))
        bgr = cv2.addWeighted(bgr, 2 + 2 * sharp, cv2.blur(bgr, (5, 5)), -1 - 2 * sharp, 0)
        file = folder / f"class-{label}" / f"{number}.jpg"
        file.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(file), cv2.copyTo(bgr, field), [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])
    return folder


def _bent(source: Path, rng: np.random.Generator) -> np.ndarray:
    """Stretch the middle of an image over the frame, with each knot of a grid moved at random."""
    bgr = cv2.imread(str(source))
    grid = np.dstack(np.meshgrid(*(np.linspace(0.12, 0.88, knots) for knots in _KNOTS[::-1])))
    knots = (grid + rng.uniform(-0.035, 0.035, grid.shape)) * bgr.shape[1::-1]
    knots = np.flip(knots, tuple(np.flatnonzero(rng.integers(2, size=2)))).astype(np.float32)
    # Beyond the outer knots the map is constant, so that margin is cut off.
    places = cv2.resize(knots, np.add(_SIZE, 80), interpolation=cv2.INTER_CUBIC)[40:-40, 40:-40]
    return cv2.remap(bgr, places, None, cv2.INTER_LINEAR)
