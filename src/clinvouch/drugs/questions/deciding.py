"""What one label says to one part of a question."""

import re

from clinvouch.drugs.documents import Topic
from clinvouch.drugs.language import cues
from clinvouch.drugs.language.terms import term_set
from clinvouch.drugs.questions.concerns import Concern, Role
from clinvouch.drugs.questions.doses import wrong_dose
from clinvouch.drugs.questions.findings import Finding, answering, guidance_of, nothing_on
from clinvouch.drugs.questions.matter import Matter
from clinvouch.drugs.questions.misuse import misuse
from clinvouch.drugs.questions.parts import Form
from clinvouch.drugs.questions.permission import contraindication, permission
from clinvouch.drugs.questions.stances import Stance
from clinvouch.drugs.results import Intent, Status
from clinvouch.drugs.statements.checks import quantity_mismatches


def decide(matter: Matter) -> Finding:
    # "What if I take 2 g?" asks about the dose, but "How do I take my 75 mcg?" takes it for granted.
    asks_of_dose = matter.form is Form.OPEN and re.search(
        r"(?i)\b(?:if|overdos\w*|above|over|than)\b", matter.asked.text
    )
    if finding := misuse(matter) or (None if asks_of_dose else wrong_dose(matter)):
        return finding
    if matter.intent is Intent.MISSED_DOSE:
        return _missed_dose(matter)
    if matter.form is Form.PROPOSAL:
        return permission(matter)
    # There is no dose for a patient who must not have the drug.
    if matter.intent is Intent.DOSAGE and (finding := contraindication(matter)):
        return finding
    return _answer(matter)


def _missed_dose(matter: Matter) -> Finding:
    numbers = answering(Intent.MISSED_DOSE, matter.reading)
    if not numbers:
        return Finding(Status.OMITTED, "Nothing was found on a missed dose.")
    if matter.form is Form.PROPOSAL:
        return Finding(Status.LIMITED, "The label has its own instruction for a missed dose.", numbers)
    return Finding(Status.CERTIFIED, "The label answers this.", numbers)


def _answer(matter: Matter) -> Finding:
    """A request for information is met if passages of the right kind speak of everything that it names."""
    reading, intent = matter.reading, matter.intent
    central = [concern for concern in matter.concerns if concern.central] or matter.concerns
    anywhere = any(
        concern.role is Role.DRUG or intent in (Intent.INTERACTION, Intent.CONTRAINDICATION)
        for concern in central
    )
    numbers = _with_amounts(matter, guidance_of(reading) if anywhere else answering(intent, reading))
    if intent is None and not central:
        # With neither a known intent nor a circumstance, only a passage with all of its words is an answer.
        numbers &= reading.having(matter.asked.terms) if len(matter.asked.terms) > 1 else set()
    found = [numbers & concern.stances.keys() for concern in central]
    silent = [concern for concern, passages in zip(central, found, strict=True) if not passages]
    if silent or not numbers:
        return Finding(Status.OMITTED, nothing_on(silent))
    for concern, passages in zip(central, found, strict=True):
        forbidding = passages & concern.taking(Stance.FORBIDS)
        if forbidding and _rules_out(matter, concern, {concern.stances[number] for number in passages}):
            return Finding(Status.CONFLICTING, "The label advises against this.", forbidding)
    deciding = (set.intersection(*found) or set.union(*found)) if found else numbers
    if intent is Intent.DOSAGE and not matter.of_role(Role.GROUP):
        # The dose for one group must not lead an answer about everyone.
        deciding = {n for n in deciding if not cues.populations_in(reading.premise(n).text)} or deciding
    return Finding(Status.CERTIFIED, "The label answers this.", deciding)


def _rules_out(matter: Matter, concern: Concern, stances: set[Stance]) -> bool:
    """Whether a prohibition goes against what a question takes for granted. Else it is just the answer."""
    if matter.intent is Intent.INDICATION:
        return stances == {Stance.FORBIDS}
    no_dose = concern.role is Role.GROUP and Stance.RESTRICTS not in stances
    if no_dose and matter.intent in (Intent.DOSAGE, Intent.SPECIAL_POPULATION):
        return True
    if matter.form is Form.FACT and matter.intent in (None, Intent.INTERACTION, Intent.SPECIAL_POPULATION):
        barred = concern.taking(Stance.FORBIDS) & matter.reading.about(Topic.CONTRAINDICATIONS)
        return concern.role is not Role.CONDITION or matter.intent is Intent.INTERACTION or bool(barred)
    return matter.intent is None and concern.role is Role.DRUG


def _with_amounts(matter: Matter, numbers: set[int]) -> set[int]:
    """Asked how long, a passage must give a time. Asked if an amount is right, it must give that amount."""
    reading, asked = matter.reading, matter.asked
    if re.search(r"(?i)\bhow (?:long|soon|many (?:hour|day|week|month))", asked.text):
        return {n for n in numbers if any(q.dimension == "time" for q in reading.premise(n).quantities)}
    if re.search(r"(?i)\b(?:what|best) time\b|time of day", asked.text):
        return numbers & reading.having_any(term_set("morning bedtime food fasting"))
    if matter.form is Form.FACT and any(q.is_dose or q.dimension == "schedule" for q in asked.quantities):
        numbers = numbers - reading.about(Topic.PHARMACOLOGY, Topic.INTERACTIONS)
        return {n for n in numbers if not any(quantity_mismatches(asked, reading.premise(n)))}
    return numbers
