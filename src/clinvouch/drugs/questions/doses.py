"""A dose in a question, held against the doses of the label."""

import math
import re
from dataclasses import replace

from clinvouch.drugs.documents import Topic
from clinvouch.drugs.language import cues
from clinvouch.drugs.language.quantities import HOURS_A_DAY, Quantity
from clinvouch.drugs.questions.concerns import Role
from clinvouch.drugs.questions.findings import Finding, is_usual_dose
from clinvouch.drugs.questions.matter import Matter
from clinvouch.drugs.questions.parts import Form
from clinvouch.drugs.reading import SUBJECT, Wording
from clinvouch.drugs.statements.checks import quantity_mismatches

_CAP = re.compile(r"(?i)maximum|exceed|up to|not recommended")
_BESIDE_NAME = re.compile(
    rf"{SUBJECT}(?: (?:at|[\d.,]+ ?\w+|tablets?|capsules?|(?:should |can )?be \w+|is (?:taken|given)))* $"
)
_DAILY_CAP = re.compile(r"(?i)(?:exceed|maximum|more than)[^.;\d]{0,30}$")
_COUNTED = re.compile(
    rf"(?i)\b(?:tak(?:e|es|ing)|took|giv(?:e|ing)|is) (\w+) "
    rf"(?:(?:tablets |pills |capsules )?of (?:my |the )?)?(?:{SUBJECT} )?$"
)
_CALENDAR_SLACK = 1.1
_TOO_SMALL = 50
"""A dose this many times below the label's least is a slip of the unit, and no cautious start."""


def wrong_dose(matter: Matter) -> Finding | None:
    """A dose in the wrong unit, too often, or above every dose that the label gives for such a patient."""
    proposed = _proposed(matter)
    if proposed is None:
        return _too_often(matter)
    doses = _doses(matter, proposed)
    strengths = _doses(matter, proposed, Topic.PRODUCT)
    least = min((dose.value for own in (doses | strengths).values() for dose in own), default=0)
    if doses and _amount(proposed) * _TOO_SMALL < least:
        return Finding.against("This is far less than any dose in the label. Check the unit.", doses)
    highest = {number: _highest(own, matter.reading.premise(number)) for number, own in doses.items()}
    return _too_often(matter) or _excess(matter, proposed, highest)


def giving(matter: Matter) -> set[int]:
    """The passages that give the proposed dose and schedule as a usual one, if none warns against it."""
    proposed, reading = _proposed(matter), matter.reading
    if proposed is None or proposed.every is None:
        return set()
    doses = _doses(matter, proposed)
    naming = {number for number, own in doses.items() if any(map(proposed.equals, own))}
    if reading.matching(cues.FORBIDS, naming) or reading.matching(r"(?i)\bonly\b|restrict", naming):
        return set()
    return {
        number
        for number in doses
        if is_usual_dose(reading.premise(number), matter.whole)
        and not any(quantity_mismatches(matter.asked, reading.premise(number)))
        and all(number in concern.stances for concern in matter.concerns)
    }


def _too_often(matter: Matter) -> Finding | None:
    """A schedule, written with a dose or beside the drug's name, that is more frequent than the label's."""
    reading, question = matter.reading, matter.whole
    dose = _proposed(matter)
    proposed = [dose.every] if dose and dose.every else []
    proposed += [
        quantity.value
        for quantity in question.quantities
        if quantity.dimension == "schedule" and _BESIDE_NAME.search(question.text, 0, quantity.start)
    ]
    if not proposed or matter.form is Form.OPEN:
        return None
    gaps = {}
    for number in reading.about(Topic.DOSAGE):
        quantities = reading.premise(number).quantities
        schedules = [quantity for quantity in quantities if quantity.dimension == "schedule"]
        if schedules and any(quantity.is_dose for quantity in quantities):
            # A daily total may be split in any way.
            gaps[number] = min(0 if one.is_plain_daily else one.value for one in schedules)
    if gaps and min(proposed) * _CALENDAR_SLACK < min(gaps.values()):
        return Finding.against("The label gives this drug less often.", gaps)
    return None


def _excess(matter: Matter, proposed: Quantity, highest: dict[int, float]) -> Finding | None:
    caps = matter.reading.matching(_CAP, highest)
    special = [highest.keys() & concern.stances.keys() for concern in matter.of_role(Role.DRUG, Role.GROUP)]
    for numbers in (*special, set(highest), caps if proposed.every else set()):
        most = max((highest[number] for number in numbers), default=math.inf)
        if _amount(proposed) > most:
            shown = {number for number in numbers if highest[number] == most or number in caps}
            return Finding.against("This is more than the label gives for such a patient.", shown)
    return None


def _proposed(matter: Matter) -> Quantity | None:
    """The highest dose in the question that is a dose of this drug."""
    text = matter.whole.text

    def is_own(dose: Quantity) -> bool:
        of = re.match(r" of (\w+)", text[dose.end :])
        if (
            matter.form is Form.OPEN
        ):  # "How do I take my 75 mcg?" takes a dose for granted; "What if" does not.
            beside = _BESIDE_NAME.search(text, 0, dose.start) or (of and of[1] == SUBJECT)
            return bool(beside) and not re.search(r"(?i)\b(?:if|overdos\w*)\b", matter.asked.text)
        return of is None or of[1] in (SUBJECT, "it", "this", "my", "his", "her", "the")

    doses = (_in_all(q, matter.whole) for q in matter.whole.quantities if q.is_dose and is_own(q))
    return max(doses, key=_amount, default=None)


def _in_all(dose: Quantity, question: Wording) -> Quantity:
    """To take two 40 mg tablets is to take 80 mg."""
    counted = _COUNTED.search(question.text, 0, dose.start)
    counts = (q.value for q in question.quantities if counted and (q.start, q.end) == counted.span(1))
    return replace(dose, value=dose.value * next(counts, 1))


def _highest(doses: list[Quantity], passage: Wording) -> float:
    """A passage with "100 mg every 4 hours, not to exceed 400 mg a day" allows 400 mg, and not 600."""
    caps = [q for q in doses if q.every == HOURS_A_DAY and _DAILY_CAP.search(passage.text, 0, q.start)]

    def allowed(dose: Quantity) -> float:
        later = [cap.value for cap in caps if cap.start > dose.start and cap.value > dose.value]
        return min(_amount(dose), max(later, default=math.inf))

    return max(map(allowed, doses))


def _doses(matter: Matter, like: Quantity, topic: Topic = Topic.DOSAGE) -> dict[int, list[Quantity]]:
    """By passage, the doses that can be compared with this one."""
    reading = matter.reading
    found = {
        number: [q for q in reading.premise(number).quantities if q.dimension == like.dimension and q.value]
        for number in sorted(reading.about(topic))
    }
    return {number: doses for number, doses in found.items() if doses}


def _amount(dose: Quantity) -> float:
    return dose.daily or dose.value
