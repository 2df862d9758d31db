"""Give learnt descriptors and networks what they need from training images."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gi_features.deep.descriptors import Backbone
from gi_features.descriptors.base import LearntDescriptor
from gi_features.errors import InputError
from gi_features.extraction.batches import BATCH_IMAGES, cut_batches, run_jobs
from gi_features.extraction.engine import Advance
from gi_features.extraction.plan import Plan
from gi_features.extraction.processes import count_workers, map_in_processes
from gi_features.extraction.sources import Source, anchor, name_failure


def fit_plan(plan: Plan, images: Sequence[Any], n_jobs: int | None = None) -> Plan:
    """Return the plan with its learnt descriptors fitted on evenly spaced images."""
    descriptors = dict(plan.descriptors)
    for label, descriptor in plan.descriptors.items():
        if not isinstance(descriptor, LearntDescriptor):
            continue
        count = min(len(images), descriptor.max_fit_images)
        rows = np.linspace(0, len(images) - 1, count).astype(int)
        jobs = ((plan, descriptor, anchor(images[row]), row) for row in rows)
        outcomes = list(run_jobs(_sample, jobs, count, n_jobs))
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
    batches = cut_batches(np.arange(len(images)), n_jobs)
    jobs = (([anchor(images[row]) for row in rows],) for rows in batches)
    if workers := count_workers(plan, images, n_jobs):
        parts = map_in_processes(_pixels, plan, jobs, workers, BATCH_IMAGES * pixels[0].nbytes)
        buffers: Iterator[np.ndarray] = (buffer for _, buffer in parts)
    else:
        buffers = run_jobs(_new_pixels, ((plan, *job) for job in jobs), len(batches), n_jobs)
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
