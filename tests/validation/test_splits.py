import numpy as np
import pytest

from gi_features.errors import InputError
from gi_features.validation.splits import grouped_folds, holdout_split, merge_groups


def ragged(rng, n_groups=60):
    """Groups of 1 to 12 rows; a tenth of the rows differ in class from their group."""
    groups = np.repeat(np.arange(n_groups), rng.integers(1, 13, n_groups))
    labels = np.where(rng.random(len(groups)) < 0.1, rng.integers(0, 4, len(groups)), groups % 4)
    return np.array(list("abcd"))[labels], np.char.add("g", groups.astype(str))


@pytest.mark.parametrize("seed", range(5))
def test_folds_partition_the_rows_by_group_and_balance_each_class(seed):
    labels, groups = ragged(np.random.default_rng(seed))
    folds = grouped_folds(labels, groups, 4, seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(labels)))
    for train, test in folds:
        assert len(train) + len(test) == len(labels)
        assert not set(groups[train]) & set(groups[test])
        for label in "abcd":
            assert (labels[test] == label).sum() / (labels == label).sum() == pytest.approx(
                0.25, abs=0.08
            )


def test_single_images_are_stratified_exactly():
    labels = np.repeat([0, 1, 2], [400, 40, 20])
    assert np.bincount(labels[holdout_split(labels, None)[1]]).tolist() == [100, 10, 5]
    for _, test in grouped_folds(labels, None, 5):
        assert np.bincount(labels[test]).tolist() == [80, 8, 4]


def test_the_split_follows_the_seed_and_not_the_order_of_rows(rng):
    labels, groups = ragged(rng)
    order = rng.permutation(len(labels))
    test = holdout_split(labels, groups, seed=1)[1]
    assert sorted(order[holdout_split(labels[order], groups[order], seed=1)[1]]) == list(test)
    assert list(holdout_split(labels, groups, seed=2)[1]) != list(test)
    assert not set(groups[test]) & set(np.delete(groups, test))


@pytest.mark.parametrize("share", [0.05, 0.25, 0.9])
@pytest.mark.parametrize("seed", range(3))
def test_tiny_classes_stay_in_training_and_are_tested_where_possible(share, seed):
    labels = np.repeat(["big", "one", "two", "three", "clump"], [40, 1, 2, 3, 9])
    groups = np.minimum(np.arange(len(labels)), 46)
    train, test = holdout_split(labels, groups, share, seed)
    assert set(labels[train]) == set(labels)
    assert set(labels[test]) == {"big", "two", "three"}


def test_no_fold_is_empty_when_every_class_has_one_image():
    assert [len(test) for _, test in grouped_folds(np.arange(6), None, 3)] == [2, 2, 2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: holdout_split([0, 0, 1, 1], [0, 0, 1, 1]), "nothing can be held out"),
        (lambda: holdout_split([0, 0, 1, 1], None, 1.0), "test_share"),
        (lambda: holdout_split([0, 0, 1, 1], [0, 1]), "one for each of the 4 rows"),
        (lambda: holdout_split([0, 0, 1], [0, 1, np.nan]), "missing"),
        (lambda: holdout_split([0, 0, 1], ["a", "b", None]), "missing"),
        (lambda: grouped_folds([0, 0, 1, 1], [0, 0, 1, 1], 3), "3 folds from 2 group"),
    ],
)
def test_impossible_splits_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_merging_equals_joining_pairs_until_nothing_changes(rng):
    arrays = [
        rng.integers(0, 90, 60),
        rng.integers(0, 90, 60).astype(str),
        rng.integers(0, 200, 60),
    ]
    linked = np.any([array[:, None] == array for array in arrays], axis=0)
    for _ in range(6):
        linked = linked @ linked
    merged = merge_groups(*arrays)
    assert 1 < merged.max() < 59
    np.testing.assert_array_equal(merged[:, None] == merged, linked)
    np.testing.assert_array_equal(merge_groups(*(array[::-1] for array in arrays)), merged[::-1])
