"""Local binary patterns against scikit-image, and their variants against decoding."""

from collections.abc import Iterator, Sequence
from functools import partial

import cv2
import numpy as np
from skimage.feature import local_binary_pattern

import gi_features as gi
from benchmarks.harness import Bench, Row
from gi_features.descriptors.base import LearntDescriptor

# Each variant, with the number of histograms in its result that must sum to 1.
VARIANTS = {
    "ltp": 2,
    "clbp": 3,
    "dominant_lbp": 1,
    "color_lbp": 3,
    "quinary_lbp": 4,
    "noise_resistant_lbp": 1,
    "derivative_ordinal_lbp": 2,
    "center_symmetric_lbp": 1,
    "elliptical_lbp": 1,
    "scale_adaptive_lbp": 1,
    "adaptive_lbp": 1,
}
SETTINGS: dict[str, dict[str, float]] = {
    "dominant_lbp": {"coverage": 1},
    "color_lbp": {"radius": 1},
    "elliptical_lbp": {"angle": 0},
}


def run(bench: Bench) -> Iterator[Row]:
    """Yield the rows."""
    greys = bench.greys
    noise = np.random.default_rng(0).integers(0, 256, greys[0].shape, np.uint8)
    for label, points, radii, inputs, target in [
        ("8 points, radius 1", 8, [1], greys, 80),
        ("8 points, radii 1 to 5", 8, [1, 2, 3, 4, 5], greys[:4], 80),
        ("24 points, radius 3", 24, [3], greys[:4], 25),
        ("8 points, noise", 8, [1], [noise] * 8, 50),
        ("8 points, flat frame", 8, [1], [np.zeros_like(noise)] * 8, 50),
    ]:
        ours = partial(gi.describe, descriptors="lbp", points=points, radius=radii)
        peer = partial(_scikit_image, points=points, radii=radii)
        # scikit-image breaks some exact ties the other way.
        correct = np.abs(ours(inputs[0]) - peer(inputs[0])).max() < 0.01
        yield bench.against_peer(
            f"LBP, {label}",
            ours,
            peer,
            inputs,
            peer_name="scikit-image",
            at_least=target,
            correct=bool(correct),
        )
    yield from map(partial(_variant, bench), VARIANTS)
    yield from map(partial(_scaling, bench), ["lbp", "ltp"])


def _scikit_image(grey: np.ndarray, points: int, radii: Sequence[int]) -> np.ndarray:
    histograms = []
    for radius in radii:
        codes = local_binary_pattern(grey, points, radius, "uniform")
        interior = codes[radius:-radius, radius:-radius].astype(np.intp).ravel()
        histograms.append(np.bincount(interior, minlength=points + 2) / len(interior))
    return np.concatenate(histograms)


def _variant(bench: Bench, name: str) -> Row:
    inputs, channels = (bench.frames, 3) if name == "color_lbp" else (bench.greys, 1)
    descriptor = gi.make_descriptor(name, **SETTINGS.get(name, {}))
    if isinstance(descriptor, LearntDescriptor):
        descriptor.state_ = descriptor.learn([descriptor.sample(gi.Frame(inputs[0]))])
    ours = partial(gi.describe, descriptors=descriptor)
    correct = bool(np.isclose(ours(inputs[0]).sum(), VARIANTS[name]))
    label = f"{name}, one radius" + (", three channels" if channels > 1 else "")
    return bench.against_decoding(label, ours, inputs, at_most=channels, correct=correct)


def _scaling(bench: Bench, name: str) -> Row:
    small, large = (cv2.resize(bench.greys[0], size) for size in [(224, 224), (3840, 2160)])
    ours = partial(gi.describe, descriptors=name)
    small_time, large_time = bench.seconds((ours, [small] * 50), (ours, [large]))
    small_rate, large_rate = small_time / small.size * 1e9, large_time / large.size * 1e9
    return Row(
        f"{name}, time per pixel at 3840x2160 over that at 224x224",
        large_rate / small_rate,
        "x",
        f"{large_rate:.2f} ns; {small_rate:.2f} ns",
        at_most=1.25,
    )
