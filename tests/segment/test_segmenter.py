import pickle
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import load_file, save_file
from sklearn import clone

import gi_features as gi
from gi_features.deep.training import seeded
from gi_features.segment import networks
from gi_features.segment.designs import DESIGNS
from gi_features.segment.learning import mask_loss, prepare_batch
from gi_features.segment.model import Member, median
from gi_features.segment.preparation import Preparation
from tests.segment.conftest import by_rule, scene

IMAGES, MASKS = zip(*map(scene, range(24)), strict=True)


@pytest.fixture(scope="module")
def fitted(tiny):
    model = gi.PolypSegmenter(**tiny, epochs=14, learning_rate=0.01)
    return model.fit(IMAGES[:20], MASKS[:20], np.arange(20) // 4)


def test_it_learns_and_validates_on_whole_groups(fitted):
    assert fitted.score(IMAGES[20:], MASKS[20:]) > 0.8
    assert np.bincount(fitted.validation_rows_ // 4).max() == len(fitted.validation_rows_) == 4


def test_a_saved_model_gives_the_same_masks_at_each_inputs_size(fitted, tmp_path):
    fitted.save(tmp_path / "m.gi")
    saved = pickle.loads(pickle.dumps(gi.load_model(tmp_path / "m.gi")))
    images = [scene(0, shape)[0] for shape in ((576, 720), (487, 333))]
    assert [mask.shape for mask in saved.predict(images)] == [(576, 720), (487, 333)]
    for ours, theirs in zip(saved.predict_proba(images), fitted.predict_proba(images), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)


@pytest.mark.parametrize("color", ["lab", "grey", "cmyk"])
def test_any_colour_space_trains_and_is_saved(tiny, tmp_path, color):
    model = gi.PolypSegmenter(**tiny, epochs=1, color=color, remove_reflections=True)
    model.fit(IMAGES[:5], MASKS[:5]).save(tmp_path / "m.gi")
    saved = gi.load_model(tmp_path / "m.gi")
    assert saved.members[0].preparation == Preparation(64, color, True)
    np.testing.assert_allclose(
        saved.predict_proba(IMAGES[0]), model.predict_proba(IMAGES[0]), atol=1e-3
    )


def test_a_checkpoint_serves_only_the_same_fit(tiny, tmp_path):
    model = gi.PolypSegmenter(**tiny, epochs=1, checkpoints=tmp_path)
    first, again, other = (
        clone(model).set_params(loss=loss).fit(IMAGES[:5], MASKS[:5]).history_
        for loss in ("dice", "dice", "iou")
    )
    assert first == again and first.losses != other.losses


@pytest.mark.parametrize("name", ["unet", "unet++", "deeplabv3", "pan", "light"])
def test_library_networks_start_from_the_given_weights(tiny, name):
    network = networks.build_network(
        replace(DESIGNS[name], encoder=tiny["encoder"]), 3, tiny["weights"]
    )
    stem = load_file(tiny["weights"])["conv_stem.weight"]
    assert torch.equal(network.encoder.model.conv_stem.weight, stem)
    assert network.eval()(torch.zeros(1, 3, 128, 128)).shape == (1, 1, 128, 128)


def test_irv2nets_skip_connections_halve_exactly():
    encoder = f"tu-{DESIGNS['irv2net'].encoder}"
    with torch.device("meta"):
        network = networks._irv2net({"encoder_name": encoder, "encoder_weights": None})
        planes = network.encoder(torch.zeros(2, 3, 256, 256))
    assert [one.shape[-1] for one in planes] == [256, 128, 64, 32, 16]


def test_resunets_bridges_differ():
    planes, counts, outputs = torch.linspace(-1, 1, 6144).view(2, 3, 32, 32), [], set()
    for design in (design for design in DESIGNS.values() if design.encoder is None):
        with seeded(0):
            network = networks.build_network(design)
        logits = network(planes)
        assert logits.shape == (2, 1, 32, 32)
        counts.append(networks.count_parameters(network))
        outputs.add(logits.sum().item())
    assert counts == [3_309_421, 2_258_413, 5_714_493, 5_714_493] and len(outputs) == 4


def test_another_networks_weights_are_refused(tiny, tmp_path):
    save_file(timm.create_model("test_resnet").state_dict(), tmp_path / "other.safetensors")
    model = gi.PolypSegmenter(**tiny).set_params(weights=tmp_path / "other.safetensors")
    with pytest.raises(gi.InputError, match="not the weights of"):
        model.fit(IMAGES[:4], MASKS[:4])


@pytest.mark.parametrize(
    ("settings", "masks", "message"),
    [
        ({"network": "segnet"}, MASKS, "choose from light"),
        ({"size": 100}, MASKS, "multiple of 32"),
        ({"network": "pan", "size": 64}, MASKS, "at least 128"),
        ({"network": "resunet++", "encoder": "resnet18"}, MASKS, "no pretrained encoder"),
        ({"loss": "focal"}, MASKS, "loss must be"),
        ({"color": "xyz"}, MASKS, "unknown channels"),
        ({}, MASKS[:3], "one mask for each"),
        ({}, np.zeros_like(MASKS), "every training mask is empty"),
    ],
)
def test_bad_settings_and_masks_are_refused(settings, masks, message):
    with pytest.raises(gi.InputError, match=message):
        gi.PolypSegmenter(**settings).fit(IMAGES, masks)


def test_losses_equal_their_formulas():
    masks, logits = torch.tensor([[[1.0, 1, 0, 0]]]), torch.zeros(1, 1, 1, 4)
    expected = {"cross_entropy": np.log(2), "dice": 1 - 3 / 5, "iou": 1 - 2 / 4, "dice+iou": 0.9}
    assert {name: mask_loss(name, logits, masks).item() for name in expected} == pytest.approx(
        expected
    )


def test_a_mask_moves_with_its_image_and_colours_are_converted_afterwards():
    masks = torch.from_numpy(np.stack([scene(seed, (64, 64))[1] for seed in range(8)])) * 255
    images = masks[..., None] * torch.tensor([1, 0.3, 0.2])
    with seeded(0):
        views, moved = prepare_batch(Preparation(64), True, images, masks)
    assert (moved * 255 - masks).abs().mean() > 10
    assert (views[..., 0][moved > 0.99] > 50).all() and (views[moved == 0] == 0).all()
    with seeded(0):
        converted, _ = prepare_batch(Preparation(64, "hsv"), True, images, masks)
    assert np.array_equal(converted[3], gi.convert_color(views[3].round().byte().numpy(), "hsv"))


def test_flips_are_undone_before_averaging(rng):
    ramp = rng.random((64, 64), np.float32)
    rgb = rng.integers(256, size=(64, 64, 3), dtype=np.uint8)
    member = Member(lambda squares: squares[..., 0] * ramp, Preparation(64), True, {})
    expected = rgb[..., 0] * (ramp + ramp[::-1] + ramp[:, ::-1]) / 3
    np.testing.assert_allclose(member.probabilities(rgb), expected, rtol=1e-5)


@pytest.mark.parametrize("count", range(1, 7))
def test_the_median_is_numpys(rng, count):
    maps = rng.random((count, 5, 5))
    np.testing.assert_allclose(median(maps), np.median(maps, axis=0))


def test_a_saved_vote_is_the_majority_of_its_members(rng, tmp_path):
    members = [by_rule(channel, size) for channel, size in enumerate((64, 96, 128))]
    gi.Segmenter.vote(members).save(tmp_path / "vote.gi")
    rgb = rng.integers(256, size=(40, 50, 3), dtype=np.uint8)
    majority = sum(member.export().predict(rgb)[0] for member in members) >= 2
    assert np.array_equal(gi.load_model(tmp_path / "vote.gi").predict(rgb)[0], majority)
