"""Saving and loading: inputs, the file itself, and refusals."""

import io
import json
import pickle
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import onnx
import pandas as pd
import pytest
from PIL import Image
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import gi_features as gi
from gi_features.descriptors.base import LearntDescriptor
from gi_features.extraction import registry
from gi_features.model import archive
from gi_features.model.augmented import AugmentedClassifier
from tests.model.tables import make_table

DESCRIPTORS = ["rgb_histogram", "color_moments"]
LABELS = np.array(["normal", "息肉"] * 6)


@dataclass
class Offset(LearntDescriptor):
    name: ClassVar[str] = "offset"

    def parts(self):
        return ["red", "green", "blue"]

    def sample(self, frame):
        return frame.rgb.mean(axis=(0, 1))

    def learn(self, samples):
        return {"mean": np.mean(samples, axis=0)}

    def compute(self, frame):
        return self.sample(frame) - self.state_["mean"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.gi"


@pytest.fixture
def images(rng):
    return [rng.integers(0, 150 + 60 * (k % 2), (40, 48, 3), np.uint8) for k in range(12)]


@pytest.fixture
def files(images, tmp_path):
    paths = [tmp_path / f"{k}.png" for k in range(len(images))]
    for image, file in zip(images, paths, strict=True):
        Image.fromarray(image).save(file)
    return paths


@pytest.fixture
def image_model(images, path):
    steps = [gi.WorkingSize(32), gi.FeatureExtractor(DESCRIPTORS), StandardScaler()]
    model = make_pipeline(*steps, LogisticRegression()).fit(images, LABELS)
    gi.save_model(model, path, info={"seed": np.int64(3)})
    return model


@pytest.fixture
def table_model(path):
    model = make_pipeline(StandardScaler(), SelectKBest(k=5), LogisticRegression())
    gi.save_model(model.fit(*make_table(60, 3)), path)
    return model


def rewrite(path, member, change):
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    members[member] = change(members[member])
    with zipfile.ZipFile(path, "w") as file:
        for name, content in members.items():
            file.writestr(name, content)


def rewrite_header(path, **changes):
    rewrite(path, "header.json", lambda text: json.dumps(json.loads(text) | changes))


def test_files_arrays_and_tables_give_the_trained_answers(image_model, images, files, path):
    saved, expected = gi.load_model(path, n_jobs=2), image_model.predict_proba(images)
    table = pd.DataFrame(image_model[:2].transform(images), columns=image_model[1].plan_.columns)
    for given in (images, files, np.stack(images), table, table.iloc[:, ::-1], table.to_numpy()):
        np.testing.assert_allclose(saved.predict_proba(given), expected, atol=1e-5)
    for one in (images[0], files[0], str(files[0])):
        np.testing.assert_allclose(saved.predict_proba(one), expected[:1], atol=1e-5)
    grey = images[0][..., 0]
    np.testing.assert_allclose(
        saved.predict_proba(grey), image_model.predict_proba([grey]), atol=1e-5
    )
    assert saved.score(files, LABELS) == image_model.score(files, LABELS) == 1
    assert saved.predict_proba([]).shape == (0, 2)
    assert saved.info == {"seed": 3}
    assert saved.thresholds_ is None


def test_a_bad_image_is_named(image_model, files, path):
    files[3].write_bytes(b"no image")
    with pytest.raises(gi.InputError, match=r"3\.png"):
        gi.load_model(path).predict(files)


def test_only_the_descriptors_in_use_are_kept(images, path):
    def last_columns(X, y):
        return np.arange(X.shape[1])

    steps = [gi.FeatureExtractor(DESCRIPTORS), StandardScaler(), SelectKBest(last_columns, k=2)]
    model = make_pipeline(*steps, LogisticRegression()).fit(images, LABELS)
    gi.save_model(model, path)
    saved = gi.load_model(path)
    assert list(saved.plan.descriptors) == ["color_moments"]
    assert saved.columns == model[0].plan_.columns[-2:]
    np.testing.assert_allclose(saved.predict_proba(images), model.predict_proba(images), atol=1e-5)


def test_thresholds_around_a_whole_pipeline_decide_the_labels(images, path):
    inner = make_pipeline(gi.FeatureExtractor(DESCRIPTORS), StandardScaler(), LogisticRegression())
    model = gi.GABoostClassifier(inner, cv=2).fit(images, LABELS)
    model.thresholds_ = np.array([1.1, 0])
    gi.save_model(model, path)
    assert set(gi.load_model(path).predict(images)) == set(model.predict(images)) == {"息肉"}


def test_table_settings_let_a_table_model_take_images(images, path):
    extractor = gi.FeatureExtractor(DESCRIPTORS).set_output(transform="pandas")
    table = extractor.fit_transform(images).iloc[:, ::-2]
    model = ExtraTreesClassifier(5, random_state=0).fit(table, LABELS)
    gi.save_model(model, path, table_settings=extractor.plan_.to_json())
    np.testing.assert_allclose(
        gi.load_model(path).predict_proba(images), model.predict_proba(table)
    )
    gi.save_model(model, path)
    with pytest.raises(gi.InputError, match="only 2-D feature tables"):
        gi.load_model(path).predict(images)
    with pytest.raises(gi.InputError, match="do not say how to compute"):
        gi.save_model(model, path, table_settings=extractor.plan_.subset(["jcd"]).to_json())


@pytest.mark.parametrize(
    "classes", [[3, 10], [False, True], [1.0, 2.0], ["0", "1"], np.array(["a", "b"], object)]
)
def test_labels_keep_their_type(classes, path):
    table, codes = make_table(40, 2)
    model = ExtraTreesClassifier(3).fit(table.to_numpy(), np.asarray(classes)[codes])
    gi.save_model(model, path)
    predicted = gi.load_model(path).predict(table)
    np.testing.assert_array_equal(predicted, model.predict(table.to_numpy()), strict=True)


def test_a_table_needs_only_the_columns_in_use(table_model, path):
    saved, (table, _) = gi.load_model(path), make_table(600, 3)
    narrow = table[saved.columns]
    assert len(saved.columns) == 5
    for given in (narrow.assign(path="a.jpg"), narrow.to_numpy(), table.to_numpy().tolist()):
        np.testing.assert_allclose(saved.predict_proba(given), table_model.predict_proba(table))
    for given, message in [
        (narrow.iloc[:, 1:], f"lacks 1 of the model's columns: {saved.columns[0]}"),
        (table.to_numpy()[:, 1:], "has 11 columns.*12"),
        (narrow.assign(**{saved.columns[2]: np.nan}), f"row 0 has nan for {saved.columns[2]}"),
        (narrow.assign(**{saved.columns[2]: "text"}), "table of numbers"),
    ]:
        with pytest.raises(gi.InputError, match=message):
            saved.predict(given)


def test_a_loaded_model_survives_pickling_and_threads(table_model, path):
    saved, rows = gi.load_model(path), make_table(200, 3)[0].to_numpy()
    path.unlink()
    copy = pickle.loads(pickle.dumps(saved))
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(copy.predict_proba, rows[:, None]))
    np.testing.assert_allclose(np.vstack(answers), saved.predict_proba(rows), atol=1e-12)


def test_the_same_model_gives_the_same_bytes(table_model, path):
    first = path.read_bytes()
    gi.save_model(pickle.loads(pickle.dumps(table_model)), path)
    assert path.read_bytes() == first
    with zipfile.ZipFile(path) as file:
        assert {member.date_time[0] for member in file.infolist()} == {1980}
        onnx.checker.check_model(file.read("classifier.onnx"), full_check=True)


def test_a_file_of_format_version_1_stays_readable():
    # Never write this file again. It holds the thresholds 0.9, 0.2, 0.2 and a scaled vote.
    saved = gi.load_model(Path(__file__).with_name("format_1.gi"))
    rows = np.array(saved.info["rows"], np.float32)
    np.testing.assert_allclose(saved.predict_proba(rows), saved.info["probabilities"], atol=1e-5)
    assert saved.predict(rows).tolist() == saved.info["labels"]


def test_an_augmented_pipeline_is_saved_without_its_copies(images, path):
    inner = make_pipeline(gi.FeatureExtractor(DESCRIPTORS), StandardScaler(), LogisticRegression())
    model = AugmentedClassifier(inner).fit(images[:9], LABELS[:9])
    gi.save_model(model, path)
    expected = model.predict_proba(images)
    np.testing.assert_allclose(gi.load_model(path).predict_proba(images), expected, atol=1e-5)


def test_a_row_outside_a_transformers_domain_is_refused(path):
    table, labels = make_table(40, 2)
    model = make_pipeline(FunctionTransformer(np.sqrt), StandardScaler(), LogisticRegression())
    gi.save_model(model.fit(table, labels), path)
    with pytest.raises(gi.InputError, match="row 0 lies outside"):
        gi.load_model(path).predict(-table)


def test_a_refusal_leaves_the_old_file(table_model, path):
    before = path.read_bytes()
    with pytest.raises(gi.InputError, match="info must be plain JSON"):
        gi.save_model(table_model, path, info={"when": object()})
    assert path.read_bytes() == before


def test_predicting_imports_no_heavy_library(image_model, files, path):
    script = (
        "import sys, gi_features as gi; gi.load_model(sys.argv[1]).predict(sys.argv[2]);"
        "print(*{'sklearn', 'pandas', 'torch', 'onnx', 'xgboost'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script, path, files[0]], text=True)
    assert output.strip() == ""


def test_a_users_learnt_descriptor_is_stored_by_name_with_its_state(images, path, monkeypatch):
    model = make_pipeline(gi.FeatureExtractor(Offset()), LogisticRegression()).fit(images, LABELS)
    with pytest.raises(gi.InputError, match=r"cannot save.*registered as 'offset'"):
        gi.save_model(model, path)
    with monkeypatch.context() as patch:
        patch.setitem(registry._registered, "offset", Offset)
        gi.save_model(model, path)
        assert gi.load_model(path).predict(images).tolist() == LABELS.tolist()
        patch.setattr(Offset, "version", 2)
        with pytest.raises(gi.InputError, match="version 1 of offset"):
            gi.load_model(path)
    with pytest.raises(gi.InputError, match=r"model\.gi.*registered as 'offset'"):
        gi.load_model(path)


def test_image_steps_that_a_file_cannot_rebuild_are_refused(images, path):
    class Mirrored(gi.WorkingSize):
        pass

    extractor = gi.FeatureExtractor(DESCRIPTORS)
    for steps, name in [
        ([Mirrored(32), extractor], "Mirrored"),
        ([FunctionTransformer(), extractor], "FunctionTransformer"),
        ([make_union(extractor, extractor)], "FeatureUnion"),
    ]:
        model = make_pipeline(*steps, ExtraTreesClassifier(2)).fit(images, LABELS)
        with pytest.raises(gi.InputError, match=f"{name} cannot be saved"):
            gi.save_model(model, path)


def test_a_state_array_holds_no_pickle(images, path, monkeypatch):
    monkeypatch.setitem(registry._registered, "offset", Offset)
    model = make_pipeline(gi.FeatureExtractor(Offset()), LogisticRegression()).fit(images, LABELS)
    gi.save_model(model, path)
    np.save(pickled := io.BytesIO(), np.array([1, 2, 3], object))
    rewrite(path, "states/offset/mean.npy", lambda _: pickled.getvalue())
    with pytest.raises(gi.InputError, match="damaged"):
        gi.load_model(path)


def test_damaged_files_are_refused_or_still_right(table_model, path, rng):
    good, (table, _) = path.read_bytes(), make_table(10, 3)
    for content in (b"", good[: len(good) // 2], pickle.dumps(table_model)):
        path.write_bytes(content)
        with pytest.raises(gi.InputError, match=r"model\.gi: it is damaged"):
            gi.load_model(path)
    refused = 0
    for place in rng.integers(len(good), size=100):
        path.write_bytes(good[:place] + bytes([good[place] ^ 4]) + good[place + 1 :])
        try:
            saved = gi.load_model(path)
        except gi.InputError:
            refused += 1
        else:
            np.testing.assert_allclose(saved.predict_proba(table), table_model.predict_proba(table))
    assert refused > 50


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 2}, "format version 2.*upgrade"),
        ({"format": "mask model"}, "'mask model', not a classifier"),
        ({"classes": [0, 1]}, "do not match"),
        ({"columns": ["a__0"]}, "damaged"),
        ({"thresholds": [0.5]}, "do not match"),
    ],
)
def test_a_header_that_does_not_fit_is_refused(table_model, path, changes, message):
    rewrite_header(path, **changes)
    with pytest.raises(gi.InputError, match=message):
        gi.load_model(path)


def test_missing_and_oversized_files_are_refused(table_model, path, monkeypatch):
    with pytest.raises(gi.InputError, match=r"absent\.gi: No such file"):
        gi.load_model(path.with_name("absent.gi"))
    for limit in (100, path.stat().st_size + 1):  # the second only once unpacked
        monkeypatch.setattr(archive, "MAX_BYTES", limit)
        with pytest.raises(gi.InputError, match="past the limit"):
            gi.load_model(path)


def use_external_data(graph):
    graph.initializer[0].external_data.add(key="location", value="weights.bin")


def use_custom_operator(graph):
    graph.node[0].domain = "example.org"


def use_nested_loop(graph):
    graph.node[0].attribute.add(name="body").g.node.add(op_type="Loop")


@pytest.mark.parametrize(
    ("change", "message"),
    [(use_external_data, "external"), (use_custom_operator, "custom"), (use_nested_loop, "loop")],
)
def test_only_plain_graphs_are_run(table_model, path, change, message):
    def changed(content):
        change((model := onnx.load_from_string(content)).graph)
        return model.SerializeToString()

    rewrite(path, "classifier.onnx", changed)
    with pytest.raises(gi.InputError, match=f"its graph uses.*{message}"):
        gi.load_model(path)
