"""How often something is done: "twice daily", "q6-8h", "every other week", "in 3 divided doses"."""

import re
from dataclasses import dataclass

from clinvouch.text.numbers import NUMBER, Range, to_number

DAY, WEEK, MONTH, YEAR = 24.0, 168.0, 730.5, 8766.0
"""In hours."""

_PERIODS = {"mi": 1 / 60, "h": 1.0, "d": DAY, "w": WEEK, "mo": MONTH, "y": YEAR, "a": YEAR}
_LATIN = {
    **dict.fromkeys(("qd", "qday", "qdaily", "qam", "qpm", "qhs", "nightly"), DAY),
    **{"bid": DAY / 2, "bd": DAY / 2, "tid": DAY / 3, "tds": DAY / 3, "qid": DAY / 4, "qds": DAY / 4},
    **{"qod": 2 * DAY, "qw": WEEK, "qwk": WEEK, "qweek": WEEK, "qmonth": MONTH, "tiw": WEEK / 3},
}
_PARTS_OF_A_DAY = ("morning", "night", "evening")
_COUNT = rf"(?:once|twice|thrice|{NUMBER})"
_TO = r"(?: to | or | ?[-\u2013] ?)"
_SCHEDULE = re.compile(
    rf"(?:(?P<fewest>{_COUNT})(?: times?)?{_TO})?(?P<count>\b(?:once|twice|thrice)|{NUMBER}(?= ?(?:times?"
    rf"|x)\b))"
    r"(?: ?(?:times?|x))?[- /](?:a[- ]|per |each |every (?![0-9]|other))?"
    r"(?P<period>da(?:il)?y|week|month|year|night)(?:ly)?\b"
    rf"|\b(?:once )?(?:every|each(?= (?:morning|night|evening|week|month))) (?:(?P<gap>other|second|{NUMBER})"
    rf"(?:{_TO}(?P<longest>{NUMBER}))? )?(?P<unit>minute|hour|hr|day|week|month|year|morning|night"
    rf"|evening)s?\b"
    r"|\b(?:with)?in an? (?!24)(?P<span>[0-9]+)[- ](?P<span_unit>hour|day) period"
    r"|\bq ?(?P<q_gap>[0-9]+)(?:-(?P<q_longest>[0-9]+))? ?(?P<q_unit>h|d|w|mo)(?:rs?|ours?|ays?|ks?|eeks?"
    r"|nths?)?\b"
    rf"|(?:divided in(?:to)? (?=\S+ (?:\S+ \S+ )?doses))?"
    rf"(?:(?P<fewest_parts>{NUMBER}){_TO})?(?P<parts>{NUMBER})"
    r" (?:\w+ly )?(?:divided doses|(?<=[a-z0-9] )doses(?= (?:a|per|each) day))"
    r"|\b(?P<several>divided dos(?:es|age))"
    rf"|\b(?P<latin>{'|'.join(_LATIN)}|[btq]\.i\.d|q\.d)\b"
    r"|(?P<total>/ ?d(?:ay)?\b|/ ?24 ?h\w*|\b(?:per|in(?: an?| any)?) 24[- ]hours?(?: period)?|\bdaily\b"
    r"|\b24-hour(?= dos)"
    r"|\b(?:per|each|in one|(?<!for )(?<!within )(?<!about )(?<!after )"
    r"(?<!least )(?<!than )(?<!wait )a) day\b|\bper night\b)"
    r"|(?:\b|/)(?P<adverb>hourly|weekly|monthly|yearly|annually|(?<=/)week|(?<=per )week)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Schedule:
    hours: Range
    """From one time to the next."""
    start: int
    end: int
    total: bool = False
    """A bare "daily" or "a day": the amount before it is a day's, in however many doses."""
    divided: bool = False
    """The amount before it is shared among the doses."""

    @property
    def times_a_day(self) -> Range:
        return Range(DAY / self.hours.high, DAY / self.hours.low)

    def __str__(self) -> str:
        if self.total:
            return "a day"
        if self.hours.high > DAY:
            period, name = (WEEK, "week") if self.hours.low % WEEK == 0 else (DAY, "day")
            period, name = (MONTH, "month") if self.hours.low % MONTH == 0 else (period, name)
            gap = self.hours.scaled(1 / period)
            return f"once a {name}" if str(gap) == "1" else f"every {gap} {name}s"
        times = str(self.times_a_day)
        return {"1": "once a day", "2": "twice a day"}.get(times, f"{times} times a day")


def find_schedules(text: str) -> list[Schedule]:
    """Each schedule, in order.

    >>> [str(schedule) for schedule in find_schedules("10 mg q8h, then 20 mg every other day")]
    ['3 times a day', 'every 2 days']
    """
    found = ((match, _hours(match)) for match in _SCHEDULE.finditer(text))
    return [
        Schedule(Range(min(hours), max(hours)), *match.span(), bool(match["total"]), "divided" in match[0])
        for match, hours in found
        if min(hours) > 0
    ]


def _hours(match: re.Match[str]) -> list[float]:
    def numbers(*groups: str) -> list[float]:
        written = (match[group].lower() for group in groups if match[group])
        return [2.0 if word in ("other", "second") else to_number(word) for word in written]

    if match["several"]:
        return [DAY / 6, DAY / 2]
    if match["latin"]:
        return [_LATIN.get(match["latin"].casefold().replace(".", ""), 0)]
    if counts := numbers("fewest", "count", "fewest_parts", "parts"):
        return [_period(match["period"] or "day") / count if count else 0 for count in counts]
    gaps = numbers("gap", "longest", "q_gap", "q_longest", "span") or [1.0]
    return [
        gap * _period(match["unit"] or match["q_unit"] or match["span_unit"] or match["adverb"] or "day")
        for gap in gaps
    ]


def _period(name: str) -> float:
    name = name.lower()
    return DAY if name in _PARTS_OF_A_DAY else _PERIODS.get(name[:2]) or _PERIODS.get(name[0], 0)
