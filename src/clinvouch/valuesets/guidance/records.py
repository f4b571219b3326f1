"""Questions and answers."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple, cast, get_args

import orjson

from clinvouch.errors import InputError
from clinvouch.terminology.codes import Code
from clinvouch.valuesets.guidance.rules import Rule

Reply = Literal["yes", "no", "some"]
Origin = Literal["drafted", "candidate", "ruled-out", "found"]
"""Included by the draft; elsewhere in its pool; kept out by the request's words; or led to by an answer."""

MOST_ANSWERS = 200
"""About one set."""


@dataclass(frozen=True, slots=True)
class Question:
    id: str
    """Says which codes are meant, so it holds in another process and on a later release."""
    text: str
    codes: tuple[Code, ...]
    examples: tuple[Code, ...]
    """A few of the codes, as unlike each other as may be."""
    records: int | None = None
    """How many of the site's records have one of the codes, if usage counts were given."""


@dataclass(frozen=True, slots=True)
class Answer:
    question: str
    """A question's id."""
    answer: Reply
    text: str = ""
    """The question in words. A draft fills it in."""
    by: str = ""
    """Who gave it, where that is known."""

    def __post_init__(self) -> None:
        Rule.parse(self.question)
        if self.answer not in get_args(Reply):
            raise InputError(f"{self.answer!r} is not an answer. Give yes, no or some.")


class Prospect(NamedTuple):
    """A code as it stood before any answer."""

    code: Code
    probability: float
    origin: Origin
    held_by: tuple[str, ...] = ()
    """The ids of the library sets that are nearest to the request and hold the code."""


class Answered(NamedTuple):
    """An answer, with the codes that its question was about."""

    answer: Answer
    codes: tuple[Code, ...]


def origin_of(included: bool, ruled_out: bool) -> Origin:
    return "drafted" if included else "ruled-out" if ruled_out else "candidate"


def read_answers(cell: str) -> tuple[Answer, ...]:
    """From a table's `ID=yes; ID=no`, or from a JSON list of `{question, answer}` as a table holds it."""
    if not cell.startswith(("{", "[")):
        pairs = [part.strip().rpartition("=") for part in re.split(r"[;\n]", cell) if part.strip()]
        return tuple(
            Answer(question.strip(), cast(Reply, reply.strip().lower())) for question, _, reply in pairs
        )
    try:
        items = orjson.loads(cell if cell.startswith("[") else f"[{cell.replace('}; {', '}, {')}]")
        return tuple(Answer(item["question"].strip(), item["answer"].strip().lower()) for item in items)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError('Give the answers as [{"question": "ID", "answer": "yes"}].') from None
