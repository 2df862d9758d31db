"""The cached features of one video's frames.

A frame's key is the file's content and the frame's number. Such keys are known before decoding, so
one search of the cache serves thousands of frames that could not all be held in memory.
"""

import hashlib
import os
import time
from pathlib import Path

import av
import numpy as np
import xxhash

from gi_features.errors import InputError
from gi_features.extraction.cache import DescriptorCache
from gi_features.extraction.plan import Plan

_SEARCHED_FRAMES = 4096
_SECONDS_BETWEEN_SAVES = 3.0


class FrameCache:
    """Get and put rows by rising frame numbers, ``every`` apart; ``close`` saves the last ones."""

    def __init__(self, root: str | os.PathLike[str], plan: Plan, path: str, every: int) -> None:
        self._plan, self._every = plan, every
        self._caches = [DescriptorCache(root, plan.steps, one) for one in plan.descriptors.values()]
        try:
            with Path(path).open("rb") as file:
                content = hashlib.file_digest(file, xxhash.xxh3_128)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        # Another release of FFmpeg may round colours differently.
        self._video = content.digest() + repr(av.library_versions).encode()
        self._searched = range(0)
        self._found: dict[int, tuple[np.ndarray, bool]] = {}
        self._unsaved: list[tuple[bytes, np.ndarray, bool]] = []
        self._last_save = time.monotonic()

    def get(self, frame: int) -> tuple[np.ndarray, bool] | None:
        """Give a frame's values and ``no_tissue`` flag, if every descriptor is stored."""
        if frame not in self._searched:
            self._searched = range(frame, frame + _SEARCHED_FRAMES * self._every, self._every)
            self._found = self._search(self._searched)
        return self._found.get(frame)

    def put(self, frame: int, values: np.ndarray, no_tissue: bool) -> None:
        """Store a row; rows reach the disk every few seconds."""
        self._unsaved.append((self._key(frame), values, no_tissue))
        if time.monotonic() - self._last_save > _SECONDS_BETWEEN_SAVES:
            self.close()

    def close(self) -> None:
        """Write the rows that are still in memory."""
        unsaved, self._unsaved, self._last_save = self._unsaved, [], time.monotonic()
        if unsaved:
            keys, rows, flags = zip(*unsaved, strict=True)
            values = np.array(rows)
            for cache, span in zip(self._caches, self._plan.spans.values(), strict=True):
                cache.add(list(keys), values[:, span], np.array(flags))

    def _key(self, frame: int) -> bytes:
        return xxhash.xxh3_128_digest(self._video + frame.to_bytes(8))

    def _search(self, frames: range) -> dict[int, tuple[np.ndarray, bool]]:
        rows = {self._key(frame): row for row, frame in enumerate(frames)}
        values = np.empty((len(frames), len(self._plan.columns)), np.float32)
        no_tissue = np.zeros(len(frames), bool)
        for cache, span in zip(self._caches, self._plan.spans.values(), strict=True):
            still_complete = {}
            for shard in cache.find(rows):
                for place, key in enumerate(shard.keys):
                    if (row := rows.get(key)) is not None:
                        values[row, span] = shard.values[place]
                        no_tissue[row] = shard.no_tissue[place]
                        still_complete[key] = row
            if not (rows := still_complete):
                break
        return {frames[row]: (values[row], bool(no_tissue[row])) for row in rows.values()}
