"""The parts of a code's name: its clauses, the items that it lists, and what it says is absent."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from clinvouch.valuesets.wording.lexicon import Terms
from clinvouch.valuesets.wording.terms import DENIED, terms
from clinvouch.valuesets.wording.words import listed_terms

_CLAUSE_BREAK = re.compile(r"[,;]|\b(?:with|due to|in|and with|following|complicating|during|or)\b")
_THING_START = re.compile(r" with ")
_THING_END = re.compile(r"[,;]| (?:of|by|to|in|at|for|from|on|due|without|following|complicating|involving) ")
_ASIDE = re.compile(r"\(.*?\)|\[.*?\]")
_OTHER_NAME = re.compile(r"\[(.*?)\]")
_CONJUNCTION = re.compile(r",? (?:and/or|and|or) |, (?=[^,]+,? (?:and|or) )")
_LINK = re.compile(r" (?:of|by|to|in|at|for|with|from|on|involving) (?!and |or )")
_NO_LIST = re.compile(r"\bother (?:specified )?(?:and|or) unspecified\b|\b(?:with or )?without\b.*")
_DENIED_ITEM = re.compile(r"(?:\bwithout|\bor) ((?:(?!or |and |of |with |in )[\w-]+ ?)+)")


class Listing(NamedTuple):
    """ "Fracture of skull and facial bones" shares "fracture" between two items."""

    shared: Terms
    items: tuple[Terms, ...]


@lru_cache(maxsize=1 << 14)
def clauses(display: str) -> tuple[Terms, ...]:
    """The terms of each part of a name that could stand by itself."""
    parts = _CLAUSE_BREAK.split(_ASIDE.sub(" ", display)) + _OTHER_NAME.findall(display)
    return tuple(filter(None, map(terms, parts)))


@lru_cache(maxsize=1 << 14)
def heads(display: str) -> Terms:
    """The nouns that a name is about.

    >>> heads("Stress fracture of left tibia with nonunion")
    ('fractur', 'nonunion')
    """
    things = (_THING_END.split(part)[0] for part in _THING_START.split(_ASIDE.sub(" ", display.lower())))
    return tuple(said[-1] for said in map(terms, things) if said)


@lru_cache(maxsize=1 << 14)
def listings(display: str) -> tuple[Listing, ...]:
    """A list runs from the last preposition before its first item to the next after its last."""
    stretches = _LINK.split(" ".join(_NO_LIST.sub("", _ASIDE.sub(" ", display.lower())).split()))
    found = []
    for at, stretch in enumerate(stretches):
        first, *rest = _CONJUNCTION.split(stretch)
        if rest:
            (*opening, first), (last, *closing) = first.split(", "), rest.pop().split(", ")
            shared = ", ".join([*stretches[:at], *opening, *closing, *stretches[at + 1 :]])
            found.append(Listing(terms(shared), tuple(map(terms, (first, *rest, last)))))
    return tuple(found)


def opposed(display: str) -> Terms:
    """What the thing named acts against.

    >>> opposed("Poisoning by analeptics and opioid receptor antagonists")
    ('opioid',)
    """
    opposing = listed_terms("names", "opposing")
    pairs = pairwise(display.lower().replace(" receptor ", " ").split())
    return tuple(each for word, after in pairs if opposing & set(terms(after)[:1]) for each in terms(word))


def is_aside(term: str, display: str) -> bool:
    """Whether a term only opens a longer thing that is denied, as in "without acute cor pulmonale"."""
    items = map(terms, _DENIED_ITEM.findall(display))
    return any(len(item) > 2 and item[0] == term.removeprefix(DENIED) for item in items)
