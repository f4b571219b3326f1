"""Codes that a request cites, such as "I11.0", "I50.8x" and "E08-E13"."""

import re
from collections.abc import Iterable

from clinvouch.valuesets.wording.lexicon import boilerplate
from clinvouch.valuesets.wording.terms import terms

_CODE = (
    r"(?:[A-Z]\d[\dA-Z](?:\.[\dA-Z]{1,4}|\d{1,4})?|\d{2,3}\.\d\d?|\d{3,6}-\d(?!\d)|\d{5,18}"
    r"|0[\dA-Z]{2,6}|\d[\dA-Z]\d[\dA-Z]{4})"
)
_CITATION = re.compile(
    rf"(?<![\w.])({_CODE})(?:(?:\s*[-\u2013]\s*|\s+(?:to|through)\s+)({_CODE}))?(?!\w)", re.I
)
_BREAK = re.compile(r"[,;:()\[\]]|\b(?:and|or)\b", re.IGNORECASE)

Citation = tuple[str, str]
"""The first and last codes of a range; one code is both."""


def citations(sentences: Iterable[str]) -> tuple[Citation, ...]:
    """Only list items that are nothing but codes count, so that "vitamin B12" and "asthma I10" cite none."""
    items = (item for sentence in sentences for item in _BREAK.split(sentence) if is_only_codes(item))
    return tuple(dict.fromkeys((a, b or a) for item in items for a, b in _CITATION.findall(item)))


def spelled(citation: Citation) -> str:
    return " to ".join(dict.fromkeys(citation))


def without_citations(text: str) -> str:
    """`text` less the list items that are nothing but codes."""
    return "".join(part for part in re.split(f"({_BREAK.pattern})", text) if not is_only_codes(part))


def is_only_codes(text: str) -> bool:
    rest, count = _CITATION.subn(" ", text)
    return count > 0 and set(terms(rest)) <= boilerplate() | {"x"}
