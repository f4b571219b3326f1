"""Boosted trees: fitted by LightGBM, and run by ONNX Runtime, which is loaded anyway and starts sooner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from clinvouch.search.models import by_rows, open_session
from clinvouch.valuesets.index.arrays import Floats, logistic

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


def _to_onnx(trees: list[dict[str, Any]], names: Sequence[str]) -> bytes:
    from onnx import TensorProto, helper, numpy_helper

    branches: list[tuple[int, float, int, int, int, int]] = []
    leaves: list[float] = []

    def add(node: dict[str, Any]) -> tuple[int, int]:
        """Whether the node is a leaf, and its number among leaves or branches."""
        if "leaf_value" in node:
            leaves.append(node["leaf_value"])
            return 1, len(leaves) - 1
        number = len(branches)
        branches.append((0, 0, 0, 0, 0, 0))
        low, high = add(node["left_child"]), add(node["right_child"])
        branches[number] = (node["split_feature"], node["threshold"], *low, *high)
        return 0, number

    def with_a_split(root: dict[str, Any]) -> dict[str, Any]:
        stump = {"split_feature": 0, "threshold": 0, "left_child": root, "right_child": root}
        return stump if "leaf_value" in root else root

    roots = [add(with_a_split(tree["tree_structure"]))[1] for tree in trees]
    features, thresholds, low_is_leaf, low, high_is_leaf, high = zip(*branches, strict=True)
    ensemble = helper.make_node(
        "TreeEnsemble",
        ["features"],
        ["score"],
        domain="ai.onnx.ml",
        n_targets=1,
        tree_roots=roots,
        nodes_modes=numpy_helper.from_array(np.zeros(len(branches), np.uint8)),
        nodes_featureids=features,
        nodes_splits=numpy_helper.from_array(np.array(thresholds, np.float32)),
        nodes_trueleafs=low_is_leaf,
        nodes_truenodeids=low,
        nodes_falseleafs=high_is_leaf,
        nodes_falsenodeids=high,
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
