"""Compact vectors: embedded once, kept on disk, and searched exactly."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import simsimd
from numpy.typing import NDArray

from clinvouch.search.embedder import Embedder, Vectors
from clinvouch.search.models import by_rows
from clinvouch.search.word_table import WordTable
from clinvouch.workspace import Workspace, atomic_file, track

Packed = NDArray[np.int8]
"""Rows scaled to fill a byte. Only their direction means anything."""

_TEXTS_PER_SHARD = 2048
_TEXTS_PER_BLOCK = 50_000
_ROWS_PER_THREAD = 30_000


def pack(vectors: NDArray[np.floating[Any]]) -> Packed:
    largest = np.abs(vectors).max(axis=-1, keepdims=True, initial=1e-9)
    return np.asarray(np.rint(vectors * (127 / largest)), np.int8)


def unit(vectors: NDArray[np.number[Any]]) -> Vectors:
    floats = vectors.astype(np.float32)
    floats /= np.sqrt(np.einsum("...i,...i->...", floats, floats))[..., None] + 1e-9
    return floats


def cosines(packed: Packed, queries: NDArray[np.floating[Any]]) -> Vectors:
    """The cosine of every packed row (rows) with every query (columns)."""
    if not len(packed) or not len(queries):
        return np.empty((len(packed), len(queries)), np.float32)
    # Not `out=`: with it SimSIMD 6.5 drops a reference to None at each call, which in time ends Python 3.11.
    against = pack(queries)
    distances = by_rows(
        lambda rows: np.asarray(simsimd.cdist(rows, against, metric="cosine", out_dtype="float32")),
        packed,
        _ROWS_PER_THREAD,
    )
    return np.asarray(1 - distances, np.float32)


def embed_names(workspace: Workspace, embedder: Embedder, texts: Sequence[str], description: str) -> Packed:
    """A transformer's vectors are kept on disk. A word table makes them sooner than they could be found."""
    if not isinstance(embedder, WordTable):
        return embed_once(workspace, embedder, texts, description)
    starts = track(range(0, len(texts) + 1, _TEXTS_PER_BLOCK), description)
    return np.concatenate([pack(embedder.embed(texts[start : start + _TEXTS_PER_BLOCK])) for start in starts])


def embed_once(workspace: Workspace, embedder: Embedder, texts: Sequence[str], description: str) -> Packed:
    """Embed `texts`, reusing all earlier work in this workspace, that of an interrupted run included."""
    folder = workspace.folder("indexes", "vectors", embedder.fingerprint)
    digests = b"".join(hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
    keys, first, key_of_text = np.unique(np.frombuffer(digests, np.uint64), True, True)
    width = embedder.embed([]).shape[1]
    record = np.dtype([("key", np.uint64), ("vector", np.int8, width)])
    vectors = np.empty((len(keys), width), np.int8)
    missing = np.ones(len(keys), bool)
    for path in folder.glob("*.npy") if len(keys) else ():
        shard = _read_shard(path, record)
        at = np.searchsorted(keys, shard["key"]) % len(keys)
        wanted = keys[at] == shard["key"]
        vectors[at[wanted]] = shard["vector"][wanted]
        missing[at[wanted]] = False

    todo = np.flatnonzero(missing)
    for start in track(range(0, len(todo), _TEXTS_PER_SHARD), description):
        at = todo[start : start + _TEXTS_PER_SHARD]
        shard = np.empty(len(at), record)
        shard["key"] = keys[at]
        shard["vector"] = vectors[at] = pack(embedder.embed([texts[i] for i in first[at]]))
        with atomic_file(folder / f"{_checksum(shard)}.npy") as scratch, scratch.open("wb") as out:
            np.save(out, shard)
    return vectors[key_of_text]


def _checksum(shard: NDArray[np.void]) -> str:
    return hashlib.sha256(shard.tobytes()).hexdigest()[:24]


def _read_shard(path: Path, record: np.dtype[np.void]) -> NDArray[np.void]:
    """A shard is named by its checksum. A damaged one is dropped, so that its texts are embedded again."""
    # NumPy reads a file's header as Python source, so a damaged one can raise nearly anything.
    with suppress(Exception):
        shard: NDArray[np.void] = np.load(path)
        if shard.dtype == record and _checksum(shard) == path.stem:
            return shard
    path.unlink(missing_ok=True)
    return np.empty(0, record)
