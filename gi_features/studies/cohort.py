"""Pool data sets, and cut them into the grouped folds that every variant of a study shares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gi_features.evaluate.results import Findings
from gi_features.evaluate.stages import Stages
from gi_features.extraction.plan import Plan
from gi_features.io.datasets import Dataset
from gi_features.io.labels import first_few
from gi_features.model.options import Options
from gi_features.model.survey import Survey, survey
from gi_features.validation.splits import Split, grouped_folds

_USUAL_FOLDS = 5
_LEAST_PER_CLASS = 2


@dataclass
class Cohort:
    """Usable images, in an order that depends on their content alone, and their folds.

    Attributes
    ----------
    data : Dataset
        Its groups are joined wherever copies or near-copies span them.
    keys : ndarray of str
        Content digests of the images.
    splits : list of (train, test)
        ``n_folds`` of them for each repeat.
    n_folds : int
    findings : Findings
    """

    data: Dataset
    keys: np.ndarray
    splits: list[Split]
    n_folds: int
    findings: Findings


def make_cohort(
    datasets: Sequence[Dataset],
    plan: Plan,
    options: Options,
    stages: Stages,
    *,
    folds: int | None = None,
    repeats: int = 1,
) -> Cohort:
    """Survey and pool the data sets; a group's name means the same in all of them.

    By default there are 5 folds, or fewer if some class has too few groups to be in each.
    """
    surveys = survey(datasets, plan, options, stages)
    pooled = Survey.join(surveys)
    pooled = pooled.subset(np.lexsort((pooled.data.labels, pooled.keys)))
    data = replace(pooled.data, groups=pooled.groups)
    failures = [failure for one in surveys for failure in one.failures]
    findings = Findings(notes=[*pooled.notes], failures=failures)
    if folds is None:
        counts = {str(c): len(set(data.groups[data.labels == c])) for c in np.unique(data.labels)}
        few = {label: count for label, count in counts.items() if 1 < count < _USUAL_FOLDS}
        folds = min(few.values(), default=_USUAL_FOLDS)
        if few:
            findings.notes.append(
                f"There are {folds} folds, because {min(few, key=few.__getitem__)} has only "
                f"{folds} groups of images."
            )
    splits = [
        split
        for repeat in range(repeats)
        for split in grouped_folds(data.labels, data.groups, folds, options.seed + repeat)
    ]
    if rare := sorted({c for _, test in splits for c in set(data.labels) - set(data.labels[test])}):
        findings.notes.append(
            f"Some folds test no image of {first_few(rare)}, which makes their scores unsteady."
        )
    findings.details["seed"] = options.seed
    findings.details["split"] = {
        "method": "grouped cross-validation",
        "data": [str(one.source) for one in datasets],
        "images": len(data),
        "groups": len(set(data.groups)),
        "folds": folds,
        "repeats": repeats,
    }
    return Cohort(data, pooled.keys, splits, folds, findings)


def at_most(datasets: Sequence[Dataset], count: int | None, seed: int) -> list[Dataset]:
    """Draw about ``count`` images in all, keeping the shares of data sets and classes."""
    share = 1 if count is None else count / sum(map(len, datasets))
    orders = [stratified_order(one.labels, seed) for one in datasets]
    return [
        one.subset(np.sort(order[: max(round(share * len(one)), least)]))
        for one, (order, least) in zip(datasets, orders, strict=True)
    ]


def stratified_order(labels: np.ndarray, seed: int) -> tuple[np.ndarray, int]:
    """Order rows so that every prefix keeps the class shares; give the least usable length too."""
    rng, place = np.random.default_rng(seed), np.empty(len(labels))
    for label in np.unique(labels):
        rows = rng.permutation(np.flatnonzero(labels == label))
        place[rows] = np.arange(len(rows)) / len(rows)
        place[rows[:_LEAST_PER_CLASS]] = -1
    return np.argsort(place, kind="stable"), int((place < 0).sum())
