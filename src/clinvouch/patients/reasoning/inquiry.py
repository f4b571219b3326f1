"""Questions about one history: laying out evidence, and checking answers against what was shown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from clinvouch.llm import Prompt, Session, estimate_tokens
from clinvouch.llm.prompts import A
from clinvouch.patients.history import Event, History
from clinvouch.patients.indicators import Indicator
from clinvouch.patients.predictions import Argument, Prediction, Reason, Side, cited_events
from clinvouch.patients.reasoning.prompts import Point, Verdict, verdict_prompt
from clinvouch.patients.retrieval import Chunk
from clinvouch.patients.tasks import Task

_TOKENS_FOR_HEADINGS = 40


@dataclass(frozen=True, slots=True)
class PromptEvidence:
    """The evidence for one question."""

    events: frozenset[Event] = frozenset()
    indicators: tuple[Indicator, ...] = ()
    essential: frozenset[str] = frozenset()
    """The ids of the events that caused their chunks to be retrieved."""
    findings: tuple[Indicator, ...] = ()
    """Indicators that are summed up in a line, and not listed value by value."""
    local: Prediction | None = None
    """What the local model made of the same history."""

    @classmethod
    def of(cls, chunks: Iterable[Chunk], indicators: tuple[Indicator, ...] = ()) -> "PromptEvidence":
        chunks = list(chunks)
        events = frozenset(event for chunk in chunks for event in chunk.events)
        return cls(events, indicators, frozenset(event_id for chunk in chunks for event_id in chunk.best))


@dataclass(slots=True)
class Inquiry:
    session: Session
    task: Task
    history: History
    method: str
    notes: set[str] = field(default_factory=set)

    def ask(self, prompt: Prompt[A], evidence: PromptEvidence, question: str) -> tuple[A, frozenset[str]]:
        """The answer, and the ids of the events that were shown."""
        sections = [self._task_text(), self._patient_text(), _local_text(evidence.local)]
        opening = "\n\n".join(
            filter(None, [*sections, _findings(evidence.findings), _series(evidence.indicators)])
        )
        room = self.session.room(prompt) - estimate_tokens(opening + question) - _TOKENS_FOR_HEADINGS
        events = self.history.find(event.id for event in _fitting(evidence, room))
        heading = "EVENTS"
        if left_out := len(evidence.events) - len(events):
            heading = f"EVENTS ({left_out} older ones are left out for lack of room)"
            self.notes.add(
                f"{prompt.name}: {left_out} of {len(evidence.events)} events did not fit the context."
            )
        listing = "\n".join([heading, *map(str, events)]) if events else ""
        answer = self.session.ask(prompt, "\n\n".join(filter(None, [opening, listing, question])))
        measured = [event for indicator in evidence.indicators for event in indicator.values]
        measured += [finding.values[-1] for finding in evidence.findings]
        measured += evidence.local.events if evidence.local else ()
        return answer, frozenset(event.id for event in (*self.history.profile, *measured, *events))

    def decide(self, evidence: PromptEvidence, arguments: Sequence[Argument] = ()) -> Prediction:
        prompt: Prompt[Any] = verdict_prompt(
            len(self.task.classes), weighing=bool(arguments), advised=bool(evidence.local)
        )
        verdict: Verdict
        verdict, shown = self.ask(prompt, evidence, "\n\n".join(map(_case_text, arguments)))
        reasons = tuple(checked(point, point.side, shown) for point in verdict.reasons)
        return replace(
            Prediction.about(self.history, self.method),
            predicted=verdict.predicted_class,
            probabilities=tuple(percent / sum(verdict.percent) for percent in verdict.percent),
            reasons=reasons,
            arguments=tuple(arguments),
            events=cited_events(self.history, [*reasons, *(r for each in arguments for r in each.reasons)]),
            shown=tuple(event.id for event in self.history.find(shown)),
            notes=tuple(sorted(self.notes)),
        )

    def _task_text(self) -> str:
        task = self.task
        classes = "; ".join(f"{number} = {name}" for number, name in enumerate(task.classes))
        lines = [f"TASK {task.category}".strip(), task.question, f"Classes: {classes}"]
        return "\n".join([*lines, f"Guidance: {task.instructions}"] if task.instructions else lines)

    def _patient_text(self) -> str:
        history = self.history
        age = "" if history.age is None else f", aged {int(history.age)}"
        heading = f"PATIENT at {history.prediction_time.isoformat(' ', 'minutes')}{age}"
        return "\n".join([heading, *map(str, history.profile)])


def checked(point: Point, side: Side, shown: frozenset[str]) -> Reason:
    """A made-up citation stays on its reason: removing it would leave the sentence looking sound."""
    cited = list(dict.fromkeys(event_id.strip() for event_id in point.event_ids))
    return Reason(
        point.text, side, tuple(i for i in cited if i in shown), tuple(i for i in cited if i not in shown)
    )


def _fitting(evidence: PromptEvidence, room: int) -> list[Event]:
    """As many events as there is room for: the essential ones first, then the newest."""
    kept = []
    for event in sorted(evidence.events, key=lambda e: (e.id not in evidence.essential, -int(e.id[1:]))):
        room -= estimate_tokens(str(event)) + 1
        if room < 0:
            break
        kept.append(event)
    return kept


def _series(indicators: Sequence[Indicator]) -> str:
    lines = [
        f"{indicator.label}: "
        + "; ".join(f"{event.id} [{event.when}] {event.value:g}" for event in indicator.values)
        for indicator in indicators
    ]
    return "\n".join(["LATEST MEASUREMENTS", *lines]) if lines else ""


def _findings(findings: Sequence[Indicator]) -> str:
    lines = [f"{each.values[-1].id} [{each.values[-1].when}] {each.summary}" for each in findings]
    return "\n".join(["NOTABLE MEASUREMENTS", *lines]) if lines else ""


def _local_text(local: Prediction | None) -> str:
    if local is None:
        return ""
    chances = "; ".join(f"class {number} {chance:.0%}" for number, chance in enumerate(local.probabilities))
    lines = [f"- {reason.side}: {reason.text} [{', '.join(reason.event_ids)}]" for reason in local.reasons]
    return "\n".join([f"STATISTICAL MODEL: {chances}", *lines])


def _case_text(argument: Argument) -> str:
    def line(reason: Reason) -> str:
        unknown = f" (also cites {', '.join(reason.unknown_ids)}, never shown)" if reason.unknown_ids else ""
        return f"- {reason.text} [{', '.join(reason.event_ids)}]{unknown}"

    heading = f"THE CASE {argument.side.upper()} THE OUTCOME (self-rated {argument.strength})"
    return "\n".join([heading, *map(line, argument.reasons)])
