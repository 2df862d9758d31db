"""Describe many images: look in the cache, compute the rest in parallel, survive bad files."""

import copy
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from gi_features.deep.descriptors import Backbone
from gi_features.descriptors.base import LearntDescriptor
from gi_features.errors import InputError
from gi_features.extraction.gpu_work import GpuWork, for_workers, gpu_labels
from gi_features.extraction.plan import Plan
from gi_features.extraction.processes import count_workers, map_in_processes
from gi_features.extraction.sources import Source, anchor, name_failure
from gi_features.preprocess.frame import Frame

if TYPE_CHECKING:
    from gi_features.extraction.cache import DescriptorCache

T = TypeVar("T")
Advance = Callable[[int], None]
CacheFolder = str | os.PathLike[str] | None

_BATCH_IMAGES, _GPU_BATCH_IMAGES = 16, 32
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
        for rows, batch in _described_batches(plan, images, todo, missing, n_jobs):
            _refuse_non_finite(batch, plan, images, rows)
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


def gather_pixels(
    plan: Plan,
    label: str,
    images: Sequence[Any],
    n_jobs: int | None = None,
    advance: Advance | None = None,
) -> np.ndarray:
    """Return what one of the plan's networks sees of each image, as one array."""
    size = plan.backbones[label].size
    plan = Plan(plan.steps, {label: Backbone(size=size)})
    pixels = np.empty((len(images), size, size, 3), np.uint8)
    batches = _batches(np.arange(len(images)), n_jobs)
    jobs = (([anchor(images[row]) for row in rows],) for rows in batches)
    if workers := count_workers(plan, images, n_jobs):
        parts = map_in_processes(_pixels, plan, jobs, workers, _BATCH_IMAGES * pixels[0].nbytes)
        buffers: Iterator[np.ndarray] = (buffer for _, buffer in parts)
    else:
        buffers = _run(_new_pixels, ((plan, *job) for job in jobs), len(batches), n_jobs)
    for rows, buffer in zip(batches, buffers, strict=True):
        pixels[rows] = buffer.reshape(-1, size, size, 3)[: len(rows)]
        if advance:
            advance(len(rows))
    return pixels


def _new_pixels(plan: Plan, images: list[Any]) -> np.ndarray:
    (backbone,) = plan.backbones.values()
    return np.stack([backbone.pixels(Source(image).frame(plan.steps)) for image in images])


def _pixels(plan: Plan, buffer: np.ndarray, images: list[Any]) -> None:
    pixels = _new_pixels(plan, images).ravel()
    buffer[: len(pixels)] = pixels


def _sample(plan: Plan, descriptor: LearntDescriptor, image: Any, row: int) -> np.ndarray | str:
    try:
        return descriptor.sample(descriptor.large_enough(Source(image).frame(plan.steps)))
    except InputError as error:
        return name_failure(image, row, error)


def _batches(rows: np.ndarray, n_jobs: int | None, most: int = _BATCH_IMAGES) -> list[list[int]]:
    """Cut rows into batches, small enough that few images still occupy every worker."""
    size = most if n_jobs == 1 else min(most, len(rows) // 64 + 1)
    return [rows[start : start + size].tolist() for start in range(0, len(rows), size)]


def _run(
    function: Callable[..., T], jobs: Iterable[tuple[Any, ...]], count: int, n_jobs: int | None
) -> Iterator[T]:
    if count <= 1 or n_jobs == 1:
        return (function(*job) for job in jobs)
    from joblib import Parallel, delayed

    parallel = Parallel(n_jobs, prefer="threads", return_as="generator", pre_dispatch="4*n_jobs")
    return parallel(delayed(function)(*job) for job in jobs)


def _described_batches(
    plan: Plan, images: Sequence[Any], todo: np.ndarray, missing: np.ndarray, n_jobs: int | None
) -> Iterator[tuple[list[int], Extraction]]:
    """Yield row numbers with their values, from threads or, for a long job, from processes."""
    labels = gpu_labels(plan)
    workers = count_workers(plan, [images[row] for row in todo], n_jobs)
    batches = _batches(todo, n_jobs, _GPU_BATCH_IMAGES if labels else _BATCH_IMAGES)
    jobs = (([anchor(images[row]) for row in rows], rows, missing[rows]) for rows in batches)
    if not workers:
        sent = for_workers(plan) if len(batches) > 1 else plan
        own_jobs = ((sent, *job) for job in jobs)
        yield from zip(batches, _run(_describe, own_jobs, len(batches), n_jobs), strict=True)
        return
    buffer_bytes = _GPU_BATCH_IMAGES * sum(3 * plan.backbones[one].size ** 2 for one in labels)
    common = for_workers(plan, labels), labels
    results = map_in_processes(_describe_for_parent, common, jobs, workers, buffer_bytes)
    for rows, ((batch, taken), buffer) in zip(batches, results, strict=True):
        gpu = GpuWork(plan, labels)
        gpu.read(buffer, taken)
        gpu.finish(batch.values)
        yield rows, batch


def _describe(plan: Plan, images: list[Any], rows: list[int], missing: np.ndarray) -> Extraction:
    """Compute one batch's missing descriptors; a GPU takes its share in one piece."""
    gpu = GpuWork(plan, gpu_labels(plan))
    batch = _describe_on_cpu(plan, images, rows, missing, gpu, gpu.start)
    gpu.finish(batch.values)
    return batch


def _describe_for_parent(
    common: tuple[Plan, list[str]],
    buffer: np.ndarray,
    images: list[Any],
    rows: list[int],
    missing: np.ndarray,
) -> tuple[Extraction, dict[str, list[int]]]:
    """Do a batch's work in a worker process, leaving the GPU's share in the buffer."""
    gpu = GpuWork(*common)
    return _describe_on_cpu(common[0], images, rows, missing, gpu, lambda: None), gpu.write(buffer)


def _describe_on_cpu(
    plan: Plan,
    images: list[Any],
    rows: list[int],
    missing: np.ndarray,
    gpu: GpuWork,
    all_taken: Callable[[], None],
) -> Extraction:
    values = np.zeros((len(images), len(plan.columns)), np.float32)
    batch = Extraction(values, np.zeros(len(images), bool), [b""] * len(images))
    for index, image in enumerate(images):
        try:
            source = Source(image)
            frame = source.frame(plan.steps)
            needed = gpu.take(index, frame, missing[index].tolist())
            if index == len(images) - 1:
                all_taken()  # a GPU works while the last frame, perhaps the only one, is described
            _describe_frame(plan, frame, needed, values[index])
            batch.keys[index], batch.no_tissue[index] = source.key(), frame.no_tissue
        except InputError as error:
            batch.failures[index] = name_failure(image, rows[index], error)
    return batch


def _refuse_non_finite(
    batch: Extraction, plan: Plan, images: Sequence[Any], rows: list[int]
) -> None:
    finite = np.isfinite(batch.values)
    for index in np.flatnonzero(~finite.all(axis=1)).tolist():
        cause = InputError(f"{plan.columns[finite[index].argmin()]} is not a finite number")
        batch.failures.setdefault(index, name_failure(images[rows[index]], rows[index], cause))


def _describe_frame(plan: Plan, frame: Frame, missing: list[bool], row: np.ndarray) -> None:
    for (label, span), needed in zip(plan.spans.items(), missing, strict=True):
        if needed:
            values = plan.descriptors[label](frame)
            if len(values) != span.stop - span.start:
                names = span.stop - span.start
                raise InputError(f"{label} names {names} parts but gave {len(values)} values")
            row[span] = values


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
