"""Describe any number of image files and videos, a bounded chunk at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np

from gi_features.errors import InputError
from gi_features.extraction.engine import Advance, CacheFolder, Extraction, extract
from gi_features.extraction.plan import Plan
from gi_features.io.inputs import is_video

_CHUNK_FILES = 8192
_CHUNK_FRAME_BYTES = 2**26


@dataclass
class Chunk:
    """Described images or video frames; ``frames`` and ``seconds`` hold None for an image."""

    paths: list[str]
    frames: list[Any]
    seconds: list[Any]
    values: np.ndarray
    no_tissue: np.ndarray


@dataclass
class FeatureStream:
    """Iterate over the chunks of ``files``, in order.

    What cannot be used is left out and explained in ``failures``. Of a video, one frame in
    ``every`` is described.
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
        for videos, run in groupby(self.files, is_video):
            files = list(run)
            if videos:
                for video in files:
                    yield from self._video_chunks(video)
                continue
            for start in range(0, len(files), _CHUNK_FILES):
                paths = files[start : start + _CHUNK_FILES]
                yield from self._chunk(self._extract(paths), paths, *[[None] * len(paths)] * 2)
        if not self.n_rows:
            raise InputError("\n".join(self.failures) or "there is nothing to describe")

    def _video_chunks(self, path: str) -> Iterator[Chunk]:
        for frames in self._frame_batches(path):
            extraction = self._extract([frame.rgb for frame in frames])
            if extraction.failures:  # the same cause would be repeated for every frame
                row, message = min(extraction.failures.items())
                cause = message.removeprefix(f"image {row}: ")
                self.failures.append(f"{path}: frame {frames[row].index}: {cause}")
                return
            numbers, seconds = [one.index for one in frames], [one.seconds for one in frames]
            yield from self._chunk(extraction, [path] * len(frames), numbers, seconds)

    def _frame_batches(self, path: str) -> Iterator[list[Any]]:
        from gi_features.io.video import read_frames

        batch = []
        try:
            for frame in read_frames(path, every=self.every):
                batch.append(frame)
                if len(batch) * frame.rgb.nbytes >= _CHUNK_FRAME_BYTES:
                    yield batch
                    batch = []
        except InputError as error:
            self.failures.append(str(error))
        if batch:
            yield batch

    def _extract(self, images: list[Any]) -> Extraction:
        return extract(
            self.plan, images, cache=self.cache, n_jobs=self.n_jobs, advance=self.advance
        )

    def _chunk(self, extraction: Extraction, *leading: list[Any]) -> Iterable[Chunk]:
        self.failures += extraction.failures.values()
        rows = extraction.usable
        self.n_rows += len(rows)
        paths, frames, seconds = ([cells[row] for row in rows] for cells in leading)
        if len(rows):
            yield Chunk(paths, frames, seconds, extraction.values[rows], extraction.no_tissue[rows])
