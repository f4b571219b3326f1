"""What a review consists of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from clinvouch.errors import ClinvouchError
from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.terminology.formats.verdicts import Verdict
from clinvouch.valuesets.guidance.records import Answer, Question

Origin = Literal["draft", "import", "selection"]
"""Where a proposal came from: the ranker, a file, or an assistant that chose from the ranker's pool."""
Action = Literal[
    Origin, "decide", "sheet", "answer", "rename", "undo", "comment", "publish", "archive", "restore"
]
Source = Literal["decision", "answer", "inference", "proposal"]
"""What gave a code its verdict. An inference follows from answers about other codes."""

MOST_CODES = 100_000
"""In one proposal, or in one decision."""


class ConflictError(ClinvouchError):
    """The set has changed since the reviewer read it, or its reviewers disagree."""


@dataclass(frozen=True, slots=True)
class Branch:
    code: str
    display: str


@dataclass(frozen=True, slots=True)
class Suggestion:
    """What a proposal says about one code, before any person has."""

    code: Code
    verdict: Verdict
    reason: str = ""
    probability: float | None = None
    suspect: bool = False
    """A member that an audit doubts. It stays a member until a person removes it."""
    ruled_out: bool = False
    """The request's own words keep it out, so no inference may bring it in."""
    held_by: Sequence[str] = ()
    """The ids of the nearest library sets that hold it."""
    in_file: bool = False
    """An imported file gave this verdict, so no later draft may change it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Header:
    title: str
    scope: str = ""
    systems: tuple[str, ...] = ()
    origin: Origin
    notices: tuple[str, ...] = ()
    reading: tuple[str, ...] = ()
    """What the draft understood of its request."""
    recall: float = 0.9
    promise: str = ""
    """What reading the included codes and those to review can be expected to find."""
    provenance: str = ""
    """JSON that says how the proposal was made."""


@dataclass(frozen=True, slots=True)
class Proposal:
    header: Header
    suggestions: tuple[Suggestion, ...]
    comments: tuple[tuple[Code, str], ...] = ()
    """The notes in an imported file."""
    answers: tuple[Answer, ...] = ()
    """Those that the draft was given. The suggestions are as they were before them."""


@dataclass(frozen=True, slots=True)
class Decision:
    """A person's verdict on a code. Importing a set and signing it decide for its members too."""

    verdict: Verdict
    reviewer: str
    time: str
    revision: int
    action: Action


@dataclass(frozen=True, slots=True)
class Comment:
    text: str
    reviewer: str
    time: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Row:
    """One code of a set: its verdict, and how it came by it."""

    system: str
    code: str
    display: str
    standing: str
    """`valid`, `not billable` or `retired` in the current release, or `unchecked` if no release holds it."""
    path: tuple[Branch, ...]
    """The branches above it, from the top."""
    verdict: Verdict
    """That of its decisions, else the proposal's. Undecided while decisions conflict."""
    pending: bool
    """Whether it still needs a person: it is undecided, or suspect and unconfirmed."""
    conflict: bool
    probability: float | None
    """For a code that nobody has decided or answered for, in the light of all that was."""
    reason: str
    source: Source
    decisions: tuple[Decision, ...]
    """Those that no later decision has replaced."""
    overruled: tuple[Decision, ...]
    """Those that another person has reversed, until their reviewer decides again."""
    comments: tuple[Comment, ...]

    @property
    def is_suspect(self) -> bool:
        return self.pending and self.verdict == Verdict.INCLUDE

    def as_code(self) -> Code:
        return Code(self.system, self.code, self.display)


@dataclass(frozen=True, slots=True, kw_only=True)
class Version:
    """A signed state of a set, which never changes."""

    id: str
    number: int
    revision: int
    title: str
    scope: str
    url: str
    size: int
    reviewer: str
    time: str
    note: str
    releases: dict[str, str]
    """The version and fingerprint of the release that was current for each of its systems."""
    answers: tuple[Answer, ...] = ()
    """The set's documented intent."""

    def code_set(self, members: tuple[Code, ...]) -> CodeSet:
        return CodeSet(
            id=self.id,
            title=self.title,
            scope=self.scope,
            url=self.url,
            version=str(self.number),
            publisher=self.reviewer,
            codes=members,
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Review:
    id: str
    revision: int
    """The number of the last entry in its history. Pass it back as `seen` when deciding or publishing."""
    header: Header
    """That of the proposal, under the set's name if it was renamed."""
    drafted_as: str
    """The proposal's own title."""
    answers: tuple[Answer, ...]
    versions: tuple[Version, ...]
    archived: bool
    partial: bool
    """Whether `rows` holds only those that changed after the revision that was asked about."""
    rows: tuple[Row, ...]

    def code_set(self) -> CodeSet:
        """The included codes, under a version that marks them as unsigned."""
        codes = tuple(sorted(row.as_code() for row in self.rows if row.verdict == Verdict.INCLUDE))
        title, scope = self.header.title, self.header.scope
        return CodeSet(id=self.id, title=title, scope=scope, version=f"draft-{self.revision}", codes=codes)


@dataclass(frozen=True, slots=True, kw_only=True)
class Summary:
    id: str
    title: str
    included: int
    pending: int
    conflicts: int
    overruled: dict[str, int]
    """By reviewer, how many of their verdicts others have reversed."""
    version: int | None
    """The latest that is published."""
    changed: bool
    """Whether the members differ from that version's."""
    archived: bool
    reviewer: str
    time: str
    """Of the last entry in its history."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """One line of a set's history."""

    revision: int
    action: Action
    reviewer: str
    time: str
    note: str
    undoes: int | None
    verdicts: dict[str, int]
    """How many codes got each verdict."""
    codes: tuple[str, ...]
    """The first few that it is about."""
    title: str | None = None
    scope: str | None = None
    """Of the proposal that it brought."""
    answer: str | None = None
    """To the question that is its note."""


@dataclass(frozen=True, slots=True)
class Preview:
    """What a new proposal would do to a set."""

    seen: int
    added: tuple[Code, ...]
    removed: tuple[Code, ...]
    kept: int
    pending: int


@dataclass(frozen=True, slots=True)
class Guidance:
    """What to ask next about a set."""

    revision: int
    questions: tuple[Question, ...] = ()
    expected_errors: float | None = None
    """Wrong members and missing ones, among the pool's codes that nobody has decided or answered for."""
