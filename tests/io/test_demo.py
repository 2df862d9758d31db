import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gi_features.errors import InputError
from gi_features.io.datasets import load_dataset
from gi_features.io.demo import write_demo
from gi_features.io.images import read_image


def test_the_seed_sets_the_frames(tmp_path):
    def frames(name, seed):
        data = load_dataset(write_demo(tmp_path / name, 2, (64, 48), seed))
        assert all(label.startswith("drawn-") for label in data.labels)
        return np.array([read_image(path) for path in data.paths])

    first = frames("a", 0)
    assert first.shape == (10, 48, 64, 3)
    assert first[:, :2, :2].max() < 16 < first[:, 24, 32, 0].min()
    assert np.array_equal(first, frames("b", 0))
    assert not np.array_equal(first, frames("c", 1))
    with pytest.raises(InputError, match="per_class"):
        write_demo(tmp_path, 0)


def test_local_colour_tells_the_classes_apart_but_not_always(tmp_path):
    def describe(path):
        inside = read_image(path)[20:108, 24:136].astype(float)
        steps = np.log(inside[2:] + 1) - np.log(inside[:-2] + 1)
        planes = np.dstack([steps, np.diff(steps)])
        return np.log(np.percentile(np.abs(planes), [75, 95, 99], axis=(0, 1)) + 1e-3).ravel()

    data = load_dataset(write_demo(tmp_path, 30, (160, 128)))
    model = make_pipeline(StandardScaler(), LogisticRegression())
    accuracy = cross_val_score(model, [describe(path) for path in data.paths], data.labels).mean()
    assert 0.5 < accuracy < 0.97
