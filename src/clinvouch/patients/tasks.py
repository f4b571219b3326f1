"""Prediction tasks, read from small YAML files."""

import hashlib
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Self

import yaml
from pydantic import (
    Field,
    ValidationError,
    model_validator,
)

from clinvouch.errors import InputError, NotFoundError
from clinvouch.files.sources import as_file
from clinvouch.patients.rules import OutcomeRule, ResultRule, Settings, Span, StayRule, Stays
from clinvouch.terminology.codes import Code

_BUILT_IN = Path(__file__).parent / "builtin"
_LARGEST_FILE = 1 << 20


class Task(Settings):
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
        # A result that has only a date is predicted a minute before its day begins.
        return self.label.within if isinstance(self.label, OutcomeRule) else timedelta(days=1, minutes=1)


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
        cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise InputError(f"{path} is not valid YAML: {cause}.") from None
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
