"""Networks as descriptors. Importing and running them on the CPU needs no torch."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import cv2
import numpy as np

from gi_features.deep.device import check_device, resolve_device
from gi_features.deep.stored import StoredNetwork, pretrained
from gi_features.deep.weights import MOBILENET_V2, check_backbone_name
from gi_features.descriptors.base import Descriptor
from gi_features.errors import InputError
from gi_features.preprocess.frame import Frame
from gi_features.preprocess.working_size import resize_pixels


@dataclass
class Backbone(Descriptor):
    """The pooled features of a pretrained timm network; ``MobileNetV2`` has the details."""

    name: ClassVar[str] = "backbone"
    backbone: str = MOBILENET_V2
    weights: str | os.PathLike[str] | None = None
    size: int = 224
    device: str = "auto"

    def __post_init__(self) -> None:
        self.networks_: tuple[StoredNetwork, ...] = ()  # from training or a model file

    @property
    def label(self) -> str:
        """What its column names begin with."""
        return str(self.backbone).partition(".")[0] if self.name == "backbone" else self.name

    @property
    def on_gpu(self) -> bool:
        """Whether it runs on a GPU."""
        return resolve_device(self.device) != "cpu"

    def check(self) -> None:
        """Check the settings; the weights are looked for when they are first needed."""
        check_backbone_name(self.backbone)
        self._check_range("size", 32, 1024, whole=True)
        if not isinstance(self.weights, str | os.PathLike | None):
            raise self._refusal("weights", "the path of a file", self.weights)
        check_device(self.device)

    def networks(self) -> tuple[StoredNetwork, ...]:
        """Return the networks whose outputs are joined."""
        return self.networks_ or (pretrained(self.backbone, self.weights, self.size),)

    def parts(self) -> list[str]:
        """Number the values."""
        return [str(index) for index in range(sum(one.width for one in self.networks()))]

    def pixels(self, frame: Frame) -> np.ndarray:
        """Return what the network sees: the frame, black outside its mask, as a square."""
        rgb = frame.rgb if frame.mask is None else cv2.copyTo(frame.rgb, frame.mask.view(np.uint8))
        square = (self.size, self.size)
        return rgb if frame.shape == square else resize_pixels(rgb, square)

    def compute(self, frame: Frame) -> np.ndarray:
        """Describe one frame."""
        return self.start([self.pixels(frame)])()[0]

    def start(self, images: Sequence[np.ndarray]) -> Callable[[], np.ndarray]:
        """Take a batch of ``pixels``; return a function that waits for the rows of values."""
        device = resolve_device(self.device)
        runners = [network.runner(device) for network in self.networks()]
        if device == "cpu":
            return lambda: self._join([runner(np.stack(images)) for runner in runners])
        waits = [runner.start(images) for runner in runners]
        return lambda: self._join([wait() for wait in waits])

    def to_json(self) -> dict[str, Any]:
        """Return the settings but for the device, with digests of the weights."""
        settings = {
            "backbone": self.backbone,
            "weights": self.weights and os.fspath(self.weights),
            "size": int(self.size),
        }
        digests = [network.weights_digest for network in self.networks()]
        return {"name": self.name, "version": self.version, "settings": settings, "nets": digests}

    def arithmetic(self) -> list[str]:
        """Name what decides the values besides ``to_json``: the precision, and the graphs."""
        return ["float16" if self.on_gpu else "float32", *(n.graph_digest for n in self.networks())]

    def _join(self, outputs: list[np.ndarray]) -> np.ndarray:
        return np.concatenate(outputs, axis=1)


@dataclass
class MobileNetV2(Backbone):
    """The 1,280 pooled features of MobileNetV2, pretrained on ImageNet.

    The frame is made black outside its mask, resized to a square without cropping, and normalised
    as the network was trained. The values are the input of its last layer: computed in float32 by
    ONNX Runtime on the CPU, and in half precision by torch on a GPU. It needs the ``deep`` extra.
    Any other timm name, such as ``resnet18.a1_in1k``, is a descriptor with the same settings.

    Parameters
    ----------
    backbone : str
        The timm name of the architecture and its weights.
    weights : path, optional
        A safetensors file, or a torch file of plain tensors, instead of the hub's.
    size : int
        The side of the square.
    device : {"auto", "cpu", "cuda", "cuda:N"}
        ``"auto"`` takes a GPU if torch sees one.
    """

    name: ClassVar[str] = "mobilenet_v2"


@dataclass
class FineTuned(Backbone):
    """The pooled features of a network that a recipe has trained."""

    name: ClassVar[str] = "fine_tuned"

    def networks(self) -> tuple[StoredNetwork, ...]:
        """Return the trained networks; the pretrained one is no substitute."""
        if not self.networks_:
            raise InputError(
                f"{self.name} has no networks: they come from training or a model file"
            )
        return self.networks_


@dataclass
class Bagged(FineTuned):
    """The class probabilities of several trained networks, one network after the other."""

    name: ClassVar[str] = "bagged"

    def parts(self) -> list[str]:
        """Name each value by its network and class number."""
        widths = enumerate(network.width for network in self.networks())
        return [f"net{member}_p{code}" for member, width in widths for code in range(width)]

    def _join(self, outputs: list[np.ndarray]) -> np.ndarray:
        odds = [np.exp(scores - scores.max(axis=1, keepdims=True)) for scores in outputs]
        return super()._join([one / one.sum(axis=1, keepdims=True) for one in odds])
