"""An uploaded image or clip as a series of messages for the page."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from gi_features.errors import InputError
from gi_features.io.images import read_image
from gi_features.io.inputs import is_video
from gi_features.view.pictures import preview

MOST_FRAMES = 600


class View(Protocol):
    """What a kind of model supplies to the page."""

    def summary(self) -> dict[str, Any]:
        """Give what is the same for every frame; without ``classes``, the page has no charts."""

    def explain(self, rgb: np.ndarray) -> dict[str, Any]:
        """Give at least ``headline``, ``note`` and ``overlays``, made by `pictures.overlay`."""


def messages(view: View, file: Path, name: str) -> Iterator[dict[str, Any]]:
    """Yield a ``clip`` message for a video, then each ``frame``, and last an ``error`` or ``done``.

    A long clip is sampled evenly, to at most ``MOST_FRAMES`` frames.
    """
    try:
        if is_video(name):
            from gi_features.io.video import count_frames, read_frames

            count = count_frames(file)
            every = max(1, -(-count // MOST_FRAMES))
            yield {"kind": "clip", "every": every, "expected": -(-count // every)}
            for frame in read_frames(file, every):
                yield {"frame": frame.index, "seconds": frame.seconds, **_frame(view, frame.rgb)}
        else:
            yield _frame(view, read_image(file))
        yield {"kind": "done"}
    except InputError as error:
        yield {"kind": "error", "error": f"{name}: {str(error).removeprefix(f'{file}: ')}"}


def _frame(view: View, rgb: np.ndarray) -> dict[str, Any]:
    return {"kind": "frame", "picture": preview(rgb), **view.explain(rgb)}
