"""Every descriptor and preprocessing step from 64x64 to 4K, and on unusual frames."""

from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np

import gi_features as gi
from benchmarks.harness import Bench, Row, peak_bytes
from benchmarks.variations import unusual_frames

_STEPS = (gi.FieldOfView(), gi.WorkingSize(224), gi.RemoveReflections(), gi.Augment())
_NEED_WEIGHTS = {"mobilenet_v2"}


def run(bench: Bench) -> Iterator[Row]:
    """Give each one's worst time per pixel, over that on an endoscopy frame of 720x576."""
    usual = bench.frames[0]
    frames = {"720x576": usual, **unusual_frames(bench)}
    frames["4K"] = np.tile(usual, (4, 6, 1))[:2160, :3840].copy()
    frames["64x64"] = cv2.resize(usual, (64, 64), interpolation=cv2.INTER_AREA)
    for name in gi.list_descriptors():
        if name not in _NEED_WEIGHTS:
            extractor = gi.FeatureExtractor([name], n_jobs=1).fit(bench.frames)
            describe = partial(gi.describe, descriptors=extractor.plan_.descriptors[name])
            some = [frame for kind, frame in frames.items() if kind != "4K"]
            same = np.allclose(extractor.transform(some), list(map(describe, some)))
            yield _row(bench, name, describe, frames, same)
    for step in _STEPS:
        same = all(np.array_equal(step(rgb), step(rgb.copy())) for rgb in frames.values())
        yield _row(bench, step.name, step, frames, same)


def _row(
    bench: Bench, name: str, job: Callable[..., object], frames: dict[str, np.ndarray], right: bool
) -> Row:
    times = bench.seconds(*((job, [rgb]) for rgb in frames.values()))
    seconds = dict(zip(frames, times, strict=True))
    # A small frame may take as long as the usual one: its time is mostly fixed.
    shares = {kind: max(rgb.size / frames["720x576"].size, 1) for kind, rgb in frames.items()}
    worst = max(frames, key=lambda kind: seconds[kind] / shares[kind])
    copies = peak_bytes(job, frames["4K"]) / frames["4K"].nbytes
    detail = ", ".join(f"{kind} {spent * 1e3:.2f}" for kind, spent in seconds.items())
    return Row(
        f"{name}, worst input ({worst}) against the usual one",
        seconds[worst] / shares[worst] / seconds["720x576"],
        "x",
        f"{detail} ms; memory at 4K {copies:.1f} frames",
        at_most=3,
        correct=right,
    )
