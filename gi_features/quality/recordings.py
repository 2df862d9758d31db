"""Videos and folders of frames as streams of timed pictures."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Generator, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gi_features.errors import InputError
from gi_features.io.images import read_image
from gi_features.io.inputs import find_inputs, is_image
from gi_features.io.video import read_frames


class Shot(NamedTuple):
    """A frame, the time for which it is shown, and the file that it comes from."""

    frame: int
    start: float
    end: float
    rgb: np.ndarray
    path: Path


@dataclass
class Recording:
    """A video, or a folder with the ``images`` that are its frames.

    Attributes
    ----------
    name : str
        As much of the path as tells it from the other recordings.
    failures : list of str
        What could not be read.
    cut_short : bool
        Whether damage stopped the reading.
    """

    path: Path
    images: list[Path] = field(default_factory=list)
    name: str = ""
    failures: list[str] = field(default_factory=list)
    cut_short: bool = False

    def shots(self, fps: float = 25.0, threads: int = 1) -> Generator[Shot]:
        """Yield the frames that can be read. ``fps`` times a folder's images and a lone frame."""
        return self._stills(fps) if self.images else self._video(fps, threads)

    def _stills(self, fps: float) -> Generator[Shot]:
        for number, path in enumerate(self.images):
            try:
                yield Shot(number, number / fps, (number + 1) / fps, read_image(path), path)
            except InputError as error:
                self.failures.append(str(error))

    def _video(self, fps: float, threads: int) -> Generator[Shot]:
        held = None  # until the next frame says how long it lasts; the last is like the one before
        try:
            for number, seconds, rgb in read_frames(self.path, threads=threads):
                start, duration = seconds, 1 / fps
                if held:
                    start = max(seconds, held.start)
                    duration = start - held.start or held.end - held.start
                    yield held._replace(end=start)
                held = Shot(number, start, start + duration, rgb, self.path)
        except InputError as error:
            self.failures.append(str(error))
            self.cut_short = True
        if held:
            yield held


def find_recordings(inputs: Iterable[str | os.PathLike[str]]) -> list[Recording]:
    """Make a recording of each video, and of each folder's images in order of their numbers."""
    inputs = list(inputs)
    images: dict[Path, list[Path]] = defaultdict(list)
    for file in find_inputs(inputs):
        if is_image(file):
            images[file.parent].append(file)
        else:
            images[file] = []
    recordings = [Recording(path, sorted(files, key=_by_number)) for path, files in images.items()]
    given = set(map(Path, inputs))
    names = [_short_name(recording.path, given) for recording in recordings]
    uses = Counter(names)
    for recording, name in zip(recordings, names, strict=True):
        recording.name = name if uses[name] == 1 else str(recording.path)
    return recordings


def _short_name(path: Path, given: set[Path]) -> str:
    """Start a path at the folder in which it was found."""
    top = next((folder for folder in path.parents if folder in given), path)
    return (top.absolute().name / path.relative_to(top)).as_posix()


def _by_number(path: Path) -> list[str | int]:
    """Sort ``frame2`` before ``frame10``."""
    parts = re.split(r"([0-9]+)", path.name)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]
