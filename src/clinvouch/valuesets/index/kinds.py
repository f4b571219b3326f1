"""What sort of thing a code is, read from its display so that it needs no release."""

import re

from clinvouch.terminology import systems

_SEMANTIC_TAG = re.compile(r" \(([a-z][a-zA-Z /+]+)\)$")
_STRENGTH = re.compile(r"\d (?:MG|MCG|UNT|MEQ|ML|%|MMOL|BAU|AU|PNU)\b")
_DOSE_FORM = re.compile(
    r"\b(?:Tablet|Capsule|Solution|Suspension|Inject\w+|Syringe|Cream|Ointment|Gel|Powder|Inhaler|Spray"
    r"|System|Lotion|Film|Lozenge|Suppository|Implant|Cartridge|Foam|Granules|Pad|Shampoo|Soap)\b"
)
_PROPERTY = re.compile(r"\[(Presence|Titer|Identifier|Interpretation|Mass|Moles|Units|#)")
_EPISODE = re.compile(r", (initial|subsequent|sequela)\b[^,]*$")

DRUG_FORMS = ("ingredient", "brand", "component", "form", "group", "drug", "pack")


def bare_name(system: str, display: str) -> str:
    """A display without SNOMED CT's semantic tag."""
    return _SEMANTIC_TAG.sub("", display) if system == systems.SNOMED else display


def kind_of(system: str, display: str, *, billable: bool, stated: str) -> str:
    """`stated` is the kind that a release gives, if one holds the code."""
    if system == systems.SNOMED:
        return tag[1] if (tag := _SEMANTIC_TAG.search(display)) else stated.lower()
    if system == systems.RXNORM:
        return _drug_form(display) + " branded" * ("[" in display) + " combination" * (" / " in display)
    if system == systems.LOINC:
        return "panel" if " panel" in display else found[1] if (found := _PROPERTY.search(display)) else ""
    if not billable:
        return "category"
    return found[1] if (found := _EPISODE.search(display)) else ""


def _drug_form(display: str) -> str:
    if display.startswith("{"):
        return "pack"
    if display.endswith((" Product", " Pill")):
        return "group"
    if _DOSE_FORM.search(display):
        return "drug" if _STRENGTH.search(display) else "form"
    if _STRENGTH.search(display):
        return "component"
    return "brand" if display[:1].isupper() else "ingredient"
