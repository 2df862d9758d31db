"""Build a design's network from segmentation-models-pytorch and timm."""

import logging
import os
from typing import Any

import segmentation_models_pytorch as smp
from segmentation_models_pytorch.base import Conv2dReLU, SegmentationHead
from segmentation_models_pytorch.decoders.unet.decoder import UnetDecoder
from torch import nn

from gi_features.deep.networks import load_backbone
from gi_features.deep.weights import find_weights
from gi_features.errors import InputError
from gi_features.segment.designs import Design
from gi_features.segment.resunet import ResUnetPlusPlus

_LIGHT_CENTRE, _LIGHT_WIDTHS = 128, (64, 32, 16)
_IRV2_WIDTHS = (512, 256, 128, 64)


def build_network(
    design: Design, channels: int = 3, weights: str | os.PathLike[str] | None = None
) -> nn.Module:
    """Give a network from N x C x H x W planes to N x 1 x H x W logits, its encoder pretrained."""
    if design.encoder is None:
        return ResUnetPlusPlus(channels, design.architecture)
    if weights is not None:
        load_backbone(design.encoder, weights)  # as an encoder, timm would accept missing layers
    file = find_weights(design.encoder, weights)
    settings = {
        "encoder_name": f"tu-{design.encoder}",
        "encoder_weights": True,
        "in_channels": channels,
        "pretrained_cfg_overlay": {"file": str(file), "custom_load": False},
    }
    timm_log = logging.getLogger("timm")
    level = timm_log.level
    timm_log.setLevel(logging.ERROR)  # it warns that the classifier's weights go unused
    try:
        if design.architecture == "light":
            return _light(settings)
        if design.architecture == "irv2net":
            return _irv2net(settings)
        return smp.create_model(design.architecture, **settings)
    except Exception as error:  # timm, torch, safetensors and pickle share no base
        raise InputError(
            f"cannot build a {design.architecture} network on {design.encoder} from {file} "
            f"({str(error).partition(chr(10))[0]}); choose another encoder, or its own weights"
        ) from error
    finally:
        timm_log.setLevel(level)


def count_parameters(network: nn.Module) -> int:
    """Count the learnt values."""
    return sum(weights.numel() for weights in network.parameters())


def _light(settings: dict[str, Any]) -> nn.Module:
    """Stop a narrow U-Net at a quarter of the size, since the finer stages would cost the most."""
    network = smp.Unet(**settings)
    *skips, deepest = network.encoder.out_channels
    network.decoder = UnetDecoder([*skips, _LIGHT_CENTRE], _LIGHT_WIDTHS, len(_LIGHT_WIDTHS))
    network.decoder.center = Conv2dReLU(deepest, _LIGHT_CENTRE, 1)
    upsample = nn.Upsample(scale_factor=4, mode="bilinear")
    network.segmentation_head = nn.Sequential(SegmentationHead(_LIGHT_WIDTHS[-1], 1), upsample)
    return network


def _irv2net(settings: dict[str, Any]) -> nn.Module:
    network = smp.Unet(encoder_depth=len(_IRV2_WIDTHS), decoder_channels=_IRV2_WIDTHS, **settings)
    # Inception's unpadded layers would shift the skip connections against the image.
    for layer in network.encoder.modules():
        if isinstance(layer, nn.Conv2d | nn.MaxPool2d) and layer.kernel_size in (3, (3, 3)):
            layer.padding = (1, 1)
    return network
