"""Named ways from pixels to a label: preprocessing, descriptors and a learner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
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

    With ``augment``, training adds changed copies of images until the classes are equal. GA-Boost
    tunes thresholds for the score that ``thresholds`` names, if any. With ``fine_tune_on_gpu``, the
    first network among the descriptors is fine-tuned by default where there is a GPU. With
    ``bags``, that many copies of it are, and the classifier gets their class probabilities.
    """

    preprocess: Sequence[Step]
    descriptors: Sequence[str | Descriptor]
    learner: Callable[[int, int | None], Any]
    augment: bool = False
    thresholds: str | None = "macro_f1"
    fine_tune_on_gpu: bool = False
    bags: int = 0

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
    whole_scene: list[Any] = ["jcd", "color_layout", gi.make_descriptor("lbp", radius=[1, 2])]
    return Recipe(
        tissue_steps(),
        ["lesion_contrast", "tissue_covariance", *whole_scene],
        lambda seed, n_jobs: gi.HeterogeneousVotingClassifier(random_state=seed, n_jobs=n_jobs),
        thresholds="mcc",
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


def _lire_cnn() -> Recipe:
    """The thesis's real-time system, with a small Gabor bank and inpainting radius for speed."""
    gabor = gi.make_descriptor("gabor", wavelengths=[4, 8], orientations=4)
    lire = ["correlogram", "color_layout", "edge_histogram", "jcd", "cedd", "fcth", "lire_tamura"]
    return Recipe(
        [*tissue_steps(), gi.RemoveReflections(radius=1)],
        [*lire, gabor, gi.make_descriptor("lbp", radius=[1, 2, 3, 4, 5]), "mobilenet_v2"],
        lambda seed, n_jobs: gi.NetworkClassifier(random_state=seed),
        augment=True,
        fine_tune_on_gpu=True,
    )


def _bagged_cnn() -> Recipe:
    """The thesis's eleven bagged networks under a stacking network of five layers."""
    return Recipe(
        tissue_steps(),
        ["mobilenet_v2"],
        lambda seed, n_jobs: gi.NetworkClassifier((128, 64, 64, 32), random_state=seed),
        thresholds=None,
        bags=11,
    )


def _bagged_cnn_vote() -> Recipe:
    from gi_features.model.member_vote import MemberVote

    return replace(_bagged_cnn(), learner=lambda seed, n_jobs: MemberVote())


RECIPES: dict[str, Callable[[], Recipe]] = {
    "default": _default,
    "voting": _voting,
    "treenet": _treenet,
    "lire-cnn": _lire_cnn,
    "bagged-cnn": _bagged_cnn,
    "bagged-cnn-vote": _bagged_cnn_vote,
}
