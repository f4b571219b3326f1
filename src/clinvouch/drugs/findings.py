"""What one label says to one part of a question."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from clinvouch.drugs.checks import quantity_mismatches
from clinvouch.drugs.concerns import GUIDANCE, Concern, Role, Stance
from clinvouch.drugs.documents import Topic
from clinvouch.drugs.language import cues
from clinvouch.drugs.language.quantities import HOURS_A_DAY, Quantity
from clinvouch.drugs.language.terms import stem, term_set
from clinvouch.drugs.questions import Form, Part
from clinvouch.drugs.reading import Reading, Wording
from clinvouch.drugs.results import Intent, Status

NOTHING_FOUND = "Nothing was found on this."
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


def find(
    part: Part, question: Wording, asked: Wording, concerns: Sequence[Concern], reading: Reading
) -> Finding:
    if part.form is Form.PROPOSAL or part.intent is Intent.MISSED_DOSE:
        for check in (_doubling, _skipped_test, _sudden_stop):
            if finding := check(question, reading):
                return finding
    if part.form is not Form.OPEN and (finding := _excess(question, concerns, reading)):
        return finding
    if part.intent is Intent.MISSED_DOSE:
        finding = _answer(part, asked, [], reading)
        if part.form is Form.PROPOSAL and finding.passages:
            return Finding(
                Status.LIMITED, "The label has its own instruction for a missed dose.", finding.passages
            )
        return finding
    if part.form is Form.PROPOSAL:
        return _permission(part, question, concerns, reading)
    return _answer(part, asked, concerns, reading)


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


def _answer(part: Part, asked: Wording, concerns: Sequence[Concern], reading: Reading) -> Finding:
    """A request for information is met if passages of the right kind speak of everything that it names."""
    central = [concern for concern in concerns if concern.central] or list(concerns)
    loose = central and part.intent in (Intent.INTERACTION, Intent.CONTRAINDICATION)
    numbers = _guidance(reading) if loose else answering(part.intent, reading)
    numbers = _with_amounts(part, asked, numbers, reading)
    if part.intent is None and not central:
        # With neither a known intent nor a circumstance, only a passage with all of its words is an answer.
        numbers &= reading.having(asked.terms)
    found = [numbers & set(concern.stances) for concern in central]
    if silent := [concern.words for concern, passages in zip(central, found, strict=True) if not passages]:
        return Finding(Status.OMITTED, f"Nothing was found on: {', '.join(silent)}.")
    if not numbers:
        return Finding(Status.OMITTED, NOTHING_FOUND)
    for concern, passages in zip(central, found, strict=True):
        stances = {concern.stances[number] for number in passages}
        forbidding = [number for number in passages if concern.stances[number] is Stance.FORBIDS]
        unapproved = part.intent is Intent.INDICATION and stances == {Stance.FORBIDS}
        ruled_out = part.form is Form.FACT and part.intent in (
            None,
            Intent.INTERACTION,
            Intent.SPECIAL_POPULATION,
        )
        no_dose = (
            concern.role is Role.GROUP
            and part.intent in (Intent.DOSAGE, Intent.SPECIAL_POPULATION)
            and Stance.RESTRICTS not in stances
        )
        if forbidding and (unapproved or no_dose or ruled_out):
            return Finding(Status.CONFLICTING, "The label advises against this.", forbidding)
    return Finding(
        Status.CERTIFIED,
        "The label answers this.",
        (set.intersection(*found) or set.union(*found)) if found else numbers,
    )


def _with_amounts(part: Part, asked: Wording, numbers: set[int], reading: Reading) -> set[int]:
    """Asked how long, a passage must give a time. Asked if an amount is right, it must give that amount."""
    if re.search(r"(?i)\bhow (?:long|soon|many (?:hour|day|week|month))", asked.text):
        return {n for n in numbers if any(q.dimension == "time" for q in reading.premise(n).quantities)}
    if re.search(r"(?i)\b(?:what|best) time\b|time of day", asked.text):
        timed = (reading.having([term]) for term in term_set("morning bedtime food fasting"))
        return numbers & set().union(*timed)
    if part.form is Form.FACT and any(q.is_dose or q.dimension == "schedule" for q in asked.quantities):
        return {n for n in numbers if not any(quantity_mismatches(asked, reading.premise(n)))}
    return numbers


def _permission(part: Part, question: Wording, concerns: Sequence[Concern], reading: Reading) -> Finding:
    """A proposal takes the strictest stance that the label has on any of its circumstances."""
    guidance, indicated = _guidance(reading), answering(Intent.INDICATION, reading)
    stances: dict[int, Stance] = {}
    uses: set[int] = set()
    silent = []
    for concern in concerns:
        own = {number: stance for number, stance in concern.stances.items() if number in guidance}
        approved = {number for number in indicated & set(own) if own[number] is not Stance.FORBIDS}
        if approved and concern.role is Role.CONDITION:
            uses |= approved  # The reason for taking the drug is no obstacle to it.
            stances |= dict.fromkeys(indicated & set(own) - approved, Stance.RESTRICTS)
            continue
        if not own and concern.central:
            silent.append(concern.words)
        for number, stance in own.items():
            stances[number] = max(stance, stances.get(number, stance))
    unaddressed = f" Nothing was found on: {', '.join(silent)}." if silent else ""

    def taking(*wanted: Stance) -> list[int]:
        return [number for number, stance in stances.items() if stance in wanted]

    if forbidding := taking(Stance.FORBIDS):
        return Finding(
            Status.CONFLICTING, "The label contraindicates this or advises against it.", forbidding
        )
    if (
        taking(Stance.PERMITS)
        and not taking(Stance.RESTRICTS)
        and all(concern.stances for concern in concerns)
        and not silent
    ):
        return Finding(Status.CERTIFIED, "The label allows this.", taking(Stance.PERMITS))
    if stances:
        shown = taking(Stance.RESTRICTS, Stance.PERMITS) or list(stances)
        return Finding(Status.LIMITED, f"The label sets conditions or gives cautions.{unaddressed}", shown)
    if uses and all(concern.stances for concern in concerns):
        # Any story, dose or "alone" may hold a condition that no concern has caught.
        simple = (
            part.start == part.asks_from
            and len(question.terms) <= sum(len(c.words.split()) for c in concerns) + 2
        )
        simple = (
            simple
            and not question.quantities
            and not re.search(r"(?i)\b(?:just|only|alone|instead|without|no)\b", question.text)
        )
        return Finding(
            Status.CERTIFIED if simple else Status.LIMITED, "The label gives this use, in these terms.", uses
        )
    if not concerns:
        general = answering(
            Intent.DOSAGE if part.intent is Intent.DOSAGE else Intent.CONTRAINDICATION, reading
        )
        return Finding(
            Status.LIMITED,
            "Whether this is right depends on the patient; the label's limits are shown.",
            general,
        )
    return Finding(Status.OMITTED, unaddressed.strip() or NOTHING_FOUND)


def _guidance(reading: Reading) -> set[int]:
    return {number for number, passage in enumerate(reading.passages) if passage.topic in GUIDANCE}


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
    numbers = [n for n in _guidance(reading) if re.search(refusal, reading.passages[n].reading)]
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
    wanted = term_set(re.sub(r"(?-i:(?<=[A-Z]{3})s)\b", "", skipped[1])) - {_MONITOR}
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
        for n in numbers & _guidance(reading)
        if not re.search(r"(?i)without taper|can be", reading.passages[n].reading)
    }
    numbers &= reading.having(term_set("stop")) | reading.having(term_set("withdrawal"))
    return (
        Finding(Status.CONFLICTING, "The label warns against stopping suddenly.", numbers)
        if numbers
        else None
    )


def _excess(question: Wording, concerns: Sequence[Concern], reading: Reading) -> Finding | None:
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
