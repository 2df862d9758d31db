import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

import gi_features as gi
from tests.video.scenes import COLORS, scene


@pytest.fixture(scope="package")
def model_file(tmp_path_factory):
    labels = [*COLORS] * 10
    images = [scene(label, 1000 + seed) for seed, label in enumerate(labels)]
    steps = [gi.FieldOfView(), gi.WorkingSize(64)]
    extractor = gi.FeatureExtractor(["color_moments", "hsv_histogram"], preprocess=steps)
    learner = gi.GABoostClassifier(make_pipeline(MaxAbsScaler(), LogisticRegression(alpha=0.1)))
    pipeline = make_pipeline(extractor, learner).fit(images, labels)
    means = extractor.transform(images).mean(axis=0)
    info = {"typical_values": dict(zip(extractor.plan_.columns, map(float, means), strict=True))}
    path = tmp_path_factory.mktemp("model") / "model.gi"
    gi.save_model(pipeline, path, info=info)
    return path


@pytest.fixture
def model(model_file):
    return gi.load_model(model_file)
