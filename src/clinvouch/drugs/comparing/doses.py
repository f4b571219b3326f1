"""Which of a label's doses are for a patient and a use, and whether another dose agrees with them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from clinvouch.drugs.conditions import MEASURED, Aspect, Condition, Match, Patient, describe
from clinvouch.drugs.facts.model import Dose
from clinvouch.drugs.labels import Label
from clinvouch.drugs.parsing.regimens import Regimen, Stage
from clinvouch.text.numbers import Range
from clinvouch.text.schedules import DAY, Schedule

_TAKEN_AS_SUCH = (Stage.USUAL, Stage.UNSAID, Stage.RAISED)
_ANSWERS: dict[Stage, list[tuple[Stage, ...]]] = {
    Stage.START: [(Stage.START, Stage.LOADING), (Stage.USUAL, Stage.UNSAID)],
    Stage.LOADING: [(Stage.LOADING,), (Stage.START, Stage.UNSAID)],
    Stage.MAXIMUM: [(Stage.MAXIMUM,), _TAKEN_AS_SUCH],
    Stage.INCREMENT: [(Stage.INCREMENT,)],
    Stage.RAISED: [(*_TAKEN_AS_SUCH, Stage.MAXIMUM)],
    Stage.USUAL: [_TAKEN_AS_SUCH, (Stage.START,)],
    Stage.UNSAID: [(*_TAKEN_AS_SUCH, Stage.START, Stage.LOADING)],
}
"""For each stage, those of the label's doses that answer for it; and if it has none, those that do then."""
_NAMES = {
    Stage.START: "starting dose",
    Stage.LOADING: "loading dose",
    Stage.MAXIMUM: "maximum",
    Stage.INCREMENT: "step",
}


@dataclass(frozen=True, slots=True)
class Fit:
    """One of the label's doses, against a patient whom it does not rule out."""

    dose: Dose
    met: tuple[Condition, ...] = ()
    """Its conditions that set the patient apart from a healthy adult, and that hold."""
    unmet: tuple[Condition, ...] = ()
    """Those that are not known to hold."""

    @property
    def regimen(self) -> Regimen:
        return self.dose.regimen

    def __str__(self) -> str:
        patients = describe(((*self.met, *self.unmet),))
        whom = "; ".join(filter(None, (self.dose.use.text, patients)))
        name = _NAMES.get(self.regimen.stage, "dose")
        return f"the label's {name} is {self.regimen}{f' ({whom})' if whom else ''}"


def doses_for(label: Label, patient: Patient, use: frozenset[str] = frozenset()) -> list[Fit]:
    """The doses that the patient and the use do not rule out, in the label's order."""
    fits = [fit for dose in label.facts.doses if (fit := _fit(dose, patient, label))]
    overlaps = {use & fit.dose.use.terms for fit in fits if not fit.unmet} - {frozenset()}
    # "DVT after hip surgery" shares less with the dose that treats DVT than with the one that is for it.
    best = {
        own for own in overlaps if not any(own < other or 2 * len(own) < len(other) for other in overlaps)
    }
    return [
        fit
        for fit in fits
        if not best or fit.dose.use.terms <= use or any(shared <= fit.dose.use.terms for shared in best)
    ]


def deciding(fits: Sequence[Fit], stage: Stage) -> list[Fit]:
    """The doses that answer for `stage`. Those for this very patient come before those for anyone."""
    applying = [fit for fit in fits if not fit.unmet]
    # A label that only ever gives the drug beside another has no plainer dose.
    described = [
        f
        for f in fits
        if f.regimen.stage is not Stage.MAXIMUM
        and all(c.aspect not in MEASURED and c.aspect is not Aspect.DIALYSIS for c in f.unmet)
    ]
    for pool in ([fit for fit in applying if fit.met], applying, described if not applying else []):
        for stages in _ANSWERS[stage][: 1 if stage is Stage.MAXIMUM and pool is not applying else None]:
            if found := [fit for fit in pool if fit.regimen.stage in stages]:
                return _most_specific(found)
    return []


def limit_for(fits: Sequence[Fit], order: Regimen) -> Fit | None:
    """The maximum that `order` is above, for a patient whom it surely covers.

    With no use known, the most generous maximum stands. A cap for this patient stands whatever the use.
    """
    applying = [fit for fit in fits if not fit.unmet and fit.regimen.amount.unit == order.amount.unit]
    maxima = [fit for fit in applying if fit.regimen.stage is Stage.MAXIMUM]
    for condition in dict.fromkeys(fit.met for fit in maxima if fit.met):
        caps = [fit for fit in maxima if fit.met == condition]
        if all(exceeds(order, cap.regimen) for cap in caps):
            return max(caps, key=lambda cap: _size(cap.regimen))
    given = [fit for fit in applying if fit.regimen.stage is not Stage.INCREMENT]
    for condition in dict.fromkeys(fit.met for fit in given if fit.met):
        # A lower dose for this patient is a cap too, unless it is only where to start.
        own = [
            fit for fit in given if fit.met and {c.aspect for c in fit.met} & {c.aspect for c in condition}
        ]
        kept = [fit for fit in own if fit.regimen.stage not in (Stage.START, Stage.LOADING)]
        if kept and all(exceeds(order, fit.regimen) for fit in own):
            return max(kept, key=lambda fit: _size(fit.regimen))
    # "100 mg every 4 hours, but at most 400 mg a day" does not allow 600.
    capped = {fit.dose.passage for fit in maxima}
    uncapped = [fit for fit in given if fit.dose.passage not in capped]
    if maxima and all(exceeds(order, fit.regimen) for fit in (*maxima, *uncapped)):
        return max(maxima, key=lambda fit: _size(fit.regimen))
    return None


def exceeds(order: Regimen, limit: Regimen) -> bool:
    """By the day where both have a schedule, and else dose for dose."""
    if order.daily and limit.daily:
        return order.daily.low > limit.daily.high * 1.001
    if order.schedule and limit.schedule and not limit.schedule.divided:
        rate = limit.amount.range.high / limit.schedule.hours.low
        return order.amount.range.low / order.schedule.hours.high > rate * 1.09
    return order.amount.range.low > (limit.daily or limit.amount.range).high * 1.001


def agrees(claimed: Regimen, given: Regimen) -> bool:
    """Whether the label's dose is the claimed one. What the label leaves out here must be shown elsewhere."""
    if claimed.amount.unit != given.amount.unit:
        return False
    if claimed.duration and given.duration and not _same_time(claimed, given):
        return False
    ours, theirs = claimed.schedule, given.schedule
    if ours is None or theirs is None:
        return _same_amount(claimed, claimed.amount.range, given.amount.range)
    if _is_daily_sum(ours) or _is_daily_sum(theirs):
        if not (claimed.daily and given.daily and _same_amount(claimed, claimed.daily, given.daily)):
            return False
        return (
            ours.total
            or (theirs.total and ours.hours == Range.exactly(DAY))
            or _same_gap(ours, theirs)
            or theirs.total
        )
    return _same_gap(ours, theirs) and _same_amount(claimed, claimed.amount.range, given.amount.range)


def backing(claimed: Regimen, fits: Sequence[Fit]) -> list[Fit]:
    """Those of `fits` that agree. "10 to 20 mg" is also backed by "10 mg" and "20 mg" together."""
    if claimed.stage is Stage.MAXIMUM and fits and fits[0].regimen.stage is not Stage.MAXIMUM:
        fits = [
            fit
            for fit in fits
            if _size(fit.regimen) >= max(_size(f.regimen) for f in fits if f.dose.use == fit.dose.use)
        ]
    if found := [fit for fit in fits if agrees(claimed, fit.regimen)]:
        return found
    if claimed.amount.range.is_point:
        return []
    ends = [
        replace(claimed, amount=replace(claimed.amount, range=Range.exactly(e)))
        for e in claimed.amount.range.ends
    ]
    each = [[f for f in fits if f.regimen.amount.range.is_point and agrees(end, f.regimen)] for end in ends]
    return [found[0] for found in each] if all(each) else []


def _fit(dose: Dose, patient: Patient, label: Label) -> Fit | None:
    fits = []
    for conditions in dose.patients or ((),):
        matches = {condition: patient.meets(condition, label.names) for condition in conditions}
        if Match.NO not in matches.values():
            met = tuple(c for c, match in matches.items() if match is Match.YES and not c.is_ordinary)
            unmet = tuple(c for c, match in matches.items() if not _is_presumed(c, match, patient))
            fits.append(Fit(dose, met, unmet))
    return min(fits, key=lambda fit: (len(fit.unmet) > 0, -len(fit.met), len(fit.unmet)), default=None)


def _is_presumed(condition: Condition, match: Match, patient: Patient) -> bool:
    """What is not known is taken to be as in a healthy adult, but for a child's weight."""
    if match is Match.UNKNOWN:
        return condition.is_ordinary and not (patient.is_child and condition.aspect is Aspect.WEIGHT)
    return match is Match.YES


def _most_specific(fits: list[Fit]) -> list[Fit]:
    """A dose for children with kidney disease comes before one for children."""
    aspects = [frozenset(condition.aspect for condition in fit.met) for fit in fits]
    return [fit for fit, own in zip(fits, aspects, strict=True) if not any(own < other for other in aspects)]


def _size(regimen: Regimen) -> float:
    return (regimen.daily or regimen.amount.range).high


def _is_daily_sum(schedule: Schedule) -> bool:
    return schedule.total or schedule.divided


def _same_amount(claimed: Regimen, ours: Range, theirs: Range) -> bool:
    if claimed.stage is Stage.MAXIMUM:
        return Range.exactly(ours.high).same_as(Range.exactly(theirs.high))
    return ours.same_as(theirs) or (ours.is_point and ours.within(theirs))


def _same_gap(ours: Schedule, theirs: Schedule) -> bool:
    return ours.hours.same_as(theirs.hours, 0.09 if ours.hours.low > 20 * DAY else 1e-6) or ours.hours.within(
        theirs.hours
    )


def _same_time(claimed: Regimen, given: Regimen) -> bool:
    ours, theirs = claimed.duration, given.duration
    if not (ours and theirs):
        return True
    ends = zip(ours.range.ends, theirs.range.ends, strict=False)
    same = all(Range.exactly(a).same_as(Range.exactly(b), ours.tolerance(theirs)) for a, b in ends)
    return (same and len(ours.range.ends) == len(theirs.range.ends)) or (
        ours.range.is_point and ours.range.within(theirs.range)
    )
