"""The passages that may decide a claim, alone or in pairs, each put through the exact checks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from clinvouch.drugs.passages import Passage
from clinvouch.drugs.reading import Hit, Reading, Wording
from clinvouch.drugs.statements.checks import Mismatch, Name, mismatches
from clinvouch.drugs.statements.grounds import missing_grounds
from clinvouch.drugs.statements.reversals import reversals

_MOST_RELEVANT = 2
_MOST_READ = 4
_LONGEST_JOINED = 620
_LEAST_GAIN = 0.08
_NEARBY = 500


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    """One passage, or two read together, as evidence for a claim."""

    passages: tuple[Passage, ...]
    premise: Wording
    similarity: float
    relevance: float
    mismatches: tuple[Mismatch, ...]

    @property
    def contradicts(self) -> bool:
        return any(mismatch.contradicts for mismatch in self.mismatches)


class Shortlist:
    """What a search of one document found for one claim."""

    def __init__(
        self, claim: Wording, names: tuple[Name, ...], reading: Reading, hits: Sequence[Hit]
    ) -> None:
        self.claim, self.reading = claim, reading
        self._names, self._hits = names, hits
        self.singles = [self._candidate(hit) for hit in hits]

    def coverage(self, candidate: Candidate) -> float:
        return self.reading.coverage(self.claim.terms, candidate.premise.terms)

    def likeliest(self) -> list[Candidate]:
        """The nearest passages even if they fail a check, since they may contradict; then some that pass."""
        pairs = (self._candidate(*pair) for pair in self._complementary())
        joined = next(([pair] for pair in pairs if not pair.mismatches), [])
        passing = [single for single in self.singles[_MOST_RELEVANT:] if not single.mismatches]
        return [*self.singles[:_MOST_RELEVANT], *joined, *passing][:_MOST_READ]

    def in_context(self, single: Candidate) -> Iterator[Candidate]:
        """A passage after the sentence on which it may lean, as "These drugs include ..." does."""
        hit = self._hits[self.singles.index(single)]
        if (number := hit.number - 1) >= 0:
            passage, premise = self.reading.passages[number], self.reading.premise(number)
            earlier = replace(hit, number=number, passage=passage, premise=premise)
            if _can_join(hit, earlier):
                yield self._candidate(hit, earlier)

    def _candidate(self, *hits: Hit) -> Candidate:
        passages = tuple(hit.passage for hit in hits)
        premise = (
            self._joined(*sorted(hits, key=lambda hit: hit.passage.start)) if hits[1:] else hits[0].premise
        )
        found = (
            *mismatches(self.claim, self._names, premise, self.reading.document.product),
            *reversals(self.claim, self._names, premise, passages),
            *missing_grounds(self.claim, premise, passages, self.reading),
        )
        return Candidate(passages, premise, hits[0].similarity, hits[0].relevance, found)

    def _joined(self, first: Hit, second: Hit) -> Wording:
        same_context = (
            first.passage.heading == second.passage.heading
            and first.passage.lead_in == second.passage.lead_in
        )
        rest = self.reading.own_words(second.number) if same_context else second.premise
        return Wording(f"{first.premise.text} {rest.text}")

    def _complementary(self) -> list[tuple[Hit, Hit]]:
        """Pairs from one section in which the second passage adds much that the first lacks, best first."""
        best = max(map(self._covered, self._hits[:_MOST_RELEVANT]), default=0)

        def gain(pair: tuple[Hit, Hit]) -> float:
            far = abs(pair[0].passage.start - pair[1].passage.start) > _NEARBY
            return self._covered(*pair) - best - 0.1 * far

        pairs = [
            (first, second) for first in self._hits[:3] for second in self._hits if _can_join(first, second)
        ]
        likely = sorted(pairs, key=gain, reverse=True)[:3]
        return [pair for pair in likely if gain(pair) > _LEAST_GAIN and pair[0] is not pair[1]]

    def _covered(self, *hits: Hit) -> float:
        words = frozenset().union(*(hit.premise.terms for hit in hits))
        stated = [quantity for hit in hits for quantity in hit.premise.quantities]
        amounts = sum(any(map(own.equals, stated)) for own in self.claim.quantities)
        return self.reading.coverage(self.claim.terms, words) + 0.2 * amounts


def _can_join(first: Hit, second: Hit) -> bool:
    return (
        first.passage.section == second.passage.section
        and len(first.premise.text + second.passage.reading) < _LONGEST_JOINED
    )
