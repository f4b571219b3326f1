"""A history as numbers, in blocks. Each block can say which events its share of a prediction came from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clinvouch.patients.clock import DAY
from clinvouch.patients.dataset import Dataset
from clinvouch.patients.glossary import Sources, Term
from clinvouch.patients.history import History, Positions, stable_key
from clinvouch.patients.local.facts import Fact, Summariser
from clinvouch.patients.local.vectors import PatientVectors
from clinvouch.patients.local.windows import summarise
from clinvouch.patients.meanings import Meanings, load_meanings
from clinvouch.patients.tasks import Task
from clinvouch.search.embedder import Vectors

HALF_LIVES = np.array([2, 365]) * DAY
"""One for the present episode of care, and one for the background."""

_STATISTICS_PER_KEY = 4
_WINDOW_STATISTICS_PER_KEY = 32
_RELATED = 0.25


@dataclass(frozen=True, slots=True)
class Block:
    """Values under keys that mean the same for every patient, in any process."""

    keys: NDArray[np.int64]
    values: NDArray[np.float32]

    @classmethod
    def dense(cls, values: NDArray[Any]) -> "Block":
        return cls(np.arange(values.size), values.ravel().astype(np.float32))

    @classmethod
    def by_concept(cls, keys: NDArray[np.int64], table: NDArray[Any]) -> "Block":
        """`table` has a row for each key and a column for each statistic."""
        spread = keys[:, None] * _STATISTICS_PER_KEY + np.arange(table.shape[1])
        return cls(spread.ravel(), table.ravel().astype(np.float32))


Features = dict[str, Block]


def owners(block: str, keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """The concepts' keys, for keys of `trajectories` or `recency`. Those of `counts` are codes' keys."""
    return keys if block == "counts" else keys // _STATISTICS_PER_KEY


class Featuriser:
    """`sources` are those of a trained model's descriptions. Without them, the dataset's own are used."""

    def __init__(
        self,
        task: Task,
        dataset: Dataset,
        vectors: PatientVectors | None,
        windows: Sequence[int] = (),
        sources: Sources | None = None,
    ) -> None:
        self.task, self.vectors, self._workspace = task, vectors, dataset.workspace
        self.windows = windows
        self.glossary = dataset.glossary.as_trained(sources) if sources else dataset.glossary
        self.summariser = Summariser(task, dataset.glossary)

    @cached_property
    def meanings(self) -> Meanings:
        return load_meanings(self._workspace)


class HistoryFeatures:
    """The features of one history, each computed when it is first needed."""

    def __init__(self, featuriser: Featuriser, history: History) -> None:
        self._featuriser, self.history, self.windows = featuriser, history, featuriser.windows

    def features(self, blocks: Collection[str]) -> Features | None:
        """None if a patient vector is wanted and there is none."""
        makers = {
            "summary": self._summary,
            "trajectories": self._trajectories,
            "windows": self._windows,
            "recency": lambda: Block.by_concept(self.keys, self.freshness),
            "embeddings": lambda: Block.dense(self.shares.T @ self.vectors),
            "counts": self._counts,
            "vectors": self._supplied,
        }
        made = {name: block for name in blocks if (block := makers[name]())}
        return made if len(made) == len(blocks) else None

    @cached_property
    def facts(self) -> list[Fact]:
        task = self._featuriser.task
        related = [
            self._related(side, query)
            for side, query in [("for", task.query_for), ("against", task.query_against)]
        ]
        return [*self._featuriser.summariser.facts(self.history), *related[0], *related[1]]

    @cached_property
    def keys(self) -> NDArray[np.int64]:
        return np.array([concept.key for concept in self.history.concepts], np.int64)

    @cached_property
    def indicators(self) -> Positions:
        """The places of the numeric concepts."""
        return np.flatnonzero(~np.isnan(self.history.value[self.history.latest]))

    @cached_property
    def window_cells(self) -> tuple[Positions, ...]:
        """For each value of the `windows` block, its indicator and its statistic."""
        return np.nonzero(~np.isnan(self._window_table))

    @cached_property
    def _window_table(self) -> NDArray[np.float64]:
        return summarise(self.history, self.indicators, self.windows)

    @cached_property
    def freshness(self) -> NDArray[np.float64]:
        """For each concept and half-life, 1 for an event just now, falling with the age of its last event."""
        history = self.history
        age = np.where(history.is_dated[history.latest], history.at - history.time[history.latest], 0)
        return np.asarray(np.exp2(-age[:, None] / HALF_LIVES))

    @cached_property
    def shares(self) -> NDArray[np.float32]:
        """Each concept's share in the mean vector of each half-life."""
        weights = self.freshness * np.array([bool(text) for text in self._texts])[:, None]
        # Hundreds of bedside observations would otherwise drown a few diagnoses.
        kinds: dict[str, int] = {}
        kind = np.array([kinds.setdefault(term.kind, len(kinds)) for term in self._terms])
        totals = np.column_stack([np.bincount(kind, column) for column in weights.T])
        weights /= np.sqrt(np.maximum(totals, 1))[kind]
        return np.asarray(weights / np.maximum(weights.sum(axis=0), 1), np.float32)

    @cached_property
    def vectors(self) -> Vectors:
        return self._featuriser.meanings.vectors(self._texts)

    @cached_property
    def codes(self) -> tuple[NDArray[np.str_], Positions, Positions]:
        """The distinct codes, a concept of each, and each concept's place among them."""
        return np.unique(
            [concept.code for concept in self.history.concepts], return_index=True, return_inverse=True
        )

    @cached_property
    def _terms(self) -> list[Term]:
        return [self._featuriser.glossary.term(concept.code) for concept in self.history.concepts]

    @cached_property
    def _texts(self) -> list[str]:
        pairs = zip(self._terms, self.history.concepts, strict=True)
        return [term.meaning or concept.text.lower() for term, concept in pairs]

    def _summary(self) -> Block:
        return Block.dense(np.array([fact.scale(fact.value) for fact in self.facts]))

    def _related(self, side: str, query: str) -> list[Fact]:
        """What the task's author expects to matter, which needs no labels to learn."""
        nearness = np.maximum(self._featuriser.meanings.cosines(self._texts, query) - _RELATED, 0)
        facts = []
        for span, weights in zip(
            ("Recent", "Long-term"), (nearness[:, None] * self.freshness).T, strict=True
        ):
            nearest = np.argsort(weights, kind="stable")[-3:]
            events = self.history.latest[nearest[weights[nearest] > 0]]
            facts.append(
                Fact(f"{span} likeness to the query {side} the outcome", float(weights.sum()), events)
            )
        return facts

    def _trajectories(self) -> Block:
        """Of each indicator: its last value, its last change, and its distance from the patient's mean."""
        history, places = self.history, self.indicators
        earlier = np.arange(len(history))
        earlier[history.latest] = -1
        previous = np.full(len(history.concepts), -1)
        np.maximum.at(previous, history.concept, earlier)
        last = history.value[history.latest[places]].astype(float)
        before = np.where(previous[places] < 0, np.nan, history.value[previous[places]])
        mean = (np.bincount(history.concept, history.value) / np.bincount(history.concept))[places]
        return Block.by_concept(self.keys[places], np.column_stack([last, last - before, last - mean]))

    def _windows(self) -> Block:
        rows, statistics = self.window_cells
        keys = self.keys[self.indicators[rows]] * _WINDOW_STATISTICS_PER_KEY + statistics
        return Block(keys, self._window_table[rows, statistics].astype(np.float32))

    def _counts(self) -> Block:
        codes, _, code_of_concept = self.codes
        counts = np.bincount(code_of_concept[self.history.concept])
        return Block(
            np.array([stable_key(code) for code in codes.tolist()]), np.log1p(counts).astype(np.float32)
        )

    def _supplied(self) -> Block | None:
        vectors = self._featuriser.vectors
        vector = vectors.latest(self.history.subject_id, self.history.at) if vectors else None
        return None if vector is None else Block.dense(vector)
