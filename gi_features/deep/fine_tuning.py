"""Fine-tune a backbone to classify images."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import xxhash
from torch import nn

from gi_features.deep.batches import digest_of
from gi_features.deep.descriptors import Backbone
from gi_features.deep.networks import OnPixels, load_backbone
from gi_features.deep.schedule import Schedule
from gi_features.deep.training import History, fit_network, predict_batches, seeded
from gi_features.deep.views import RandomViews
from gi_features.validation.metrics import SCORES, tally

_VIEWS = RandomViews(zoom=(0.85, 1.05), shift=0.03, light=0.15, tint=0.02)
_LABEL_SMOOTHING = 0.1


def fine_tune(
    descriptor: Backbone,
    pixels: np.ndarray,
    codes: np.ndarray,
    held_out: np.ndarray,
    schedule: Schedule,
    *,
    checkpoints: Path | None = None,
    advance: Callable[[int], None] | None = None,
) -> tuple[OnPixels, History]:
    """Train on the rows that are not ``held_out``, and keep the epoch that is best on those.

    ``codes`` number the classes from 0. The network has an output for each, also for one that
    only the held-out rows have. With no such rows, the last epoch is kept.
    """
    n_classes = int(codes.max()) + 1
    with seeded(schedule.seed):
        network = load_backbone(descriptor.backbone, descriptor.weights, classes=n_classes)
    data = np.delete(pixels, held_out, axis=0), np.delete(codes, held_out)
    held_pixels, held_codes = pixels[held_out], codes[held_out]

    def validate(current: nn.Module) -> float:
        answers = predict_batches(current, held_pixels).argmax(axis=1)
        return float(SCORES["mcc"](tally(held_codes, answers, n_classes)))

    checkpoint = None
    if checkpoints:
        settings = repr((descriptor, schedule, _VIEWS, _LABEL_SMOOTHING)).encode()
        name = xxhash.xxh3_128_hexdigest(settings + digest_of([pixels, codes, held_out]))
        checkpoint = checkpoints / f"checkpoint-{name}" / f"{name}.safetensors"
    history = fit_network(
        network,
        data,
        partial(nn.functional.cross_entropy, label_smoothing=_LABEL_SMOOTHING),
        schedule,
        labels=data[1],
        prepare=_VIEWS,
        validate=validate if len(held_out) else None,
        checkpoint=checkpoint,
        advance=advance,
    )
    return network, history
