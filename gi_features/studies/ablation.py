"""What each preprocessing step, descriptor and classifier of a recipe is worth."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

import gi_features as gi
from gi_features.evaluate.comparison import compare, comparison_section, write_comparisons
from gi_features.evaluate.stages import Stages
from gi_features.io.datasets import Dataset
from gi_features.learn.members import MEMBERS, make_member
from gi_features.model.options import Options
from gi_features.model.protocol import make_protocol
from gi_features.model.recipes import KVASIR_SIX, Recipe, get_recipe
from gi_features.model.tables import descriptor_labels
from gi_features.model.training import answer_rounds

Variants = Iterator[tuple[str, Options]]

_THESIS_DESCRIPTORS = (*KVASIR_SIX, "gabor", "lbp")
_REFLECTIONS = {
    "highlights inpainted": {},
    "published rule, Telea": {"detector": "published"},
    "published rule, Navier-Stokes": {"detector": "published", "fill": "navier_stokes"},
    "published rule, cropped": {"detector": "published", "fill": "crop"},
}
_EXPLANATIONS = {
    "preprocessing": "The recipe's descriptors and one SVM, with the pixels changed in one way.",
    "descriptors": "One SVM on all of the recipe's descriptors, on each alone, and without each.",
    "classifiers": "The recipe's features under each classifier. Only the first has thresholds.",
}
PARTS = tuple(_EXPLANATIONS)


def run_ablation(
    data: Dataset,
    out: Path,
    options: Options,
    *,
    parts: Sequence[str] = PARTS,
    test_data: Dataset | None = None,
    folds: int = 5,
    stages: Stages | None = None,
) -> dict[str, Any]:
    """Score variants of a recipe on the same splits, and test each against the recipe.

    Writes ``report.html``, ``results.csv`` and ``metrics.json``, whose contents it returns.
    """
    stages = stages or Stages()
    makers = {"preprocessing": _steps, "descriptors": _descriptors, "classifiers": _classifiers}
    rows, sections = [], []
    with options.with_cache() as options:
        protocol = make_protocol(data, options, stages, test_data=test_data, folds=folds)
        for part in parts:
            if part == "preprocessing" and data.features is not None:
                protocol.findings.notes.append("Preprocessing cannot be varied on a feature table.")
                continue
            variants, answers = dict(makers[part](options, data)), {}
            with stages(part.capitalize(), len(variants)) as advance:
                for name, variant in variants.items():
                    try:
                        answers[name] = answer_rounds(protocol.rounds, variant)
                    except gi.InputError as error:
                        if not answers:  # without the reference there is nothing to compare
                            raise
                        protocol.findings.failures.append(f"variant {name!r}: {error}")
                    advance(1)
            compared = compare(protocol.truth, answers, protocol.groups, options.seed)
            rows += [{"part": part, **row} for row in compared]
            sections.append(comparison_section(part.capitalize(), _EXPLANATIONS[part], compared))
    protocol.findings.sections += sections
    return write_comparisons(
        out, f"Ablation on {data.source.resolve().name}", rows, protocol.findings
    )


class _Member(ClassifierMixin, BaseEstimator):
    """A member of the vote on its own, without the vote's inner folds."""

    def __init__(self, name: str, seed: int) -> None:
        self.name = name
        self.seed = seed

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.model_ = make_member(self.name, X.shape[1], self.seed).fit(np.asarray(X), codes)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.model_.predict(np.asarray(X))]


def _alone(options: Options, member: str) -> Recipe:
    """Return the recipe with one named member as its only classifier."""
    return replace(
        get_recipe(options.recipe), learner=lambda seed, _: _Member(member, seed), thresholds=None
    )


def _steps(options: Options, data: Dataset) -> Variants:
    recipe = _alone(options, "svm")
    others = [step for step in recipe.preprocess if not isinstance(step, gi.RemoveReflections)]
    variants = {"the recipe's steps": recipe}
    for step in recipe.preprocess:
        rest = [other for other in recipe.preprocess if other is not step]
        variants[f"without {step.name}"] = replace(recipe, preprocess=rest)
    for name, settings in _REFLECTIONS.items():
        steps = [*others, gi.RemoveReflections().set_params(**settings)]
        if steps != list(recipe.preprocess):
            variants[f"reflections: {name}"] = replace(recipe, preprocess=steps)
    name = "without augmentation" if recipe.augment else "with augmentation"
    variants[name] = replace(recipe, augment=not recipe.augment)
    return ((name, replace(options, recipe=variant)) for name, variant in variants.items())


def _descriptors(options: Options, data: Dataset) -> Variants:
    options = replace(options, recipe=_alone(options, "svm"))
    own: dict[str, Any]
    if data.features is None:
        own = get_recipe(options.recipe).plan(options.features).descriptors
    else:
        chosen = [str(getattr(choice, "name", choice)) for choice in options.features or ()]
        own = {label: label for label in chosen or descriptor_labels(data.features)}
    yield "all together", options
    if len(own) > 1:
        for label, descriptor in own.items():
            yield f"only {label}", replace(options, features=[descriptor])
    if len(own) > 2:
        for label in own:
            rest = [descriptor for other, descriptor in own.items() if other != label]
            yield f"without {label}", replace(options, features=rest)
    if data.features is None and not options.features:
        for name in _THESIS_DESCRIPTORS:
            if name not in own:
                yield f"only {name}", replace(options, features=[name])
        yield "only Kvasir's six LIRE descriptors", replace(options, features=KVASIR_SIX)


def _classifiers(options: Options, data: Dataset) -> Variants:
    plain = replace(get_recipe(options.recipe), thresholds=None)
    yield "the recipe, with GA-Boost", options
    yield "without GA-Boost", replace(options, recipe=plain)
    yield "genetic selection", replace(options, recipe=plain, select=True)
    for member in MEMBERS:
        yield member.replace("_", " "), replace(options, recipe=_alone(options, member))
    network = replace(plain, learner=lambda seed, _: gi.NetworkClassifier(random_state=seed))
    yield "64-64 network", replace(options, recipe=network)
    yield "TreeNet", replace(options, recipe=replace(plain, learner=get_recipe("treenet").learner))
