"""Natural language inference: does a premise entail a hypothesis, contradict it, or neither?"""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from clinvouch.search.model_files import model_folder, reading_model
from clinvouch.search.models import in_threads, open_session
from clinvouch.workspace import Workspace, built_folder, notify
from clinvouch.workspace.checksums import sealed_at

MAX_TOKENS = 512
_FILES = ("config.json", "tokenizer.json", "model.safetensors")
_GRAPH_FORMAT = 2
_BUCKETS = 256
_PAIRS_REMEMBERED = 256
_loading = threading.Lock()


@dataclass(frozen=True, slots=True)
class Inference:
    probabilities: NDArray[np.float32]
    """Entailment, neutral, contradiction."""

    states: NDArray[np.float32]
    """Four vectors for training another classifier: the one that the model's own reads, and an inner layer's
    first token, mean premise and mean hypothesis. The last layers keep little but their own verdict."""

    @property
    def entailment(self) -> float:
        return float(self.probabilities[0])

    @property
    def contradiction(self) -> float:
        return float(self.probabilities[2])


class NliModel:
    """A DeBERTa-v3 cross-encoder on ONNX Runtime. A pair's result does not depend on the others."""

    def __init__(self, name: str, source: Path, converted: Path) -> None:
        self.name = name
        with reading_model(source):
            self._tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._session = open_session(converted / "graph.onnx")
        self._words = np.load(converted / "words.npy", mmap_mode="r")
        # A batch asks some things twice, as when a claim is judged and then its whole sentence is.
        self._remembered = lru_cache(_PAIRS_REMEMBERED)(self._infer)
        self._heads: int = self._session.get_inputs()[2].shape[0]

    def infer(self, pairs: Sequence[tuple[str, str]]) -> list[Inference]:
        """Judge each (premise, hypothesis). A pair longer than `MAX_TOKENS` is neutral: never cut short."""
        # With the longest first, no core is left with it at the end while the others idle.
        ordered = sorted(set(pairs), key=lambda pair: -len(pair[0]))
        results = dict(zip(ordered, in_threads(self._remembered, ordered), strict=True))
        return [results[pair] for pair in pairs]

    def word_rank(self, word: str) -> int | None:
        """The word's place in the model's vocabulary, commonest first; None if it is too rare to have one."""
        return self._tokenizer.token_to_id(f"▁{word}")

    def _infer(self, pair: tuple[str, str]) -> Inference:
        ids = self._tokenizer.encode(*pair).ids
        if len(ids) > MAX_TOKENS:
            return Inference(np.array([0, 1, 0], np.float32), np.zeros((4, self._words.shape[1]), np.float32))
        buckets = _relative_buckets()[: len(ids), : len(ids)]
        feed = {
            "words": self._words[ids].astype(np.float32),
            "positions": np.arange(buckets.min(), buckets.max() + 1),
            "offsets": np.tile(buckets - buckets.min(), (self._heads, 1, 1)),
        }
        (logits,), (pooled,), inner = self._session.run(None, feed)
        odds = np.exp(logits - logits.max())
        # Each of the two texts ends with the same separator.
        premise, hypothesis = np.split(inner[1:], [ids.index(ids[-1])])
        means = [part.sum(0) / max(1, len(part)) for part in (premise, hypothesis)]
        return Inference(odds / odds.sum(), np.stack([pooled, inner[0], *means]))


@cache
def _relative_buckets() -> NDArray[np.int64]:
    """DeBERTa's index for each distance between two tokens: exact when near, logarithmic when far."""
    near = _BUCKETS // 2
    distance = np.subtract.outer(np.arange(MAX_TOKENS), np.arange(MAX_TOKENS))
    size = np.abs(distance).clip(1)
    far = np.ceil(np.log(size / near) / np.log((MAX_TOKENS - 1) / near) * (near - 1)) + near
    return (np.where(size <= near, distance, np.sign(distance) * far) + _BUCKETS).astype(np.int64)


def load_nli(workspace: Workspace, name: str | None = None) -> NliModel:
    """The model called `name`, by default the one in the workspace's settings. Loaded once a process."""
    name = name or workspace.settings.nli_model
    source = model_folder(workspace, name, _FILES, setting="nli_model").resolve()
    weights = (source / "model.safetensors").stat()
    identity = f"{name} {weights.st_size} {weights.st_mtime_ns} {_GRAPH_FORMAT}"

    def build(target: Path) -> None:
        from clinvouch.search.deberta import convert

        notify(f"Preparing {name} for ONNX Runtime. This happens once.")
        with reading_model(source):
            convert(source, target)

    folder = workspace.folder("models") / f"nli-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
    with _loading:
        converted = built_folder(folder, build).resolve()
        return _load(name, source, converted, sealed_at(converted))


@cache
def _load(name: str, source: Path, converted: Path, _sealed: int) -> NliModel:
    """A folder that was rebuilt has another `_sealed`, and is loaded afresh."""
    return NliModel(name, source, converted)
