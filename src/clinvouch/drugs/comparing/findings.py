"""What goes into a comparison with one label, and what comes of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from clinvouch.drugs.conditions import Patient
from clinvouch.drugs.labels import Label
from clinvouch.drugs.results import Evidence, Scores, Status


@dataclass(frozen=True, slots=True)
class Context:
    """What the text around a claim has said."""

    patient: Patient = field(default_factory=Patient)
    use: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Finding:
    status: Status
    reason: str
    evidence: tuple[Evidence, ...] = ()
    scores: Scores = field(default_factory=Scores)
    checked: bool = True
    """False where there was no label to compare with."""
    binding: bool = False
    """A restriction or a dose decided it, and no model may overrule that."""


@dataclass(frozen=True, slots=True)
class Backing:
    """What the typed facts make of a claim: a ruling, or the passages whose facts match it, or neither."""

    ruling: Finding | None = None
    passages: tuple[int, ...] = ()
    settled: frozenset[int] = frozenset()
    """The positions in the claim that those facts account for."""
    among: tuple[int, ...] = ()
    """The passages that may show the rest."""


def decided(status: Status, reason: str, label: Label, *passages: int) -> Finding:
    """A finding that typed facts leave in no doubt."""
    return Finding(status, reason, quotes(label, *passages), Scores.of(status), binding=True)


def quotes(label: Label, *passages: int) -> tuple[Evidence, ...]:
    distinct = {label.passages[number].reading: label.passages[number] for number in reversed(passages)}
    return tuple(passage.evidence() for passage in reversed(distinct.values()))


def whole_spans(label: Label, passages: Sequence[int]) -> tuple[Evidence, ...]:
    """Each run of neighbouring passages as one quote, so that a list is never cut short."""
    spans: list[Evidence] = []
    for at, number in enumerate(passages):
        passage = label.passages[number]
        if at and passages[at - 1] == number - 1 and passage.section is label.passages[number - 1].section:
            spans[-1] = replace(
                spans[-1], end=passage.end, quote=label.document.text[spans[-1].start : passage.end]
            )
        else:
            spans.append(passage.evidence())
    return tuple(spans)
