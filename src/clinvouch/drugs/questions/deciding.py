"""What one label says to one part of a question."""

import re
from collections.abc import Sequence

from clinvouch.drugs.documents import Topic
from clinvouch.drugs.language.terms import term_set
from clinvouch.drugs.questions.concerns import Concern, Role
from clinvouch.drugs.questions.findings import Finding, answering, guidance_of
from clinvouch.drugs.questions.misuse import misuse
from clinvouch.drugs.questions.parts import Form, Part
from clinvouch.drugs.questions.stances import Stance
from clinvouch.drugs.reading import Reading, Wording
from clinvouch.drugs.results import Intent, Status
from clinvouch.drugs.statements.checks import quantity_mismatches

NOTHING_FOUND = "Nothing was found on this."
CONTRAINDICATED = "The label contraindicates this or advises against it."
_CAUTIONARY = (Topic.BOXED_WARNING, Topic.WARNINGS, Topic.INTERACTIONS)


def decide(
    part: Part, question: Wording, asked: Wording, concerns: Sequence[Concern], reading: Reading
) -> Finding:
    if finding := misuse(part, question, concerns, reading):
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
    # There is no dose for a patient who must not have the drug.
    if part.intent is Intent.DOSAGE and (finding := contraindication(question, concerns, reading)):
        return finding
    return _answer(part, asked, concerns, reading)


def contraindication(question: Wording, concerns: Sequence[Concern], reading: Reading) -> Finding | None:
    """The contraindications that a question's circumstances meet, other than the reason for the drug."""
    numbers = {
        number
        for concern in concerns
        if not _uses(concern, question, reading)
        for number in _barring(concern, reading)
    }
    return Finding(Status.CONFLICTING, CONTRAINDICATED, numbers) if numbers else None


def _barring(concern: Concern, reading: Reading) -> set[int]:
    return {
        number
        for number, stance in concern.stances.items()
        if stance is Stance.FORBIDS and reading.passages[number].topic is Topic.CONTRAINDICATIONS
    }


def _uses(concern: Concern, question: Wording, reading: Reading) -> set[int]:
    """The passages that give a condition as a reason to take the drug.

    A drug that prevents an event may be contraindicated in those who have had one.
    """
    past = r"after|since|had|history of|prior|previous|past|recent"
    if concern.role is not Role.CONDITION or (
        _barring(concern, reading) and _follows(past, concern, question)
    ):
        return set()
    return {
        number
        for number, stance in concern.stances.items()
        if stance is not Stance.FORBIDS and reading.passages[number].topic is Topic.INDICATIONS
    }


def _follows(cue: str, concern: Concern, question: Wording) -> bool:
    pattern = rf"(?i)\b(?:{cue}) (?:\w+ ){{0,2}}{re.escape(concern.words)}"
    return bool(re.search(pattern, question.text))


def _answer(part: Part, asked: Wording, concerns: Sequence[Concern], reading: Reading) -> Finding:
    """A request for information is met if passages of the right kind speak of everything that it names."""
    central = [concern for concern in concerns if concern.central] or list(concerns)
    loose = any(
        concern.role is Role.DRUG or part.intent in (Intent.INTERACTION, Intent.CONTRAINDICATION)
        for concern in central
    )
    numbers = guidance_of(reading) if loose else answering(part.intent, reading)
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
        about_use = part.intent in (None, Intent.INTERACTION, Intent.SPECIAL_POPULATION)
        ruled_out = about_use and (
            part.form is Form.FACT or (part.intent is None and concern.role is Role.DRUG)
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
    guidance, indicated = guidance_of(reading), answering(Intent.INDICATION, reading)
    stances: dict[int, Stance] = {}
    uses: set[int] = set()
    silent = []
    for concern in concerns:
        own = {number: stance for number, stance in concern.stances.items() if number in guidance}
        if approved := _uses(concern, question, reading):
            uses |= approved  # The reason for taking the drug is no obstacle to it.
            stances |= dict.fromkeys(indicated & set(own) - approved, Stance.RESTRICTS)
            if not _follows(r"for|treat\w*|prevent\w*", concern, question):
                stances = dict.fromkeys(_barring(concern, reading), Stance.RESTRICTS) | stances
            continue
        if not own and concern.central:
            silent.append(concern.words)
        for number, stance in own.items():
            # A drug or condition is not named among the warnings for nothing.
            if concern.role is not Role.GROUP and reading.passages[number].topic in _CAUTIONARY:
                stance = stance or Stance.RESTRICTS
            stances[number] = max(stance, stances.get(number, stance))
    unaddressed = f" Nothing was found on: {', '.join(silent)}." if silent else ""

    def taking(*wanted: Stance) -> list[int]:
        return [number for number, stance in stances.items() if stance in wanted]

    if forbidding := taking(Stance.FORBIDS):
        return Finding(Status.CONFLICTING, CONTRAINDICATED, forbidding)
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
    general = answering(Intent.DOSAGE if part.intent is Intent.DOSAGE else Intent.CONTRAINDICATION, reading)
    if general and not concerns:
        return Finding(
            Status.LIMITED,
            "Whether this is right depends on the patient; the label's limits are shown.",
            general,
        )
    return Finding(Status.OMITTED, unaddressed.strip() or NOTHING_FOUND)
