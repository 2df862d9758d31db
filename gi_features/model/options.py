"""The choices that a training run takes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from tempfile import TemporaryDirectory

from gi_features.descriptors.base import Descriptor
from gi_features.extraction.engine import CacheFolder
from gi_features.model.recipes import Recipe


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

    @contextmanager
    def with_cache(self) -> Iterator["Options"]:
        """Yield these options with a cache, a temporary one if need be: a run has two passes."""
        if self.cache is not None:
            yield self
            return
        with TemporaryDirectory(prefix="gi_features-") as folder:
            yield replace(self, cache=folder)
