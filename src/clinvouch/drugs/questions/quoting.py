"""Choosing the passages to show for a part of a question."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from clinvouch.drugs.documents import SERIOUS, Topic
from clinvouch.drugs.language import cues
from clinvouch.drugs.passages import Passage
from clinvouch.drugs.reading import Hit, Reading, Wording
from clinvouch.drugs.results import Intent
from clinvouch.search.embedder import Embedder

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
_QUOTES, _DECIDING_FIRST = 5, 3
_LONGEST_QUOTE = 480
_SECONDARY = (Topic.PATIENT_ADVICE, Topic.PHARMACOLOGY, Topic.STUDIES, Topic.ADVERSE_REACTIONS, Topic.OTHER)
_WANTS_AMOUNT = re.compile(
    r"(?i)how (?:long|often|much|many|far)|what .*(?:level|range|count)|\bdos(?:e|age|ing)\b|titrat"
)


def ranked(
    question: Wording,
    intent: Intent | None,
    among: Collection[int] | None,
    reading: Reading,
    embedder: Embedder,
    least_similarity: float = -1,
) -> list[Passage]:
    """Passages by how well they answer: near in meaning, from the prescribing text, and to the point."""

    def merit(hit: Hit) -> float:
        passage = hit.passage
        return (
            hit.relevance
            + 0.12 * (intent is not None and passage.topic is HOME_TOPIC[intent])
            + 0.08 * bool(cues.FORBIDS.search(passage.reading) or cues.RESTRICTS.search(passage.reading))
            + 0.12 * bool(_WANTS_AMOUNT.search(question.text) and hit.premise.quantities)
            + 0.12 * (passage.topic in SERIOUS)
            + 0.15 * (intent is Intent.DOSAGE and _is_usual_dose(hit.premise, question))
            - 0.12 * (passage.topic in _SECONDARY)
            - 0.2 * (bool(cues.ANIMAL.search(passage.reading)) > bool(cues.ANIMAL.search(question.text)))
            - 0.2 * (len(passage.reading) < 24 and passage.topic not in SERIOUS)
        )

    hits = sorted(reading.search(question, embedder, among=among), key=merit, reverse=True)
    return [hit.passage for hit in hits if hit.similarity >= least_similarity]


def best_quotes(deciding: Sequence[Passage], related: Sequence[Passage], reading: Reading) -> list[Passage]:
    """The best few, each run on through the sentences that follow it, where the advice usually is."""
    quotes: list[Passage] = []
    for passage in [*deciding[:_DECIDING_FIRST], *related, *deciding[_DECIDING_FIRST:]]:
        if len(quotes) < _QUOTES and not any(quote.start <= passage.start < quote.end for quote in quotes):
            quotes.append(run_on(passage, quotes, reading))
    return quotes


def whole_list(numbers: Collection[int], reading: Reading) -> list[Passage]:
    """Every one of these passages, with neighbours joined: a list of contraindications is never cut short."""
    quotes: list[Passage] = []
    for number in sorted(numbers):
        passage = reading.passages[number]
        if number - 1 in numbers and quotes[-1].section == passage.section:
            quotes[-1] = replace(quotes[-1], end=passage.end)
        else:
            quotes.append(passage)
    return quotes


def _is_usual_dose(premise: Wording, question: Wording) -> bool:
    """Whether a passage gives the standard dose, and not one for a group that was not asked about."""
    named = re.search(r"(?i)(?:recommended|usual|initial|starting) (?:\w+ ){0,2}dos", premise.text)
    for_others = cues.populations_in(premise.text) - cues.populations_in(question.text)
    return bool(named and not for_others and any(quantity.is_dose for quantity in premise.quantities))


def run_on(passage: Passage, taken: Sequence[Passage], reading: Reading) -> Passage:
    """A passage with the sentences or items that continue it, up to any that is already `taken`."""
    for following in reading.following(passage):
        continues = following.context == passage.context or (
            following.lead_in and following.lead_in in passage.reading
        )
        same = following.section == passage.section and continues
        too_long = following.end - passage.start > _LONGEST_QUOTE
        if not same or too_long or any(quote.start == following.start for quote in taken):
            break
        passage = replace(passage, end=following.end)
    return passage
