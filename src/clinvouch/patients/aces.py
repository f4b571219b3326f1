"""The task files of ACES (es-aces 0.7): predicates, a trigger, and windows that refer to each other."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from clinvouch.patients.clock import micros
from clinvouch.patients.rules import Settings, parse_span

ANY_EVENT, RECORD_START, RECORD_END = "_ANY_EVENT", "_RECORD_START", "_RECORD_END"

_KEYS = ("predicates", "patient_demographics", "trigger", "windows")
_NULLS = ("", "~", "null", "Null", "NULL", "None")
_BOUNDARY = re.compile(r"\s*(\w+(?:\.start|\.end)?)\s*(?:(->|<-|\+|-)\s*(\S.*?))?\s*")
_EXPRESSION = re.compile(r"(?:and|or)\((\s*\w+\s*(?:,\s*\w+\s*)+)\)")
_LIMITS = re.compile(r"\(?\s*(\d+|None|)\s*,\s*(\d+|None|)\s*\)?")
_MOST_PREDICATES = 200


def _limits(text: object) -> object:
    if not isinstance(text, str) or not (match := _LIMITS.fullmatch(text.strip())):
        raise ValueError("write the least and the most, such as `(1, None)`")
    return tuple(int(limit) if limit.isdecimal() else None for limit in match.groups())


class Boundary(NamedTuple):
    """One end of a window: some time from its origin, or the nearest event from there."""

    origin: str
    offset: int = 0
    event: str = ""
    forward: bool = True

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _BOUNDARY.fullmatch(text)):
            raise ValueError("write a boundary such as `trigger + 24h` or `start -> discharge`")
        origin, operator, operand = match.groups()
        if operator in ("->", "<-"):
            return cls(origin, event=operand, forward=operator == "->")
        offset = micros(parse_span(operand)) if operator else 0
        return cls(origin, -offset if operator == "-" else offset, forward=operator != "-")


class CodeTest(Settings):
    regex: str = ""
    any: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _one_test(self) -> Self:
        if bool(self.regex) == bool(self.any):
            raise ValueError("give either `regex` or `any`")
        try:
            re.compile(self.regex)
        except re.error as error:
            raise ValueError(f"the regex is not valid: {error}") from None
        return self


class Predicate(Settings):
    """Any other key names a column, and the value that it must have."""

    model_config = ConfigDict(extra="allow")

    code: str | CodeTest | None = None
    expr: str = ""
    value_min: float | None = None
    value_max: float | None = None
    value_min_inclusive: bool = False
    value_max_inclusive: bool = False
    static: bool = False

    @model_validator(mode="after")
    def _plain_or_derived(self) -> Self:
        if bool(self.code) == bool(self.expr) or self.code == "???" or (self.expr and not self.inputs):
            raise ValueError("give either a `code`, or an `expr` such as `or(discharge, death)`")
        return self

    @property
    def inputs(self) -> list[str]:
        return (
            [name.strip() for name in match[1].split(",")]
            if (match := _EXPRESSION.fullmatch(self.expr))
            else []
        )


class Window(Settings):
    start: str | None = None
    end: str | None = None
    start_inclusive: bool
    end_inclusive: bool
    has: dict[str, Annotated[tuple[int | None, int | None], BeforeValidator(_limits)]] = Field(
        default_factory=dict
    )
    label: str | None = None
    index_timestamp: Literal["start", "end"] | None = None

    @model_validator(mode="after")
    def _one_end_follows_the_other(self) -> Self:
        (_, outer), (side, inner) = self.boundaries
        other = "end" if side == "start" else "start"
        if outer.origin in ("start", "end") or inner.origin != other:
            raise ValueError(
                "one of `start` and `end` must refer to the other, and that to `trigger` or a window"
            )
        if (inner.offset or inner.event) and inner.forward != (side == "end"):
            raise ValueError("the window ends before it starts")
        return self

    @property
    def boundaries(self) -> list[tuple[str, Boundary]]:
        """First the side that is tied to something outside the window."""
        start = Boundary.parse(self.start or f"end <- {RECORD_START}")
        end = Boundary.parse(self.end or f"start -> {RECORD_END}")
        return [("end", end), ("start", start)] if start.origin == "end" else [("start", start), ("end", end)]

    @property
    def is_indexed_otherwise_by_aces(self) -> bool:
        """ACES 0.7 swaps the times of the two ends of a window such as `start: end - 30d`."""
        _, (_, inner) = self.boundaries
        return bool(self.index_timestamp) and inner.offset < 0


class AcesRule(Settings):
    kind: Literal["aces"]
    predicates: dict[str, Predicate] = Field(default_factory=dict)
    patient_demographics: dict[str, Predicate] = Field(default_factory=dict)
    trigger: str
    windows: dict[str, Window] = Field(default_factory=dict)

    @field_validator("predicates", mode="before")
    @classmethod
    def _filled_in(cls, predicates: Any) -> Any:
        """Shared tasks leave `???` for each site to fill in, which matters only if the predicate is used."""
        if not isinstance(predicates, dict):
            return predicates
        if len(predicates) > _MOST_PREDICATES:
            raise ValueError(f"a task may have at most {_MOST_PREDICATES} predicates")
        return {name: each for name, each in predicates.items() if each not in ("???", {"code": "???"})}

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        known = {*self.definitions, ANY_EVENT, RECORD_START, RECORD_END}
        try:
            self.ordered_windows  # noqa: B018
            TopologicalSorter({name: each.inputs for name, each in self.predicates.items()}).prepare()
        except CycleError:
            raise ValueError("some predicates or windows refer to each other in a circle") from None
        except KeyError as error:
            raise ValueError(f"there is no window {error}") from None
        if unknown := self._needed - known:
            raise ValueError(f"define the predicate {', '.join(sorted(unknown))} for this dataset")
        windows = self.windows.values()
        if sum(bool(w.index_timestamp) for w in windows) != 1 or sum(bool(w.label) for w in windows) > 1:
            raise ValueError("exactly one window must have an `index_timestamp`, and at most one a `label`")
        return self

    @property
    def definitions(self) -> dict[str, Predicate]:
        return self.predicates | self.patient_demographics

    @property
    def static(self) -> list[str]:
        """The predicates that every patient must have, with no time."""
        used = (name for name, each in self.predicates.items() if each.static and name in self._needed)
        return [*self.patient_demographics, *used]

    @property
    def outcome(self) -> str | None:
        return next((window.label for window in self.windows.values() if window.label), None)

    @property
    def ordered_windows(self) -> list[tuple[str, Window]]:
        """Each after the one that it refers to."""
        origins = {name: window.boundaries[0][1].origin for name, window in self.windows.items()}
        needs = {
            name: [] if origin == "trigger" else [origin.rpartition(".")[0]]
            for name, origin in origins.items()
        }
        return [(name, self.windows[name]) for name in TopologicalSorter(needs).static_order()]

    @property
    def uses(self) -> Iterator[tuple[str, str]]:
        """Each part of the task with each predicate that it names."""
        yield "trigger", self.trigger
        for name, window in self.windows.items():
            events = [boundary.event for _, boundary in window.boundaries]
            named = [each for each in (*events, *window.has) if each not in ("", RECORD_START, RECORD_END)]
            yield from ((name, each) for each in named)
        if self.outcome:
            yield "outcome", self.outcome

    @property
    def _needed(self) -> set[str]:
        needed, waiting = set[str](), [name for _, name in self.uses]
        while waiting:
            if (name := waiting.pop()) not in needed:
                needed.add(name)
                waiting += self.predicates[name].inputs if name in self.predicates else []
        return needed


def as_task(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of a task for those of an ACES file. Its `metadata` may give the question and queries."""
    rule = _without_nulls({key: fields[key] for key in _KEYS if key in fields}, depth=3)
    windows = rule.get("windows")
    labels = (
        [each.get("label") for each in windows.values() if isinstance(each, dict)]
        if isinstance(windows, dict)
        else []
    )
    outcome = str(next(filter(None, labels), "the outcome")).replace("_", " ")
    worded = {
        "question": f"Will {outcome} follow this {str(rule.get('trigger')).replace('_', ' ').strip()}?",
        "query_for": f"severe illness, risk of {outcome}",
    }
    metadata = fields["metadata"] if isinstance(fields.get("metadata"), dict) else {}
    given = {
        key: metadata[key]
        for key in (*worded, "query", "query_against", "classes", "known_after")
        if key in metadata
    }
    others = {key: each for key, each in fields.items() if key not in (*_KEYS, "metadata", "description")}
    return worded | given | others | {"label": rule | {"kind": "aces"}}


def _without_nulls(fields: dict[str, Any], depth: int) -> dict[str, Any]:
    return {
        key: _without_nulls(value, depth - 1) if isinstance(value, dict) and depth > 1 else value
        for key, value in fields.items()
        if value not in _NULLS
    }
