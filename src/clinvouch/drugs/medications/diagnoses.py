"""What a phrase of a note means in a label's words: its wider diagnoses, and what its results show."""

import re
from collections.abc import Iterator
from datetime import date
from functools import cache
from typing import NamedTuple

from clinvouch.drugs.conditions import Aspect, Condition
from clinvouch.drugs.medications.roles import days_since
from clinvouch.drugs.medications.wordings import PACKAGE, pattern
from clinvouch.drugs.parsing.words import listed
from clinvouch.text.lexicon import data_lines, term_set

_RECENT_DAYS = 42


class _Rule(NamedTuple):
    terms: frozenset[str]
    abbreviation: str
    implied: tuple[str, ...]


def implied_conditions(phrase: str) -> list[Condition]:
    """Each keeps the phrase as its text, and its degree in all the words that a label may have for it."""
    capitals, degrees = set(re.findall(r"\b[A-Z][A-Z0-9]+\b", phrase)), _degrees(phrase)
    found = dict.fromkeys([term_set(phrase), *map(term_set, _shown_by_results(phrase))])
    waiting = list(found)
    while waiting:
        terms = waiting.pop() | degrees
        for rule in _rules():
            if rule.abbreviation in capitals or (rule.terms and rule.terms <= terms):
                fresh = [each for each in map(term_set, rule.implied) if each not in found]
                found |= dict.fromkeys(fresh)
                waiting += fresh
    is_said = degrees <= term_set(phrase)
    return [
        Condition(Aspect.OTHER, phrase, names=terms | degrees, degrees=(terms | degrees) & listed("degree"))
        for terms in list(found)[is_said:]
    ]


def _degrees(phrase: str) -> frozenset[str]:
    days, is_past = days_since(phrase), pattern("past").search(phrase)
    words = ["recent"] if days is not None and days <= _RECENT_DAYS else []
    words += ["active overt"] if pattern("going on").search(phrase) and not is_past else []
    words += ["marked serious significant"] if term_set("severe") <= term_set(phrase) else []
    return term_set(" ".join([phrase, *words])) & listed("degree")


def is_long_ago(phrase: str) -> bool:
    if (days := days_since(phrase)) is not None:
        return days > _RECENT_DAYS
    years = [int(year) for year in re.findall(r"\b(?:19|20)\d\d\b", phrase)]
    return max(years) < date.today().year - 1 if years else bool(pattern("long ago").search(phrase))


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
