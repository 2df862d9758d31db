"""Describe a video's frames while the next ones are being decoded."""

from collections.abc import Iterator
from contextlib import closing, nullcontext
from typing import NamedTuple

import numpy as np
from joblib import cpu_count

from gi_features.errors import InputError
from gi_features.extraction.engine import CacheFolder, extract
from gi_features.extraction.plan import Plan
from gi_features.extraction.read_ahead import read_ahead
from gi_features.io.video import VideoFrame, read_frames

# Each worker needs a few dozen frames in a batch, or starting the batch takes much of its time.
_WAITING_BYTES_PER_WORKER = 2**25
_MOST_WAITING_BYTES = 2**28
_LEAST_FRAME_BYTES = 2**18  # bounds the number of tiny frames


class FrameRow(NamedTuple):
    """A described frame."""

    frame: int
    seconds: float
    values: np.ndarray
    no_tissue: bool


def describe_video(
    plan: Plan, path: str, every: int = 1, cache: CacheFolder = None, n_jobs: int | None = None
) -> Iterator[FrameRow]:
    """Yield a row for one frame in ``every``; a fault is raised after the rows before it."""
    jobs = n_jobs or 1
    workers = jobs if jobs > 0 else max(1, cpu_count() + 1 + jobs)
    frames = read_frames(path, every, threads=workers)
    capacity = min(workers * _WAITING_BYTES_PER_WORKER, _MOST_WAITING_BYTES)
    if cache is not None:
        from gi_features.extraction.frame_cache import FrameCache
    with (
        nullcontext() if cache is None else closing(FrameCache(cache, plan, path, every)) as stored,
        closing(read_ahead(frames, _room_taken, capacity)) as batches,
    ):
        for batch in batches:
            known = [stored.get(frame.index) if stored else None for frame in batch]
            new = [frame for frame, found in zip(batch, known, strict=True) if not found]
            computed = _describe(plan, path, new, n_jobs)
            for frame, found in zip(batch, known, strict=True):
                values, no_tissue = found or next(computed)
                if stored and not found:
                    stored.put(frame.index, values, no_tissue)
                yield FrameRow(frame.index, frame.seconds, values, no_tissue)


def _room_taken(frame: VideoFrame) -> int:
    return max(frame.rgb.nbytes, _LEAST_FRAME_BYTES)


def _describe(
    plan: Plan, path: str, frames: list[VideoFrame], n_jobs: int | None
) -> Iterator[tuple[np.ndarray, bool]]:
    described = extract(plan, [frame.rgb for frame in frames], n_jobs=n_jobs)
    for row, frame in enumerate(frames):
        if row in described.failures:  # going on would repeat the cause for every frame
            cause = described.failures[row].removeprefix(f"image {row}: ")
            raise InputError(f"{path}: frame {frame.index}: {cause}")
        yield described.values[row], bool(described.no_tissue[row])
