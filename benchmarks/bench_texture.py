"""Texture, colour and shape descriptors against their peers, and from 224x224 to 4K."""

from collections.abc import Callable, Iterator
from functools import partial

import cv2
import mahotas
import numpy as np
from skimage.feature import graycomatrix, graycoprops

import gi_features as gi
from benchmarks.harness import Bench, Row
from gi_features.descriptors.gabor import Gabor

# These read every pixel; HOG, Zernike moments and SURF work on a resized copy.
FULL_SIZE = (
    "haralick",
    "glcm",
    "tamura",
    "gabor",
    "rgb_histogram",
    "hsv_histogram",
    "color_moments",
    "local_color_contrast",
    "auto_color_correlation",
    "hu_moments",
    "fourier_shape",
)


def run(bench: Bench) -> Iterator[Row]:
    """Yield the rows of this part."""
    yield from _haralick(bench)
    yield from _glcm(bench)
    yield from _gabor(bench)
    yield _tamura(bench)
    yield from _color(bench)
    yield from _scaling(bench)


def _describer(name: str, **settings: object) -> Callable[[np.ndarray], np.ndarray]:
    return lambda image: gi.describe(image, name, **settings)


def _haralick(bench: Bench) -> Iterator[Row]:
    peer = partial(mahotas.features.haralick, use_x_minus_y_variance=True)
    ours, greys = _describer("haralick"), bench.greys
    values = [ours(grey).reshape(4, 14) for grey in greys]
    last = [list(map(_full_decomposition, gi.cooccurrence_matrices(grey)[0])) for grey in greys]
    yield bench.against_peer(
        "Haralick: our 14 features against mahotas's 13",
        ours,
        peer,
        greys,
        peer_name="mahotas",
        at_least=4,
        correct=np.allclose(np.array(values)[..., :13], list(map(peer, greys)))
        and np.allclose(np.array(values)[..., 13], last, atol=1e-4),
    )
    ours = _describer("haralick", fourteenth="mahotas")
    peer = partial(peer, compute_14th_feature=True)
    yield bench.against_peer(
        'Haralick: the same 14 values, with fourteenth="mahotas"',
        ours,
        peer,
        greys[:4],
        peer_name="mahotas",
        at_least=2,
        correct=np.allclose(ours(greys[0]), peer(greys[0]).ravel()),
    )


def _full_decomposition(counts: np.ndarray) -> float:
    roots = np.sqrt(counts.sum(axis=0).clip(1))
    return np.sort(np.abs(np.linalg.eigvalsh(counts / np.outer(roots, roots))))[-2]


def _glcm(bench: Bench) -> Iterator[Row]:
    def matrices(grey: np.ndarray) -> np.ndarray:
        return graycomatrix(grey, [1], np.radians([0, 45, 90, 135]), symmetric=True)

    def properties(grey: np.ndarray) -> np.ndarray:
        names = "contrast dissimilarity homogeneity ASM energy correlation mean variance entropy"
        counts = matrices(grey)
        return np.stack([graycoprops(counts, name) for name in names.split()], axis=-1).ravel()

    greys, ours = bench.greys[:4], _describer("glcm", distances=1)
    compare = partial(bench.against_peer, peer_name="scikit-image", at_least=2)
    same = np.array_equal(
        gi.cooccurrence_matrices(greys[0]), matrices(greys[0]).transpose(2, 3, 0, 1)
    )
    yield compare("Co-occurrence matrices", gi.cooccurrence_matrices, matrices, greys, correct=same)
    same = np.allclose(ours(greys[0]), properties(greys[0]))
    yield compare("GLCM properties, one distance", ours, properties, greys, correct=same)


def _gabor(bench: Bench) -> Iterator[Row]:
    bank = [(k.real.astype(np.float32), k.imag.astype(np.float32)) for k in Gabor().kernels()]

    def peer(grey: np.ndarray) -> np.ndarray:
        pixels, values = grey.astype(np.float32), []
        for even, odd in bank:
            magnitude = cv2.magnitude(cv2.filter2D(pixels, -1, even), cv2.filter2D(pixels, -1, odd))
            radius = len(even) // 2
            values.append(cv2.meanStdDev(magnitude[radius:-radius, radius:-radius]))
        return np.ravel(values)

    ours, greys = _describer("gabor"), bench.greys[:2]
    noise = np.random.default_rng(0).integers(0, 256, greys[0].shape, dtype=np.uint8)
    error = max(np.abs(ours(grey) / peer(grey) - 1).max() for grey in [*bench.greys[::3], noise])
    yield bench.against_peer(
        "Gabor, 4 scales x 6 orientations of complex filters",
        ours,
        peer,
        greys,
        peer_name="OpenCV's filter2D",
        at_least=10,
        correct=error < 0.02,
    )
    yield Row("Gabor: largest departure from filter2D", 100 * error, "%", at_most=2)


def _tamura(bench: Bench) -> Row:
    grey, ours = bench.greys[0], _describer("tamura")
    contrast = grey.var() / ((grey - grey.mean()) ** 4).mean() ** 0.25
    correct = bool(np.isclose(ours(grey)[1], contrast))
    return bench.against_decoding("Tamura", ours, bench.frames, at_most=2, correct=correct)


def _color(bench: Bench) -> Iterator[Row]:
    def histogram(rgb: np.ndarray) -> np.ndarray:
        counts = cv2.calcHist([rgb], [0, 1, 2], None, [6] * 3, [0, 256] * 3)
        return counts.ravel() / counts.sum()

    def hsv_histogram(rgb: np.ndarray) -> np.ndarray:
        hsv = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL)
        counts = cv2.calcHist([hsv], [0, 1, 2], None, [16, 4, 4], [0, 256] * 3)
        return counts.ravel() / counts.sum()

    for name, peer in [("rgb_histogram", histogram), ("hsv_histogram", hsv_histogram)]:
        ours, frames = _describer(name), bench.frames
        same = np.allclose(ours(frames[0]), peer(frames[0]))
        yield bench.against_peer(
            name, ours, peer, frames, peer_name="OpenCV's calcHist", at_least=2, correct=same
        )


def _scaling(bench: Bench) -> Iterator[Row]:
    small = [cv2.resize(frame, (224, 224), interpolation=cv2.INTER_AREA) for frame in bench.frames]
    large = np.tile(np.hstack(small), (10, 18 // len(small) + 1, 1))[:2160, :3840].copy()
    for name in FULL_SIZE:
        ours = _describer(name)
        times = bench.seconds((ours, small), (ours, bench.frames[:3]), (ours, [large]))
        costs = 1e9 * np.array(times) / [224 * 224, 720 * 576, 3840 * 2160]
        detail = "{:.1f}, {:.1f} and {:.1f} ns at 224x224, 720x576 and 3840x2160".format(*costs)
        growth = costs[2] / costs[1]
        yield Row(f"{name}: time per pixel, 4K over 720x576", growth, "x", detail, at_most=1.5)
