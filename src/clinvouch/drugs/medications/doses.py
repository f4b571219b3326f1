"""An order's dose and schedule, against what its label gives for this patient."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from clinvouch.drugs.comparing.doses import Fit, doses_for, exceeds
from clinvouch.drugs.comparing.findings import quotes
from clinvouch.drugs.conditions import TAKEN, Aspect, Condition, Patient
from clinvouch.drugs.labels import Label
from clinvouch.drugs.medications.directions import add_up
from clinvouch.drugs.medications.duplicates import is_split_dose
from clinvouch.drugs.medications.entries import Listed
from clinvouch.drugs.medications.profile import Profile
from clinvouch.drugs.medications.results import Finding, FindingKind, Severity
from clinvouch.drugs.names.label_choice import is_distinct
from clinvouch.drugs.parsing.regimens import Regimen, Stage
from clinvouch.drugs.products import product_routes
from clinvouch.text.lexicon import term_set
from clinvouch.text.numbers import Range
from clinvouch.text.schedules import DAY

_FIRST_DOSES = (Stage.START, Stage.LOADING, Stage.INCREMENT)


def dose_findings(drug: Listed, others: Sequence[Listed], profile: Profile) -> Iterator[Finding]:
    label, order = _dosing_label(drug), _ordered(drug, others)
    if label is None or order is None:
        return
    beside = tuple(other.as_condition for other in others if not other.acts_locally)
    patient = Patient((*profile.patient.conditions, *beside), profile.patient.denied)
    diagnoses = frozenset().union(*(c.names for c in patient.conditions if c.aspect is Aspect.OTHER))
    use = (term_set(drug.order.directions.use) & label.facts.uses) or (diagnoses & label.facts.uses)
    weight = profile.summary.weight
    order = _in_milligrams(order, weight)
    fits = [
        _for_weight(fit, weight)
        for fit in doses_for(label, patient, use)
        if not fit.unmet and _is_by_route(fit, drug)
    ]
    fits = [
        fit
        for fit in fits
        if fit.regimen.amount.unit == order.amount.unit and fit.regimen.stage is not Stage.INCREMENT
    ]
    most = _at_most(order, drug)
    for regimen, is_sure in ((order, True), (most, False)):
        limits = list(_limits_passed(regimen, fits))
        for limit in limits:
            is_other_product = (
                label.document.product
                and is_distinct(label.document.product)
                and not (drug.order.drug.brand or use)
            )
            yield _finding(drug, regimen, limit, label, patient, is_serious=is_sure and not is_other_product)
        if limits:
            return


def _limits_passed(order: Regimen, fits: Sequence[Fit]) -> Iterator[Fit]:
    """The most that the label gives for each of the patient's groups, or else for anyone, if it is passed."""
    found = False
    for met in dict.fromkeys(fit.met for fit in fits if fit.met):
        own = [fit for fit in fits if fit.met == met or _same_aspects(fit.met, met)]
        caps = [fit for fit in fits if fit.met == met and fit.regimen.stage is Stage.MAXIMUM]
        is_open_ended = any(fit.regimen.stage is Stage.START for fit in own)
        limits = caps or (
            [] if is_open_ended else [fit for fit in own if fit.regimen.stage not in _FIRST_DOSES]
        )
        if limits and all(_is_above(order, fit.regimen) for fit in limits):
            found = True
            yield max(limits, key=_size)
    if fits and not found and all(_is_above(order, fit.regimen) for fit in fits):
        maxima = [fit for fit in fits if fit.regimen.stage is Stage.MAXIMUM]
        yield max(maxima or fits, key=_size)


def _same_aspects(ours: Sequence[Condition], theirs: Sequence[Condition]) -> bool:
    aspects = {condition.aspect for condition in theirs}
    return aspects.isdisjoint((*TAKEN, Aspect.OTHER)) and aspects == {condition.aspect for condition in ours}


def _is_above(order: Regimen, limit: Regimen) -> bool:
    return exceeds(order, limit)


def _size(fit: Fit) -> float:
    regimen = fit.regimen
    if regimen.daily or not regimen.schedule:
        return (regimen.daily or regimen.amount.range).high
    return regimen.amount.range.high * DAY / regimen.schedule.hours.low


def _finding(
    drug: Listed, order: Regimen, limit: Fit, label: Label, patient: Patient, *, is_serious: bool
) -> Finding:
    grounds = patient.grounds(limit.met, label.names)
    others = [ground.text for ground in grounds if ground.aspect in TAKEN]
    whom = f" with {' and '.join(dict.fromkeys(ground.text for ground in grounds))}" if grounds else ""
    what = "the limit" if limit.regimen.stage is Stage.MAXIMUM else "the label's highest dose"
    by_day = bool(order.daily and limit.regimen.daily)
    return Finding(
        kind=FindingKind.INTERACTION if others else FindingKind.DOSE,
        severity=Severity.SERIOUS if is_serious else Severity.CAUTION,
        drugs=(drug.name, *others[:1]),
        text=f"{drug.title}: ordered {_amount(order, by_day)}; "
        f"{what}{whom} is {_amount(_highest(limit.regimen), by_day)}.",
        evidence=quotes(label, limit.dose.passage),
    )


def _amount(regimen: Regimen, by_day: bool) -> str:
    if by_day and regimen.daily:
        return f"{replace(regimen.amount, range=regimen.daily)} a day"
    return f"{regimen.amount} {regimen.schedule or ''}".strip()


def _highest(regimen: Regimen) -> Regimen:
    """The top of a range of amounts, at the shortest of a range of intervals."""
    schedule = regimen.schedule and replace(regimen.schedule, hours=Range.exactly(regimen.schedule.hours.low))
    return replace(
        regimen,
        amount=replace(regimen.amount, range=Range.exactly(regimen.amount.range.high)),
        schedule=schedule,
    )


def _at_most(order: Regimen, drug: Listed) -> Regimen:
    """The most that an order such as "1 to 2 tablets every 4 to 6 hours" allows."""
    return order if drug.order.directions.ceiling or not drug.order.directions.as_needed else _highest(order)


def _dosing_label(drug: Listed) -> Label | None:
    """Only the product's own label speaks for its dose, and an injection's only for an injection."""
    if not drug.has_own_label or (product := drug.labels[0].document.product) is None:
        return None
    routes = product_routes(product)
    is_unsure = (
        not (drug.order.drug.route or drug.order.drug.brand)
        and is_distinct(product)
        and routes[:1] == ["intravenous"]
    )
    return None if is_unsure else drug.labels[0]


def _ordered(drug: Listed, others: Sequence[Listed]) -> Regimen | None:
    """With the other lines that hold the same drug's other doses, and within the order's own ceiling."""
    parts = [each.order.directions.regimen for each in (drug, *(o for o in others if is_split_dose(drug, o)))]
    known = [part for part in parts if part]
    order = (add_up(known) if len(known) > 1 else None) or parts[0]
    ceiling = drug.order.directions.ceiling
    if order and ceiling and order.daily and order.daily.low > ceiling and (day := add_up([order])):
        return replace(day, amount=replace(day.amount, range=Range.exactly(ceiling)))
    return order


def _is_by_route(fit: Fit, drug: Listed) -> bool:
    routes = {value for axis, value in fit.dose.forms if axis == "route"}
    return not (routes and drug.order.drug.route) or drug.order.drug.route in routes


def _in_milligrams(regimen: Regimen, weight: float | None) -> Regimen:
    if regimen.amount.unit != "mg/kg" or not weight:
        return regimen
    return replace(
        regimen, amount=replace(regimen.amount, range=regimen.amount.range.scaled(weight), unit="mg")
    )


def _for_weight(fit: Fit, weight: float | None) -> Fit:
    return replace(fit, dose=replace(fit.dose, regimen=_in_milligrams(fit.regimen, weight)))
