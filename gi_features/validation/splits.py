"""Seeded, stratified splits that keep every group on one side."""

from collections import Counter

import numpy as np
from numpy.typing import ArrayLike

from gi_features.errors import InputError

Split = tuple[np.ndarray, np.ndarray]
_TRAIN, _TEST = 0, 1


def holdout_split(
    labels: ArrayLike, groups: ArrayLike | None, test_share: float = 0.25, seed: int = 0
) -> Split:
    """Split rows once; every class stays in training.

    A class that lies in a single group is therefore absent from the test rows. The split depends
    on the groups' names and not on the order of the rows.

    Parameters
    ----------
    labels, groups : array-like of shape (n_rows,)
        Without groups, each row is its own.
    test_share : float
        The share of each class to hold out, as nearly as whole groups allow.
    seed : int
        Chooses among the balanced splits.

    Returns
    -------
    train, test : ndarray
        Row numbers, ascending.
    """
    if not 0 < test_share < 1:
        raise InputError(f"test_share must lie between 0 and 1, not {test_share}")
    sides = _deal(labels, groups, [1 - test_share, test_share], seed, holdout=True)
    if not (sides == _TEST).any():
        raise InputError(
            "nothing can be held out for testing, because each class has only one image or one "
            "group of related images; add images, or give separate test data"
        )
    return np.flatnonzero(sides == _TRAIN), np.flatnonzero(sides == _TEST)


def grouped_folds(
    labels: ArrayLike, groups: ArrayLike | None, n_folds: int = 5, seed: int = 0
) -> list[Split]:
    """Give ``(train, test)`` row numbers for each fold; every row is tested exactly once.

    A class that lies in a single group is absent from the training rows of that group's fold.
    """
    n_groups = len(np.unique(group_ids(groups, len(np.asarray(labels)))))
    if not 2 <= n_folds <= n_groups:
        raise InputError(
            f"cannot make {n_folds} folds from {n_groups} group(s) of images; "
            "cross-validation needs at least 2 folds and a group for each"
        )
    folds = _deal(labels, groups, [1 / n_folds] * n_folds, seed, holdout=False)
    return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(n_folds)]


def merge_groups(*group_arrays: ArrayLike) -> np.ndarray:
    """Join rows that share a group in any of the arrays, directly or through other rows.

    The ids run from 0, in the order of each merged group's least name in the first array.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n_rows = len(np.asarray(group_arrays[0]))
    if n_rows == 0:
        return np.empty(0, np.intp)
    ids = [group_ids(groups, n_rows) for groups in group_arrays]
    # One node for each group of each array; a row links its group in the first to the others.
    nodes = np.concatenate([id_ + place * n_rows for place, id_ in enumerate(ids)])
    links = (np.ones(len(nodes)), (np.tile(ids[0], len(ids)), nodes))
    components = connected_components(coo_array(links, (len(nodes),) * 2), directed=False)[1]
    return group_ids(components[ids[0]], n_rows)


def group_ids(groups: ArrayLike | None, n_rows: int) -> np.ndarray:
    """Number the groups from 0 in the order of their names; without any, each row is its own."""
    if groups is None:
        return np.arange(n_rows)
    names = np.asarray(groups)
    if names.shape != (n_rows,):
        raise InputError(f"groups has shape {names.shape}; give one for each of the {n_rows} rows")
    if (names != names).any() or (names.dtype == object and None in names):
        raise InputError("groups has missing values; give every row a group")
    return np.unique(names, return_inverse=True)[1]


def _deal(
    labels: ArrayLike, groups: ArrayLike | None, shares: list[float], seed: int, *, holdout: bool
) -> np.ndarray:
    """Give each row its part: every group goes where its classes are furthest below their share."""
    classes = np.unique(np.asarray(labels), return_inverse=True)[1]
    ids = group_ids(groups, len(classes))
    sizes, totals = np.bincount(ids), np.bincount(classes).tolist()
    contents: list[list[tuple[int, int]]] = [[] for _ in sizes]
    groups_left: Counter[int] = Counter()
    for (group, label), count in sorted(
        Counter(zip(ids.tolist(), classes.tolist(), strict=True)).items()
    ):
        contents[group].append((label, count))
        groups_left[label] += 1

    # Large groups tend to go first, so that small ones can even things out; the noise makes
    # another seed give another split even where all sizes differ.
    order = np.argsort(-sizes * np.random.default_rng(seed).uniform(0.25, 1, len(sizes)))
    held = [[0] * len(totals) for _ in shares]
    filled = [0.0] * len(shares)
    part_of_group = np.empty(len(sizes), np.intp)
    for group in order.tolist():
        content = contents[group]
        if holdout and any(held[_TRAIN][label] == 0 for label, _ in content):
            part = _TRAIN
        elif holdout and any(groups_left[c] == 1 and held[_TEST][c] == 0 for c, _ in content):
            part = _TEST  # this class's last chance to be tested
        else:
            crowding = [
                sum(n * (counts[c] + n / 2) / totals[c] ** 2 for c, n in content) / share
                for counts, share in zip(held, shares, strict=True)
            ]
            part = min(zip(crowding, filled, range(len(shares)), strict=True))[2]
        part_of_group[group] = part
        for label, count in content:
            held[part][label] += count
            filled[part] += count / shares[part]
            groups_left[label] -= 1
    return part_of_group[ids]
