"""Converters of scikit-learn's transformers and wrappers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from gi_features.model.export.dispatch import TRANSFORMS, WRAPPERS, transform
from gi_features.model.export.graph import (
    N_PROBES,
    SLACK,
    Columns,
    Graph,
    require_fitted,
    unsupported,
)


def arcsinh(graph: Graph, x: str) -> str:
    """Spell out arcsinh, which ONNX Runtime has only for float32."""
    root = graph.op("Sqrt", graph.op("Add", graph.op("Mul", x, x), 1))
    return graph.op(
        "Mul", graph.op("Sign", x), graph.op("Log", graph.op("Add", graph.op("Abs", x), root))
    )


def _log1p(graph: Graph, x: str) -> str:
    return graph.op("Log", graph.op("Add", x, 1))


_INVERSES = {"Add": np.subtract, "Sub": np.add, "Mul": np.divide, "Div": np.multiply}
# Each function's nodes, its inverse, and whether all libraries round it alike.
_FUNCTIONS: dict[Any, tuple[Callable[[Graph, str], str], Callable[..., np.ndarray], bool]] = {
    np.abs: (lambda graph, x: graph.op("Abs", x), np.abs, True),
    np.arcsinh: (arcsinh, lambda y: np.sinh(y.clip(-20, 20)), False),
    np.log1p: (_log1p, lambda y: np.expm1(y.clip(0, 20)), False),
    np.sqrt: (lambda graph, x: graph.op("Sqrt", x), np.square, True),
    np.square: (lambda graph, x: graph.op("Mul", x, x), lambda y: np.sqrt(np.abs(y)), True),
    np.tanh: (
        lambda graph, x: graph.op("Tanh", x),
        lambda y: np.arctanh(y.clip(-0.99, 0.99)),
        False,
    ),
}


@WRAPPERS.of("sklearn", "Pipeline")
def _pipeline(pipeline: Any) -> list[Any]:
    return [step for _, step in pipeline.steps]


@WRAPPERS.of("sklearn", "FrozenEstimator")
def _frozen(frozen: Any) -> list[Any]:
    return [frozen.estimator]


@WRAPPERS.of(
    "sklearn", "GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV"
)
def _search(search: Any) -> list[Any]:
    require_fitted(search)
    if not search.refit:
        raise unsupported(search, "it kept no model; use refit=True")
    return [search.best_estimator_]


def arithmetic(
    graph: Graph, columns: Columns, operator: str, operand: Any, *, rounded: bool = False
) -> Columns:
    """Combine each column with its own number, if there are any, as NumPy would in place.

    With ``rounded``, those numbers are first brought to the precision of the input.
    """
    if operand is None:
        return columns

    def take(places: np.ndarray) -> str:
        numbers = graph.constant(operand[places])
        numbers = graph.like_input(numbers) if rounded else numbers
        return graph.like_input(graph.op(operator, columns.take(places), numbers))

    def suggest(places: np.ndarray, values: np.ndarray) -> None:
        columns.suggest(places, _INVERSES[operator](values, operand[places]))

    def slack(places: np.ndarray, values: np.ndarray) -> np.ndarray:
        invert = _INVERSES[operator]
        carried = columns.slack(places, invert(values, operand[places]))
        if operator in ("Mul", "Div"):
            carried = np.abs(carried / invert(1, operand[places]))
        return carried + (carried > 0) * SLACK / 4 * np.abs(values)

    return Columns(columns.width, take, suggest, slack)


def _clipped(graph: Graph, columns: Columns, low: float, high: float) -> Columns:
    def take(places: np.ndarray) -> str:
        return graph.like_input(graph.op("Clip", columns.take(places), low, high))

    return Columns(columns.width, take, columns.suggest, columns.slack)


def _spread_probes(graph: Graph, scaled: Columns, low: float, high: float) -> Columns:
    scaled.suggest(np.arange(scaled.width), graph.rng.uniform(low, high, (N_PROBES, scaled.width)))
    return scaled


@TRANSFORMS.of("sklearn", "StandardScaler")
def _standard(graph: Graph, scaler: Any, columns: Columns) -> Columns:
    means = scaler.mean_ if scaler.with_mean else None
    centred = arithmetic(graph, columns, "Sub", means, rounded=True)
    scaled = arithmetic(graph, centred, "Div", scaler.scale_, rounded=True)
    return _spread_probes(graph, scaled, -1, 1)


@TRANSFORMS.of("sklearn", "RobustScaler")
def _robust(graph: Graph, scaler: Any, columns: Columns) -> Columns:
    centred = arithmetic(graph, columns, "Sub", scaler.center_)
    return _spread_probes(graph, arithmetic(graph, centred, "Div", scaler.scale_), -1, 1)


@TRANSFORMS.of("sklearn", "MinMaxScaler")
def _min_max(graph: Graph, scaler: Any, columns: Columns) -> Columns:
    scaled = arithmetic(graph, arithmetic(graph, columns, "Mul", scaler.scale_), "Add", scaler.min_)
    _spread_probes(graph, scaled, *scaler.feature_range)
    return _clipped(graph, scaled, *scaler.feature_range) if scaler.clip else scaled


@TRANSFORMS.of("sklearn", "MaxAbsScaler")
def _max_abs(graph: Graph, scaler: Any, columns: Columns) -> Columns:
    scaled = _spread_probes(graph, arithmetic(graph, columns, "Div", scaler.scale_), 0, 1)
    return _clipped(graph, scaled, -1, 1) if scaler.clip else scaled


@TRANSFORMS.of("sklearn", "SimpleImputer")
def _imputer(graph: Graph, imputer: Any, columns: Columns) -> Columns:
    # A saved model refuses NaN, so all that remains is the dropping of empty columns.
    if imputer.add_indicator or imputer.missing_values is not np.nan:
        raise unsupported(imputer, "use missing_values=np.nan and add_indicator=False")
    return columns.select(np.flatnonzero(~np.isnan(imputer.statistics_.astype(float))))


@TRANSFORMS.of("sklearn", "FunctionTransformer")
def _function(graph: Graph, transformer: Any, columns: Columns) -> Columns:
    if transformer.func is None:
        return columns
    if transformer.func not in _FUNCTIONS:
        known = ", ".join(f"np.{function.__name__}" for function in _FUNCTIONS)
        raise unsupported(transformer, f"a file holds no code, so the function must be {known}")
    apply, invert, exact = _FUNCTIONS[transformer.func]

    def take(places: np.ndarray) -> str:
        return graph.like_input(apply(graph, columns.take(places)))

    def suggest(places: np.ndarray, values: np.ndarray) -> None:
        columns.suggest(places, invert(values if exact else values * 1.001))  # off the thresholds

    def slack(places: np.ndarray, values: np.ndarray) -> np.ndarray:
        x = invert(values)
        carried = np.abs(transformer.func(x + columns.slack(places, x)) - transformer.func(x))
        return carried if exact else carried + SLACK * np.abs(values) + 1e-15

    return Columns(columns.width, take, suggest, slack)


@TRANSFORMS.of("sklearn", "PowerTransformer")
def _yeo_johnson(graph: Graph, transformer: Any, columns: Columns) -> Columns:
    if transformer.method != "yeo-johnson":
        raise unsupported(transformer, "use method='yeo-johnson'")
    # The powers of positive and negative values; a tiny one stands in for the logarithm at 0.
    both = np.array([transformer.lambdas_, 2 - transformer.lambdas_], float)
    both[np.abs(both) < 1e-8] = 1e-8

    def take(places: np.ndarray) -> str:
        x = columns.take(places)
        powers = graph.op("Where", graph.op("GreaterOrEqual", x, 0), *both[:, places])
        grown = graph.op("Exp", graph.op("Mul", _log1p(graph, graph.op("Abs", x)), powers))
        sizes = graph.op("Div", graph.op("Sub", grown, 1), powers)
        return graph.like_input(graph.op("Mul", sizes, graph.op("Sign", x)))

    def logarithms(places: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        powers = np.where(values >= 0, *both[:, places])
        return np.log1p(np.maximum(powers * np.abs(values), -0.999)), powers

    def suggest(places: np.ndarray, values: np.ndarray) -> None:
        inverse = np.expm1(np.divide(*logarithms(places, values * 1.001)).clip(max=20))
        columns.suggest(places, np.sign(values) * inverse)

    def slack(places: np.ndarray, values: np.ndarray) -> np.ndarray:
        return SLACK * np.abs(values) * (1 + logarithms(places, values)[0].clip(min=0))

    powered = Columns(columns.width, take, suggest, slack)
    return _standard(graph, transformer._scaler, powered) if transformer.standardize else powered


@TRANSFORMS.of("sklearn", "PCA")
def _pca(graph: Graph, pca: Any, columns: Columns) -> Columns:
    axes = pca.components_.T / (np.sqrt(pca.explained_variance_) if pca.whiten else 1)
    projected = graph.op("MatMul", graph.op("Sub", columns.whole, pca.mean_), axes)
    return graph.columns(projected, axes.shape[1])


def _weighted(graph: Graph, owner: Any, name: str, block: Columns) -> Columns:
    weight = (owner.transformer_weights or {}).get(name)
    weights = None if weight is None else np.full(block.width, weight)
    return arithmetic(graph, block, "Mul", weights, rounded=True)


@TRANSFORMS.of("sklearn", "FeatureUnion")
def _union(graph: Graph, union: Any, columns: Columns) -> Columns:
    parts = [(name, part) for name, part in union.transformer_list if part != "drop"]
    return graph.stack([_weighted(graph, union, n, transform(graph, p, columns)) for n, p in parts])


@TRANSFORMS.of("sklearn", "ColumnTransformer")
def _by_column(graph: Graph, owner: Any, columns: Columns) -> Columns:
    import pandas as pd

    names = getattr(owner, "feature_names_in_", None)
    numbers = pd.DataFrame([np.arange(columns.width)], columns=names)
    blocks = []
    for name, part, chosen in owner.transformers_:
        places = np.ravel(_safe_indexing(numbers, chosen, axis=1))
        if part != "drop" and len(places):
            block = transform(graph, part, columns.select(places))
            blocks.append(_weighted(graph, owner, name, block))
    return graph.stack(blocks)
