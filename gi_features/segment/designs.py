"""The networks on offer and how each is trained by default. Free of torch."""

from dataclasses import dataclass

from gi_features.deep.device import is_installed
from gi_features.errors import InputError

LOSSES = ("cross_entropy", "dice", "iou")
_RESNET_50 = "resnet50.a1_in1k"


@dataclass(frozen=True)
class Design:
    """An architecture with the settings that ``PolypSegmenter`` uses unless given others."""

    architecture: str
    encoder: str | None
    size: int = 256
    epochs: int = 40
    batch_size: int = 16
    learning_rate: float = 5e-4
    loss: str = "cross_entropy+iou"
    optimizer: str = "adamw"


def _from_scratch(bridge: str) -> Design:
    return Design(bridge, None, epochs=100, learning_rate=2e-3, loss="iou", optimizer="nadam")


DESIGNS = {
    "light": Design("light", "mobilenetv3_large_100.ra_in1k", 192, 25, 8, 1.5e-3),
    "large": Design("light", "convnext_tiny.fb_in22k_ft_in1k", 352, learning_rate=2e-4),
    "unet": Design("unet", _RESNET_50),
    "unet++": Design("unetplusplus", _RESNET_50),
    "deeplabv3": Design("deeplabv3", _RESNET_50),
    "pan": Design("pan", _RESNET_50),
    "irv2net": Design("irv2net", "inception_resnet_v2.tf_in1k", learning_rate=3e-4),
    "resunet++": _from_scratch("aspp"),
    "resunet++separable": _from_scratch("separable"),
    "resunet++daspp": _from_scratch("daspp"),
    "resunet++daspp_relu": _from_scratch("daspp_relu"),
}


def get_design(network: str) -> Design:
    """Look up a network by name."""
    if network not in DESIGNS:
        raise InputError(f"unknown network {network!r}; choose from {', '.join(DESIGNS)}")
    return DESIGNS[network]


def loss_terms(loss: str) -> list[str]:
    """Split a sum such as ``cross_entropy+dice`` into its terms."""
    terms = str(loss).split("+")
    if not set(terms) <= set(LOSSES):
        raise InputError(
            f"loss must be {', '.join(LOSSES)} or a sum such as dice+iou, not {loss!r}"
        )
    return terms


def require_training_extra() -> None:
    """Refuse to go on without the ``segment`` extra."""
    if not is_installed("torch", "timm", "segmentation_models_pytorch"):
        raise InputError('training a segmenter needs torch: pip install ".[segment]"')
