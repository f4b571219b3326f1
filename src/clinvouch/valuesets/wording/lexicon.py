"""The abbreviations, synonyms and boilerplate that ship with the package."""

from collections import defaultdict
from functools import cache
from importlib.resources import files

from clinvouch.valuesets.wording.terms import stem, terms

Terms = tuple[str, ...]

ANY_BEGINNING = "*"


def expansion(token: str) -> str | None:
    """What `token` abbreviates, in any case unless it is also a word, and in the plural too."""
    table = _abbreviations()
    singular = token.removesuffix("s") if token[:-1].isupper() else token
    return table.get(token.upper()) or table.get(singular.upper()) or table.get(f"!{singular}")


@cache
def synonyms() -> dict[Terms, list[Terms]]:
    """For each phrase, the phrases that a code may use instead."""
    table: defaultdict[Terms, list[Terms]] = defaultdict(list)
    for short, long in _abbreviations().items():
        if not short.startswith("!"):
            table[terms(long)].append(terms(short))
    for line in _lines("synonyms.txt"):
        broader, one_way, rest = line.rpartition(">")
        phrases = [(p,) if p[0] == ANY_BEGINNING else terms(p) for p in map(str.strip, rest.split(","))]
        for phrase in [terms(broader)] if one_way else phrases:
            table[phrase] += [other for other in phrases if other != phrase]
    return dict(table)


@cache
def boilerplate() -> frozenset[str]:
    return frozenset(stem(word) for line in _lines("boilerplate.txt") for word in line.split())


@cache
def _abbreviations() -> dict[str, str]:
    return dict(line.split(" = ") for line in _lines("abbreviations.txt"))


def _lines(name: str) -> list[str]:
    text = files("clinvouch.valuesets.wording").joinpath(name).read_text(encoding="utf-8")
    return [line for line in text.splitlines() if line and not line.startswith("#")]
