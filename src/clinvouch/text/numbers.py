"""Numbers in digits or words, and ranges of them."""

import math
import re
from dataclasses import dataclass
from unicodedata import numeric

_SMALL = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen"
    "|seventeen|eighteen|nineteen"
)
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_WORDS = (
    {word: float(value) for value, word in enumerate(_SMALL.split("|"))}
    | {word: 10.0 * tens for tens, word in enumerate(_TENS.split("|"), 2)}
    | {"once": 1.0, "twice": 2.0, "thrice": 3.0}
)
_PARTS = {"half": 2, "third": 3, "thirds": 3, "quarter": 4, "quarters": 4, "fourth": 4}
_UNDER_100 = rf"(?:(?:{_TENS})(?:[- ](?:one|two|three|four|five|six|seven|eight|nine))?|{_SMALL})"

NUMBER = (
    r"(?:(?<![\w.*])(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]?[½¼¾]|[13]/[234](?![0-9/])|[0-9]*\.[0-9]+"
    r"|[0-9]+)"
    rf"|\b(?:(?:one|two|three)[- ](?:{'|'.join(_PARTS)})"
    rf"|(?:{_UNDER_100}|a) (?:hundred|thousand)(?: (?:and )?{_UNDER_100}(?: hundred)?)?"
    rf"|{_UNDER_100}(?: and a half)?)\b)"
)
"""A pattern for any number that `to_number` reads. It needs `re.IGNORECASE`."""

_HAIR = 1e-9


def to_number(written: str) -> float:
    """The value of "2,550", "1½", "1/2", "one-third" or "two hundred fifty"."""
    if written[-1] in "½¼¾":
        return float(written[:-1] or 0) + numeric(written[-1])
    if not written[0].isalpha():
        top, _, bottom = written.replace(",", "").partition("/")
        return float(top) / float(bottom or 1)
    whole, and_a_half, _ = written.casefold().partition(" and a half")
    thousands = value = 0.0
    for word in re.split("[- ]", whole):
        if word == "thousand":
            thousands, value = 1000 * (value or 1), 0.0
        elif word == "hundred":
            value = 100 * (value or 1)
        else:
            value = (value + _WORDS.get(word, 0)) / _PARTS.get(word, 1)
    return thousands + value + (0.5 if and_a_half else 0)


@dataclass(frozen=True, slots=True)
class Range:
    """The numbers from `low` to `high`. An end that is left out, as in "under 30", lies a hair inside."""

    low: float = -math.inf
    high: float = math.inf

    @classmethod
    def exactly(cls, value: float) -> "Range":
        return cls(value, value)

    @classmethod
    def below(cls, value: float) -> "Range":
        return cls(high=value * (1 - _HAIR) - _HAIR)

    @classmethod
    def above(cls, value: float) -> "Range":
        return cls(low=value * (1 + _HAIR) + _HAIR)

    @property
    def is_point(self) -> bool:
        return self.low == self.high

    @property
    def ends(self) -> tuple[float, ...]:
        """The numbers that were written: one for a point or a bound, and else two."""
        return tuple(dict.fromkeys(end for end in (self.low, self.high) if math.isfinite(end)))

    def scaled(self, factor: float) -> "Range":
        return Range(self.low * factor, self.high * factor)

    def overlaps(self, other: "Range") -> bool:
        return self.low <= other.high and other.low <= self.high

    def within(self, other: "Range") -> bool:
        return other.low <= self.low and self.high <= other.high

    def __and__(self, other: "Range") -> "Range":
        return Range(max(self.low, other.low), min(self.high, other.high))

    def same_as(self, other: "Range", tolerance: float = 1e-6) -> bool:
        """Whether the ends are the same numbers, whether or not they are included."""
        pairs = ((self.low, other.low), (self.high, other.high))
        return all(math.isclose(ours, theirs, rel_tol=tolerance) for ours, theirs in pairs)

    def __str__(self) -> str:
        low, high = (f"{round(end, 6):,g}" for end in (self.low, self.high))
        if self.low == -math.inf:
            return f"under {high}" if 0 < round(self.high, 4) - self.high < 1e-5 else f"up to {high}"
        if self.high == math.inf:
            return f"over {low}" if 0 < self.low - round(self.low, 4) < 1e-5 else f"at least {low}"
        return low if low == high else f"{low} to {high}"
