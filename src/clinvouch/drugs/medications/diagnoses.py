"""What a phrase of a note means in a label's words: its wider diagnoses, and what its results show."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from clinvouch.drugs.conditions import Aspect, Condition
from clinvouch.drugs.medications.wordings import PACKAGE
from clinvouch.drugs.parsing.words import listed
from clinvouch.text.lexicon import data_lines, term_set


class _Rule(NamedTuple):
    terms: frozenset[str]
    abbreviation: str
    implied: tuple[str, ...]


def implied_conditions(phrase: str) -> list[Condition]:
    """Each keeps the phrase as its text, and the phrase's words of degree, such as "severe"."""
    capitals, degrees = set(re.findall(r"\b[A-Z][A-Z0-9]+\b", phrase)), term_set(phrase) & listed("degree")
    found = dict.fromkeys([term_set(phrase), *map(term_set, _shown_by_results(phrase))])
    waiting = list(found)
    while waiting:
        terms = waiting.pop()
        for rule in _rules():
            if rule.abbreviation in capitals or (rule.terms and rule.terms <= terms):
                fresh = [each for each in map(term_set, rule.implied) if each not in found]
                found |= dict.fromkeys(fresh)
                waiting += fresh
    return [
        Condition(Aspect.OTHER, phrase, names=terms | degrees, degrees=(terms | degrees) & listed("degree"))
        for terms in list(found)[1:]
    ]


def result(phrase: str, names: str) -> float | None:
    """The value after one of a test's `names`, which are joined by commas."""
    test = "|".join(map(re.escape, names.split(", ")))
    value = re.search(
        rf"(?i)(?<![\w/])(?<!\d )(?:{test})(?:[ :=~]|of|is|was|level|now)*(\d[\d,]*(?:\.\d+)?)", phrase
    )
    return float(value[1].replace(",", "")) if value else None


def _shown_by_results(phrase: str) -> Iterator[str]:
    for line in data_lines("results.txt", PACKAGE) if re.search(r"\d", phrase) else ():
        names, side, limit, condition = line.split(" | ")
        if (value := result(phrase, names)) is not None:
            value = value / 1000 if value > 2000 else value
            if value > float(limit) if side == "above" else value < float(limit):
                yield condition


@cache
def _rules() -> list[_Rule]:
    rules = []
    for line in data_lines("conditions.txt", PACKAGE):
        wordings, _, implied = line.partition(" > ")
        for wording in wordings.split(", "):
            is_abbreviation = wording.isupper() and " " not in wording
            terms = frozenset() if is_abbreviation else term_set(wording)
            rules.append(_Rule(terms, wording if is_abbreviation else "", tuple(implied.split(", "))))
    return rules
