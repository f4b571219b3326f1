"""Finding known phrases in a request, however they are hyphenated, spaced or inflected."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from clinvouch.text.spelling import correction

T = TypeVar("T")

_TOKEN = re.compile(r"\d+(?:\.\d+)?(?:(?:st|nd|rd|th)\b)?|[^\W\d_]+|[,;/+&().]")
_SPELLED = {"\u03b1": "alpha ", "\u03b2": "beta ", "'s ": " ", "\u2019s ": " ", "(s)": "", "and/or": "or"}
_LONGEST_PHRASE = 10
_SHORTEST_CORRECTED = 8


@dataclass(frozen=True, slots=True)
class Phrase(Generic[T]):
    text: str
    meaning: T | None
    """None for a word that is not known."""
    start: int
    end: int
    """Where it stands in the text, as `spelled` writes that."""


def spelled(text: str) -> str:
    for sign, word in _SPELLED.items():
        text = text.replace(sign, word)
    return text


def words_of(text: str) -> list[str]:
    """Words, numbers and the signs that join or part them: "SGLT2i" is sglt, 2 and i."""
    return _TOKEN.findall(spelled(text).lower())


class Phrasebook(Generic[T]):
    """`fold` gives the form in which a word is compared. A later entry replaces an earlier one."""

    def __init__(self, entries: Iterable[tuple[str, T]], fold: Callable[[str], str]) -> None:
        self._fold = fold
        listed = [(words_of(phrase), meaning) for phrase, meaning in entries]
        self._meanings = {key: meaning for words, meaning in listed if (key := self._key(words))}
        self._exact = {words[0]: meaning for words, meaning in listed if len(words) == 1}
        self._words = {word for words, _ in listed for word in words}

    def get(self, words: Sequence[str]) -> T | None:
        """A word means first what it does as written: "tetracycline" is a drug, and its plural a class."""
        exact = self._exact.get(words[0]) if len(words) == 1 else None
        return self._meanings.get(self._key(words)) if exact is None else exact

    def read(self, text: str) -> list[Phrase[T]]:
        """From left to right, the longest phrase that starts at each word."""
        tokens = list(_TOKEN.finditer(spelled(text)))
        words, phrases, start = [token[0].lower() for token in tokens], [], 0
        while start < len(words):
            end, meaning = self._longest(words, start)
            phrases.append(
                Phrase(" ".join(words[start:end]), meaning, tokens[start].start(), tokens[end - 1].end())
            )
            start = end
        return phrases

    def correction(self, word: str) -> str | None:
        """The word that was meant, if this one is long, unknown and one slip from just one that is known."""
        if len(word) < _SHORTEST_CORRECTED or self._fold(word) in self._words or self.get([word]) is not None:
            return None
        return None if word in self._words else correction(self._fold(word), self._words)

    def _longest(self, words: Sequence[str], start: int) -> tuple[int, T | None]:
        if not self._key([words[start]]):
            return start + 1, None
        for end in range(min(len(words), start + _LONGEST_PHRASE), start, -1):
            if words[end - 1][0].isalnum() and (meaning := self.get(words[start:end])) is not None:
                return end, meaning
        return start + 1, None

    def _key(self, words: Sequence[str]) -> str:
        return "".join("" if word in "/()" else self._fold(word) for word in words)
