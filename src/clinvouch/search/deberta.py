"""A DeBERTa-v3 classifier, converted from its published weights to an 8-bit ONNX graph.

The graph is built by hand because the libraries that run or export these weights all need PyTorch, which
adds 0.8 GB to an install. On it, the same model takes five times the memory and, by processor, 1.8 to 5
times the time (`benchmarks/speed/peers.py`). Here the products are in 8 bits, the projections of the relative
positions are computed once, and the last layer runs on one token. A test holds the results to PyTorch's.
"""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from clinvouch.errors import InputError

Weights = dict[str, NDArray[Any]]

_ARCHITECTURE = {
    "model_type": "deberta-v2",
    "hidden_act": "gelu",
    "norm_rel_ebd": "layer_norm",
    "position_biased_input": False,
    "position_buckets": 256,
    "max_position_embeddings": 512,
    "share_att_key": True,
    "type_vocab_size": 0,
}
_VERDICTS = ("entailment", "neutral", "contradiction")
_BLOCK = 128


def convert(source: Path, target: Path) -> None:
    """Write `graph.onnx`, its weights, and the table of word vectors `words.npy` into `target`."""
    config = json.loads((source / "config.json").read_text(encoding="utf-8"))
    rows = {name.lower(): int(row) for row, name in config.get("id2label", {}).items()}
    if any(config.get(key) != value for key, value in _ARCHITECTURE.items()) or set(rows) != set(_VERDICTS):
        raise InputError(
            f"{source} is not a DeBERTa-v3 model with the classes {', '.join(_VERDICTS)}. "
            "Name such a model as nli_model in the settings."
        )
    weights = {
        name.removeprefix("deberta."): array
        for name, array in load_file(source / "model.safetensors").items()
    }
    for name in ("classifier.weight", "classifier.bias"):
        weights[name] = weights[name][[rows[verdict] for verdict in _VERDICTS]]
    # The table is half of the model. Mapped from its own file, only the rows in use are ever read.
    np.save(target / "words.npy", weights.pop("embeddings.word_embeddings.weight").astype(np.float16))
    model = _Builder(config, {name: array.astype(np.float32) for name, array in weights.items()}).build()
    onnx.save(model, target / "graph.onnx", save_as_external_data=True, location="weights.bin")


class _Builder:
    """Inputs: `words` [tokens, width]; `positions`, the relative positions in use; and `offsets`
    [tokens, tokens], each pair's index into `positions`. Outputs: `logits`, the `pooled` vector,
    and the `inner` state of each token, three quarters of the way up."""

    def __init__(self, config: dict[str, Any], weights: Weights) -> None:
        self._config, self._weights = config, weights
        self._width: int = config["hidden_size"]
        self._heads: int = config["num_attention_heads"]
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        table = weights["encoder.rel_embeddings.weight"]
        table = (table - table.mean(1, keepdims=True)) / np.sqrt(
            table.var(1, keepdims=True) + config["layer_norm_eps"]
        )
        self._relative = table * weights["encoder.LayerNorm.weight"] + weights["encoder.LayerNorm.bias"]

    def build(self) -> onnx.ModelProto:
        state = self._normalise("words", "embeddings.LayerNorm")
        layers = self._config["num_hidden_layers"]
        for layer in range(layers):
            if layer == layers * 3 // 4:
                self._node("Identity", state, output="inner")
            state = self._layer(state, f"encoder.layer.{layer}", first_token_only=layer == layers - 1)
        pooled = self._node("Gelu", self._exact_linear(state, "pooler.dense"), output="pooled")
        self._node("Identity", self._exact_linear(pooled, "classifier"), output="logits")
        value = helper.make_tensor_value_info
        inputs = [
            value("words", TensorProto.FLOAT, ["tokens", self._width]),
            value("positions", TensorProto.INT64, ["positions"]),
            value("offsets", TensorProto.INT64, [self._heads, "tokens", "tokens"]),
        ]
        outputs = [
            value("logits", TensorProto.FLOAT, [1, 3]),
            value("pooled", TensorProto.FLOAT, [1, self._width]),
            value("inner", TensorProto.FLOAT, ["tokens", self._width]),
        ]
        graph = helper.make_graph(self._nodes, "deberta", inputs, outputs, self._constants)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)

    def _layer(self, state: str, name: str, *, first_token_only: bool) -> str:
        attended = self._attention(state, f"{name}.attention.self")
        if first_token_only:
            first = self._constant([0], np.int64)
            attended, state = self._node("Gather", attended, first), self._node("Gather", state, first)
        state = self._residual(attended, state, f"{name}.attention.output")
        return self._residual(
            self._node("Gelu", self._linear(state, f"{name}.intermediate.dense")), state, f"{name}.output"
        )

    def _attention(self, state: str, name: str) -> str:
        """Scores are the sum of three terms: content on content, content on position, position on content."""
        shape = self._constant([0, self._heads, -1], np.int64)
        query, key, value = (
            self._node(
                "Transpose",
                self._node("Reshape", self._linear(state, f"{name}.{part}_proj"), shape),
                perm=[1, 0, 2],
            )
            for part in ("query", "key", "value")
        )
        to_position = self._node("MatMul", query, self._projected_positions(f"{name}.key_proj"))
        from_position = self._node("MatMul", key, self._projected_positions(f"{name}.query_proj"))
        scores = self._node(
            "Sum",
            self._node("MatMul", query, self._swap(key)),
            self._node("GatherElements", to_position, "offsets", axis=2),
            self._swap(self._node("GatherElements", from_position, self._swapped_offsets, axis=2)),
        )
        scale = self._constant((3 * self._width / self._heads) ** -0.5)
        mixed = self._node("MatMul", self._node("Softmax", self._node("Mul", scores, scale)), value)
        return self._node(
            "Reshape", self._node("Transpose", mixed, perm=[1, 0, 2]), self._constant([0, -1], np.int64)
        )

    @cached_property
    def _swapped_offsets(self) -> str:
        return self._swap("offsets")

    def _projected_positions(self, name: str) -> str:
        table = self._relative @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]
        by_head = table.reshape(len(table), self._heads, -1).transpose(1, 0, 2)
        return self._swap(self._node("Gather", self._constant(by_head), "positions", axis=1))

    def _residual(self, branch: str, state: str, name: str) -> str:
        return self._normalise(
            self._node("Add", self._linear(branch, f"{name}.dense"), state), f"{name}.LayerNorm"
        )

    def _normalise(self, state: str, name: str) -> str:
        return self._node(
            "LayerNormalization", state, *self._parameters(name), epsilon=self._config["layer_norm_eps"]
        )

    def _exact_linear(self, state: str, name: str) -> str:
        return self._node("Gemm", state, *self._parameters(name), transB=1)

    def _linear(self, state: str, name: str) -> str:
        """An 8-bit product with a scale for each block of weights and of activations.

        A few of DeBERTa's activations are huge. One scale for a whole tensor, as in the usual dynamic
        quantisation, rounds the others away and ruins the model.
        """
        weight = self._weights[f"{name}.weight"]
        blocks = weight.reshape(len(weight), -1, _BLOCK)
        scales = np.abs(blocks).max(axis=2, keepdims=True).clip(1e-12) / 127
        product = self._node(
            "MatMulNBits",
            state,
            self._constant(np.rint(blocks / scales) + 128, np.uint8),
            self._constant(scales[..., 0]),
            domain="com.microsoft",
            K=weight.shape[1],
            N=len(weight),
            bits=8,
            block_size=_BLOCK,
            accuracy_level=4,
        )
        return self._node("Add", product, self._constant(self._weights[f"{name}.bias"]))

    def _swap(self, tensor: str) -> str:
        return self._node("Transpose", tensor, perm=[0, 2, 1])

    def _parameters(self, name: str) -> list[str]:
        return [self._constant(self._weights[f"{name}.{part}"]) for part in ("weight", "bias")]

    def _constant(self, value: ArrayLike, kind: type[np.generic] = np.float32) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value, kind), name))
        return name

    def _node(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output
