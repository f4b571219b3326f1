"""Prediction tasks, read from small YAML files."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    ValidationError,
    model_validator,
)

from clinvouch.errors import InputError, NotFoundError
from clinvouch.files.sources import as_file
from clinvouch.patients.codes import family_of, matches
from clinvouch.patients.glossary import Glossary
from clinvouch.terminology.codes import Code

_BUILT_IN = Path(__file__).parent / "builtin"
_SPAN = re.compile(r"(\d{1,5}(?:\.\d+)?)\s*(minute|hour|day|week)s?", re.IGNORECASE)
_LARGEST_FILE = 1 << 20
_DIAGNOSES = {"ICD9CM", "ICD10CM"}


def _span(text: object) -> timedelta:
    if isinstance(text, timedelta):
        return text
    if not isinstance(text, str) or not (match := _SPAN.fullmatch(text.strip())):
        raise ValueError("write a number and minutes, hours, days or weeks, such as `30 days`")
    return timedelta(**{f"{match[2].lower()}s": float(match[1])})


Span = Annotated[timedelta, BeforeValidator(_span)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Selection(_Part):
    """Events picked by the spelling of their code, or by membership of a value set."""

    codes: tuple[str, ...] = ()
    """Whole MEDS codes, in which `*` stands for any text."""
    members: frozenset[Code] = frozenset()
    """Written `value_set: FILE` in YAML. An event matches through its own code or a parent code."""

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.codes and not self.members:
            raise ValueError("give `codes`, or a `value_set` that has members")
        return self

    def picks(self, code: str, glossary: Glossary) -> bool:
        if matches(code, self.codes):
            return True
        return bool(self.members) and not self.members.isdisjoint(glossary.standard_codes(code))

    def uncovered(self, codes: Iterable[str], glossary: Glossary) -> set[str]:
        """Systems with no member, in a family of codes that also uses a member's: ICD-9 beside ICD-10."""
        covered = {member.system for member in self.members}
        systems = {code: {each.system for each in glossary.standard_codes(code)} for code in codes}
        families = {family_of(code) for code, found in systems.items() if found & covered}
        # Importers make each revision of the ICD a family of its own.
        if families & _DIAGNOSES:
            families |= _DIAGNOSES
        return {
            system
            for code, found in systems.items()
            if family_of(code) in families and not found & covered and not matches(code, self.codes)
            for system in found
        }


class StayRule(_Part):
    """At the end of the admission day: will the stay last this long?"""

    kind: Literal["stay"]
    at_least: Span


class OutcomeRule(_Part):
    """At the end of each day with an `at` event: will the outcome come within the window?"""

    kind: Literal["outcome"]
    at: Literal["admission", "discharge"] | Selection
    outcome: Literal["admission"] | Selection
    after: Span = timedelta(minutes=1)
    within: Span
    first_only: bool = False
    """Make no predictions once the outcome has occurred."""
    keep_censored: bool = False
    """Count a record that ends before the window does as negative, and do not drop it."""

    @model_validator(mode="after")
    def _window_is_ahead(self) -> Self:
        if not timedelta(0) < self.after <= self.within:
            raise ValueError("`after` must be more than zero and no more than `within`")
        return self


class ResultRule(_Part):
    """One minute before each result of a test: in which range will it be?"""

    kind: Literal["result"]
    test: Selection
    units: dict[str, PositiveFloat] = Field(min_length=1)
    """For each unit, the factor that gives the unit of the thresholds. Other units are dropped."""
    below: tuple[float, ...] = ()
    """Falling thresholds. The class is the number of them that the result is under."""
    above: tuple[float, ...] = ()
    """Rising thresholds. The class is the number of them that the result is over."""

    @model_validator(mode="after")
    def _one_direction(self) -> Self:
        in_order = all(a < b for a, b in pairwise(self.above or self.below[::-1]))
        if bool(self.below) == bool(self.above) or not in_order:
            raise ValueError("give either `below` with falling thresholds or `above` with rising ones")
        return self

    def factor(self, unit: str) -> float | None:
        return next((f for name, f in self.units.items() if name.casefold() == unit.strip().casefold()), None)

    def class_of(self, value: float) -> int:
        # Values are stored as float32, in which 5.3 is a little over 5.3.
        value = float(f"{value:.6g}")
        return sum(value < limit for limit in self.below) + sum(value > limit for limit in self.above)


class Stays(_Part):
    """From an admission to its `end`, else to the discharge with its `hadm_id`, else to the next one."""

    admission: tuple[str, ...] = ("HOSPITAL_ADMISSION", "HOSPITAL_ADMISSION//*", "Visit/IP", "Visit/ERIP")
    discharge: tuple[str, ...] = ("HOSPITAL_DISCHARGE", "HOSPITAL_DISCHARGE//*")


class Task(_Part):
    name: str
    category: str = ""
    question: str
    query: str = ""
    """What to search indicators for. By default, the question."""
    query_for: str
    query_against: str
    classes: tuple[str, ...] = Field(("No", "Yes"), min_length=2, max_length=20)
    """Class 0 is the absence of the outcome."""
    instructions: str = ""
    label: Annotated[StayRule | OutcomeRule | ResultRule, Field(discriminator="kind")] | None = None
    """Left out when labels come from a file."""
    known_after: Span | None = None
    """With no `label` rule: the longest that an outcome takes to be known. A split by time needs it."""
    stays: Stays = Stays()

    @model_validator(mode="after")
    def _classes_fit_the_rule(self) -> Self:
        rule = self.label
        needed = 1 + len(rule.below + rule.above) if isinstance(rule, ResultRule) else 2
        if rule and len(self.classes) != needed:
            raise ValueError(f"the label rule gives {needed} classes, so `classes` needs {needed} names")
        return self

    @model_validator(mode="after")
    def _one_horizon(self) -> Self:
        if self.label and self.known_after:
            raise ValueError("the label rule says when an outcome is known, so leave out `known_after`")
        return self

    @property
    def search_text(self) -> str:
        return self.query or self.question

    @property
    def fingerprint(self) -> str:
        """Changes with anything that a trained model depends on."""
        parts = self.model_dump(
            mode="json", include={"query_for", "query_against", "classes", "label", "stays"}
        )
        for part in (parts["label"] or {}).values():
            if isinstance(part, dict) and "members" in part:
                part["members"] = sorted((code["system"], code["code"]) for code in part["members"])
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

    @property
    def horizon(self) -> timedelta:
        """How long after a prediction its label may still be unknown."""
        if self.label is None:
            if self.known_after:
                return self.known_after
            raise InputError(
                f"A split by time must know when the labels of {self.name} are settled, or it would train "
                "on the future. Add a line such as `known_after: 30 days` to the task."
            )
        if isinstance(self.label, StayRule):
            return self.label.at_least
        return self.label.within if isinstance(self.label, OutcomeRule) else timedelta(minutes=1)


TaskLike = Task | str | Path


def built_in_tasks() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.yaml"))


def task_path(task: str | Path) -> Path:
    path = _BUILT_IN / f"{task}.yaml" if task in built_in_tasks() else Path(task).expanduser()
    if not path.is_file():
        raise NotFoundError(
            f"There is no task {task}. Name a YAML file or one of {', '.join(built_in_tasks())}."
        )
    return path


def load_task(task: TaskLike) -> Task:
    """A built-in task by name, or the task in a YAML file."""
    if isinstance(task, Task):
        return task
    path = task_path(task)
    if path.stat().st_size > _LARGEST_FILE:
        raise InputError(f"{path} is past the limit of 1 MiB for a task. Put long code lists in a value set.")
    try:
        # All stays text until Pydantic knows its type: YAML would read the classes [No, Yes] as booleans.
        fields = yaml.load(as_file(path).read_text(), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}.") from None
    if not isinstance(fields, dict):
        raise InputError(f"{path} must hold keys such as `question:`. Start from `clinvouch patients tasks`.")
    if isinstance(rule := fields.get("label"), dict):
        for part in rule.values():
            if isinstance(part, dict) and isinstance(part.get("value_set"), str):
                part["members"] = _members(path.parent / part.pop("value_set"))
    try:
        return Task.model_validate({"name": path.stem} | fields)
    except ValidationError as error:
        problems = "; ".join(f"{_place(e['loc'])}: {e['msg']}" for e in error.errors(include_input=False))
        raise InputError(f"Correct the task in {path}. {problems.replace('Value error, ', '')}.") from None


def _place(location: Sequence[int | str]) -> str:
    """Pydantic's path to a field, without the branches of unions that it tried."""
    return ".".join(dict.fromkeys(str(step) for step in location if "[" not in str(step))) or "task"


def _members(path: Path) -> frozenset[Code]:
    from clinvouch.terminology import read_sets

    sets = list(read_sets(path))
    if len(sets) != 1:
        raise InputError(f"{path} holds {len(sets)} value sets. A task needs a file with exactly one.")
    return frozenset(sets[0].codes)
