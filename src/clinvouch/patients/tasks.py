"""Prediction tasks, read from small YAML files."""

import hashlib
import re
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import (
    Field,
    ValidationError,
    model_validator,
)

from clinvouch.errors import InputError, NotFoundError
from clinvouch.files.sources import as_file
from clinvouch.patients.aces import AcesRule, as_task
from clinvouch.patients.rules import OutcomeRule, ResultRule, Settings, Span, StayRule, Stays
from clinvouch.terminology.codes import Code, CodeSet

_BUILT_IN = Path(__file__).parent / "builtin"
_LARGEST_FILE = 1 << 20
_SIGNED_SET = re.compile(r"([\w-]+(?:\.\d+)*)(?:@(\d{1,9}))?")
# A fingerprint holds other fields only if they are given, so that saved models outlive a new field.
_ALWAYS_IN_FINGERPRINT = {
    *(
        "query_for",
        "query_against",
        "classes",
        "label",
        "stays",
        "admission",
        "discharge",
        "codes",
        "members",
    ),
    *("after", "first_only", "keep_censored", "below", "above"),
}

SignedSets = Callable[[str, int | None], CodeSet]
"""Gives the members of a signed value set, by its id and its version, or None for the latest."""


class Published(Settings):
    """How the benchmark's version of a task differs from the rule."""

    keep_censored: bool = False
    fingerprint: str = ""
    """Models that were trained for that version are accepted."""


class Task(Settings):
    name: str
    category: str = ""
    question: str
    query: str = ""
    """What to search indicators for. By default, the question."""
    query_for: str = ""
    """What speaks for the outcome. By default, the question."""
    query_against: str = "stable patient, normal results, recovery"
    classes: tuple[str, ...] = Field(("No", "Yes"), min_length=2, max_length=20)
    """Class 0 is the absence of the outcome."""
    instructions: str = ""
    label: Annotated[StayRule | OutcomeRule | ResultRule | AcesRule, Field(discriminator="kind")] | None = (
        None
    )
    """Left out when labels come from a file."""
    known_after: Span | None = None
    """The longest that an outcome takes to be known, if the rule does not say. A split by time needs it."""
    stays: Stays = Stays()
    published: Published = Published()

    @model_validator(mode="before")
    @classmethod
    def _query_from_the_question(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and isinstance(fields.get("question"), str):
            return {"query_for": fields["question"]} | fields
        return fields

    @model_validator(mode="after")
    def _classes_fit_the_rule(self) -> Self:
        rule = self.label
        needed = 1 + len(rule.below + rule.above) if isinstance(rule, ResultRule) else 2
        if rule and len(self.classes) != needed:
            raise ValueError(f"the label rule gives {needed} classes, so `classes` needs {needed} names")
        return self

    @model_validator(mode="after")
    def _one_horizon(self) -> Self:
        if self._rules_horizon and self.known_after:
            raise ValueError("the label rule says when an outcome is known, so leave out `known_after`")
        return self

    @property
    def search_text(self) -> str:
        return self.query or self.question

    @property
    def fingerprint(self) -> str:
        """Changes with anything that a trained model depends on."""
        wanted = {"query_for", "query_against", "classes", "label", "stays"}
        whole = self.model_dump(mode="json", include=wanted)
        given = self.model_dump(mode="json", include=wanted, exclude_defaults=True)
        return hashlib.sha256(repr(_settled(whole, given)).encode()).hexdigest()[:16]

    @property
    def horizon(self) -> timedelta:
        """How long after a prediction its label may still be unknown."""
        if horizon := self._rules_horizon or self.known_after:
            return horizon
        raise InputError(
            f"A split by time must know when the labels of {self.name} are settled, or it would train "
            "on the future. Add a line such as `known_after: 30 days` to the task."
        )

    @property
    def _rules_horizon(self) -> timedelta | None:
        match self.label:
            case StayRule():
                return self.label.at_least
            case OutcomeRule():
                return self.label.within
            case ResultRule():
                # A result that has only a date is predicted a minute before its day begins.
                return timedelta(days=1, minutes=1)
        return None


def _settled(whole: Any, given: Any) -> Any:
    """Dumped fields in a form that every process shares. `given` lacks those that have their default."""
    if isinstance(whole, list):
        return [_settled(each, own) for each, own in zip(whole, given or whole, strict=True)]
    if not isinstance(whole, dict):
        return whole
    given = given or {}
    return {
        key: sorted((code["system"], code["code"]) for code in value)
        if key == "members" and isinstance(value, list)
        else _settled(value, given.get(key))
        for key, value in whole.items()
        if key in given or key in _ALWAYS_IN_FINGERPRINT
    }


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


def load_task(task: TaskLike, *, signed_sets: SignedSets | None = None) -> Task:
    """A built-in task by name, or the task in a YAML file, which may be one of ACES's."""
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
    if "trigger" in fields:
        fields = as_task(fields)
    for selection in _selections(fields.get("label")):
        if isinstance(selection.get("value_set"), str):
            selection["members"] = _members(selection.pop("value_set"), path.parent, signed_sets)
    try:
        return Task.model_validate({"name": path.stem} | fields)
    except ValidationError as error:
        problems = "; ".join(f"{_place(e['loc'])}: {e['msg']}" for e in error.errors(include_input=False))
        raise InputError(f"Correct the task in {path}. {problems.replace('Value error, ', '')}.") from None


def _place(location: Sequence[int | str]) -> str:
    """Pydantic's path to a field, without the branches of unions that it tried."""
    return ".".join(dict.fromkeys(str(step) for step in location if "[" not in str(step))) or "task"


def _selections(rule: object) -> list[dict[str, Any]]:
    """The mappings of a rule that may name a value set."""
    if not isinstance(rule, dict):
        return []
    eligible = rule["eligible"] if isinstance(rule.get("eligible"), dict) else {}
    parts = [*rule.values(), eligible.get("requires"), eligible.get("excludes")]
    listed = (each for part in parts for each in (part if isinstance(part, list) else [part]))
    return [each for each in listed if isinstance(each, dict)]


def _members(name: str, folder: Path, signed_sets: SignedSets | None) -> frozenset[Code]:
    """`name` is a file beside the task, or a signed set's id, with `@VERSION` for any but the latest."""
    from clinvouch.terminology import read_sets
    from clinvouch.terminology.formats.layout import ListLayout

    path = folder / name
    if (signed := _SIGNED_SET.fullmatch(name)) and not path.is_file():
        if signed_sets is None:
            raise NotFoundError(
                f"There is no file {path}. For a signed value set, load the task with `signed_sets=`."
            )
        return frozenset(signed_sets(signed[1], int(signed[2]) if signed[2] else None).codes)
    sets = list(read_sets(path, layout=ListLayout(category="none")))
    if len(sets) != 1:
        raise InputError(f"{path} holds {len(sets)} value sets. A task needs a file with exactly one.")
    return frozenset(sets[0].codes)
