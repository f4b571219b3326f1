"""The result of drafting a value set."""

from dataclasses import dataclass
from enum import StrEnum

from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.valuesets.guidance.records import Answer, Prospect, Question, origin_of
from clinvouch.valuesets.reading import Reading


class Status(StrEnum):
    INCLUDED = "included"
    REVIEW = "review"
    LEFT_OUT = "left out"


@dataclass(frozen=True, slots=True)
class Unanswered:
    """A candidate as it was before any answer."""

    probability: float
    status: Status
    reason: str


@dataclass(frozen=True, slots=True)
class Candidate:
    system: str
    code: str
    display: str
    probability: float
    """That an author with this title and scope would list the code."""
    included: bool
    status: Status
    sources: tuple[str, ...]
    """Every route of retrieval that found it."""
    reason: str
    standing: str
    """`valid`, `not billable` or `retired` in the current release, or `unchecked` if no release holds it."""
    group: Code | None
    """The category or parent that it falls under, where its system has a hierarchy."""
    records: int | None = None
    """How many of the site's records have it, if usage counts were given."""
    ruled_out: bool = False
    """Whether an exclusion or a qualifier of the request keeps it out."""
    valid_from: str | None = None
    valid_to: str | None = None
    """Its first and last day, in a draft for a period. None where that is not known, or has not come."""
    printed: str | None = None
    """An NDC as it stands on the package, where that is known."""
    held_by: tuple[str, ...] = ()
    """The ids of the library sets that hold it, among those that overlap the draft most."""
    unanswered: Unanswered | None = None
    """In a draft with answers, unless one of them led to the code."""

    def as_code(self) -> Code:
        return Code(self.system, self.code, self.display)

    def as_prospect(self) -> Prospect:
        return Prospect(
            self.as_code(), self.probability, origin_of(self.included, self.ruled_out), self.held_by
        )


@dataclass(frozen=True, slots=True)
class RecallPromise:
    """What reading the included codes and those to review can be expected to find."""

    target: float
    guaranteed: bool
    """False when too few calibration sets back the target; the whole pool is then to review."""
    covers: str
    does_not_cover: str


@dataclass(frozen=True, slots=True)
class Provenance:
    """With the title, scope and systems, all that decides a draft."""

    clinvouch: str
    releases: dict[str, str]
    """The version and fingerprint of each system's release."""
    library_sets: int
    library_revision: str
    embedder: str
    ranker: str
    pool: str
    selector: str


@dataclass(frozen=True, slots=True)
class Ruling:
    """An LLM's verdict on a family of codes."""

    verdict: str
    reason: str
    codes: tuple[str, ...]
    call: str


@dataclass(frozen=True, slots=True)
class Adjudication:
    model: str
    calls: tuple[str, ...]
    """Each can be read with `clinvouch llm show`."""
    input_tokens: int
    output_tokens: int
    search_terms: tuple[str, ...]
    rulings: tuple[Ruling, ...]
    rejected: tuple[str, ...]
    """Ids in its answers that named nothing it had been shown. They changed nothing."""


@dataclass(frozen=True, slots=True)
class Draft:
    id: str
    title: str
    scope: str
    systems: tuple[str, ...]
    reading: Reading
    notices: tuple[str, ...]
    recall: RecallPromise | None
    provenance: Provenance
    llm: Adjudication | None
    candidates: tuple[Candidate, ...]
    """The whole pool, best first."""
    period: str = ""
    answers: tuple[Answer, ...] = ()
    questions: tuple[Question, ...] = ()
    """Those that would settle the most, best first."""
    expected_errors: float | None = None
    """Wrong members and missing ones, among the codes of the pool."""

    @property
    def included(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.included]

    @property
    def to_review(self) -> list[Candidate]:
        """Those that the site's records use most come first, then the likeliest."""
        doubtful = (candidate for candidate in self.candidates if candidate.status == Status.REVIEW)
        return sorted(doubtful, key=lambda candidate: -(candidate.records or 0))

    def code_set(self) -> CodeSet:
        """The included codes."""
        codes = tuple(sorted(candidate.as_code() for candidate in self.included))
        return CodeSet(id=self.id, title=self.title, scope=self.scope, codes=codes)
