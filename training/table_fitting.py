"""Fitting the word table: first to imitate MiniLM, then to put each wording nearest to its own names."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from clinvouch.search.vectors import unit
from clinvouch.search.word_table import (
    SPARE_ROWS,
    Vocabulary,
    count_words,
    hashes_of,
    letter_runs,
    without_empty_columns,
)
from clinvouch.valuesets.index.arrays import Floats, Mask, Rows, matrix_of
from clinvouch.workspace import track
from training.wording_pairs import Group

WIDTH = 160
_WORDS, _RUNS = 36_000, 14_000
_BATCH = 512
_RATE = 0.35
_SHARPNESS = 10
_IMITATION = 0.7
"""The weight of the teacher beside the pairs. It keeps the sense of everyday words."""
_STRETCH = 8
"""Half of a batch comes in stretches of this many groups, which are related and so hard to tell apart."""
_RARE, _FORGOTTEN_SHARE = 30, 0.15
"""A step reads this share of the rare words by their letters alone, as unknown words will be read."""


@dataclass(frozen=True)
class Texts:
    """Every text that training reads, as two factors: texts by words, and words by the table's rows."""

    number: dict[str, int]
    vocabulary: Vocabulary
    counts: csr_array
    word_rows: csr_array
    is_rare: Mask

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Texts":
        number = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        words, counts = count_words(list(number))
        uses = np.bincount(counts.indices)
        vocabulary = _vocabulary(words, uses)
        return cls(number, vocabulary, counts, vocabulary.word_rows(words), uses < _RARE)

    def numbers(self, texts: Sequence[str]) -> Rows:
        return np.array([self.number[text] for text in texts])


def _vocabulary(words: Sequence[str], uses: Rows) -> Vocabulary:
    """The commonest words, and the runs of letters that most words share."""
    totals: Counter[str] = Counter()
    for word, count in zip(words, uses.tolist(), strict=True):
        totals[word] += count
    runs = Counter(run for word in totals for run in dict.fromkeys(letter_runs(word)))
    chosen = [*totals.most_common(_WORDS), *runs.most_common(_RUNS)]
    return Vocabulary(np.unique(hashes_of(text for text, _ in chosen)))


@dataclass(frozen=True)
class Source:
    """Groups of one kind, as numbers of texts."""

    wordings: Rows
    names: csr_array
    share: float
    """Of the steps."""

    @classmethod
    def of(cls, texts: Texts, groups: Sequence[Group], share: float) -> "Source":
        names = matrix_of([texts.numbers(group.names) for group in groups], len(texts.number))
        return cls(texts.numbers([group.text for group in groups]), names, share)

    def draw(self, random: np.random.Generator) -> tuple[Rows, Rows, Mask]:
        """Wordings, one name for each, and which of those names are right for each wording."""
        # A wording with many names has more to teach.
        odds = np.log2(1 + np.diff(self.names.indptr))
        alone = random.choice(len(odds), _BATCH // 2, p=odds / odds.sum())
        stretches = alone[: _BATCH // 2 // _STRETCH, None] + np.arange(1, _STRETCH + 1) * random.integers(
            1, 6
        )
        groups = np.concatenate([alone, stretches.ravel() % len(odds)])
        own = self.names[groups]
        names = own.indices[random.integers(own.indptr[:-1], own.indptr[1:])]
        return self.wordings[groups], names, own[:, names].toarray() > 0


@dataclass(frozen=True)
class Fitting:
    """A table under Adagrad, with one rate for each row."""

    texts: Texts
    taught: Rows
    targets: Floats
    """The teacher's vectors for the texts numbered `taught`."""
    table: Floats
    squares: Floats
    random: np.random.Generator

    @classmethod
    def start(cls, texts: Texts, taught: Sequence[str], vectors: Floats) -> "Fitting":
        random = np.random.default_rng(0)
        table = random.normal(0, 0.01, (len(texts.vocabulary), WIDTH)).astype(np.float32)
        table[:SPARE_ROWS] *= 8
        squares = np.full(len(table), 1e-3, np.float32)
        return cls(texts, texts.numbers(taught), _strongest_directions(unit(vectors)), table, squares, random)

    def copy(self) -> "Fitting":
        return replace(self, table=self.table.copy(), squares=self.squares.copy())

    def imitate(self, steps: int) -> None:
        for _ in track(range(steps), "Imitating the teacher"):
            chosen = self.random.integers(len(self.taught), size=2 * _BATCH)
            self._step(_Batch(self, self.taught[chosen]), -self.targets[chosen], _RATE / 2)

    def contrast(self, sources: Sequence[Source], steps: int) -> None:
        """Each wording is to pick its own name from those of its batch, and each name its wording."""
        shares = np.array([source.share for source in sources])
        own = np.eye(_BATCH, dtype=np.float32)
        for step in track(range(steps), "Learning wording"):
            source = sources[self.random.choice(len(sources), p=shares / shares.sum())]
            wordings, names, right = source.draw(self.random)
            chosen = self.random.integers(len(self.taught), size=_BATCH // 2)
            batch = _Batch(self, np.concatenate([wordings, names, self.taught[chosen]]))
            asked, offered, _ = np.split(batch.vectors, [_BATCH, 2 * _BATCH])
            odds = _SHARPNESS * asked @ offered.T
            odds[right & (own == 0)] = -30
            errors = (0.7 * softmax(odds, axis=1) + 0.3 * softmax(odds, axis=0) - own) * (_SHARPNESS / 8)
            slopes = np.concatenate([errors @ offered, errors.T @ asked, -_IMITATION * self.targets[chosen]])
            self._step(batch, slopes, _RATE * min(1, 2 - 2 * step / steps))

    def _step(self, batch: "_Batch", slopes: Floats, rate: float) -> None:
        gradient = batch.gradient(slopes)
        gradient[batch.rows < SPARE_ROWS] = 0
        self.squares[batch.rows] += np.einsum("ij,ij->i", gradient, gradient)
        gradient *= (rate / np.sqrt(self.squares[batch.rows]))[:, None]
        self.table[batch.rows] -= gradient


class _Batch:
    """The vectors of some texts, and the way back from their slopes to the rows of the table."""

    def __init__(self, fitting: Fitting, numbers: Rows) -> None:
        texts, random = fitting.texts, fitting.random
        self._counts, words = without_empty_columns(texts.counts[numbers])
        word_rows = texts.word_rows[words]
        forgotten = texts.is_rare[words] & (random.random(len(words)) < _FORGOTTEN_SHARE)
        is_own_row = (word_rows.data == 1) & (word_rows.indices >= SPARE_ROWS)
        replaced = is_own_row & forgotten.repeat(np.diff(word_rows.indptr))
        word_rows.indices[replaced] = random.integers(SPARE_ROWS, size=replaced.sum())
        word_rows.data[replaced] = 2**0.5  # As long as the two spare rows of an unknown word.
        self._word_rows, self.rows = without_empty_columns(word_rows)
        sums = self._counts @ (self._word_rows @ fitting.table[self.rows])
        self._lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        self.vectors = sums / self._lengths

    def gradient(self, slopes: Floats) -> Floats:
        along = np.einsum("ij,ij->i", slopes, self.vectors)[:, None]
        return self._word_rows.T @ (self._counts.T @ ((slopes - along * self.vectors) / self._lengths))


def covering_sample(texts: Sequence[str], times: int) -> list[str]:
    """Enough of the texts to show each of their words this many times."""
    words, counts = count_words(texts)
    seen, taken = np.zeros(len(words), int), []
    for number in np.random.default_rng(0).permutation(len(texts)):
        own = counts.indices[counts.indptr[number] : counts.indptr[number + 1]]
        if seen[own].min() < times:
            seen[own] += 1
            taken.append(texts[number])
    return taken


def _strongest_directions(vectors: Floats) -> Floats:
    _, directions = np.linalg.eigh(vectors.T @ vectors)
    return unit(vectors @ directions[:, -WIDTH:])
