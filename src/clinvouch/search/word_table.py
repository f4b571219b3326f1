"""An embedder with no network to run: a text's vector is the sum of rows of one table.

A row belongs to a word or to a run of letters. The runs give a meaning to words that training never saw, such
as a new drug's name. Word order counts for nothing. Rows are found by hash, so the table holds no text.
"""

import hashlib
import io
import re
import unicodedata
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

SHIPPED = Path(__file__).with_name("word_table.npz")
SHIPPED_NAME = "clinvouch-words"

SPARE_ROWS = 1024
"""These come first, and are random. An unknown word takes two, so that it is nearest to itself."""

Hashes = NDArray[np.uint32]

_WORD = re.compile(r"[a-z0-9]+")
_POSSESSIVE = re.compile(r"['\u2019]s\b")
_PLURAL = re.compile(r"(?<=\w\w[^isu])s$")
_START = "^"
"""A word that begins every text, so that even an empty one has a direction."""
_RUN_LENGTHS = (3, 4, 5)
_LONGEST_WORD = 40


@dataclass(frozen=True, slots=True)
class Vocabulary:
    hashes: Hashes
    """Sorted. The row of the hash at place `n` is `SPARE_ROWS + n`."""

    def __len__(self) -> int:
        return SPARE_ROWS + len(self.hashes)

    def word_rows(self, words: Sequence[str]) -> csr_array:
        """Words by rows: a word's own row or two spare ones, and the rows of its runs of letters."""
        runs = [letter_runs(word) for word in words]
        lengths = np.array([len(each) for each in runs], int)
        by_runs = self._rows(hashes_of(chain.from_iterable(runs)), np.cumsum([0, *lengths]))
        by_runs.data /= np.sqrt(lengths, dtype=np.float32).repeat(np.diff(by_runs.indptr))

        hashes = hashes_of(words)
        own = self._rows(hashes, np.arange(len(words) + 1))
        unknown = np.flatnonzero(np.diff(own.indptr) == 0)
        spare_rows = np.stack(np.divmod(hashes[unknown], SPARE_ROWS), axis=1).ravel() % SPARE_ROWS
        spare = csr_array((np.ones(len(spare_rows), np.float32), (unknown.repeat(2), spare_rows)), own.shape)
        return (own + spare + by_runs).sorted_indices()

    def _rows(self, hashes: Hashes, starts: NDArray[np.int64]) -> csr_array:
        """For each stretch of `hashes`, ones at the rows of those that are known."""
        places = self.hashes.searchsorted(hashes).clip(max=len(self.hashes) - 1)
        known = self.hashes[places] == hashes
        known_before = np.concatenate([[0], known.cumsum()])
        parts = np.ones(known.sum(), np.float32), SPARE_ROWS + places[known], known_before[starts]
        return csr_array(parts, (len(starts) - 1, len(self)))


class WordTable:
    def __init__(self, name: str, path: Path) -> None:
        content = path.read_bytes()
        self.name = name
        self.fingerprint = hashlib.sha256(content).hexdigest()[:16]
        with np.load(io.BytesIO(content)) as arrays:
            self._vocabulary = Vocabulary(arrays["hashes"])
            self._levels, self._scales = arrays["levels"], arrays["scales"].astype(np.float32)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        words, counts = count_words(texts)
        word_rows = self._vocabulary.word_rows(words)
        word_rows.data *= self._scales[word_rows.indices]
        word_rows, rows = without_empty_columns(word_rows)
        sums = counts @ (word_rows @ self._levels[rows].astype(np.float32))
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


def save_table(path: Path, vocabulary: Vocabulary, table: NDArray[np.float32], step: float = 0.3) -> None:
    """Each number is rounded to a multiple of `step` times the spread of its row, so that it packs well."""
    scales = (step * table.std(axis=1)).clip(1e-4).astype(np.float16)
    levels = np.rint(table / scales[:, None]).clip(-127, 127).astype(np.int8)
    np.savez_compressed(path, hashes=vocabulary.hashes, levels=levels, scales=scales)


@cache
def load_table(name: str) -> WordTable:
    """The shipped table, or the one in the file that `name` is."""
    return WordTable(name, SHIPPED if name == SHIPPED_NAME else Path(name).expanduser())


def count_words(texts: Sequence[str]) -> tuple[list[str], csr_array]:
    """The distinct words in the singular, and texts by those words.

    Words are in order, so that a text's sum depends neither on its own order nor on the other texts.
    """
    split = [[_START, *_WORD.findall(_folded(text))] for text in texts]
    tokens = list(chain.from_iterable(split))
    numbers = {token: number for number, token in enumerate(sorted(set(tokens)))}
    columns = np.fromiter(map(numbers.__getitem__, tokens), np.int32, len(tokens))
    parts = np.ones(len(tokens), np.float32), columns, np.cumsum([0, *map(len, split)])
    return list(map(_singular, numbers)), csr_array(parts, (len(texts), len(numbers))).sorted_indices()


def without_empty_columns(matrix: csr_array) -> tuple[csr_array, NDArray[np.int64]]:
    """The narrower matrix, and the numbers that its columns had."""
    used = np.zeros(matrix.shape[1], bool)
    used[matrix.indices] = True
    places = used.cumsum(dtype=np.int32) - 1
    narrower = csr_array((matrix.data, places[matrix.indices], matrix.indptr), (matrix.shape[0], used.sum()))
    return narrower, np.flatnonzero(used)


def letter_runs(word: str) -> list[str]:
    """Marked, so that a run is not taken for a word. Numbers have none: 250 is not like 25."""
    if not word.isalpha():
        return []
    marked = f"<{word[:_LONGEST_WORD]}>"
    return [f"#{marked[at : at + n]}" for n in _RUN_LENGTHS for at in range(len(marked) - n + 1)]


def hashes_of(texts: Iterable[str]) -> Hashes:
    return np.fromiter(map(zlib.crc32, map(str.encode, texts)), np.uint32)


def _folded(text: str) -> str:
    lower = _POSSESSIVE.sub("", text.lower())
    return (
        lower if lower.isascii() else unicodedata.normalize("NFKD", lower).encode("ascii", "ignore").decode()
    )


def _singular(word: str) -> str:
    return f"{word[:-3]}y" if word.endswith("ies") and len(word) > 6 else _PLURAL.sub("", word)
