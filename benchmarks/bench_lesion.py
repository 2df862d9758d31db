"""The lesion descriptors against decoding, and their time per pixel on large frames."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

import gi_features as gi
from benchmarks.harness import Bench, Row
from gi_features.preprocess.field_of_view import FieldOfView
from gi_features.preprocess.frame import Frame
from gi_features.preprocess.working_size import WorkingSize

# Each descriptor, with a value that a small magenta spot must raise.
SPOT_PARTS = {"lesion_contrast": "tone_blood_p99.9", "tissue_covariance": "spots_red"}


def run(bench: Bench) -> Iterator[Row]:
    """Yield the rows."""
    frames = [WorkingSize().apply(FieldOfView().apply(Frame(rgb))) for rgb in bench.frames]
    large = Frame(cv2.resize(bench.frames[0], (3840, 2160)))
    for name in SPOT_PARTS:
        describe = partial(_describe, [name])
        yield bench.against_decoding(
            f"{name}, masked, at the working size",
            describe,
            frames,
            at_most=1,
            correct=all(_sees_a_spot(name, frame) for frame in frames),
        )
        small_time, large_time = bench.seconds((describe, frames), (describe, [large]))
        yield Row(
            f"{name}, time per pixel at 3840x2160 over that at 224x224",
            (large_time / large.pixels.size) / (small_time / frames[0].pixels.size),
            "x",
            f"{large_time * 1e3:.0f} ms",
            at_most=1.5,
            correct=bool(np.isfinite(describe(large)).all()),
        )
    both = partial(_describe, list(SPOT_PARTS))
    apart = np.concatenate([_describe([name], frames[0]) for name in SPOT_PARTS])
    yield bench.against_decoding(
        "both, sharing their pyramid",
        both,
        frames,
        at_most=1,
        correct=np.array_equal(both(frames[0]), apart),
    )


def _describe(names: list[str], frame: Frame) -> np.ndarray:
    # Arrays, because a frame would keep its pyramid from one call to the next.
    return gi.describe(frame.pixels, names, mask=frame.mask)


def _sees_a_spot(name: str, frame: Frame) -> bool:
    spotted = cv2.circle(frame.pixels.copy(), (112, 112), 7, (255, 0, 255), cv2.FILLED)
    rise = _describe([name], Frame(spotted, frame.mask)) - _describe([name], frame)
    return bool(rise[gi.make_descriptor(name).parts().index(SPOT_PARTS[name])] > 0)
