"""The most of a drug that its label gives one patient, and whether an order is above it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from clinvouch.drugs.comparing.doses import Fit, exceeds
from clinvouch.drugs.comparing.restrictions import MetRestriction
from clinvouch.drugs.conditions import TAKEN, Aspect, Condition
from clinvouch.drugs.documents import Topic
from clinvouch.drugs.labels import Label
from clinvouch.drugs.parsing.regimens import Regimen, Stage
from clinvouch.text.quantities import find_quantities
from clinvouch.text.schedules import DAY, find_schedules

_FIRST_DOSES = (Stage.START, Stage.LOADING)
_INDIVIDUAL = re.compile(r"(?i)individuali[sz]")
_FAR = 3
"""So many times the highest dose that a label mentions is a slip, however freely the drug is titrated."""
_A_WRONG_UNIT = 20
_SHARE = re.compile(
    r"(?i)(?P<less>\bby |reduction of )?(?:approximately |about )?"
    r"(?:(?P<percent>\d\d) ?%|\b(?:one[- ]|a )?(?P<word>half|halve|(?<=one[- ])third|quarter)\b(?![- ]l))"
    r"(?P<lower> (?:dos\w+ )?(?:reduction|lower|less))?"
)
_REDUCE = re.compile(r"(?i)\b(?:reduce|decrease|lower) (?:\S+ ){0,3}dos")
_SHARES = {"half": 0.5, "halve": 0.5, "third": 1 / 3, "quarter": 0.25}
_ONLY_AT_FIRST = re.compile(r"(?i)start|initia")
_FOR_GOOD = re.compile(r"(?i)maximum|target|maintenance")


@dataclass(frozen=True, slots=True)
class Limit:
    regimen: Regimen
    passages: tuple[int, ...]
    met: tuple[Condition, ...] = ()
    """What sets the patient apart, if the limit is not everyone's."""

    @property
    def is_stated(self) -> bool:
        """Whether the label sets it, and does not merely give no higher dose."""
        return self.regimen.stage is Stage.MAXIMUM or bool(self.met)


def group_limits(order: Regimen, fits: Sequence[Fit]) -> Iterator[Limit]:
    """For each group that the patient is in, the most that the label gives it, if `order` is above that."""
    for met in dict.fromkeys(fit.met for fit in fits if fit.met):
        own = [fit for fit in fits if fit.met == met or _same_aspects(fit.met, met)]
        caps = [fit for fit in fits if fit.met == met and fit.regimen.stage is Stage.MAXIMUM]
        is_open_ended = any(fit.regimen.stage is Stage.START for fit in own)
        lasting = [] if is_open_ended else [fit for fit in own if fit.regimen.stage not in _FIRST_DOSES]
        yield from _passed(order, caps or lasting)


def general_limit(order: Regimen, fits: Sequence[Fit]) -> Iterator[Limit]:
    """The highest of all the doses, if `order` is above it. A loading dose excuses no lasting order."""
    lasting = [fit for fit in fits if fit.regimen.stage is not Stage.LOADING or not order.schedule]
    yield from (replace(limit, met=()) for limit in _passed(order, lasting))


def reduced_limits(
    order: Regimen, fits: Sequence[Fit], cautions: Sequence[MetRestriction], label: Label
) -> Iterator[Limit]:
    """From "give half the dose": that share of the highest dose, if `order` is above it."""
    usual = [fit for fit in fits if not fit.met and fit.regimen.stage not in _FIRST_DOSES]
    for met in cautions if usual else ():
        passage, highest = label.passages[met.restriction.passage], max(usual, key=_size)
        is_an_order = passage.topic is Topic.DOSAGE or _REDUCE.search(passage.reading)
        share = _share(passage.reading) if is_an_order and not met.open else None
        if share is not None and not met.is_worded:
            amount = replace(highest.regimen.amount, range=highest.regimen.amount.range.scaled(share))
            reduced = replace(highest.regimen, amount=amount, stage=Stage.MAXIMUM)
            if exceeds(order, reduced):
                yield Limit(reduced, (met.restriction.passage, highest.dose.passage), met.trigger)


def micrograms_meant(order: Regimen, label: Label) -> int | None:
    """The passage of a label that doses in micrograms, if `order` is in milligrams and far above it all."""
    amounts = {
        (quantity.range.ends[-1], number): quantity.scale
        for number in label.about(Topic.DOSAGE)
        for quantity in find_quantities(label.passages[number].reading)
        if quantity.unit == "mg" and quantity.range.ends
    }
    if not amounts or order.amount.unit != "mg" or order.amount.scale < 1 or max(amounts.values()) >= 1:
        return None
    highest, number = max(amounts)
    return number if order.amount.range.low > _A_WRONG_UNIT * highest else None


def may_be_allowed(order: Regimen, limit: Limit, label: Label) -> bool:
    """Whether the label leaves the dose to the prescriber, or has a larger amount that became no fact."""
    if size_of(order) >= _FAR * size_of(limit.regimen) and len(label.facts.doses) > 1:
        return False
    read = {dose.passage for dose in label.facts.doses}
    dosage = {number: label.passages[number].reading for number in label.about(Topic.DOSAGE)}
    unread = (text for number, text in dosage.items() if number not in read)
    known = {end for dose in label.facts.doses for end in dose.regimen.amount.range.ends}
    is_mentioned = any(_most_in(text, order, known) >= size_of(order) for text in unread)
    return is_mentioned or any(map(_INDIVIDUAL.search, dosage.values()))


def size_of(regimen: Regimen) -> float:
    """The most that it comes to in a day."""
    if regimen.daily or not regimen.schedule:
        return (regimen.daily or regimen.amount.range).high
    return regimen.amount.range.high * DAY / regimen.schedule.hours.low


def _most_in(text: str, order: Regimen, known: set[float]) -> float:
    """Its largest new amount in a day, by its own schedule or else by the order's."""
    amounts = {end for q in find_quantities(text) if q.is_dose for end in q.range.ends} - known
    schedules = find_schedules(text) or filter(None, [order.schedule])
    return max(amounts, default=0) * max((each.times_a_day.high for each in schedules), default=1)


def _size(fit: Fit) -> float:
    return size_of(fit.regimen)


def _passed(order: Regimen, fits: Sequence[Fit]) -> Iterator[Limit]:
    # A dose with no schedule is taken no more often than the label's others.
    schedules = [
        fit.regimen.schedule for fit in fits if fit.regimen.schedule and not fit.regimen.schedule.divided
    ]
    fastest = min(schedules, key=lambda schedule: schedule.hours.low, default=None)

    def is_passed(fit: Fit) -> bool:
        return exceeds(order, replace(fit.regimen, schedule=fit.regimen.schedule or fastest))

    # A sentence's maximum bounds its other doses: "1.4 mg/kg or 100 mg, whichever is less".
    maxima = [fit for fit in fits if fit.regimen.stage is Stage.MAXIMUM and is_passed(fit)]
    capped = {(fit.dose.passage, fit.dose.use) for fit in maxima}
    if all(is_passed(fit) or (fit.dose.passage, fit.dose.use) in capped for fit in fits):
        plain = [fit for fit in fits if exceeds(order, fit.regimen)]
        if highest := max(maxima or plain, key=_size, default=None):
            yield Limit(highest.regimen, (highest.dose.passage,), highest.met)


def _same_aspects(ours: Sequence[Condition], theirs: Sequence[Condition]) -> bool:
    aspects = {condition.aspect for condition in theirs}
    return aspects.isdisjoint((*TAKEN, Aspect.OTHER)) and aspects == {condition.aspect for condition in ours}


def _share(text: str) -> float | None:
    shares = list(_SHARE.finditer(text))
    if (
        len(shares) != 1
        or (_ONLY_AT_FIRST.search(text) and not _FOR_GOOD.search(text))
        or "increas" in text.lower()
    ):
        return None
    (found,) = shares
    share = int(found["percent"]) / 100 if found["percent"] else _SHARES[found["word"].lower()]
    return 1 - share if found["less"] or found["lower"] else share
