"""What the vote and GA-Boost both promise."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sklearn
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import matthews_corrcoef
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from gi_features import GABoostClassifier, HeterogeneousVotingClassifier
from gi_features.learn.svm import LeastSquaresSVM
from tests.validation.spies import Spy, assert_groups_arrived, spied_data


@parametrize_with_checks(
    [
        LeastSquaresSVM(),
        HeterogeneousVotingClassifier(["logistic_regression", "svm"], cv=2),
        GABoostClassifier(LogisticRegression(), generations=2, cv=2),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def boosted_vote(seed, n_jobs=None):
    members = ["svm", ExtraTreesClassifier(5)]
    vote = HeterogeneousVotingClassifier(
        members, resample=1.1, cv=3, n_jobs=n_jobs, random_state=None
    )
    return GABoostClassifier(vote, generations=5, random_state=seed)


def test_a_seed_fixes_the_result_for_any_workers_and_spares_the_global_generators():
    X, y = make_classification(150, n_informative=4, n_classes=3, flip_y=0.3, random_state=0)

    def outcome(seed, n_jobs=None):
        model = boosted_vote(seed, n_jobs).fit(X, y)
        return model.thresholds_.tolist(), model.predict_proba(X).tolist()

    def global_states():
        return random.getstate(), repr(np.random.get_state()[1:])  # noqa: NPY002

    before = global_states()
    with ThreadPoolExecutor(4) as pool:
        *same, other, _ = pool.map(outcome, [0, 0, 1, None], [1, 2, 1, 1])
    assert same[0] == same[1] == outcome(0)
    assert other != same[0]
    assert global_states() == before


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_members_and_the_folds_are_fitted_only_once(routing):
    member = make_pipeline(FunctionTransformer(), Spy())
    with sklearn.config_context(enable_metadata_routing=routing):
        GABoostClassifier(HeterogeneousVotingClassifier([member], cv=3)).fit(*spied_data())
        assert_groups_arrived(3 + 1)
        GABoostClassifier(member, cv=4).fit(*spied_data())
        assert_groups_arrived(4 + 1)


@pytest.mark.parametrize("boost", [False, True])
def test_groups_are_requested_by_default_inside_searches(boost):
    vote = HeterogeneousVotingClassifier([Spy()], cv=2)
    model = make_pipeline(
        FunctionTransformer(), GABoostClassifier(vote, generations=1) if boost else vote
    )
    with sklearn.config_context(enable_metadata_routing=True):
        X, y, groups = spied_data()
        cross_val_score(
            model, X, y, cv=GroupKFold(2), params={"groups": groups}, error_score="raise"
        )
        GridSearchCV(model, {}, cv=GroupKFold(2), error_score="raise").fit(X, y, groups=groups)
    assert_groups_arrived(3 * (2 + 3))


def test_shuffled_labels_score_at_chance_even_with_copies(rng):
    groups = np.repeat(np.arange(150), 3)
    X, y = rng.normal(size=(150, 10))[groups], rng.integers(0, 3, 150)[groups]
    model = boosted_vote(0).fit(X, y, groups)
    assert abs(matthews_corrcoef(y, model.oof_proba_.argmax(axis=1))) < 0.15
    assert model.held_out_score_ < 0.45
    assert model.predict_proba(rng.normal(size=(100, 10))).max() < 0.5
    assert boosted_vote(0).fit(X, y).held_out_score_ > 0.7  # what the groups guard against


def test_string_labels_and_a_lone_image_pass_through_the_default_members(rng):
    y = np.repeat(["cecum", "lone", "polyp", "trio"], [30, 1, 30, 3])
    X = rng.normal(size=(len(y), 4)) + 6 * (y[:, None] == np.unique(y))
    model = GABoostClassifier(cv=3).fit(X, y)
    common = np.isin(y, ["cecum", "polyp"])
    assert model.classes_.tolist() == ["cecum", "lone", "polyp", "trio"]
    assert model.predict(X)[common].tolist() == y[common].tolist()
    for scores in model.estimator_.member_oof_proba_:
        assert model.classes_[scores.argmax(axis=1)][common].tolist() == y[common].tolist()
