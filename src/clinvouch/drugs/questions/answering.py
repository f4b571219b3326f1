"""What one label answers to one part of a question. Restrictions come first, as they do for a statement."""

import re
from collections.abc import Sequence
from dataclasses import replace

from clinvouch.drugs.comparing.doses import Fit, deciding, doses_for
from clinvouch.drugs.comparing.findings import Finding, decided, quotes, whole_spans
from clinvouch.drugs.conditions import Aspect
from clinvouch.drugs.documents import Topic
from clinvouch.drugs.parsing.regimens import Stage
from clinvouch.drugs.parsing.stances import Stance
from clinvouch.drugs.parsing.words import listed
from clinvouch.drugs.questions import needs
from clinvouch.drugs.questions.assurance import asks_for_a_reason, is_for_another_form, surely_answers
from clinvouch.drugs.questions.objections import contradicted, forbidden, wrong_dose
from clinvouch.drugs.questions.parts import Form
from clinvouch.drugs.questions.proposals import judge_proposal
from clinvouch.drugs.questions.quoting import MOST_LISTED, MOST_QUOTED, in_words, quoting, silent, with_hits
from clinvouch.drugs.questions.searching import Inquiry
from clinvouch.drugs.results import Scores, Status

EMERGENCY = "In an overdose, call 911 or Poison Control (1-800-222-1222 in the United States) now."
_SURE_AMONG = 3
_COUNT_OF_UNITS = re.compile(r"(?i)how many (?:tablet|capsule|pill)")
_COMMON_EFFECTS = re.compile(r"(?i)most (?:\w+ )?(?:common|frequent)|commonly (?:observed|reported)")


def answer(inquiry: Inquiry) -> Finding:
    """A finding's reason is the answer in words."""
    finding = forbidden(inquiry) or wrong_dose(inquiry) or contradicted(inquiry)
    if finding:
        return with_hits(finding, inquiry, 2)
    if is_for_another_form(inquiry):
        return Finding(Status.OMITTED, "The stored label is not that of an injection.")
    finding = _meeting_the_need(inquiry)
    if finding.status is Status.CERTIFIED and asks_for_a_reason(inquiry):
        return Finding(Status.LIMITED, f"This may not say why. {finding.reason}", finding.evidence)
    return finding


def _meeting_the_need(inquiry: Inquiry) -> Finding:
    need = inquiry.part.need
    if need is needs.OVERDOSE:
        return _overdose(inquiry)
    if need is needs.DOSE and not inquiry.is_proposal and (finding := _dose(inquiry)):
        return with_hits(finding, inquiry, 2)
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
    return judge_proposal(inquiry) if inquiry.is_proposal or _is_terse_pair(inquiry) else _fact(inquiry)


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
        return silent(inquiry)
    by_weight = [fit for fit in fits if fit.met and {c.aspect for c in fit.unmet} == {Aspect.WEIGHT}]
    if by_weight and not found:
        return _giving(Status.LIMITED, by_weight, inquiry, "It depends on weight. ")
    grounds = inquiry.patient.grounds((c for fit in found for c in fit.met), inquiry.label.names)
    has_words = all(
        any(stem in inquiry.label.terms(fit.dose.passage) for fit in found) for stem in inquiry.subjects
    )
    if not (found and has_words and set(inquiry.circumstances) <= set(grounds)) or (
        stage is Stage.MAXIMUM is not found[0].regimen.stage
    ):
        return None
    # The facts hold amounts. How many tablets make one depends on the strength at hand.
    status = Status.LIMITED if _COUNT_OF_UNITS.search(inquiry.asked.text) else Status.CERTIFIED
    return _giving(status, found, inquiry)


def _giving(status: Status, fits: Sequence[Fit], inquiry: Inquiry, opening: str = "") -> Finding:
    passages = list(dict.fromkeys(fit.dose.passage for fit in fits))[:MOST_QUOTED]
    return decided(status, opening + in_words(fits), inquiry.label, *passages)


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
    evidence = whole_spans(label, numbers) if is_a_list else quotes(label, *numbers)[:MOST_LISTED]
    if not evidence:
        return silent(inquiry)
    said = (label.passages[n].reading for n in numbers if not label.passages[n].reading.endswith(":"))
    whose = f" of {label.document.title} only" if need is needs.STRENGTHS else ""
    return Finding(
        Status.CERTIFIED,
        f"{need.name.capitalize()}{whose}: {next(said, evidence[0].quote)}",
        evidence,
        Scores.of(Status.CERTIFIED),
    )


def _fact(inquiry: Inquiry) -> Finding:
    answering = [hit for hit in inquiry.hits if hit.answers]
    has_a_subject = inquiry.part.need or inquiry.subjects or inquiry.circumstances or inquiry.words
    if not (answering and has_a_subject):
        return silent(inquiry)
    if (
        inquiry.part.need is needs.MONITORING
        and inquiry.part.form is Form.FACT
        and inquiry.subjects
        and inquiry.label.parsed(answering[0].passage).stance is Stance.AVOID
    ):
        return quoting(Status.CONFLICTING, "The label advises against it", answering, inquiry)
    barred = next(
        (each for each in inquiry.met if each.strength.forbids and each.open and not each.is_worded), None
    )
    if (
        barred
        and inquiry.circumstances
        and inquiry.part.need not in (needs.GAP, needs.LACTATION, needs.PREGNANCY)
    ):
        return with_hits(
            decided(Status.LIMITED, str(barred), inquiry.label, barred.restriction.passage), inquiry, 3
        )
    if sure := [hit for hit in answering[:_SURE_AMONG] if surely_answers(hit, inquiry)]:
        return quoting(Status.CERTIFIED, "The label says", sure, inquiry)
    if inquiry.subjects or inquiry.circumstances:
        return quoting(Status.LIMITED, "This may not answer it, but the label says", answering, inquiry)
    return silent(inquiry)
