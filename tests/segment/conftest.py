import cv2
import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file
from torch import nn

import gi_features as gi
from gi_features.deep.training import seeded
from gi_features.segment.learning import TorchNetwork
from gi_features.segment.model import Member
from gi_features.segment.preparation import Preparation

ENCODER = "mobilenetv3_small_050.lamb_in1k"


def scene(seed, shape=(96, 128)):
    """Draw a pale ellipse on red texture; only the ellipse has green above 110."""
    rng = np.random.default_rng(seed)
    centre = (rng.uniform(0.3, 0.7, 2) * shape[::-1]).astype(int).tolist()
    axes = (rng.uniform(0.12, 0.25, 2) * shape[::-1]).astype(int).tolist()
    mask = cv2.ellipse(np.zeros(shape, np.uint8), centre, axes, 0, 0, 360, 1, -1).astype(bool)
    texture = cv2.resize(rng.uniform(-35, 35, (14, 14, 3)), shape[::-1])
    return (np.where(mask[..., None], (210, 170, 120), (170, 50, 60)) + texture).astype("u1"), mask


def write(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = pixels * np.uint8(255) if pixels.dtype == bool else pixels
    assert cv2.imwrite(str(path), pixels[..., ::-1] if pixels.ndim == 3 else pixels)
    return path


def write_folder(folder, names, layout=("images", "masks"), **lists):
    for seed, name in enumerate(names):
        for subfolder, pixels in zip(layout, scene(seed), strict=True):
            write(folder / subfolder / f"{name}.png", pixels)
    for title, listed in lists.items():
        (folder / f"{title}.txt").write_text("\n".join(map(str, listed)))
    return folder


class Bright(nn.Module):
    """Call a pixel polyp where one channel is above 110."""

    def __init__(self, channel):
        super().__init__()
        self.channel, self.level = channel, nn.Parameter(torch.tensor(110.0))

    def forward(self, pixels):
        return (pixels[..., self.channel][:, None].float() - self.level) / 10


def by_rule(channel=1, size=128):
    network = TorchNetwork(Bright(channel), np.zeros((1, size, size, 3), np.uint8))
    return gi.Segmenter([Member(network, Preparation(size), False, {})])


@pytest.fixture(scope="package", autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="package")
def rule_file(tmp_path_factory):
    by_rule().save(path := tmp_path_factory.mktemp("rule") / "rule.gi")
    return path


@pytest.fixture(scope="package")
def tiny(tmp_path_factory):
    """Settings for a small encoder whose weights need no download."""
    file = tmp_path_factory.mktemp("weights") / "encoder.safetensors"
    with seeded(0):
        save_file(timm.create_model(ENCODER).state_dict(), file)
    return {"encoder": ENCODER, "weights": file, "size": 64, "batch_size": 4, "device": "cpu"}
