"""The amounts of a drug that a text says to take, each with its stage and its schedule."""

import math
import re
from dataclasses import dataclass, replace
from enum import StrEnum

from clinvouch.drugs.parsing.parsed import ParsedText, positions
from clinvouch.drugs.parsing.words import listed
from clinvouch.text.numbers import Range
from clinvouch.text.quantities import Quantity
from clinvouch.text.schedules import DAY, Schedule


class Stage(StrEnum):
    USUAL = "usual"
    START = "start"
    LOADING = "loading"
    RAISED = "raised"
    """One that is reached later."""
    INCREMENT = "increment"
    MAXIMUM = "maximum"
    UNSAID = "unsaid"


@dataclass(frozen=True, slots=True)
class Regimen:
    amount: Quantity
    """For a maximum, the limit itself."""
    stage: Stage
    schedule: Schedule | None = None
    duration: Quantity | None = None

    @property
    def daily(self) -> Range | None:
        """The amount in a day, if it is taken at least daily."""
        if self.schedule is None or self.schedule.hours.low > DAY:
            return None
        if self.schedule.total or self.schedule.divided:
            return self.amount.range
        times = self.schedule.times_a_day
        return Range(self.amount.range.low * times.low, self.amount.range.high * times.high)

    def __str__(self) -> str:
        divided = "a day, divided:" if self.schedule and self.schedule.divided else ""
        parts = (self.amount, divided, self.schedule, self.duration and f"for {self.duration}")
        return " ".join(str(part) for part in parts if part)


_LINKED = re.compile(r" ?(?:\(|,|/|,? (?:or|and|to)(?: then)?) ?(?:(?:given )?as |up to )?", re.IGNORECASE)
_NEW_CLAUSE = re.compile(r"[;.] (?![^:;]{0,40}:)|\b(?:then|followed|increas|after|if)", re.IGNORECASE)
_A_STRENGTH = re.compile(
    r" (?:\w+ )?(?:tablet|capsule|pill|strength|vial|pen|syringe)s?\b|/[0-9]", re.IGNORECASE
)
_OF_A_FORM = re.compile(r"\b(?:tablet|capsule)s? $", re.IGNORECASE)
_ALREADY_TAKEN = re.compile(
    r"\b(?:(?:patients|those|people|adults|already|been|currently) (?:taking|receiving|on|taken)|from"
    r"|respon(?:d|ding|se) to)"
    r" (?:(?!(?:take|give|start|use|is|should)\b)[a-z]+ ){0,4}$",
    re.IGNORECASE,
)
_SUPPOSED = re.compile(r"(?i)\bif\b[^,;:.]* (?:with|on) (?:[a-z]+ )?$")
_A_DIFFERENCE = re.compile(r"(?:/day| (?:a|per) day)? (?:less|lower|more|higher) than (?![0-9])")
_AFTER_FAILING = re.compile(r"(?i)[^.;]*\brespon(?:d|ding|se) to ")
_OF_THE_DRUG_BEFORE = re.compile(
    r"[ (]*(?:(?:at|is|of|an?|the|daily|oral|maintenance|dos(?:e|age)s?)[ (]+)*", re.IGNORECASE
)
_COUNT_OF = re.compile(
    r"\b(?:([Tt]wo|2)|(three|3)|(four|4)) (?:(?:tablets|capsules|pills) )?(?:of (?:the |my "
    r"|your )?)?(?:[A-Z]\w+ )?$"
)
_LASTS = re.compile(
    r"(?:(?!increas|then)[^.;]){0,48}\b(?:for|during) (?:the first |the |a total of )?", re.IGNORECASE
)
_NAMED_AFTER = re.compile(r" (?:\w+ ){1,2}dose\b| (?:increments?|steps?|maximum|max)\b", re.IGNORECASE)
_QUALIFIES = re.compile(r"(?:(?!until|reach|then|after)[^.;]){0,64}", re.IGNORECASE)
_CHANGED = re.compile(r"(?i)\b(?:doubl|increas|titrat|adjust|escalat)(?:e|ed|ing)? (?:(?:the|dos\w+) )*$")
_A_REMARK = re.compile(r"(?i)(?:may be|doses(?: \w+){0,3}) (?:less|lower) than|nearest \d")
_AND_AT_BEDTIME = re.compile(r" and at bedtime")
_AT_FIRST = re.compile(
    r"(?: (?:once|twice|or|daily|a|per|day))*,? initially\b(?! \d)(?!,? (?:give|take|admin))"
)
_UNDER_A_START = re.compile(r"(?i)(?:initial|starting) dos\w+:? \(?$")
_REACH = 48
"""How many characters may lie between an amount and its schedule."""


def find_regimens(parsed: ParsedText) -> list[Regimen]:
    """The drug's own doses, in order. Another drug's, one already taken and a tablet's strength are none."""
    amounts = [q for q in parsed.quantities if q.is_dose] or [
        q for q in parsed.quantities if q.unit == "items"
    ]
    regimens: list[Regimen] = []
    since, was_a_dose = 0, True
    for at, amount in enumerate(amounts):
        link = _LINKED.fullmatch(parsed.text, since, amount.start) if at else None
        stage = _stage(parsed, since, amount) or (regimens[-1].stage if link and regimens else Stage.UNSAID)
        schedule = _schedule(parsed, since, amounts[at:])
        if stage is not Stage.MAXIMUM and _follows_a_failure(parsed, amounts[at:]):
            stage = Stage.RAISED
        # The maximum that follows another drug's dose is that drug's too.
        is_its_cap = stage is Stage.MAXIMUM and at and _is_anothers(parsed, amounts[at - 1])
        is_apart = not (link or is_its_cap) or any(since <= drug.start < amount.start for drug in parsed.own)
        was_a_dose = (was_a_dose or is_apart) and _is_a_dose(parsed, amounts[at:], schedule)
        if was_a_dose and (
            stage is Stage.MAXIMUM or math.isfinite(amount.range.high) or _is_a_limit(parsed, amount)
        ):
            ends, count = amount.range.ends, _count(parsed, amount)
            taken = replace(amount, range=Range(round(ends[0] * count, 6), round(ends[-1] * count, 6)))
            if link and link[0] == " to " and regimens and since > amounts[at - 1].end:
                # "40 mg/day to 60 mg/day" is one range.
                taken = replace(
                    taken,
                    range=Range(regimens[-1].amount.range.low, taken.range.high),
                    start=regimens.pop().amount.start,
                )
            regimens.append(Regimen(taken, stage, schedule, _duration(parsed, amounts[at:])))
        since = next((s.end for s in parsed.schedules if 0 <= s.start - amount.end < 8), amount.end)
        since = named.end() if (named := _NAMED_AFTER.match(parsed.text, amount.end)) else since
    return regimens


def _follows_a_failure(parsed: ParsedText, amounts: list[Quantity]) -> bool:
    """Whether the first is for those who did not respond to the second."""
    return any(_AFTER_FAILING.fullmatch(parsed.text, amounts[0].end, other.start) for other in amounts[1:2])


def _is_a_limit(parsed: ParsedText, amount: Quantity) -> bool:
    return parsed.text.endswith("not ", 0, amount.start) or parsed.text.endswith(
        "not exceed ", 0, amount.start
    )


def _is_a_dose(parsed: ParsedText, amounts: list[Quantity], schedule: Schedule | None) -> bool:
    amount = last = amounts[0]
    for other in amounts[1:]:
        last = other if _LINKED.fullmatch(parsed.text, last.end, other.start) else last
    is_scheduled = schedule is not None and schedule.start > amount.start
    before = (max(0, amount.start - 48), amount.start)
    is_a_strength = _A_STRENGTH.match(parsed.text, last.end) or _OF_A_FORM.search(parsed.text, *before)
    if amount.unit == "items" or (is_a_strength and _count(parsed, amount) == 1):
        return is_scheduled and not _is_anothers(parsed, amount)
    if _A_REMARK.search(parsed.text, before[0], amount.start + len("lower than")):
        return False
    is_taken = _ALREADY_TAKEN.search(parsed.text, *before) or _SUPPOSED.search(parsed.text, 0, amount.start)
    return not (is_taken or _is_anothers(parsed, amount))


def _duration(parsed: ParsedText, amounts: list[Quantity]) -> Quantity | None:
    limit = amounts[1].start if amounts[1:] else len(parsed.text)
    times = (q for q in parsed.quantities if q.unit == "hours" and amounts[0].end < q.start < limit)
    return next((q for q in times if _LASTS.fullmatch(parsed.text, amounts[0].end, q.start)), None)


def _count(parsed: ParsedText, amount: Quantity) -> float:
    """ "Two 40 mg tablets" and "40 mg, two tablets" are 80 mg."""
    if (before := _COUNT_OF.search(parsed.text, max(0, amount.start - 36), amount.start)) and amount.is_dose:
        return (before.lastindex or 0) + 1
    items = (q for q in parsed.quantities if q.unit == "items" and q.range.is_point)
    after = (q for q in items if parsed.text[amount.end : q.start] in (", ", ", take ", " x ", " "))
    return next((quantity.range.low for quantity in after), 1)


def _is_anothers(parsed: ParsedText, amount: Quantity) -> bool:
    if any(
        _OF_THE_DRUG_BEFORE.fullmatch(parsed.text, drug.end, amount.start)
        for drug in parsed.own
        if drug.end <= amount.start
    ):
        return False
    for mark in parsed.others():
        if mark.start >= amount.end and re.fullmatch(
            r"(?:/day)? (?:of )?", parsed.text[amount.end : mark.start]
        ):
            return True
        is_condition = re.search(r"(?i)\b(?:with|on|taking)\b[^,.;]*$", parsed.text[: mark.start])
        between = parsed.text[mark.end : amount.start]
        # In "the dose with aspirin is 5 mg", the dose is not aspirin's.
        is_beside = is_condition and re.match(r" (?:is|at)\b", between)
        if mark.end <= amount.start and _OF_THE_DRUG_BEFORE.fullmatch(between) and not is_beside:
            return True
    return False


def _stage(parsed: ParsedText, since: int, amount: Quantity) -> Stage | None:
    words = [token.text for token in parsed.tokens if since <= token.start < amount.start]
    # Of the headings, only the nearest says which dose this is.
    since = max(since, parsed.text.rfind(": ", 0, max(0, parsed.text.rfind(": ", 0, amount.start))))
    marked = positions(parsed.marks)
    before = [t.stem for t in parsed.all_terms if since <= t.start < amount.start and t.start not in marked]
    named = _NAMED_AFTER.match(parsed.text, amount.end)
    after = [term.stem for term in parsed.all_terms if named and amount.end < term.start < named.end()]
    stages = [stage for term in [*before, *after] for stage in Stage if term in listed(f"stage {stage}")]
    bounded = not amount.range.is_point and len(amount.range.ends) == 1
    following = parsed.text[amount.end : amount.end + 32].lower()
    if _A_DIFFERENCE.match(following):
        return Stage.INCREMENT
    if "increments" in words[-5:] and "to" not in words[-5:]:
        return Stage.INCREMENT
    if ("by" in words[-5:] and "followed" not in words[-6:]) or (
        stages[-1:] == [Stage.INCREMENT] and "to" not in words[-2:] and not bounded
    ):
        return Stage.INCREMENT
    is_first = re.search(r"maximum (?:\w+ )?(?:initial|starting) dos", " ".join(words[-9:]))
    if (
        is_first
        or _UNDER_A_START.search(parsed.text, since, amount.start)
        or _AT_FIRST.match(parsed.text, amount.end)
    ):
        return Stage.START
    if re.match(r"(?: \w+){0,3} is the (?:maximum|most|highest)", following):
        return Stage.MAXIMUM
    if (
        bounded
        and stages[-1:] == [Stage.RAISED]
        and Stage.MAXIMUM not in stages
        and math.isfinite(amount.range.high)
    ):
        return Stage.RAISED
    if bounded and (math.isfinite(amount.range.high) or (parsed.stance and parsed.stance.forbids)):
        return Stage.MAXIMUM
    if words[-2:] == ["not", "exceed"] or stages[-2:] == [Stage.MAXIMUM, Stage.USUAL]:
        return Stage.MAXIMUM
    if "most" in words and "the" in words[: words.index("most")][-1:] and "common" not in words:
        return Stage.MAXIMUM
    # "The usual starting dose" is a start, and "may be raised to a maximum of" a maximum.
    if stages[-1:] == [Stage.USUAL] and len(stages) > 1 and "maintenance" not in words:
        return stages[-2]
    if (
        stages[-1:] in ([], [Stage.INCREMENT])
        and {"then", "followed", "to"} & set(words[-6:])
        and (since or stages)
    ):
        return Stage.RAISED
    return stages[-1] if stages else None


def _is_a_pace(text: str, schedule: Schedule) -> bool:
    """Whether it says how often the dose is changed, and not how often it is taken."""
    is_a_change = _CHANGED.search(text, max(0, schedule.start - 40), schedule.start)
    return schedule.hours.low > DAY and bool(is_a_change)


def _schedule(parsed: ParsedText, since: int, amounts: list[Quantity]) -> Schedule | None:
    """The one that follows the first of `amounts`, or the list that it opens. Else "the daily dose is"."""
    end = amounts[0].end
    schedules = [each for each in parsed.schedules if not _is_a_pace(parsed.text, each)]
    following = [schedule for schedule in schedules if schedule.start >= end]
    for other in amounts[1:]:
        if following and other.start < following[0].start:
            link = parsed.text[end : other.start]
            # In "30 mcg (15 mcg twice daily)", the schedule is the inner amount's alone.
            is_inner = "(" in link and ")" not in parsed.text[other.end : following[0].start]
            if is_inner or not (_LINKED.fullmatch(link) or link == " then "):
                following = []
            end = other.end
    between = parsed.text[end : following[0].start] if following else ""
    if not following or len(between) > _REACH or _NEW_CLAUSE.search(between):
        earlier = [schedule for schedule in schedules if since <= schedule.start < amounts[0].start]
        is_its_own = earlier and _QUALIFIES.fullmatch(parsed.text, earlier[-1].end, amounts[0].start)
        return earlier[-1] if is_its_own else None
    first = following[0]
    if _AND_AT_BEDTIME.match(parsed.text, first.end) and first.hours.is_point and first.hours.low < DAY:
        return replace(first, hours=Range.exactly(DAY / (first.times_a_day.low + 1)))
    limit = next((other.start for other in amounts if other.start > first.start), len(parsed.text))
    if first.total and following[1:] and following[1].start < min(limit, first.end + _REACH):
        # "100 mg a day, given in two divided doses".
        second = following[1]
        if second.hours.high <= DAY and not _NEW_CLAUSE.search(parsed.text, first.end, second.start):
            return Schedule(
                second.hours, first.start, second.end, total=second.total, divided=not second.total
            )
    return first
