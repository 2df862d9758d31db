import numpy as np
import pytest
from scipy import stats

from gi_features.evaluate.comparison import compare_folds
from gi_features.studies.color_spaces.study import verdict


def rows_of(n_folds, **variants):
    scores = {name: [{"mcc": value} for value in values] for name, values in variants.items()}
    return compare_folds(scores, "mcc", n_folds)


@pytest.mark.parametrize(("n_folds", "repeats"), [(5, 1), (4, 3)])
def test_the_test_is_the_paired_t_test_with_a_wider_variance(rng, n_folds, repeats):
    count = n_folds * repeats
    first, second, third = rng.normal([[0.5], [0.55], [0.4]], 0.03, (3, count))
    reference, row, other = rows_of(n_folds, first=first, second=second, third=third)
    widening = np.sqrt(1 + count / (n_folds - 1))
    t = stats.ttest_rel(second, first).statistic / widening
    assert row["p_value"] == pytest.approx(2 * stats.t.sf(abs(t), count - 1))
    assert row["mcc"] == pytest.approx(second.mean())
    for key, values in {"mcc": second, "mcc_difference": second - first}.items():
        expected = stats.t.interval(0.95, count - 1, values.mean(), stats.sem(values) * widening)
        assert row[f"{key}_interval"] == pytest.approx(expected)
    least = min(row, other, key=lambda one: one["p_value"])
    assert least["p_holm"] == pytest.approx(2 * least["p_value"])
    assert reference["p_holm"] is None


def test_folds_without_spread_prove_no_more_than_their_signs():
    rows = rows_of(2, first=[1.0] * 6, same=[1.0] * 6, lower=[0.9] * 6)
    assert [row["p_value"] for row in rows] == [None, 1, 0.5]
    assert "too easy" in verdict([row | {"space": row["variant"]} for row in rows], "mcc")


def test_an_interval_stays_within_the_scores_range():
    first, second = rows_of(2, first=[0.1, 0.9], second=[0.8, 0.3])
    assert (first["mcc_interval"], second["mcc_difference_interval"]) == ([-1, 1], [-2, 2])
    assert "too few" in verdict([first | {"space": "rgb"}, second | {"space": "hsv"}], "mcc")


def test_the_verdict_tells_a_lead_from_a_proven_one():
    facts = [("rgb", 0.5, None), ("hsv", 0.7, 0.2), ("lab", 0.6, 0.01), ("r", 0.2, 0.01)]
    rows = [{"space": space, "mcc": mcc, "p_holm": p} for space, mcc, p in facts]
    for row in rows[1:]:
        row["mcc_difference_interval"] = [row["mcc"] - 0.55, row["mcc"] - 0.45]
    assert verdict(rows, "mcc") == (
        "The highest mean MCC is 0.700 (hsv). Better than rgb at p < 0.05: lab. Worse: r. "
        "A change from rgb is known to about 0.050 either way."
    )
