"""A drug that the patient is allergic to, or one of its class. The list shows these with no label."""

from collections.abc import Iterator, Sequence

from clinvouch.drugs.medications.duplicates import substance_of
from clinvouch.drugs.medications.entries import Listed
from clinvouch.drugs.medications.note import Allergen
from clinvouch.drugs.medications.results import Finding, FindingKind, Severity
from clinvouch.drugs.medications.wordings import wordings
from clinvouch.drugs.names import DrugNames
from clinvouch.terminology.drug_classes import drug_classes

_RELATED = ("beta-lactam", "opioid")
"""Beside the classes of which one member is enough, those within which an allergy may carry over."""


def allergy_findings(drug: Listed, allergens: Sequence[Allergen], names: DrugNames) -> Iterator[Finding]:
    own = {*map(substance_of, drug.ingredients), *drug.order.classes}
    classes = {name for ingredient in drug.ingredients for name in names.classes(ingredient)}
    for allergen in allergens:
        theirs = {name for name in drug_classes() if any(names.is_in(each, name) for each in allergen.names)}
        shared = sorted(classes & theirs)
        grave = [name for name in shared if name in wordings("one allergen")]
        related = [name for name in shared if name in _RELATED or drug_classes()[name].once]
        if not (own | classes).isdisjoint(map(substance_of, allergen.names)):
            severity, link = Severity.SERIOUS, ""
        elif grave or related:
            severity = Severity.SERIOUS if grave else Severity.CAUTION
            link = f", which is of its class ({(grave or related)[0]})"
        else:
            continue
        text = f"{drug.title} is ordered despite an allergy to {allergen.written}{link}."
        yield Finding(kind=FindingKind.ALLERGY, severity=severity, drugs=(drug.name,), text=text)
