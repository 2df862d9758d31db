import time

import numpy as np
import pytest
import torch

from gi_features.deep.batches import epoch_order
from gi_features.deep.device import resolve_device
from gi_features.deep.export import export_onnx
from gi_features.deep.grad_cam import grad_cam
from gi_features.deep.networks import OnPixels
from gi_features.deep.runtime import OnnxNetwork
from gi_features.deep.schedule import Schedule
from gi_features.deep.training import fit_network, predict_batches, seeded
from gi_features.deep.views import RandomViews
from gi_features.errors import InputError

nn = torch.nn
LOSS = nn.functional.cross_entropy
DEVICES = ["cpu", *(["cuda"] if resolve_device() != "cpu" else [])]


def small_network():
    with seeded(0):
        layers = [nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.AdaptiveAvgPool2d(1)]
        return OnPixels(nn.Sequential(*layers, nn.Flatten(), nn.Dropout(0.1), nn.Linear(8, 2)))


@pytest.fixture
def spots(rng):
    """Class 1 has a red square near the top left."""
    pixels, labels = rng.integers(0, 100, (64, 16, 16, 3), np.uint8), np.arange(64) % 2
    pixels[labels == 1, 3:8, 3:8, 0] = 255
    return pixels, labels


def train(data, device="cpu", optimizer="adamw", **more):
    network = small_network()
    schedule = Schedule(6, 16, 0.05, device=device, optimizer=optimizer)
    return network, fit_network(network, data, LOSS, schedule, prepare=RandomViews(), **more)


def same_weights(one, other):
    return all(
        map(torch.equal, one.state_dict().values(), other.state_dict().values(), strict=True)
    )


@pytest.mark.parametrize("device", DEVICES)
def test_it_learns_repeatably_and_leaves_the_generator_alone(spots, device):
    before = torch.get_rng_state()
    (network, _), (again, _) = train(spots, device), train(list(zip(*spots, strict=True)), device)
    assert torch.equal(before, torch.get_rng_state())
    assert same_weights(network, again)
    assert np.mean(predict_batches(network, spots[0]).argmax(1) == spots[1]) > 0.95


@pytest.mark.parametrize("optimizer", ["adamw", "nadam"])
@pytest.mark.parametrize("device", DEVICES)
def test_an_interrupted_run_resumes_to_the_same_weights(spots, tmp_path, device, optimizer):
    file, counts = tmp_path / "run.safetensors", []

    def interrupt(count):
        counts.append(count)
        if sum(counts) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(spots, device, optimizer, checkpoint=file, advance=interrupt)
    counts = []
    resumed, history = train(spots, device, optimizer, checkpoint=file, advance=counts.append)
    whole, whole_history = train(spots, device, optimizer)
    assert counts == [3, 1, 1, 1]
    assert same_weights(resumed, whole) and history.losses == whole_history.losses
    finished, _ = train(spots, device, optimizer, checkpoint=file, advance=counts.append)
    assert counts[4:] == [6] and same_weights(finished, whole)


def test_a_checkpoint_of_other_data_or_a_damaged_one_is_ignored(spots, tmp_path):
    file, counts = tmp_path / "run.safetensors", []
    train(spots, checkpoint=file)
    other = (spots[0], 1 - spots[1])
    train(other, checkpoint=file, advance=counts.append)
    file.write_bytes(file.read_bytes()[:200])
    train(other, checkpoint=file, advance=counts.append)
    assert counts == 2 * [0, 1, 1, 1, 1, 1, 1]


def test_it_stops_early_and_keeps_the_best_epoch(spots):
    network, seen = small_network(), []

    def validate(current):
        seen.append(predict_batches(current, spots[0]))
        return [0.1, 0.5, 0.2, np.nan, 0.9][len(seen) - 1]

    history = fit_network(network, spots, LOSS, Schedule(patience=2), validate=validate)
    assert (len(history.losses), history.best_epoch) == (4, 2)
    np.testing.assert_array_equal(predict_batches(network, spots[0]), seen[1])


def test_a_time_budget_ends_the_run(spots, monkeypatch):
    ticks = iter(range(10**6))
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks))
    history = fit_network(small_network(), spots, LOSS, Schedule(1000, seconds=20))
    assert 1 < len(history.losses) < 10 and history.finished


def test_a_loss_that_is_not_finite_is_an_error(spots):
    with pytest.raises(InputError, match="lower the learning rate"):
        fit_network(small_network(), spots, lambda outputs, _: outputs.sum() * np.nan)


@pytest.mark.parametrize(("balance", "expected"), [(0, [90, 10]), (0.5, [75, 25]), (1, [50, 50])])
def test_balancing(rng, balance, expected):
    labels = np.repeat([0, 1], [90, 10])
    order = epoch_order(100, labels, balance, rng)
    assert np.bincount(labels[order]).tolist() == expected
    assert np.ptp(np.bincount(order, minlength=100)[90:]) <= 1


def test_views_move_masks_with_their_images(spots):
    pixels = torch.from_numpy(spots[0])
    with seeded(0):
        views, masks = RandomViews(light=0, tint=0)(pixels, pixels[..., 0])
    assert torch.allclose(views[..., 0], masks, atol=1e-3)
    assert not torch.allclose(masks, pixels[..., 0].float(), atol=50)


def test_the_exported_graph_answers_alike_and_grad_cam_finds_the_spot(spots):
    network, _ = train(spots)
    graph = OnnxNetwork(export_onnx(network, spots[0][:1]))
    np.testing.assert_allclose(graph(spots[0]), predict_batches(network, spots[0]), atol=1e-4)
    for heat in grad_cam(network, spots[0][1:8:2]):
        assert all(2 <= place <= 8 for place in np.unravel_index(heat.argmax(), heat.shape))
