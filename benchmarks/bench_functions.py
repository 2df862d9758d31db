"""Public functions against their peers, and interfaces against the work behind them."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import cv2
import mahotas
import numpy as np
from PIL import Image
from skimage.feature import hog, local_binary_pattern
from skimage.measure import moments_central, moments_hu, moments_normalized
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import gi_features as gi
from benchmarks.harness import Bench, Row
from benchmarks.variations import unusual_frames, varied_files


class _Pair(NamedTuple):
    name: str
    ours: Callable[[Any], Any]
    peer_name: str
    peer: Callable[[Any], Any]
    at_least: float = 2  # below 1 where the peer is the floor: our function calls it
    agree: Callable[[Any, Any], Any] = partial(np.allclose, atol=1e-6)


def run(bench: Bench) -> Iterator[Row]:
    """Compare on endoscopy frames, unusual frames and 64x64 crops."""
    inputs = {
        "720x576": bench.frames[:3],
        "unusual frames": list(unusual_frames(bench).values()),
        "64x64": [rgb[250:314, 330:394].copy() for rgb in bench.frames],
    }
    for pair in _pixel_pairs():
        for kind, frames in inputs.items():
            yield _compare(bench, pair, kind, frames)
    yield from _files(bench)
    for kind, frames in inputs.items():
        yield from _interfaces(bench, kind, frames)
    yield _augmented(bench)


def _compare(bench: Bench, pair: _Pair, kind: str, inputs: list[Any]) -> Row:
    return bench.against_peer(
        f"{pair.name} against {pair.peer_name}, {kind}",
        pair.ours,
        pair.peer,
        inputs,
        peer_name=pair.peer_name,
        at_least=None if kind == "64x64" else pair.at_least,
        correct=all(pair.agree(pair.ours(item), pair.peer(item)) for item in inputs),
    )


def _pixel_pairs() -> list[_Pair]:
    def described(name: str, *peer: Any, **options: Any) -> _Pair:
        return _Pair(name, partial(gi.describe, descriptors=name), *peer, **options)

    to_lab = partial(cv2.cvtColor, code=cv2.COLOR_RGB2Lab)
    return [
        described("rgb_histogram", "calcHist", partial(_histogram, bins=[6, 6, 6])),
        described("hsv_histogram", "calcHist", lambda rgb: _histogram(_hsv(rgb), [16, 4, 4])),
        described("color_moments", "NumPy", _color_moments),
        described("hog", "scikit-image", _hog, agree=partial(np.allclose, atol=1e-5)),
        described("hu_moments", "scikit-image", _hu, agree=partial(np.allclose, atol=1e-20)),
        described(
            "hu_moments", "OpenCV", _opencv_hu, 0.7, lambda a, b: np.isclose(a[0], b[0] * 255)
        ),
        described("zernike_moments", "mahotas", _zernike),
        _Pair("lbp_codes", gi.lbp_codes, "scikit-image", _lbp, agree=_same_but_for_ties),
        _Pair(
            "ltp_codes, both images",
            lambda rgb: gi.ltp_codes(rgb, threshold=0)[0],
            "scikit-image's LBP",
            _lbp,
            agree=_same_but_for_ties,
        ),
        _Pair("convert_color", partial(gi.convert_color, channels="lab"), "OpenCV", to_lab, 0.7),
    ]


def _grey(rgb: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def _hsv(rgb: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL)


def _histogram(pixels: np.ndarray, bins: list[int]) -> np.ndarray:
    counts = cv2.calcHist([pixels], [0, 1, 2], None, bins, [0, 256] * 3)
    return counts.ravel() / counts.sum()


def _color_moments(rgb: np.ndarray) -> np.ndarray:
    planes = np.array([*cv2.split(rgb), *cv2.split(_hsv(rgb))], float).reshape(6, -1)
    means = planes.mean(axis=1, keepdims=True)
    planes -= means
    squares = planes * planes
    second, third = squares.mean(axis=1), (squares * planes).mean(axis=1)
    return np.column_stack([means, np.sqrt(second), np.cbrt(third)]).ravel()


def _hog(rgb: np.ndarray) -> np.ndarray:
    return hog(
        cv2.resize(_grey(rgb), (128, 128), interpolation=cv2.INTER_AREA), 9, (16, 16), (2, 2)
    )


def _hu(rgb: np.ndarray) -> np.ndarray:
    return moments_hu(moments_normalized(moments_central(_grey(rgb) / 255)))


def _opencv_hu(rgb: np.ndarray) -> np.ndarray:
    return cv2.HuMoments(cv2.moments(_grey(rgb))).ravel()


def _zernike(rgb: np.ndarray) -> np.ndarray:
    scale = min(128 / max(rgb.shape), 1)
    size = [round(side * scale) for side in rgb.shape[1::-1]]
    small = cv2.resize(_grey(rgb), size, interpolation=cv2.INTER_AREA)
    return mahotas.features.zernike_moments(small, min(size) / 2)


def _lbp(rgb: np.ndarray) -> np.ndarray:
    return local_binary_pattern(_grey(rgb), 8, 1, "uniform")


def _same_but_for_ties(ours: np.ndarray, theirs: np.ndarray) -> bool:
    return bool((ours == theirs)[1:-1, 1:-1].mean() > 0.97)


def _files(bench: Bench) -> Iterator[Row]:
    """Read with checks, against OpenCV's reading without them."""
    read = partial(cv2.imread, flags=cv2.IMREAD_COLOR_RGB)
    pair = _Pair("read_image", gi.read_image, "OpenCV", read, 0.8, np.array_equal)
    yield _compare(bench, pair, "varied JPEG files", list(map(str, varied_files(bench)[:20])))
    for suffix in ("png", "tif", "bmp"):
        Image.fromarray(bench.frames[0]).save(file := bench.scratch / f"frame.{suffix}")
        yield _compare(bench, pair, suffix, [str(file)])
    cv2.imwrite(mask := str(bench.scratch / "mask.jpg"), 255 * (bench.greys[0] > 99).view(np.uint8))
    pair = _Pair("read_mask", gi.read_mask, "OpenCV", lambda file: cv2.imread(file, 0) > 127, 0.5)
    yield _compare(bench, pair, "JPEG", [mask])


def _interfaces(bench: Bench, kind: str, frames: list[np.ndarray]) -> Iterator[Row]:
    names = ["jcd", "lbp", "color_moments"]
    extractor = gi.FeatureExtractor(names, n_jobs=1).fit(frames)

    def bare(images: list[np.ndarray]) -> list[np.ndarray]:
        descriptors = extractor.plan_.descriptors.values()
        return [np.concatenate([d(f) for d in descriptors]) for f in map(gi.Frame, images)]

    for name, ours, batch in [
        ("describe", lambda images: [gi.describe(rgb, names) for rgb in images], frames),
        ("FeatureExtractor, one image", extractor.transform, frames[:1]),
        ("FeatureExtractor, a batch", extractor.transform, frames * 10),
    ]:
        yield _compare(bench, _Pair(name, ours, "bare descriptors", bare, 0.7), kind, [batch])


def _augmented(bench: Bench) -> Row:
    """The floor is the same fit on as many files as there are originals and copies."""
    files = varied_files(bench)[:12]
    labels = np.arange(len(files)) % 2
    steps = [gi.FieldOfView(), gi.WorkingSize(224)]
    plain = make_pipeline(
        gi.FeatureExtractor(["jcd", "lbp"], preprocess=steps, n_jobs=1), GaussianNB()
    )
    model = gi.AugmentedClassifier(plain, ratio=2)
    return bench.against_peer(
        "AugmentedClassifier, a copy of each file",
        lambda paths: model.fit(paths, labels),
        lambda paths: plain.fit(paths * 2, np.tile(labels, 2)),
        [files],
        peer_name="twice the files",
        at_least=0.5,
        correct=model.fit(files, labels).n_copies_ == len(files),
    )
