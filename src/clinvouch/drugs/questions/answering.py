"""What one label answers to one part of a question. Restrictions come first, as they do for a statement."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from clinvouch.drugs.comparing.doses import Fit, agrees, backing, deciding, doses_for, exceeds, limit_for
from clinvouch.drugs.comparing.findings import Context, Finding, decided, quotes, whole_spans
from clinvouch.drugs.comparing.proof import prove
from clinvouch.drugs.comparing.restrictions import MetRestriction
from clinvouch.drugs.conditions import Aspect
from clinvouch.drugs.documents import Topic
from clinvouch.drugs.parsing.parsed import ParsedText
from clinvouch.drugs.parsing.regimens import Regimen, Stage, find_regimens
from clinvouch.drugs.parsing.stances import Stance
from clinvouch.drugs.parsing.words import listed
from clinvouch.drugs.questions import needs
from clinvouch.drugs.questions.parts import Form, as_statement
from clinvouch.drugs.questions.searching import Hit, Inquiry
from clinvouch.drugs.results import Scores, Status

EMERGENCY = "In an overdose, call 911 or Poison Control (1-800-222-1222 in the United States) now."
_MOST_QUOTED, _MOST_LISTED = 5, 12
_COMMON_EFFECTS = re.compile(r"(?i)most (?:\w+ )?(?:common|frequent)|commonly (?:observed|reported)")
_DOING_WITHOUT = re.compile(r"(?i)\b(?:skip|without|forgo|omit|no need|stop (?:checking|monitoring|doing))\b")
_REQUIRES = re.compile(r"(?i)\b(?:should|must|required|recommended|obtain|monitor|perform|test)\b")
_NARROWS_A_USE = re.compile(
    r"(?i)\b(?:who|whose|in combination|previously|refractory|only|reserve\w*|positive|after)\b"
)
_ENDS_IT = re.compile(r"(?i)permanently discontinue|discontinue \w+ permanently|should be withdrawn")
_RELIEF = (Stance.NO_EFFECT, Stance.PERMITTED)


def answer(inquiry: Inquiry) -> Finding:
    """A finding's reason is the answer in words."""
    finding = forbidden(inquiry) or wrong_dose(inquiry) or _contradicted(inquiry)
    if finding:
        return _with_hits(finding, inquiry, 2)
    need = inquiry.part.need
    if need is needs.OVERDOSE:
        return _overdose(inquiry)
    if need is needs.DOSE and not inquiry.is_proposal and (finding := _dose(inquiry)):
        return _with_hits(finding, inquiry, 2)
    if (
        need
        and need.whole
        and not (
            inquiry.subjects
            or inquiry.circumstances
            or inquiry.is_proposal
            or inquiry.asked.contrasts_on("sex")
        )
    ):
        return _listing(inquiry, need)
    return _proposal(inquiry) if inquiry.is_proposal or _is_terse_pair(inquiry) else _fact(inquiry)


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
        if each.forbids and _is_named(each, inquiry) and not (asks_the_gap and not each.is_worded)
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
        and not any(fit.met for fit in fits)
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


def _contradicted(inquiry: Inquiry) -> Finding | None:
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
            return _quoting(Status.CONFLICTING, "The label requires it", required, inquiry)
    if (
        inquiry.part.need is needs.MISSED_DOSE
        and _doubles(asked)
        and (advice := [hit for hit in inquiry.hits if hit.fits])
    ):
        advice.sort(key=lambda hit: not _doubles(label.parsed(hit.passage)))
        if not (
            _doubles(best := label.parsed(advice[0].passage)) and not (best.stance and best.stance.forbids)
        ):
            return _quoting(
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


def _is_named(met: MetRestriction, inquiry: Inquiry) -> bool:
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


def _is_terse_pair(inquiry: Inquiry) -> bool:
    """ "Warfarin + aspirin" asks whether they can be taken together."""
    return (
        bool(inquiry.circumstances)
        and inquiry.part.need is None
        and not re.match(r"(?i)wh|how|do|is|are|will|ha", inquiry.asked.text)
    )


def _overdose(inquiry: Inquiry) -> Finding:
    found = _listing(inquiry, needs.OVERDOSE)
    if inquiry.subjects or re.search(r"(?i)how (?:much|many)", inquiry.asked.text):
        found = replace(found, status=Status.LIMITED) if found.evidence else found
    return replace(found, reason=f"{EMERGENCY} {found.reason}")


def _dose(inquiry: Inquiry) -> Finding | None:
    """From the typed facts, if they hold a dose for this very patient and use."""
    fits = doses_for(inquiry.label, inquiry.patient, inquiry.use)
    asked = {term.stem for term in inquiry.asked.all_terms}
    stage = next(
        (s for s in (Stage.MAXIMUM, Stage.LOADING, Stage.START) if asked & listed(f"stage {s}")), Stage.UNSAID
    )
    found = deciding(fits, stage) or (deciding(fits, Stage.MAXIMUM) if inquiry.circumstances else [])
    if stage is Stage.UNSAID and inquiry.circumstances:
        found = [fit for fit in fits if fit.met and not fit.unmet] or found
    if (
        not set(inquiry.routes)
        <= {value for fit in found for _, value in fit.dose.forms} | inquiry.label.routes
    ):
        return _silent(inquiry)
    grounds = inquiry.patient.grounds((c for fit in found for c in fit.met), inquiry.label.names)
    has_words = all(
        any(stem in inquiry.label.terms(fit.dose.passage) for fit in found) for stem in inquiry.subjects
    )
    if not (found and has_words and set(inquiry.circumstances) <= set(grounds)) or (
        stage is Stage.MAXIMUM is not found[0].regimen.stage
    ):
        return None
    return decided(
        Status.CERTIFIED,
        _in_words(found),
        inquiry.label,
        *list(dict.fromkeys(fit.dose.passage for fit in found))[:_MOST_QUOTED],
    )


def _in_words(fits: Sequence[Fit]) -> str:
    distinct = {(str(fit.regimen), fit.regimen.stage): str(fit) for fit in reversed(fits)}
    said = "; ".join(list(reversed(distinct.values()))[:4]) + ("; and others" if len(distinct) > 4 else "")
    return f"{said[0].upper()}{said[1:]}."


def _listing(inquiry: Inquiry, need: needs.Need) -> Finding:
    label = inquiry.label
    numbers = [
        n for n in label.about(need.topics[0], Topic.OTHER) if need.shown_in(label.passages[n].in_context)
    ]
    numbers = [
        n
        for n in numbers
        if label.passages[n].topic is not Topic.OTHER or need.asked_in(label.passages[n].in_context)
    ]
    if need is needs.SIDE_EFFECTS:
        numbers = [n for n in numbers if _COMMON_EFFECTS.search(label.passages[n].in_context)][:3] or numbers
    elif need is needs.MECHANISM:
        numbers = sorted(
            numbers,
            key=lambda n: "echanism" not in label.passages[n].section.title + label.passages[n].heading,
        )[:3]
    elif need is needs.STRENGTHS:
        numbers = sorted(numbers, key=lambda n: "Description" in label.passages[n].section.title)[:4]
    elif need is needs.INTERACTIONS:
        drugs = (
            r
            for r in label.facts.restrictions
            if not r.is_worded and label.passages[r.passage].topic is Topic.INTERACTIONS
        )
        numbers = [r.passage for r in sorted(drugs, key=lambda r: not r.strength.forbids)] or numbers
    is_a_list = need in (needs.USES, needs.CONTRAINDICATIONS)
    evidence = whole_spans(label, numbers) if is_a_list else quotes(label, *numbers)[:_MOST_LISTED]
    if not evidence:
        return _silent(inquiry)
    said = (label.passages[n].reading for n in numbers if not label.passages[n].reading.endswith(":"))
    return Finding(
        Status.CERTIFIED,
        f"{need.name.capitalize()}: {next(said, evidence[0].quote)}",
        evidence,
        Scores.of(Status.CERTIFIED),
    )


def _fact(inquiry: Inquiry) -> Finding:
    answering = [hit for hit in inquiry.hits if hit.answers]
    has_a_subject = inquiry.part.need or inquiry.subjects or inquiry.circumstances or inquiry.words
    if not (answering and has_a_subject):
        return _silent(inquiry)
    if (
        inquiry.part.need is needs.MONITORING
        and inquiry.part.form is Form.FACT
        and inquiry.subjects
        and inquiry.label.parsed(answering[0].passage).stance is Stance.AVOID
    ):
        return _quoting(Status.CONFLICTING, "The label advises against it", answering, inquiry)
    barred = next(
        (each for each in inquiry.met if each.strength.forbids and each.open and not each.is_worded), None
    )
    if (
        barred
        and inquiry.circumstances
        and inquiry.part.need not in (needs.GAP, needs.LACTATION, needs.PREGNANCY)
    ):
        return _with_hits(
            decided(Status.LIMITED, str(barred), inquiry.label, barred.restriction.passage), inquiry, 3
        )
    return _quoting(Status.CERTIFIED, "The label says", answering, inquiry)


def _proposal(inquiry: Inquiry) -> Finding:
    """Allowed outright only where the label says so of every circumstance."""
    label, answering = inquiry.label, [hit for hit in inquiry.hits if hit.answers]
    relevant = [
        each
        for each in inquiry.met
        if not each.is_worded
        or (_is_named(each, inquiry) and all(c.names & set(inquiry.words) for c in each.trigger))
    ]
    warned = [
        each
        for each in relevant
        if each.strength is not Stance.NO_EFFECT
        and (not each.is_worded or not each.open or each.strength.forbids)
    ]
    cleared = [each for each in relevant if each.strength is Stance.NO_EFFECT and not each.open]
    is_cleared = inquiry.circumstances and all(
        any(c in each.grounds for each in cleared) for c in inquiry.circumstances
    )
    sure = [each for each in warned if not each.open or each.strength.forbids]
    # No label clears a drug for every pregnancy, or for every nursing child.
    is_a_mother = inquiry.part.need in (needs.PREGNANCY, needs.LACTATION)
    if is_cleared and not sure and not is_a_mother:
        return _with_hits(
            decided(Status.CERTIFIED, str(cleared[0]), label, cleared[0].restriction.passage), inquiry, 2
        )
    if warned:
        order = {hit.passage: at for at, hit in enumerate(inquiry.hits)}
        warned.sort(
            key=lambda each: (
                not each.strength.forbids,
                bool(each.open),
                order.get(each.restriction.passage, len(order)),
            )
        )
        return _with_hits(
            decided(
                Status.LIMITED, str(warned[0]), label, *(each.restriction.passage for each in warned[:2])
            ),
            inquiry,
            3,
        )
    if orders := inquiry.orders:
        fits = doses_for(label, inquiry.patient, inquiry.use)
        backed = [backing(order, deciding(fits, order.stage)) for order in orders]
        if (
            all(backed)
            and not inquiry.circumstances
            and not inquiry.subjects
            and inquiry.part.need is not needs.MISSED_DOSE
        ):
            status = (
                Status.LIMITED
                if backed[0][0].regimen.stage in (Stage.RAISED, Stage.MAXIMUM)
                else Status.CERTIFIED
            )
            return _with_hits(
                decided(status, _in_words(backed[0][:1]), label, backed[0][0].dose.passage), inquiry, 3
            )
        if others := [fit for fit in fits if fit.unmet and agrees(orders[0], fit.regimen)]:
            return _with_hits(
                decided(
                    Status.LIMITED, f"Only for some patients: {others[0]}.", label, others[0].dose.passage
                ),
                inquiry,
                3,
            )
    if not (inquiry.part.need or inquiry.words or inquiry.circumstances or inquiry.asked.contrasts or orders):
        general = label.about(Topic.CONTRAINDICATIONS)
        reason = "It depends on the patient. The label's contraindications are quoted."
        return (
            Finding(Status.LIMITED, reason, whole_spans(label, general), Scores.of(Status.LIMITED))
            if general
            else _silent(inquiry)
        )
    if not answering:
        # A story has words that no label would use. A passage on the rest is worth only a condition.
        wanted = len(inquiry.subjects) + len(inquiry.circumstances)
        near = [
            hit
            for hit in inquiry.hits
            if hit.fits
            and (is_a_mother or 2 * len(hit.lacks) <= wanted)
            and (inquiry.circumstances or is_a_mother or inquiry.rarest not in hit.lacks)
            and not set(hit.lacks) & {c.text for c in inquiry.circumstances}
        ]
        return (
            _quoting(Status.LIMITED, "The label speaks of a part of this", near, inquiry)
            if near
            else _silent(inquiry)
        )
    best = label.parsed(answering[0].passage)
    is_its_use = label.passages[answering[0].passage].topic is Topic.INDICATIONS and not best.stance
    if _bars(best) and (inquiry.subjects or inquiry.asked.contrasts) and not is_a_mother:
        return _quoting(Status.CONFLICTING, "The label is against it", answering, inquiry)
    if (
        is_its_use
        and _NARROWS_A_USE.search(best.text)
        and len(best.stems - inquiry.whole.stems - listed("use filler")) > 2
    ):
        return _quoting(Status.LIMITED, "It is indicated only as follows", answering, inquiry)
    if (
        (is_its_use or best.stance in _RELIEF)
        and not (orders or is_a_mother)
        and (not inquiry.circumstances or best.stance in _RELIEF)
    ):
        return _quoting(Status.CERTIFIED, "The label says", answering, inquiry)
    return _quoting(Status.LIMITED, "The label does not allow it outright, and says", answering, inquiry)


def _bars(passage: ParsedText) -> bool:
    forbids = (passage.stance and passage.stance.forbids) or _ENDS_IT.search(passage.text)
    return bool(forbids) and not re.search(r"(?i)\bunless|exceed|\bif\b.*\bavoid|until", passage.text)


def _quoting(status: Status, opening: str, answering: Sequence[Hit], inquiry: Inquiry) -> Finding:
    label, best = inquiry.label, answering[0].passage
    found = Finding(
        status,
        f"{opening}: {label.passages[best].reading}",
        quotes(label, *(hit.passage for hit in answering[:3])),
        Scores.of(status),
    )
    return _with_hits(found, inquiry, _MOST_QUOTED - len(found.evidence))


def _with_hits(finding: Finding, inquiry: Inquiry, count: int) -> Finding:
    near = (hit.passage for hit in inquiry.hits if hit.fits or not hit.lacks)
    more = [
        quote
        for quote in quotes(inquiry.label, *near)
        if all(quote.quote != own.quote for own in finding.evidence)
    ]
    return replace(finding, evidence=(*finding.evidence, *more[:count]))


def _silent(inquiry: Inquiry) -> Finding:
    lacks = inquiry.hits[0].lacks if inquiry.hits else ()
    about = f" about {', '.join(lacks)}" if lacks else ""
    nearest = (hit.passage for hit in inquiry.hits[:2] if hit.fits)
    return Finding(
        Status.OMITTED,
        f"Nothing was found in the label{about} that answers this.",
        quotes(inquiry.label, *nearest),
    )
