"""Random views of a batch of images, made on the device that holds it."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class RandomViews:
    """Flip, rotate, zoom, shift and recolour N x H x W x C images; a ``prepare`` for training.

    The images come back as floats in 0..255. Targets of shape N x H x W are masks: they move with
    their images and come back as floats. Other targets are left alone.

    Parameters
    ----------
    rotation : float
        The largest angle either way, in degrees.
    zoom : (float, float)
        The least and greatest share of each side that is shown.
    shift : float
        The largest shift, as a share of a side.
    light : float
        The largest relative change of brightness, contrast and saturation.
    tint : float
        The largest relative change of one channel.
    """

    rotation: float = 180.0
    zoom: tuple[float, float] = (0.75, 1.1)
    shift: float = 0.05
    light: float = 0.25
    tint: float = 0.05

    def __call__(self, images: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Draw one view of each image from torch's generator."""
        planes = images.permute(0, 3, 1, 2).float()
        grid = self._grid(planes)
        views = functional.grid_sample(self._recolour(planes), grid, align_corners=False)
        if targets.ndim == 3:
            masks = targets[:, None].float()
            targets = functional.grid_sample(masks, grid, align_corners=False)[:, 0]
        return views.permute(0, 2, 3, 1).contiguous(), targets

    def _grid(self, planes: Tensor) -> Tensor:
        angle, zoom, mirror, across, down = _noise(planes, 5, len(planes))
        angle = angle * math.radians(self.rotation)
        zoom = self.zoom[0] + (zoom + 1) / 2 * (self.zoom[1] - self.zoom[0])
        cos, sin, mirror = zoom * angle.cos(), zoom * angle.sin(), torch.where(mirror < 0, -1, 1)
        reach = 2 * self.shift
        rows = [cos * mirror, -sin, across * reach, sin * mirror, cos, down * reach]
        matrices = torch.stack(rows, dim=1).view(-1, 2, 3)
        return functional.affine_grid(matrices, list(planes.shape), align_corners=False)

    def _recolour(self, planes: Tensor) -> Tensor:
        if not (self.light or self.tint):
            return planes
        brightness, contrast, saturation = 1 + self.light * _noise(planes, 3, len(planes), 1, 1, 1)
        gains = brightness * (1 + self.tint * _noise(planes, *planes.shape[:2], 1, 1))
        planes = torch.lerp(planes.mean(1, keepdim=True), planes, saturation)
        # Contrast as a power about mid-grey, which leaves what was masked out black.
        return ((planes.clamp(min=0) / 128).pow(contrast) * (128 * gains)).clamp(max=255)


def _noise(like: Tensor, *shape: int) -> Tensor:
    return torch.rand(shape, device=like.device) * 2 - 1
