"""The synonyms and boilerplate that ship with the package."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import chain

from clinvouch.text.lexicon import abbreviations, data_lines
from clinvouch.valuesets.wording.terms import DENIED, opposite, stem, terms

Terms = tuple[str, ...]

Way = tuple[frozenset[str], ...]
"""A phrase, with all the terms that may stand for each of its words."""

ANY_BEGINNING = "*"

_NUMERALS = (
    ("1", "i", "first", "1st"),
    ("2", "ii", "second", "2nd"),
    ("3", "iii", "third", "3rd"),
    ("4", "iv", "fourth", "4th"),
    ("5", "v", "fifth", "5th"),
)


@cache
def title_abbreviations() -> dict[str, str]:
    """By capitals. A leading ! marks one that is also a word."""
    return dict(line.split(" = ") for line in data_lines("diagnosis_abbreviations.txt")) | abbreviations()


def expansion(token: str) -> str | None:
    """What `token` abbreviates in a title, in the plural too."""
    table = title_abbreviations()
    singular = token.removesuffix("s") if token[:-1].isupper() else token
    return table.get(token.upper()) or table.get(singular.upper()) or table.get(f"!{singular}")


@cache
def synonyms() -> dict[Terms, list[Terms]]:
    """For each phrase, the phrases that a code may use instead."""
    table: defaultdict[Terms, list[Terms]] = defaultdict(list)
    for short, long in abbreviations().items():
        if not short.startswith("!"):
            table[terms(long)].append(terms(short))
    for line in data_lines("synonyms.txt") + data_lines("class_members.txt"):
        broader, one_way, rest = line.rpartition(">")
        phrases = [(p,) if p[0] == ANY_BEGINNING else terms(p) for p in map(str.strip, rest.split(","))]
        for phrase in [terms(broader)] if one_way else phrases:
            table[phrase] += [other for other in phrases if other != phrase]
    return dict(table)


@cache
def equivalents(term: str) -> frozenset[str]:
    """The term, and the single words that stand for it and that it stands for: kidney and renal."""
    if term.startswith(DENIED):
        affirmed = equivalents(opposite(term))
        return frozenset({*map(opposite, affirmed), *(f"non{each}" for each in affirmed)})
    table = synonyms()
    same = {
        other[0] for other in table.get((term,), ()) if len(other) == 1 and (term,) in table.get(other, ())
    }
    return frozenset({term, *same, *_numerals(term)})


def other_wordings(of: Terms) -> Iterator[tuple[Terms, list[Terms]]]:
    """Each listed phrase that is among these terms, in any order: the terms, and what may stand for them."""
    standing_for = {other: term for term in of for other in equivalents(term)} | {term: term for term in of}
    for word in standing_for:
        for phrase in _phrases_by_first_term().get(word, ()):
            if all(each in standing_for for each in phrase):
                yield tuple(dict.fromkeys(standing_for[each] for each in phrase)), synonyms()[phrase]


@lru_cache(maxsize=512)
def ways_of_saying(of: Terms) -> list[tuple[Terms, Way]]:
    """Each way in which a name can say some of these terms, with the terms that it says."""
    phrases: list[tuple[Terms, Terms]] = [((term,), (term,)) for term in of]
    phrases += [(covered, other) for covered, others in other_wordings(of) for other in others]
    ways = []
    for covered, other in phrases:
        # One word of a name cannot stand for two of a phrase, as in "preterm premature rupture".
        rest = set(of) - set(covered)
        way = tuple(equivalents(word) - (rest if len(other) == 1 else set()) for word in other)
        ways += [(covered, way)] if way and all(way) else []
    return list(dict.fromkeys(ways))


def says(name: Terms, way: Way) -> bool:
    return all(not words.isdisjoint(name) for words in way)


def other_numerals(term: str) -> Terms:
    """If it is a small number, the others."""
    return tuple(each[0] for each in _NUMERALS if term not in each) if _numerals(term) else ()


def knows(word: str) -> bool:
    return stem(word) in _listed_terms()


def has_phrase(phrase: Terms) -> bool:
    return phrase in _listed_phrases()


def _numerals(term: str) -> set[str]:
    """A number in its other spellings, and the lettered parts of a stage."""
    for spellings in _NUMERALS:
        if term in spellings:
            return {*spellings, *(number + part for number in spellings[:2] for part in "abc")}
    return set()


@cache
def _phrases_by_first_term() -> dict[str, list[Terms]]:
    table: defaultdict[str, list[Terms]] = defaultdict(list)
    for phrase in filter(None, synonyms()):
        table[phrase[0]].append(phrase)
    return dict(table)


@cache
def _listed_phrases() -> frozenset[Terms]:
    return frozenset(chain(synonyms(), *synonyms().values()))


@cache
def _listed_terms() -> frozenset[str]:
    return frozenset(chain(*_listed_phrases()))


@cache
def boilerplate() -> frozenset[str]:
    return frozenset(stem(word) for line in data_lines("boilerplate.txt") for word in line.split())
