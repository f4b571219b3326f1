"""A kind of question: its instructions, and the shape of its answer."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError

from clinvouch.llm.privacy import Holds
from clinvouch.llm.schemas import check_portable
from clinvouch.llm.tokens import estimate_tokens

A = TypeVar("A", bound=BaseModel)

Check = Callable[[A], object]
"""Raises `ValueError`, saying what is wrong, for an answer that fits the schema but cannot be used."""

_CHAT_TEMPLATE_TOKENS = 48


@dataclass(frozen=True, kw_only=True)
class Prompt(Generic[A]):
    """Instructions that stay the same from call to call. Data belongs in the text of each question."""

    name: str
    version: int
    system: str
    answer: type[A]
    """Objects, lists, literals, numbers and text, with no `dict` or `tuple` field. The model sees
    docstrings and descriptions, and must fill in every field, in order, whether or not it has a default."""
    holds: Holds = Holds.PATIENT_DATA
    """The strictest kind unless stated, so that forgetting it leaks nothing."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "holds", Holds(self.holds))

    @cached_property
    def schema(self) -> str:
        """The answer's JSON Schema."""
        schema = self.answer.model_json_schema()
        check_portable(schema)
        return json.dumps(schema, separators=(",", ":"))

    @property
    def schema_name(self) -> str:
        return re.sub(r"[^A-Za-z0-9_-]", "_", self.name)[:64]

    @cached_property
    def fixed_tokens(self) -> int:
        """What every question costs before its own text."""
        return estimate_tokens(self.system) + estimate_tokens(self.schema) + _CHAT_TEMPLATE_TOKENS

    def parse(self, text: str, check: Check[A] | None = None) -> A:
        """The answer that `text` holds, or a `ValueError` that says what is wrong with it."""
        try:
            answer = self.answer.model_validate_json(text)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, e['loc'])) or 'answer'}: {e['msg']}" for e in error.errors()[:3])
            raise ValueError("; ".join(problems)) from None
        if missing := next(_left_out(answer), None):
            raise ValueError(f"{missing}: Field required")
        if check:
            check(answer)
        return answer


def _left_out(value: object) -> Iterator[str]:
    """Fields filled in by their defaults. Silence is no answer: `{}` must not pass for "none of these"."""
    if isinstance(value, BaseModel):
        for name, field in value:
            if name not in value.model_fields_set:
                yield name
            yield from _left_out(field)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _left_out(item)
