"""Named ways from pixels to a label: preprocessing, descriptors and a learner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import gi_features as gi
from gi_features.descriptors.base import Descriptor
from gi_features.errors import InputError
from gi_features.extraction.plan import Plan
from gi_features.preprocess.step import Step

KVASIR_SIX = ("jcd", "lire_tamura", "color_layout", "edge_histogram", "correlogram", "phog")


@dataclass(frozen=True)
class Recipe:
    """Preprocessing steps, descriptors, and a function from ``(seed, n_jobs)`` to a classifier.

    With ``augment``, training adds changed copies of images until the classes are equal. With
    ``thresholds``, it puts GA-Boost on top of the classifier.
    """

    preprocess: Sequence[Step]
    descriptors: Sequence[str | Descriptor]
    learner: Callable[[int, int | None], Any]
    augment: bool = False
    thresholds: bool = True

    def plan(self, descriptors: Sequence[str | Descriptor] | None = None) -> Plan:
        """Return the preprocessing with the recipe's descriptors, or with the given ones."""
        return Plan.of(self.preprocess, descriptors or self.descriptors)


def get_recipe(name: str | Recipe) -> Recipe:
    """Build the recipe of that name."""
    if isinstance(name, Recipe):
        return name
    if name not in RECIPES:
        raise InputError(f"there is no recipe {name!r}; choose from {', '.join(RECIPES)}")
    return RECIPES[name]()


def tissue_steps() -> list[Step]:
    """Return the steps that leave only tissue, at the working size."""
    return [gi.FieldOfView(), gi.WorkingSize(224)]


def _default() -> Recipe:
    return Recipe(
        tissue_steps(),
        ["lesion_contrast", "tissue_covariance", "jcd", "color_layout", "lbp"],
        lambda seed, n_jobs: gi.HeterogeneousVotingClassifier(random_state=seed, n_jobs=n_jobs),
    )


def _voting() -> Recipe:
    """The thesis's accuracy-weighted majority of three classifiers on each LIRE descriptor."""
    return Recipe(
        tissue_steps(),
        KVASIR_SIX,
        lambda seed, n_jobs: gi.HeterogeneousVotingClassifier(
            ["logistic_regression", "random_forest", "extra_trees"],
            feature_sets="each",
            voting="hard",
            weights="accuracy",
            resample=1.1,
            random_state=seed,
            n_jobs=n_jobs,
        ),
    )


def _treenet() -> Recipe:
    return Recipe(
        tissue_steps(),
        _default().descriptors,
        lambda seed, n_jobs: gi.TreeNetClassifier(random_state=seed, n_jobs=n_jobs),
    )


RECIPES: dict[str, Callable[[], Recipe]] = {
    "default": _default,
    "voting": _voting,
    "treenet": _treenet,
}
