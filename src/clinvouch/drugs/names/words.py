"""The words of a text as names are matched, with any punctuation dividing them."""

import re
from typing import NamedTuple

_WORD = re.compile(r"[^\W_]+")


class Word(NamedTuple):
    text: str
    """In lower case."""
    start: int
    end: int


def split_words(text: str) -> list[Word]:
    return [Word(match[0].lower(), *match.span()) for match in _WORD.finditer(text)]
