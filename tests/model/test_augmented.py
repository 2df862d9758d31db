import numpy as np
import pytest
from sklearn import clone, config_context
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold, cross_validate
from sklearn.pipeline import make_pipeline

from gi_features import FeatureExtractor, FieldOfView, InputError, load_model, save_model
from gi_features.model.augmented import AugmentedClassifier

LABELS = np.array(["red"] * 12 + ["blue"] * 4)
GROUPS = np.arange(16) // 2


class Recorder(DummyClassifier):
    def fit(self, X, y, groups=None):
        self.rows_, self.labels_, self.groups_ = X, y, groups
        return super().fit(X, y)


@pytest.fixture
def images(rng):
    colours = {"red": (190, 90, 70), "blue": (70, 120, 190)}
    return [(colours[c] + rng.integers(0, 30, (32, 32, 3))).astype(np.uint8) for c in LABELS]


def augmented(classifier, **extractor):
    pipeline = make_pipeline(FeatureExtractor("rgb_histogram", **extractor), classifier)
    return AugmentedClassifier(pipeline)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("groups", [None, GROUPS])
def test_copies_reach_the_classifier_in_their_originals_groups(images, routing, groups):
    with config_context(enable_metadata_routing=routing):
        model = augmented(Recorder()).fit(images, LABELS, groups=groups)
    seen = model.estimator_[-1]
    assert model.n_copies_ == 8
    assert len(np.unique(seen.rows_, axis=0)) == 24
    assert set(seen.groups_[16:]) == set(seen.groups_[12:16])
    assert len(model.predict(images)) == 16


def test_only_training_folds_are_augmented(images):
    with config_context(enable_metadata_routing=True):
        result = cross_validate(
            augmented(Recorder()),
            images,
            LABELS,
            cv=StratifiedGroupKFold(2),
            params={"groups": GROUPS},
            return_estimator=True,
            return_indices=True,
        )
    for model, test in zip(result["estimator"], result["indices"]["test"], strict=True):
        assert len(model.estimator_[-1].groups_) == 12
        assert not set(model.estimator_[-1].groups_) & set(GROUPS[test])


def test_the_field_is_found_before_a_copy_is_rotated(images, monkeypatch):
    seen = []
    monkeypatch.setattr(FeatureExtractor, "fit_transform", lambda _, X, y: seen.extend(X) or X)
    augmented(Recorder(), preprocess=[FieldOfView(crop=False)]).fit(images, LABELS)
    assert seen[-1].steps[:-1] == (FieldOfView(crop=False),)


def test_a_nested_search_must_keep_groups_whole(images):
    search = GridSearchCV(LogisticRegression(), {"alpha": [1, 0.1]}, cv=2)
    with pytest.raises(InputError, match="cv=StratifiedGroupKFold"):
        augmented(search).fit(images, LABELS)
    model = augmented(search.set_params(cv=StratifiedGroupKFold(2))).fit(images, LABELS)
    assert model.score(images, LABELS) == 1


def test_clones_cached_and_saved_models_agree(images, tmp_path):
    model = augmented(LogisticRegression(), cache=tmp_path / "cache").fit(images, LABELS)
    expected = model.predict_proba(images)
    np.testing.assert_array_equal(clone(model).fit(images, LABELS).predict_proba(images), expected)
    save_model(model, tmp_path / "model.gi")
    saved = load_model(tmp_path / "model.gi")
    np.testing.assert_allclose(saved.predict_proba(images), expected, atol=1e-5)
