"""Describe any number of image files and videos, a bounded chunk at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np

from gi_features.errors import InputError
from gi_features.extraction.engine import Advance, CacheFolder, extract
from gi_features.extraction.plan import Plan
from gi_features.io.inputs import is_video

_CHUNK_FILES = 8192
_CHUNK_FRAMES = 1024


@dataclass
class Chunk:
    """Described images or video frames; ``frames`` and ``seconds`` hold None for an image."""

    paths: list[str]
    frames: list[Any]
    seconds: list[Any]
    values: np.ndarray
    no_tissue: np.ndarray

    @property
    def video(self) -> str | None:
        """The one video that the rows come from, or None for images."""
        return None if self.frames[0] is None else self.paths[0]


@dataclass
class FeatureStream:
    """Iterate over the chunks of ``files``, in order.

    What cannot be used is left out and explained in ``failures``. Of a video, one frame in
    ``every`` is described. ``n_jobs`` counts threads, or worker processes where there are many
    image files and cores; video frames stay in threads.
    """

    plan: Plan
    files: list[str]
    every: int = 1
    cache: CacheFolder = None
    n_jobs: int | None = None
    advance: Advance | None = None
    failures: list[str] = field(default_factory=list, init=False)
    n_rows: int = field(default=0, init=False)

    @property
    def has_video(self) -> bool:
        """Whether any file is a video."""
        return any(map(is_video, self.files))

    def __iter__(self) -> Iterator[Chunk]:
        for chunk in self._chunks():
            self.n_rows += len(chunk.paths)
            yield chunk
        if not self.n_rows:
            raise InputError("\n".join(self.failures) or "there is nothing to describe")

    def _chunks(self) -> Iterator[Chunk]:
        for videos, run in groupby(self.files, is_video):
            files = list(run)
            if videos:
                for video in files:
                    yield from self._video_chunks(video)
            else:
                for start in range(0, len(files), _CHUNK_FILES):
                    yield from self._image_chunks(files[start : start + _CHUNK_FILES])

    def _image_chunks(self, paths: list[str]) -> Iterator[Chunk]:
        described = extract(
            self.plan, paths, cache=self.cache, n_jobs=self.n_jobs, advance=self.advance
        )
        self.failures += described.failures.values()
        if len(rows := described.usable):
            nothing = [None] * len(rows)
            usable = [paths[row] for row in rows]
            yield Chunk(usable, nothing, nothing, described.values[rows], described.no_tissue[rows])

    def _video_chunks(self, path: str) -> Iterator[Chunk]:
        from gi_features.extraction.video_rows import describe_video

        rows = []
        try:
            for row in describe_video(self.plan, path, self.every, self.cache, self.n_jobs):
                rows.append(row)
                if self.advance:
                    self.advance(1)
                if len(rows) == _CHUNK_FRAMES:
                    yield _frame_chunk(path, rows)
                    rows = []
        except InputError as error:
            self.failures.append(str(error))
        if rows:
            yield _frame_chunk(path, rows)


def _frame_chunk(path: str, rows: list[Any]) -> Chunk:
    frames, seconds, values, no_tissue = map(list, zip(*rows, strict=True))
    return Chunk([path] * len(rows), frames, seconds, np.array(values), np.array(no_tissue))
