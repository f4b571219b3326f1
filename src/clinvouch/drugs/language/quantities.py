"""Amounts, times and schedules, in units that can be compared.

General unit libraries misread labels (`mcg`, `K/uL`, "mg/m 2") and know nothing of schedules or thresholds.
"""

import math
import re
from dataclasses import dataclass, replace

HOURS_A_DAY, WEEK, MONTH, YEAR = 24.0, 168.0, 730.5, 8766.0
_UNDER_TWENTY = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen"
    "|seventeen|eighteen|nineteen"
)
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_NUMBER_WORDS = {word: float(value) for value, word in enumerate(_UNDER_TWENTY.split("|"))} | {
    word: 10.0 * tens for tens, word in enumerate(_TENS.split("|"), 2)
}
_ORDINALS = {"first": 1.0, "second": 2.0, "third": 3.0, "fourth": 4.0, "fifth": 5.0, "sixth": 6.0}
_TIMES = {
    "second": 1 / 3600,
    "minute": 1 / 60,
    "hour": 1.0,
    "day": HOURS_A_DAY,
    "week": WEEK,
    "month": MONTH,
    "year": YEAR,
}
_UNITS: list[tuple[str, str, float]] = [
    (r"ml ?(?:/|per) ?min(?:ute)?(?: ?/ ?1\.73 ?m ?[2²]?)?", "clearance", 1),
    (r"mcg|[µμu]g|micrograms?", "mass", 1e-3),
    (r"mgs?(?: PE)?|milligrams?", "mass", 1),
    (r"ng|nanograms?", "mass", 1e-6),
    (r"kgs?|kilo(?:gram)?s?", "weight", 1),
    (r"lbs?|pounds?", "weight", 0.4536),
    (r"g|gm|grams?", "mass", 1e3),
    (r"mls?|cc|milliliters?", "volume", 1),
    (r"l|liters?", "volume", 1e3),
    (r"iu|(?:international )?units?", "units", 1),
    (r"meq", "meq", 1),
    (r"mmol", "mmol", 1),
    (r"%|percent", "percent", 1),
    (r"(?:°|º|degrees?) ?c(?:elsius)?", "celsius", 1),
    (r"(?:°|º|degrees?) ?f(?:ahrenheit)?", "fahrenheit", 1),
    (r"fold|times(?! (?:daily|weekly|a |per |each ))|[x\N{MULTIPLICATION SIGN}](?! ?\d)", "fold", 1),
    (r"(?:years?|yrs?)[- ](?:old|of age)|y/?o|birthday", "time", YEAR),
    (r"sec(?:ond)?s?", "time", _TIMES["second"]),
    (r"min(?:ute)?s?", "time", _TIMES["minute"]),
    (r"h|hrs?|hours?", "time", _TIMES["hour"]),
    (r"d|days?", "time", HOURS_A_DAY),
    (r"wks?|weeks?", "time", WEEK),
    (r"mos?|months?", "time", MONTH),
    (r"yrs?|years?", "time", YEAR),
    (r"trimesters?", "trimester", 1),
]
_UNIT = "|".join(f"(?P<u{index}>{pattern})" for index, (pattern, _, _) in enumerate(_UNITS))
_NUMBER = (
    r"(?<![\w.*])(?:\d{1,3}(?:,\d{3})+(?!\d)|(?<![a-z]-)(?:\d*\.\d+|\d+))"
    rf"|\b(?:(?:{_TENS})(?:-(?:{_UNDER_TWENTY}))?|{_UNDER_TWENTY})\b"
)
_QUANTITY = re.compile(
    rf"(?:(?P<number>{_NUMBER})(?:st|nd|rd|th)?"
    rf"|\b(?P<ordinal>{'|'.join(_ORDINALS)})(?= (?:trimester|birthday|(?:or|and) \w+ trimester))"
    r"|(?:(?<=within )|(?<=for )|(?<=after )|(?<=about )|(?<=least )|(?<=than )|(?<=to )"
    r"|(?<=wait ))an?(?= (?:hour|day|week|month|year)\b)"
    r"|(?<=the )(?:first|last|final)(?= (?:day|week|month|year)\b))"
    rf"(?:(?: or more| consecutive| full)?[ -]?(?:{_UNIT})(?![a-z])"
    r"(?P<per>(?: ?(?:/|per ) ?(?:kg|kilogram|m ?[2²]|square meter|[dm]?l|min(?:ute)?"
    r"|h(?:ou)?r?)(?![a-z]))*))?",
    re.IGNORECASE,
)
_FEW = r"\b(?:one|two|three|four|five|six|\d)"
_SCHEDULE = re.compile(
    rf"(?:(?P<fewest>once|twice|{_FEW}) (?:or|to) )?(?P<count>once|twice|(?:{_FEW}) times)[- ](?:a |per "
    r"|each |every (?!\d|other))?(?P<period>da(?:il)?y|week|month|year)(?:ly)?\b"
    rf"|every (?:(?P<gap>other|{_NUMBER})(?:(?: to | or |-)(?P<longest>{_NUMBER}))? )?(?P<unit>minute|hour"
    r"|day|week|month|year|morning|night|evening)s?\b"
    rf"|(?:divided in(?:to)? )?(?:(?P<fewest_parts>{_FEW}) (?:or"
    rf"|to) )?(?P<parts>{_FEW}) (?:\w+ly )?(?:divided doses|(?<=divided in two )doses)"
    r"|(?P<total>/ ?d(?:ay)?\b|/ ?24 ?h\w*"
    r"|\b(?:per|each|(?<!for )(?<!within )(?<!about )(?<!after )a) day\b|\bdaily\b)"
    r"|\b(?P<adverb>hourly|weekly|monthly|yearly|annual(?:ly)?|(?<=/)week|(?<=per )week)\b",
    re.IGNORECASE,
)
_BELOW = (
    r"<|≤|not? (?:more|longer|higher|greater|later) than"
    r"|(?:less|fewer|younger|lower|lighter|shorter) than|under|below|up to|at most"
)
_ABOVE = (
    r">|≥|not? (?:less|fewer|sooner|earlier) than|(?:more|greater|older|higher|heavier|longer) than|over"
    r"|above|at least|exceed(?:s|ing)?|beyond|past"
)
_BEFORE = re.compile(
    rf"(?:(?P<below>{_BELOW})|{_ABOVE})(?: or equal to|=| the age of| age)? ?$", re.IGNORECASE
)
_AFTER = re.compile(
    r"\+| (?:of age )?(?:or|and) (?:(?P<below>less|younger|lower|under|below|fewer)|more|older|higher"
    r"|greater|over|above|up|longer)\b(?! than)",
    re.IGNORECASE,
)
_RANGE = re.compile(r" ?(?:to|-|\N{EN DASH}|or|and|through|,) ?(?:less than |< ?)?", re.IGNORECASE)
_AGE = re.compile(r"\b(?:ages?|aged|age of|turned|turns?|older than|younger than) $", re.IGNORECASE)
_NOT_A_QUANTITY = re.compile(r"(?:table|figure|section|study|trial|m|mm|p|cyp) $", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Quantity:
    value: float
    """In milligrams, hours, millilitres or kilograms. For a schedule, the hours between doses."""
    dimension: str
    """Empty for a bare number."""
    start: int
    end: int
    side: int = 0
    """-1 after "less than", +1 after "more than"."""
    ranged: int = 0
    """-1 at the low end of a range, +1 at the high end."""
    every: float | None = None
    """For a dose, the hours of the schedule that follows it."""
    loose: bool = False
    """A plain "daily" or "a day", which may be a total; or a time in months, whose length varies."""

    @property
    def is_dose(self) -> bool:
        return self.dimension in ("mass", "mass/kg", "mass/m2", "units", "units/kg", "meq")

    @property
    def is_plain_daily(self) -> bool:
        return self.dimension == "schedule" and self.loose and self.value == HOURS_A_DAY

    @property
    def daily(self) -> float | None:
        """The dose in a day, if it is taken at least daily."""
        return self.value * HOURS_A_DAY / self.every if self.every and self.every <= HOURS_A_DAY else None

    def equals(self, other: "Quantity") -> bool:
        """Whether the amounts are the same, whatever their schedules. A bare number takes any unit."""
        if self.dimension != other.dimension:
            scales = (1, YEAR, WEEK, HOURS_A_DAY)
            bare, united = (self, other) if not self.dimension else (other, self)
            usable = scales if united.dimension == "time" else scales[:1]
            return not bare.dimension and any(math.isclose(bare.value * s, united.value) for s in usable)
        # Twelve weeks pass for three months, but eleven months do not pass for a year.
        calendar = self.dimension in ("time", "schedule") and self.loose != other.loose
        return math.isclose(self.value, other.value, rel_tol=0.081 if calendar else 1e-6)


def find_quantities(text: str) -> list[Quantity]:
    """The quantities of a `plain` text, in order."""
    schedules = [schedule for match in _SCHEDULE.finditer(text) for schedule in _schedules(match)]
    amounts: list[Quantity] = []
    # From the right, so that "10 to 20 mg" can hand its unit back.
    for match in reversed(list(_QUANTITY.finditer(text))):
        if not any(s.start <= match.start() < s.end for s in schedules) and (amount := _amount(match, text)):
            if amounts and (link := _RANGE.fullmatch(text, amount.end, amounts[-1].start)):
                amount, amounts[-1] = _linked(amount, amounts[-1], link[0], text)
            amounts.append(amount)
    amounts.reverse()
    scheduled = [
        replace(a, every=_schedule_of(a, amounts, schedules, text)) if a.is_dose else a for a in amounts
    ]
    return sorted([*scheduled, *schedules], key=lambda quantity: quantity.start)


def _number(text: str) -> float:
    if text[0].isalpha():
        return sum(_NUMBER_WORDS[word] for word in text.lower().split("-"))
    return float(text.replace(",", ""))


def _amount(match: re.Match[str], text: str) -> Quantity | None:
    before = text[max(0, match.start() - 32) : match.start()]
    unit = next((unit for index, unit in enumerate(_UNITS) if match[f"u{index}"]), None)
    dimension, scale = unit[1:] if unit else ("time", YEAR) if _AGE.search(before) else ("", 1)
    if not unit and (
        re.search(r"\d(?:st|nd|rd|th)", match[0])
        or _NOT_A_QUANTITY.search(before)
        or (match[0].lower() == "one" and not _RANGE.match(text, match.end()))
    ):
        return None
    value = _number(match["number"]) if match["number"] else _ORDINALS.get(match[0].split()[0].lower(), 1.0)
    for per in re.findall(r"(?:/|per ) ?([a-z]+)", (match["per"] or "").lower()):
        name = {"kilogram": "kg", "m": "m2", "square": "m2", "minute": "min", "hr": "h", "hour": "h"}.get(
            per, per
        )
        dimension += "/ml" if name in ("l", "dl") else f"/{name}"
        scale /= {"l": 1000, "dl": 100}.get(name, 1)
    comparison = _BEFORE.search(before) or _AFTER.match(text, match.end())
    side = 0 if comparison is None else -1 if comparison["below"] else 1
    in_months = dimension == "time" and scale >= MONTH
    return Quantity(value * scale, dimension, match.start(), match.end(), side, loose=in_months)


def _linked(low: Quantity, high: Quantity, link: str, text: str) -> tuple[Quantity, Quantity]:
    """Two neighbours in a range or list; the first takes the second's unit if it has none."""
    written = re.match(_NUMBER, text[high.start : high.end], re.IGNORECASE)
    if not low.dimension and (not written or _number(written[0])):
        scale = high.value / _number(written[0]) if written else 1
        low = replace(low, value=low.value * scale, dimension=high.dimension, loose=high.loose)
    elif not high.dimension and low.dimension == "time" and _AGE.search(text[: low.start]):
        high = replace(high, value=high.value * YEAR, dimension="time", loose=True)
    listed = link.strip() in ("or", ",") or (
        link.strip() == "and" and not text[: low.start].endswith("between ")
    )
    if listed or low.dimension != high.dimension or low.value >= high.value:
        return low, high
    return replace(low, ranged=-1, side=0), replace(high, ranged=1, side=0)


def _schedules(match: re.Match[str]) -> list[Quantity]:
    if match["count"] or match["parts"]:
        counts = (match[name] for name in ("fewest", "count", "fewest_parts", "parts") if match[name])
        words = [count.lower().split()[0] for count in counts]
        unit, gaps = (
            match["period"] or "day",
            [1 / ({"once": 1, "twice": 2}.get(word) or _number(word) or 1) for word in words],
        )
    elif match["unit"]:
        written = [gap for gap in (match["gap"], match["longest"]) if gap]
        unit, gaps = match["unit"], [2 if gap.lower() == "other" else _number(gap) for gap in written] or [1]
    else:
        unit, gaps = (match["adverb"] or "day").lower().replace("annual", "year").removesuffix("ly"), [1]
    hours = _TIMES.get(unit.lower(), HOURS_A_DAY)
    loose = bool(match["total"]) or hours >= MONTH
    return [Quantity(gap * hours, "schedule", *match.span(), loose=loose) for gap in gaps]


def _schedule_of(
    dose: Quantity, amounts: list[Quantity], schedules: list[Quantity], text: str
) -> float | None:
    """The schedule that comes next, unless a new clause or another dose comes first."""
    schedule = next((s for s in schedules if s.start >= dose.end), None)
    if schedule is None:
        return None
    end = dose.end
    for other in amounts:
        if other.is_dose and end <= other.start < schedule.start:
            if not re.fullmatch(rf"{_RANGE.pattern}| ?\(", text[end : other.start]):
                return None
            end = other.end
    between = text[end : schedule.start]
    if "divided" in text[end : schedule.end]:
        return HOURS_A_DAY
    return (
        None
        if len(between) > 48 or re.search(r"[;.] |\b(?:then|and|followed|increas)", between)
        else schedule.value
    )
