"""A network that takes RGB pixels and learns from them in another colour space."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gi_features.deep.four_convolutions import four_convolutions
from gi_features.deep.networks import OnPixels, load_backbone
from gi_features.deep.schedule import Schedule
from gi_features.deep.training import fit_network, seeded
from gi_features.deep.views import RandomViews
from gi_features.errors import InputError
from gi_features.preprocess.color import convert_color

_TURNED = RandomViews(rotation=10, zoom=(1, 1), shift=0, light=0, tint=0)
_UPRIGHT = replace(_TURNED, rotation=0)
_PIXELS_FOR_STATISTICS = 2**18


class ColorLookUp(nn.Module):
    """Give exactly ``convert_color``'s planes for N x H x W x 3 pixels, on their own device."""

    table: Tensor

    def __init__(self, planes: tuple[str, ...]) -> None:
        super().__init__()
        self.register_buffer("table", torch.from_numpy(_every_color(planes)), persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        """Round the pixels, and look them up."""
        red, green, blue = pixels.float().round().int().unbind(-1)
        rows = (red * 256 + green) * 256 + blue
        return self.table.index_select(0, rows.flatten()).unflatten(0, rows.shape)


def fit_color_classifier(
    squares: np.ndarray,
    codes: np.ndarray,
    planes: tuple[str, ...],
    schedule: Schedule,
    *,
    backbone: str | None = None,
    weights: str | os.PathLike[str] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    advance: Callable[[int], None] | None = None,
) -> nn.Module:
    """Train the four-convolution CNN, or a pretrained timm ``backbone``; keep the last epoch.

    ``squares`` are N x size x size x 3 RGB images, and ``codes`` their classes, numbered from 0.
    They are augmented, converted to ``planes`` and standardised, in that order.
    """
    size, classes = squares.shape[1], int(codes.max()) + 1
    with seeded(schedule.seed):
        if backbone is None:
            body: nn.Module = four_convolutions(len(planes), size, classes)
        else:
            body = load_backbone(backbone, weights, classes=classes, in_chans=len(planes)).body
            _check_size(body, backbone, len(planes), size)
    pixels = squares.reshape(-1, 3)
    rows = np.random.default_rng(0).integers(len(pixels), size=_PIXELS_FOR_STATISTICS)
    sample = convert_color(pixels[None, rows], planes)[0] / 255
    standardised = OnPixels(body, sample.mean(0).tolist(), sample.std(0).clip(min=0.01).tolist())
    network = nn.Sequential(ColorLookUp(planes), standardised)
    fit_network(
        network,
        (squares, codes),
        nn.functional.cross_entropy,
        schedule,
        labels=codes,
        prepare=_flip_and_turn,
        checkpoint=checkpoint,
        advance=advance,
    )
    return network


def _flip_and_turn(images: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Mirror about half of the images, and turn about half."""
    turn = torch.rand(len(images), 1, 1, 1, device=images.device) < 0.5
    return torch.where(turn, _TURNED(images, targets)[0], _UPRIGHT(images, targets)[0]), targets


@torch.no_grad()
def _check_size(body: Any, backbone: str, channels: int, size: int) -> None:
    try:
        body(torch.zeros(1, channels, size, size))
    except (AssertionError, RuntimeError) as error:
        own = body.pretrained_cfg["input_size"][-1]
        raise InputError(f"{backbone} cannot take a size of {size}; use {own}") from error


@lru_cache(maxsize=1)
def _every_color(planes: tuple[str, ...]) -> np.ndarray:
    """Convert all 2**24 colours, one value of red at a time."""
    table = np.empty((256, 256, 256, len(planes)), np.uint8)
    rgb = np.zeros((256, 256, 3), np.uint8)
    rgb[..., 1], rgb[..., 2] = np.indices((256, 256))
    for red in range(256):
        rgb[..., 0] = red
        table[red] = convert_color(rgb, planes)
    return table.reshape(-1, len(planes))
