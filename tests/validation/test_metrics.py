import json

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics as reference

from gi_features.errors import InputError
from gi_features.validation.metrics import classification_metrics, paired_test

CLASSES = np.array(["a", "b", "c", "d"])


def noisy(rng, truth, share_right):
    return np.where(rng.random(len(truth)) < share_right, truth, rng.choice(CLASSES, len(truth)))


def test_scores_equal_scikit_learn(rng):
    truth = rng.choice(CLASSES, 300, p=[0.5, 0.3, 0.15, 0.05])
    predicted, probabilities = noisy(rng, truth, 0.6), rng.dirichlet(np.ones(4), 300)
    found = classification_metrics(truth, predicted, CLASSES, probabilities=probabilities)
    expected = {
        "accuracy": reference.accuracy_score(truth, predicted),
        "macro_f1": reference.f1_score(truth, predicted, average="macro"),
        "mcc": reference.matthews_corrcoef(truth, predicted),
        "balanced_accuracy": reference.balanced_accuracy_score(truth, predicted),
        "one_vs_rest_accuracy": np.mean([(truth == c) == (predicted == c) for c in CLASSES]),
        "log_loss": reference.log_loss(truth, probabilities),
        "brier": reference.brier_score_loss(truth, probabilities),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert found["confusion"]["matrix"] == reference.confusion_matrix(truth, predicted).tolist()
    per_class = reference.precision_recall_fscore_support(truth, predicted, average=None)
    for name, values in zip(["precision", "recall", "f1", "support"], per_class, strict=True):
        assert [found["per_class"][c][name] for c in CLASSES] == pytest.approx(values)
    assert json.loads(json.dumps(found, allow_nan=False)) == found


def test_a_label_that_the_model_never_saw_is_a_mistake():
    found = classification_metrics(
        ["a", "b", "new"], ["a", "b", "a"], ["b", "a", "unused"], probabilities=np.eye(3)[[1, 0, 1]]
    )
    assert found["accuracy"] == pytest.approx(2 / 3)
    assert found["macro_f1"] == pytest.approx((2 / 3 + 1 + 0) / 3)
    assert found["brier"] == pytest.approx(2 / 3)
    assert found["confusion"]["labels"] == ["b", "a", "unused", "new"]
    assert found["per_class"]["new"]["recall"] == 0
    assert found["per_class"]["unused"]["recall_interval"] is None
    json.dumps(found, allow_nan=False)


def test_intervals_count_groups_and_not_their_copies(rng):
    truth = rng.choice(CLASSES, 400)
    predicted = noisy(rng, truth, 0.6)
    single = classification_metrics(truth, predicted, CLASSES)
    error = np.sqrt(single["accuracy"] * (1 - single["accuracy"]) / 400)
    expected = single["accuracy"] + 1.96 * error * np.array([-1, 1])
    assert single["intervals"]["accuracy"] == pytest.approx(expected, abs=0.006)
    copies = np.repeat(np.arange(400), 10)
    grouped = classification_metrics(truth[copies], predicted[copies], CLASSES, groups=copies)
    assert grouped["intervals"]["accuracy"] == pytest.approx(expected, abs=0.006)
    alone = classification_metrics(truth, predicted, CLASSES, groups=np.zeros(400))
    assert alone["intervals"]["mcc"] is None


def test_reliability_bins():
    probabilities = [[0.95, 0.05]] * 4 + [[0.35, 0.65]] * 2 + [[1, 0]] * 2
    truth = [0, 0, 0, 1, 1, 0, 0, 0]
    found = classification_metrics(truth, truth, [0, 1], probabilities=probabilities)
    assert [(b["low"], b["count"]) for b in found["reliability"]] == [(0.6, 2), (0.9, 6)]
    assert found["calibration_error"] == pytest.approx((abs(1.3 - 1) + abs(5.8 - 5)) / 8)


def test_paired_test_equals_mcnemar_on_single_images_and_ignores_copies(rng):
    truth = rng.choice(CLASSES, 200)
    first, second = noisy(rng, truth, 0.65), noisy(rng, truth, 0.6)
    wins = int(((first == truth) & (second != truth)).sum())
    losses = int(((first != truth) & (second == truth)).sum())
    for rows in (np.arange(200), np.repeat(np.arange(200), 10)):
        found = paired_test(truth[rows], first[rows], second[rows], metric="accuracy", groups=rows)
        assert found["difference"] == pytest.approx((wins - losses) / 200)
        assert found["p_value"] == pytest.approx(binomtest(wins, wins + losses).pvalue, abs=0.04)
        assert found["interval"][0] < found["difference"] < found["interval"][1]
    assert paired_test(truth, first, first)["p_value"] == 1
    assert paired_test(truth, truth, first)["p_value"] < 0.001


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: classification_metrics([], [], [0, 1]), "non-empty"),
        (lambda: classification_metrics([0, 1], [0], [0, 1]), "equally long"),
        (lambda: classification_metrics([0], [0], [0, 1], probabilities=[[1]]), "shape"),
        (lambda: paired_test([0], [0], [0], metric="auc"), "choose from"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("copies", [1, 5])
def test_answers_that_are_all_right_or_all_wrong_leave_room_for_doubt(copies):
    truth, groups = np.repeat(["a", "b"], 10 * copies), np.repeat(np.arange(20), copies)
    for answers, share in ((truth, 1), (truth[::-1], 0)):
        found = classification_metrics(truth, answers, ["a", "b"], groups=groups)
        of_class, of_all = (binomtest(share * n, n).proportion_ci() for n in (10, 20))
        assert found["per_class"]["a"]["recall_interval"] == pytest.approx(list(of_class))
        assert found["intervals"]["accuracy"] == pytest.approx(list(of_all))
        assert found["intervals"]["macro_f1"] == pytest.approx(list(of_all))
        assert found["intervals"]["mcc"] == pytest.approx(2 * np.array(of_all) - 1)
