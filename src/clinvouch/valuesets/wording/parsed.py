"""A request as typed values: ideas joined by union, less exclusions."""

from dataclasses import dataclass, field

from clinvouch.text.qualifiers import Scale
from clinvouch.valuesets.wording.citations import Citation
from clinvouch.valuesets.wording.kinds import Kind


@dataclass(frozen=True, slots=True)
class Idea:
    """One thing that is asked for, or excluded."""

    text: str
    """All of it, with abbreviations spelled out: "chronic kidney disease stage 3 or worse without anemia"."""
    subject: str
    """Without its ranges and what it denies: "chronic kidney disease"."""
    ranges: tuple[tuple[str, Scale], ...] = ()
    """Each as it was written, and as it was read."""
    denied: tuple[str, ...] = ()
    """What follows "without" or "non": "anemia"."""
    kind: Kind = Kind.CONDITION
    written: str = field(default="", compare=False)
    """All of it, in the request's own words."""
    is_whole_title: bool = False
    """Whether `text` is the title as it was written, which the library knows."""


@dataclass(frozen=True, slots=True)
class ParsedRequest:
    ideas: tuple[Idea, ...]
    """Empty if the request only cites codes."""
    exclusions: tuple[Idea, ...] = ()
    cited: tuple[Citation, ...] = ()
    cited_out: tuple[Citation, ...] = ()
    """The codes that are asked for, and those that are excluded."""
    description: str = ""
    """The rest of the scope, which is evidence for the codes that it describes."""
    described: tuple[str, ...] = ()
    """Its sentences, unless it is written under headings and so describes by design."""
    set_aside: tuple[str, ...] = ()
    """Study phrasing, such as "hospitalization for", which no code can express."""
    unread: tuple[str, ...] = ()
    """The items of a scope that come after the most that are read."""
    corrections: tuple[tuple[str, str], ...] = ()
    """Each word that no code uses, and the one that it was read as."""
    is_reworded: bool = False
    """Whether an LLM gave the ideas and exclusions."""
