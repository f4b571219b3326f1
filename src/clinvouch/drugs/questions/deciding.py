"""What one label says to one part of a question."""

import re
from collections.abc import Sequence

from clinvouch.drugs.documents import Topic
from clinvouch.drugs.language import cues
from clinvouch.drugs.language.terms import term_set
from clinvouch.drugs.questions.concerns import Concern, Role
from clinvouch.drugs.questions.doses import wrong_dose
from clinvouch.drugs.questions.findings import Finding, answering, guidance_of, is_usual_dose, nothing_on
from clinvouch.drugs.questions.matter import Matter
from clinvouch.drugs.questions.misuse import misuse
from clinvouch.drugs.questions.parts import Form
from clinvouch.drugs.questions.permission import barring, contraindication, permission
from clinvouch.drugs.questions.stances import Stance, stance_on
from clinvouch.drugs.reading import SUBJECT, Reading
from clinvouch.drugs.results import Intent, Status
from clinvouch.drugs.statements.checks import quantity_mismatches

_PLAIN_DOSE_WORDS = term_set("dose start recommend adult normal standard typical daily")
_HOW_MUCH = re.compile(
    r"(?i)\b(?:what|which)\b(?:'s)? (?:[\w-]+ ){0,5}dos(?:e|age|ing)\b|^(?:\w+ ){0,3}dos(?:e|age)\b"
)
_ROUTE_OF_DOSE = re.compile(rf"(?i)(\w+) (?:{SUBJECT} )?dos(?:e|age|ing)\b")
_DOSING_ADVICE = re.compile(
    r"(?i)\b(?:recommend|reduc|lower|increase\b|adjust|modif|start|initial|maximum|usual|limit)\w* "
    r"(?:\w+ ){0,3}dos|\bdos\w+ (?:\w+ ){0,4}(?:reduc|adjust|modif|recommended|should)"
)
_AGAINST_A_TEST = re.compile(
    r"(?i)^(?:routine )?(?:monitoring|testing|measur\w+)\b[^.;]* (?:is|are) not recommended"
    r"|\b(?:should not be|do not) used? [^.;]*\bto monitor"
)


def decide(matter: Matter) -> Finding:
    if finding := misuse(matter) or wrong_dose(matter):
        return finding
    if matter.intent is Intent.MISSED_DOSE:
        return _missed_dose(matter)
    if matter.form is Form.PROPOSAL:
        return permission(matter)
    # There is no dose for a patient who must not have the drug.
    if matter.intent is Intent.DOSAGE and (finding := contraindication(matter)):
        return finding
    return _advised_against(matter) or _no_such_route(matter) or _answer(matter)


def _asks_for_a_dose(matter: Matter) -> bool:
    return matter.intent is Intent.DOSAGE and bool(_HOW_MUCH.search(matter.asked.text))


def _advised_against(matter: Matter) -> Finding | None:
    """A use or patient that the label advises against, and for which it has no indication and no dose."""
    reading = matter.reading
    if _asks_for_a_dose(matter):
        advice = guidance_of(reading)
    elif matter.intent is Intent.INDICATION:
        advice = reading.about(Topic.BOXED_WARNING)
    else:
        return None
    for concern in matter.of_role(Role.CONDITION, Role.GROUP):
        forbidding = concern.taking(Stance.FORBIDS)
        addressed = (concern.stances.keys() - forbidding) & reading.about(Topic.INDICATIONS, Topic.DOSAGE)
        provided = any(
            stance_on("", reading, number) is not Stance.FORBIDS
            or any(quantity.is_dose for quantity in reading.premise(number).quantities)
            for number in addressed
        )
        if forbidding & advice and not provided:
            return Finding.against("The label advises against this.", forbidding & advice)
    return None


def _no_such_route(matter: Matter) -> Finding | None:
    """The dose by one route is no answer for another."""
    product = matter.reading.document.product
    given = cues.routes_in(" ".join(product.routes)) if product and _asks_for_a_dose(matter) else set()
    asked = _ROUTE_OF_DOSE.search(matter.asked.text)
    if given and asked and (lacking := cues.routes_in(asked[1]) - given):
        return Finding(Status.OMITTED, f"The stored label is not of a product for {min(lacking)} use.")
    return None


def _missed_dose(matter: Matter) -> Finding:
    numbers = answering(Intent.MISSED_DOSE, matter.reading)
    if not numbers:
        return Finding(Status.OMITTED, "Nothing was found on a missed dose.")
    if matter.form is Form.PROPOSAL:
        return Finding(Status.LIMITED, "The label has its own instruction for a missed dose.", numbers)
    return Finding(Status.CERTIFIED, "The label answers this.", numbers)


def _answer(matter: Matter) -> Finding:
    """A request for information is met if passages of the right kind speak of everything that it names."""
    named = [concern for concern in matter.concerns if concern.central] or matter.concerns
    if matter.intent is Intent.DOSAGE:
        named = [concern for concern in named if not _is_sole_use(concern, matter.reading)]
    numbers = _with_amounts(matter, _of_right_kind(matter, named))
    found = [numbers & concern.stances.keys() for concern in named]
    silent = [concern for concern, passages in zip(named, found, strict=True) if not passages]
    if silent or not numbers:
        return Finding(Status.OMITTED, nothing_on(silent))
    for concern, passages in zip(named, found, strict=True):
        forbidding = passages & concern.taking(Stance.FORBIDS)
        if forbidding and _rules_out(matter, concern, {concern.stances[number] for number in passages}):
            return Finding.against("The label advises against this.", forbidding)
    deciding = (set.intersection(*found) or set.union(*found)) if found else numbers
    may_name_a_test = named and matter.form is Form.FACT and matter.intent in (None, Intent.MONITORING)
    if may_name_a_test and (against := matter.reading.matching(_AGAINST_A_TEST, deciding)):
        return Finding.against("The label advises against this monitoring.", against)
    if matter.intent is Intent.DOSAGE and not matter.of_role(Role.GROUP):
        deciding = _for_everyone(matter, deciding)
    return Finding(Status.CERTIFIED, "The label answers this.", deciding)


def _of_right_kind(matter: Matter, named: Sequence[Concern]) -> set[int]:
    reading, intent = matter.reading, matter.intent
    spread_out = intent in (Intent.INTERACTION, Intent.CONTRAINDICATION)
    if any(spread_out or concern.role is Role.DRUG for concern in named):
        return guidance_of(reading)
    if _asks_for_a_dose(matter) and any(concern.role is Role.CONDITION for concern in named):
        # A case report or a study has the word "dose" too, and gives none.
        return reading.about(Topic.DOSAGE) | reading.matching(_DOSING_ADVICE, answering(intent, reading))
    if intent is None and [concern.words for concern in named] == ["adverse reactions"]:
        return reading.about(Topic.ADVERSE_REACTIONS) or answering(None, reading)
    if intent is None and not named:
        # With neither a known intent nor a circumstance, only a passage with all of its words is an answer.
        words = matter.asked.terms
        return answering(None, reading) & reading.having(words) if len(words) > 1 else set()
    return answering(intent, reading)


def _is_sole_use(concern: Concern, reading: Reading) -> bool:
    """A label with one indication does not name it again beside the dose."""
    uses = {
        number
        for number in reading.about(Topic.INDICATIONS)
        if reading.passages[number].lead_in or "indicated" in reading.passages[number].reading
    }
    unnamed = concern.stances.keys().isdisjoint(reading.about(Topic.DOSAGE))
    return unnamed and bool(uses) and uses <= concern.stances.keys() - concern.taking(Stance.FORBIDS)


def _for_everyone(matter: Matter, numbers: set[int]) -> set[int]:
    """The dose for one group must not lead an answer about everyone, nor a side remark one about the dose."""
    reading = matter.reading
    usual = {number for number in numbers if is_usual_dose(reading.premise(number), matter.whole)}
    if usual and _PLAIN_DOSE_WORDS >= matter.asked.terms >= term_set("dose"):
        return usual
    return {number for number in numbers if not cues.populations_in(reading.premise(number).text)} or numbers


def _rules_out(matter: Matter, concern: Concern, stances: set[Stance]) -> bool:
    """Whether a prohibition goes against what a question takes for granted. Else it is just the answer."""
    if matter.intent is Intent.INDICATION:
        return stances == {Stance.FORBIDS}
    no_dose = concern.role is Role.GROUP and Stance.RESTRICTS not in stances
    if no_dose and matter.intent in (Intent.DOSAGE, Intent.SPECIAL_POPULATION):
        return True
    if matter.form is Form.FACT and matter.intent in (None, Intent.INTERACTION, Intent.SPECIAL_POPULATION):
        barred = barring(concern, matter)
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
