"""Positions on a scale, as requests and code names give them: "stage 3 or worse", "1000-1249 grams".

A dose has a unit to be measured in. A stage, grade or score is known only by the words around its number.
"""

import math
import re
from dataclasses import dataclass
from functools import lru_cache

from clinvouch.text.numbers import Range
from clinvouch.text.tokens import FUNCTION_WORDS, stem

_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_NUMERALS = ("i", "ii", "iii", "iv", "v", "vi")
_STEP = r"(?:stage|grade|class|type|level|category|score)s?"
"""Words that come before their number."""
_UNITS = {
    r"w(?:ee)?ks?": ("week", 1),
    r"g|gms?|grams?": ("gram", 1),
    r"kg": ("gram", 1000),
    r"%|percent(?!ile)": ("percent", 1),
    r"min(?:ute)?s?": ("minute", 1),
    r"h(?:ou)?rs?": ("minute", 60),
    r"days?": ("minute", 1440),
    r"y(?:ea)?rs?": ("year", 1),
    r"mg(?:/(?:100 ?ml|dl))?": ("mg", 1),
    r"degrees?": ("degree", 1),
    r"trimesters?": ("trimester", 1),
    r"percentiles?": ("percentile", 1),
}
_UNIT = rf"(?:{'|'.join(_UNITS)})(?![a-z])"
_NUMBER = (
    r"(?:\d{1,3},\d{3}|\d+(?:\.\d+)?)(?:st|nd|rd|th|[a-d])?(?![\d.]\d)"
    rf"|(?:{'|'.join(_ORDINALS)}|(?:iv|vi?|i{{1,3}})[a-d]?)\b"
)
_BOUNDS = {
    "at_most": r"<=|≤|up to|at most|at or (?:below|under)|no (?:more|later) than|less than or equal to",
    "at_least": r">=|≥|at least|at or (?:above|over)|greater than or equal to",
    "below": r"<|(?:less|fewer|lower|earlier|younger) than|under|below|before|prior to",
    "above": r">|(?:more|greater|higher|later|worse|longer|older) than|over|above|beyond|after|exceeding",
}
_BOUND = "|".join(_BOUNDS.values())
_SCALE = re.compile(
    rf"(?<![\w.])(?:(?P<lead>{_STEP}) (?=(?:of )?(?:{_BOUND}|between|from)))?(?:of )?"
    rf"(?:(?P<bound>{_BOUND}) ?|(?P<between>between |from ))?(?:the )?(?:(?P<step>{_STEP}) (?:of )?)?"
    rf"(?P<low>{_NUMBER})(?P<plus>\+)?(?:[ -]?(?:completed )?(?P<unit>{_UNIT}))?"
    rf"(?:(?: ?[-\u2013] ?| (?:to|through|thru) |(?(between) and |(?!)))(?P<short>less than )?(?:{_STEP} )?"
    rf"(?P<high>{_NUMBER})(?:[ -]?(?:completed )?(?P<high_unit>{_UNIT}))?)?"
    r"(?P<open>\+|,? (?:or|and) (?:(?P<down>less|lower|under|below|fewer|earlier|milder|younger)"
    rf"|more|higher|greater|over|above|up|worse|later|beyond|longer|older)\b(?: (?P<last_unit>{_UNIT}))?)?"
    r"(?![a-z\d])",
    re.IGNORECASE,
)
_PART = 0.2
"""Stage 3 runs from 3.0 to 3.9, and its parts a to d lie within it."""


@dataclass(frozen=True, slots=True)
class Scale:
    topics: frozenset[str]
    """What is counted: a word such as "stage", a unit, or else the words before the number."""
    values: Range
    start: int
    end: int
    is_range: bool
    """False for one number, such as "stage 3"."""
    is_bare: bool
    """Whether it has neither a unit nor a word such as "stage"."""

    def compares_with(self, other: "Scale") -> bool:
        return not self.topics.isdisjoint(other.topics)


@lru_cache(maxsize=1 << 15)
def find_scales(text: str) -> tuple[Scale, ...]:
    """Each number, range or bound in `text` that says what it counts.

    >>> [(*scale.topics, str(scale.values)) for scale in find_scales("stage 3 or worse, before 32 weeks")]
    [('stage', 'at least 3'), ('week', 'under 32')]
    """
    return tuple(scale for match in _SCALE.finditer(text) if (scale := _scale(match, text)))


def _scale(match: re.Match[str], text: str) -> Scale | None:
    step = match["step"] or match["lead"]
    written_unit = match["high_unit"] or match["unit"] or match["last_unit"]
    unit, size = _unit(written_unit)
    if match["low"][0].isalpha() and not step and unit not in ("degree", "trimester"):
        return None
    counted = bool(step) and not unit and not step.lower().startswith("score")
    low = _values(match["low"], _unit(match["unit"] or written_unit)[1], counted=counted)
    high = _values(match["high"], size, counted=counted) if match["high"] else low
    values = Range(low.low, Range.below(high.low).high if match["short"] else high.high)
    if match["bound"]:
        bound = next(name for name, words in _BOUNDS.items() if re.fullmatch(words, match["bound"], re.I))
        values = {
            "at_most": Range(high=values.high),
            "at_least": Range(low=values.low),
            "below": Range.below(values.low),
            "above": Range.above(values.high),
        }[bound]
    if match["open"] or match["plus"]:
        values = Range(high=high.high) if match["down"] else Range(max(values.low, low.low), math.inf)
    topics = {unit} if unit else {stem(step.lower())} if step else _words_before(text, match.start())
    if topics == {"score"}:
        topics |= _words_before(text, match.start())
    is_range = any(match[part] for part in ("bound", "high", "open", "plus"))
    return Scale(frozenset(topics), values, *match.span(), is_range, not (unit or step)) if topics else None


def _unit(written: str | None) -> tuple[str, float]:
    units = (unit for pattern, unit in _UNITS.items() if re.fullmatch(pattern, written or "", re.IGNORECASE))
    return next(units, ("", 1))


def _values(written: str, size: float, *, counted: bool) -> Range:
    """`counted` is for steps, which may have lettered parts."""
    written = written.lower().replace(",", "")
    if written in _ORDINALS:
        return Range.exactly(_ORDINALS.index(written) + 1)
    number, part = re.findall(r"([\d.]+|[iv]+)(?:st|nd|rd|th|([a-d]))?", written)[0]
    value = _NUMERALS.index(number) + 1 if number in _NUMERALS else float(number) * size
    if part:
        return Range.exactly(value + _PART * "abcd".index(part))
    return Range(value, value + 0.9) if counted else Range.exactly(value)


def _words_before(text: str, end: int) -> set[str]:
    words = re.findall(r"[a-z]+", text[max(0, end - 60) : end].lower())
    return {stem(word) for word in [word for word in words if word not in FUNCTION_WORDS][-3:]}
