"""Each kind of estimator gives the same answers once saved."""

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, linear_model, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import gi_features as gi
from gi_features.model.export.dispatch import PROBABILITIES
from tests.model.tables import make_table

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def scaled(*steps):
    return make_pipeline(StandardScaler(), *steps)


def linear():
    return scaled(LogisticRegression())


def forest(**settings):
    return ensemble.ExtraTreesClassifier(8, random_state=0, **settings)


def boosted(**settings):
    return XGBClassifier(n_estimators=8, n_jobs=1, **settings)


def calibrated(estimator, method="sigmoid"):
    return scaled(CalibratedClassifierCV(estimator, method=method, cv=2))


MODELS = {
    "logistic": linear,
    "sgd": lambda: scaled(linear_model.SGDClassifier("log_loss", alpha=0.1, random_state=0)),
    "lda": LinearDiscriminantAnalysis,
    "mlp": lambda: scaled(MLPClassifier((8, 4), max_iter=20, random_state=0)),
    "tree": lambda: scaled(DecisionTreeClassifier(random_state=0)),
    "one leaf": lambda: DecisionTreeClassifier(min_samples_split=10_000),
    "extra trees": forest,
    "mixed leaves": lambda: ensemble.RandomForestClassifier(8, max_depth=3, random_state=0),
    "gradient boosting": lambda: ensemble.GradientBoostingClassifier(n_estimators=4),
    "histogram boosting": lambda: scaled(ensemble.HistGradientBoostingClassifier(max_iter=4)),
    "xgboost": boosted,
    "standard xgboost": lambda: scaled(boosted()),
    "min-max xgboost": lambda: make_pipeline(MinMaxScaler(clip=True), boosted()),
    "robust xgboost": lambda: make_pipeline(preprocessing.RobustScaler(), boosted()),
    "max-abs xgboost": lambda: make_pipeline(preprocessing.MaxAbsScaler(), boosted()),
    "root xgboost": lambda: make_pipeline(FunctionTransformer(np.sqrt), scaled(boosted())),
    "root beside a scaler": lambda: make_pipeline(
        make_union(FunctionTransformer(np.sqrt), StandardScaler()), linear()
    ),
    "hard-margin svm": lambda: calibrated(SVC(C=1e5, gamma=1e-3), "temperature"),
    "log": lambda: make_pipeline(FunctionTransformer(np.log1p), "passthrough", linear()),
    "quantiles": lambda: make_pipeline(preprocessing.QuantileTransformer(n_quantiles=50), linear()),
    "normal quantiles": lambda: make_pipeline(
        preprocessing.QuantileTransformer(n_quantiles=150, output_distribution="normal"), linear()
    ),
    "power": lambda: scaled(preprocessing.PowerTransformer(), linear()),
    "selectors": lambda: make_pipeline(
        SimpleImputer(), VarianceThreshold(), MinMaxScaler(), SelectKBest(k=5), forest()
    ),
    "pca": lambda: scaled(PCA(4, whiten=True), LogisticRegression()),
    "union": lambda: scaled(make_union(PCA(2), SelectKBest(k=3)), LogisticRegression()),
    "by column": lambda: make_pipeline(
        ColumnTransformer([("a", MinMaxScaler(), ["b__1", "a__0"])], remainder="passthrough"),
        forest(),
    ),
    "search": lambda: GridSearchCV(linear(), {"logisticregression__alpha": [0.1, 1]}, cv=2),
    "sigmoid svm": lambda: calibrated(SVC()),
    "narrow svm": lambda: calibrated(SVC(gamma=2), "temperature"),
    "polynomial svm": lambda: calibrated(SVC(kernel="poly", coef0=1), "temperature"),
    "isotonic": lambda: calibrated(LinearSVC(), "isotonic"),
    "calibrated forest": lambda: calibrated(forest(), "temperature"),
    "soft vote": lambda: ensemble.VotingClassifier(
        [("a", linear()), ("b", "drop"), ("c", forest())], voting="soft", weights=[1, 5, 2]
    ),
    "hard vote": lambda: ensemble.VotingClassifier(
        [("a", linear()), ("b", scaled(SVC())), ("c", forest())]
    ),
    "stack": lambda: ensemble.StackingClassifier([("a", scaled(SVC())), ("b", forest())], cv=2),
    "bag": lambda: ensemble.BaggingClassifier(n_estimators=3, max_features=0.5, random_state=0),
    "one versus rest": lambda: OneVsRestClassifier(linear()),
    "our vote": lambda: gi.HeterogeneousVotingClassifier(
        ["logistic_regression", "svm", boosted()], cv=2
    ),
    "our hard vote on each set": lambda: gi.HeterogeneousVotingClassifier(
        [forest(), scaled(SVC())], feature_sets="each", voting="hard", cv=2
    ),
    "thresholds": lambda: scaled(gi.GABoostClassifier(LogisticRegression(), cv=2)),
    "treenet": lambda: gi.TreeNetClassifier(n_estimators=4, max_layers=3, tol=-1, cv=2),
    "network": lambda: gi.NetworkClassifier(max_epochs=3),
    "skl2onnx bayes": GaussianNB,
    "skl2onnx neighbours": lambda: scaled(KNeighborsClassifier(3)),
    "skl2onnx transformers": lambda: make_pipeline(
        StandardScaler(), preprocessing.Normalizer(), TruncatedSVD(4, random_state=0), linear()
    ),
}


def assert_same_answers(model, table, path, dtypes=(np.float64, np.float32)):
    gi.save_model(model, path)
    saved = gi.load_model(path)
    for rows in map(table.astype, dtypes):
        if hasattr(model, "predict_proba"):
            expected = model.predict_proba(rows)
            np.testing.assert_allclose(saved.predict_proba(rows), expected, atol=2e-5)
        np.testing.assert_array_equal(saved.predict(rows), model.predict(rows))
    return saved


@pytest.mark.parametrize(("n_classes", "dtype"), [(2, np.float32), (4, np.float64)])
@pytest.mark.parametrize("name", MODELS)
def test_saved_model_answers_as_the_estimator(name, n_classes, dtype, tmp_path):
    table, labels = make_table(300, n_classes)
    model = MODELS[name]().fit(table[:150].astype(dtype), labels[:150])
    assert_same_answers(model, table, tmp_path / "model.gi")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "transformer",
    [
        make_pipeline(FunctionTransformer(np.log1p), StandardScaler()),
        scaled(FunctionTransformer(np.arcsinh)),
        preprocessing.PowerTransformer(),
        preprocessing.QuantileTransformer(n_quantiles=64),
        preprocessing.QuantileTransformer(n_quantiles=64, output_distribution="normal"),
    ],
)
def test_recurring_values_stay_on_their_side_after_inexact_functions(transformer, dtype, tmp_path):
    table, labels = make_table(300, 4)
    model = make_pipeline(transformer, boosted()).fit(table[:150].astype(dtype), labels[:150])
    assert_same_answers(model, table, tmp_path / "model.gi", [dtype])


def test_xgboost_keeps_only_the_rounds_before_its_early_stop(tmp_path):
    table, labels = make_table(200, 3)
    model = boosted(learning_rate=1, early_stopping_rounds=2).set_params(n_estimators=50)
    model.fit(table[:100], labels[:100], eval_set=[(table[100:], labels[100:])], verbose=False)
    assert model.best_iteration + 1 < model.get_booster().num_boosted_rounds()
    assert_same_answers(model, table, tmp_path / "model.gi")


def test_a_value_between_two_float32_neighbours_splits_them(tmp_path):
    values = np.float32(1000) + np.arange(8, dtype=np.float32) * np.spacing(np.float32(1000))
    table = pd.DataFrame({"a__0": values, "a__1": 0})
    model = DecisionTreeClassifier().fit(table, np.arange(8) % 2)
    assert model.get_n_leaves() == 8
    assert_same_answers(model, table, tmp_path / "model.gi")


class Contrary(LogisticRegression):
    def predict_proba(self, X):
        return super().predict_proba(X)[:, ::-1]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Contrary(), "Contrary cannot be saved"),
        (ensemble.VotingClassifier([("a", Contrary())], voting="soft"), "Contrary cannot"),
        (make_pipeline(FunctionTransformer(lambda x: x), linear()), "FunctionTransformer cannot"),
        (
            make_pipeline(
                FunctionTransformer(np.log1p),
                preprocessing.QuantileTransformer(n_quantiles=64),
                boosted(),
            ),
            "QuantileTransformer cannot be saved.*recurring",
        ),
        (SVC(), "SVC cannot be saved.*CalibratedClassifierCV"),
        (LinearSVC(), "LinearSVC cannot be saved.*CalibratedClassifierCV"),
        (linear_model.Ridge(), "Ridge cannot be saved.*classifier"),
        (StandardScaler(), "StandardScaler cannot be saved.*classifier"),
        (boosted(booster="gblinear"), "XGBClassifier cannot be saved"),
        (boosted(missing=0), "XGBClassifier cannot be saved"),
    ],
)
def test_what_cannot_be_saved_is_refused_by_name(model, message, tmp_path):
    model.fit(*make_table(100, 3))
    with pytest.raises(gi.InputError, match=message):
        gi.save_model(model, tmp_path / "model.gi")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("model", [linear(), forest(), GridSearchCV(forest(), {})])
def test_an_unfitted_model_is_refused(model, tmp_path):
    with pytest.raises(gi.InputError, match="not fitted"):
        gi.save_model(model, tmp_path / "model.gi")


def test_a_slightly_wrong_converter_is_noticed(monkeypatch, tmp_path):
    right = PROBABILITIES["sklearn.LogisticRegression"]

    def wrong(graph, model, columns):
        return graph.normalize(graph.op("Pow", right(graph, model, columns), 1.01))

    monkeypatch.setitem(PROBABILITIES, "sklearn.LogisticRegression", wrong)
    with pytest.raises(gi.InputError, match="other answers"):
        gi.save_model(linear().fit(*make_table(100, 3)), tmp_path / "model.gi")
