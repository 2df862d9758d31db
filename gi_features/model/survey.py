"""The first pass over a data set: fill the cache, drop what is unusable, find related images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import xxhash

from gi_features.errors import InputError
from gi_features.evaluate.near_duplicates import fingerprint_plan, match_fingerprints
from gi_features.evaluate.stages import Stages
from gi_features.extraction.engine import Extraction, extract
from gi_features.extraction.plan import Plan
from gi_features.io.datasets import Dataset
from gi_features.model.options import Options
from gi_features.validation.splits import merge_groups

_CHUNK_IMAGES = 8192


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
    """

    data: Dataset
    keys: np.ndarray
    families: np.ndarray
    failures: list[str]

    @property
    def groups(self) -> np.ndarray:
        """What no split may separate: the given groups, joined wherever a family spans them."""
        return merge_groups(self.keys, self.data.groups, self.families)

    @classmethod
    def join(cls, parts: Sequence["Survey"]) -> "Survey":
        """Put together parts that were surveyed in one call."""
        data = parts[0].data
        columns = {
            name: np.concatenate([getattr(part.data, name) for part in parts])
            for name in ("paths", "labels", "groups")
        }
        if data.features is not None:
            import pandas as pd

            columns["features"] = pd.concat([p.data.features for p in parts], ignore_index=True)
        keys = np.concatenate([part.keys for part in parts])
        families = np.concatenate([part.families for part in parts])
        return cls(replace(data, **columns), keys, families, parts[0].failures)

    def subset(self, rows: np.ndarray) -> "Survey":
        """Keep some rows."""
        return Survey(self.data.subset(rows), self.keys[rows], self.families[rows], self.failures)


def survey(
    datasets: Sequence[Dataset], plan: Plan, options: Options, stages: Stages
) -> list[Survey]:
    """Describe every image once, and relate the images within and across the data sets."""
    stateless = plan.subset(set(plan.descriptors) - set(plan.states()))
    parts = [_usable_rows(data, stateless, options, stages) for data in datasets]
    surveys, fingerprints = zip(*parts, strict=True)
    sizes = [len(one.data) for one in surveys]
    families = merge_groups(np.concatenate([one.keys for one in surveys]))
    if datasets[0].features is None:
        with stages("Find near-duplicates"):
            sides = np.repeat(np.arange(len(sizes)), sizes)
            pairs = match_fingerprints(np.concatenate(fingerprints), sides=sides)
        families = merge_groups(families, pairs.families)
    shares = np.split(families, np.cumsum(sizes)[:-1])
    return [replace(one, families=share) for one, share in zip(surveys, shares, strict=True)]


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
    with stages("Read and describe", len(paths) * len(plans)) as advance:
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
