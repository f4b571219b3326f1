"""The synonyms and boilerplate that ship with the package."""

from collections import defaultdict
from functools import cache
from importlib.resources import files

from clinvouch.text.lexicon import abbreviations
from clinvouch.valuesets.wording.terms import stem, terms

Terms = tuple[str, ...]

ANY_BEGINNING = "*"


@cache
def synonyms() -> dict[Terms, list[Terms]]:
    """For each phrase, the phrases that a code may use instead."""
    table: defaultdict[Terms, list[Terms]] = defaultdict(list)
    for short, long in abbreviations().items():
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


def _lines(name: str) -> list[str]:
    text = files("clinvouch.valuesets.wording").joinpath(name).read_text(encoding="utf-8")
    return [line for line in text.splitlines() if line and not line.startswith("#")]
