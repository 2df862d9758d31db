"""What the page shows of a classifier: probabilities, the field of view and their causes."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from gi_features.model.loading import SavedModel
from gi_features.model.streaming import describe_one, image_plan, plan_classifier
from gi_features.model.timeline import class_color
from gi_features.preprocess.field_of_view import FieldOfView
from gi_features.view.attribution import Attribution
from gi_features.view.pictures import overlay

_LEFT_OUT_COLOR = (70, 130, 255)


class ClassifierView:
    """Explains a saved classifier's answer for a frame.

    The attribution starts from the training means in ``model.info["typical_values"]``. If the model
    has none, it starts from a plain frame of the tissue's mean colour.
    """

    def __init__(self, model: SavedModel) -> None:
        self._model, self._plan = model, image_plan(model)
        self._classify = plan_classifier(model)
        self._attribute = Attribution(self._plan.columns, self._classify)
        steps = [step for step in self._plan.steps if isinstance(step, FieldOfView)]
        self._find_field = replace(steps[0], crop=False) if steps else None
        self._typical = _typical_row(model)

    def summary(self) -> dict[str, Any]:
        """Give what is the same for every frame."""
        thresholds = self._model.thresholds_
        return {
            "classes": [str(label) for label in self._model.classes_],
            "colors": [class_color(place) for place in range(len(self._model.classes_))],
            "thresholds": None if thresholds is None else thresholds.tolist(),
            "descriptors": self._attribute.descriptors,
            "reference": "a plain frame of this colour"
            if self._typical is None
            else "the average training image",
        }

    def explain(self, rgb: np.ndarray) -> dict[str, Any]:
        """Give the answer for one frame, as plain JSON values."""
        described = describe_one(self._plan, rgb)
        probabilities = self._classify(described.values)
        place = self._model.classes_.tolist().index(self._model.decide(probabilities).tolist()[0])
        tissue = self._find_field(rgb).mask if self._find_field else None
        tissue = np.ones(rgb.shape[:2], bool) if tissue is None else tissue
        reference = self._typical
        if reference is None:
            plain = np.full_like(rgb, cv2.mean(rgb, tissue.view(np.uint8))[:3])
            reference = describe_one(self._plan, plain).values[0]
        baseline, shares = self._attribute(described.values[0], reference)
        if described.no_tissue[0]:
            note = "No tissue was found, so the answer means little."
        elif self._find_field is None:
            note = "This model looks for no field of view: it uses the whole frame."
        else:
            note = f"The field of view covers {tissue.mean():.0%} of the frame."
        layers = [overlay("Tint what is outside the field of view", ~tissue, _LEFT_OUT_COLOR)]
        return {
            "headline": "No tissue" if described.no_tissue[0] else str(self._model.classes_[place]),
            "note": note,
            "overlays": layers if self._find_field else [],
            "chosen": place,
            "no_tissue": bool(described.no_tissue[0]),
            "probabilities": probabilities[0].tolist(),
            "baseline": baseline.tolist(),
            "shares": shares.tolist(),
        }


def _typical_row(model: SavedModel) -> np.ndarray | None:
    means = model.info.get("typical_values") if isinstance(model.info, dict) else None
    if not isinstance(means, dict) or not all(name in means for name in model.columns):
        return None
    return np.array([means.get(name, 0) for name in image_plan(model).columns], np.float32)
