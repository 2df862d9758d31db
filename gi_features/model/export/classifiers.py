"""Converters of linear models, support vector machines and neural networks."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gi_features.model.export.dispatch import (
    DECISIONS,
    PROBABILITIES,
    decisions,
    require_probabilities,
)
from gi_features.model.export.graph import N_PROBES, Columns, Graph, unsupported

_SOFTMAX_MODELS = ("LogisticRegression", "LogisticRegressionCV", "LinearDiscriminantAnalysis")
_ACTIVATIONS = {"identity": "Identity", "logistic": "Sigmoid", "relu": "Relu", "tanh": "Tanh"}
_AS_GOOD_AS_ALL = 0.95
_MOST_SINGLE_PRECISION_GAIN = 500  # decision values then err by about 3e-5 at most


@DECISIONS.of("sklearn", *_SOFTMAX_MODELS, "LinearSVC", "RidgeClassifier", "RidgeClassifierCV")
@DECISIONS.of("sklearn", "SGDClassifier", "Perceptron")
def _linear(graph: Graph, model: Any, columns: Columns) -> str:
    weights = np.atleast_2d(model.coef_).T
    used = np.flatnonzero(weights.any(axis=1)) if weights.any() else np.array([0])
    if len(used) > _AS_GOOD_AS_ALL * len(weights):  # then members can share their scaled input
        used = np.arange(len(weights))
    return graph.op("Add", graph.op("MatMul", columns.take(used), weights[used]), model.intercept_)


@PROBABILITIES.of("sklearn", *_SOFTMAX_MODELS)
def _softmax_model(graph: Graph, model: Any, columns: Columns) -> str:
    return graph.from_logits(decisions(graph, model, columns), len(model.classes_))


@PROBABILITIES.of("sklearn", "SGDClassifier")
def _one_versus_rest(graph: Graph, model: Any, columns: Columns) -> str:
    require_probabilities(model)
    if model.loss != "log_loss":
        raise unsupported(model, "use loss='log_loss', or wrap it in CalibratedClassifierCV")
    scores = graph.sigmoid(decisions(graph, model, columns))
    return graph.two_classes(scores) if len(model.classes_) == 2 else graph.normalize(scores)


def dense_layers(
    graph: Graph, x: str, weights: Sequence[Any], biases: Sequence[Any], activation: str
) -> str:
    """Add fully connected layers, with the ONNX operator ``activation`` between them."""
    for layer, (matrix, bias) in enumerate(zip(weights, biases, strict=True)):
        x = graph.op("Gemm", graph.op(activation, x) if layer else x, matrix, bias)
    return x


@PROBABILITIES.of("sklearn", "MLPClassifier")
def _perceptron(graph: Graph, model: Any, columns: Columns) -> str:
    activation = _ACTIVATIONS[model.activation]
    logits = dense_layers(graph, columns.whole, model.coefs_, model.intercepts_, activation)
    return graph.from_logits(logits, len(model.classes_))


def kernel_precision(vectors: np.ndarray, gamma: float, coefficients: np.ndarray) -> DTypeLike:
    """Choose float32 for an RBF kernel's products unless the coefficients magnify its errors.

    One row's time goes on reading the vectors, which float32 halves.
    """
    gain = gamma * vectors.var(axis=0).sum() * np.linalg.norm(coefficients, axis=0).max()
    return np.float32 if gain <= _MOST_SINGLE_PRECISION_GAIN else np.float64


def rbf_kernel(
    graph: Graph, columns: Columns, vectors: np.ndarray, gamma: float, dtype: DTypeLike
) -> str:
    """Add ``exp(-gamma * |x - v|²)`` for each of the vectors."""
    columns.suggest(np.arange(columns.width), graph.rng.choice(vectors, N_PROBES))
    centre = vectors.mean(axis=0, dtype=np.float64)
    scaled = (vectors - centre) * np.sqrt(gamma)
    x = graph.op("Mul", graph.op("Sub", columns.whole, centre), np.sqrt(gamma))
    exponents = graph.op(
        "Sub", graph.product(x, 2 * scaled.T, dtype), np.square(scaled).sum(axis=1)
    )
    exponents = graph.op("Sub", exponents, graph.row_sums(graph.op("Mul", x, x)))
    return graph.op("Exp", exponents)


def _kernel(graph: Graph, model: Any, columns: Columns, coefficients: np.ndarray) -> str:
    if model.kernel == "rbf":
        dtype = kernel_precision(model.support_vectors_, model._gamma, coefficients)
        return rbf_kernel(graph, columns, model.support_vectors_, model._gamma, dtype)
    if model.kernel not in ("linear", "poly", "sigmoid"):
        raise unsupported(model, "use one of the built-in kernels")
    products = graph.op("MatMul", columns.whole, model.support_vectors_.T)
    if model.kernel == "linear":
        return products
    shifted = graph.op("Add", graph.op("Mul", products, model._gamma), model.coef0)
    if model.kernel == "poly":
        return graph.op("Pow", shifted, model.degree)
    return graph.op("Tanh", shifted)


@DECISIONS.of("sklearn", "SVC", "NuSVC")
def _support_vectors(graph: Graph, model: Any, columns: Columns) -> str:
    n_classes = len(model.classes_)
    pairs = list(combinations(range(n_classes), 2))
    owners = np.repeat(np.arange(n_classes), model.n_support_)
    weights = np.zeros((len(owners), len(pairs)))
    signs = np.zeros((len(pairs), n_classes))
    for pair, (first, second) in enumerate(pairs):
        weights[owners == first, pair] = model.dual_coef_[second - 1, owners == first]
        weights[owners == second, pair] = model.dual_coef_[first, owners == second]
        signs[pair, [first, second]] = 1, -1
    margins = graph.op("Gemm", _kernel(graph, model, columns, weights), weights, model.intercept_)
    if n_classes == 2 or model.decision_function_shape == "ovo":
        return margins
    # Each class's wins, plus its summed margins squashed into -1/3..1/3.
    first_wins = graph.cast(graph.op("GreaterOrEqual", margins, 0), np.float64)
    wins = graph.op("Gemm", first_wins, signs, (signs < 0).sum(axis=0))
    sums = graph.op("MatMul", margins, signs)
    limits = graph.op("Mul", graph.op("Add", graph.op("Abs", sums), 1), 3)
    return graph.op("Add", wins, graph.op("Div", sums, limits))
