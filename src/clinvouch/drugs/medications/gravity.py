"""Which of the restrictions that a patient meets are serious, which are cautions, and which are noise."""

import re

from clinvouch.drugs.comparing.doses import doses_for
from clinvouch.drugs.comparing.restrictions import MetRestriction
from clinvouch.drugs.conditions import TAKEN, Aspect, Condition, Patient
from clinvouch.drugs.documents import Topic
from clinvouch.drugs.facts.model import Barred
from clinvouch.drugs.labels import Label
from clinvouch.drugs.medications.diagnoses import is_long_ago
from clinvouch.drugs.medications.results import Severity
from clinvouch.drugs.parsing.stances import Stance, find_cues

_LAST_RESORT = re.compile(r"(?i)\breserve concomitant")
_AROUND_AN_EVENT = re.compile(r"(?i)setting of|p(?:ost|eri)-?operative|recent|acute")
_OFFERS_ANOTHER = re.compile(r"(?i)\b(?:consider|choose|select) (?:\w+ ){0,3}(?:alternative|another)")
_AN_EFFECT = re.compile(r"(?i)\b(?:may|can) (?!not|be used)\w|(?<!not )\b(?:in|de)creases?\b|potentiat")
_LEAFLETS = (Topic.PATIENT_ADVICE, Topic.OTHER, Topic.PRODUCT)
_ORGANS = (Aspect.CLEARANCE, Aspect.LIVER)
_NORMAL_CLEARANCE = 60
_ADULT = 18


def severity_of(met: MetRestriction, label: Label, patient: Patient, use: frozenset[str]) -> Severity | None:
    """None for what a pharmacist would not want to read. `use` holds the terms of the order's own purpose."""
    passage = label.passages[met.restriction.passage]
    # A leaflet says again what the label has said, without its qualifiers.
    if met.strength is Stance.NO_EFFECT or not met.grounds or _is_leaflet(passage.topic, label):
        return None
    if _is_long_past(met):
        return None
    if met.restriction.bars is Barred.USE:
        return Severity.SERIOUS if met.forbids and _is_its_purpose(met, label, patient, use) else None
    if met.restriction.bars is Barred.ACT:
        return Severity.CAUTION if _names_a_drug(met) and not met.open else None
    if _is_serious(met, label, patient):
        return Severity.SERIOUS
    return Severity.CAUTION if _is_worth_saying(met, label) else None


def _is_long_past(met: MetRestriction) -> bool:
    """A ban "in the setting of" an operation is none for a patient who had it years ago."""
    is_timed = any(_AROUND_AN_EVENT.search(condition.text) for condition in met.trigger)
    return is_timed and any(is_long_ago(g.text) for g in met.grounds if g.aspect is Aspect.OTHER)


def _is_leaflet(topic: Topic, label: Label) -> bool:
    return topic in _LEAFLETS and bool(label.about(Topic.CONTRAINDICATIONS))


def _is_serious(met: MetRestriction, label: Label, patient: Patient) -> bool:
    passage = label.passages[met.restriction.passage]
    if any(condition.names == {"alcohol"} for condition in met.trigger):
        return met.forbids and met.strength is Stance.CONTRAINDICATED
    if met.forbids:
        is_a_summary = _is_of_the_elderly(met) or _has_a_dose_for(met, label, patient)
        return met.strength is Stance.CONTRAINDICATED or not is_a_summary
    if passage.topic is not Topic.BOXED_WARNING or met.open:
        return False
    if _names_a_drug(met):
        following = label.passages[met.restriction.passage :][:2]
        return any(_LAST_RESORT.search(each.reading) for each in following)
    is_pregnant = any(ground.aspect is Aspect.PREGNANCY for ground in met.grounds)
    return is_pregnant or bool(_OFFERS_ANOTHER.search(passage.reading))


def _is_of_the_elderly(met: MetRestriction) -> bool:
    """A label that means to bar an age gives it in years."""
    return all(c.aspect is Aspect.AGE and not c.in_numbers and c.range.low > _ADULT for c in met.trigger)


def _has_a_dose_for(met: MetRestriction, label: Label, patient: Patient) -> bool:
    """A ban for "renal impairment" is a summary, if the label gives a dose at this very clearance."""
    vague = {c.aspect for c in met.trigger if c.aspect in _ORGANS and not c.in_numbers and _is_ungraded(c)}
    fits = doses_for(label, patient) if vague else []
    return any(c.aspect in vague for fit in fits if not fit.unmet for c in fit.met)


def _is_ungraded(organ: Condition) -> bool:
    return not re.search(r"(?i)mild|moderate|severe|stage|child", organ.text)


def _is_its_purpose(met: MetRestriction, label: Label, patient: Patient, use: frozenset[str]) -> bool:
    """By the order, or else because no other diagnosis is as like the label's indications."""
    banned = frozenset().union(*(c.names for c in met.trigger if c.aspect is Aspect.OTHER))
    if use or not banned:
        return bool(banned) and banned <= use
    grounds = {ground.text for ground in met.grounds}
    diagnoses = (c for c in patient.conditions if c.aspect is Aspect.OTHER and c.names & label.facts.uses)
    return bool(banned & label.facts.uses and met.grounds) and grounds >= {c.text for c in diagnoses}


def _is_worth_saying(met: MetRestriction, label: Label) -> bool:
    passage = label.passages[met.restriction.passage]
    telling = [ground for ground in met.grounds if not _is_common(ground)]
    if met.open:
        # A doubt is worth raising where the note is only too loose, as "asthma" is for "severe asthma".
        is_near = all(Patient(tuple(telling)).grounds([wanted], label.names) for wanted in met.open)
        return met.strength.forbids and is_near
    if met.strength.forbids:
        return True
    if _names_a_drug(met):
        # The interactions section names many a class in passing, and advises nothing about it.
        is_named = any(condition.aspect is Aspect.DRUG for condition in met.trigger)
        is_substrate = any("substrate" in name for condition in met.trigger for name in condition.names)
        has_an_effect = passage.is_row or bool(_AN_EFFECT.search(passage.reading))
        return is_named or bool(find_cues(passage.in_context)) or (has_an_effect and not is_substrate)
    if met.is_worded:
        is_treated = any(condition.names <= label.facts.uses for condition in met.trigger)
        return not is_treated and bool(re.search(r"(?i)caution|with care|metabolizer", passage.reading))
    # Nearly every label urges care in the elderly. It matters where it changes the dose.
    is_of_its_dose = (
        passage.topic is Topic.DOSAGE and "prescribing information" not in passage.reading.lower()
    )
    return bool(telling) or ((is_of_its_dose or passage.topic is Topic.BOXED_WARNING) and _is_for_age(met))


def _is_common(ground: Condition) -> bool:
    floors = {Aspect.AGE: _ADULT, Aspect.CLEARANCE: _NORMAL_CLEARANCE}
    return ground.aspect in floors and ground.range.low >= floors[ground.aspect]


def _is_for_age(met: MetRestriction) -> bool:
    return all(ground.aspect is Aspect.AGE for ground in met.grounds)


def _names_a_drug(met: MetRestriction) -> bool:
    return any(condition.aspect in TAKEN for condition in met.trigger)
