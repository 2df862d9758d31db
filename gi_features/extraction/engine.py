"""Describe many images: look in the cache, compute the rest, and survive bad files."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gi_features.errors import InputError
from gi_features.extraction.batches import described_batches, refuse_non_finite
from gi_features.extraction.plan import Plan
from gi_features.extraction.rows import Extraction
from gi_features.extraction.sources import Source

if TYPE_CHECKING:
    from gi_features.extraction.cache import DescriptorCache

Advance = Callable[[int], None]
CacheFolder = str | os.PathLike[str] | None

_SECONDS_BETWEEN_SAVES = 3.0


def extract(
    plan: Plan,
    images: Sequence[Any],
    *,
    cache: CacheFolder = None,
    n_jobs: int | None = None,
    advance: Advance | None = None,
) -> Extraction:
    """Describe paths, arrays or frames. A bad image is recorded in ``failures``, not raised.

    Parameters
    ----------
    plan : Plan
    images : sequence
    cache : path, optional
        The folder of the parquet cache. Finished rows are saved every few seconds, and on an
        interruption.
    n_jobs : int, optional
        Threads, or workers of the active joblib backend. From 4 workers and 1,000 files on,
        processes take the place of threads.
    advance : callable, optional
        Called with the number of newly finished images.
    """
    count = len(images)
    values = np.empty((count, len(plan.columns)), np.float32)
    result = Extraction(values, np.zeros(count, bool), [b""] * count)
    missing = np.ones((count, len(plan.descriptors)), bool)
    caches = [] if cache is None else _open_caches(cache, plan)
    if any(one.shards() for one in caches):
        _fill_from_caches(result, missing, plan, images, caches)
    todo = np.flatnonzero(missing.any(axis=1)) if caches else np.arange(count)
    if advance:
        advance(count - len(todo))

    unsaved: list[int] = []
    last_save = time.monotonic()
    try:
        for rows, batch in described_batches(plan, images, todo, missing, n_jobs):
            refuse_non_finite(batch, plan, images, rows)
            _merge(result, batch, rows, missing, plan)
            unsaved += [row for row in rows if row not in result.failures]
            if advance:
                advance(len(rows))
            if time.monotonic() - last_save > _SECONDS_BETWEEN_SAVES:
                _save(result, missing, plan, unsaved, caches)
                unsaved, last_save = [], time.monotonic()
    finally:
        _save(result, missing, plan, unsaved, caches)
    return result


def _merge(
    result: Extraction, batch: Extraction, rows: list[int], missing: np.ndarray, plan: Plan
) -> None:
    """Put a computed batch into the result, beside what the cache gave."""
    for index, row in enumerate(rows):
        if index in batch.failures:
            result.failures[row] = batch.failures[index]
        elif missing[row].all():
            result.values[row] = batch.values[index]
        elif result.keys[row] != batch.keys[index]:
            result.failures[row] = f"image {row} changed while it was being described"
        else:
            for span, computed in zip(plan.spans.values(), missing[row], strict=True):
                if computed:
                    result.values[row, span] = batch.values[index, span]
        if row in result.failures:
            result.values[row] = np.nan
        result.keys[row], result.no_tissue[row] = batch.keys[index], batch.no_tissue[index]


def _open_caches(folder: str | os.PathLike[str], plan: Plan) -> list[DescriptorCache]:
    from gi_features.extraction.cache import DescriptorCache

    return [DescriptorCache(folder, plan.steps, one) for one in plan.descriptors.values()]


def _fill_from_caches(
    result: Extraction,
    missing: np.ndarray,
    plan: Plan,
    images: Sequence[Any],
    caches: list[DescriptorCache],
) -> None:
    rows_by_key = defaultdict(list)
    for row, image in enumerate(images):
        try:
            result.keys[row] = Source(image).key()
        except InputError:
            continue  # it stays missing, and is reported when it is computed
        rows_by_key[result.keys[row]].append(row)
    for column, (cache, span) in enumerate(zip(caches, plan.spans.values(), strict=True)):
        for shard in cache.find(rows_by_key):
            hits = [(r, i) for i, key in enumerate(shard.keys) for r in rows_by_key.get(key, ())]
            rows, stored = np.array(hits, int).reshape(-1, 2).T
            result.values[rows, span] = shard.values[stored]
            result.no_tissue[rows] = shard.no_tissue[stored]
            missing[rows, column] = False


def _save(
    result: Extraction,
    missing: np.ndarray,
    plan: Plan,
    rows: list[int],
    caches: list[DescriptorCache],
) -> None:
    for column, (cache, span) in enumerate(zip(caches, plan.spans.values(), strict=False)):
        if new := [row for row in rows if missing[row, column]]:
            keys = [result.keys[row] for row in new]
            cache.add(keys, result.values[new, span], result.no_tissue[new])
