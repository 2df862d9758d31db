"""The choices that a training run takes."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from tempfile import TemporaryDirectory

from gi_features.deep.descriptors import Backbone
from gi_features.descriptors.base import Descriptor
from gi_features.errors import InputError
from gi_features.extraction.engine import CacheFolder
from gi_features.extraction.plan import Plan
from gi_features.model.recipes import Recipe, get_recipe


@dataclass(frozen=True)
class Options:
    """How to train.

    Attributes
    ----------
    recipe : str or Recipe
        A name from ``recipes.RECIPES``, or a recipe of your own.
    features : list of str or Descriptor, optional
        Replaces the recipe's descriptors; for a feature table, keeps only these.
    select : bool
        Choose columns by genetic search.
    min_fps : float, optional
        Choose the best descriptors that keep up with this many frames a second on one thread.
    min_recall : (str, float), optional
        A class, and the recall that the thresholds must give it.
    keep_copies : bool
        Train on copies and near-copies of test images too, as a published protocol may demand.
    seed : int
    cache : path, optional
        The folder of the parquet cache.
    n_jobs : int, optional
    device : {"auto", "cpu", "cuda", "cuda:N"}
        Where networks learn and run.
    fine_tune : bool, optional
        Whether to train the first network among the descriptors; by default the recipe decides.
    backbone : str, optional
        A timm name that replaces that network.
    weights : path, optional
        A file of its pretrained weights, instead of the hub's.
    epochs : int, optional
        For each network that is trained.
    """

    recipe: str | Recipe = "default"
    features: Sequence[str | Descriptor] | None = None
    select: bool = False
    min_fps: float | None = None
    min_recall: tuple[str, float] | None = None
    keep_copies: bool = False
    seed: int = 0
    cache: CacheFolder = None
    n_jobs: int | None = -1
    device: str = "auto"
    fine_tune: bool | None = None
    backbone: str | None = None
    weights: str | os.PathLike[str] | None = None
    epochs: int | None = None

    def plan(self) -> Plan:
        """Return the recipe's preprocessing with the chosen descriptors, network and device."""
        recipe = get_recipe(self.recipe)
        plan = recipe.plan(self.features)
        if self.backbone or self.weights:
            if not plan.backbones:
                raise InputError(
                    "a backbone or weights need a recipe with a network, such as lire-cnn"
                )
            label, network = next(iter(plan.backbones.items()))
            if self.backbone:
                network = Backbone(self.backbone, size=network.size)
            network.weights = self.weights
            plan = recipe.plan(list((plan.descriptors | {label: network}).values()))
        return plan.on(self.device)

    @contextmanager
    def with_cache(self) -> Iterator[Options]:
        """Yield these options with a cache, a temporary one if need be: a run has two passes."""
        if self.cache is not None:
            yield self
            return
        with TemporaryDirectory(prefix="gi_features-") as folder:
            yield replace(self, cache=folder)
