"""Converters of this package's classifiers."""

from typing import Any

import numpy as np

from gi_features.learn.calibration import PROBABILITY_FLOOR
from gi_features.model.export.classifiers import dense_layers, kernel_precision, rbf_kernel
from gi_features.model.export.dispatch import (
    PROBABILITIES,
    TRANSFORMS,
    WRAPPERS,
    probabilities,
    transform,
)
from gi_features.model.export.ensembles import class_scores
from gi_features.model.export.graph import Columns, Graph, require_fitted
from gi_features.model.export.transformers import arcsinh
from gi_features.model.member_vote import TIE_BREAK


@WRAPPERS.of("gi_features", "AugmentedClassifier", "GABoostClassifier")
def _wrapped(model: Any) -> list[Any]:
    require_fitted(model)
    return [model.estimator_]


@PROBABILITIES.of("gi_features", "HeterogeneousVotingClassifier")
def _vote(graph: Graph, model: Any, columns: Columns) -> str:
    voters = np.flatnonzero(model.weights_)
    ballots = []
    for k in voters:
        scores = class_scores(graph, model.estimators_[k], columns.select(model.member_columns_[k]))
        if model.voting == "hard":
            scores = graph.vote(scores, len(model.classes_))
        elif model.member_powers_ is not None:
            scores = _apply_power(graph, scores, model.member_powers_[k])
        ballots.append(scores)
    shares = graph.average(ballots, model.weights_[voters])
    return shares if model.power_ is None else _apply_power(graph, shares, model.power_)


def _apply_power(graph: Graph, scores: str, power: float) -> str:
    logarithms = graph.op("Log", graph.op("Add", scores, PROBABILITY_FLOOR))
    return graph.op("Softmax", graph.op("Mul", logarithms, power), axis=1)


@PROBABILITIES.of("gi_features", "LeastSquaresSVM")
def _least_squares_svm(graph: Graph, model: Any, columns: Columns) -> str:
    dtype = kernel_precision(model.support_vectors_, 1, model.dual_coef_)
    points = graph.product(graph.op("Sub", columns.whole, model.mean_), model.projection_, dtype)
    projected = graph.columns(points, model.projection_.shape[1])
    kernel = rbf_kernel(graph, projected, model.support_vectors_, 1, dtype)
    return graph.op("Softmax", graph.op("Gemm", kernel, model.dual_coef_, model.intercept_), axis=1)


@TRANSFORMS.of("gi_features", "DiscriminantAxes")
def _axes(graph: Graph, model: Any, columns: Columns) -> Columns:
    scaled = graph.op("Div", graph.op("Sub", columns.whole, model.mean_), model.scale_)
    projected = graph.op("MatMul", arcsinh(graph, scaled), model.axes_)
    return graph.columns(projected, model.axes_.shape[1])


@PROBABILITIES.of("gi_features", "TreeNetClassifier")
def _tree_net(graph: Graph, model: Any, columns: Columns) -> str:
    outputs = []
    for layer in model.layers_:
        outputs.append(probabilities(graph, layer, columns))
        columns = graph.stack([columns, graph.columns(outputs[-1], len(model.classes_))])
    return graph.average(outputs)


@PROBABILITIES.of("gi_features", "NetworkClassifier")
def _network(graph: Graph, model: Any, columns: Columns) -> str:
    scaled = transform(graph, model.scaler_, columns).whole
    logits = dense_layers(graph, scaled, model.coefs_, model.intercepts_, "Relu")
    return graph.normalize(graph.sigmoid(logits))


@PROBABILITIES.of("gi_features", "MemberVote")
def _member_vote(graph: Graph, model: Any, columns: Columns) -> str:
    n_classes, ballots = len(model.classes_), []
    for places in np.arange(columns.width).reshape(-1, n_classes):
        scores = columns.take(places)
        tie_break = graph.op("Mul", graph.op("Abs", scores), TIE_BREAK)
        ballots.append(graph.op("Add", graph.vote(scores, n_classes), tie_break))
    return graph.normalize(graph.average(ballots))
