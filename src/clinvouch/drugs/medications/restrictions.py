"""The labels' restrictions that this patient, or another drug on the list, meets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from clinvouch.drugs.comparing.findings import quotes
from clinvouch.drugs.comparing.restrictions import MetRestriction, restrictions_met
from clinvouch.drugs.conditions import TAKEN, Aspect, Condition, Patient
from clinvouch.drugs.documents import Topic
from clinvouch.drugs.facts.model import Restriction
from clinvouch.drugs.labels import Label
from clinvouch.drugs.medications.entries import Listed
from clinvouch.drugs.medications.profile import Profile
from clinvouch.drugs.medications.results import Finding, FindingKind, Severity
from clinvouch.drugs.parsing.stances import Stance
from clinvouch.terminology.drug_names import moiety
from clinvouch.text.lexicon import term_set

_POPULATIONS = (Aspect.AGE, Aspect.WEIGHT, Aspect.PREGNANCY, Aspect.BREASTFEEDING)
_VERDICTS = {
    Stance.CONTRAINDICATED: "is contraindicated",
    Stance.AVOID: "is to be avoided",
    Stance.CAUTION: "calls for caution",
}
_WASHOUT_DAYS = 14


def patient_findings(drug: Listed, profile: Profile) -> Iterator[Finding]:
    for label in drug.labels:
        met = restrictions_met(label, profile.patient, _use(drug))
        if profile.family.conditions:
            inherited = restrictions_met(label, profile.family)
            met += [each for each in inherited if term_set("family") <= label.terms(each.restriction.passage)]
        seen: set[str] = set()
        for each in sorted(met, key=lambda each: not _is_serious(each, label)):
            grounds = [ground.text for ground in each.grounds]
            if (
                each.strength in _VERDICTS
                and grounds
                and not seen.issuperset(grounds)
                and _is_worth_saying(each, label)
            ):
                seen.update(grounds)
                yield _finding(
                    _kind(each.grounds), drug, (drug.name,), each, label, " and ".join(dict.fromkeys(grounds))
                )


def interactions(drug: Listed, other: Listed, profile: Profile) -> Iterator[Finding]:
    """What `drug`'s labels say of taking `other` with it."""
    taken = other.as_condition
    patient = Patient((*profile.patient.conditions, taken), profile.patient.denied)
    for label in drug.labels:
        among = _naming(label, taken)
        for met in restrictions_met(label, patient, _use(drug), among):
            if (
                taken not in met.grounds
                or met.strength not in _VERDICTS
                or not _still_counts(other, met, label)
            ):
                continue
            name = _ingredient_met(other, met, label)
            classes = [c.text for c in met.trigger if c.aspect is Aspect.DRUG_CLASS]
            beside = [ground.text for ground in met.grounds if ground.aspect not in TAKEN]
            cause = " and ".join(
                dict.fromkeys([f"{name} ({classes[0]})" if classes and other.ingredients else name, *beside])
            )
            finding = _finding(FindingKind.INTERACTION, drug, (drug.name, name), met, label, cause)
            is_remote = other.acts_locally and not drug.acts_locally
            yield replace(finding, severity=Severity.CAUTION) if is_remote else finding


def _naming(label: Label, taken: Condition) -> list[Restriction]:
    """The few restrictions that a drug could meet, so that the patient is put to no others."""
    own = {name for each in taken.names for name in (each, moiety(each), *label.names.classes(each))}
    index = _by_name(label)
    # A class on the list is rare, and may lie within any other.
    names = index if taken.aspect is Aspect.DRUG_CLASS else own.intersection(index)
    return [label.facts.restrictions[at] for at in sorted({at for name in names for at in index[name]})]


@lru_cache(maxsize=128)
def _by_name(label: Label) -> dict[str, list[int]]:
    index = defaultdict(list)
    for at, restriction in enumerate(label.facts.restrictions):
        for condition in (
            each for trigger in restriction.triggers for each in trigger if each.aspect in TAKEN
        ):
            for name in condition.names:
                index[moiety(name.partition(" + ")[0])].append(at)
    return dict(index)


def _finding(
    kind: FindingKind, drug: Listed, drugs: tuple[str, ...], met: MetRestriction, label: Label, cause: str
) -> Finding:
    is_boxed = label.passages[met.restriction.passage].topic is Topic.BOXED_WARNING
    verdict = "has a boxed warning" if is_boxed and not met.strength.forbids else _VERDICTS[met.strength]
    wanted = " and ".join(condition.text for condition in met.open)
    exception = f", {met.restriction.exception}" if met.restriction.exception else ""
    if met.open and met.strength.forbids:
        sentence = f"{verdict} with {wanted}{exception}; the note has only: {cause}"
    else:
        sentence = f"{verdict} with {cause}{exception}"
    return Finding(
        kind=kind,
        severity=Severity.SERIOUS if _is_serious(met, label) else Severity.CAUTION,
        drugs=drugs,
        text=f"{drug.title} {sentence}.",
        evidence=quotes(label, met.restriction.passage),
    )


def _is_serious(met: MetRestriction, label: Label) -> bool:
    topic = label.passages[met.restriction.passage].topic
    if any(condition.names == {"alcohol"} for condition in met.trigger):
        return met.forbids and met.strength is Stance.CONTRAINDICATED
    if met.is_worded and topic is Topic.PATIENT_ADVICE:
        return False
    return met.forbids or (topic is Topic.BOXED_WARNING and not met.open and not met.is_worded)


def _is_worth_saying(met: MetRestriction, label: Label) -> bool:
    """Nearly every label urges care in the elderly. It matters where it changes the dose."""
    is_only_age = all(ground.aspect is Aspect.AGE and ground.range.low >= 18 for ground in met.grounds)
    return (
        not is_only_age
        or met.strength.forbids
        or label.passages[met.restriction.passage].topic in (Topic.DOSAGE, Topic.BOXED_WARNING)
    )


def _still_counts(other: Listed, met: MetRestriction, label: Label) -> bool:
    """A drug that was stopped lately counts where the label says how long to wait."""
    if not other.order.stopped:
        return True
    is_recent = other.order.days_stopped is not None and other.order.days_stopped <= _WASHOUT_DAYS
    words = label.passages[met.restriction.passage].reading.lower()
    return is_recent and any(cue in words for cue in ("within", "elapse", "days after", "weeks after"))


def _ingredient_met(other: Listed, met: MetRestriction, label: Label) -> str:
    """Of a combination, the one ingredient that the label is concerned with, if there is just one."""

    def meets(ingredient: str) -> bool:
        alone = Patient((Condition(Aspect.DRUG, ingredient, names=frozenset({ingredient})),))
        return bool(alone.grounds(met.trigger, label.names))

    found = list(filter(meets, other.ingredients))
    return found[0] if len(found) == 1 else other.name


def _kind(grounds: Sequence[Condition]) -> FindingKind:
    aspects = {ground.aspect for ground in grounds}
    if Aspect.ALLERGY in aspects:
        return FindingKind.ALLERGY
    return FindingKind.POPULATION if aspects.intersection(_POPULATIONS) else FindingKind.CONDITION


def _use(drug: Listed) -> frozenset[str]:
    return term_set(drug.order.directions.use)
