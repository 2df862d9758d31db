"""A copy of a video with the model's answer under every frame."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from gi_features.errors import InputError
from gi_features.io.captions import add_caption
from gi_features.io.video import VideoFrame, read_frames
from gi_features.io.video_output import write_video
from gi_features.model.streaming import Answer
from gi_features.model.timeline import class_color


@contextmanager
def annotated_video(
    source: str, out: Path, classes: list[Any], every: int
) -> Iterator[Callable[[Answer], None]]:
    """Yield a function that takes the answers in turn, each for the next ``every`` frames.

    The source is decoded again, which costs less than keeping frames until their answers come.
    """
    with closing(read_frames(source)) as frames, write_video(out) as video:

        def add(answer: Answer) -> None:
            place = classes.index(answer.label)
            text, color = f"{answer.label}  {answer.probabilities[place]:.2f}", class_color(place)
            if answer.no_tissue:
                text, color = "no tissue", "black"
            for frame in islice(readable, every):
                caption = f"{frame.seconds:.2f} s   {text}"
                video.write(add_caption(frame.rgb, caption, color), frame.seconds)

        readable = _until_fault(frames)
        yield add


def _until_fault(frames: Iterator[VideoFrame]) -> Iterator[VideoFrame]:
    with suppress(InputError):  # the pass that describes the frames reports it
        yield from frames
