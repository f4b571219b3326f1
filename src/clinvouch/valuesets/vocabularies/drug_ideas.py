"""What one phrase of a request for drugs means: classes, ingredients or brands, with their qualifiers."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from itertools import combinations
from typing import Any, Literal

from clinvouch.terminology.drug_names import SALTS
from clinvouch.terminology.study_classes import StudyClass
from clinvouch.text.tokens import FUNCTION_WORDS
from clinvouch.valuesets.vocabularies.phrases import Phrase, Phrasebook, words_of

_JOINING = frozenset({"/", "+", "with", "and"})
_DENYING = frozenset({"without", "no", "not"})
_UNITS = frozenset({"mg", "mcg"})
_AXES: dict[str, Any] = {
    "forms": "form",
    "releases": "release",
    "combinations": "combination",
    "brands": "brand",
}
_MOST_TURNED = 8


@dataclass(frozen=True, slots=True)
class Drug:
    """A class, or the ingredients of a generic name or a brand."""

    name: str
    of_class: StudyClass | None = None
    ingredients: tuple[str, ...] = ()
    """For a class that only the FDA names, its members. Otherwise all are in one product."""
    kind: Literal["class", "use", "ingredient", "brand"] = "class"
    """A `use` is a class that is named by what it treats or acts on."""
    salt: str = ""
    is_distinct: bool = False
    """For a brand: whether its uses differ from those of other products of its ingredients."""


@dataclass(frozen=True, slots=True)
class Qualifier:
    axis: Literal["route", "form", "release", "combination", "brand", "strength"]
    value: Any
    text: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class DrugIdea:
    parts: tuple[tuple[Drug, ...], ...]
    """A product holds a drug of each part. Within a part, each narrows the first: "opioid analgesics"."""
    qualifiers: tuple[Qualifier, ...] = ()
    """Those on one axis are alternatives."""
    denied: tuple["DrugIdea", ...] = ()
    """What follows "non" or "without"."""
    unread: tuple[str, ...] = field(default=(), compare=False)
    says_drugs: bool = field(default=False, compare=False)
    """False for a bare condition, such as "gout"."""

    @property
    def text(self) -> str:
        names = (dict.fromkeys(drug.name for drug in part) for part in self.parts)
        drugs = " with ".join(map(" that is also ".join, names))
        return drugs or " ".join(each.text for each in self.qualifiers)


Meaning = Drug | Qualifier | Literal["drugs", "filler"]


def read_drug_idea(text: str, phrasebook: Phrasebook[Meaning]) -> DrugIdea:
    """A name may be turned about, as in "insulin long-acting", so the reading of the fewest pieces wins."""
    words = re.sub(r"\bnon(?=[a-z]{4})", "non ", text.lower()).split()
    turns = range(len(words) if 0 < len(words) <= _MOST_TURNED else 1)
    readings = (phrasebook.read(" ".join(words[turn:] + words[:turn])) for turn in turns)
    return _idea(_with_narrower_class(min(readings, key=_pieces), phrasebook))


def other_words() -> Iterator[tuple[str, Meaning]]:
    """Those of a request that name no drug."""
    yield from ((word, "drugs") for word in _listed(_words()["drugs"]))
    yield from ((word, "filler") for word in _listed(_words()["filler"]))
    for wordings, routes in _words()["routes"].items():
        yield from ((each, Qualifier("route", frozenset(_listed(routes)))) for each in _listed(wordings))
    for section, axis in _AXES.items():
        for wordings, value in _words()[section].items():
            yield from ((each, Qualifier(axis, value)) for each in _listed(wordings))


@cache
def routes_named(wording: str) -> frozenset[str]:
    """The routes that a word such as "systemic" stands for."""
    routes = _words()["routes"]
    return next(frozenset(_listed(routes[words])) for words in routes if wording in _listed(words))


def folded_word(word: str) -> str:
    word = re.sub(r"(?<=[a-z]{2})ies$", "y", word)
    word = re.sub(r"(?<=ch)es$|(?<=[a-z]{2})s$", "", word)
    return _alike().get(word, word)


def _pieces(phrases: Sequence[Phrase[Meaning]]) -> tuple[int, int]:
    unknown = sum(each.meaning is None for each in phrases)
    return unknown, sum(isinstance(each.meaning, Drug | Qualifier) for each in phrases)


def _with_narrower_class(
    phrases: list[Phrase[Meaning]], phrasebook: Phrasebook[Meaning]
) -> list[Phrase[Meaning]]:
    """Spare words may name a class with another name of the idea's: "non-sedating" and "H1 blockers"."""
    classes = [each.meaning.of_class for each in phrases if isinstance(each.meaning, Drug)]
    names = [words_of(name) for each in classes if each for name in (each.name, *each.called)]
    names += [name[-1:] for name in names]
    spans = combinations(range(len(phrases) + 1), 2) if len(phrases) <= _MOST_TURNED else ()
    for start, end in sorted(spans, key=lambda span: span[0] - span[1]):
        spare = phrases[start:end]
        is_understood = len(spare) == 1 and spare[0].meaning is not None
        if is_understood or any(isinstance(each.meaning, Drug) for each in spare):
            continue
        words = words_of(" ".join(each.text for each in spare))
        for found in (phrasebook.get([*words, *name]) for name in names):
            if isinstance(found, Drug) and found.of_class and found.of_class not in classes:
                return [*phrases[:start], replace(spare[0], text=found.name, meaning=found), *phrases[end:]]
    return phrases


def _idea(phrases: Sequence[Phrase[Meaning]]) -> DrugIdea:
    parts: list[list[Drug]] = [[]]
    qualifiers: list[Qualifier] = []
    denied: list[DrugIdea] = []
    unread: list[str] = []
    for at, phrase in enumerate(phrases):
        last = parts[-1][-1] if parts[-1] else None
        match phrase.meaning:
            case Drug() | Qualifier() if at and phrases[at - 1].text == "non":
                denied.append(_idea([phrase]))
            case Drug() as drug:
                parts[-1].append(drug)
            case Qualifier() as qualifier:
                qualifiers.append(replace(qualifier, text=phrase.text))
            case None if phrase.text in _DENYING:
                denied.append(_idea(phrases[at + 1 :]))
                break
            case None if phrase.text in _JOINING:
                parts.append([])
            case None if phrase.text in SALTS and last and last.kind == "ingredient":
                parts[-1][-1] = replace(last, name=f"{last.name} {phrase.text}", salt=phrase.text)
            case None if phrase.text in _UNITS and at and re.fullmatch(r"[\d.]*\d", phrases[at - 1].text):
                amount = unread.pop()
                qualifiers.append(Qualifier("strength", float(amount), f"{amount} {phrase.text}"))
            case None if phrase.text[0].isalnum() and phrase.text not in FUNCTION_WORDS | {"non"}:
                unread.append(phrase.text)
    named = tuple(tuple(sorted(part, key=lambda drug: drug.kind == "use")) for part in parts if part)
    says_drugs = any(each.meaning == "drugs" for each in phrases) or any(
        part[0].kind != "use" for part in named
    )
    unread += (word for each in denied for word in each.unread)
    understood = tuple(each for each in denied if each.parts or each.qualifiers)
    return DrugIdea(named, tuple(qualifiers), understood, tuple(unread), says_drugs)


@cache
def _alike() -> dict[str, str]:
    return {word: usual for usual, words in _words()["alike"].items() for word in _listed(words)}


def _listed(text: str) -> list[str]:
    return [each.strip() for each in text.split(",")]


@cache
def _words() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "data" / "drug_words.toml").read_text("utf-8"))
