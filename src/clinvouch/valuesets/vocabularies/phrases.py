"""Finding known phrases in a request, however they are hyphenated, spaced or inflected."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from rapidfuzz import distance, process

T = TypeVar("T")

SEPARATORS = frozenset({",", ";", "and", "or", "&", "(", ")", ".", "versus", "vs"})
"""What parts the items of a list."""

_TOKEN = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+|[,;/+&().]")
_SPELLED = {"\u03b1": "alpha ", "\u03b2": "beta ", "'s ": " ", "\u2019s ": " ", "(s)": "", "and/or": "or"}
_LONGEST_PHRASE = 10
_SHORTEST_CORRECTED = 8


@dataclass(frozen=True, slots=True)
class Phrase(Generic[T]):
    text: str
    meaning: T | None
    """None for a word that is not known."""


def words_of(text: str) -> list[str]:
    """Words, numbers and the signs that join or part them: "SGLT2i" is sglt, 2 and i."""
    text = f"{text.lower()} "
    for sign, spelled in _SPELLED.items():
        text = text.replace(sign, spelled)
    return _TOKEN.findall(text)


class Phrasebook(Generic[T]):
    """`fold` gives the form in which a word is compared. A later entry replaces an earlier one."""

    def __init__(self, entries: Iterable[tuple[str, T]], fold: Callable[[str], str]) -> None:
        self._fold = fold
        spelled = [(words_of(phrase), meaning) for phrase, meaning in entries]
        self._meanings = {key: meaning for words, meaning in spelled if (key := self._key(words))}
        self._exact = {words[0]: meaning for words, meaning in spelled if len(words) == 1}

    def get(self, words: Sequence[str]) -> T | None:
        """A word means first what it does as written: "tetracycline" is a drug, and its plural a class."""
        exact = self._exact.get(words[0]) if len(words) == 1 else None
        return self._meanings.get(self._key(words)) if exact is None else exact

    def read(self, text: str) -> list[Phrase[T]]:
        """From left to right, the longest phrase that starts at each word."""
        words, phrases, start = words_of(text), [], 0
        while start < len(words):
            end, meaning = self._longest(words, start)
            if end == start + 1 or meaning is None:
                end, meaning = self._with_shared_ending(words, start) or (end, meaning)
            phrases.append(Phrase(" ".join(words[start:end]), meaning))
            start = end
        return phrases

    def correction(self, word: str) -> T | None:
        """What a long word means if it is one slip from just one phrase."""
        key = self._key([word])
        if len(key) < _SHORTEST_CORRECTED:
            return None
        near = process.extract(key, list(self._meanings), scorer=distance.OSA.distance, score_cutoff=1)
        return self._meanings[near[0][0]] if len(near) == 1 else None

    def _longest(self, words: Sequence[str], start: int) -> tuple[int, T | None]:
        if not self._key([words[start]]):
            return start + 1, None
        for end in range(min(len(words), start + _LONGEST_PHRASE), start, -1):
            if words[end - 1][0].isalnum() and (meaning := self.get(words[start:end])) is not None:
                return end, meaning
        return start + 1, None

    def _with_shared_ending(self, words: Sequence[str], start: int) -> tuple[int, T] | None:
        """The first of two that share their last words: "loop and thiazide diuretics"."""
        if self.get(words[start : start + 1]) is not None or not words[start][0].isalnum():
            return None
        for end in range(start + 1, min(start + 4, len(words))):
            if words[end] in SEPARATORS:
                rest = words[end + 1 : end + 1 + _LONGEST_PHRASE]
                spans = ((first, last) for last in range(len(rest), 1, -1) for first in range(1, last))
                meanings = (self.get([*words[start:end], *rest[first:last]]) for first, last in spans)
                return next(((end, meaning) for meaning in meanings if meaning is not None), None)
        return None

    def _key(self, words: Sequence[str]) -> str:
        return "".join("" if word in "/()" else self._fold(word) for word in words)
