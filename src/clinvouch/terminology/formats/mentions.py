"""The codes, patterns and ranges that the cells of a table mention."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from clinvouch.files.tables import Record
from clinvouch.terminology.formats.system_names import SystemName

_PLAIN = re.compile(r"[\w.+-]+")
_RANGE_SIGN = re.compile(r"\s*[\u2010-\u2015\u2212]\s*|\s+(?:-|to|through|thru)\s+", re.IGNORECASE)
_EXCEPT = re.compile(r"\b(?:except|excluding|excl\b\.?|but not)\s*:?", re.IGNORECASE)
_BETWEEN_TERMS = re.compile(r"(?:[\s,;|()]|\b(?:and|or)\b)+")
_EXCEPTION_IN_BRACKETS = re.compile(rf"\(\s*{_EXCEPT.pattern}([^()]*)\)", re.IGNORECASE)
_MARKS = "'\"\u2020\u2021"
"""Quotation marks, and the WHO's daggers."""
_CODE_LIKE = re.compile(r"(?=.*\d)(?=.{3})[A-Za-z]{0,2}[\d.][\w.*%?+-]*")


@dataclass(eq=False, slots=True)
class Mention:
    """One code, pattern or range. Reading a table settles its `system` and its spelling."""

    record: Record
    text: str
    name: SystemName
    system: str
    description: str = ""
    """The row's, unless its cell mentions several things."""
    excepted: bool = False
    """Whether it follows "except", and so is taken away from the rest of its row."""

    @property
    def stem(self) -> str:
        return stem_of(self.text)


@lru_cache(maxsize=1 << 17)
def stem_of(term: str) -> str:
    """The code with which a pattern or a range starts."""
    return re.sub(r"(?<=...)\.?[xX]+\d?$|\.$", "", re.split(r"[-*%?]", term)[0]).upper()


def split_cell(cell: str) -> Iterator[tuple[str, bool]]:
    """The terms of `I11.0, I50.x except I50.1`, each with whether it is an exception."""
    if _PLAIN.fullmatch(cell):
        yield cell, False
        return
    cell = _RANGE_SIGN.sub("-", cell)
    exceptions = _EXCEPTION_IN_BRACKETS.findall(cell)
    wanted, *trailing = _EXCEPT.split(_EXCEPTION_IN_BRACKETS.sub(" ", cell))
    for part, excepted in ((wanted, False), (" ".join([*exceptions, *trailing]), True)):
        terms = (term.strip(_MARKS) for term in _BETWEEN_TERMS.split(part))
        yield from ((term, excepted) for term in terms if term)


def looks_like_codes(cell: str) -> bool:
    terms = [term for term, _ in split_cell(cell)]
    return bool(terms) and all(map(_CODE_LIKE.fullmatch, terms))


def some(texts: Sequence[str], shown: int = 8) -> str:
    """The first few, for a message."""
    distinct = list(dict.fromkeys(texts))
    rest = f" and {len(distinct) - shown:,} more" if len(distinct) > shown else ""
    return ", ".join(distinct[:shown]) + rest
