"""Ranges and lists of values, whose "or" and "to" part no ideas: "stage 3 or 4", "moderate to severe"."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from clinvouch.text.qualifiers import Scale, find_scales
from clinvouch.valuesets.wording.coordination import Vocabulary, alternatives

_SEVERITIES = ("mild", "moderate", "severe", "profound")
_SEVERITY = "|".join(_SEVERITIES)
_SEVERITY_RANGE = re.compile(
    rf"\b(?:({_SEVERITY})(?:(?:[ -](?:to|through)[ -]|-)({_SEVERITY})"
    rf"| (?:or|and) (?:worse|greater|higher|above))|at least ({_SEVERITY}))\b"
)
_LEVELS = re.compile(r"\b([a-z])(\d{1,2})(?: ?[-\u2013] ?| to | through )\1?(\d{1,2})\b")
_VALUE = r"(?:[a-z]?\d{1,2}(?:[a-d]|st|nd|rd|th)?|i{1,3}|iv|v|first|second|third|fourth|fifth)\b"
_VALUE_LIST = re.compile(rf"(?<![\w.-]){_VALUE}(?:-?, ?{_VALUE})*(?:-?(?:,? (?:or|and|and/or) |/){_VALUE})+")
_MARK = re.compile(r"HELD(\d)VALUES")
"""In capitals, which no word of a folded text is."""
_HIGHEST_STEP, _MOST_VALUES, _MOST_HELD = 5, 12, 3


class _Values(NamedTuple):
    start: int
    end: int
    options: Sequence[str]
    is_range: bool = False


def spelled_out_list(text: str, vocabulary: Vocabulary, *, is_list: bool = False) -> list[str]:
    """Each thing that `text` lists, with each of its values. A range that codes count in stays one."""
    held: list[_Values] = []
    for values in _find_values(text, vocabulary):
        if len(held) < _MOST_HELD and all(
            values.end <= each.start or each.end <= values.start for each in held
        ):
            held.append(values)
    held.sort()
    for number, values in reversed(list(enumerate(held))):
        text = f"{text[: values.start]} HELD{number}VALUES {text[values.end :]}"
    return [
        variant
        for phrase in alternatives(text, _WithValues(vocabulary, held), is_list=is_list)
        for variant in _variants(phrase, held, vocabulary)
    ]


def without_ranges(text: str) -> str:
    for scale in reversed(find_scales(text)):
        text = text[: scale.start] + text[scale.end :] if scale.is_range else text
    return text


def _find_values(text: str, vocabulary: Vocabulary) -> Iterator[_Values]:
    for match in _LEVELS.finditer(text):
        numbers = range(int(match[2]), int(match[3]) + 1)[:_MOST_VALUES]
        yield _Values(*match.span(), [f"{match[1]}{number}" for number in numbers] or [match[0]])
    for scale in (each for each in find_scales(text) if each.is_range):
        yield _range(text, scale, vocabulary)
    for match in _VALUE_LIST.finditer(text):
        yield _Values(*match.span(), re.findall(rf"\b{_VALUE}", match[0])[:_MOST_VALUES])
    for match in _SEVERITY_RANGE.finditer(text):
        first, last = _SEVERITIES.index(match[1] or match[3]), _SEVERITIES.index(match[2] or "profound")
        yield _Values(*match.span(), _SEVERITIES[first : last + 1] or [match[0]])


def _range(text: str, scale: Scale, vocabulary: Vocabulary) -> _Values:
    """Small bare numbers are stages if the subject has stages, and else a list, as in "CIN 2 or worse"."""
    written = text[scale.start : scale.end]
    if scale.is_bare and max(scale.values.ends) <= _HIGHEST_STEP:
        if not vocabulary.uses(f"{text[: scale.start]} stage"):
            numbers = [str(n) for n in range(_HIGHEST_STEP + 1) if scale.values.low <= n <= scale.values.high]
            return _Values(scale.start, scale.end, numbers or [written])
        written = re.sub(r"(?=\d)", "stage ", written, count=1)
    return _Values(scale.start, scale.end, [written], is_range=True)


def _variants(phrase: str, held: Sequence[_Values], vocabulary: Vocabulary) -> list[str]:
    """An open list may run past the last value that its subject has, and that one is dropped."""
    pieces = _MARK.split(phrase)
    choices = [held[int(piece)].options if at % 2 else [piece] for at, piece in enumerate(pieces)]
    variants = [" ".join("".join(chosen).replace(" -", " ").split()) for chosen in product(*choices)]
    while len(variants) > 1 and vocabulary.uses(variants[0]) and not vocabulary.uses(variants[-1]):
        variants.pop()
    return variants


class _WithValues:
    """A vocabulary that reads each mark as its first value, and looks past a range."""

    def __init__(self, vocabulary: Vocabulary, held: Sequence[_Values]) -> None:
        self._vocabulary = vocabulary
        self._firsts = ["" if each.is_range else each.options[0] for each in held]

    def uses(self, phrase: str) -> bool:
        return self._vocabulary.uses(self._plain(phrase))

    def is_name(self, phrase: str) -> bool:
        return self._vocabulary.is_name(self._plain(phrase))

    def is_clause(self, phrase: str) -> bool:
        return self._vocabulary.is_clause(self._plain(phrase))

    def is_head(self, word: str) -> bool:
        return self._vocabulary.is_head(word)

    def _plain(self, phrase: str) -> str:
        return _MARK.sub(lambda mark: self._firsts[int(mark[1])], phrase)
