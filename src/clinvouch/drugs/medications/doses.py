"""An order's dose and schedule, against what its label gives for this patient."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from clinvouch.drugs.comparing.doses import Fit, doses_for
from clinvouch.drugs.comparing.findings import quotes
from clinvouch.drugs.comparing.restrictions import restrictions_met
from clinvouch.drugs.conditions import TAKEN, Aspect, Patient
from clinvouch.drugs.documents import Topic
from clinvouch.drugs.facts.model import Restriction
from clinvouch.drugs.labels import Label
from clinvouch.drugs.medications.directions import add_up
from clinvouch.drugs.medications.duplicates import is_split_dose
from clinvouch.drugs.medications.entries import Listed
from clinvouch.drugs.medications.limits import (
    Limit,
    general_limit,
    group_limits,
    may_be_allowed,
    micrograms_meant,
    reduced_limits,
    size_of,
)
from clinvouch.drugs.medications.profile import Profile
from clinvouch.drugs.medications.results import Finding, FindingKind, Severity
from clinvouch.drugs.names.label_choice import is_distinct
from clinvouch.drugs.parsing.regimens import Regimen, Stage
from clinvouch.drugs.products import product_routes
from clinvouch.text.lexicon import term_set
from clinvouch.text.numbers import Range

_MOST_OF_A_USE = 0.6


def dose_findings(drug: Listed, others: Sequence[Listed], profile: Profile) -> Iterator[Finding]:
    label, order = _dosing_label(drug), _ordered(drug, others)
    if label is None or order is None:
        return
    beside = tuple(other.as_condition for other in others if not other.acts_locally)
    patient = Patient((*profile.patient.conditions, *beside), profile.patient.denied)
    order = _in_milligrams(order, profile.summary.weight)
    dosing = _Dosing(drug, label, patient, profile.summary.weight, order.amount.unit)
    if (passage := micrograms_meant(order, label)) is not None:
        yield Finding(
            kind=FindingKind.DOSE,
            severity=Severity.SERIOUS,
            drugs=(drug.name,),
            text=f"{drug.title}: ordered {order.amount}; the label's doses are in micrograms.",
            evidence=quotes(label, passage),
        )
    elif findings := list(dosing.findings(order)):
        yield from findings
    else:
        yield from (
            replace(each, severity=Severity.CAUTION) for each in dosing.findings(_at_most(order, drug))
        )


class _Dosing:
    """One label's doses for one patient."""

    def __init__(self, drug: Listed, label: Label, patient: Patient, weight: float | None, unit: str) -> None:
        self._drug, self._label, self._patient, self._weight, self._unit = drug, label, patient, weight, unit
        self._stated_use = term_set(drug.order.directions.use) & label.facts.uses
        self._use = self._stated_use or _likely_use(label, patient)

    def findings(self, order: Regimen) -> Iterator[Finding]:
        fits = self._fits(self._use)
        limits = list(group_limits(order, fits))
        if not limits:
            cautions = restrictions_met(self._label, self._patient, self._use, _on_dosing(self._label))
            limits = list(reduced_limits(order, fits, cautions, self._label))[:1]
        for limit in limits or general_limit(order, fits):
            yield self._finding(order, limit)

    def _fits(self, use: frozenset[str]) -> list[Fit]:
        own = [
            fit
            for fit in doses_for(self._label, self._patient, use)
            if not fit.unmet and _is_by_route(fit, self._drug) and fit.regimen.stage is not Stage.INCREMENT
        ]
        # A child's maximum by weight is not lifted by a fixed one, which is for the heavy.
        by_weight = [_for_weight(fit, self._weight) for fit in own if fit.regimen.amount.unit == "mg/kg"]
        caps = [size_of(f.regimen) for f in by_weight if f.met and f.regimen.stage is Stage.MAXIMUM]
        most = max(caps) if caps and self._weight else math.inf
        fits = (_for_weight(fit, self._weight) for fit in own)
        return [
            fit
            for fit in fits
            if fit.regimen.amount.unit == self._unit
            and not (fit.regimen.stage is Stage.MAXIMUM and size_of(fit.regimen) > most)
        ]

    def _is_serious(self, order: Regimen, limit: Limit) -> bool:
        product = self._label.document.product
        if product and is_distinct(product) and not (self._drug.order.drug.brand or self._use):
            return False
        if limit.is_stated:
            return True
        # The drug may be for a use that the note leaves out. One with a boxed warning gets no such credit.
        is_use_sure = self._stated_use or self._label.about(Topic.BOXED_WARNING)
        is_passed = is_use_sure or any(general_limit(order, self._fits(frozenset())))
        return bool(is_passed) and not may_be_allowed(order, limit, self._label)

    def _finding(self, order: Regimen, limit: Limit) -> Finding:
        grounds = self._patient.grounds(limit.met, self._label.names)
        others = [ground.text for ground in grounds if ground.aspect in TAKEN]
        whom = f" with {' and '.join(dict.fromkeys(ground.text for ground in grounds))}" if grounds else ""
        what = "the limit" if limit.regimen.stage is Stage.MAXIMUM else "the label's highest dose"
        uses = (
            d.use.text
            for d in self._label.facts.doses
            if d.passage in limit.passages and d.use.terms & self._use
        )
        purpose = "" if grounds else next((f" for {use}" for use in uses), "")
        by_day = bool(order.daily and limit.regimen.daily)
        return Finding(
            kind=FindingKind.INTERACTION if others else FindingKind.DOSE,
            severity=Severity.SERIOUS if self._is_serious(order, limit) else Severity.CAUTION,
            drugs=(self._drug.name, *others[:1]),
            text=f"{self._drug.title}: ordered {_amount(order, by_day)}; "
            f"{what}{whom}{purpose} is {_amount(_highest(limit.regimen), by_day)}.",
            evidence=quotes(self._label, *limit.passages),
        )


def _likely_use(label: Label, patient: Patient) -> frozenset[str]:
    """The terms of those of the label's uses that the patient's diagnoses all but spell out."""
    diagnoses = frozenset().union(*(c.names for c in patient.conditions if c.aspect is Aspect.OTHER))
    uses = {dose.use.terms for dose in label.facts.doses}
    return frozenset().union(
        *(use & diagnoses for use in uses if len(use & diagnoses) >= _MOST_OF_A_USE * len(use))
    )


def _on_dosing(label: Label) -> list[Restriction]:
    topics = (Topic.DOSAGE, Topic.INTERACTIONS)
    return [each for each in label.facts.restrictions if label.passages[each.passage].topic in topics]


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
