"""Describe many images: look in the cache, compute the rest in parallel, survive bad files."""

import copy
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from gi_features.descriptors.base import LearntDescriptor
from gi_features.errors import InputError
from gi_features.extraction.plan import Plan
from gi_features.extraction.sources import Source, anchor, name_failure
from gi_features.preprocess.frame import Frame

if TYPE_CHECKING:
    from gi_features.extraction.cache import DescriptorCache

T = TypeVar("T")
Advance = Callable[[int], None]
CacheFolder = str | os.PathLike[str] | None

_BATCH_IMAGES = 16
_SECONDS_BETWEEN_SAVES = 3.0
_LISTED_FAILURES = 10


@dataclass
class Extraction:
    """One row for each input image, in the input's order.

    Attributes
    ----------
    values : ndarray of float32, images x columns
        NaN in the rows of failed images.
    no_tissue : ndarray of bool
        Where no field of view was found.
    keys : list of bytes
        Content digests; identical files have the same.
    failures : dict of int to str
        Why an image could not be described, by row.
    """

    values: np.ndarray
    no_tissue: np.ndarray
    keys: list[bytes]
    failures: dict[int, str] = field(default_factory=dict)

    @property
    def usable(self) -> np.ndarray:
        """The rows that did not fail."""
        return np.delete(np.arange(len(self.values)), list(self.failures))

    def raise_failures(self) -> None:
        """Raise an ``InputError`` if any image failed; its ``extraction`` keeps the other rows."""
        if not self.failures:
            return
        lines = [self.failures[row] for row in sorted(self.failures)]
        if len(lines) > 1:
            more = [f"and {len(lines) - _LISTED_FAILURES} more"] * (len(lines) > _LISTED_FAILURES)
            lines = [f"{len(lines)} images cannot be used:", *lines[:_LISTED_FAILURES], *more]
        error = InputError("\n".join(lines))
        error.extraction = self  # type: ignore[attr-defined]
        raise error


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
        Threads, or workers of the active joblib backend.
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

    batches = _batches(todo, n_jobs)
    jobs = ((plan, [anchor(images[row]) for row in rows], rows, missing[rows]) for rows in batches)
    unsaved: list[int] = []
    last_save = time.monotonic()
    try:
        for rows, batch in zip(batches, _run(_describe, jobs, len(batches), n_jobs), strict=True):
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


def fit_plan(plan: Plan, images: Sequence[Any], n_jobs: int | None = None) -> Plan:
    """Return the plan with its learnt descriptors fitted on evenly spaced images."""
    descriptors = dict(plan.descriptors)
    for label, descriptor in plan.descriptors.items():
        if not isinstance(descriptor, LearntDescriptor):
            continue
        count = min(len(images), descriptor.max_fit_images)
        rows = np.linspace(0, len(images) - 1, count).astype(int)
        jobs = ((plan, descriptor, anchor(images[row]), row) for row in rows)
        outcomes = list(_run(_sample, jobs, count, n_jobs))
        # An image that fails here is reported when it is described.
        if not (samples := [sample for sample in outcomes if not isinstance(sample, str)]):
            raise InputError(outcomes[0] if outcomes else f"{label} needs images to learn from")
        descriptors[label] = fitted = copy.copy(descriptor)
        fitted.state_ = descriptor.learn(samples)
    return Plan(plan.steps, descriptors)


def _sample(plan: Plan, descriptor: LearntDescriptor, image: Any, row: int) -> np.ndarray | str:
    try:
        return descriptor.sample(descriptor.large_enough(Source(image).frame(plan.steps)))
    except InputError as error:
        return name_failure(image, row, error)


def _batches(rows: np.ndarray, n_jobs: int | None) -> list[list[int]]:
    """Cut rows into batches, small enough that few images still occupy every worker."""
    size = _BATCH_IMAGES if n_jobs == 1 else min(_BATCH_IMAGES, len(rows) // 64 + 1)
    return [rows[start : start + size].tolist() for start in range(0, len(rows), size)]


def _run(
    function: Callable[..., T], jobs: Iterable[tuple[Any, ...]], count: int, n_jobs: int | None
) -> Iterator[T]:
    if count <= 1 or n_jobs == 1:
        return (function(*job) for job in jobs)
    from joblib import Parallel, delayed

    parallel = Parallel(n_jobs, prefer="threads", return_as="generator", pre_dispatch="4*n_jobs")
    return parallel(delayed(function)(*job) for job in jobs)


def _describe(plan: Plan, images: list[Any], rows: list[int], missing: np.ndarray) -> Extraction:
    """Compute one batch's missing descriptors."""
    values = np.zeros((len(images), len(plan.columns)), np.float32)
    batch = Extraction(values, np.zeros(len(images), bool), [b""] * len(images))
    for index, image in enumerate(images):
        try:
            source = Source(image)
            frame = source.frame(plan.steps)
            _describe_frame(plan, frame, missing[index], values[index])
            batch.keys[index], batch.no_tissue[index] = source.key(), frame.no_tissue
        except InputError as error:
            batch.failures[index] = name_failure(image, rows[index], error)
    return batch


def _describe_frame(plan: Plan, frame: Frame, missing: np.ndarray, row: np.ndarray) -> None:
    for (label, span), needed in zip(plan.spans.items(), missing.tolist(), strict=True):
        if needed:
            values = plan.descriptors[label](frame)
            if len(values) != span.stop - span.start:
                names = span.stop - span.start
                raise InputError(f"{label} names {names} parts but gave {len(values)} values")
            row[span] = values
    if not np.isfinite(row).all():
        raise InputError(f"{plan.columns[np.isfinite(row).argmin()]} is not a finite number")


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


def _open_caches(folder: str | os.PathLike[str], plan: Plan) -> list["DescriptorCache"]:
    from gi_features.extraction.cache import DescriptorCache

    return [DescriptorCache(folder, plan.steps, one) for one in plan.descriptors.values()]


def _fill_from_caches(
    result: Extraction,
    missing: np.ndarray,
    plan: Plan,
    images: Sequence[Any],
    caches: list["DescriptorCache"],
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
    caches: list["DescriptorCache"],
) -> None:
    for column, (cache, span) in enumerate(zip(caches, plan.spans.values(), strict=False)):
        if new := [row for row in rows if missing[row, column]]:
            keys = [result.keys[row] for row in new]
            cache.add(keys, result.values[new, span], result.no_tissue[new])
