"""The report's Grad-CAM pictures of where a model's network finds its evidence."""

from typing import Any

import numpy as np

from gi_features.deep.descriptors import Bagged
from gi_features.deep.device import require_extra
from gi_features.errors import InputError
from gi_features.evaluate.report import Picture, Section
from gi_features.evaluate.results import Predictions
from gi_features.extraction.engine import extract
from gi_features.extraction.learning import gather_pixels
from gi_features.model.loading import SavedModel
from gi_features.model.prediction import image_plan, proba_from_plan_values

_TITLE = "Where the network looks"
_MOST_CLASSES = 12
_STEP = 0.1  # of the mean size of the network's features


def attention_sections(model: SavedModel, predictions: Predictions) -> list[Section]:
    """Show each class's most confident answer, if the model has a network and the data pixels."""
    if predictions.data.features is not None or not (plan := image_plan(model)).backbones:
        return []
    try:
        require_extra("Grad-CAM")
    except InputError as error:
        return [Section(_TITLE, f"{error}.")]
    from gi_features.deep.grad_cam import heat_overlay

    answered = [
        np.flatnonzero(predictions.labels == name) for name in np.unique(predictions.labels)
    ]
    confidence = predictions.probabilities.max(axis=1)
    rows = [own[confidence[own].argmax()] for own in answered[:_MOST_CLASSES]]
    label, paths = next(iter(plan.backbones)), predictions.data.paths[rows].tolist()
    try:
        pixels = gather_pixels(plan, label, paths)
        maps = _maps(model, label, paths, pixels)
    except InputError as error:
        return [Section(_TITLE, f"{error}.")]
    pictures = [
        Picture.thumbnail(
            seen,
            heat_overlay(seen, heat),
            caption=f"Answered {predictions.labels[row]}; labelled {predictions.data.labels[row]}",
        )
        for row, seen, heat in zip(rows, pixels, maps, strict=True)
    ]
    text = (
        "Grad-CAM for the most confident answer of each class: yellow marks what raises the "
        "probability of the model's most probable class. The maps are coarse, and show nothing of "
        "what other descriptors add."
    )
    return [Section(_TITLE, text, pictures)]


def _maps(model: SavedModel, label: str, paths: list[str], pixels: np.ndarray) -> np.ndarray:
    import torch

    from gi_features.deep.grad_cam import grad_cam

    plan = image_plan(model)
    values = extract(plan, paths).values
    codes = proba_from_plan_values(model, values).argmax(axis=1)
    if isinstance(backbone := plan.backbones[label], Bagged):
        weights = np.eye(len(model.classes_))[codes]
    else:
        pairs = zip(values, codes, strict=True)
        weights = np.array([_slopes(model, row, plan.spans[label], code) for row, code in pairs])

    def score(outputs: Any) -> Any:
        return (outputs * torch.from_numpy(weights)).sum(dim=1)

    maps = np.sum([grad_cam(one.module(), pixels, score) for one in backbone.networks()], axis=0)
    return maps / np.maximum(maps.max(axis=(1, 2), keepdims=True), 1e-20)


def _slopes(model: SavedModel, row: np.ndarray, span: slice, code: int) -> np.ndarray:
    """Carry the gradient through the classifier, whatever it is, by central differences."""
    steps = np.zeros((span.stop - span.start, len(row)), np.float32)
    np.fill_diagonal(steps[:, span], _STEP * np.abs(row[span]).mean())
    above, below = (proba_from_plan_values(model, row + sign * steps)[:, code] for sign in (1, -1))
    slopes = above - below
    return slopes / max(np.abs(slopes).max(), 1e-300)
