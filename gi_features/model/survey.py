"""The first pass over a data set: fill the cache, drop what is unusable, find related images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import xxhash

from gi_features.errors import InputError
from gi_features.evaluate.stages import Stages
from gi_features.extraction.engine import extract
from gi_features.extraction.plan import Plan
from gi_features.io.datasets import Dataset
from gi_features.model.options import Options
from gi_features.validation.splits import merge_groups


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
        """Put subsets of one survey together again."""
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
    surveys = [_usable_rows(data, stateless, options, stages) for data in datasets]
    families = merge_groups(np.concatenate([one.keys for one in surveys]))
    ends = np.cumsum([len(one.data) for one in surveys])
    parts = np.split(families, ends[:-1])
    return [replace(one, families=part) for one, part in zip(surveys, parts, strict=True)]


def _usable_rows(data: Dataset, plan: Plan, options: Options, stages: Stages) -> Survey:
    failures: list[str] = []
    if data.features is not None:
        keys = [xxhash.xxh3_128_digest(row.tobytes()) for row in data.features.to_numpy()]
        usable = np.arange(len(data))
    else:
        with stages("Read and describe", len(data)) as advance:
            described = extract(
                plan, data.paths, cache=options.cache, n_jobs=options.n_jobs, advance=advance
            )
        keys, usable = described.keys, described.usable
        failures += described.failures.values()
        if not len(usable):
            raise InputError(f"{data.source}: no image can be used; the first is {failures[0]}")
    names = np.array([key[:8].hex() for key in keys])
    order = usable[np.lexsort((data.labels[usable], names[usable]))]
    return Survey(data.subset(order), names[order], np.arange(len(order)), failures)
