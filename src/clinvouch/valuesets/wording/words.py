"""The word lists of `words.toml`."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from clinvouch.valuesets.wording.terms import terms


@dataclass(frozen=True, slots=True)
class Frame:
    """Something that a code says about a condition, other than that the patient has it."""

    reason: str
    names: tuple[str, ...]
    """How the displays of such codes open. A * stands for any words."""
    asked_by: frozenset[str]
    only: tuple[str, ...]
    """The phrases with which a request wants such codes and no others."""


@cache
def listed(section: str, name: str) -> tuple[str, ...]:
    return _items(_lists()[section][name])


@cache
def listed_terms(section: str, name: str) -> frozenset[str]:
    return frozenset(terms(_lists()[section][name]))


@cache
def idle_terms() -> frozenset[str]:
    """Those that tell nothing of what a code is about, such as "other" and "disease"."""
    return frozenset().union(*(listed_terms("names", each) for each in ("padding", "residual", "vague")))


@cache
def frames() -> tuple[Frame, ...]:
    return tuple(
        Frame(each["reason"], _items(each["names"]), frozenset(terms(each["asked_by"])), _items(each["only"]))
        for each in _lists()["frames"]
    )


def _items(text: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in text.split(",") if item)


@cache
def _lists() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "words.toml").read_text(encoding="utf-8"))
