import itertools
import random
import warnings
from typing import ClassVar

import numpy as np
import pytest
import sklearn
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.tree import ExtraTreeClassifier
from sklearn.utils.estimator_checks import check_estimator
from xgboost import XGBClassifier

import gi_features as gi
from gi_features.learn import subset_scores
from gi_features.learn.subset_scores import FoldScorer, forward_order, tame
from gi_features.validation.splits import grouped_folds
from tests.model.tables import make_table

COSTS = {"a": 3.0, "b": 2.0, "c": 0.5}


def quick(*args, **settings):
    return gi.GAFeatureSelector(*args, **{"population_size": 6, "generations": 4} | settings)


class Recorder(RidgeClassifier):
    fits: ClassVar[list] = []

    def fit(self, X, y, groups=None):
        self.fits.append((X.copy(), groups))
        return super().fit(X, y)


@pytest.fixture
def fits():
    Recorder.fits.clear()
    return Recorder.fits


def test_estimator_checks():
    check_estimator(quick(generations=1))


def test_informative_columns_are_found_among_noise(rng):
    table, labels = make_table(400, 4)
    values = np.hstack([rng.random((400, 200)), table.iloc[:, :8]])
    chosen = gi.GAFeatureSelector(max_features=6).fit(values, labels).get_support(indices=True)
    assert (chosen >= 200).sum() >= 5


def test_evolution_improves_on_its_first_generation(rng):
    # The score rewards columns that forward selection has no reason to prefer.
    values = rng.random((30, 40)) + np.arange(40)
    selector = gi.GAFeatureSelector(
        RidgeClassifier(), scoring=lambda model, X, y: X[0].astype(int).sum(), max_features=3, cv=2
    ).fit(values, np.arange(30) % 2)
    assert selector.history_[0]["best_score"] < selector.best_score_
    assert selector.best_score_ >= 108  # of 114


@pytest.mark.parametrize("genes", ["columns", "descriptors"])
@pytest.mark.parametrize("seed", range(4))
def test_no_subset_ever_breaks_a_limit(genes, seed):
    table, labels = make_table(90, 3, seed)
    limit, budget = 4 + 2 * seed, 2 + seed / 2
    selector = quick(genes=genes, max_features=limit, costs=COSTS, max_cost=budget)
    selector.set_params(random_state=seed).fit(table, labels)
    for point in selector.pareto_front_:
        names = {name.partition("__")[0] for name in table.columns[point["support"]]}
        assert 1 <= point["support"].sum() <= limit
        assert point["cost"] == sum(COSTS[name] for name in names) <= budget
        assert genes == "columns" or point["support"].sum() == 4 * len(names)
    assert selector.cost_ == selector.pareto_front_[-1]["cost"]


def test_the_front_is_that_of_an_exhaustive_search():
    table, labels = make_table(150, 4)
    asked = []

    def joint_cost(names):
        asked.append(names)
        return sum(COSTS[name] for name in names) - ({"a", "b"} <= set(names))

    folds = grouped_folds(labels, None, 3)
    selector = gi.GAFeatureSelector(
        RidgeClassifier(), genes="descriptors", costs=joint_cost, scoring="accuracy", cv=folds
    ).fit(table, labels)
    assert len(asked) == len(set(asked))
    points = []
    for names in (c for size in (1, 2, 3) for c in itertools.combinations("abc", size)):
        part = table.loc[:, table.columns.str[0].isin(names)]
        scores = cross_val_score(RidgeClassifier(), part, labels, cv=folds)
        points.append((joint_cost(names), scores.mean(), names))
    front = [p for p in sorted(points) if not any(q[0] <= p[0] and q[1] > p[1] for q in points)]
    assert [point["descriptors"] for point in selector.pareto_front_] == [p[2] for p in front]
    assert selector.best_score_ == pytest.approx(front[-1][1])
    assert len(selector.plot_history().axes[1].lines[0].get_xdata()) == len(front)


def test_nothing_is_fitted_twice_and_the_search_stops_early(fits):
    selector = quick(Recorder(), generations=200, patience=2).fit(*make_table(60, 3))
    assert len({X.tobytes() for X, _ in fits}) == len(fits) == selector.history_[-1]["fits"]
    assert len(fits) < 3 * selector.history_[-1]["subsets"]  # some children dropped out
    best = [row["best_score"] for row in selector.history_]
    assert best == sorted(best) and len(best) < 50 and best[-1] - best[-3] <= 2 * selector.tol
    assert list(selector.plot_history().axes[0].lines[0].get_ydata()) == best


def test_groups_reach_the_folds_and_the_estimator_through_a_pipeline(fits):
    table, labels = make_table(60, 2)
    with sklearn.config_context(enable_metadata_routing=True):
        model = make_pipeline(quick(Recorder()), RidgeClassifier())
        model.fit(table, labels, groups=np.arange(60) // 5)
    assert fits
    assert all(set(np.unique(groups, return_counts=True)[1]) == {5} for _, groups in fits)


@pytest.mark.parametrize("estimator", [None, ExtraTreeClassifier()])
def test_workers_change_nothing_and_global_generators_are_untouched(estimator):
    table, labels = make_table(90, 3)
    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    filters = list(warnings.filters)
    one, two = (quick(estimator, n_jobs=n_jobs).fit(table, labels) for n_jobs in (1, 2))
    assert warnings.filters == filters
    assert one.history_ == two.history_
    np.testing.assert_array_equal(one.support_, two.support_)
    assert before == (random.getstate(), np.random.get_state()[1].tolist())  # noqa: NPY002


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [None, XGBClassifier(n_estimators=2, n_jobs=1), RidgeClassifier(class_weight={"polyp": 2})],
)
def test_scorers_see_string_labels_even_with_a_class_of_one(estimator):
    table, codes = make_table(60, 2)
    labels = np.array(["normal", "polyp"])[codes]
    labels[0] = "odd"
    scoring = make_scorer(recall_score, labels=["polyp"], average="macro")
    assert quick(estimator, scoring=scoring, generations=0).fit(table, labels).best_score_ > 0.7


@pytest.mark.parametrize(("n_columns", "limit"), [(12, 3000), (12, 5), (50, 5)])
def test_the_quick_discriminants_equal_the_textbooks(n_columns, limit, rng, monkeypatch):
    monkeypatch.setattr(subset_scores, "_MOST_COLUMNS_FOR_COVARIANCE", limit)
    codes, chosen = rng.integers(3, size=60), np.arange(1, n_columns)
    X = tame(rng.normal(size=(60, n_columns)) + codes[:, None] / 2)
    train, test = X[:30, chosen].astype(float), X[30:, chosen]
    means = np.array([train[codes[:30] == k].mean(axis=0) for k in range(3)])
    inverse = np.linalg.inv(
        np.cov((train - means[codes[:30]]).T, ddof=0) + 0.1 * np.eye(len(chosen))
    )
    distances = np.array([[(x - mean) @ inverse @ (x - mean) for mean in means] for x in test])
    expected = np.bincount(codes[:30]) * np.exp((distances.min(1, keepdims=True) - distances) / 2)

    def error(model, X, y):
        return np.abs(model.predict_proba(X) - expected / expected.sum(1, keepdims=True)).max()

    fold = np.arange(30), np.arange(30, 60)
    assert FoldScorer(None, error, X, np.arange(3), codes, None, fold)(chosen) < 1e-4


def test_forward_order_equals_refitting_for_every_candidate(rng):
    codes = rng.integers(3, size=80)
    X = tame(rng.normal(size=(80, 10)) @ rng.normal(size=(10, 10)) + codes[:, None])
    targets = np.eye(3)[codes] / np.sqrt(np.bincount(codes))

    def loss(columns):
        model = Ridge(alpha=8).fit(X[:, columns], targets)
        return ((model.predict(X[:, columns]) - targets) ** 2).sum() + 8 * (model.coef_**2).sum()

    order = []
    for _ in range(5):
        order.append(min(set(range(10)) - set(order), key=lambda k: loss([*order, k])))
    assert forward_order(X, codes, 5).tolist() == order


def test_a_saved_model_needs_only_the_selected_columns(tmp_path):
    table, labels = make_table(90, 3)
    model = make_pipeline(quick(genes="descriptors", max_features=4), gi.NetworkClassifier())
    gi.save_model(model.fit(table, labels), tmp_path / "model.gi")
    assert gi.load_model(tmp_path / "model.gi").columns == list(model[0].get_feature_names_out())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"genes": "rows"}, "genes must be"),
        ({"max_features": 0}, "max_features must be"),
        ({"genes": "descriptors", "max_features": 3}, "smallest descriptor has 4"),
        ({"max_cost": 1}, "max_cost needs costs"),
        ({"costs": COSTS, "max_cost": 0.1}, "cheapest descriptor costs 0.5"),
        ({"costs": {"a": 1}}, "lacks the descriptor b"),
        ({"costs": lambda names: np.nan}, "the cost of a must be"),
        ({"scoring": "best"}, "scoring must be"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(gi.InputError, match=message):
        quick(**settings).fit(*make_table(30, 2))


def test_descriptor_genes_need_column_names():
    table, labels = make_table(30, 2)
    with pytest.raises(gi.InputError, match="set_output"):
        quick(genes="descriptors").fit(table.to_numpy(), labels)
