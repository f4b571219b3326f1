"""ETHER: numbers are retrieved as series and all other events as chunks, with weight for time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from clinvouch.patients.budget import Budget
from clinvouch.patients.clock import DAY
from clinvouch.patients.history import Event, History, Positions
from clinvouch.patients.indicators import Indicator, Series
from clinvouch.patients.meanings import Meanings

# One telling event among a hundred should carry its chunk; the mean only separates chunks that share it.
_BEST_EVENT_WEIGHT = 0.9
# A very abnormal result counts for as much as the difference between a related name and an unrelated one.
_ABNORMALITY_WEIGHT = 0.4
_FRESHNESS_WEIGHT = 0.1
# Hundreds of bedside observations would otherwise crowd out a few diagnoses and drugs.
_SAME_KIND_PENALTY = 0.05
_BEST_SHOWN = 3


@dataclass(frozen=True, slots=True)
class Chunk:
    score: float
    similarity: float
    best: tuple[str, ...]
    """The ids of the events nearest the query, best first, one for each concept."""
    events: tuple[Event, ...]


class Retriever:
    """Searches one history. Without `ether`, numbers go into chunks like any event and time has no weight."""

    def __init__(self, history: History, meanings: Meanings, budget: Budget, *, ether: bool = True) -> None:
        self.history, self.budget = history, budget
        self._meanings, self._ether = meanings, ether
        self._numeric = np.array([concept.numeric for concept in history.concepts])
        dated = history.dated
        self._stream = dated[~self._numeric[history.concept[dated]]] if ether else dated
        last_start = max(len(self._stream) - budget.overlap, min(len(self._stream), 1))
        self._starts = np.arange(0, last_start, budget.chunk_size - budget.overlap)
        self._ends = np.minimum(self._starts + budget.chunk_size, len(self._stream))
        self._opened: dict[int, tuple[Event, ...]] = {}

    def __len__(self) -> int:
        return len(self._starts)

    def positions(self, chunk: int) -> Positions:
        return self._stream[self._starts[chunk] : self._ends[chunk]]

    def indicators(self, query: str, count: int) -> tuple[Indicator, ...]:
        """The indicators whose names are nearest the query; of equals, the one measured last."""
        places, similarity = self._measured(query)
        ranking = np.lexsort((-self.history.latest[places], -similarity))[:count]
        return tuple(
            Series(self.history, places[rank]).indicator(self.budget.values, float(similarity[rank]))
            for rank in ranking
        )

    def notable_indicators(self, query: str, count: int) -> tuple[Indicator, ...]:
        """The most abnormal indicators and those nearest the query. A test with several codes comes once."""
        places, similarity = self._measured(query)
        series = [Series(self.history, place) for place in places]
        score = similarity + _ABNORMALITY_WEIGHT * np.log2([1 + each.abnormality for each in series])
        score += _FRESHNESS_WEIGHT * np.array([each.freshness for each in series])
        best: dict[object, int] = {}
        for rank in np.lexsort((-self.history.latest[places], -score)):
            best.setdefault(series[rank].range or series[rank].concept.term.meaning or rank, rank)
        return tuple(
            series[rank].indicator(self.budget.values, float(similarity[rank]))
            for rank in list(best.values())[:count]
        )

    def distinct_events(self, queries: Sequence[str], count: int) -> tuple[Event, ...]:
        """The last event of each of the other concepts that are most recent and nearest any query."""
        history, budget = self.history, self.budget
        places = np.flatnonzero(~self._numeric & history.is_dated[history.latest])
        concepts, latest = history.concepts[places].tolist(), history.latest[places]
        similarity = np.max([self._meanings.similarity(concepts, query) for query in queries], axis=0)
        recency = np.exp((history.time[latest] - history.at) / (budget.recent_days * DAY))
        score = budget.similarity_weight * similarity + (1 - budget.similarity_weight) * recency
        best: dict[str, int] = {}
        for rank in np.lexsort((-latest, -score)):
            best.setdefault(concepts[rank].term.meaning or concepts[rank].code, rank)
        of_kind = Counter[str]()
        for rank in best.values():
            of_kind[kind := concepts[rank].term.kind] += 1
            score[rank] -= _SAME_KIND_PENALTY * np.log2(of_kind[kind])
        return history.events(sorted(latest[sorted(best.values(), key=lambda rank: -score[rank])[:count]]))

    def chunks(self, query: str, count: int) -> tuple[Chunk, ...]:
        """The best chunks for a query, in time order."""
        if not len(self):
            return ()
        by_event = self._event_similarity(query)
        similarity = (
            self._meanings.cosines(self.texts, query) if self.budget.embed_chunks else self._pool(by_event)
        )
        score = similarity
        if self._ether:
            nearest = _top(similarity, max(count, self.budget.chunk_candidates))
            weight = self.budget.similarity_weight
            score = np.full(len(self), -np.inf)
            score[nearest] = weight * similarity[nearest] + (1 - weight) * self._timeliness[nearest]
        return tuple(
            Chunk(
                float(score[chunk]),
                float(similarity[chunk]),
                self._best_events(chunk, by_event),
                self._events(chunk),
            )
            for chunk in np.sort(_top(score, count))
        )

    def _events(self, chunk: int) -> tuple[Event, ...]:
        """Opposed queries often retrieve the same chunk."""
        if chunk not in self._opened:
            self._opened[chunk] = self.history.events(self.positions(chunk))
        return self._opened[chunk]

    def _measured(self, query: str) -> tuple[Positions, NDArray[np.float64]]:
        """The places of the indicators, and how near their names are to the query."""
        history = self.history
        is_dated = np.bincount(history.concept[history.dated], minlength=len(self._numeric)) > 0
        places = np.flatnonzero(self._numeric & is_dated)
        return places, self._meanings.similarity(history.concepts[places].tolist(), query)

    def _event_similarity(self, query: str) -> NDArray[np.float64]:
        concept = self.history.concept[self._stream]
        used = np.flatnonzero(np.bincount(concept))
        by_concept = np.zeros(len(self._numeric))
        if not self.budget.embed_chunks:
            by_concept[used] = self._meanings.similarity(self.history.concepts[used].tolist(), query)
        return by_concept[concept]

    def _pool(self, by_event: NDArray[np.float64]) -> NDArray[np.float64]:
        # Given start, end, start, end..., every second result of `reduceat` covers one chunk.
        bounds, padded = np.column_stack([self._starts, self._ends]).ravel(), np.pad(by_event, (0, 1))
        best = np.maximum.reduceat(padded, bounds)[::2]
        mean = np.add.reduceat(padded, bounds)[::2] / (self._ends - self._starts)
        return _BEST_EVENT_WEIGHT * best + (1 - _BEST_EVENT_WEIGHT) * mean

    @cached_property
    def texts(self) -> list[str]:
        """Each chunk as text."""
        chunks = (self.history.events(self.positions(chunk)) for chunk in range(len(self)))
        return ["\n".join(f"[{event.when}] {event.what}" for event in events) for events in chunks]

    @cached_property
    def _timeliness(self) -> NDArray[np.float64]:
        """High for chunks near the prediction, and for those near the start of the record."""
        history, budget = self.history, self.budget
        time = history.time[self._stream[self._ends - 1]]
        recent = np.exp((time - history.at) / (budget.recent_days * DAY))
        early = np.exp((history.time[history.dated[0]] - time) / (budget.early_days * DAY))
        return np.asarray(np.maximum(recent, early))

    def _best_events(self, chunk: int, by_event: NDArray[np.float64]) -> tuple[str, ...]:
        positions, similarity = self.positions(chunk), by_event[self._starts[chunk] : self._ends[chunk]]
        ranked = positions[_top(similarity, int((similarity > 0).sum()))]
        _, firsts = np.unique(self.history.concept[ranked], return_index=True)
        return tuple(event.id for event in self.history.events(ranked[np.sort(firsts)[:_BEST_SHOWN]]))


def _top(scores: NDArray[np.float64], count: int) -> Positions:
    """The places of the highest scores; of equals, the later."""
    return np.argsort(scores, kind="stable")[::-1][:count]
