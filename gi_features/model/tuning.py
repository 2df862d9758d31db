"""Train a recipe's networks, and describe each training image with one that has not seen it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gi_features.deep.descriptors import Backbone, Bagged, FineTuned
from gi_features.deep.device import device_name, require_extra, resolve_device
from gi_features.deep.schedule import Schedule
from gi_features.deep.stored import StoredNetwork
from gi_features.deep.weights import find_weights
from gi_features.errors import InputError
from gi_features.evaluate.stages import Stages
from gi_features.extraction.engine import extract
from gi_features.extraction.learning import gather_pixels
from gi_features.extraction.plan import Plan
from gi_features.model.options import Options
from gi_features.model.recipes import get_recipe
from gi_features.validation.out_of_fold import inner_folds

_SCHEDULE = Schedule(epochs=12, batch_size=64)
_FOLDS = 4
_BAG_PARTS, _OUT_OF_BAG = 10, 0.3


@dataclass
class Rows:
    """Training images: ``n_originals`` of them, then any augmented copies."""

    images: Sequence[Any]
    labels: np.ndarray
    groups: np.ndarray
    n_originals: int


@dataclass
class Tuned:
    """A trained descriptor, honest values for the training rows, and how the training went."""

    descriptor: Backbone
    values: np.ndarray
    info: dict[str, Any]


def label_to_tune(plan: Plan, options: Options) -> str | None:
    """Name the plan's network that this run trains, if any, once its weights are found."""
    recipe = get_recipe(options.recipe)
    wanted = options.fine_tune
    if recipe.bags and (wanted is False or len(plan.descriptors) > 1):
        raise InputError("a bagged recipe fine-tunes one backbone, and takes no other descriptors")
    if recipe.bags and (options.select or options.min_fps):
        raise InputError("a bagged recipe has no features to select, by score or by frame rate")
    if wanted is None:
        on_gpu = any(backbone.on_gpu for backbone in plan.backbones.values())
        wanted = bool(recipe.bags) or (recipe.fine_tune_on_gpu and on_gpu)
    if not wanted:
        return None
    if not plan.backbones:
        raise InputError("fine-tuning needs a network among the descriptors, such as mobilenet_v2")
    label, backbone = next(iter(plan.backbones.items()))
    require_extra("fine-tuning")
    find_weights(backbone.backbone, backbone.weights)
    return label


def tune(plan: Plan, label: str, rows: Rows, options: Options, stages: Stages) -> Tuned:
    """Train the network with this label, or the recipe's bags of it."""
    trainer = _Trainer(plan, label, rows, options, stages)
    bags = get_recipe(options.recipe).bags
    descriptor, values = _bag(trainer, bags) if bags else _cross_fit(trainer)
    info = {"device": device_name(descriptor.device), "networks": trainer.histories}
    return Tuned(descriptor, values, info)


def _cross_fit(trainer: _Trainer) -> tuple[Backbone, np.ndarray]:
    """Describe each fold with a network trained on the others, then train on all rows.

    The networks start from the same weights and last layer, which keeps their features alike.
    """
    parts = trainer.parts(_FOLDS)
    described = []
    for part in range(parts.max() + 1):
        network = trainer.train(parts == part, f"Fine-tune without fold {part + 1}")
        described.append(trainer.describe(FineTuned, network, parts == part))
    values = np.concatenate(described)[np.argsort(np.argsort(parts, kind="stable"))]
    network = trainer.train(np.zeros(len(parts), bool), "Fine-tune on all")
    return trainer.descriptor(FineTuned, [network]), values


def _bag(trainer: _Trainer, count: int) -> tuple[Backbone, np.ndarray]:
    """Train each network on 70 % of the groups, taking turns so that every row is left out.

    In the place of a network that has seen a row stands one that has not.
    """
    parts = trainer.parts(min(_BAG_PARTS, 3 * count))
    n_parts = parts.max() + 1
    turns = np.arange(count * max(1, round(_OUT_OF_BAG * n_parts))).reshape(count, -1) % n_parts
    unseen = np.array([np.isin(parts, left_out) for left_out in turns])
    values = np.zeros((count, len(parts), trainer.n_classes), np.float32)
    networks = []
    for member, rows in enumerate(unseen):
        networks.append(trainer.train(rows, f"Fine-tune {member + 1} of {count}", member=member))
        values[member, rows] = trainer.describe(Bagged, networks[-1], rows)
    draws = np.random.default_rng(trainer.schedule.seed).random((count, *unseen.shape))
    stand_ins = np.where(unseen, np.arange(count)[:, None], (draws * unseen).argmax(axis=1))
    return trainer.descriptor(Bagged, networks), np.hstack([*values[stand_ins, range(len(parts))]])


class _Trainer:
    """Trains networks on parts of one set of rows."""

    def __init__(
        self, plan: Plan, label: str, rows: Rows, options: Options, stages: Stages
    ) -> None:
        self._steps, self._backbone = plan.steps, plan.backbones[label]
        self._rows, self._options, self._stages = rows, options, stages
        classes, self._codes = np.unique(rows.labels[: rows.n_originals], return_inverse=True)
        self.n_classes = len(classes)
        self.schedule = replace(
            _SCHEDULE,
            epochs=options.epochs or _SCHEDULE.epochs,
            seed=options.seed,
            device=resolve_device(self._backbone.device),
        )
        self.histories: list[dict[str, Any]] = []
        with stages("Gather pixels", rows.n_originals) as advance:
            originals = rows.images[: rows.n_originals]
            self._pixels = gather_pixels(plan, label, originals, options.n_jobs, advance)

    def parts(self, count: int) -> np.ndarray:
        """Give each row's grouped fold; a copy is in its original's."""
        groups, originals = self._rows.groups, self._rows.n_originals
        folds = inner_folds(count, self._codes, groups[:originals], self.schedule.seed)
        parts = np.zeros(len(groups), int)
        for part, (_, rows) in enumerate(folds):
            parts[np.isin(groups, groups[rows])] = part
        return parts

    def train(self, unseen: np.ndarray, stage: str, member: int | None = None) -> StoredNetwork:
        """Train without some rows. A bag's member has its own seed, and keeps its last layer."""
        from gi_features.deep.fine_tuning import fine_tune

        cache = self._options.cache
        with self._stages(stage, self.schedule.epochs) as advance:
            module, history = fine_tune(
                self._backbone,
                self._pixels,
                self._codes,
                np.flatnonzero(unseen[: len(self._codes)]),
                replace(self.schedule, seed=self.schedule.seed + (member or 0)),
                checkpoints=None if cache is None else Path(cache).expanduser(),
                advance=advance,
            )
            self.histories.append({"validation_mcc": history.scores, "epoch": history.best_epoch})
            if member is None:
                module.body.reset_classifier(0)
            classes = 0 if member is None else self.n_classes
            return StoredNetwork.of(module, self._backbone.backbone, self._backbone.size, classes)

    def describe(
        self, kind: type[FineTuned], network: StoredNetwork, rows: np.ndarray
    ) -> np.ndarray:
        """Describe some rows with one network."""
        plan = Plan(self._steps, {kind.name: self.descriptor(kind, [network])})
        images = [self._rows.images[row] for row in np.flatnonzero(rows).tolist()]
        described = extract(plan, images, n_jobs=self._options.n_jobs)
        described.raise_failures()
        return described.values

    def descriptor(self, kind: type[FineTuned], networks: list[StoredNetwork]) -> Backbone:
        """Make trained networks a descriptor."""
        descriptor = kind().set_params(**self._backbone.get_params() | {"weights": None})
        descriptor.networks_ = tuple(networks)
        return descriptor
