import warnings

import numpy as np
import pytest
import sklearn
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from xgboost import XGBClassifier

from gi_features.errors import InputError
from gi_features.validation.jobs import run_jobs
from gi_features.validation.out_of_fold import inner_folds, learnable_rows, out_of_fold_proba
from gi_features.validation.routing import fit_clone
from tests.validation.spies import Spy, assert_groups_arrived, spied_data


def test_equals_cross_val_predict_with_class_weights_by_label(rng):
    X, y = rng.normal(size=(60, 3)), rng.choice(["x", "y", "z"], 60)
    folds, model = inner_folds(3, y, None, 0), LogisticRegression(class_weight={"y": 5})
    by_number = LogisticRegression(class_weight={1: 5})
    expected = cross_val_predict(by_number, X, y, cv=folds, method="predict_proba")
    np.testing.assert_allclose(out_of_fold_proba(model, X, y, folds, n_jobs=2), expected)


@pytest.mark.parametrize(("cv", "rows", "folds"), [(None, 4999, 5), (None, 5000, 3), (5, 5000, 5)])
def test_a_large_table_gets_fewer_folds_unless_they_are_given(cv, rows, folds):
    assert len(inner_folds(cv, np.arange(rows) % 2, None, 0)) == folds


def test_columns_follow_the_classes_when_xgboost_misses_one():
    y = np.repeat(["a", "lone", "z"], [30, 1, 30])
    folds = inner_folds(3, y, None, 0)
    found = out_of_fold_proba(
        XGBClassifier(n_estimators=5, n_jobs=1), (y == "z")[:, None] * 1.0, y, folds
    )
    assert found.argmax(axis=1).tolist() == [0] * 31 + [2] * 30
    assert found[30, 1] == 0
    assert np.flatnonzero(~learnable_rows(y, folds)).tolist() == [30]


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    ("model", "n_fits"),
    [
        (Spy(), 1),
        (make_pipeline(FunctionTransformer(), make_pipeline(Spy())), 1),
        (GridSearchCV(Spy(), {}, cv=GroupKFold(2), error_score="raise"), 3),
        (AdaBoostClassifier(n_estimators=1), 0),
        (make_pipeline(LogisticRegression()), 0),
    ],
)
def test_groups_reach_whatever_takes_them(model, n_fits, routing):
    with sklearn.config_context(enable_metadata_routing=routing):
        fit_clone(model, *spied_data())
    assert_groups_arrived(n_fits)


def test_jobs_see_the_callers_settings_and_leave_the_warning_filters_alone():
    filters = list(warnings.filters)

    def job():
        warnings.filterwarnings("ignore", "left behind")
        return sklearn.get_config()["transform_output"]

    with sklearn.config_context(transform_output="pandas"):
        assert run_jobs([job] * 4, n_jobs=2) == ["pandas"] * 4
    assert warnings.filters == filters


def test_a_cv_setting_must_test_each_row_once_and_keep_groups_whole():
    _, y, groups = spied_data()
    assert len(inner_folds(GroupKFold(4), y, groups, 0)) == 4
    assert len(inner_folds(50, y, groups, 0)) == 20
    with pytest.raises(InputError, match="both sides"):
        inner_folds(KFold(3, shuffle=True, random_state=0), y, groups, 0)
    with pytest.raises(InputError, match="exactly once"):
        inner_folds(ShuffleSplit(2, random_state=0), y, None, 0)
