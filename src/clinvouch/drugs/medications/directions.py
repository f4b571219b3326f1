"""The directions beside a drug's name: "500 mg, 2 tabs PO q6h PRN for pain"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from clinvouch.drugs.medications.wordings import pattern
from clinvouch.drugs.parsing.regimens import Regimen, Stage
from clinvouch.terminology.drug_names import name_words, release_in, routes_in
from clinvouch.text.numbers import NUMBER, Range, to_number
from clinvouch.text.quantities import Quantity, find_quantities
from clinvouch.text.schedules import DAY, WEEK, Schedule, find_schedules

_STRENGTHS = re.compile(
    r"(?<![\d./-])\d[\d.]*(?: ?mc?g)?(?: ?[/-] ?\d[\d.]*(?: ?mc?g)?)+(?! ?(?:ml|tab|cap|puff|\d))", re.I
)
_CONCENTRATION = re.compile(r"([\d.,]+) ?(mg|mcg|g) ?(?:/|per) ?([\d.]*) ?ml\b", re.IGNORECASE)
_COUNT_BEFORE = re.compile(rf"({NUMBER}) ?(?:[x\N{{MULTIPLICATION SIGN}}] ?| )$", re.IGNORECASE)
_TAKE_A_COUNT = re.compile(
    rf"\btake ({NUMBER})(?= (?:po|by mouth|orally|every|q|once|twice|daily|at|[bt]id))", re.I
)
_CEILING = re.compile(r"\b(?:max(?:imum)?|not to exceed|do not exceed|no more than|nte)\b", re.IGNORECASE)
_LATER = re.compile(r"\b(?:then|followed by|taper\w*)\b", re.IGNORECASE)
_FORMER = re.compile(r"\b(?:from|was|previously|formerly) $", re.IGNORECASE)
_USE = re.compile(
    r"\b(?:for|prn(?: for)?|indication:?) (?!\d|a (?:week|month)|(?:one|two|three|five|seven|ten) )"
    r"([A-Za-z][\w' /-]*?)(?= *(?:[,;.()|]|$|\d+ ?m|x ?\d|\b(?:and|with|since|for|but|prn|as needed)\b))",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Directions:
    regimens: tuple[Regimen, ...] = ()
    """Several are the doses of one day, unless they are `in_turn`."""
    in_turn: bool = False
    """Whether the regimens follow one another, as in a taper, or fall on different days."""
    strengths: tuple[float, ...] = ()
    """Of a combination, in mg and as written: "20/25". Its regimens then count tablets."""
    schedule: Schedule | None = None
    ceiling: float | None = None
    """The order's own most for a day, in mg."""
    as_needed: bool = False
    times: frozenset[str] = frozenset()
    """The times of day and days of the week that are named."""
    route: str = ""
    release: str = ""
    use: str = ""

    @property
    def regimen(self) -> Regimen | None:
        """One that stands for all: the sum of a day's doses, or the largest of those taken in turn."""
        if len(self.regimens) < 2:
            return self.regimens[0] if self.regimens else None
        if self.in_turn:
            return max(self.regimens, key=lambda each: (each.daily or each.amount.range).high)
        return add_up(self.regimens) or self.regimens[0]

    def __str__(self) -> str:
        doses = [_describe(regimen, self.strengths) for regimen in self.regimens]
        dose = (", then " if self.in_turn else " and ").join(doses) or _how_often(self.schedule)
        return f"{dose} as needed".strip() if self.as_needed else dose


def add_up(regimens: Sequence[Regimen]) -> Regimen | None:
    """The amount in a day, if each is taken daily and all have one unit."""
    days = [regimen.daily for regimen in regimens if regimen.daily]
    if len(days) < len(regimens) or len({regimen.amount.unit for regimen in regimens}) != 1:
        return None
    total = Range(sum(day.low for day in days), sum(day.high for day in days))
    return Regimen(
        replace(regimens[0].amount, range=total), Stage.UNSAID, Schedule(Range.exactly(DAY), 0, 0, total=True)
    )


def read_directions(text: str, *, ingredients: int = 1) -> Directions:
    """`text` is an entry of the list, with the drug's name blanked out."""
    limit = _CEILING.search(text)
    body, rest = (text[: limit.start()], text[limit.end() :]) if limit else (text, "")
    strengths = _STRENGTHS.search(body) if ingredients > 1 else None
    if strengths:
        body = body[: strengths.start()] + " " * len(strengths[0]) + body[strengths.end() :]
    regimens = _regimens(body, is_counted=bool(strengths))
    words, use = name_words(body), _USE.search(text)
    days = {day.lower() for day in pattern("weekday").findall(body)}
    return Directions(
        regimens=regimens,
        in_turn=bool(_LATER.search(body) or days),
        strengths=tuple(map(float, re.findall(r"\d+(?:\.\d+)?", strengths[0]))) if strengths else (),
        schedule=_schedule(body),
        ceiling=next((q.range.high for q in find_quantities(rest) if q.unit == "mg"), None),
        as_needed=bool(pattern("as needed").search(text)),
        times=frozenset(days | _times_of_day(body)),
        route="".join(routes_in(word for word in words if word not in ("eye", "eyes") or "drop" in body)[:1]),
        release=release_in(word for word in words if word not in ("dr", "la", "cr", "controlled")),
        use=use[1].strip()
        if use and not (find_schedules(use[1]) or pattern("direction").match(use[1]))
        else "",
    )


def has_directions(text: str) -> bool:
    schedules = [each for each in find_schedules(text) if not each.total]
    return bool(schedules or any(q.is_dose or q.unit == "items" for q in find_quantities(text)))


def _regimens(text: str, *, is_counted: bool) -> tuple[Regimen, ...]:
    quantities = [q for q in find_quantities(text) if not _FORMER.search(text, 0, q.start)]
    if liquid := _liquid_dose(text, quantities):
        return (Regimen(liquid, Stage.UNSAID, _schedule(text)),)
    doses = [q for q in quantities if q.is_dose and not _is_bracketed(text, q)] or [
        q for q in quantities if q.is_dose
    ]
    counts = [q for q in quantities if q.unit == "items" and not _is_bracketed(text, q)]
    if not counts and (taken := _TAKE_A_COUNT.search(text)):
        counts = [Quantity(Range.exactly(to_number(taken[1])), "items", *taken.span(1))]
    if doses and counts and (len(doses) == 1 or counts[0].start < doses[1].start):
        # "500 mg tablet: take 2 tablets in the morning and 1 tablet at night".
        strength = doses[0].range.high
        doses = [replace(doses[0], range=q.range.scaled(strength), start=q.start, end=q.end) for q in counts]
    elif len(doses) == 1 and (count := _COUNT_BEFORE.search(text, 0, doses[0].start)):
        doses = [replace(doses[0], range=doses[0].range.scaled(to_number(count[1])))]
    amounts = doses or counts or ([Quantity(Range.exactly(1), "items", 0, 0)] if is_counted else [])
    ends = [amount.start for amount in amounts[1:]] + [len(text)]
    found = [
        Regimen(a, Stage.UNSAID, _schedule(text[a.end : end])) for a, end in zip(amounts, ends, strict=False)
    ]
    # Of "500 mg tablet, 1,000 mg twice daily", the first is a strength.
    scheduled = [regimen for regimen in found if regimen.schedule]
    return tuple(scheduled or [replace(regimen, schedule=_schedule(text)) for regimen in found[:1]])


def _is_bracketed(text: str, quantity: Quantity) -> bool:
    """What stands in brackets says again, in other units, what stands outside."""
    return text.count("(", 0, quantity.start) > text.count(")", 0, quantity.start)


def _liquid_dose(text: str, quantities: Sequence[Quantity]) -> Quantity | None:
    if (strength := _CONCENTRATION.search(text)) is None:
        return None
    later = [q for q in quantities if not strength.start() <= q.start < strength.end()]
    if stated := next((q for q in later if q.is_dose), None):
        return stated
    volume = next((q for q in later if q.unit == "mL"), None)
    scale = {"mg": 1, "mcg": 1e-3, "g": 1e3}[strength[2].lower()]
    try:
        per_millilitre = float(strength[1].replace(",", "")) * scale / float(strength[3] or 1)
    except (ValueError, ZeroDivisionError):
        return None
    return (
        Quantity(volume.range.scaled(per_millilitre), "mg", volume.start, volume.end, scale)
        if volume
        else None
    )


def _schedule(text: str) -> Schedule | None:
    """In an order, a bare "daily" is once a day."""
    found = find_schedules(text)
    times, days = _times_of_day(text), pattern("weekday").findall(text)
    definite = [each for each in found if not each.total]
    if days and not any(each.hours.low >= WEEK for each in definite):
        count = sum(3 if day.lower() in ("mwf", "m/w/f") else 1 for day in days)
        return _every(WEEK / count)
    if len(times) > 1 and all(each.hours.low == DAY for each in found):
        return _every(DAY / len(times))
    if definite:
        return replace(definite[0], divided=definite[0].divided or (found[0].total and "divided" in text))
    if not found and pattern("with meals").search(text):
        return _every(DAY / (3 + bool(times)))
    return _every(DAY) if found or times else None


def _times_of_day(text: str) -> set[str]:
    parts = {"morning": "am a.m qam morning mornings breakfast mane", "noon": "noon midday lunch afternoon"}
    written = (word.lower() for word in pattern("time of day").findall(text))
    return {
        next((part for part, words in parts.items() if word in words.split()), "night") for word in written
    }


def _every(hours: float) -> Schedule:
    return Schedule(Range.exactly(hours), 0, 0)


def _how_often(schedule: Schedule | None) -> str:
    if schedule is None:
        return ""
    if schedule.hours.low > DAY and schedule.hours.low % DAY and schedule.hours.low < WEEK:
        return f"{WEEK / schedule.hours.low:.0f} times a week"
    return f"a day, divided: {schedule}" if schedule.divided else str(schedule)


def _describe(regimen: Regimen, strengths: Sequence[float]) -> str:
    amount = str(regimen.amount)
    if regimen.amount.unit == "items":
        strength = "/".join(f"{each:g}" for each in strengths)
        count = str(regimen.amount.range)
        amount = (strength if count == "1" else f"{count} x {strength}") if strength else count
    return f"{amount} {_how_often(regimen.schedule)}".strip()
