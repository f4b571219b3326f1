"""Whether a label allows what a question proposes, once nothing in it objects outright."""

import re

from clinvouch.drugs.comparing.doses import agrees, backing, deciding, doses_for
from clinvouch.drugs.comparing.findings import Finding, decided, whole_spans
from clinvouch.drugs.documents import Topic
from clinvouch.drugs.parsing.parsed import ParsedText
from clinvouch.drugs.parsing.regimens import Stage
from clinvouch.drugs.parsing.stances import Stance
from clinvouch.drugs.parsing.words import listed
from clinvouch.drugs.questions import needs
from clinvouch.drugs.questions.assurance import has_a_time
from clinvouch.drugs.questions.objections import is_named
from clinvouch.drugs.questions.quoting import in_words, quoting, silent, with_hits
from clinvouch.drugs.questions.searching import Inquiry
from clinvouch.drugs.results import Scores, Status
from clinvouch.text.lexicon import term_set

_NARROWS_A_USE = re.compile(
    r"(?i)\b(?:who|whose|in combination|previously|refractory|only|reserve\w*|positive|after)\b"
)
_ENDS_IT = re.compile(r"(?i)permanently discontinue|discontinue \w+ permanently|should be withdrawn")
_RELIEF = (Stance.NO_EFFECT, Stance.PERMITTED)


def judge_proposal(inquiry: Inquiry) -> Finding:
    """Allowed outright only where the label says so of every circumstance."""
    label, answering = inquiry.label, [hit for hit in inquiry.hits if hit.answers]
    relevant = [
        each
        for each in inquiry.met
        if not each.is_worded
        or (is_named(each, inquiry) and all(c.names & set(inquiry.words) for c in each.trigger))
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
        return with_hits(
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
        return with_hits(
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
            and not (inquiry.subjects or inquiry.asked.contrasts_on("food"))
            and inquiry.part.need is not needs.MISSED_DOSE
        ):
            status = (
                Status.LIMITED
                if backed[0][0].regimen.stage in (Stage.RAISED, Stage.MAXIMUM)
                else Status.CERTIFIED
            )
            return with_hits(
                decided(status, in_words(backed[0][:1]), label, backed[0][0].dose.passage), inquiry, 3
            )
        if others := [fit for fit in fits if fit.unmet and agrees(orders[0], fit.regimen)]:
            return with_hits(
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
            else silent(inquiry)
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
            quoting(Status.LIMITED, "The label speaks of a part of this", near, inquiry)
            if near
            else silent(inquiry)
        )
    best = label.parsed(answering[0].passage)
    is_its_use = label.passages[answering[0].passage].topic is Topic.INDICATIONS and not best.stance
    if _bars(best) and (inquiry.subjects or inquiry.asked.contrasts) and not is_a_mother:
        return quoting(Status.CONFLICTING, "The label is against it", answering, inquiry)
    if (
        is_its_use
        and _NARROWS_A_USE.search(best.text)
        and len(best.stems - inquiry.whole.stems - listed("use filler")) > 2
    ):
        return quoting(Status.LIMITED, "It is indicated only as follows", answering, inquiry)
    # An indication allows a use and nothing else, and a rule for any late dose may not hold for this one.
    stops = any(term.stem in term_set("stop") for term in inquiry.whole.all_terms)
    is_off_the_point = (is_its_use and (stops or inquiry.part.need not in (None, needs.USES))) or (
        inquiry.part.need is needs.MISSED_DOSE and has_a_time(inquiry.whole)
    )
    if (
        (is_its_use or best.stance in _RELIEF)
        and not is_off_the_point
        and not (orders or is_a_mother)
        and (not inquiry.circumstances or best.stance in _RELIEF)
    ):
        return quoting(Status.CERTIFIED, "The label says", answering, inquiry)
    return quoting(Status.LIMITED, "The label does not allow it outright, and says", answering, inquiry)


def _bars(passage: ParsedText) -> bool:
    forbids = (passage.stance and passage.stance.forbids) or _ENDS_IT.search(passage.text)
    return bool(forbids) and not re.search(r"(?i)\bunless|exceed|\bif\b.*\bavoid|until", passage.text)
