"""Grad-CAM: where in an image a network finds its evidence (Selvaraju et al. 2017)."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from gi_features.errors import InputError


def grad_cam(
    network: nn.Module,
    pixels: np.ndarray,
    score: Callable[[Tensor], Tensor] | None = None,
) -> np.ndarray:
    """Give each image a map in 0..1 at its own size, from the network's last spatial layer.

    Parameters
    ----------
    network : nn.Module
        A convolutional network that takes ``pixels``.
    pixels : ndarray, N x H x W x C
    score : callable, optional
        From the outputs to the number to explain for each image; by default the highest output.
    """
    last: list[Tensor] = []

    def keep(module: nn.Module, inputs: Any, output: Any) -> None:
        if torch.is_tensor(output) and output.ndim == 4 and min(output.shape[2:]) > 1:
            last[:] = [output]

    hooks = [module.register_forward_hook(keep) for module in network.modules()]
    device = next(network.parameters()).device
    try:
        with torch.enable_grad():
            outputs = network.eval()(torch.tensor(pixels, device=device).float().requires_grad_())
            scores = score(outputs) if score else outputs.max(dim=1).values
            if not last:
                raise InputError("Grad-CAM needs a convolutional network")
            (gradients,) = torch.autograd.grad(scores.sum(), last[0])
    finally:
        for hook in hooks:
            hook.remove()
    maps = (gradients.mean((2, 3), keepdim=True) * last[0].detach()).sum(1, keepdim=True).relu()
    maps = nn.functional.interpolate(maps, pixels.shape[1:3], mode="bilinear")[:, 0]
    return (maps / maps.amax((1, 2), keepdim=True).clamp(min=1e-20)).cpu().numpy()


def heat_overlay(rgb: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """Lay a map in 0..1 over the image in grey: dark blue is no evidence, and yellow the most."""
    colours = cv2.applyColorMap(np.rint(255 * heat).astype(np.uint8), cv2.COLORMAP_VIRIDIS)
    return np.rint(0.55 * colours[..., ::-1] + 0.45 * rgb.mean(2, keepdims=True)).astype(np.uint8)
