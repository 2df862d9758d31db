import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import VotingClassifier
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from gi_features import HeterogeneousVotingClassifier as Vote
from gi_features.errors import InputError
from gi_features.learn.members import MEMBERS, make_member
from tests.validation.spies import Spy, assert_groups_arrived, spied_data

X, Y = make_classification(600, 12, n_informative=4, n_redundant=8, n_classes=3, random_state=0)
PLAIN = [
    ("linear", LogisticRegression()),
    ("bayes", GaussianNB()),
    ("tree", DecisionTreeClassifier(random_state=0)),
]
TABLE = pd.DataFrame(X[:, :4], columns=["jcd__0", "lbp__r1__0", "jcd__1", "lbp__r1__1"])


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_an_uncalibrated_vote_equals_scikit_learns(voting):
    settings = {"voting": voting, "weights": [2, 3, 4]}
    ours = Vote(PLAIN, calibrate=False, cv=2, **settings).fit(X[:300], Y[:300])
    theirs = VotingClassifier(PLAIN, **settings).fit(X[:300], Y[:300])
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    if voting == "soft":
        np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))


def test_weights_come_from_unseen_rows():
    model = Vote(PLAIN).fit(X, Y)
    tree = PLAIN[2][1]
    right = sum((tree.fit(X[a], Y[a]).predict(X[b]) == Y[b]).sum() for a, b in model.folds_)
    assert model.member_scores_[2] == right / len(Y) < 0.9
    np.testing.assert_allclose(model.weights_, model.member_scores_ / model.member_scores_.sum())
    assert Vote([GaussianNB(), DummyClassifier()], weights="log_loss").fit(X, Y).weights_[0] > 0.8


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_calibration_brings_confidence_to_accuracy_on_new_rows(voting):
    members = [GaussianNB(), DecisionTreeClassifier()]
    raw, calibrated = (
        Vote(members, voting=voting, calibrate=calibrate)
        .fit(X[:300], Y[:300])
        .predict_proba(X[300:])
        for calibrate in (False, True)
    )
    assert log_loss(Y[300:], calibrated) < log_loss(Y[300:], raw)
    accuracy = (calibrated.argmax(axis=1) == Y[300:]).mean()
    assert calibrated.max(axis=1).mean() == pytest.approx(accuracy, abs=0.07)


@pytest.mark.parametrize(
    "sets",
    ["each", {"jcd": [0, 2], "lbp": "lbp"}, {"jcd": ["jcd__0", "jcd__1"], "lbp": range(1, 4, 2)}],
)
def test_each_member_is_fitted_on_each_feature_set(sets):
    members = {"bayes": GaussianNB(), "ridge": RidgeClassifier()}
    model = Vote(members, feature_sets=sets, weights=[1, 3], cv=2).fit(TABLE, Y)
    assert model.member_names_ == ["jcd/bayes", "jcd/ridge", "lbp/bayes", "lbp/ridge"]
    assert model.weights_.tolist() == [1 / 8, 3 / 8, 1 / 8, 3 / 8]
    np.testing.assert_allclose(
        model.estimators_[2].theta_, GaussianNB().fit(X[:, [1, 3]], Y).theta_
    )
    np.testing.assert_allclose(model.predict_proba(TABLE).sum(axis=1), 1)


def test_resampling_stays_inside_each_training_fold():
    model = Vote([Spy()], resample=1.1, cv=2).fit(*spied_data())
    assert_groups_arrived(3)
    sizes = [np.unique(y, return_counts=True)[1].tolist() for _, y, _ in Spy.fits]
    assert sizes == [[46, 46], [23, 23], [23, 23]]
    assert len(model.oof_proba_) == 60


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", MEMBERS)
def test_named_members_need_no_scaling_and_accept_constant_columns(name):
    wide = np.c_[X * np.logspace(-4, 4, 12), np.ones((len(X), 320))]
    model = make_member(name, wide.shape[1], 0).fit(wide[:300], Y[:300])
    assert model.score(wide[300:], Y[300:]) > 0.55


def test_xgboost_keeps_the_columns_that_the_f_test_prefers(rng):
    wide = rng.normal(size=(len(Y), 400))
    kept = make_member("xgboost", 400, 0)[0].fit(wide, Y).get_support(indices=True)
    assert set(kept) == set(np.argsort(f_classif(wide, Y)[0])[-320:])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"members": ["forest"]}, "'random_forest'"),
        ({"members": []}, "members must be a list"),
        ({"members": "svm"}, "members must be a list"),
        ({"members": [GaussianNB]}, "classifier object"),
        ({"voting": "loud"}, "'soft', 'hard'"),
        ({"weights": [1, 2]}, "3 numbers"),
        ({"weights": [1, -1, 1]}, "none negative"),
        ({"resample": 110}, "from 1 to 10"),
        ({"feature_sets": "each"}, "DataFrame"),
        ({"feature_sets": {"a": [12]}}, "lists 12"),
        ({"feature_sets": {"a": []}}, "empty"),
        ({"cv": 1}, "at least 2 folds"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Vote(**settings).fit(X, Y)


@pytest.mark.filterwarnings("error::UserWarning")
def test_many_tiny_classes_are_not_taken_for_a_regression(rng):
    y = np.array([f"class{row % 20}" for row in range(30)])
    model = Vote(["logistic_regression"]).fit(rng.random((30, 4)), y)
    assert len(model.classes_) == 20
