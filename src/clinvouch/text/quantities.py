"""Amounts, times and thresholds, in units that can be compared.

General unit libraries misread clinical text (`mcg`, "mg/m 2") and know nothing of "at least" or "or older".
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from clinvouch.text.numbers import NUMBER, Range, to_number
from clinvouch.text.schedules import DAY, MONTH, WEEK, YEAR, Schedule, find_schedules


class _Unit(NamedTuple):
    pattern: str
    unit: str
    scale: float = 1


_POUND = 0.4536
_UNITS = [
    _Unit(r"ml ?(?:/|per) ?min(?:ute)?(?: ?(?:/|per) ?1\.73 ?m ?[2²]?)?", "mL/min"),
    _Unit(r"mcg|[µμu]g|micrograms?", "mg", 1e-3),
    _Unit(r"mgs?(?: PE)?|milligrams?", "mg"),
    _Unit(r"ng|nanograms?", "mg", 1e-6),
    _Unit(r"kgs?|kilo(?:gram)?s?", "kg"),
    _Unit(r"lbs?|pounds?", "kg", _POUND),
    _Unit(r"g|gm|grams?", "mg", 1e3),
    _Unit(r"mls?|cc|millilit(?:er|re)s?", "mL"),
    _Unit(r"l|lit(?:er|re)s?", "mL", 1e3),
    _Unit(r"iu|(?:international )?units?", "units"),
    _Unit(r"meq", "mEq"),
    _Unit(r"mmol", "mmol"),
    _Unit(r"%|percent", "%"),
    _Unit(r"(?:°|º|degrees?) ?c(?:elsius)?", "°C"),
    _Unit(r"(?:°|º|degrees?) ?f(?:ahrenheit)?", "°F"),
    _Unit(r"fold|times|[x\N{MULTIPLICATION SIGN}](?! ?[0-9])", "times"),
    _Unit(r"tab(?:let)?s?|cap(?:sule)?s?|pills?|puffs?|inhalations?|sprays?|drops?|patch(?:es)?", "items"),
    _Unit(r"y/?o[mf]?|y\.o\.?|birthday|years?|yrs?", "hours", YEAR),
    _Unit(r"sec(?:ond)?s?", "hours", 1 / 3600),
    _Unit(r"min(?:ute)?s?", "hours", 1 / 60),
    _Unit(r"h|hrs?|hours?", "hours"),
    _Unit(r"d|days?", "hours", DAY),
    _Unit(r"wks?|weeks?", "hours", WEEK),
    _Unit(r"mos?|months?", "hours", MONTH),
]
_PER = {"kg": "kg", "kilogram": "kg", "m": "m2", "square": "m2", "min": "min", "minute": "min"}
_ANY_UNIT = "|".join(f"(?P<u{index}>{unit.pattern})" for index, unit in enumerate(_UNITS))
_QUANTITY = re.compile(
    rf"(?:(?P<number>{NUMBER})(?P<ordinal>st|nd|rd|th)?"
    r"|\b(?P<half>half(?: an?)?|a half)(?=[ -](?:hour|day|year|tablet|pill))"
    r"|\b(?:an?|(?<=the )(?:first|last|final))(?= (?:full )?(?:hour|day|week|month|year)\b))"
    rf"(?:(?P<inner> or (?:more|less|fewer))?(?: consecutive| full| whole)?[ -]?(?:{_ANY_UNIT})(?![a-z0-9])"
    r"(?P<per>(?: ?(?:/|per ) ?(?:kg|kilogram|lb|m ?[2²]|square meter|[dm]?l|min(?:ute)?"
    r"|h(?:ou)?r?)(?![a-z]))*))?",
    re.IGNORECASE,
)
_BOUND = re.compile(
    r"(?:(?P<at_most>≤|<=|not? (?:more|longer|higher|greater|later) than|up to|at most|within"
    r"|(?:less than or equal to|equal to or less than|at or below))"
    r"|(?P<at_least>≥|>=|not? (?:less|fewer|sooner|earlier) than|at least|minimum of|as young as|(?:from"
    r"|starting at)(?= age| the age)"
    r"|(?:greater than or equal to|equal to or greater than|at or above))"
    r"|(?P<below><|(?:less|fewer|younger|lower|lighter|shorter) than|\bunder|below)"
    r"|(?P<above>>|(?:more|greater|older|higher|heavier|longer) than|\bover|above|exceed(?:s|ing)?|beyond))"
    r"(?: the age of| age| about)? ?$",
    re.IGNORECASE,
)
_OPEN_END = re.compile(
    r"\+|(?:[ -]olds?| of age)?,? (?:or|and) (?:(?P<down>less|younger|lower|under|below|fewer)"
    r"|more|older|higher|greater|over|above|up|longer)\b(?! than| to| [0-9])| (?:up|on)wards?",
    re.IGNORECASE,
)
_LINK = re.compile(
    r"(?: of age| old)? ?(?P<word>(?:up )?to|[-\u2013]|through|,? ?or|,? ?and|,) ?(?P<short>less than "
    r"|under |< ?)?",
    re.IGNORECASE,
)
_NUMBERED_THING = re.compile(
    r"(?:\b(?:table|figure|section|study|trial|m|mm|p|cyp|type|class|stage|grade|phase) |[a-z]-)$",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Quantity:
    """One amount ("5 mg"), range ("10 to 20 mg") or bound ("at least 2 hours")."""

    range: Range
    unit: str
    """mg, mg/kg, mg/m2, units, mEq, mL, mL/min, kg, hours, items, %, times or °C. A bare number has none."""
    start: int
    end: int
    scale: float = 1
    """The unit as written, in `unit`: 24 for days."""

    @property
    def is_dose(self) -> bool:
        return self.unit in ("mg", "mg/kg", "mg/m2", "units", "units/kg", "mEq")

    def tolerance(self, other: "Quantity") -> float:
        """Twelve weeks pass for three months, and 110 lb for 50 kg. Eleven months do not pass for a year."""
        if self.unit == "hours" and (self.scale >= MONTH) != (other.scale >= MONTH):
            return 0.081
        return 0.01 if self.unit == "kg" and self.scale != other.scale else 1e-6

    def __str__(self) -> str:
        names = {YEAR: "years", MONTH: "months", WEEK: "weeks", DAY: "days", 1 / 60: "minutes"}
        if self.unit == "hours" and self.scale in names:
            return f"{self.range.scaled(1 / self.scale)} {names[self.scale]}"
        if self.unit.startswith("mg") and self.scale == 1e-3:
            return f"{self.range.scaled(1e3)} mcg{self.unit[2:]}"
        return f"{self.range} {self.unit}".strip()


def find_quantities(text: str, schedules: Sequence[Schedule] | None = None) -> list[Quantity]:
    """The quantities of `text`, in order. The numbers of a schedule are not among them.

    >>> [str(quantity) for quantity in find_quantities("0.5 to 1 g twice daily for at least two weeks")]
    ['500 to 1,000 mg', 'at least 2 weeks']
    """
    schedules = find_schedules(text) if schedules is None else schedules
    scheduled = {position for schedule in schedules for position in range(schedule.start, schedule.end)}
    found: list[Quantity] = []
    # From the right, so that "10 to 20 mg" can hand its unit back.
    for match in reversed(list(_QUANTITY.finditer(text))):
        if match.start() not in scheduled and (quantity := _quantity(match, text)):
            link = _LINK.fullmatch(text, quantity.end, found[-1].start) if found else None
            found[-1:] = _linked(quantity, found[-1], link, text) if link else [*found[-1:], quantity]
    return [_bounded(quantity, text) for quantity in reversed(found)]


def _quantity(match: re.Match[str], text: str) -> Quantity | None:
    unit = next((unit for index, unit in enumerate(_UNITS) if match[f"u{index}"]), _Unit("", ""))
    if not unit.unit and (
        match["ordinal"]
        or not match["number"]
        or text[match.end() : match.end() + 1].isalpha()
        or _NUMBERED_THING.search(text, max(0, match.start() - 10), match.start())
        or (match[0][0].isalpha() and text.endswith("the ", 0, match.start()))
        or (match[0].lower() == "one" and not _LINK.match(text, match.end()))
    ):
        return None
    name, scale = unit.unit, unit.scale
    for per in re.findall(r"(?:/|per ) ?([a-z]+)", (match["per"] or "").lower()):
        if per.endswith("l"):
            name, scale = f"{name}/dL", scale * {"l": 0.1, "ml": 100}.get(per, 1)
        elif per == "lb":
            name, scale = f"{name}/kg", scale / _POUND
        else:
            name = f"{name}/{_PER.get(per, 'h')}"
    value = to_number(match["number"]) if match["number"] else 0.5 if match["half"] else 1.0
    amounts = Range.exactly(round(value * scale, 12))
    if match["inner"]:
        amounts = Range(low=amounts.low) if "more" in match["inner"] else Range(high=amounts.high)
    return Quantity(amounts, name, *match.span(), scale)


def _linked(first: Quantity, second: Quantity, link: re.Match[str], text: str) -> list[Quantity]:
    """Two neighbours in a range or a list, the later one first. The earlier takes a unit that it lacks."""
    word = link["word"].lower().strip(", ")
    if not first.unit and (word or first.range.low * second.scale < second.range.low):
        first = replace(first, range=first.range.scaled(second.scale), unit=second.unit, scale=second.scale)
    is_list = word in ("", "or") or (word == "and" and not text.endswith("between ", 0, first.start))
    is_change = first.is_dose and word.endswith("to") and text.endswith("from ", 0, first.start)
    if is_list or is_change or first.unit != second.unit or first.range.low >= second.range.low:
        return [second, first]
    high = Range.below(second.range.high).high if link["short"] else second.range.high
    return [replace(second, range=Range(first.range.low, high), start=first.start)]


def _bounded(quantity: Quantity, text: str) -> Quantity:
    low, high = quantity.range.low, quantity.range.high
    if not math.isfinite(high - low):
        return quantity
    if before := _BOUND.search(text, max(0, quantity.start - 40), quantity.start):
        ranges = {
            "at_most": Range(high=high),
            "at_least": Range(low=low),
            "below": Range.below(high),
            "above": Range.above(low),
        }
        bound = ranges[before.lastgroup or ""]
        # "Over 30 minutes" is how long an infusion takes, and "over 6 to 12 years" starts at 6.
        return replace(quantity, range=bound if low == high else bound & quantity.range, start=before.start())
    if low == high and (after := _OPEN_END.match(text, quantity.end)):
        return replace(quantity, range=Range(high=high) if after["down"] else Range(low=low), end=after.end())
    return quantity
