"""The cost of each preprocessing step."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from PIL import Image

from benchmarks.harness import Bench, Row
from gi_features import FieldOfView, Frame, RemoveReflections, WorkingSize


def run(bench: Bench) -> Iterator[Row]:
    """Time the field of view, the working size and reflection removal."""
    field_of_view, working_size = FieldOfView(), WorkingSize(224)
    right = all(map(_finds_the_field, bench.frames))
    yield bench.against_decoding(
        "field of view, 720x576", field_of_view, bench.frames, at_most=0.3, correct=right
    )
    for width, height in ((224, 224), (3840, 2160)):
        frames = [_resize(frame, width, height) for frame in bench.frames[:4]]
        yield bench.against_decoding(
            f"field of view, {width}x{height}",
            field_of_view,
            frames,
            at_most=round(0.3 * max(1, width * height / (720 * 576)), 1),
            correct=all(map(_finds_the_field, frames)),
        )

    fields = [field_of_view(frame) for frame in bench.frames]
    small = [working_size(field) for field in fields]
    yield bench.against_decoding(
        "field of view and working size, 720x576",
        lambda rgb: working_size(field_of_view(rgb)),
        bench.frames,
        at_most=None,
        correct=right,
    )
    yield bench.against_peer(
        "working size, with its mask",
        working_size,
        lambda field: _resize(field.pixels, 224, 224),
        fields,
        peer_name="OpenCV's INTER_AREA, no mask",
        at_least=2,
        correct=all(
            cv2.absdiff(ours.pixels, _pillow_resize(field.pixels)).max() <= 2
            for ours, field in zip(small, fields, strict=True)
        ),
    )

    for detector, fill, target in (
        ("highlights", "telea", 1.5),
        ("highlights", "navier_stokes", 1.5),
        ("published", "telea", None),
    ):
        step = RemoveReflections(detector, fill)
        yield bench.against_decoding(
            f"reflections at 224x224, {detector}, {fill}",
            partial(_on_a_fresh_frame, step),
            small,
            at_most=target,
            correct=_paints_over_a_glint(step, small[0]),
        )


def _on_a_fresh_frame(step: RemoveReflections, frame: Frame) -> Frame:
    """Run a step without the planes that an earlier round left in the frame."""
    return step(Frame(frame.pixels, frame.mask))


def _resize(rgb: np.ndarray, width: int, height: int) -> np.ndarray:
    return cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)


def _pillow_resize(rgb: np.ndarray) -> np.ndarray:
    return np.array(Image.fromarray(rgb).resize((224, 224), Image.Resampling.BILINEAR))


def _finds_the_field(rgb: np.ndarray) -> bool:
    """Check that the mask is large, and has next to none of the border or a green inset."""
    frame = FieldOfView(crop=False)(rgb)
    if frame.mask is None:
        return False
    green = cv2.inRange(rgb, (0, 150, 120), (25, 200, 150)) > 0
    furniture = green | (rgb.max(axis=2) < 6)
    return bool(frame.mask.mean() > 0.4 and furniture[frame.mask].mean() < 0.01)


def _paints_over_a_glint(step: RemoveReflections, frame: Frame) -> bool:
    pixels = frame.pixels // 2
    pixels[110:114, 110:114] = 255
    return bool(step(Frame(pixels, frame.mask)).pixels.max() < 160)
