from dataclasses import replace

import numpy as np
import pytest
import timm
from safetensors.torch import save_file

import gi_features as gi
from gi_features.deep import fine_tuning
from gi_features.deep.training import seeded
from gi_features.evaluate.stages import Stages
from gi_features.model import tuning
from gi_features.model.experiment import run_experiment
from gi_features.model.member_vote import MemberVote
from gi_features.model.options import Options
from gi_features.model.recipes import get_recipe
from gi_features.model.tables import recipe_plan


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    with seeded(0):
        weights = timm.create_model("test_resnet").state_dict()
    save_file(weights, file := tmp_path_factory.mktemp("tiny") / "tiny.safetensors")
    return gi.make_descriptor("test_resnet.r160_in1k", weights=file, size=64)


def test_lire_cnn_with_the_real_frozen_network(drawn, tmp_path):
    metrics = run_experiment(drawn, tmp_path, Options("lire-cnn", fine_tune=False, n_jobs=1))
    assert {"mobilenet_v2", "gabor", "lbp", "jcd"} < set(metrics["descriptors"])
    assert metrics["accuracy"] > 0.5 and metrics["thresholds"]
    assert "Answered " in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["lire-cnn", "bagged-cnn", "bagged-cnn-vote"])
def test_fine_tuned_recipes_run_whole(drawn, tiny, tmp_path, name):
    recipe = get_recipe(name)
    features = [tiny] if recipe.bags else ["color_moments", tiny]
    recipe = replace(recipe, bags=min(recipe.bags, 3))
    options = Options(recipe, features, fine_tune=True, epochs=2, n_jobs=1)
    metrics = run_experiment(drawn.subset(np.arange(2, len(drawn))), tmp_path, options)
    (backbone,) = gi.load_model(tmp_path / "model.gi").plan.backbones.values()
    digests = {network.weights_digest for network in (*backbone.networks(), *tiny.networks())}
    assert len(digests) == (4 if recipe.bags else 2)
    assert len(metrics["fine_tuning"]["networks"][0]["validation_mcc"]) == 2
    assert "Answered " in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("bags", [0, 11])
def test_no_row_is_described_by_a_network_that_saw_its_group(rng, monkeypatch, tiny, bags):
    """Each stand-in network answers with a bit for every group that it was trained on."""
    groups = np.r_[np.arange(80) // 4, 0, 7, 19]  # the last three are copies
    images = [np.full((8, 8, 3), group, np.uint8) for group in groups]
    seen = []

    class Recorded:
        body = type("Body", (), {"reset_classifier": staticmethod(lambda _: None)})

    def fine_tune(_, pixels, codes, held_out, *__, **___):
        seen.append(set(np.delete(pixels, held_out, axis=0)[:, 0, 0, 0].tolist()))
        return Recorded, fine_tuning.History()

    def describe(self, kind, network, rows):
        return np.full((rows.sum(), 2), sum(2**group for group in network) + 2**21, np.float32)

    monkeypatch.setattr(fine_tuning, "fine_tune", fine_tune)
    monkeypatch.setattr(tuning.StoredNetwork, "of", lambda *_: seen[-1])
    monkeypatch.setattr(tuning._Trainer, "describe", describe)
    options = Options(replace(get_recipe("lire-cnn"), preprocess=[], bags=bags), [tiny], n_jobs=1)
    rows = tuning.Rows(images, groups % 2, groups, 80)
    values = tuning.tune(options.plan(), "test_resnet", rows, options, Stages()).values.astype(int)
    assert (values >> 21).all() and not (values >> groups[:, None] & 1).any()
    if bags:
        assert [len(one) for one in seen] == [14] * 11


def test_the_hard_vote_counts_votes_and_breaks_ties_by_probability():
    vote = MemberVote().fit(np.zeros((2, 8)), ["a", "b"])
    rows = [[0.51, 0.49] * 3 + [0, 1], [0.6, 0.4] * 2 + [0.1, 0.9] * 2]
    assert vote.predict(rows).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (Options(fine_tune=True), "needs a network"),
        (Options(backbone="resnet18"), "need a recipe with a network"),
        (Options("bagged-cnn", fine_tune=False), "fine-tunes one backbone"),
        (Options("bagged-cnn", ["mobilenet_v2", "jcd"]), "no other descriptors"),
        (Options("bagged-cnn-vote", select=True), "no features to select"),
        (Options("bagged-cnn", weights="absent.safetensors"), "no such weights file"),
    ],
)
def test_options_that_cannot_work_are_refused_before_any_work(drawn, options, message):
    with pytest.raises(gi.InputError, match=message):
        recipe_plan(options, drawn)
