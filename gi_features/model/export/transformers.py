"""Converters of scikit-learn's transformers and wrappers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from gi_features.model.export.dispatch import TRANSFORMS, WRAPPERS, transform
from gi_features.model.export.graph import N_PROBES, Columns, Graph, require_fitted, unsupported


def _arcsinh(graph: Graph, x: str) -> str:
    """Spell out arcsinh, which ONNX Runtime has only for float32."""
    root = graph.op("Sqrt", graph.op("Add", graph.op("Mul", x, x), 1))
    return graph.op(
        "Mul", graph.op("Sign", x), graph.op("Log", graph.op("Add", graph.op("Abs", x), root))
    )


_INVERSES = {"Add": np.subtract, "Sub": np.add, "Mul": np.divide, "Div": np.multiply}
_FUNCTIONS: dict[Any, Callable[[Graph, str], str]] = {
    np.abs: lambda graph, x: graph.op("Abs", x),
    np.arcsinh: _arcsinh,
    np.sqrt: lambda graph, x: graph.op("Sqrt", x),
    np.square: lambda graph, x: graph.op("Mul", x, x),
    np.tanh: lambda graph, x: graph.op("Tanh", x),
    np.log1p: lambda graph, x: graph.op("Log", graph.op("Add", x, 1)),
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

    return Columns(columns.width, take, suggest)


def _clipped(graph: Graph, columns: Columns, low: float, high: float) -> Columns:
    def take(places: np.ndarray) -> str:
        return graph.like_input(graph.op("Clip", columns.take(places), low, high))

    return Columns(columns.width, take, columns.suggest)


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
    if (apply := _FUNCTIONS.get(transformer.func)) is None:
        known = ", ".join(f"np.{function.__name__}" for function in _FUNCTIONS)
        raise unsupported(transformer, f"a file holds no code, so the function must be {known}")
    # Suggestions stop here: they could lie outside the function's domain.
    return Columns(
        columns.width, lambda places: graph.like_input(apply(graph, columns.take(places)))
    )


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
