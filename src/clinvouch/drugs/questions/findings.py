"""A finding, and the passages on which one of each intent may rest."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from clinvouch.drugs.documents import Topic
from clinvouch.drugs.language import cues
from clinvouch.drugs.language.terms import term_set
from clinvouch.drugs.questions.concerns import Concern
from clinvouch.drugs.reading import Reading, Wording
from clinvouch.drugs.results import Intent, Status

HOME_TOPIC = {
    Intent.INDICATION: Topic.INDICATIONS,
    Intent.DOSAGE: Topic.DOSAGE,
    Intent.CONTRAINDICATION: Topic.CONTRAINDICATIONS,
    Intent.INTERACTION: Topic.INTERACTIONS,
    Intent.PREGNANCY: Topic.PREGNANCY,
    Intent.LACTATION: Topic.LACTATION,
    Intent.MONITORING: Topic.WARNINGS,
    Intent.MISSED_DOSE: Topic.DOSAGE,
    Intent.SPECIAL_POPULATION: Topic.POPULATIONS,
}
_STUDIES = {Topic.STUDIES, Topic.ANIMAL_STUDIES}
_GUIDANCE = set(Topic) - _STUDIES - {Topic.ADVERSE_REACTIONS, Topic.OVERDOSE, Topic.PRODUCT}
_NARROWING = re.compile(
    r"(?i)\b(?:who|whose|only|after|previously|fail(?:ed|s)?|refractory|adjunct\w*|in combination|positive)\b"
)
_MISSED = re.compile(
    r"(?i)\b(?:miss(?:ed|es)?|forg[eo]ts?|skips?)\b.{0,50}\b(?:dose|take|tablet|pill|infusion|inject|capsule)"
    r"|(?:dose|infusion|tablet|injection).{0,50}\b(?:missed|skipped|forgotten)|double.{0,12} dose"
    r"|\b(?:2|two) doses (?:of \w+ )?(?:at|on|in|the same|to make)|\bvomit(?:s|ing occurs) "
    r"(?:\w+ ){0,3}(?:after|dose)"
    r"|(?:therapy|treatment|dosing).{0,20} interrupt(?:ed|ion) (?:for|of)|a delay of"
)


@dataclass(frozen=True, slots=True)
class Finding:
    status: Status
    reason: str
    passages: Collection[int] = ()
    """By number: those that decide the status. The best of them is quoted first."""
    firm: bool = False
    """A contraindication, a boxed warning or a broken instruction. No learned score may soften it."""

    @classmethod
    def against(cls, reason: str, passages: Collection[int]) -> "Finding":
        return cls(Status.CONFLICTING, reason, passages, firm=True)


def nothing_on(concerns: Sequence[Concern]) -> str:
    """The reason for an omission."""
    named = ", ".join(concern.words for concern in concerns)
    return f"Nothing was found on: {named}." if named else "Nothing was found on this."


def guidance_of(reading: Reading) -> set[int]:
    """The passages of the sections that say who may take a drug, and how."""
    return reading.about(*_GUIDANCE)


def answering(intent: Intent | None, reading: Reading) -> set[int]:
    """The passages that could answer a question of this intent."""
    match intent:
        case Intent.DOSAGE:
            return reading.about(Topic.DOSAGE) | (reading.having(term_set("dose")) & guidance_of(reading))
        case Intent.MISSED_DOSE:
            return reading.matching(_MISSED, guidance_of(reading))
        case Intent.MONITORING:
            watching = reading.having_any(term_set("monitor perform"))
            watching |= reading.having(term_set("therapeutic level"))
            return reading.about(Topic.DOSAGE) | (watching & reading.about(*_GUIDANCE - {Topic.PHARMACOLOGY}))
        case Intent.PREGNANCY:
            return reading.having_any(term_set("pregnancy contraception")) & guidance_of(reading)
        case Intent.LACTATION:
            return reading.having(term_set("breastfeeding")) & guidance_of(reading)
        case Intent.INDICATION | Intent.CONTRAINDICATION | Intent.INTERACTION:
            return reading.about(HOME_TOPIC[intent])
    return reading.about(*set(Topic) - _STUDIES)


def narrows_use(indication: Wording) -> bool:
    """Whether an indication holds only for some of those who have its condition."""
    return bool(_NARROWING.search(indication.text) or cues.RESTRICTS.search(indication.text))


def is_usual_dose(premise: Wording, question: Wording) -> bool:
    """Whether a passage gives the standard dose, and not one for a group that was not asked about."""
    named = re.search(
        r"(?i)(?<!maximum )(?:recommended|usual|initial|starting) (?:\w+ ){0,2}dos", premise.text
    )
    for_others = cues.populations_in(premise.text) - cues.populations_in(question.text)
    return bool(named and not for_others and any(quantity.is_dose for quantity in premise.quantities))
