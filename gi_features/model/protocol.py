"""Which images train and which are scored, so that nothing related lies on both sides."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gi_features.errors import InputError
from gi_features.evaluate.results import Findings
from gi_features.evaluate.stages import Stages
from gi_features.io.datasets import Dataset
from gi_features.model.options import Options
from gi_features.model.survey import Survey, survey
from gi_features.model.tables import recipe_plan
from gi_features.model.training import check_trainable
from gi_features.validation.splits import grouped_folds, holdout_split

TEST_SHARE = 0.25


@dataclass
class Protocol:
    """The rounds of an experiment.

    Attributes
    ----------
    rounds : list of (Survey, Survey)
        The training and test rows of each round.
    training : Survey
        What the model to keep is trained on: the only round's training rows, or all rows.
    findings : Findings
        The split's description, notes about it, and the unusable images.
    """

    rounds: list[tuple[Survey, Survey]]
    training: Survey
    findings: Findings

    @property
    def truth(self) -> np.ndarray:
        """The labels of the test rows, round after round."""
        return np.concatenate([test.data.labels for _, test in self.rounds])

    @property
    def groups(self) -> np.ndarray:
        """The groups of those rows."""
        return Survey.join([test for _, test in self.rounds]).groups


def make_protocol(
    data: Dataset,
    options: Options,
    stages: Stages,
    *,
    test_data: Dataset | None = None,
    folds: Any = None,
) -> Protocol:
    """Survey the data, then split it: by ``test_data``, by ``folds``, or holding out a quarter.

    ``folds`` is a number of grouped folds, or the fold of each row of ``data``.
    """
    check_trainable(data, options)
    datasets = [data] if test_data is None else [data, test_data]
    if len({one.features is None for one in datasets}) > 1:
        names = " and ".join(str(one.source) for one in datasets)
        raise InputError(f"{names} must both be images or both be feature tables")
    surveys = survey(datasets, recipe_plan(options, data), options, stages)
    findings = Findings(failures=[failure for one in surveys for failure in one.failures])
    findings.notes += surveys[0].notes
    usable, labels = surveys[0], surveys[0].data.labels
    if test_data is not None:
        method, sides = "given test data", [(usable, surveys[1])]
    else:
        if folds is None:
            method = "stratified hold-out of whole groups"
            splits = [holdout_split(labels, usable.groups, TEST_SHARE, options.seed)]
        elif np.ndim(folds) == 0:
            method = f"grouped cross-validation, {folds} folds"
            splits = grouped_folds(labels, usable.groups, folds, options.seed)
        else:
            fold_of_path = dict(zip(data.paths, folds, strict=True))
            given = np.array([fold_of_path[path] for path in usable.data.paths])
            splits = [
                (np.flatnonzero(given != k), np.flatnonzero(given == k)) for k in np.unique(given)
            ]
            method = f"cross-validation, {len(splits)} given folds"
        sides = [(usable.subset(train), usable.subset(test)) for train, test in splits]
    rounds = [(_without_leaks(*side, options, findings), side[1]) for side in sides]
    training = rounds[0][0] if len(rounds) == 1 else usable
    findings.details["seed"] = options.seed
    findings.details["split"] = {
        "method": method,
        "data": [str(one.source) for one in datasets],
        "train_images": len(training.data),
        "test_images": sum(len(test.data) for _, test in rounds),
    }
    return Protocol(rounds, training, findings)


def _without_leaks(training: Survey, test: Survey, options: Options, findings: Findings) -> Survey:
    """Leave out of training every copy or near-copy of a test image."""
    leaked = np.isin(training.families, test.families)
    if leaked.any() and options.keep_copies:
        findings.notes.append(
            f"{leaked.sum():,} training images are copies or near-copies of test images and were "
            "kept, so the scores are too good."
        )
    elif leaked.all():
        raise InputError(
            f"{test.data.source}: every training image is a copy or near-copy of a test image; "
            "give other test data, or add --keep-copies"
        )
    elif leaked.any():
        findings.notes.append(
            f"{leaked.sum():,} training images were left out, because they are copies or "
            "near-copies of test images. `gi-features audit` shows them."
        )
        training = training.subset(np.flatnonzero(~leaked))
    # Two tables may number their groups independently, so a shared name proves nothing.
    if len(shared := np.intersect1d(training.data.groups, test.data.groups)):
        findings.notes.append(
            f"{len(shared):,} group names, such as {shared[0]}, occur in both the training and the "
            "test data. If they mean the same patients or videos, the scores are too good."
        )
    return training
