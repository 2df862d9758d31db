"""The LIRE descriptors, against the cost of decoding the frame."""

import json
from collections.abc import Iterator, Sequence
from functools import partial

import cv2
import numpy as np

from benchmarks.harness import Bench, Row
from gi_features.extraction.describe import describe

KVASIR_SIX = ("jcd", "lire_tamura", "color_layout", "edge_histogram", "correlogram", "phog")


def run(bench: Bench) -> Iterator[Row]:
    """Time Kvasir's six together, each descriptor alone, and inputs that nothing was tuned to."""
    six = partial(describe, descriptors=KVASIR_SIX, quantize=True)
    yield bench.against_decoding(
        "Kvasir's six LIRE descriptors",
        six,
        bench.frames,
        at_most=1.4,
        correct=_equals_lire(bench, KVASIR_SIX),
    )
    for name in ("cedd", "fcth", *KVASIR_SIX, "color_histogram"):
        alone = partial(describe, descriptors=name, quantize=True)
        yield bench.against_decoding(
            name, alone, bench.frames, at_most=None, correct=_equals_lire(bench, [name])
        )

    noise = np.random.default_rng(0).integers(0, 256, (4, *bench.frames[0].shape), np.uint8)
    for kind, frames in (("noise", list(noise)), ("flat frames", list(np.full_like(noise, 128)))):
        yield bench.against_decoding(f"The six on {kind}", six, frames, at_most=None, correct=None)

    small = [cv2.resize(frame, (224, 224), interpolation=cv2.INTER_AREA) for frame in bench.frames]
    disc = np.hypot(*(np.indices((224, 224)) - 112)) < 120
    masked = partial(describe, descriptors=KVASIR_SIX, mask=disc)
    unchanged = all(np.array_equal(masked(rgb), masked(rgb * disc[..., None])) for rgb in small)
    yield bench.against_decoding(
        "The six, raw, masked, 224x224", masked, small, at_most=None, correct=unchanged
    )


def _equals_lire(bench: Bench, names: Sequence[str]) -> bool | None:
    if bench.data is None:
        return None
    vectors = json.loads((bench.data / "lire-values" / "frames.json").read_text())
    return all(
        np.allclose(
            describe(rgb, names, quantize=True),
            np.concatenate([vectors[file.relative_to(bench.data).as_posix()][n] for n in names]),
            rtol=1e-10,
        )
        for file, rgb in zip(bench.files, bench.frames, strict=True)
    )
