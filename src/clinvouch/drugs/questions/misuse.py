"""Proposals that go against an instruction: doubling up, skipping tests, stopping short, taking too much."""

import re
from collections.abc import Collection, Sequence

from clinvouch.drugs.documents import Topic
from clinvouch.drugs.language import cues
from clinvouch.drugs.language.quantities import HOURS_A_DAY, Quantity
from clinvouch.drugs.language.terms import stem, term_set
from clinvouch.drugs.questions.concerns import Concern, Role
from clinvouch.drugs.questions.findings import Finding, answering, guidance_of
from clinvouch.drugs.questions.parts import Form, Part
from clinvouch.drugs.reading import Reading, Wording
from clinvouch.drugs.results import Intent, Status


def misuse(part: Part, question: Wording, concerns: Sequence[Concern], reading: Reading) -> Finding | None:
    if part.form is Form.PROPOSAL or part.intent is Intent.MISSED_DOSE:
        for check in (_doubling, _skipped_test, _sudden_stop):
            if finding := check(question, reading):
                return finding
    return None if part.form is Form.OPEN else excess(question, concerns, reading)


def _doubling(question: Wording, reading: Reading) -> Finding | None:
    if not re.search(
        r"(?i)\bdoubl|catch up|(?:take|taking|give) (?:two|2(?! ?m?c?g)|both|an? (?:extra|second)|twice)\b"
        r"|twice (?:as much|the)",
        question.text,
    ):
        return None
    refusal = (
        r"(?i)\b(?:not|never|no)\b.{0,40}(?:doubl|\b(?:two|2) (?:\w+ )?(?:doses|tablets|capsules)|extra"
        r"|additional dose|more than (?:one|1|prescribed)|make up)|skip (?:the|that) (?:missed )?dose"
    )
    numbers = [n for n in guidance_of(reading) if re.search(refusal, reading.passages[n].reading)]
    if numbers:
        return Finding(Status.CONFLICTING, "The label says not to take extra doses.", numbers)
    if instructions := answering(Intent.MISSED_DOSE, reading):
        return Finding(Status.LIMITED, "The label has its own instruction for a missed dose.", instructions)
    return None


def _skipped_test(question: Wording, reading: Reading) -> Finding | None:
    skipped = re.search(
        r"(?i)\b(?:skip|skipping|without|forgo|omit|no need (?:for|to)|not bother"
        r"|stop (?:checking|monitoring|doing|getting))\b([^,.?]*)",
        question.text,
    )
    if not skipped or not re.search(
        r"(?i)monitor|check|test|\blab|screen|scan|exam|count|level|genotyp|gram\b|(?-i:[A-Z]{3})", skipped[1]
    ):
        return None
    wanted = term_set(re.sub(r"(?-i:(?<=[A-Z]{3})s)\b", "", skipped[1])) - {stem("monitor")}
    rarest = sorted(
        (term for term in wanted if reading.has(term)), key=lambda term: (-reading.weight(term), term)
    )
    numbers = {n for term in rarest for n in reading.having([term])} & answering(Intent.MONITORING, reading)
    numbers = {n for n in numbers if not cues.PERMITS.search(reading.passages[n].reading)}
    return Finding(Status.CONFLICTING, "The label calls for this monitoring.", numbers) if numbers else None


def _sudden_stop(question: Wording, reading: Reading) -> Finding | None:
    if not re.search(
        r"(?i)cold turkey|without (?:a )?taper|abrupt|sudden|just (?:stop|quit|stay off)"
        r"|(?:stop|quit)\w* (?:\w+ ){0,3}(?:today|tomorrow|now)",
        question.text,
    ):
        return None
    numbers = (
        reading.having(term_set("abrupt"))
        | reading.having(term_set("taper stop"))
        | reading.having(term_set("premature stop"))
    )
    numbers = {
        n
        for n in numbers & guidance_of(reading)
        if not re.search(r"(?i)without taper|can be", reading.passages[n].reading)
    }
    numbers &= reading.having(term_set("stop")) | reading.having(term_set("withdrawal"))
    return (
        Finding(Status.CONFLICTING, "The label warns against stopping suddenly.", numbers)
        if numbers
        else None
    )


def excess(question: Wording, concerns: Sequence[Concern], reading: Reading) -> Finding | None:
    """A proposed dose above every dose that the label gives for such a patient."""
    proposed = max((q for q in question.quantities if q.is_dose), key=_amount, default=None)
    if proposed is None:
        return None

    def doses(numbers: Collection[int]) -> dict[int, float]:
        found = {
            n: [_amount(q) for q in reading.premise(n).quantities if q.dimension == proposed.dimension]
            for n in numbers
        }
        return {number: max(amounts) for number, amounts in found.items() if amounts}

    dosing = {n for n, passage in enumerate(reading.passages) if passage.topic is Topic.DOSAGE}
    general = doses(dosing)
    capped = {
        n: dose
        for n, dose in general.items()
        if re.search(r"(?i)maximum|exceed|up to|not recommended", reading.passages[n].reading)
    }
    special = [doses(dosing & set(c.stances)) for c in concerns if c.role is not Role.CONDITION]
    gaps = [q.value for n in general for q in reading.premise(n).quantities if q.dimension == "schedule"]
    if proposed.every and gaps and proposed.every <= HOURS_A_DAY < min(gaps):
        return Finding(Status.CONFLICTING, "The label does not give this drug daily.", general)
    for limits in (*special, general, capped if proposed.every else {}):
        if limits and _amount(proposed) > max(limits.values()):
            highest = [number for number, dose in limits.items() if dose == max(limits.values())]
            return Finding(
                Status.CONFLICTING,
                "This is more than the label gives for such a patient.",
                {*highest, *(set(capped) & set(limits))},
            )
    return None


def _amount(dose: Quantity) -> float:
    return dose.daily or dose.value
