"""Whether a score on a data set can be believed: copies, leaks, clashing labels and shortcuts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gi_features.errors import InputError
from gi_features.evaluate.cues import Surroundings, score_cues
from gi_features.evaluate.near_duplicates import (
    Pairs,
    fingerprint_plan,
    match_fingerprints,
    match_rows,
)
from gi_features.evaluate.stages import Stages
from gi_features.extraction.engine import CacheFolder, extract
from gi_features.extraction.plan import Plan
from gi_features.extraction.rows import Extraction
from gi_features.io.datasets import Dataset
from gi_features.io.labels import first_few
from gi_features.validation.splits import merge_groups


class Pair(NamedTuple):
    """Two related rows."""

    first: int
    second: int
    similarity: float


@dataclass
class Audit:
    """What was found in the usable rows of the data, followed by those of the test data.

    Attributes
    ----------
    datasets : sequence of Dataset
        The data, and the test data if there is any.
    rows : Dataset
        Their usable rows.
    is_test : ndarray of bool
    found : Pairs
    cues : dict
        What `score_cues` gives; empty for feature tables.
    failures : list of str
        The images left out, with the causes.
    """

    datasets: Sequence[Dataset]
    rows: Dataset
    is_test: np.ndarray
    found: Pairs
    cues: dict[str, dict[str, Any]]
    failures: list[str]

    @property
    def of_images(self) -> bool:
        """Whether images were audited, and not feature tables."""
        return self.datasets[0].features is None

    @cached_property
    def pairs(self) -> list[Pair]:
        """Every pair found, the most similar first."""
        columns = (self.found.first, self.found.second, self.found.similarity)
        return _ranked(list(map(Pair, *(column.tolist() for column in columns), strict=True)))

    @cached_property
    def leaks(self) -> list[Pair]:
        """Pairs of a test row and a training row; one stands for identical training rows."""
        kinds = self.found.kinds.tolist()
        training = {kinds[row]: row for row in np.flatnonzero(~self.is_test)[::-1].tolist()}
        related = defaultdict(list)
        for first, second, similarity in self.pairs:
            if kinds[first] != kinds[second]:
                related[kinds[first]].append((kinds[second], similarity))
                related[kinds[second]].append((kinds[first], similarity))
        return _ranked(
            [
                Pair(row, training[kind], similarity)
                for row in np.flatnonzero(self.is_test).tolist()
                for kind, similarity in [(kinds[row], 1.0), *related[kinds[row]]]
                if kind in training
            ]
        )

    @cached_property
    def within(self) -> list[Pair]:
        """The pairs that lie on one side of the split."""
        return [one for one in self.pairs if self.is_test[one.first] == self.is_test[one.second]]

    @cached_property
    def ungrouped(self) -> list[Pair]:
        """Those of them that the given groups would let a split separate."""
        groups = self.rows.groups
        return [one for one in self.within if groups[one.first] != groups[one.second]]

    @cached_property
    def conflicts(self) -> list[Pair]:
        """The pairs whose labels differ."""
        labels = self.rows.labels
        return [one for one in self.pairs if labels[one.first] != labels[one.second]]

    @cached_property
    def shared_groups(self) -> list[str]:
        """The given groups that lie on both sides of the split."""
        named, groups = self.rows.groups != self.rows.paths, self.rows.groups
        return np.intersect1d(groups[named & self.is_test], groups[named & ~self.is_test]).tolist()

    @cached_property
    def groups(self) -> np.ndarray:
        """The given groups, joined wherever a family spans them and named after one of them."""
        given = self.rows.groups
        merged = merge_groups(given, self.found.families)
        order = np.lexsort((given, given == self.rows.paths))  # a real name beats a file's
        return given[order[np.unique(merged[order], return_index=True)[1]]][merged]


def audit_data(
    data: Dataset,
    test_data: Dataset | None = None,
    *,
    seed: int = 0,
    cache: CacheFolder = None,
    n_jobs: int | None = None,
    stages: Stages | None = None,
) -> Audit:
    """Audit a data set, or a split. Unreadable images are listed in ``failures``, not raised."""
    datasets = [data] if test_data is None else [data, test_data]
    paths, labels, groups = (
        np.concatenate([getattr(one, name) for one in datasets])
        for name in ("paths", "labels", "groups")
    )
    rows = Dataset(paths, labels, groups, data.source)
    is_test = np.arange(len(rows)) >= len(data)
    if any(one.features is not None for one in datasets):
        return Audit(datasets, rows, is_test, match_rows(_feature_rows(datasets)), {}, [])
    stages = stages or Stages()

    def describe(stage: str, plan: Plan) -> Extraction:
        with stages(stage, len(paths)) as advance:
            return extract(plan, paths.tolist(), cache=cache, n_jobs=n_jobs, advance=advance)

    marks = describe("Read and fingerprint", fingerprint_plan())
    around = describe("Measure borders", Plan((), {Surroundings.name: Surroundings()}))
    failures = around.failures | marks.failures
    usable = np.intersect1d(marks.usable, around.usable)
    for side, dataset in enumerate(datasets):
        if not (is_test[usable] == side).any():
            cause = failures[side * len(data)]
            raise InputError(f"{dataset.source}: no image can be used; the first is {cause}")
    with stages("Find near-duplicates"):
        values = marks.values[usable] if failures else marks.values
        found = match_fingerprints(values, sides=is_test[usable], thorough=True)
    causes = [failures[row] for row in sorted(failures)]
    audit = Audit(datasets, rows.subset(usable), is_test[usable], found, {}, causes)
    with stages("Guess from cues"):
        order = np.argsort(found.kinds, kind="stable")  # by content, so that names do not matter
        merged = merge_groups(found.kinds, found.families, audit.rows.groups)[order]
        kept = usable[order]
        audit.cues = score_cues(around.values[kept], labels[kept], merged, seed, n_jobs)
    return audit


def _feature_rows(datasets: Sequence[Dataset]) -> np.ndarray:
    tables = [one.features for one in datasets if one.features is not None]
    names = " and ".join(str(one.source) for one in datasets)
    if len(tables) < len(datasets):
        raise InputError(f"{names} must both be images or both be feature tables")
    if odd := sorted(set(tables[0]) ^ set(tables[-1])):
        raise InputError(f"{names} must have the same columns; only one has {first_few(odd)}")
    return np.concatenate([table[tables[0].columns].to_numpy(np.float32) for table in tables])


def _ranked(pairs: list[Pair]) -> list[Pair]:
    return sorted(pairs, key=lambda pair: (-pair.similarity, pair.first, pair.second))
