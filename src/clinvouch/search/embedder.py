"""Text to unit vectors."""

import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from clinvouch.search.model_files import model_folder, pytorch_model, reading_model
from clinvouch.search.models import in_threads, open_session
from clinvouch.search.pins import PINS
from clinvouch.search.word_table import SHIPPED_NAME, load_table
from clinvouch.workspace import Workspace
from clinvouch.workspace.settings import DEFAULT_EMBEDDER

Vectors = NDArray[np.float32]

_GRAPH, _TOKENIZER = "onnx/model_quantized.onnx", "tokenizer.json"
_PYTORCH_PREFIX = "sentence-transformers:"
_TEXTS_PER_TASK = 16

MINILM_FINGERPRINT = PINS[DEFAULT_EMBEDDER].sha256[_GRAPH][:16]


class Embedder(Protocol):
    name: str
    fingerprint: str
    """Equal for two embedders only if their vectors can be compared."""

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit-length row for each text."""


class OnnxEmbedder:
    """A mean-pooled transformer, which reads the first 128 word pieces of a text."""

    def __init__(self, name: str, folder: Path) -> None:
        from tokenizers import Tokenizer

        graph = (folder / _GRAPH).read_bytes()
        self.name = name
        self.fingerprint = hashlib.sha256(graph).hexdigest()[:16]
        with reading_model(folder):
            self._session = open_session(graph)
            self._tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
        self._tokenizer.no_padding()
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._width: int = self._session.get_outputs()[0].shape[-1]

    def embed(self, texts: Sequence[str]) -> Vectors:
        if len(texts) <= _TEXTS_PER_TASK:
            return self._embed_each(texts)
        tasks = [texts[i : i + _TEXTS_PER_TASK] for i in range(0, len(texts), _TEXTS_PER_TASK)]
        return np.concatenate(list(in_threads(self._embed_each, tasks)))

    def _embed_each(self, texts: Sequence[str]) -> Vectors:
        # A quantised graph scales its activations over the whole batch. Running texts one at a time
        # keeps a vector independent of its neighbours, and so reproducible.
        vectors = np.empty((len(texts), self._width), np.float32)
        for row, text in enumerate(texts):
            ids = np.array([self._tokenizer.encode(text).ids], np.int64)
            feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
            vectors[row] = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0].sum(0)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors


class PyTorchEmbedder:
    """Any model that sentence-transformers can load."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.fingerprint = hashlib.sha256(name.encode()).hexdigest()[:16]
        self._model = pytorch_model("SentenceTransformer", name.removeprefix(_PYTORCH_PREFIX))

    def embed(self, texts: Sequence[str]) -> Vectors:
        # The extra text gives an empty input its width.
        vectors = self._model.encode([*texts, ""], normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vectors[:-1], np.float32)


def load_embedder(workspace: Workspace, name: str | None = None) -> Embedder:
    """The embedder called `name`, by default the one in the workspace's settings. Loaded once a process."""
    name = name or workspace.settings.embedder
    if name == SHIPPED_NAME or name.endswith(".npz"):
        return load_table(name)
    if name.startswith(_PYTORCH_PREFIX):
        return _load(name, None)
    return _load(name, model_folder(workspace, name, [_GRAPH, _TOKENIZER], setting="embedder").resolve())


@cache
def _load(name: str, folder: Path | None) -> Embedder:
    return OnnxEmbedder(name, folder) if folder else PyTorchEmbedder(name)
