"""Converters of scikit-learn's votes, stacks, bags and calibration."""

from typing import Any

import numpy as np

from gi_features.errors import InputError
from gi_features.model.export.dispatch import (
    PROBABILITIES,
    decisions,
    probabilities,
    steps_of,
    thresholds_of,
)
from gi_features.model.export.graph import Columns, Graph


def class_scores(graph: Graph, model: Any, columns: Columns) -> str:
    """Add a model's probabilities; one that has none puts 1 on the class it predicts."""
    if hasattr(model, "predict_proba"):
        return probabilities(graph, model, columns)
    return _predicted(graph, model, columns)


def _predicted(graph: Graph, model: Any, columns: Columns) -> str:
    """Put 1 on the class that a model predicts."""
    n_classes = len(model.classes_)
    final = steps_of(model)[-1]
    if thresholds_of(model) is not None:
        raise InputError("GABoostClassifier cannot be saved inside a hard vote; put it around it")
    if hasattr(model, "predict_proba") and not hasattr(final, "support_vectors_"):
        return graph.vote(probabilities(graph, model, columns), n_classes)
    scores = decisions(graph, model, columns)
    if n_classes == 2:
        scores = graph.op("Mul", scores, [-1, 1])
    elif not getattr(final, "break_ties", True):  # an SVM counts only its pairwise wins
        scores = graph.op("Round", scores)
    return graph.vote(scores, n_classes)


@PROBABILITIES.of("sklearn", "VotingClassifier")
def _vote(graph: Graph, model: Any, columns: Columns) -> str:
    ask = probabilities if model.voting == "soft" else _predicted
    weights = model.weights
    if weights is not None:
        weights = [w for w, (_, m) in zip(weights, model.estimators, strict=True) if m != "drop"]
    return graph.average([ask(graph, member, columns) for member in model.estimators_], weights)


@PROBABILITIES.of("sklearn", "BaggingClassifier")
def _bag(graph: Graph, model: Any, columns: Columns) -> str:
    scores = []
    for member, features in zip(model.estimators_, model.estimators_features_, strict=True):
        score = class_scores(graph, member, columns.select(features))
        scores.append(graph.widen(score, member.classes_, len(model.classes_)))
    return graph.average(scores)


@PROBABILITIES.of("sklearn", "OneVsRestClassifier")
def _one_versus_rest(graph: Graph, model: Any, columns: Columns) -> str:
    scores = graph.join(
        [graph.pick(probabilities(graph, m, columns), [1]) for m in model.estimators_]
    )
    return graph.two_classes(scores) if len(model.classes_) == 2 else graph.normalize(scores)


@PROBABILITIES.of("sklearn", "StackingClassifier")
def _stack(graph: Graph, model: Any, columns: Columns) -> str:
    n_classes = len(model.classes_)
    blocks = []
    for member, method in zip(model.estimators_, model.stack_method_, strict=True):
        if method == "predict":
            labels = graph.op(
                "MatMul", _predicted(graph, member, columns), member.classes_[:, None]
            )
            blocks.append(graph.columns(labels, 1))
        else:
            scores = _responses(graph, member, columns, method == "decision_function")
            blocks.append(graph.columns(scores, n_classes if n_classes > 2 else 1))
    inputs = graph.stack([*blocks, columns] if model.passthrough else blocks)
    return probabilities(graph, model.final_estimator_, inputs)


def _responses(graph: Graph, model: Any, columns: Columns, decide: bool) -> str:
    """Add decision values or probabilities; of two classes, only the second's."""
    if decide:
        return decisions(graph, model, columns)
    scores = probabilities(graph, model, columns)
    return graph.pick(scores, [1]) if len(model.classes_) == 2 else scores


@PROBABILITIES.of("sklearn", "CalibratedClassifierCV")
def _calibrated(graph: Graph, model: Any, columns: Columns) -> str:
    return graph.average([_calibrate(graph, one, columns) for one in model.calibrated_classifiers_])


def _calibrate(graph: Graph, pair: Any, columns: Columns) -> str:
    decide = hasattr(pair.estimator, "decision_function")
    scores = _responses(graph, pair.estimator, columns, decide)
    binary = len(pair.classes) == 2
    if pair.method == "temperature":
        if not decide:
            scores = graph.two_classes(scores) if binary else scores
            scores = graph.op("Log", graph.op("Add", scores, 1e-12))
        elif binary:
            scores = graph.op("Mul", scores, [-1, 1])
        return graph.op("Softmax", graph.op("Mul", scores, pair.calibrators[0].beta_), axis=1)
    if pair.method == "sigmoid":
        slopes, offsets = np.array([(-one.a_, -one.b_) for one in pair.calibrators]).T
        scores = graph.sigmoid(graph.op("Add", graph.op("Mul", scores, slopes), offsets))
    else:
        curves = enumerate(pair.calibrators)
        scores = graph.join([_isotonic(graph, graph.pick(scores, [k]), one) for k, one in curves])
    if binary:
        return graph.two_classes(scores)
    present = np.searchsorted(pair.classes, pair.estimator.classes_)
    return graph.normalize(graph.widen(scores, present, len(pair.classes)))


def _isotonic(graph: Graph, column: str, curve: Any) -> str:
    """Interpolate between knots: each segment adds its rise times the share of it passed."""
    x, y = curve.X_thresholds_.astype(float), curve.y_thresholds_.astype(float)
    passed = graph.op("Div", graph.op("Sub", column, x), np.diff(x, append=x[-1] + 1))
    rises = np.diff(y, append=y[-1])[:, None]
    return graph.op("Gemm", graph.op("Clip", passed, 0, 1), rises, y[:1])
