"""What `ask` and `verify` return."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from clinvouch.drugs.documents import Kind

DISCLAIMER = "This reports what the label says. It is not medical advice."


class Status(StrEnum):
    CERTIFIED = "certified"
    LIMITED = "condition-limited"
    CONFLICTING = "conflicting"
    OMITTED = "omitted"


class Action(StrEnum):
    FULL = "full"
    PARTIAL = "partial"
    CONFLICT = "conflict"
    ABSTAIN = "abstain"


class Intent(StrEnum):
    INDICATION = "indication"
    DOSAGE = "dosage"
    CONTRAINDICATION = "contraindication"
    INTERACTION = "interaction"
    PREGNANCY = "pregnancy"
    LACTATION = "lactation"
    MONITORING = "monitoring"
    MISSED_DOSE = "missed_dose"
    SPECIAL_POPULATION = "special_population"
    OVERDOSE = "overdose"
    STOPPING = "stopping"
    SIDE_EFFECTS = "side_effects"
    MECHANISM = "mechanism"
    STRENGTHS = "strengths"
    STORAGE = "storage"


@dataclass(frozen=True, slots=True, kw_only=True)
class Evidence:
    """A span of a document: `quote == read_document(document).text[start:end]`."""

    document: str
    section: str
    quote: str
    start: int
    end: int
    context: str
    """The heading, list lead-in or table headers under which the quote stands."""
    title: str
    kind: Kind
    version: int | None
    date: str | None
    old: bool


@dataclass(frozen=True, slots=True)
class Scores:
    """How strongly the evidence supports a claim, conflicts with it and limits it, each in [0, 1]."""

    support: float = 0.0
    conflict: float = 0.0
    limitation: float = 0.0

    @classmethod
    def of(cls, status: Status) -> "Scores":
        """The scores of a verdict that has no degrees."""
        return cls(*(float(status is own) for own in (Status.CERTIFIED, Status.CONFLICTING, Status.LIMITED)))


@dataclass(frozen=True, slots=True)
class Claim:
    text: str
    status: Status
    reason: str
    evidence: tuple[Evidence, ...] = ()
    """For an omitted claim, the nearest passages, if any come near."""
    scores: Scores = field(default_factory=Scores)
    intent: Intent | None = None
    checked: bool = True
    """False for a sentence that could not be checked, such as one about no stored drug."""
    asked: str = ""
    """The part of a question that this claim answers."""
    start: int | None = None
    end: int | None = None
    """Where a verified claim stands in the text that was given."""


@dataclass(frozen=True, slots=True)
class MissingLabel:
    """A drug that was named and has no stored label. Near names are never used in its place."""

    name: str
    near: tuple[str, ...]
    command: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Bound:
    """At `confidence`, at most `risk` of false or unstated statements like those of `data` are certified."""

    risk: float
    confidence: float
    threshold: float
    statements: int
    data: str
    model: str

    def __str__(self) -> str:
        return (
            f"At {self.confidence:.0%} confidence, at most {self.risk * 100:g}% of false or unstated "
            f"statements are certified. This rests on {self.statements:,} such statements ({self.data}), "
            "and holds for statements like them."
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Answer:
    text: str
    action: Action
    summary: str
    claims: tuple[Claim, ...]
    warnings: tuple[Evidence, ...] = ()
    """Boxed warnings and contraindications that bear on the question."""
    missing: tuple[MissingLabel, ...] = ()
    notices: tuple[str, ...] = ()
    bound: Bound | None = None
    """The bound on false certificates, where one covers this answer."""
    leaning: Literal["support", "refute", "neutral"] | None = None
    """For given passages, the way that they point on the whole text. It is a guess, and no certificate."""
    disclaimer: str = DISCLAIMER


def action_for(claims: Sequence[Claim]) -> Action:
    statuses = {claim.status for claim in claims}
    if statuses <= {Status.OMITTED}:
        return Action.ABSTAIN
    if Status.CONFLICTING in statuses:
        return Action.CONFLICT
    return Action.FULL if statuses == {Status.CERTIFIED} else Action.PARTIAL
