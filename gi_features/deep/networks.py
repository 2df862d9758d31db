"""timm backbones as modules that take pixels."""

import difflib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from safetensors.torch import load, save
from torch import Tensor, nn

from gi_features.deep.weights import check_backbone_name, find_weights
from gi_features.errors import InputError


class OnPixels(nn.Module):
    """Feed N x H x W x C pixels in 0..255 to a network that wants normalised N x C x H x W.

    ``mean`` and ``std`` are on the scale of 0..1; the defaults are ImageNet's.
    """

    def __init__(
        self,
        body: nn.Module,
        mean: Sequence[float] = (0.485, 0.456, 0.406),
        std: Sequence[float] = (0.229, 0.224, 0.225),
    ) -> None:
        super().__init__()
        self.body = body
        means, deviations = torch.tensor(mean).view(-1, 1, 1), torch.tensor(std).view(-1, 1, 1)
        self.register_buffer("scale", 1 / (255 * deviations))
        self.register_buffer("offset", -means / deviations)

    def forward(self, pixels: Tensor) -> Tensor:
        """Give the body's outputs."""
        planes = pixels.permute(0, 3, 1, 2).to(self.scale.dtype)
        return self.body(planes * self.scale + self.offset)


def load_backbone(
    backbone: str,
    weights: str | os.PathLike[str] | None = None,
    *,
    classes: int = 0,
    **settings: Any,
) -> OnPixels:
    """Build a pretrained timm network. It gives pooled features, or scores from a new last layer.

    Parameters
    ----------
    backbone : str
        A timm name.
    weights : path, optional
        A safetensors file, or a torch file of plain tensors, instead of the hub's.
    classes : int
    **settings
        For ``timm.create_model``, such as ``in_chans`` or ``drop_rate``.
    """
    _check_known(backbone)
    file = find_weights(backbone, weights)
    source = {"file": str(file), "custom_load": False}
    try:
        body = _create(
            backbone, classes, pretrained=True, pretrained_cfg_overlay=source, **settings
        )
    except Exception as error:  # torch, safetensors and pickle share no base
        raise InputError(f"{file}: not the weights of {backbone}, or damaged") from error
    if weights is not None and (lacking := _lacking(body, file)):
        raise InputError(f"{file}: not the weights of {backbone}; it lacks {lacking[0]}")
    # timm's random last layer is large when classes are few, and would upset the learnt layers.
    if classes and isinstance(last := body.get_classifier(), nn.Module):
        for values in last.parameters():
            values.detach().mul_(0.01)
    return _on_pixels(body, settings.get("in_chans", 3))


def restore_backbone(backbone: str, weights: bytes, classes: int = 0) -> OnPixels:
    """Rebuild a network from its name and ``weights_of`` it."""
    _check_known(backbone)
    network = _on_pixels(_create(backbone, classes), 3)
    network.load_state_dict(load(weights))
    return network


def weights_of(network: nn.Module) -> bytes:
    """Return a network's weights in the safetensors format."""
    return save({name: value.cpu().contiguous() for name, value in network.state_dict().items()})


def hub_repository(backbone: str) -> str:
    """Name the repository that holds a backbone's pretrained weights."""
    _check_known(backbone)
    settings = timm.get_pretrained_cfg(backbone)
    if not (settings and settings.hf_hub_id):
        raise InputError(f"timm has no pretrained weights for {backbone}; give a file as weights")
    return settings.hf_hub_id


def _lacking(body: nn.Module, file: Path) -> list[str]:
    """List what timm left random without complaint, the last layer aside."""
    given = timm.models.load_state_dict(str(file), weights_only=True)
    last = np.ravel(body.pretrained_cfg["classifier"]).tolist()
    spared = tuple(f"{name}." for name in last)
    return [
        name
        for name in body.state_dict()
        if not (name in given or name.startswith(spared) or name.endswith("num_batches_tracked"))
    ]


def _create(backbone: str, classes: int, **settings: Any) -> nn.Module:
    if classes:
        return timm.create_model(backbone, num_classes=classes, **settings)
    with torch.random.fork_rng([]):  # every random weight is replaced
        return timm.create_model(backbone, num_classes=0, **settings)


def _on_pixels(body: nn.Module, channels: int) -> OnPixels:
    mean, std = (list(body.pretrained_cfg[key]) for key in ("mean", "std"))
    if channels != len(mean):
        mean, std = ([sum(values) / len(values)] * channels for values in (mean, std))
    return OnPixels(body, mean, std).eval()


def _check_known(backbone: str) -> None:
    check_backbone_name(backbone)
    architecture, _, tag = backbone.partition(".")
    known = timm.list_pretrained(f"{architecture}.*") if tag else timm.list_models(architecture)
    if backbone not in known:
        close = difflib.get_close_matches(backbone, timm.list_pretrained(), n=1)
        hint = f"did you mean {close[0]}?" if close else "timm.list_pretrained() names them"
        raise InputError(f"timm has no backbone {backbone!r}; {hint}")
