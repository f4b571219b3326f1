"""The labels' restrictions that this patient, or another drug on the list, meets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from clinvouch.drugs.comparing.findings import quotes, whole_spans
from clinvouch.drugs.comparing.restrictions import MetRestriction, is_exempt, restrictions_met
from clinvouch.drugs.conditions import TAKEN, Aspect, Condition, Patient
from clinvouch.drugs.documents import Topic
from clinvouch.drugs.facts.model import Barred, Restriction
from clinvouch.drugs.labels import Label
from clinvouch.drugs.medications.entries import Listed
from clinvouch.drugs.medications.gravity import severity_of
from clinvouch.drugs.medications.profile import Profile
from clinvouch.drugs.medications.results import Finding, FindingKind, Severity
from clinvouch.drugs.parsing.stances import Stance
from clinvouch.drugs.results import Evidence
from clinvouch.terminology.drug_names import moiety
from clinvouch.text.lexicon import term_set
from clinvouch.text.numbers import Range

_POPULATIONS = (Aspect.AGE, Aspect.WEIGHT, Aspect.PREGNANCY, Aspect.BREASTFEEDING)
_VERDICTS = {
    Stance.CONTRAINDICATED: "is contraindicated",
    Stance.AVOID: "is to be avoided",
    Stance.CAUTION: "calls for caution",
}
_WASHOUT_DAYS = 14


def patient_findings(drug: Listed, others: Sequence[Listed], profile: Profile) -> Iterator[Finding]:
    beside = tuple(other.as_condition for other in others)
    for label in drug.labels:
        met = restrictions_met(label, profile.patient, _use(drug))
        # Another drug may lift a ban, as in "not without an inhaled corticosteroid".
        lifted = {m.trigger for m in met if is_exempt(m.restriction, label, Patient(beside))}
        met = [each for each in met if each.trigger not in lifted]
        if profile.family.conditions:
            inherited = restrictions_met(label, profile.family)
            met += [each for each in inherited if term_set("family") <= label.terms(each.restriction.passage)]
        graded = [(each, severity_of(each, label, profile.patient, _use(drug))) for each in met]
        seen: set[str] = set()
        for each, severity in sorted(graded, key=lambda pair: pair[1] is not Severity.SERIOUS):
            grounds = dict.fromkeys(ground.text for ground in each.grounds)
            if severity and seen.isdisjoint(grounds):
                seen.update(grounds)
                yield Finding(
                    kind=_kind(each.grounds),
                    severity=severity,
                    drugs=(drug.name,),
                    text=_sentence(drug, each, label, " and ".join(grounds)),
                    evidence=quotes(label, each.restriction.passage),
                )


def interactions(drug: Listed, other: Listed, profile: Profile) -> Iterator[Finding]:
    """What `drug`'s labels say of taking `other` with it."""
    taken = other.as_condition
    patient = Patient((*profile.patient.conditions, taken), profile.patient.denied)
    for label in drug.labels:
        for met in restrictions_met(label, patient, _use(drug), _naming(label, taken)):
            if taken not in met.grounds or not _still_counts(other, met, label):
                continue
            if (severity := severity_of(met, label, patient, _use(drug))) is None:
                continue
            name = _ingredient_met(other, met, label)
            classes = [c.text for c in met.trigger if c.aspect is Aspect.DRUG_CLASS and other.ingredients]
            beside = [ground.text for ground in met.grounds if ground.aspect not in TAKEN]
            cause = " and ".join(dict.fromkeys([f"{name} ({classes[0]})" if classes else name, *beside]))
            is_slight = (other.acts_locally and not drug.acts_locally) or _is_low_dose_aspirin(other, met)
            yield Finding(
                kind=FindingKind.INTERACTION,
                severity=Severity.CAUTION if is_slight else severity,
                drugs=(drug.name, name),
                text=_sentence(drug, met, label, cause),
                evidence=_quote(label, met.restriction.passage),
            )


def _quote(label: Label, number: int) -> tuple[Evidence, ...]:
    """A table's row that only names the other drug is quoted with the row that says why."""
    name, *later = label.passages[number : number + 2]
    is_a_heading = bool(later) and name.is_row and name.reading in later[0].context
    return whole_spans(label, [number, number + 1]) if is_a_heading else quotes(label, number)


def _is_low_dose_aspirin(other: Listed, met: MetRestriction) -> bool:
    """A label that bans salicylates means them as painkillers, and speaks of the small dose apart."""
    is_of_salicylates = met.strength is Stance.AVOID and any(
        "salicylate" in condition.names for condition in met.trigger
    )
    return is_of_salicylates and other.ingredients == ("aspirin",) and other.as_condition.range.high <= 100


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


def _sentence(drug: Listed, met: MetRestriction, label: Label, cause: str) -> str:
    is_boxed = label.passages[met.restriction.passage].topic is Topic.BOXED_WARNING
    verdict = "has a boxed warning" if is_boxed and not met.strength.forbids else _VERDICTS[met.strength]
    exception = met.restriction.exception if met.strength.forbids else ""
    exception = exception and f", {exception}{')' * exception.count('(')}"
    if met.restriction.bars is Barred.USE:
        return f"{drug.title} is not for treating {cause}."
    if met.restriction.bars is Barred.ACT:
        return f"{drug.title} {_VERDICTS[Stance.CAUTION]} with {cause}."
    if met.open:
        wanted = " and ".join(condition.text for condition in met.open)
        return f"{drug.title} {verdict} with {wanted}{exception}; the note has only: {cause}."
    amounts = "".join(
        f" at {c.range} mg" for c in met.trigger if c.aspect is Aspect.DRUG and c.range != Range()
    )
    return f"{drug.title} {verdict} with {cause}{amounts}{exception}."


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
