"""A list of vaccines in CVX: those whose names have every word that is asked for."""

import re
from collections.abc import Sequence
from functools import cache

from clinvouch.terminology.codes import Code
from clinvouch.terminology.release import Release
from clinvouch.text.lexicon import data_lines
from clinvouch.text.tokens import FUNCTION_WORDS, stem
from clinvouch.valuesets.reading import ExclusionReading, IdeaReading, Reading
from clinvouch.valuesets.request import Request
from clinvouch.valuesets.results import Status
from clinvouch.valuesets.vocabularies.listing import Listing, candidate
from clinvouch.valuesets.wording.scope import read_scope, split_exclusions

_ITEM_END = re.compile(r"[;()]|\bor\b")
_NOT_A_VACCINE = frozenset({"globulin", "antitoxin", "monoclon", "skin"})


def list_vaccines(request: Request, cvx: Release) -> Listing | None:
    """None if no vaccine has the words of the title."""
    concepts = cvx.concepts().select(["code", "display", "synonyms", "active"]).to_pylist()
    names = {
        Code(cvx.system, each["code"], each["display"]): _terms(
            " ; ".join([each["display"], *each["synonyms"]])
        )
        for each in concepts
        if each["active"]
    }
    known, stated = frozenset().union(*names.values()), read_scope(request.scope)
    asked, refused = split_exclusions(request.title, in_title=True)
    ideas = {text: _terms(text) for text in _items(asked) if _terms(text)}
    if not stated.has_headings and (limit := _terms(" ".join(stated.limits))):
        ideas = {text: terms | limit for text, terms in ideas.items()}
    matches = {text: _having(terms & known, names) for text, terms in ideas.items()}
    reasons = {code: f'Its name says "{text}"' for text, codes in matches.items() for code in codes}
    if not reasons:
        return None
    exclusions = {
        text: [code for code in reasons if _terms(text) and _terms(text) <= names[code]]
        for text in _items(
            [*refused, *(() if stated.has_headings else stated.exclusions)], r"[,;]|\b(?:and|or)\b"
        )
    }
    removed = {code: f"Excluded: {text}" for text, codes in exclusions.items() for code in codes}
    reading = Reading(
        ideas=tuple(
            IdeaReading(text, len(set(codes) - set(removed)), "vaccine") for text, codes in matches.items()
        ),
        exclusions=tuple(
            ExclusionReading(text, tuple(code.code for code in codes)) for text, codes in exclusions.items()
        ),
        no_effect=tuple(
            word for text in ideas for word in text.split() if _terms(word) - known and len(word) > 1
        ),
    )
    candidates = [
        candidate(
            code, Status.LEFT_OUT if code in removed else Status.INCLUDED, removed.get(code, reason), "names"
        )
        for code, reason in reasons.items()
    ]
    return Listing(tuple(candidates), reading, releases=(cvx,))


def _items(texts: Sequence[str], separator: str | re.Pattern[str] = _ITEM_END) -> list[str]:
    return [
        item.strip(" .,") for text in texts for item in re.split(separator, text.lower()) if item.strip(" .,")
    ]


def _having(terms: frozenset[str], names: dict[Code, frozenset[str]]) -> list[Code]:
    """CVX also lists immune globulins and skin tests, which belong only if they are asked for."""
    return [
        code for code, own in names.items() if terms and terms <= own and not (own - terms) & _NOT_A_VACCINE
    ]


def _terms(text: str) -> frozenset[str]:
    text = re.sub(r"[\W_]+", " ", text.lower())
    for pattern, usual in _wordings():
        text = pattern.sub(usual, text)
    return frozenset(stem(word) for word in text.split() if word not in FUNCTION_WORDS)


@cache
def _wordings() -> list[tuple[re.Pattern[str], str]]:
    pairs = (line.partition(" =") for line in data_lines("vaccine_words.txt", __package__))
    return [
        (re.compile(rf"\b(?:{wordings.replace(', ', '|')})\b"), usual.strip()) for wordings, _, usual in pairs
    ]
