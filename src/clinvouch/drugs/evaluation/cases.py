"""Labelled questions and statements, for evaluation and calibration."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from clinvouch.drugs.requests import COLUMNS, Job, Request, read_rows
from clinvouch.drugs.results import Action
from clinvouch.errors import InputError
from clinvouch.files.sources import Source
from clinvouch.files.tables import Record

_COLUMNS = COLUMNS | {
    "label": ("truth",),
    "action": (),
    "intent": (),
    "drug": (),
    "quote": ("fragment",),
    "split": (),
    "false": (),
    "true": (),
}
_BETWEEN_FRAGMENTS = "; "
"""As a list in JSON is read, too."""
_LABELS = {
    "support": ("supported", "supports", "true", "entailment"),
    "refute": ("refuted", "refutes", "false", "contradiction"),
    "neutral": ("unstated",),
}


@dataclass(frozen=True, slots=True)
class Case:
    """A request, which is all that the product sees, and its answer."""

    job: Job
    request: Request
    truth: str
    """For `ask`, an action. For `verify`: support, refute or neutral."""
    intent: str
    drug: str
    quote: str
    """A fragment that the evidence should hold."""
    claim: str = ""
    """For one sentence of a longer text, a fragment of that sentence."""

    def is_about(self, start: int, end: int) -> bool:
        """Whether the case is about the part of its text that lies between these offsets."""
        first = self.request.text.index(self.claim)
        return not self.claim or (start < first + len(self.claim) and first < end)

    @property
    def usable(self) -> bool:
        """Whether the label gives something that may be passed on as an answer."""
        return self.truth in ("support", Action.FULL, Action.PARTIAL)


def read_cases(source: Source, *, split: str | None = None) -> list[Case]:
    """Rows with `text` and either `action` (a question) or `label` (a statement).

    A whole answer has, in place of a label, fragments of its `false` and its `true` sentences.
    """
    rows = [
        (request, record)
        for request, record in read_rows(source, _COLUMNS)
        if split in (None, record["split"])
    ]
    cases = [case for request, record in rows for case in _cases(request, record)]
    if not cases:
        raise InputError(
            f"{source} holds no cases{f' of the split {split!r}' if split else ''}. Check the file."
        )
    return cases


def _cases(request: Request, record: Record) -> Iterator[Case]:
    case = Case("verify", request, "", record["intent"], record["drug"], record["quote"])
    if record["false"] or record["true"]:
        for column, truth in (("false", "refute"), ("true", "support")):
            for fragment in filter(None, record[column].split(_BETWEEN_FRAGMENTS)):
                if fragment not in request.text:
                    raise InputError(
                        f"{record.place} marks {fragment!r} as {column}, and its text lacks those words."
                    )
                yield replace(case, truth=truth, claim=fragment)
        return
    labels = {spelling: label for label, others in _LABELS.items() for spelling in (label, *others)}
    action, label = record["action"].lower(), record["label"].lower()
    if not request.text or (action not in list(Action) and label not in labels):
        raise InputError(
            f"{record.place} needs a text, and a label ({', '.join(_LABELS)}) "
            f"or an action ({', '.join(Action)})."
        )
    yield replace(case, truth=labels[label]) if label in labels else replace(case, job="ask", truth=action)
