import json
import subprocess
import sys
import zipfile

import huggingface_hub
import numpy as np
import pytest
import timm
import torch
from safetensors.torch import load_file, save_file
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import gi_features as gi
from gi_features.cli.options import training_options
from gi_features.deep import descriptors, device
from gi_features.deep.weights import MOBILENET_V2, find_weights
from gi_features.extraction.identity import identity
from gi_features.extraction.plan import Plan

WITHOUT_TORCH = """
import json, sys
sys.modules.update(dict.fromkeys(["torch", "timm", "safetensors", "huggingface_hub", "sklearn"]))
import gi_features as gi
print(json.dumps(gi.load_model(sys.argv[1]).predict_proba(sys.argv[2:]).tolist()))
"""


@pytest.fixture(scope="module")
def other_weights(tmp_path_factory):
    weights = load_file(find_weights(MOBILENET_V2))
    weights["bn2.bias"] += 0.5
    save_file(weights, file := tmp_path_factory.mktemp("weights") / "mine.safetensors")
    return file


@pytest.fixture(scope="module")
def saved(drawn, tmp_path_factory):
    extractor = gi.FeatureExtractor(["mobilenet_v2", "color_moments"], device="cpu")
    model = make_pipeline(extractor, LogisticRegression(alpha=100, max_iter=500))
    model.fit(drawn.paths[::4], drawn.labels[::4])
    gi.save_model(model, file := tmp_path_factory.mktemp("saved") / "model.gi")
    return model, file


def test_mobilenet_agrees_with_timm(drawn):
    rgb = gi.WorkingSize(224)(gi.read_image(drawn.paths[0])).rgb
    source = {"file": str(find_weights(MOBILENET_V2))}
    peer = timm.create_model(MOBILENET_V2, True, num_classes=0, pretrained_cfg_overlay=source)
    planes = (rgb / 255 - timm.data.IMAGENET_DEFAULT_MEAN) / timm.data.IMAGENET_DEFAULT_STD
    with torch.no_grad():
        expected = peer.eval()(torch.tensor(planes).float().permute(2, 0, 1)[None])[0]
    np.testing.assert_allclose(gi.describe(rgb, "mobilenet_v2", device="cpu"), expected, atol=1e-4)


def test_any_backbone_works_by_name_with_a_torch_file(tmp_path, rng):
    peer = timm.create_model("test_resnet", num_classes=1000).eval()
    torch.save(peer.state_dict(), file := tmp_path / "mine.pth")
    options = training_options(features=f"test_resnet.r160_in1k(size=64, weights={str(file)!r})")
    extractor = gi.FeatureExtractor(options.features, device="cpu")
    values = extractor.transform([rng.integers(0, 256, (50, 70, 3), np.uint8)])
    assert values.shape == (1, peer.num_features)
    assert extractor.get_feature_names_out()[0] == "test_resnet__0"
    assert gi.make_descriptor("vgg19").backbone == "vgg19"


def test_the_cache_key_covers_weights_and_precision(other_weights, monkeypatch):
    hub, mine = (gi.make_descriptor("mobilenet_v2", weights=w) for w in (None, other_weights))
    assert hub.to_json()["nets"] != mine.to_json()["nets"]
    stored = Plan.of([], mine).to_json()
    stored["descriptors"][0]["settings"]["weights"] = None
    with pytest.raises(gi.InputError, match="other weights"):
        Plan.from_json(stored)
    keys = set()
    for found in ("cpu", "cuda:0"):
        monkeypatch.setattr(descriptors, "resolve_device", lambda _, found=found: found)
        keys |= {identity(hub), identity(mine)}
    assert len(keys) == 4


def test_what_is_missing_is_named_and_never_replaced(tmp_path, monkeypatch):
    def refusal(name, **settings):
        with pytest.raises(gi.InputError) as caught:
            gi.describe(np.zeros((8, 8), np.uint8), name, **settings)
        return str(caught.value)

    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path)

    def offline(*_):
        raise OSError

    save_file({"conv_stem.weight": torch.zeros(32, 3, 3, 3)}, part := tmp_path / "a.safetensors")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    assert "no such weights file" in refusal("mobilenet_v2", weights=tmp_path / "none")
    assert "not the weights of" in refusal("mobilenet_v2", weights=part)
    assert "huggingface.co/timm/densenet169.tv_in1k" in refusal("densenet169")
    assert "did you mean resnet18.a1_in1k" in refusal("resnet18.a1_in1")
    assert "is a timm name" in refusal("mobilenet_v2", backbone="hf-hub:some/where")
    assert "device must be" in refusal("mobilenet_v2", device="gpu")
    assert "no device cuda:99" in refusal("mobilenet_v2", device="cuda:99")
    monkeypatch.setattr(device, "has_extra", lambda: False)
    assert ".[deep]" in refusal("densenet169")


def test_a_saved_model_predicts_without_torch(saved, drawn):
    (model, file), paths = saved, drawn.paths[1::16].tolist()
    command = [sys.executable, "-c", WITHOUT_TORCH, file, *paths]
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    np.testing.assert_allclose(json.loads(printed), model.predict_proba(paths), atol=1e-4)


def test_a_model_file_without_its_network_is_refused(saved, tmp_path):
    with zipfile.ZipFile(saved[1]) as whole, zipfile.ZipFile(tmp_path / "cut.gi", "w") as cut:
        assert "networks/mobilenet_v2/0.safetensors" in whole.namelist()
        cut.writestr("classifier.onnx", whole.read("classifier.onnx"))
        cut.writestr(
            "header.json", json.dumps(json.loads(whole.read("header.json")) | {"networks": {}})
        )
    with pytest.raises(gi.InputError, match="lacks the network of mobilenet_v2"):
        gi.load_model(tmp_path / "cut.gi")
