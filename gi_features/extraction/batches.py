"""Compute descriptors a batch at a time, in threads or processes and on a GPU."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from gi_features.errors import InputError
from gi_features.extraction.gpu_work import GpuWork, for_workers, gpu_labels
from gi_features.extraction.plan import Plan
from gi_features.extraction.processes import count_workers, map_in_processes
from gi_features.extraction.rows import Extraction
from gi_features.extraction.sources import Source, anchor, name_failure
from gi_features.preprocess.frame import Frame

BATCH_IMAGES, _GPU_BATCH_IMAGES = 16, 32


def described_batches(
    plan: Plan, images: Sequence[Any], todo: np.ndarray, missing: np.ndarray, n_jobs: int | None
) -> Iterator[tuple[list[int], Extraction]]:
    """Yield row numbers with their values, from threads or, for a long job, from processes."""
    labels = gpu_labels(plan)
    workers = count_workers(plan, [images[row] for row in todo], n_jobs)
    batches = cut_batches(todo, n_jobs, _GPU_BATCH_IMAGES if labels else BATCH_IMAGES)
    jobs = (([anchor(images[row]) for row in rows], rows, missing[rows]) for rows in batches)
    if not workers:
        sent = for_workers(plan) if len(batches) > 1 else plan
        own_jobs = ((sent, *job) for job in jobs)
        yield from zip(batches, run_jobs(_describe, own_jobs, len(batches), n_jobs), strict=True)
        return
    buffer_bytes = _GPU_BATCH_IMAGES * sum(3 * plan.backbones[one].size ** 2 for one in labels)
    common = for_workers(plan, labels), labels
    results = map_in_processes(_describe_for_parent, common, jobs, workers, buffer_bytes)
    for rows, ((batch, taken), buffer) in zip(batches, results, strict=True):
        gpu = GpuWork(plan, labels)
        gpu.read(buffer, taken)
        gpu.finish(batch.values)
        yield rows, batch


def cut_batches(rows: np.ndarray, n_jobs: int | None, most: int = BATCH_IMAGES) -> list[list[int]]:
    """Cut rows into batches, small enough that few images still occupy every worker."""
    size = most if n_jobs == 1 else min(most, len(rows) // 64 + 1)
    return [rows[start : start + size].tolist() for start in range(0, len(rows), size)]


def run_jobs[T](
    function: Callable[..., T], jobs: Iterable[tuple[Any, ...]], count: int, n_jobs: int | None
) -> Iterator[T]:
    """Yield the results of ``count`` calls in order, through joblib unless there is one worker."""
    if count <= 1 or n_jobs == 1:
        return (function(*job) for job in jobs)
    from joblib import Parallel, delayed

    parallel = Parallel(n_jobs, prefer="threads", return_as="generator", pre_dispatch="4*n_jobs")
    return parallel(delayed(function)(*job) for job in jobs)


def refuse_non_finite(
    batch: Extraction, plan: Plan, images: Sequence[Any], rows: list[int]
) -> None:
    """Record a failure for each row that holds NaN or infinity."""
    finite = np.isfinite(batch.values)
    for index in np.flatnonzero(~finite.all(axis=1)).tolist():
        cause = InputError(f"{plan.columns[finite[index].argmin()]} is not a finite number")
        batch.failures.setdefault(index, name_failure(images[rows[index]], rows[index], cause))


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


def _describe_frame(plan: Plan, frame: Frame, missing: list[bool], row: np.ndarray) -> None:
    for (label, span), needed in zip(plan.spans.items(), missing, strict=True):
        if needed:
            values = plan.descriptors[label](frame)
            if len(values) != span.stop - span.start:
                names = span.stop - span.start
                raise InputError(f"{label} names {names} parts but gave {len(values)} values")
            row[span] = values
