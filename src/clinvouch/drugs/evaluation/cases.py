"""Labelled questions and statements, for evaluation and calibration."""

from dataclasses import dataclass

from clinvouch.drugs.requests import COLUMNS, Job, Request, read_rows
from clinvouch.drugs.results import Action
from clinvouch.errors import InputError
from clinvouch.files.sources import Source

_COLUMNS = COLUMNS | {
    "label": ("truth",),
    "action": (),
    "intent": (),
    "drug": (),
    "quote": ("fragment",),
    "split": (),
}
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

    @property
    def usable(self) -> bool:
        """Whether the label gives something that may be passed on as an answer."""
        return self.truth in ("support", Action.FULL, Action.PARTIAL)


def read_cases(source: Source, *, split: str | None = None) -> list[Case]:
    """Rows with `text` and either `action` (a question) or `label` (a statement)."""
    labels = {spelling: label for label, others in _LABELS.items() for spelling in (label, *others)}
    cases = []
    for request, record in read_rows(source, _COLUMNS):
        action, label = record["action"].lower(), record["label"].lower()
        if not request.text or (action not in list(Action) and label not in labels):
            raise InputError(
                f"{record.place} needs a text, and a label ({', '.join(_LABELS)}) "
                f"or an action ({', '.join(Action)})."
            )
        job: Job = "verify" if label in labels else "ask"
        if split in (None, record["split"]):
            cases.append(
                Case(
                    job, request, labels.get(label, action), record["intent"], record["drug"], record["quote"]
                )
            )
    if not cases:
        raise InputError(
            f"{source} holds no cases{f' of the split {split!r}' if split else ''}. Check the file."
        )
    return cases
