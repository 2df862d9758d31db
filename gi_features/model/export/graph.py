"""An ONNX graph under construction, and the registry of estimator converters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import onnx
import xxhash
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from gi_features.errors import InputError
from gi_features.model.archive import check_size
from gi_features.model.runtime import FEATURES, PROBABILITIES, SINGLE_PRECISION

OPSETS = {"": 21, "ai.onnx.ml": 5}
N_PROBES = 96
SLACK = 4 * 2.0**-23  # of the size of a logarithm or the like that NumPy took in float32
_IR_VERSION = 10


@dataclass
class Columns:
    """A float64 matrix whose columns enter the graph only when an estimator asks for them.

    Requests travel back through scalers and selectors to the input, which is how a saved model
    comes to need only the features that it uses.

    Attributes
    ----------
    take : callable
        Adds the nodes that compute the columns with the given numbers, and returns their name.
    suggest : callable
        Takes column numbers and ``N_PROBES`` rows of values that would test an estimator well.
    slack : callable
        Takes column numbers and a value of each; gives how far the graph's result may then be from
        scikit-learn's. It is 0 after arithmetic, which rounds alike everywhere.
    """

    width: int
    take: Callable[[np.ndarray], str]
    suggest: Callable[[np.ndarray, np.ndarray], None] = lambda places, values: None
    slack: Callable[[np.ndarray, np.ndarray], np.ndarray] = lambda places, values: 0 * values

    @cached_property
    def whole(self) -> str:
        """The name of the matrix of all columns."""
        return self.take(np.arange(self.width))

    def select(self, chosen: ArrayLike) -> Columns:
        """Keep the columns with the given numbers."""
        kept = np.asarray(chosen, np.int64)
        return Columns(
            len(kept),
            lambda places: self.take(kept[places]),
            lambda places, values: self.suggest(kept[places], values),
            lambda places, values: self.slack(kept[places], values),
        )


class Graph:
    """Nodes and constants; values are referred to by name, and are float64 unless cast.

    What is asked for twice, as by two members that scale alike, is stored and computed once.
    """

    def __init__(self, n_features: int) -> None:
        opsets = [helper.make_opsetid(*opset) for opset in OPSETS.items()]
        self.model = onnx.ModelProto(ir_version=_IR_VERSION, opset_import=opsets)
        self.rng = np.random.default_rng(0)
        self.features = Columns(n_features, self._take_features, self._suggest_probes)
        scales = 10 ** self.rng.uniform(-2, 1, (N_PROBES, 1))
        self.probes = self.rng.exponential(scales, (N_PROBES, n_features))
        self._suggestions = np.zeros(n_features)
        self._requests: dict[str, np.ndarray] = {}
        self._names: dict[tuple[str, bytes], str] = {}
        self._count = 0

    def new_name(self) -> str:
        """Return a name that no value has yet."""
        self._count += 1
        return f"v{self._count}"

    def constant(self, value: ArrayLike, dtype: DTypeLike = np.float64) -> str:
        """Add a constant."""
        tensor = numpy_helper.from_array(np.asarray(value, dtype))
        name, is_new = self._name("constant", tensor.SerializeToString())
        if is_new:
            tensor.name = name
            self.model.graph.initializer.append(tensor)
        return name

    def op(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node; inputs that are not names become float64 constants."""
        names = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        return self.add(helper.make_node(operator, names, [], **attributes))

    def add(self, node: onnx.NodeProto) -> str:
        """Add a node that has no output yet, and return the name of its one output."""
        output, is_new = self._name("node", node.SerializeToString())
        if is_new:
            node.output.append(output)
            self.model.graph.node.append(node)
        return output

    def cast(self, value: str, dtype: DTypeLike) -> str:
        """Convert to another type."""
        return self.op("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def single(self, value: str) -> str:
        """Round to float32, keeping the type float64."""
        return self.cast(self.cast(value, np.float32), np.float64)

    def like_input(self, value: str) -> str:
        """Round to float32 if the features came as float32, as scikit-learn's transformers do.

        A last bit matters to boosted trees, whose thresholds are values seen in training.
        """
        return self.op("Where", SINGLE_PRECISION, self.single(value), value)

    def pick(self, matrix: str, places: ArrayLike) -> str:
        """Take columns of a matrix."""
        return self.op("Gather", matrix, self.constant(places, np.int64), axis=1)

    def join(self, matrices: Sequence[str]) -> str:
        """Put matrices side by side."""
        return self.op("Concat", *matrices, axis=1)

    def product(self, x: str, matrix: np.ndarray, dtype: DTypeLike) -> str:
        """Multiply by a matrix that is stored in the given precision."""
        result = self.op("MatMul", self.cast(x, dtype), self.constant(matrix, dtype))
        return self.cast(result, np.float64)

    def row_sums(self, value: str, *, keep: bool = True) -> str:
        """Sum over the second axis."""
        return self.op("ReduceSum", value, self.constant([1], np.int64), keepdims=int(keep))

    def normalize(self, matrix: str) -> str:
        """Make each row sum to 1; a row of zeros becomes uniform."""
        positive = self.op("Add", matrix, 1e-300)
        return self.op("Div", positive, self.row_sums(positive))

    def sigmoid(self, value: str) -> str:
        """Apply the logistic function, keeping the precision of tiny results."""
        return self.op("Reciprocal", self.op("Add", self.op("Exp", self.op("Neg", value)), 1))

    def two_classes(self, positive: str) -> str:
        """Turn one column, the second class's probability, into both classes'."""
        return self.join([self.op("Sub", 1, positive), positive])

    def from_logits(self, logits: str, n_classes: int) -> str:
        """Apply the softmax, or the logistic function to the one column of a binary problem."""
        if n_classes == 2:
            return self.two_classes(self.sigmoid(logits))
        return self.op("Softmax", logits, axis=1)

    def vote(self, scores: str, n_classes: int) -> str:
        """Put 1 on each row's highest score, the first one in a tie."""
        return self.op("Gather", np.eye(n_classes), self.op("ArgMax", scores, axis=1, keepdims=0))

    def average(self, values: Sequence[str], weights: ArrayLike | None = None) -> str:
        """Take a weighted mean."""
        if weights is None:
            return self.op("Div", self.op("Sum", *values), len(values))
        shares = np.asarray(weights, float)
        terms = [self.op("Mul", value, w) for value, w in zip(values, shares, strict=True)]
        return self.op("Div", self.op("Sum", *terms), shares.sum())

    def widen(self, probabilities: str, present: ArrayLike, n_classes: int) -> str:
        """Spread columns over all classes, for a model that saw only the ``present`` ones."""
        if np.array_equal(present, np.arange(n_classes)):
            return probabilities
        return self.op("MatMul", probabilities, np.eye(n_classes)[np.asarray(present, int)])

    def columns(self, matrix: str, width: int) -> Columns:
        """Offer a computed matrix to further estimators."""

        def take(places: np.ndarray) -> str:
            return matrix if np.array_equal(places, np.arange(width)) else self.pick(matrix, places)

        return Columns(width, take)

    def stack(self, blocks: Sequence[Columns]) -> Columns:
        """Put blocks of columns side by side."""
        widths = [block.width for block in blocks]
        owners = np.repeat(np.arange(len(blocks)), widths)
        own_places = np.concatenate([np.arange(width) for width in widths])

        def take(places: np.ndarray) -> str:
            asked = owners[places]
            parts = [blocks[k].take(own_places[places[asked == k]]) for k in np.unique(asked)]
            return self.pick(self.join(parts), np.argsort(np.argsort(asked, kind="stable")))

        def suggest(places: np.ndarray, values: np.ndarray) -> None:
            for k in np.unique(asked := owners[places]):
                blocks[k].suggest(own_places[places[asked == k]], values[:, asked == k])

        def slack(places: np.ndarray, values: np.ndarray) -> np.ndarray:
            result = np.zeros(len(places))
            for k in np.unique(asked := owners[places]):
                own = asked == k
                result[own] = blocks[k].slack(own_places[places[own]], values[own])
            return result

        return Columns(len(owners), take, suggest, slack)

    def finish(self, probabilities: str) -> tuple[bytes, np.ndarray]:
        """Return the serialised graph, and the numbers of the features that it takes."""
        graph = self.model.graph
        used = np.unique(np.concatenate(list(self._requests.values())))
        for name, places in self._requests.items():
            graph.initializer.append(numpy_helper.from_array(np.searchsorted(used, places), name))
        graph.node.append(helper.make_node("Identity", [probabilities], [PROBABILITIES]))
        graph.name = "classifier"
        double, describe = onnx.TensorProto.DOUBLE, helper.make_tensor_value_info
        graph.input.append(describe(FEATURES, double, ["rows", len(used)]))
        graph.input.append(describe(SINGLE_PRECISION, onnx.TensorProto.BOOL, []))
        graph.output.append(describe(PROBABILITIES, double, ["rows", "classes"]))
        check_size(sum(part.ByteSize() for part in (*graph.node, *graph.initializer)))
        return self.model.SerializeToString(), used

    def _name(self, kind: str, content: bytes) -> tuple[str, bool]:
        """Give the name of the value with this content, and whether it is new."""
        key = kind, xxhash.xxh3_128_digest(content)
        if is_new := key not in self._names:
            self._names[key] = self.new_name()
        return self._names[key], is_new

    def _take_features(self, places: np.ndarray) -> str:
        name, _ = self._name("request", np.asarray(places, np.int64).tobytes())
        self._requests[name] = places
        return self.op("Gather", FEATURES, name, axis=1)

    def _suggest_probes(self, places: np.ndarray, values: np.ndarray) -> None:
        # Each of a column's suggestions gets an equal share of the rows.
        self._suggestions[places] += 1
        replaced = self.rng.random((N_PROBES, 1)) * self._suggestions[places] < 1
        self.probes[:, places] = np.where(replaced, values, self.probes[:, places])


class Converters(dict[str, Callable[..., Any]]):
    """Converters by exact class, since a subclass may predict differently.

    Classes are given as ``package.Class``, so that registering one does not import it.
    """

    def of[F: Callable[..., Any]](self, package: str, *classes: str) -> Callable[[F], F]:
        """Register the decorated function for classes of a package."""

        def register(converter: F) -> F:
            self.update({f"{package}.{name}": converter for name in classes})
            return converter

        return register

    def find(self, estimator: Any) -> Callable[..., Any] | None:
        """Return the estimator's converter, if it has one."""
        kind = type(estimator)
        return self.get(f"{kind.__module__.partition('.')[0]}.{kind.__name__}")


def require_fitted(estimator: Any) -> None:
    """Refuse what is not a fitted estimator."""
    try:
        check_is_fitted(estimator)
    except NotFittedError as error:
        raise InputError(f"{type(estimator).__name__} is not fitted; call fit first") from error
    except (TypeError, AttributeError) as error:
        raise unsupported(estimator, "it is not a scikit-learn estimator") from error


def unsupported(estimator: Any, reason: str) -> InputError:
    """Word the refusal of an estimator."""
    return InputError(f"{type(estimator).__name__} cannot be saved: {reason}")
