from itertools import combinations
from math import comb

import numpy as np
import pytest

from gi_features.view.attribution import Attribution
from gi_features.view.classification import ClassifierView
from tests.video.scenes import scene


def columns(count):
    return [f"d{group:02}__{part}" for part in "ab" for group in range(count)]


def test_shares_are_shapley_values(rng):
    weights, (row, reference) = rng.normal(size=(8, 3)), rng.normal(size=(2, 8))

    def worth(real):
        return np.tanh(np.where(np.isin(np.arange(8) % 4, real), row, reference) @ weights)

    expected = np.zeros((4, 3))
    for group in range(4):
        for size in range(4):
            for others in combinations(set(range(4)) - {group}, size):
                expected[group] += (worth([*others, group]) - worth(others)) / (4 * comb(3, size))
    baseline, shares = Attribution(columns(4), lambda rows: np.tanh(rows @ weights))(row, reference)
    np.testing.assert_allclose(shares, expected, atol=1e-12)
    np.testing.assert_allclose(baseline, worth([]))


@pytest.mark.parametrize("count", [1, 7, 20])
def test_only_the_descriptors_in_use_get_a_share(count):
    attribute = Attribution(columns(count), lambda rows: rows[:, [0]] * rows[:, [-1]])
    _, shares = attribute(np.ones(2 * count), np.zeros(2 * count))
    expected = np.bincount([0, count - 1]) / 2
    np.testing.assert_allclose(shares[:, 0], expected, atol=1e-12)


@pytest.mark.parametrize("has_means", [True, False])
def test_shares_lead_from_the_reference_to_the_real_answer(model, has_means):
    means = [[model.info["typical_values"][name] for name in model.columns]]
    model.info = model.info if has_means else None
    view, rgb = ClassifierView(model), scene("red")
    shown = view.explain(rgb)
    reached = np.add(shown["baseline"], np.sum(shown["shares"], axis=0))
    np.testing.assert_allclose(reached, model.predict_proba(rgb)[0], atol=1e-6)
    assert ("training" in view.summary()["reference"]) == has_means
    assert np.allclose(shown["baseline"], model.predict_proba(means)[0], atol=1e-4) == has_means
