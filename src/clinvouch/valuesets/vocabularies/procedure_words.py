"""The words of procedures: the index of their names, operations, sites and qualifiers."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from clinvouch.text.lexicon import data_lines
from clinvouch.text.tokens import FUNCTION_WORDS, stem

_PLACES = frozenset({"above", "below", "through", "non", "after", "under"})
"""Small words that matter here."""


@dataclass(frozen=True, slots=True)
class NamedProcedure:
    name: str
    stems: frozenset[str]
    pcs: tuple[str, ...]
    """Patterns for how its ICD-10-PCS codes begin."""
    icd9: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class TitleFilter:
    keeps: re.Pattern[str]
    rules_out: re.Pattern[str] | None

    def allows(self, title: str) -> bool:
        return bool(self.keeps.search(title)) and not (self.rules_out and self.rules_out.search(title))


def usual_wording(text: str) -> str:
    """In lower case, with one wording for all that are alike: "renal" becomes "kidney"."""
    text = re.sub(r"(?<=\d) ?h(?:rs?)?\b", " hours", text.lower()).replace("<", " under ")
    return _alike_pattern().sub(lambda found: _alike()[found[0].replace("-", " ")], text)


def without_shorthand(text: str) -> str:
    """Its usual wording, less the words that may mean something else."""
    return usual_wording(
        re.sub(r"\w+", lambda word: word[0] * (word[0] not in _table("shorthand")), text.lower())
    )


def content_words(text: str) -> list[str]:
    words = re.findall(r"[^\W_]+", re.sub(r"['\u2019]s\b", "", text))
    return [word for word in words if word not in FUNCTION_WORDS or word in _PLACES]


def stems_of(text: str) -> frozenset[str]:
    return frozenset(map(stem, content_words(text.lower())))


@cache
def named_procedures() -> tuple[NamedProcedure, ...]:
    """Those of the most words first."""
    found = []
    for line in data_lines("procedures.txt", __package__):
        names, _, codes = line.partition(" = ")
        pcs, _, icd9 = codes.partition(";")
        found += [
            NamedProcedure(name, stems_of(usual_wording(name)), tuple(pcs.split()), tuple(icd9.split()))
            for name in _listed(names)
        ]
    return tuple(sorted(found, key=lambda each: -len(each.stems)))


def operation_of(word: str) -> tuple[str, list[str]] | None:
    """The operations that a word means, and the roots before its ending: "nephroureterectomy" names two."""
    operations = _table("operations")
    if whole := next(
        (chars for wording, chars in operations.items() if stem(wording) == stem(word) and wording[0] != "-"),
        "",
    ):
        return whole, []
    singular = re.sub("ies$", "y", word)
    for ending in sorted((each[1:] for each in operations if each[0] == "-"), key=len, reverse=True):
        if singular.endswith(ending) and (roots := _roots(singular.removesuffix(ending))):
            return operations[f"-{ending}"], roots
    return None


def _roots(text: str) -> list[str]:
    """The roots that make up all of it, joined by an o. None if any is unknown."""
    for length in range(len(text), 2, -1):
        rest = text[length:].removeprefix("o")
        if sites_of(text[:length]) and (not rest or _roots(rest)):
            return [text[:length], *_roots(rest)]
    return []


def sites_of(word: str) -> list[str]:
    return _listed(_table("sites")[word]) if word in _table("sites") else []


@cache
def title_filter(word: str) -> TitleFilter | None:
    if not (patterns := _table("qualifiers").get(word)):
        return None
    keeps, rules_out = (re.compile(pattern, re.IGNORECASE) for pattern in patterns)
    return TitleFilter(keeps, rules_out if rules_out.pattern else None)


@cache
def word_list(name: str) -> frozenset[frozenset[str]]:
    """The stems of each entry of one of the plain lists."""
    return frozenset(map(stems_of, _listed((_words() | _words()["parts"])[name])))


@cache
def _table(name: str) -> dict[str, Any]:
    return {each: value for wordings, value in _words()[name].items() for each in _listed(wordings)}


@cache
def _alike() -> dict[str, str]:
    return {
        wording.replace("-", " "): usual for wording, usual in (_table("alike") | _table("shorthand")).items()
    }


@cache
def _alike_pattern() -> re.Pattern[str]:
    """A hyphen counts as a space."""
    wordings = (re.escape(each).replace("\\ ", "[ -]") for each in sorted(_alike(), key=len, reverse=True))
    return re.compile(rf"\b(?:{'|'.join(wordings)})\b")


def _listed(text: str) -> list[str]:
    return [each.strip() for each in text.split(",")]


@cache
def _words() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "data" / "procedure_words.toml").read_text("utf-8"))
