"""The first pass over a data set: fill the cache, drop what is unusable, find related images."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xxhash

from gi_features.errors import InputError
from gi_features.evaluate.near_duplicates import (
    fingerprint_plan,
    match_fingerprints,
    repeats_itself,
)
from gi_features.evaluate.stages import Stages
from gi_features.extraction.compiling import compiling_ahead
from gi_features.extraction.engine import extract
from gi_features.extraction.plan import Plan
from gi_features.extraction.rows import Extraction
from gi_features.io.datasets import Dataset
from gi_features.io.labels import first_few
from gi_features.model.options import Options
from gi_features.validation.splits import merge_groups

_CHUNK_IMAGES = 8192
_MUCH_OF_A_CLASS, _MOST_OF_A_CLASS = 0.25, 0.75
_LEAST_LOOK_ALIKES = 4


@dataclass
class Survey:
    """The usable rows of a data set, in an order that depends on their content alone.

    Attributes
    ----------
    data : Dataset
    keys : ndarray of str
        Content digests of the files, or of the rows of a feature table.
    families : ndarray of int
        The same for identical and near-identical images, also across data sets surveyed together.
    failures : list of str
        The images left out, with the causes.
    notes : list of str
        Where related images were not kept in one family.
    """

    data: Dataset
    keys: np.ndarray
    families: np.ndarray
    failures: list[str]
    notes: list[str] = field(default_factory=list)

    @property
    def groups(self) -> np.ndarray:
        """What no split may separate: the given groups, joined wherever a family spans them."""
        return merge_groups(self.keys, self.data.groups, self.families)

    @classmethod
    def join(cls, parts: Sequence[Survey]) -> Survey:
        """Put together parts that were surveyed in one call."""
        data = parts[0].data
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(part.data, name) for part in parts])
            for name in ("paths", "labels", "groups")
        }
        if data.features is not None:
            import pandas as pd

            columns["features"] = pd.concat([p.data.features for p in parts], ignore_index=True)
        keys = np.concatenate([part.keys for part in parts])
        families = np.concatenate([part.families for part in parts])
        return cls(replace(data, **columns), keys, families, parts[0].failures, parts[0].notes)

    def subset(self, rows: np.ndarray) -> Survey:
        """Keep some rows."""
        data = self.data.subset(rows)
        return replace(self, data=data, keys=self.keys[rows], families=self.families[rows])


def survey(
    datasets: Sequence[Dataset], plan: Plan, options: Options, stages: Stages
) -> list[Survey]:
    """Describe every image once, and relate the images within and across the data sets."""
    stateless = plan.subset(set(plan.descriptors) - set(plan.states()))
    parts = [_usable_rows(data, stateless, options, stages) for data in datasets]
    surveys, fingerprints = zip(*parts, strict=True)
    sizes = [len(one.data) for one in surveys]
    families = merge_groups(np.concatenate([one.keys for one in surveys]))
    notes: list[str] = []
    if datasets[0].features is None:
        with stages("Find near-duplicates"):
            sides = np.repeat(np.arange(len(sizes)), sizes)
            families, notes = _relate(Survey.join(surveys), np.concatenate(fingerprints), sides)
    shares = np.split(families, np.cumsum(sizes)[:-1])
    return [
        replace(one, families=share, notes=notes)
        for one, share in zip(surveys, shares, strict=True)
    ]


def _relate(
    rows: Survey, fingerprints: np.ndarray, sides: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """Give each image's family, and notes on the near-duplicates that a split may still part."""
    pairs, notes = match_fingerprints(fingerprints, sides=sides), []
    groups = merge_groups(pairs.families, rows.data.groups)
    if parted := np.count_nonzero(groups[pairs.first] != groups[pairs.second]):
        notes.append(
            "Many images form one long chain of near-duplicates, as a video does. It was cut into "
            f"stretches, so a split may part up to {parted:,} similar pair(s) and the scores may "
            "be too good. Group the images by video if you can."
        )
    alike = _class_look_alikes(rows.data.labels, pairs.families, pairs.kinds, fingerprints)
    if alike.any():
        notes.append(
            f"Images of {first_few(np.unique(rows.data.labels[alike]).tolist())} look so alike "
            "that they were not taken for copies: only identical images and given groups were "
            "kept together there. If they are copies of one picture, the scores are too good."
        )
    families = np.where(alike, len(alike) + pairs.kinds, pairs.families)
    return merge_groups(rows.keys, families), notes


def _class_look_alikes(
    labels: np.ndarray, families: np.ndarray, kinds: np.ndarray, fingerprints: np.ndarray
) -> np.ndarray:
    """Mark the large families that are better taken for the look of their class than for copies.

    Those are repeating patterns, which match each other by nature, and families that hold most of
    a class if every class has one, since nothing would be left to score.
    """
    distinct = np.unique(kinds, return_index=True)[1]
    classes, patterns, dominant = np.unique(labels), [], []
    for label in classes:
        rows = distinct[labels[distinct] == label]
        numbers, sizes = np.unique(families[rows], return_counts=True)
        large = sizes >= max(_LEAST_LOOK_ALIKES, _MUCH_OF_A_CLASS * len(rows))
        for family, size in zip(numbers[large], sizes[large], strict=True):
            if repeats_itself(fingerprints[rows[families[rows] == family][0]]):
                patterns.append(family)
            if size >= _MOST_OF_A_CLASS * len(rows):
                dominant.append(family)
    return np.isin(families, patterns + dominant if len(dominant) == len(classes) else patterns)


def _usable_rows(
    data: Dataset, plan: Plan, options: Options, stages: Stages
) -> tuple[Survey, np.ndarray]:
    """Survey one data set but for its families, and give its images' fingerprints."""
    if data.features is None:
        described = _describe(data.paths.tolist(), plan, options, stages)
    else:
        keys = [xxhash.xxh3_128_digest(row.tobytes()) for row in data.features.to_numpy()]
        described = Extraction(np.empty((len(data), 0)), np.zeros(len(data), bool), keys)
    usable, failures = described.usable, [*described.failures.values()]
    if not len(usable):
        raise InputError(f"{data.source}: no image can be used; the first is {failures[0]}")
    names = np.array([key[:8].hex() for key in described.keys])
    order = usable[np.lexsort((data.labels[usable], names[usable]))]
    rows = Survey(data.subset(order), names[order], np.arange(len(order)), failures)
    return rows, described.values[order]


def _describe(paths: list[str], plan: Plan, options: Options, stages: Stages) -> Extraction:
    """Leave the plan's values in the cache, and keep only the fingerprints."""
    marks = fingerprint_plan()
    plans = [plan, marks]
    if plan.steps == marks.steps:  # one decoding serves both
        plans = [Plan(plan.steps, plan.descriptors | marks.descriptors)]
    width = len(marks.columns)
    kept = Extraction(np.empty((len(paths), width), np.float32), np.zeros(len(paths), bool), [])
    with (
        compiling_ahead(Plan((), plan.descriptors | marks.descriptors), options.n_jobs),
        stages("Read and describe", len(paths) * len(plans)) as advance,
    ):
        for start in range(0, len(paths), _CHUNK_IMAGES):
            chunk = paths[start : start + _CHUNK_IMAGES]
            for one in plans:
                done = extract(
                    one, chunk, cache=options.cache, n_jobs=options.n_jobs, advance=advance
                )
                kept.failures |= {start + row: cause for row, cause in done.failures.items()}
            kept.values[start : start + len(chunk)] = done.values[:, -width:]
            kept.keys += done.keys
    return kept
