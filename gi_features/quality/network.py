"""The small network that learns from the cubes' labels. This module needs torch."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gi_features.deep.export import export_onnx
from gi_features.deep.schedule import Schedule
from gi_features.deep.training import fit_network, seeded
from gi_features.quality.regions import GRID, REGIONS, UNKNOWN

_WIDTH = 16
_BATCH = 16
_LAB_CENTRE, _LAB_SPREAD = (128.0, 148.0, 156.0), (50.0, 12.0, 12.0)


class RegionNetwork(nn.Module):
    """Two halvings and a way back up, as published, beside a path that keeps each pixel's colour.

    It takes N x H x W x 3 CIELAB samples and gives N x regions x H x W scores.
    """

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("centre", torch.tensor(_LAB_CENTRE).view(3, 1, 1))
        self.register_buffer("scale", 1 / torch.tensor(_LAB_SPREAD).view(3, 1, 1))
        self.context = nn.Sequential(
            *_layer(3, _WIDTH, 3, 2),
            *_layer(_WIDTH, _WIDTH, 3, 2),
            *_layer(_WIDTH, _WIDTH, 3, 1),
            nn.Conv2d(_WIDTH, len(REGIONS), 1),
        )
        self.color = nn.Sequential(*_layer(3, _WIDTH, 1, 1), nn.Conv2d(_WIDTH, len(REGIONS), 1))

    def forward(self, lab: Tensor) -> Tensor:
        """Score each pixel for each region."""
        planes = (lab.permute(0, 3, 1, 2).float() - self.centre) * self.scale
        context = functional.interpolate(self.context(planes), planes.shape[2:], mode="bilinear")
        return context + self.color(planes)


class _Labeller(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, lab: Tensor) -> Tensor:
        return self.network(lab).argmax(1).to(torch.uint8)


def _layer(inputs: int, outputs: int, size: int, stride: int) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]


def schedule_for(n_tiles: int, steps: int, seed: int, device: str) -> Schedule:
    """Plan about ``steps`` updates, however many tiles there are."""
    epochs = math.ceil(steps / math.ceil(n_tiles / _BATCH))
    return Schedule(epochs, _BATCH, 0.01, 0.01, patience=None, seed=seed, device=device)


def train_labeller(
    tiles: np.ndarray, labels: np.ndarray, schedule: Schedule, advance: Callable[[int], None]
) -> bytes:
    """Learn from CIELAB tiles, whose ``UNKNOWN`` labels are ignored; give a graph that labels."""
    with seeded(schedule.seed):
        network = RegionNetwork()
    fit_network(network, (tiles, labels), _loss, schedule, prepare=_turn, advance=advance)
    example = np.resize(tiles, (1, GRID, GRID, 3))
    return export_onnx(_Labeller(network), example, free_axes=(0, 1, 2))


def _loss(scores: Tensor, labels: Tensor) -> Tensor:
    """Weigh all pixels alike: favouring the rare regions would inflate their shares."""
    return functional.cross_entropy(scores, labels.long(), ignore_index=UNKNOWN)


def _turn(tiles: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    turns = int(torch.randint(4, ()))
    return tiles.rot90(turns, (1, 2)).contiguous(), labels.rot90(turns, (1, 2)).contiguous()
