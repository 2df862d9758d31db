"""Find the converter of an estimator's method, or leave the estimator to skl2onnx."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from sklearn.base import is_classifier
from sklearn.feature_selection import SelectorMixin

from gi_features.learn.ga_boost import GABoostClassifier
from gi_features.model.export.graph import OPSETS, SLACK, Columns, Converters, Graph, unsupported
from gi_features.model.runtime import open_session

# A converter takes the graph, a fitted estimator and its input columns. These return the estimator
# that does the work (and take nothing else), new columns, probabilities and decision values.
WRAPPERS, TRANSFORMS, PROBABILITIES, DECISIONS = (Converters() for _ in range(4))


def steps_of(model: Any) -> list[Any]:
    """Flatten pipelines, and replace searches and other wrappers by what they fitted."""
    if model is None or isinstance(model, str):  # "passthrough"
        return []
    if unwrap := WRAPPERS.find(model):
        return [step for inner in unwrap(model) for step in steps_of(inner)]
    return [model]


def thresholds_of(model: Any) -> np.ndarray | None:
    """Return the thresholds of the outermost GA-Boost that decides the model's labels, if any."""
    if isinstance(model, GABoostClassifier):
        return model.thresholds_
    unwrap = WRAPPERS.find(model)
    return thresholds_of(unwrap(model)[-1]) if unwrap else None


def transform(graph: Graph, transformer: Any, columns: Columns) -> Columns:
    """Add a transformer, or a pipeline of them."""
    for step in steps_of(transformer):
        if converter := TRANSFORMS.find(step):
            columns = converter(graph, step, columns)
        elif isinstance(step, SelectorMixin):
            columns = columns.select(step.get_support(indices=True))
        else:
            columns = replace(graph.columns(*borrow(graph, step, columns)), slack=_borrowed_slack)
    return columns


def last_step(graph: Graph, model: Any, columns: Columns) -> tuple[Any, Columns]:
    """Add all but the last step of a model; return that step and its input."""
    *transformers, classifier = steps_of(model)
    for transformer in transformers:
        columns = transform(graph, transformer, columns)
    return classifier, columns


def probabilities(graph: Graph, model: Any, columns: Columns) -> str:
    """Add a model's ``predict_proba``."""
    classifier, columns = last_step(graph, model, columns)
    if converter := PROBABILITIES.find(classifier):
        return converter(graph, classifier, columns)
    require_probabilities(classifier)
    return borrow(graph, classifier, columns)[0]


def decisions(graph: Graph, model: Any, columns: Columns) -> str:
    """Add a model's ``decision_function``, which has one column for two classes."""
    classifier, columns = last_step(graph, model, columns)
    if converter := DECISIONS.find(classifier):
        return converter(graph, classifier, columns)
    raise unsupported(classifier, "its decision function has no converter; use it uncalibrated")


def require_probabilities(classifier: Any) -> None:
    """Refuse what gives no probabilities."""
    if not is_classifier(classifier):
        raise unsupported(classifier, "a model must end with a classifier")
    if not hasattr(classifier, "predict_proba"):
        raise unsupported(
            classifier, "it gives no probabilities; wrap it in CalibratedClassifierCV"
        )


def borrow(graph: Graph, estimator: Any, columns: Columns) -> tuple[str, int]:
    """Add skl2onnx's graph of a transformer or classifier; return its output and the width."""
    for dtype in (np.float64, np.float32):
        try:
            model, width = _try_skl2onnx(estimator, np.ones((1, columns.width), dtype))
        except Exception as error:  # skl2onnx and ONNX Runtime raise many kinds
            failure = error
            continue
        part = onnx.compose.add_prefix_graph(model.graph, f"{graph.new_name()}_")
        given = graph.cast(columns.whole, dtype)
        graph.model.graph.node.add(op_type="Identity", input=[given], output=[part.input[0].name])
        graph.model.graph.node.extend(part.node)
        graph.model.graph.initializer.extend(part.initializer)
        return graph.cast(part.output[-1].name, np.float64), width
    raise unsupported(estimator, "it has no ONNX converter; use another estimator") from failure


def _borrowed_slack(places: np.ndarray, values: np.ndarray) -> np.ndarray:
    return 2 * SLACK * (np.abs(values) + np.abs(values).mean())


def _try_skl2onnx(estimator: Any, row: np.ndarray) -> tuple[onnx.ModelProto, int]:
    """Convert an estimator, and run the result under the operator sets of our graph."""
    with warnings.catch_warnings(action="ignore"):
        from skl2onnx import convert_sklearn
        from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType

        kind = DoubleTensorType if row.dtype == np.float64 else FloatTensorType
        model = convert_sklearn(
            estimator,
            initial_types=[("X", kind([None, row.shape[1]]))],
            options={id(estimator): {"zipmap": False}} if is_classifier(estimator) else None,
            target_opset=OPSETS[""],
        )
    model.ClearField("opset_import")
    model.opset_import.extend(onnx.helper.make_opsetid(*opset) for opset in OPSETS.items())
    return model, open_session(model.SerializeToString()).run(None, {"X": row})[-1].shape[1]
