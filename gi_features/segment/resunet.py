"""ResUNet++ (Jha et al. 2019), with the four bridges that Khan (2024) compares."""

from itertools import pairwise

import torch
from timm.layers import SqueezeExcite
from torch import Tensor, nn
from torch.nn import functional

_WIDTHS = (16, 32, 64, 128)
_BRIDGE_WIDTH = 256


class ResUnetPlusPlus(nn.Module):
    """Residual units with squeeze-and-excitation, a pyramid, and a decoder with attention.

    ``bridge`` is the pyramid's kind, both below the encoder and before the output.
    """

    def __init__(self, channels: int = 3, bridge: str = "aspp") -> None:
        super().__init__()
        self.encoder = nn.ModuleList([_Residual(channels, _WIDTHS[0], stem=True)])
        self.encoder.extend(_Residual(old, new, stride=2) for old, new in pairwise(_WIDTHS))
        self.bridge = _Pyramid(_WIDTHS[-1], _BRIDGE_WIDTH, bridge)
        rising = pairwise((_BRIDGE_WIDTH, *_WIDTHS[-2::-1]))
        self.decoder = nn.ModuleList(_Rise(old, new) for old, new in rising)
        self.head = nn.Sequential(
            _Pyramid(_WIDTHS[0], _WIDTHS[0], bridge), nn.Conv2d(_WIDTHS[0], 1, 1)
        )

    def forward(self, planes: Tensor) -> Tensor:
        """Give N x 1 x H x W logits."""
        skips = []
        for unit in self.encoder:
            skips.append(planes := unit(planes))
        planes = self.bridge(skips.pop())
        for rise in self.decoder:
            planes = rise(planes, skips.pop())
        return self.head(planes)


class _Residual(nn.Module):
    def __init__(self, old: int, new: int, stride: int = 1, stem: bool = False) -> None:
        super().__init__()
        first = nn.Conv2d(old, new, 3, padding=1) if stem else _activated(old, new, stride)
        self.body = nn.Sequential(first, _activated(new, new))
        self.shortcut = nn.Sequential(nn.Conv2d(old, new, 1, stride), nn.BatchNorm2d(new))
        self.excite = SqueezeExcite(new, rd_ratio=1 / 8, rd_divisor=1)

    def forward(self, planes: Tensor) -> Tensor:
        return self.excite(self.body(planes) + self.shortcut(planes))


class _Rise(nn.Module):
    """Weigh coarse planes by attention, double their size and merge them with the encoder's."""

    def __init__(self, old: int, new: int) -> None:
        super().__init__()
        self.from_skip = nn.Sequential(_activated(new, old), nn.MaxPool2d(2))
        self.from_below = _activated(old, old)
        self.attention = _activated(old, old)
        self.merge = _Residual(old + new, new)

    def forward(self, planes: Tensor, skip: Tensor) -> Tensor:
        planes = planes * self.attention(self.from_skip(skip) + self.from_below(planes))
        return self.merge(torch.cat([functional.interpolate(planes, scale_factor=2), skip], 1))


class _Pyramid(nn.Module):
    """Sum dilated convolutions. DASPP refines each with a second one, and passes its input on."""

    def __init__(self, old: int, new: int, kind: str) -> None:
        super().__init__()
        deep = kind.startswith("daspp")
        self.branches = nn.ModuleList([nn.Conv2d(old, new, 1)] if deep else [])
        for rate in (1, 3, 6, 9) if deep else (1, 6, 12, 18):
            branch = _dilated(old, new, rate, kind)
            self.branches.append(branch + _dilated(new, new, 1, kind) if deep else branch)
        self.mix = nn.Conv2d(new, new, 1)

    def forward(self, planes: Tensor) -> Tensor:
        return self.mix(sum(branch(planes) for branch in self.branches))


def _activated(old: int, new: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.BatchNorm2d(old), nn.ReLU(), nn.Conv2d(old, new, 3, stride, 1))


def _dilated(old: int, new: int, rate: int, kind: str) -> nn.Sequential:
    if kind == "separable":
        layers = nn.Sequential(nn.Conv2d(old, old, 3, 1, rate, rate, old), nn.Conv2d(old, new, 1))
    else:
        layers = nn.Sequential(nn.Conv2d(old, new, 3, 1, rate, rate))
    layers.append(nn.BatchNorm2d(new))
    return layers.append(nn.ReLU()) if kind == "daspp_relu" else layers
