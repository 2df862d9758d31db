"""timm's own MobileNetV2, and a saved `lire-cnn` model, for the deep benchmarks."""

from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch

import gi_features as gi
from gi_features.deep.weights import MOBILENET_V2, find_weights
from gi_features.evaluate.stages import Stages
from gi_features.io.demo import write_demo
from gi_features.model.options import Options
from gi_features.model.training import train_and_save


def timm_mobilenet() -> Any:
    """Return the network without its last layer."""
    source = {"file": str(find_weights(MOBILENET_V2))}
    network = timm.create_model(MOBILENET_V2, True, num_classes=0, pretrained_cfg_overlay=source)
    return network.eval().requires_grad_(False)


def timm_inputs(network: Any, images: Any) -> Any:
    """Normalise N x H x W x 3 pixels as timm does."""
    mean, std = (np.array(network.pretrained_cfg[key], np.float32) for key in ("mean", "std"))
    planes = (np.asarray(images, np.float32) / 255 - mean) / std
    return torch.from_numpy(planes).permute(0, 3, 1, 2).contiguous()


def lire_cnn_model(
    scratch: Path, device: str, features: list[str] | None = None
) -> tuple[Any, bool]:
    """Train the frozen recipe on drawn images; say whether it labels other drawn ones well."""
    seen, unseen = (gi.load_dataset(write_demo(scratch / f"{n}", 12, seed=n)) for n in range(2))
    options = Options("lire-cnn", features, device=device, fine_tune=False)
    train_and_save(seen, scratch / "model.gi", options, Stages())
    model = gi.load_model(scratch / "model.gi", n_jobs=1, device=device)
    return model, model.score(unseen.paths, unseen.labels) > 0.6
