"""What a draft understood of its request, to be shown beside it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

_CODES_SHOWN = 6


@dataclass(frozen=True, slots=True)
class QualifierReading:
    text: str
    ruled_out: int
    """How many likely codes it kept from being included."""


@dataclass(frozen=True, slots=True)
class IdeaReading:
    text: str
    included: int
    """How many of the included codes belong to it."""
    kind: str = "condition"
    """Or `drug`, `vaccine`, `test` or `procedure`."""
    qualifiers: tuple[QualifierReading, ...] = ()
    members: tuple[str, ...] = ()
    """For a drug, the ingredients that it was read as."""


@dataclass(frozen=True, slots=True)
class ExclusionReading:
    text: str
    removed: tuple[str, ...]
    """The codes that would have been included."""


@dataclass(frozen=True, slots=True)
class Reading:
    ideas: tuple[IdeaReading, ...] = ()
    """With each code or range that the request cites."""
    exclusions: tuple[ExclusionReading, ...] = ()
    set_aside: tuple[str, ...] = ()
    """Study phrasing, which no code can express."""
    described: tuple[str, ...] = ()
    """Sentences of a plain scope that add, narrow and exclude nothing, and only guide the ranking."""
    no_effect: tuple[str, ...] = ()
    """Words that no included code has, and that ruled none out."""
    unknown_codes: tuple[str, ...] = ()
    """Cited, and not in the release."""
    unread: tuple[str, ...] = ()
    """What came after the most items that are read."""
    is_reworded: bool = False
    """Whether an LLM gave the ideas and exclusions, as some part of the request had no effect without it."""
    lines: tuple[str, ...] = field(init=False)
    """All of it, as sentences."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "lines", tuple(self._lines()))

    def _lines(self) -> Iterator[str]:
        if self.is_reworded:
            yield "The model reworded the request."
        for idea in self.ideas:
            count = _codes(idea.included) if idea.included else "no code matched"
            effects = "".join(f'; "{each.text}" ruled out {each.ruled_out:,}' for each in idea.qualifiers)
            kind = "" if idea.kind == "condition" else f" (a {idea.kind})"
            yield f"Include {idea.text}{kind}: {count}{effects}."
            if idea.members not in ((), (idea.text,)):
                yield f"Its ingredients: {', '.join(idea.members)}."
        for each in self.exclusions:
            removed = f"{_codes(len(each.removed))} ({_some(each.removed)})" if each.removed else "nothing"
            yield f"Exclude {each.text}: removed {removed}."
        for label, items in (
            ("Set aside, as no code says it", self.set_aside),
            ("Taken only as a description", self.described),
            ("No effect", self.no_effect),
            ("Not a usable code of the release, and ignored", self.unknown_codes),
            ("Not read, being past the limit", self.unread),
        ):
            if items:
                yield f"{label}: {_some(items)}."


def _codes(count: int) -> str:
    return f"{count:,} code{'s' * (count != 1)}"


def _some(items: Sequence[str]) -> str:
    more = f" and {len(items) - _CODES_SHOWN:,} more" if len(items) > _CODES_SHOWN else ""
    return ", ".join(items[:_CODES_SHOWN]) + more
