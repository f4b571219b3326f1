"""A finding, and the passages on which one of each intent may rest."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from clinvouch.drugs.documents import Topic
from clinvouch.drugs.language.terms import stem, term_set
from clinvouch.drugs.reading import Reading
from clinvouch.drugs.results import Intent, Status

GUIDANCE = frozenset(Topic) - {
    Topic.STUDIES,
    Topic.ANIMAL_STUDIES,
    Topic.ADVERSE_REACTIONS,
    Topic.OVERDOSE,
    Topic.PRODUCT,
}
"""The sections that say who may take a drug, and how."""

_DOSE, _MONITOR = stem("dose"), stem("monitor")
_TOPICS = {
    Intent.INDICATION: {Topic.INDICATIONS},
    Intent.CONTRAINDICATION: {Topic.CONTRAINDICATIONS},
    Intent.INTERACTION: {Topic.INTERACTIONS},
}


@dataclass(frozen=True, slots=True)
class Finding:
    status: Status
    reason: str
    passages: Collection[int] = ()
    """By number: those that decide the status. The nearest of them are quoted."""


def answering(intent: Intent | None, reading: Reading) -> set[int]:
    """The passages that could answer a question of this intent."""

    def where(test: Callable[[int], object]) -> set[int]:
        return {number for number in range(len(reading.passages)) if test(number)}

    def topic(number: int) -> Topic:
        return reading.passages[number].topic

    match intent:
        case Intent.DOSAGE:
            dosing = reading.having([_DOSE])
            return where(lambda n: topic(n) is Topic.DOSAGE or (n in dosing and topic(n) in GUIDANCE))
        case Intent.MISSED_DOSE:
            missed = (
                r"(?i)\b(?:miss(?:ed|es)?|forg[eo]ts?|skips?)\b.{0,50}\b(?:dose|take|tablet|pill|infusion"
                r"|inject|capsule)|(?:dose|infusion|tablet|injection).{0,50}\b(?:missed|skipped"
                r"|forgotten)|double.{0,12} dose|\b(?:2|two) doses"
                r"|(?:therapy|treatment|dosing).{0,20} interrupt(?:ed|ion) (?:for|of)"
            )
            return where(lambda n: topic(n) in GUIDANCE and re.search(missed, reading.passages[n].reading))
        case Intent.MONITORING:
            watching = (
                reading.having([_MONITOR])
                | reading.having(term_set("therapeutic level"))
                | reading.having(["perform"])
            )
            return {n for n in watching if topic(n) in GUIDANCE - {Topic.PHARMACOLOGY}} | where(
                lambda n: topic(n) is Topic.DOSAGE
            )
        case Intent.PREGNANCY:
            return reading.having(term_set("pregnancy")) | reading.having(term_set("contraception"))
        case Intent.LACTATION:
            return reading.having(term_set("breastfeeding"))
        case Intent.INDICATION | Intent.CONTRAINDICATION | Intent.INTERACTION:
            return where(lambda n: topic(n) in _TOPICS[intent])
    return where(lambda n: topic(n) not in (Topic.STUDIES, Topic.ANIMAL_STUDIES))


def guidance_of(reading: Reading) -> set[int]:
    return {number for number, passage in enumerate(reading.passages) if passage.topic in GUIDANCE}
