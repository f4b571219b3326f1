"""Which of a label's restrictions a patient meets."""

from collections.abc import Iterable
from dataclasses import dataclass

from clinvouch.drugs.conditions import TAKEN, Aspect, Condition, Match, Patient
from clinvouch.drugs.documents import SERIOUS, Topic
from clinvouch.drugs.facts.model import Restriction
from clinvouch.drugs.labels import Label
from clinvouch.drugs.parsing.stances import Stance

_HEADLINES = {
    Stance.CONTRAINDICATED: "Contraindicated",
    Stance.AVOID: "The label advises against it",
    Stance.CAUTION: "The label urges caution",
    Stance.NO_EFFECT: "The label sets no restriction",
}
_ABSENT_UNLESS_SAID = (
    *TAKEN,
    Aspect.PREGNANCY,
    Aspect.BREASTFEEDING,
    Aspect.ALLERGY,
    Aspect.DIALYSIS,
    Aspect.AGE,
)


@dataclass(frozen=True, slots=True)
class MetRestriction:
    restriction: Restriction
    trigger: tuple[Condition, ...]
    """The alternative that is met."""
    grounds: tuple[Condition, ...]
    """What is known of the patient that meets it."""
    open: tuple[Condition, ...]
    """The parts of the trigger that may or may not hold. With none, the restriction surely applies."""

    @property
    def strength(self) -> Stance:
        return self.restriction.strength

    @property
    def forbids(self) -> bool:
        return self.strength.forbids and not self.open

    @property
    def is_worded(self) -> bool:
        """Whether it was met by words alone, with no drug or typed group."""
        return all(condition.aspect is Aspect.OTHER for condition in self.trigger)

    def __str__(self) -> str:
        trigger = ", ".join(map(str, self.trigger))
        exception = f" ({self.restriction.exception})" if self.restriction.exception else ""
        doubt = " That may or may not apply here." if self.open and self.strength.forbids else ""
        return f"{_HEADLINES[self.strength]}: {trigger}{exception}.{doubt}"


def restrictions_met(
    label: Label,
    patient: Patient,
    use: frozenset[str] = frozenset(),
    among: Iterable[Restriction] | None = None,
) -> list[MetRestriction]:
    """The strictest first. `use` holds the terms of what the drug is taken for, if that is known."""
    use &= label.facts.uses
    found = [
        met
        for restriction in (label.facts.restrictions if among is None else among)
        if not (use and restriction.use.terms and not use & restriction.use.terms)
        and (met := _met(restriction, label, patient))
    ]
    # An exception holds wherever the label repeats the ban, though it is not always repeated too.
    lifted = {met.trigger for met in found if is_exempt(met.restriction, label, patient)}
    found = [met for met in found if not (met.strength.forbids and met.trigger in lifted)]
    return sorted(found, key=lambda met: _rank(met, label))


def _met(restriction: Restriction, label: Label, patient: Patient) -> MetRestriction | None:
    best: MetRestriction | None = None
    for trigger in restriction.triggers:
        matches = {condition: patient.meets(condition, label.names) for condition in trigger}
        unknown = [c for c, match in matches.items() if match is Match.UNKNOWN and not c.is_ordinary]
        named = [c for c, match in matches.items() if match > Match.UNKNOWN and not c.is_ordinary]
        if Match.NO in matches.values() or not named or any(c.aspect in _ABSENT_UNLESS_SAID for c in unknown):
            continue
        if (
            unknown
            and all(c.aspect is Aspect.OTHER for c in named)
            and restriction.strength is not Stance.CONTRAINDICATED
        ):
            continue
        grounds = patient.grounds(named, label.names)
        if all(known.is_ordinary and not known.range.is_point for known in grounds):
            continue
        doubts = (*unknown, *(c for c in named if matches[c] is Match.MAYBE))
        if best is None or len(doubts) < len(best.open):
            best = MetRestriction(restriction, trigger, grounds, doubts)
    return best


def is_exempt(restriction: Restriction, label: Label, patient: Patient) -> bool:
    cues = ("except", "unless", "other", *(["without"] if restriction.strength.forbids else []))
    if not restriction.exception.lower().startswith(cues):
        return False
    return any(all(patient.meets(c, label.names) is Match.YES for c in each) for each in restriction.exempt)


def _rank(met: MetRestriction, label: Label) -> tuple[bool, int, bool, bool, bool]:
    topic = label.passages[met.restriction.passage].topic
    strength = list(Stance).index(met.strength)
    return not met.forbids, strength, bool(met.open), topic not in SERIOUS, topic is Topic.PATIENT_ADVICE
