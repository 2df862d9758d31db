import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import gi_features as gi
from gi_features.extraction import registry

NAMES = ["lbp", "color_histogram"]


def test_files_arrays_and_describe_agree(files):
    arrays = [gi.read_image(path) for path in files]
    expected = np.array([gi.describe(array, NAMES) for array in arrays], np.float32)
    forms = [files, map(Path, files), np.array(files), pd.DataFrame({"path": files}), arrays]
    for images in [*forms, np.stack(arrays)]:
        np.testing.assert_array_equal(gi.FeatureExtractor(NAMES).fit_transform(images), expected)


def test_pandas_output_keeps_the_index_and_names_the_columns(files):
    extractor = gi.FeatureExtractor(["lbp", gi.make_descriptor("lbp", radius=2)])
    table = extractor.set_output(transform="pandas").fit_transform(pd.Series(files, list("abcdef")))
    assert list(table.index) == list("abcdef")
    assert [column.split("__")[0] for column in table] == ["lbp"] * 10 + ["lbp-2"] * 10
    assert set(table.dtypes) == {np.dtype("float32")}


def test_copies_workers_and_threads_agree(files, tmp_path):
    expected = gi.FeatureExtractor(NAMES).fit_transform(files)
    extractor = gi.FeatureExtractor(NAMES, cache=tmp_path / "cache", n_jobs=2).fit(files)
    copies = [extractor, extractor, clone(extractor), pickle.loads(pickle.dumps(extractor))]
    with ThreadPoolExecutor(4) as pool:
        for values in pool.map(lambda one: one.transform(files), copies):
            np.testing.assert_array_equal(values, expected)


def stripes_and_checks(rng):
    rows, columns = np.indices((24, 24))
    patterns = [columns // 4 % 2, (rows // 2 + columns // 2) % 2] * 6
    images = [
        (200 * pattern + rng.integers(0, 3, (24, 24))).astype(np.uint8) for pattern in patterns
    ]
    return images, ["stripes", "checks"] * 6


def test_it_works_in_worker_processes(rng, tmp_path):
    model = make_pipeline(gi.FeatureExtractor("lbp", cache=tmp_path), KNeighborsClassifier(1))
    assert cross_val_score(model, *stripes_and_checks(rng), cv=2, n_jobs=2).tolist() == [1, 1]


@pytest.mark.parametrize("descriptor", ["lbp", gi.make_descriptor("lbp")])
def test_a_grid_search_reaches_descriptor_and_step_settings(rng, descriptor):
    extractor = gi.FeatureExtractor([descriptor], preprocess=[gi.WorkingSize(64)])
    grid = {"featureextractor__lbp__points": [4], "featureextractor__working_size__size": [32]}
    search = GridSearchCV(make_pipeline(extractor, KNeighborsClassifier(1)), grid, cv=2)
    plan = search.fit(*stripes_and_checks(rng)).best_estimator_[0].plan_
    assert (len(plan.columns), plan.steps[0].size) == (6, 32)
    assert extractor.get_params()["working_size__size"] == 64


def test_steps_in_a_pipeline_equal_preprocess(files):
    steps = [gi.FieldOfView(), gi.WorkingSize(32)]
    expected = gi.FeatureExtractor("lbp", preprocess=steps).fit_transform(files)
    for images in (files, [gi.read_image(path) for path in files]):
        pipeline = clone(make_pipeline(*steps, gi.FeatureExtractor("lbp")))
        np.testing.assert_array_equal(pipeline.fit(images).transform(images), expected)


def test_a_bad_file_is_named_and_shifts_no_row(files):
    expected = gi.FeatureExtractor("lbp").transform(files)
    expected[1] = np.nan
    Path(files[1]).write_bytes(Path(files[1]).read_bytes()[:900])
    with pytest.raises(gi.InputError, match="息肉 1") as caught:
        gi.FeatureExtractor("lbp").transform(files)
    np.testing.assert_array_equal(caught.value.extraction.values, expected)
    lenient = gi.FeatureExtractor("lbp", on_error="nan")
    np.testing.assert_array_equal(lenient.transform(files), expected)


def test_a_mask_without_pixel_pairs_names_the_image():
    image = np.zeros((16, 16), np.uint8)
    with pytest.raises(gi.InputError, match="image 1"):
        gi.FeatureExtractor("haralick").transform(
            [image, gi.Frame(image, np.eye(16)[:1].T * np.eye(16)[:1])]
        )


@pytest.mark.parametrize("single", ["a.jpg", np.zeros((9, 9, 3), np.uint8), np.zeros((9, 9))])
def test_a_single_image_is_not_mistaken_for_many(single):
    with pytest.raises(gi.InputError, match="in a list"):
        gi.FeatureExtractor("lbp").transform(single)


def test_no_images_give_an_empty_table():
    assert gi.FeatureExtractor("lbp").transform([]).shape == (0, 10)


def test_learnt_descriptors_need_fit(files):
    with pytest.raises(NotFittedError):
        gi.FeatureExtractor("dominant_lbp").transform(files)
    with pytest.raises(gi.InputError, match="FeatureExtractor"):
        gi.describe(gi.read_image(files[0]), "dominant_lbp")


def test_mistyped_names_and_settings_say_what_would_work():
    image = np.zeros((16, 16), np.uint8)
    with pytest.raises(gi.InputError, match="did you mean 'haralick'"):
        gi.describe(image, "haralik")
    with pytest.raises(gi.InputError, match=r"no setting 'radious'.*radius"):
        gi.describe(image, "lbp", radious=2)


def test_a_user_can_register_a_descriptor(spy, monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})
    gi.register_descriptor(spy)
    assert gi.list_descriptors()[-1] == "spy"
    assert gi.describe(np.full((2, 2), 7, np.uint8), "spy", scale=2).tolist() == [14, 14]
    with pytest.raises(gi.InputError, match="spy__mean is not a finite"):
        gi.FeatureExtractor([spy(np.nan)]).transform([np.ones((2, 2), np.uint8)])
    spy.name = "lbp"
    with pytest.raises(gi.InputError, match="cannot register"):
        gi.register_descriptor(spy)
