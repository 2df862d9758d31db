"""Run a classifier's ONNX graph, once it is known to be plain arithmetic on its own data."""

from functools import cache
from typing import Any

import numpy as np
import onnxruntime
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from gi_features.errors import InputError

FEATURES, SINGLE_PRECISION, PROBABILITIES = "features", "single_precision", "probabilities"
_ROWS_PER_CALL = 256  # bounds the memory of intermediate values

# The fields of onnx.proto that the check reads, as name: (number, type). Importing the onnx
# package for its full schema would take longer than loading a model.
_SCHEMA = {
    "Model": {"graphs": (7, "Graph"), "functions": (25, "bytes")},
    "Graph": {"nodes": (1, "Node"), "tensors": (5, "Tensor"), "sparse": (15, "bytes")},
    "Node": {"operator": (4, "bytes"), "attributes": (5, "Attribute"), "domain": (7, "bytes")},
    "Attribute": {
        "tensor": (5, "Tensor"),
        "graph": (6, "Graph"),
        "tensors": (10, "Tensor"),
        "graphs": (11, "Graph"),
        "sparse": (22, "bytes"),
        "sparse_list": (23, "bytes"),
    },
    "Tensor": {"external_data": (13, "bytes")},
}
_FORBIDDEN_FIELDS = {"functions", "sparse", "sparse_list", "external_data"}
_STANDARD_DOMAINS = {b"", b"ai.onnx", b"ai.onnx.ml"}


class Classifier:
    """A graph from a feature matrix to class probabilities; any number of threads may call it."""

    def __init__(self, graph: bytes) -> None:
        check_plain(graph)
        self._session = open_session(graph)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Give float64 probabilities; float32 features are scaled in float32, as in training."""
        single = np.array(features.dtype == np.float32)
        blocks = []
        for start in range(0, len(features), _ROWS_PER_CALL):
            rows = np.ascontiguousarray(features[start : start + _ROWS_PER_CALL], np.float64)
            blocks += self._session.run([PROBABILITIES], {FEATURES: rows, SINGLE_PRECISION: single})
        return np.concatenate(blocks)


def open_session(graph: bytes) -> onnxruntime.InferenceSession:
    """Prepare a graph to run on the calling thread alone."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # Its rewrites would drop the casts that reproduce float32 rounding.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4  # errors are raised, so they need no printing
    options.add_session_config_entry("session.load_model_format", "ONNX")
    return onnxruntime.InferenceSession(
        graph, options, ["CPUExecutionProvider"], enable_fallback=False, read_config_from_model=0
    )


def check_plain(graph: bytes) -> None:
    """Refuse a graph that is more than arithmetic on its own data."""
    _check_plain(_model_message().FromString(graph))


def _check_plain(message: Any) -> None:
    """Refuse other files' data, custom operators and unbounded loops, at any depth."""
    for field, values in message.ListFields():
        if field.name in _FORBIDDEN_FIELDS:
            raise InputError(f"its graph uses ONNX {field.name.replace('_', ' ')}")
        if field.name == "domain" and not _STANDARD_DOMAINS.issuperset(values):
            raise InputError("its graph uses a custom ONNX operator")
        if field.name == "operator" and b"Loop" in values:
            raise InputError("its graph uses an ONNX loop")
        for value in values if field.message_type else ():
            _check_plain(value)


@cache
def _model_message() -> Any:
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="checked_onnx.proto")
    for message, fields in _SCHEMA.items():
        added = file.message_type.add(name=message)
        for name, (number, kind) in fields.items():
            typed = {"type": kinds.TYPE_BYTES} if kind == "bytes" else {"type_name": f".{kind}"}
            added.field.add(name=name, number=number, label=kinds.LABEL_REPEATED, **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Model"))
