"""What a label has against a question: a restriction that it meets, a wrong dose, or a contradiction."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from clinvouch.drugs.comparing.doses import Fit, deciding, doses_for, exceeds, limit_for
from clinvouch.drugs.comparing.findings import Context, Finding, decided
from clinvouch.drugs.comparing.proof import prove
from clinvouch.drugs.comparing.restrictions import MetRestriction
from clinvouch.drugs.conditions import Aspect
from clinvouch.drugs.documents import Topic
from clinvouch.drugs.parsing.parsed import ParsedText
from clinvouch.drugs.parsing.regimens import Regimen, Stage, find_regimens
from clinvouch.drugs.parsing.stances import Stance
from clinvouch.drugs.questions import needs
from clinvouch.drugs.questions.parts import Form, as_statement
from clinvouch.drugs.questions.quoting import quoting
from clinvouch.drugs.questions.searching import Inquiry
from clinvouch.drugs.results import Status

_DOING_WITHOUT = re.compile(r"(?i)\b(?:skip|without|forgo|omit|no need|stop (?:checking|monitoring|doing))\b")
_A_PATIENT = re.compile(r"(?i)\b(?:patients?|someone|person|people) (?:with|who) [^?]*")
_REQUIRES = re.compile(r"(?i)\b(?:should|must|required|recommended|obtain|monitor|perform|test)\b")


def forbidden(inquiry: Inquiry) -> Finding | None:
    """What the label forbids is a conflict however it is asked. Only how long to wait is a plain question."""
    asks_the_gap = (
        not inquiry.is_proposal
        and needs.GAP.asked_in(inquiry.asked.text)
        and (inquiry.asked.contrasts_on("order") or inquiry.asked.stance is Stance.AVOID)
    )
    met = [
        each
        for each in inquiry.met
        if each.forbids and is_named(each, inquiry) and not (asks_the_gap and not each.is_worded)
    ]
    if not met:
        return None
    # "Avoid it unless the benefit outweighs the risk" allows it on a condition.
    met.sort(key=_is_conditional)
    status = Status.LIMITED if _is_conditional(met[0]) else Status.CONFLICTING
    return decided(status, str(met[0]), inquiry.label, *(each.restriction.passage for each in met[:3]))


def wrong_dose(inquiry: Inquiry) -> Finding | None:
    fits = doses_for(inquiry.label, inquiry.patient, inquiry.use)
    if inquiry.part.need is needs.OVERDOSE:
        return None
    for order in inquiry.orders:
        given = [
            fit
            for fit in fits
            if fit.regimen.amount.unit == order.amount.unit and fit.regimen.stage is not Stage.INCREMENT
        ]
        right = limit_for(fits, order)
        if right is None and given and all(exceeds(order, fit.regimen) for fit in given):
            right = next(iter(deciding(given, Stage.MAXIMUM)), given[0])
        if right is None and order.stage is Stage.START and (starts := deciding(given, Stage.START)):
            right = starts[0] if all(exceeds(order, fit.regimen) for fit in starts) else None
        if right is None and (
            slip := next((fit for fit in given if _is_a_slip_of_unit(order, fit.regimen)), None)
        ):
            return decided(
                Status.CONFLICTING,
                f"Check the unit: {order} is proposed, and {slip}.",
                inquiry.label,
                slip.dose.passage,
            )
        if right:
            return decided(
                Status.CONFLICTING,
                f"Too much: {order} is proposed, and {right}.",
                inquiry.label,
                right.dose.passage,
            )
    if inquiry.is_proposal and (finding := _wrong_way(inquiry, fits)):
        return finding
    if (
        inquiry.patient.is_child
        and inquiry.part.need in (needs.DOSE, needs.TAKING)
        and not any(fit.met or any(c.aspect is Aspect.AGE for c in fit.unmet) for fit in fits)
    ):
        for each in (met for met in inquiry.met if met.strength is Stance.CAUTION and not met.open):
            if (
                any(c.aspect is Aspect.AGE for c in each.grounds)
                and "established" in inquiry.label.passages[each.restriction.passage].reading
            ):
                return decided(
                    Status.CONFLICTING,
                    "The label gives no dose for a child of this age.",
                    inquiry.label,
                    each.restriction.passage,
                )
    return None


def _wrong_way(inquiry: Inquiry, fits: Sequence[Fit]) -> Finding | None:
    """More often than any of the label's doses, or by a route that it does not give."""
    label = inquiry.label
    gaps = {
        fit: fit.regimen.schedule
        for fit in fits
        if fit.regimen.schedule and fit.regimen.stage is not Stage.INCREMENT
    }
    # Beside another drug, only a schedule that goes with this drug's dose is surely its own.
    own = [order.schedule for order in inquiry.orders if order.schedule]
    schedules = own if inquiry.whole.others() else inquiry.asked.schedules
    for asked in schedules if gaps and inquiry.part.need in (None, needs.DOSE, needs.TAKING) else ():
        if all(asked.hours.high < given.hours.low and not given.total for given in gaps.values()):
            return decided(
                Status.CONFLICTING, f"Too often: {next(iter(gaps))}.", label, next(iter(gaps)).dose.passage
            )
    given_routes = label.routes | {value for fit in fits for _, value in fit.dose.forms}
    if fits and given_routes and not set(inquiry.routes) <= given_routes and not inquiry.whole.others():
        return decided(
            Status.CONFLICTING,
            f"The label gives no dose by this route: {fits[0]}.",
            label,
            fits[0].dose.passage,
        )
    return None


def _is_a_slip_of_unit(order: Regimen, given: Regimen) -> bool:
    return any(math.isclose(order.amount.range.high * 1000, end) for end in given.amount.range.ends)


def contradicted(inquiry: Inquiry) -> Finding | None:
    """A proposal is a statement in other words, and the label may say otherwise."""
    if not inquiry.is_proposal:
        return None
    label, asked = inquiry.label, inquiry.asked
    if _DOING_WITHOUT.search(asked.text) and inquiry.part.need is not needs.MISSED_DOSE:
        required = [
            hit
            for hit in inquiry.hits[:3]
            if _REQUIRES.search(label.passages[hit.passage].reading)
            and needs.MONITORING.shown_in(label.passages[hit.passage].reading)
        ]
        if (
            required
            and needs.MONITORING.asked_in(asked.text)
            and len(required[0].lacks) < len(inquiry.subjects)
        ):
            return quoting(Status.CONFLICTING, "The label requires it", required, inquiry)
    if (
        inquiry.part.need is needs.MISSED_DOSE
        and _doubles(asked)
        and (advice := [hit for hit in inquiry.hits if hit.fits])
    ):
        advice.sort(key=lambda hit: not _doubles(label.parsed(hit.passage)))
        if not (
            _doubles(best := label.parsed(advice[0].passage)) and not (best.stance and best.stance.forbids)
        ):
            return quoting(
                Status.CONFLICTING, "The label's advice is not to double the dose", advice, inquiry
            )
    statement = label.parser(as_statement(asked.text))
    if not (statement.contrasts or statement.quantities or statement.schedules):
        return None
    found = prove(statement, Context(inquiry.patient, inquiry.use), label, inquiry.labels.nli, 1)
    if found.status is not Status.CONFLICTING or (found.binding and find_regimens(statement)):
        return None
    return replace(
        found, reason=found.reason if found.binding else f"{found.reason} It says: {found.evidence[0].quote}"
    )


def _doubles(parsed: ParsedText) -> bool:
    return any(contrast.value == "double" for contrast in parsed.contrasts)


def is_named(met: MetRestriction, inquiry: Inquiry) -> bool:
    """Words alone may only be what is asked about: "Does it cause bleeding?" names no patient who bleeds."""
    if not met.is_worded:
        return True
    topic = inquiry.label.passages[met.restriction.passage].topic
    # "For stroke" names a use, and not a patient who has had one.
    purposes = (
        inquiry.label.parser(
            " ".join(re.findall(r"(?i)\bfor (?!a |an |my |some|pat)[^,.?]*", inquiry.whole.text))
        ).stems
        & inquiry.label.facts.uses
    )
    if topic is Topic.CONTRAINDICATIONS and all(c.names <= purposes and not c.degrees for c in met.trigger):
        return False
    if inquiry.is_proposal or (
        inquiry.part.need is needs.MONITORING
        and needs.MONITORING.asked_in(met.trigger[0].text)
        and inquiry.part.form is Form.FACT
    ):
        return True
    told = inquiry.whole.text[: inquiry.part.asks_from - inquiry.part.start]
    told = " ".join([told, *_A_PATIENT.findall(inquiry.asked.text)])
    is_told = all(c.names <= inquiry.label.parser(told).stems for c in met.trigger)
    asks_about_effects = inquiry.part.need in (
        needs.SIDE_EFFECTS,
        needs.MONITORING,
        needs.OVERDOSE,
        needs.STOPPING,
        needs.STORAGE,
        needs.MISSED_DOSE,
    )
    return (
        topic in (Topic.CONTRAINDICATIONS, Topic.INDICATIONS, Topic.BOXED_WARNING)
        and (is_told or not asks_about_effects)
    ) or (
        not asks_about_effects
        and bool(re.search(r"(?i)\b(?:with|if|in|for)\b", inquiry.asked.text))
        and all(c.names <= set(inquiry.subjects) for c in met.trigger)
    )


def _is_conditional(met: MetRestriction) -> bool:
    return met.strength is Stance.AVOID and met.restriction.exception.lower().startswith(
        ("unless", "if", "when", "until", "without")
    )
