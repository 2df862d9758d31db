"""Converters of forests and boosted trees, which work on whole arrays of nodes at once."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import numpy_helper

from gi_features.model.export.dispatch import DECISIONS, PROBABILITIES, decisions
from gi_features.model.export.graph import N_PROBES, Columns, Graph, unsupported


class Tree(NamedTuple):
    """Arrays over nodes, root first. A row goes left if its feature is at most the threshold."""

    left: np.ndarray  # negative at a leaf
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    value: np.ndarray


def _sum_leaves(
    graph: Graph,
    trees: Sequence[Tree],
    outputs: np.ndarray,
    columns: Columns,
    dtype: DTypeLike,
    lean: int = 0,
) -> str:
    """Add each tree's leaf value to the output column that ``outputs`` gives for that tree.

    Boosted trees split at values seen in training, which recur where features have few levels.
    ``lean`` moves the thresholds by the columns' slack, up (1) or down (-1), so that those values
    stay on their side.
    """
    trees = [tree if len(tree.left) > 1 else _as_stump(tree) for tree in trees]
    sizes = np.array([len(tree.left) for tree in trees])
    roots = np.cumsum(sizes) - sizes
    nodes = Tree(*map(np.concatenate, zip(*trees, strict=True)))
    leaf = nodes.left < 0
    # ONNX numbers leaves and branches separately.
    number = np.where(leaf, np.cumsum(leaf), np.cumsum(~leaf)) - 1
    left, right = ((side + np.repeat(roots, sizes))[~leaf] for side in (nodes.left, nodes.right))
    used, features = np.unique(nodes.feature[~leaf], return_inverse=True)
    thresholds = nodes.threshold[~leaf].astype(np.float64)
    if lean:
        finite = np.isfinite(thresholds)
        thresholds[finite] += lean * columns.slack(used[features[finite]], thresholds[finite])
    thresholds = _round_down(thresholds, dtype)
    _probe_thresholds(graph, columns, used, features, thresholds)
    node = onnx.helper.make_node(
        "TreeEnsemble",
        [graph.cast(columns.take(used), dtype)],
        [],
        domain="ai.onnx.ml",
        n_targets=int(outputs.max()) + 1,
        nodes_splits=numpy_helper.from_array(thresholds),
        nodes_modes=numpy_helper.from_array(np.zeros(len(thresholds), np.uint8)),
        leaf_weights=numpy_helper.from_array(nodes.value[leaf].astype(dtype)),
    )
    lists = {
        "tree_roots": number[roots],
        "nodes_featureids": features,
        "nodes_truenodeids": number[left],
        "nodes_trueleafs": leaf[left],
        "nodes_falsenodeids": number[right],
        "nodes_falseleafs": leaf[right],
        "leaf_targetids": np.repeat(outputs, sizes)[leaf],
    }
    for name, values in lists.items():  # make_node would inspect each number in Python
        node.attribute.add(
            name=name, type=onnx.AttributeProto.INTS, ints=values.astype(np.int64).tolist()
        )
    return graph.add(node)


def _as_stump(tree: Tree) -> Tree:
    """Give a tree that is one leaf a branch, which ONNX needs."""
    left, right, features = np.array([[1, -1, -1], [2, -1, -1], [0, 0, 0]])
    return Tree(left, right, features, np.zeros(3), np.repeat(tree.value, 3))


def _round_down(thresholds: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """Narrow thresholds so that every value of that type stays on its side."""
    narrow = thresholds.astype(dtype)
    return np.where(narrow > thresholds, np.nextafter(narrow, -np.inf), narrow)


def _probe_thresholds(
    graph: Graph, columns: Columns, used: np.ndarray, features: np.ndarray, thresholds: np.ndarray
) -> None:
    """Suggest probe values on and beside the thresholds, where rounding shows."""
    counts = np.bincount(features)
    draws = np.cumsum(counts) - 1 - graph.rng.integers(counts, size=(N_PROBES, len(used)))
    values = thresholds[np.argsort(features, kind="stable")[draws]]
    values = np.where(graph.rng.random(values.shape) < 0.5, values, np.nextafter(values, np.inf))
    columns.suggest(used, np.nan_to_num(values, posinf=0))


def _from_sklearn(model: Any, values: np.ndarray) -> Tree:
    tree = model.tree_
    return Tree(tree.children_left, tree.children_right, tree.feature, tree.threshold, values)


@PROBABILITIES.of("sklearn", "DecisionTreeClassifier", "ExtraTreeClassifier")
@PROBABILITIES.of("sklearn", "RandomForestClassifier", "ExtraTreesClassifier")
def _forest(graph: Graph, forest: Any, columns: Columns) -> str:
    # An ONNX leaf holds one number, so it holds a row number in a table of class shares. The
    # table starts with the pure leaves, which are most.
    if forest.n_outputs_ != 1:
        raise unsupported(forest, "it has several outputs")
    table = [np.eye(len(forest.classes_))]
    trees, n_rows = [], len(table[0])
    for model in getattr(forest, "estimators_", [forest]):
        shares = model.tree_.value[:, 0]
        rows = shares.argmax(axis=1)
        mixed = (model.tree_.children_left < 0) & (shares.max(axis=1) != 1)
        rows[mixed] = n_rows + np.arange(mixed.sum())
        n_rows += mixed.sum()
        table.append(shares[mixed])
        trees.append(_from_sklearn(model, rows))
    if n_rows > 2**24:  # float32 counts exactly up to here
        raise unsupported(forest, "it has too many leaves; use fewer or smaller trees")
    reached = _sum_leaves(graph, trees, np.arange(len(trees)), columns, np.float32)
    leaves = graph.op("Gather", np.concatenate(table), graph.cast(reached, np.int64))
    return graph.op("Div", graph.row_sums(leaves, keep=False), len(trees))


def _boosted(
    graph: Graph,
    trees: list[Tree],
    outputs: Any,
    columns: Columns,
    dtype: Any,
    at_zero: Any,
    lean: int = 0,
) -> str:
    """Add boosted trees; their intercept follows from their raw scores for a row of zeros."""
    intercept = np.ravel(at_zero).astype(float)
    for tree, output in zip(trees, outputs, strict=True):
        node = 0
        while tree.left[node] >= 0:
            node = (tree.left if tree.threshold[node] >= 0 else tree.right)[node]
        intercept[output] -= tree.value[node]
    sums = _sum_leaves(graph, trees, np.asarray(outputs), columns, dtype, lean)
    return graph.op("Add", graph.cast(sums, np.float64), intercept)


@DECISIONS.of("sklearn", "GradientBoostingClassifier")
def _gradient_boosting(graph: Graph, model: Any, columns: Columns) -> str:
    if model.init not in (None, "zero") or model.loss != "log_loss":
        raise unsupported(model, "use the default init and loss")
    stages = model.estimators_
    trees = [_from_sklearn(m, m.tree_.value.ravel() * model.learning_rate) for m in stages.flat]
    outputs = np.arange(stages.size) % stages.shape[1]
    at_zero = model.decision_function(np.zeros((1, columns.width)))
    return _boosted(graph, trees, outputs, columns, np.float32, at_zero)


@DECISIONS.of("sklearn", "HistGradientBoostingClassifier")
def _histogram_boosting(graph: Graph, model: Any, columns: Columns) -> str:
    if model.is_categorical_ is not None:
        raise unsupported(model, "it has categorical features")
    trees = []
    for nodes in (predictor.nodes for stage in model._predictors for predictor in stage):
        left, right = (
            np.where(nodes["is_leaf"], -1, nodes[s].astype(int)) for s in ("left", "right")
        )
        trees.append(
            Tree(left, right, nodes["feature_idx"], nodes["num_threshold"], nodes["value"])
        )
    outputs = np.arange(len(trees)) % model.n_trees_per_iteration_
    at_zero = model.decision_function(np.zeros((1, columns.width)))
    return _boosted(graph, trees, outputs, columns, np.float64, at_zero, lean=1)


@PROBABILITIES.of("sklearn", "GradientBoostingClassifier", "HistGradientBoostingClassifier")
def _boosting_probabilities(graph: Graph, model: Any, columns: Columns) -> str:
    return graph.from_logits(decisions(graph, model, columns), len(model.classes_))


@PROBABILITIES.of("xgboost", "XGBClassifier", "XGBRFClassifier")
def _xgboost(graph: Graph, model: Any, columns: Columns) -> str:
    booster = model.get_booster()
    if hasattr(model, "best_iteration"):
        booster = booster[: model.best_iteration + 1]
    stored = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    if stored["name"] != "gbtree" or model.multi_strategy == "multi_output_tree":
        raise unsupported(model, "use booster='gbtree' with one output per tree")
    if not np.isnan(model.missing):
        raise unsupported(model, "use missing=np.nan")
    trees = []
    for tree in stored["model"]["trees"]:
        if tree["categories"]:
            raise unsupported(model, "it has categorical features")
        values = np.array(tree["split_conditions"], np.float32)  # at a leaf, its value
        left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
        thresholds = np.nextafter(values, -np.inf)  # XGBoost goes left below the value
        trees.append(Tree(left, right, np.array(tree["split_indices"]), thresholds, values))
    at_zero = booster.inplace_predict(
        np.zeros((1, columns.width)), predict_type="margin", validate_features=False
    )
    logits = _boosted(
        graph, trees, stored["model"]["tree_info"], columns, np.float32, at_zero, lean=-1
    )
    if np.size(at_zero) == 1:
        return graph.from_logits(logits, 2)
    return graph.op("Softmax", logits, axis=1)
