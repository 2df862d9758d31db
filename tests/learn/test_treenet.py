from typing import ClassVar

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

import gi_features as gi
from gi_features.learn.axes import DiscriminantAxes
from tests.model.tables import make_table


class Recorder(DecisionTreeClassifier):
    inputs: ClassVar[list] = []

    def fit(self, X, y, check_input=True):
        self.inputs.append(X)
        return super().fit(X, y, check_input=check_input)


def test_estimator_checks():
    check_estimator(gi.TreeNetClassifier(n_estimators=2, max_layers=2, cv=2))


def test_later_layers_get_probabilities_from_other_groups(rng):
    # Copies share a group and a random label, so any leak would make the probabilities right.
    groups = np.repeat(np.arange(100), 3)
    values, labels = rng.random((100, 5))[groups], rng.integers(2, size=100)[groups]
    Recorder.inputs.clear()
    model = gi.TreeNetClassifier([Recorder()], max_layers=3, tol=-np.inf).fit(
        values, labels, groups
    )
    full = [X for X in Recorder.inputs if len(X) == 300]
    assert [X.shape[1] for X in full] == [5, 7, 9]
    np.testing.assert_array_equal(full[2][:, 5:7], model.layers_[0].oof_proba_)
    assert np.mean(full[1][:, 5:].argmax(axis=1) == labels) < 0.65
    assert np.mean(model.oof_proba_.argmax(axis=1) == labels) < 0.65


def test_layers_are_added_while_they_help():
    table, labels = make_table(300, 4)
    shallow = [DecisionTreeClassifier(max_depth=2)]
    model = gi.TreeNetClassifier(shallow, max_layers=30, tol=0.01).fit(table, labels)
    gains = -np.diff(model.losses_)
    assert 1 < len(model.layers_) == len(model.losses_) - 1
    assert (gains[:-1] > 0.01).all() and gains[-1] <= 0.01


def test_workers_change_nothing_and_a_class_of_one_survives():
    table, codes = make_table(200, 3)
    labels = np.array(["a", "c", "d"])[codes]
    labels[0] = "b"
    one, two = (
        gi.TreeNetClassifier(n_estimators=5, max_layers=2, n_jobs=n).fit(table[:120], labels[:120])
        for n in (1, 2)
    )
    np.testing.assert_array_equal(one.predict_proba(table), two.predict_proba(table))
    assert one.classes_.tolist() == ["a", "b", "c", "d"]
    assert one.score(table[120:], labels[120:]) > 0.7


def test_the_first_axis_finds_a_difference_that_no_column_shows(rng):
    labels, shared = np.arange(400) % 2, rng.normal(size=(400, 1))
    values = np.hstack([shared + 0.5 * labels[:, None], shared, np.ones((400, 1))])
    first = DiscriminantAxes(random_state=0).fit_transform(values, labels)[:, 0]
    assert (
        abs(np.corrcoef(first, labels)[0, 1]) > 0.5 > abs(np.corrcoef(values[:, 0], labels)[0, 1])
    )


def test_bad_settings_are_refused():
    with pytest.raises(gi.InputError, match="max_layers"):
        gi.TreeNetClassifier(max_layers=0).fit(*make_table(30, 2))
