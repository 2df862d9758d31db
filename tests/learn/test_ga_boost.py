import random
import subprocess
import sys

import numpy as np
import pytest
from deap import tools
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import f1_score, make_scorer, matthews_corrcoef, recall_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

from gi_features import GABoostClassifier, HeterogeneousVotingClassifier
from gi_features.errors import InputError
from gi_features.learn.decision import decide
from gi_features.learn.seeding import SeededDeap
from gi_features.learn.threshold_fitness import Goal, PopulationFitness

CLASSES = np.array(["normal", "polyp", "ulcer"])


class Echo(ClassifierMixin, BaseEstimator):
    """Its input is its probabilities."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return X


def posteriors(rng, n_rows, priors=(0.8, 0.12, 0.08)):
    """Give exact class probabilities for overlapping classes, and the labels."""
    codes = rng.choice(3, n_rows, p=priors)
    return softmax(
        np.eye(3)[codes] + rng.normal(size=(n_rows, 3)) + np.log(priors), axis=1
    ), CLASSES[codes]


def macro_f1(truth, predicted):
    return f1_score(truth, predicted, average="macro")


def naive_decision(row, thresholds):
    reached = [k for k in range(len(row)) if row[k] >= thresholds[k]]
    return max(reached or range(len(row)), key=lambda k: row[k])


@pytest.mark.parametrize(
    ("score", "reference"), [("macro_f1", macro_f1), ("mcc", matthews_corrcoef)]
)
def test_the_rule_and_the_kernel_equal_a_naive_loop_ties_included(rng, score, reference):
    probabilities, codes = rng.multinomial(10, [0.25] * 4, 200) / 10, rng.integers(0, 4, 200)
    population = rng.integers(0, 7, (12, 4)) / 10
    goal = Goal(np.arange(4), score, np.zeros(4), np.ones(4, bool), smoothing=0)
    _, scores = PopulationFitness(goal, probabilities, codes)(population)
    for thresholds, found in zip(population, scores, strict=True):
        expected = [naive_decision(row, thresholds) for row in probabilities]
        assert decide(probabilities, thresholds).tolist() == expected
        assert found == pytest.approx(reference(codes, expected))


def test_the_rule_loads_no_heavy_library():
    code = "import sys, gi_features.learn.decision; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "deap", "numba"} & set(loaded)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"smoothing": 0},
        {"operators": "published"},
        {"scoring": macro_f1, "population_size": 8, "generations": 6, "cv": 2},
        {"scoring": make_scorer(macro_f1), "population_size": 8, "generations": 6, "cv": 2},
    ],
)
def test_thresholds_beat_argmax_on_new_rows(rng, settings):
    model = GABoostClassifier(Echo(), **settings).fit(*posteriors(rng, 1500))
    X, y = posteriors(rng, 5000)
    score = macro_f1(y, model.predict(X))
    assert score > macro_f1(y, CLASSES[X.argmax(axis=1)]) + 0.02
    assert model.held_out_score_ == pytest.approx(score, abs=0.06)
    assert model.predict_proba(X) is X


def test_a_model_that_favours_one_class_is_corrected(rng):
    X, y = posteriors(rng, 6000, [1 / 3] * 3)
    biased = softmax(np.log(X) + np.array([2, 0, 0]), axis=1)
    model = GABoostClassifier(Echo(), scoring="accuracy").fit(biased[:1000], y[:1000])
    assert model.score(biased[1000:], y[1000:]) > (CLASSES[X.argmax(axis=1)] == y).mean() - 0.03
    assert model.held_out_score_ > model.argmax_score_ + 0.08


def test_argmax_stays_where_nothing_beats_it():
    y = np.repeat(CLASSES, 20)
    model = GABoostClassifier(Echo()).fit(np.repeat(np.eye(3) * 0.97 + 0.01, 20, axis=0), y)
    assert model.thresholds_.tolist() == [1 / 3] * 3


def test_published_thresholds_are_tenths(rng):
    model = GABoostClassifier(Echo(), operators="published").fit(*posteriors(rng, 300))
    assert set(model.thresholds_) <= {step / 10 for step in range(10)}


def test_a_recall_floor_holds_on_new_rows_without_flagging_everything(rng):
    model = GABoostClassifier(Echo(), min_recall={"polyp": 0.9}).fit(*posteriors(rng, 3000))
    X, y = posteriors(rng, 20000)
    predicted = model.predict(X)
    recall = recall_score(y == "polyp", predicted == "polyp")
    assert 0.89 < recall < 0.96
    assert model.held_out_recall_["polyp"] == pytest.approx(recall, abs=0.04)
    assert (predicted[y == "normal"] == "normal").mean() > 0.25


def test_floors_that_cannot_all_hold_give_a_warning(rng):
    with pytest.warns(UserWarning, match="no thresholds were found"):
        GABoostClassifier(Echo(), min_recall={"polyp": 0.99, "ulcer": 0.99}).fit(
            *posteriors(rng, 500)
        )


@pytest.mark.parametrize("seed", range(3))
def test_a_class_of_three_keeps_the_neutral_threshold(rng, seed):
    X, y = posteriors(rng, 400, [0.8, 0.2 - 1e-9, 1e-9])
    y[:3] = "ulcer"
    model = GABoostClassifier(Echo(), random_state=seed).fit(X, y)
    assert model.thresholds_[2] == 1 / 3
    assert "ulcer" not in model.predict(X)


def test_any_input_that_the_estimator_takes_is_accepted():
    texts, y = ["red spot", "pale wall"] * 3, ["blood", "normal"] * 3
    model = GABoostClassifier(make_pipeline(CountVectorizer(), MultinomialNB())).fit(texts, y)
    assert model.predict(["red", "wall"]).tolist() == ["blood", "normal"]


def test_a_frozen_vote_is_tuned_on_the_new_rows(rng):
    vote = HeterogeneousVotingClassifier([Echo()]).fit(*posteriors(rng, 200))
    X, y = posteriors(rng, 200)
    model = GABoostClassifier(FrozenEstimator(vote), generations=1).fit(X, y)
    np.testing.assert_allclose(model.oof_proba_, vote.predict_proba(X))


def test_xgboost_gives_string_labels_back():
    y = np.repeat(CLASSES, [20, 1, 20])
    model = GABoostClassifier(XGBClassifier(n_estimators=5, n_jobs=1)).fit(
        np.arange(41.0)[:, None], y
    )
    assert model.predict([[0], [40]]).tolist() == ["normal", "ulcer"]


def test_seeded_deap_draws_what_deap_would():
    population = [type("Individual", (), {"fitness": k})() for k in range(20)]
    state = random.getstate()
    chosen = SeededDeap(3).selTournament(population, 10, 2)
    assert random.getstate() == state
    random.seed(3)
    expected = tools.selTournament(population, 10, 2)
    random.setstate(state)
    assert chosen == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scoring": "best"}, "macro_f1"),
        ({"scoring": "neg_log_loss"}, "more than predicted labels"),
        ({"min_recall": {"polyps": 0.9}}, "the classes are"),
        ({"min_recall": {"polyp": 95}}, "from 0 to 1"),
        ({"min_recall": 0.95}, "must be a dict"),
        ({"min_recall": {"ulcer": 0.9}}, "two groups"),
        ({"operators": "fancy"}, "'published'"),
        ({"population_size": 1}, "at least 3"),
        ({"estimator": LinearSVC()}, "no predict_proba"),
    ],
)
def test_bad_settings_are_refused(rng, settings, message):
    X, y = rng.dirichlet([1, 1, 1], 41), np.repeat(CLASSES, [20, 20, 1])
    with pytest.raises(InputError, match=message):
        GABoostClassifier(**{"estimator": MultinomialNB()} | settings).fit(X, y)


def test_small_classes_do_not_stand_in_the_way_of_a_floor():
    y = np.repeat(CLASSES, 6)
    probabilities = np.repeat(0.1 + 0.7 * np.eye(3), 6, axis=0)
    probabilities[6:9] = 0.55, 0.4, 0.05  # half the polyps look normal
    model = GABoostClassifier(Echo(), min_recall={"polyp": 0.95}).fit(probabilities, y)
    assert model.predict(probabilities).tolist() == y.tolist()


def test_one_row_of_each_class_is_enough():
    model = GABoostClassifier(MultinomialNB()).fit(np.eye(3), CLASSES)
    assert model.predict(np.eye(3)).tolist() == CLASSES.tolist()
