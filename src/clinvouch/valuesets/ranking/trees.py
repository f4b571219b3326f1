"""Boosted trees: fitted by LightGBM, and run by ONNX Runtime, which is loaded anyway and starts sooner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from clinvouch.search.models import by_rows, open_session
from clinvouch.valuesets.index.arrays import Floats, logistic

Node = Mapping[str, Any]
"""Part of a tree, as LightGBM describes it."""

_ROWS_PER_THREAD = 200


@dataclass(frozen=True)
class Trees:
    graph: bytes

    def __reduce__(self) -> tuple[object, ...]:
        return Trees, (self.graph,)

    @cached_property
    def _session(self) -> Any:
        return open_session(self.graph)

    @cached_property
    def feature_names(self) -> list[str]:
        return str(self._session.get_modelmeta().description).split()

    def predict(self, table: Floats) -> Floats:
        if not len(table):
            return np.empty(0, np.float32)
        run = self._session.run
        return logistic(by_rows(lambda rows: run(None, {"features": rows})[0][:, 0], table, _ROWS_PER_THREAD))


def fit_trees(
    table: Floats, targets: Floats, weights: Floats, names: Sequence[str], settings: Mapping[str, float]
) -> Trees:
    """Fit probabilities to `targets` in [0, 1]."""
    import lightgbm

    parameters = {
        "objective": "cross_entropy",
        "monotone_constraints": [name.startswith("held_") - name.startswith("missed_") for name in names],
        "max_bin": 63,
        "feature_fraction": 0.25,
        "lambda_l2": min(100, len(table) / 2000),
        "min_data_in_leaf": min(250, 5 + len(table) // 2000),
        "use_missing": False,
        "force_col_wise": True,
        "deterministic": True,
        "verbose": -1,
        **settings,
    }
    data = lightgbm.Dataset(table, targets, weight=weights / weights.mean(), feature_name=list(names))
    return Trees(_to_onnx(lightgbm.train(parameters, data).dump_model()["tree_info"], names))


class _Child(NamedTuple):
    is_leaf: int
    number: int
    """Among the leaves, or else among the branches."""


class _Branch(NamedTuple):
    feature: int
    threshold: float
    low: _Child
    high: _Child


def _flattened(trees: Sequence[Node]) -> tuple[list[int], list[_Branch], list[float]]:
    """The number of each tree's first branch, all the branches, and the values of all the leaves."""
    branches: dict[int, _Branch] = {}
    leaves: list[float] = []
    numbers = count()

    def add(node: Node) -> _Child:
        if "leaf_value" in node:
            leaves.append(node["leaf_value"])
            return _Child(1, len(leaves) - 1)
        number = next(numbers)
        low, high = add(node["left_child"]), add(node["right_child"])
        branches[number] = _Branch(node["split_feature"], node["threshold"], low, high)
        return _Child(0, number)

    def with_a_split(root: Node) -> Node:
        stump = {"split_feature": 0, "threshold": 0, "left_child": root, "right_child": root}
        return stump if "leaf_value" in root else root

    roots = [add(with_a_split(tree["tree_structure"])).number for tree in trees]
    return roots, [branches[number] for number in sorted(branches)], leaves


def _to_onnx(trees: Sequence[Node], names: Sequence[str]) -> bytes:
    """onnxmltools writes an older operator, which for trees like these is 3x as large and 1.6x as slow."""
    from onnx import TensorProto, helper, numpy_helper

    roots, branches, leaves = _flattened(trees)
    ensemble = helper.make_node(
        "TreeEnsemble",
        ["features"],
        ["score"],
        domain="ai.onnx.ml",
        n_targets=1,
        tree_roots=roots,
        nodes_modes=numpy_helper.from_array(np.zeros(len(branches), np.uint8)),
        nodes_featureids=[branch.feature for branch in branches],
        nodes_splits=numpy_helper.from_array(np.array([branch.threshold for branch in branches], np.float32)),
        nodes_trueleafs=[branch.low.is_leaf for branch in branches],
        nodes_truenodeids=[branch.low.number for branch in branches],
        nodes_falseleafs=[branch.high.is_leaf for branch in branches],
        nodes_falsenodeids=[branch.high.number for branch in branches],
        leaf_targetids=[0] * len(leaves),
        leaf_weights=numpy_helper.from_array(np.array(leaves, np.float32)),
    )
    graph = helper.make_graph(
        [ensemble],
        "trees",
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, [None, len(names)])],
        [helper.make_tensor_value_info("score", TensorProto.FLOAT, [None, 1])],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", 5)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10, doc_string=" ".join(names))
    return bytes(model.SerializeToString())
