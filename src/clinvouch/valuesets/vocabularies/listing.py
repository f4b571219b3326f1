"""The part of a draft that one vocabulary's rules give."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from clinvouch.terminology.codes import Code
from clinvouch.terminology.holdings import named_releases
from clinvouch.terminology.release import Release
from clinvouch.valuesets.reading import ExclusionReading, IdeaReading, Reading
from clinvouch.valuesets.request import Request
from clinvouch.valuesets.results import Candidate, Draft, Provenance, Status

_PROBABILITIES = {Status.INCLUDED: 1.0, Status.REVIEW: 0.5, Status.LEFT_OUT: 0.0}
"""A rule gives a verdict and no estimate."""


@dataclass(frozen=True, slots=True)
class Listing:
    candidates: tuple[Candidate, ...]
    reading: Reading = field(default_factory=Reading)
    notices: tuple[str, ...] = ()
    releases: tuple[Release, ...] = ()
    """Those that rules made it from."""
    ranked: Draft | None = None
    """The ranker's draft, if it began as one."""

    @classmethod
    def of(cls, draft: Draft) -> "Listing":
        return cls(draft.candidates, draft.reading, draft.notices, ranked=draft)

    def as_draft(self, request: Request, provenance: Provenance) -> Draft:
        """`provenance` is that of the ranker, which rules add their releases to."""
        ranked = self.ranked
        releases = (ranked.provenance.releases if ranked else {}) | named_releases(self.releases)
        return Draft(
            id=request.id,
            title=request.title,
            scope=request.scope,
            systems=request.systems,
            period=request.period,
            reading=self.reading,
            notices=self.notices,
            recall=ranked.recall if ranked else None,
            provenance=replace(provenance, releases=releases),
            llm=ranked.llm if ranked else None,
            candidates=self.candidates
            if ranked and ranked.candidates is self.candidates
            else _best_first(self.candidates),
        )

    def recounted(self, candidates: Sequence[Candidate], also_from: Sequence[Release] = ()) -> "Listing":
        """With other candidates. A sole idea has all that are included, and the ranker's promise is void."""
        included, reading = sum(each.included for each in candidates), self.reading
        if len(reading.ideas) == 1:
            reading = replace(reading, ideas=(replace(reading.ideas[0], included=included),))
        notices = self.notices if not included or any(each.included for each in self.candidates) else ()
        ranked = self.ranked and replace(self.ranked, recall=None)
        return Listing(tuple(candidates), reading, notices, (*self.releases, *also_from), ranked)


def joined(listings: Sequence[Listing]) -> Listing:
    """One listing for several systems. An idea or exclusion that several have is read back once."""
    if len(listings) == 1:
        return listings[0]
    readings = [listing.reading for listing in listings]
    ideas: dict[str, IdeaReading] = {}
    for idea in (idea for reading in readings for idea in reading.ideas):
        known = ideas.get(idea.text)
        ideas[idea.text] = replace(known, included=known.included + idea.included) if known else idea
    removed: defaultdict[str, list[str]] = defaultdict(list)
    for exclusion in (exclusion for reading in readings for exclusion in reading.exclusions):
        removed[exclusion.text] += exclusion.removed
    reading = replace(
        readings[0],
        ideas=tuple(ideas.values()),
        exclusions=tuple(ExclusionReading(text, tuple(codes)) for text, codes in removed.items()),
        unknown_codes=tuple(
            code for code in readings[0].unknown_codes if all(code in each.unknown_codes for each in readings)
        ),
    )
    ranked = [listing.ranked for listing in listings if listing.ranked]
    ranked_systems = tuple(system for each in ranked for system in each.systems)
    return Listing(
        candidates=tuple(each for listing in listings for each in listing.candidates),
        reading=reading,
        notices=tuple(dict.fromkeys(notice for listing in listings for notice in listing.notices)),
        releases=tuple(release for listing in listings for release in listing.releases),
        ranked=replace(ranked[0], systems=ranked_systems, recall=None) if ranked else None,
    )


def candidate(code: Code, status: Status, reason: str, source: str, group: Code | None = None) -> Candidate:
    return Candidate(
        system=code.system,
        code=code.code,
        display=code.display,
        probability=_PROBABILITIES[status],
        included=status == Status.INCLUDED,
        status=status,
        sources=(source,),
        reason=reason,
        standing="valid",
        group=group,
        ruled_out=status == Status.LEFT_OUT and bool(reason),
    )


def with_status(each: Candidate, status: Status, reason: str) -> Candidate:
    """A rule overrides the ranker, and the probability moves no further than the verdict needs."""
    bound = max if status == Status.INCLUDED else min
    probability = bound(each.probability, _PROBABILITIES[Status.REVIEW])
    return replace(
        each, status=status, included=status == Status.INCLUDED, reason=reason, probability=probability
    )


def _best_first(candidates: Iterable[Candidate]) -> tuple[Candidate, ...]:
    order = list(Status)
    return tuple(sorted(candidates, key=lambda each: (order.index(each.status), -each.probability)))
