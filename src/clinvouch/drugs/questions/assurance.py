"""Whether a passage that has a question's words is also the kind of answer that the question wants.

Any label has some sentence with a question's words. So only the kinds of answer that can be recognised are
certified, and any other passage is shown as the nearest.
"""

import re

from clinvouch.drugs.conditions import Aspect
from clinvouch.drugs.documents import Topic
from clinvouch.drugs.parsing.parsed import ParsedText, positions
from clinvouch.drugs.parsing.stances import Stance
from clinvouch.drugs.parsing.words import listed
from clinvouch.drugs.questions import needs
from clinvouch.drugs.questions.parts import Form, asks_for_an_effect
from clinvouch.drugs.questions.searching import Hit, Inquiry

_INSTRUCTION_AXES = ("food", "time of day")
_GROUPS = (Aspect.AGE, Aspect.WEIGHT, Aspect.PREGNANCY, Aspect.BREASTFEEDING, Aspect.LIVER)
_NOT_INJECTED = {"oral", "topical", "inhaled", "rectal"}
_ASKS_WHY = re.compile(r"(?i)\W*why\b")
_ASKS_THE_HOUR = re.compile(r"(?i)\b(?:when|time)\b")
_ASKS_A_TIME = re.compile(r"(?i)\b(?:how (?:long|soon)|when do(?:es)?|how many (?:hour|day|week|month|year))")


def surely_answers(hit: Hit, inquiry: Inquiry) -> bool:
    passage, asked = inquiry.label.parsed(hit.passage), inquiry.asked
    topic = inquiry.label.passages[hit.passage].topic
    if (
        topic in (Topic.STUDIES, Topic.ANIMAL_STUDIES)
        or _is_for_another_group(passage, inquiry)
        or not _axes(asked) <= _axes(passage)
        or (
            _ASKS_A_TIME.search(asked.text)
            and not has_a_time(passage)
            and inquiry.part.need is not needs.DURATION
        )
    ):
        return False
    match inquiry.part.need:
        case None if inquiry.circumstances:
            return inquiry.part.form is Form.FACT or not inquiry.subjects
        case None:
            is_a_harm = asks_for_an_effect(asked.text) and topic in needs.SIDE_EFFECTS.topics
            is_a_use = topic is Topic.INDICATIONS and set(inquiry.subjects) <= inquiry.label.facts.uses
            return bool(inquiry.subjects) and (is_a_harm or is_a_use)
        case needs.DOSE if inquiry.patient.is_child:
            # Only the typed facts can show that an amount is for this age and weight.
            return False
        case needs.DOSE if not (inquiry.circumstances or inquiry.subjects):
            # A dose in tablets or drops is no typed fact.
            return topic is Topic.DOSAGE and not inquiry.label.facts.doses
        case needs.DOSE:
            return bool(inquiry.circumstances) or passage.stance is Stance.NO_EFFECT
        case needs.MISSED_DOSE:
            return has_a_time(passage) or not has_a_time(inquiry.whole)
        case needs.GAP:
            return bool(inquiry.circumstances or inquiry.subjects or _axes(asked))
        case needs.TAKING:
            acts = {term.stem for term in asked.all_terms} & listed("act")
            gives_the_hour = _ASKS_THE_HOUR.search(asked.text) and _axes(passage)
            return bool(_axes(asked) or gives_the_hour or acts & set(inquiry.subjects))
    return True


def asks_for_a_reason(inquiry: Inquiry) -> bool:
    """No reason can be recognised, but for the one that "Why take it?" asks for."""
    is_bare = inquiry.part.need is needs.USES and not (inquiry.words or inquiry.asked.contrasts)
    return bool(_ASKS_WHY.match(inquiry.asked.text)) and not is_bare


def is_for_another_form(inquiry: Inquiry) -> bool:
    """A tablet's label cannot say how an injection is given."""
    routes = inquiry.label.routes
    return (
        inquiry.part.need in (needs.DOSE, needs.TAKING, needs.DURATION)
        and any(term.stem == "inject" for term in inquiry.asked.all_terms)
        and not inquiry.circumstances
        and bool(routes)
        and routes <= _NOT_INJECTED
    )


def has_a_time(parsed: ParsedText) -> bool:
    return bool(parsed.schedules) or any(quantity.unit == "hours" for quantity in parsed.quantities)


def _is_for_another_group(passage: ParsedText, inquiry: Inquiry) -> bool:
    """A half-life in children is no answer to one who has named no group."""
    if inquiry.circumstances or inquiry.part.need in (needs.PREGNANCY, needs.LACTATION):
        return False
    groups = [mark.condition for mark in passage.marks if mark.condition.aspect in _GROUPS]
    return bool({group.aspect for group in groups} - {group.aspect for group in groups if group.is_ordinary})


def _axes(parsed: ParsedText) -> set[str]:
    named = positions(parsed.own)
    return {
        each.axis for each in parsed.contrasts if each.axis in _INSTRUCTION_AXES and each.start not in named
    }
