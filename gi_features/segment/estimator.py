"""The scikit-learn-style front of polyp segmentation."""

import os
from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import xxhash
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from gi_features.deep.device import device_name
from gi_features.deep.schedule import Schedule
from gi_features.errors import InputError
from gi_features.extraction.sources import as_image_list
from gi_features.preprocess.working_size import resize_pixels
from gi_features.segment.designs import Design, get_design, loss_terms, require_training_extra
from gi_features.segment.metrics import count_pixels, overlap_scores
from gi_features.segment.model import THRESHOLD, Member, Segmenter
from gi_features.segment.pairs import pair_up, pixel_key, read_pair
from gi_features.segment.preparation import Preparation
from gi_features.validation.jobs import run_jobs
from gi_features.validation.splits import group_ids, holdout_split

_LEAST_PAN_SIZE = 128


class PolypSegmenter(BaseEstimator):
    """Learn polyp masks from images.

    Parameters
    ----------
    network : str
        ``light``, ``large``, ``unet``, ``unet++``, ``deeplabv3``, ``pan``, ``irv2net``,
        ``resunet++``, ``resunet++separable``, ``resunet++daspp`` or ``resunet++daspp_relu``. Each
        has its own values for the settings from ``encoder`` to ``loss`` that are left as None.
    encoder : str, optional
        A timm name. ResUNet++ takes none.
    size : int, optional
        The side of the square that the network sees; a multiple of 32.
    epochs, batch_size : int, optional
    learning_rate : float, optional
    loss : str, optional
        ``cross_entropy``, ``dice``, ``iou``, or a sum such as ``cross_entropy+dice``.
    color : str
        The colour space or channels, as for ``convert_color``.
    remove_reflections : bool
    augment : bool
        Flip, rotate, zoom and shift each image with its mask, and vary its light and tint.
    flips : bool
        Predict the mean of the image and its two mirror images.
    validation_share : float
        The share of the images, in whole groups, that chooses the epoch; with 0 the last is kept.
    seconds : float, optional
        A time budget for training, within which the learning rate completes its course.
    weights : path, optional
        The encoder's pretrained weights, instead of the hub's.
    checkpoints : path, optional
        A folder from which an interrupted fit resumes.
    device : {"auto", "cpu", "cuda", "cuda:N"}
    n_jobs : int, optional
        Threads that read images.
    random_state : int

    Attributes
    ----------
    model_ : Segmenter
    history_ : History
        Each epoch's loss and validation Dice, and the epoch that was kept.
    n_parameters_ : int
    validation_rows_ : ndarray of int
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        network: str = "light",
        *,
        encoder: str | None = None,
        size: int | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        loss: str | None = None,
        color: str = "rgb",
        remove_reflections: bool = False,
        augment: bool = True,
        flips: bool = True,
        validation_share: float = 0.1,
        seconds: float | None = None,
        weights: str | os.PathLike[str] | None = None,
        checkpoints: str | os.PathLike[str] | None = None,
        device: str = "auto",
        n_jobs: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.network = network
        self.encoder = encoder
        self.size = size
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.loss = loss
        self.color = color
        self.remove_reflections = remove_reflections
        self.augment = augment
        self.flips = flips
        self.validation_share = validation_share
        self.seconds = seconds
        self.weights = weights
        self.checkpoints = checkpoints
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state

    def settings(self) -> tuple[Design, Preparation, Schedule]:
        """Check the settings, and fill in the network's own."""
        design = get_design(self.network)
        if design.encoder is None and (self.encoder or self.weights):
            raise InputError(
                f"{self.network} has no pretrained encoder; leave out encoder and weights"
            )
        given = {field.name: getattr(self, field.name, None) for field in fields(design)}
        design = replace(design, **{k: value for k, value in given.items() if value is not None})
        loss_terms(design.loss)
        preparation = Preparation(design.size, self.color, self.remove_reflections)
        preparation.check()
        if design.architecture == "pan" and design.size < _LEAST_PAN_SIZE:
            raise InputError(f"pan needs a size of at least {_LEAST_PAN_SIZE}, not {design.size}")
        if not 0 <= self.validation_share < 1:
            raise InputError(
                f"validation_share must be from 0 to below 1, not {self.validation_share}"
            )
        schedule = Schedule(
            epochs=design.epochs,
            batch_size=design.batch_size,
            learning_rate=design.learning_rate,
            optimizer=design.optimizer,
            patience=None,
            seconds=self.seconds,
            seed=self.random_state,
            device=self.device,
        )
        schedule.check()
        return design, preparation, schedule

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        validation_rows: Any = None,
        advance: Callable[[int], None] | None = None,
    ) -> Self:
        """Train the network.

        Parameters
        ----------
        X, y : lists of paths or arrays
            Images and their masks. A mask array is polyp where it is not zero.
        groups : array-like, optional
            Each image's sequence or patient; none is split between training and validation.
        validation_rows : array-like of int, optional
            The rows that choose the epoch, instead of ``validation_share``.
        advance : callable, optional
            Called with the number of newly finished epochs.
        """
        design, preparation, schedule = self.settings()
        require_training_extra()
        pairs = pair_up(as_image_list(X), y)
        if len(pairs) < 2:
            raise InputError(f"a segmenter needs at least 2 images to learn from, not {len(pairs)}")
        held = np.zeros(len(pairs), bool)
        held[self._hold_out(groups, len(pairs)) if validation_rows is None else validation_rows] = 1
        read = run_jobs((partial(_squares, preparation, *pair) for pair in pairs), self.n_jobs)
        images, masks, keys = map(np.array, zip(*read, strict=True))
        del read
        if not masks[~held].any():
            raise InputError("every training mask is empty; polyps must be white on black")

        from gi_features.segment.learning import train_network
        from gi_features.segment.networks import count_parameters

        network, self.history_ = train_network(
            design,
            preparation,
            schedule,
            (images[~held], masks[~held]),
            (images[held], masks[held]) if held.any() else None,
            augment=self.augment,
            weights=self.weights,
            checkpoint=self._checkpoint(design, preparation, schedule, keys, held),
            advance=advance,
        )
        self.n_parameters_ = count_parameters(network.module)
        self.validation_rows_ = np.flatnonzero(held)
        info = self._info(design, held) | {"training_keys": sorted(keys.tolist())}
        self.model_ = Segmenter([Member(network, preparation, self.flips, info)])
        return self

    def predict_proba(self, X: Any) -> list[np.ndarray]:
        """Give each pixel's probability of polyp for each path or array, at its own size."""
        return self._model().predict_proba(X)

    def predict(self, X: Any) -> list[np.ndarray]:
        """Give a boolean mask for each path or array, at its own size."""
        return self._model().predict(X)

    def score_images(self, X: Any, y: Any) -> np.ndarray:
        """Give each image's Dice, at its own size."""
        model, pairs = self._model(), (read_pair(*pair) for pair in pair_up(as_image_list(X), y))
        counts = [count_pixels(mask, model.probabilities(rgb) > THRESHOLD) for rgb, mask in pairs]
        return overlap_scores(counts)["dice"]

    def score(self, X: Any, y: Any) -> float:
        """Give the mean of the images' Dice."""
        return float(self.score_images(X, y).mean())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which ``load_model`` runs without torch."""
        self._model().save(path)

    def _model(self) -> Segmenter:
        check_is_fitted(self)
        return self.model_.with_flips(self.flips)

    def _hold_out(self, groups: Any, count: int) -> np.ndarray:
        ids = group_ids(groups, count)
        if not self.validation_share or not ids.any() or count < 3:
            return np.empty(0, int)
        return holdout_split(np.zeros(count), ids, self.validation_share, self.random_state)[1]

    def _checkpoint(self, *decisive: Any) -> Path | None:
        if self.checkpoints is None:
            return None
        parts = [part.tolist() if isinstance(part, np.ndarray) else part for part in decisive]
        name = xxhash.xxh3_64_hexdigest(repr([*parts, self.augment]).encode())
        return Path(self.checkpoints, f"{self.network}-{name}.safetensors")

    def _info(self, design: Design, held: np.ndarray) -> dict[str, Any]:
        history = self.history_
        return {
            "network": self.network,
            "encoder": design.encoder,
            "parameters": self.n_parameters_,
            "loss": design.loss,
            "seed": int(self.random_state),
            "train_images": int((~held).sum()),
            "validation_images": int(held.sum()),
            "epochs": len(history.losses),
            "best_epoch": history.best_epoch,
            "validation_dice": history.scores[history.best_epoch - 1] if held.any() else None,
            "train_seconds": history.seconds,
            "device": device_name(self.device),
        }


def _squares(preparation: Preparation, *pair: Any) -> tuple[np.ndarray, np.ndarray, str]:
    rgb, polyp = read_pair(*pair)
    shares = resize_pixels(np.ascontiguousarray(polyp * np.uint8(255)), (preparation.size,) * 2)
    return preparation.shrink(rgb), shares, pixel_key(rgb)
