"""Turn the fitted steps of a model into one ONNX graph."""

from dataclasses import dataclass
from typing import Any

import numpy as np

# Importing these registers their converters.
from gi_features.model.export import classifiers, ensembles, ours, quantiles, transformers, trees  # noqa: F401
from gi_features.model.export.dispatch import probabilities, transform
from gi_features.model.export.graph import Graph


@dataclass
class Export:
    """A serialised graph, the numbers of the features that it takes, and rows to test it on."""

    graph: bytes
    places: np.ndarray
    probes: np.ndarray


def export(steps: list[Any], n_features: int) -> Export:
    """Convert transformers and a final classifier, refusing by name any that cannot be."""
    graph = Graph(n_features)
    columns = graph.features
    for step in steps[:-1]:
        columns = transform(graph, step, columns)
    return Export(*graph.finish(probabilities(graph, steps[-1], columns)), graph.probes)
