"""The torch side of training: the losses, the views, validation and export."""

import os
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gi_features.deep.export import export_onnx
from gi_features.deep.networks import OnPixels
from gi_features.deep.schedule import Schedule
from gi_features.deep.training import History, fit_network, predict_batches, seeded
from gi_features.deep.views import RandomViews
from gi_features.segment.designs import Design, loss_terms
from gi_features.segment.metrics import count_pixels, overlap_scores
from gi_features.segment.model import THRESHOLD, SavedNetwork
from gi_features.segment.networks import build_network
from gi_features.segment.preparation import Preparation

# RGB squares, and each pixel's share of polyp in 0..255.
Squares = tuple[np.ndarray, np.ndarray]

_VIEWS = RandomViews(zoom=(0.7, 1.4), shift=0.1, light=0.35, tint=0.15)
_VALIDATION_BATCH = 8
_IMAGES_FOR_STATISTICS = 200


class TorchNetwork:
    """A trained network that answers where its weights are."""

    def __init__(self, logits: nn.Module, example: np.ndarray) -> None:
        self.module = nn.Sequential(logits, nn.Flatten(1, 2), nn.Sigmoid())
        self._example = example

    def __call__(self, squares: np.ndarray) -> np.ndarray:
        """Give N x H x W probabilities."""
        return predict_batches(self.module, squares, _VALIDATION_BATCH)

    def export(self) -> SavedNetwork:
        """Give the network as an ONNX graph."""
        return SavedNetwork(export_onnx(self.module, self._example))


def train_network(
    design: Design,
    preparation: Preparation,
    schedule: Schedule,
    train: Squares,
    validation: Squares | None,
    *,
    augment: bool,
    weights: str | os.PathLike[str] | None,
    checkpoint: str | os.PathLike[str] | None,
    advance: Callable[[int], None] | None,
) -> tuple[TorchNetwork, History]:
    """Train a design, keeping the epoch with the best mean Dice on the validation squares."""
    sample = preparation.convert(train[0][:: 1 + len(train[0]) // _IMAGES_FOR_STATISTICS])
    with seeded(schedule.seed):
        body = build_network(design, sample.shape[-1], weights)
    logits = OnPixels(body) if preparation.color == "rgb" else _standardised(body, sample)
    network = TorchNetwork(logits, sample[:1].copy())
    validate = None
    if validation:
        inputs, truth = preparation.convert(validation[0]), validation[1] > 127

        def validate(_: nn.Module) -> float:
            counts = list(map(count_pixels, truth, network(inputs) > THRESHOLD, strict=True))
            return float(overlap_scores(counts)["dice"].mean())

    history = fit_network(
        logits,
        train,
        partial(mask_loss, design.loss),
        schedule,
        prepare=partial(prepare_batch, preparation, augment),
        validate=validate,
        checkpoint=checkpoint,
        advance=advance,
    )
    return network, history


def mask_loss(loss: str, logits: Tensor, masks: Tensor) -> Tensor:
    """Sum the named losses. Dice and IoU are taken per image, so that small polyps count fully."""
    logits, masks = logits.flatten(1), masks.flatten(1)
    probabilities = logits.sigmoid()
    both, either = (probabilities * masks).sum(1), (probabilities + masks).sum(1)
    terms = {
        "cross_entropy": functional.binary_cross_entropy_with_logits(logits, masks),
        "dice": 1 - ((2 * both + 1) / (either + 1)).mean(),
        "iou": 1 - ((both + 1) / (either - both + 1)).mean(),
    }
    return torch.stack([terms[name] for name in loss_terms(loss)]).sum()


def prepare_batch(
    preparation: Preparation, augment: bool, images: Tensor, masks: Tensor
) -> tuple[Tensor, Tensor]:
    """Augment in RGB and convert afterwards, so that every colour space gets the same views."""
    if augment:
        images, masks = _VIEWS(images, masks)
    if preparation.color != "rgb":
        rgb = images.float().round().to(torch.uint8).cpu().numpy()
        images = torch.from_numpy(preparation.convert(rgb)).to(masks.device)
    return images, masks / 255


def _standardised(body: nn.Module, sample: np.ndarray) -> OnPixels:
    values = sample[:, ::4, ::4].reshape(-1, sample.shape[-1]) / 255
    return OnPixels(body, values.mean(0).tolist(), values.std(0).clip(min=0.01).tolist())
