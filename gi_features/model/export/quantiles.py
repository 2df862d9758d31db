"""The converter of ``QuantileTransformer``; skl2onnx's is slow and only approximate."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from gi_features.model.export.dispatch import TRANSFORMS
from gi_features.model.export.graph import N_PROBES, SLACK, Columns, Graph, unsupported

_MARGIN = 1e-7  # scikit-learn keeps ranks this far from 0 and 1 when it makes them normal
_DEGREE = 16


@TRANSFORMS.of("sklearn", "QuantileTransformer")
def _quantiles(graph: Graph, transformer: Any, columns: Columns) -> Columns:
    quantiles = transformer.quantiles_
    # A value that quantiles share would jump over their ranks if its last bit changed.
    rows, tied = np.nonzero(np.diff(quantiles, axis=0) == 0)
    if columns.slack(tied, quantiles[rows, tied]).any():
        reason = "it ranks recurring values that an earlier step rounds; put it before that step"
        raise unsupported(transformer, reason)
    # Quantiles are values seen in training, and so lie on the thresholds of boosted trees.
    columns.suggest(np.arange(columns.width), 1.001 * graph.rng.choice(quantiles, N_PROBES))
    normal = transformer.output_distribution == "normal"

    def take(places: np.ndarray) -> str:
        x, knots = columns.take(places), quantiles[:, places]
        # From both ends, so that a value that many quantiles share gets their middle rank.
        upward = _position(graph, x, knots)
        downward = _position(graph, graph.op("Neg", x), -knots[::-1])
        ranks = graph.op("Div", graph.op("Sub", upward, downward), 2 * max(len(knots) - 1, 1))
        ranks = graph.like_input(graph.op("Add", ranks, 0.5))
        if normal:
            top = graph.op("Greater", graph.like_input(graph.op("Add", x, _MARGIN)), knots[-1])
            bottom = graph.op("Less", graph.like_input(graph.op("Sub", x, _MARGIN)), knots[0])
        else:
            top, bottom = graph.op("Equal", x, knots[-1]), graph.op("Equal", x, knots[0])
        ranks = graph.op("Where", bottom, 0, graph.op("Where", top, 1, ranks))
        return graph.like_input(_normal_scores(graph, ranks)) if normal else ranks

    # The polynomial's error does not shrink with the score.
    return Columns(columns.width, take, slack=lambda _, values: SLACK * (np.abs(values) + normal))


def _position(graph: Graph, x: str, knots: np.ndarray) -> str:
    """Find each value's fractional place among its column's sorted knots, by binary search."""
    n_steps = len(knots).bit_length()
    padded = np.pad(knots, [(0, 2**n_steps + 1 - len(knots)), (0, 0)], constant_values=np.inf)
    table = graph.constant(padded)

    def knot(place: str) -> str:
        return graph.op("GatherElements", table, graph.cast(place, np.int64), axis=0)

    place = graph.op("Mul", x, 0)
    for step in reversed(range(n_steps)):
        further = graph.op("Add", place, 2**step)
        place = graph.op("Where", graph.op("LessOrEqual", knot(further), x), further, place)
    low, high = knot(place), knot(graph.op("Add", place, 1))
    gap = graph.op("Max", graph.op("Sub", high, low), 1e-300)
    share = graph.op("Div", graph.op("Sub", x, low), gap)
    return graph.op("Add", place, graph.op("Clip", share, 0, 1))


def _normal_scores(graph: Graph, ranks: str) -> str:
    """Invert the normal distribution by a polynomial in ``sqrt(-log(tail))``, to about 1e-7."""
    tails = graph.op("Max", graph.op("Min", ranks, graph.op("Sub", 1, ranks)), _MARGIN)
    grid = np.sqrt(-np.log(np.geomspace(_MARGIN, 0.5, 2000)))
    curve = np.polynomial.Polynomial.fit(grid, -ndtri(np.exp(-(grid**2))), _DEGREE)
    offset, scale = curve.mapparms()
    roots = graph.op("Sqrt", graph.op("Neg", graph.op("Log", tails)))
    roots = graph.op("Add", graph.op("Mul", roots, scale), offset)
    size = graph.constant(curve.coef[-1])
    for coefficient in curve.coef[-2::-1]:
        size = graph.op("Add", graph.op("Mul", size, roots), coefficient)
    return graph.op("Mul", size, graph.op("Sign", graph.op("Sub", ranks, 0.5)))
