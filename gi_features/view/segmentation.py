"""A segmenter's masks for the page."""

from typing import Any

import numpy as np

from gi_features.segment.model import THRESHOLD, Segmenter
from gi_features.segment.polyps import PREDICTED_COLOR, find_polyps
from gi_features.view.pictures import overlay

_LISTED_POLYPS = 3


class SegmenterView:
    """Show a frame's mask, with the size of its largest polyps."""

    def __init__(self, model: Segmenter) -> None:
        self._model = model

    def summary(self) -> dict[str, Any]:
        """Give nothing, since there are no classes to chart."""
        return {}

    def explain(self, rgb: np.ndarray) -> dict[str, Any]:
        """Give the number of polyps, their sizes and the mask."""
        probabilities = self._model.probabilities(rgb)
        polyps = find_polyps(probabilities)
        sizes = (
            f"{polyp.width} x {polyp.height} pixels, {polyp.share:.1%} of the frame"
            for polyp in polyps[:_LISTED_POLYPS]
        )
        return {
            "headline": f"{len(polyps) or 'No'} polyp{'s' * (len(polyps) > 1)}",
            "note": "; ".join(sizes),
            "overlays": [overlay("Polyp", probabilities > THRESHOLD, PREDICTED_COLOR)],
        }
