"""One patient's FHIR Bundle (R4), written out as a note."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from clinvouch.errors import ClinvouchError, InputError
from clinvouch.terminology.store import Terminologies
from clinvouch.workspace import Workspace

Json = dict[str, Any]

_RESULTS = {
    "Weight": "29463-7 3141-9",
    "eGFR": "33914-3 48642-3 48643-1 50044-7 62238-1 69405-9 77147-7 88293-6 88294-4 98979-8 98980-6",
    "CrCl": "2164-2 35591-7 35592-5",
    "Creatinine": "2160-0 38483-4 14682-9",
    "Potassium": "2823-3 6298-4",
    "Sodium": "2951-2 2947-0",
    "Magnesium": "19123-9",
    "Platelets": "777-3 26515-7",
    "QTc": "8636-3",
    "Heart rate": "8867-4",
    "LVEF": "10230-1",
    "Pregnancy": "82810-3",
    "Smoking": "72166-2",
}
"""By their LOINC codes."""
_RESULT_OF = {code: name for name, codes in _RESULTS.items() for code in codes.split()}
_SMOKERS = ("449868002", "428041000124106", "77176002", "428071000124103", "428061000124105")
_PREGNANT = "77386006"
_UNITS = {
    "[lb_av]": "lb",
    "s": "seconds",
    "min": "minutes",
    "h": "hours",
    "d": "days",
    "wk": "weeks",
    "mo": "months",
}
_NOT_FACTS = ("entered-in-error", "refuted", "differential", "cancelled")
_PAST = ("resolved", "inactive", "remission")
_CURRENT = ("active", "intended", "draft", "unknown", "")


def bundle_as_note(bundle: Any, workspace: Workspace) -> str:
    if not isinstance(bundle, dict) or bundle.get("resourceType") != "Bundle":
        raise InputError("That is not a FHIR Bundle. Give one Bundle for each patient.")
    try:
        return "\n".join(_Bundle(bundle, workspace).lines())
    except (AttributeError, TypeError, KeyError, IndexError, ValueError):
        raise InputError(
            "The Bundle is not laid out as FHIR R4 says. Check it with a FHIR validator."
        ) from None


class _Bundle:
    def __init__(self, bundle: Json, workspace: Workspace) -> None:
        self._entries = [entry for entry in bundle.get("entry", ()) if "resource" in entry]
        self._workspace = workspace

    def lines(self) -> Iterator[str]:
        patients = list(self._resources("Patient"))
        if len(patients) > 1:
            raise InputError(f"The Bundle holds {len(patients)} patients. Give one Bundle for each.")
        for patient in patients:
            if born := patient.get("birthDate"):
                yield f"Born {born}{'-07-01'[len(born) - 4 :]}"
            if patient.get("gender") in ("male", "female"):
                yield patient["gender"].capitalize()
        yield from self._results()
        yield from _section("Diagnoses", map(self._condition, self._resources("Condition")))
        yield from _section("Allergies", map(self._allergy, self._resources("AllergyIntolerance")))
        orders = [*self._resources("MedicationRequest"), *self._resources("MedicationStatement")]
        current = [
            order for order in orders if order.get("status", "") in _CURRENT and not order.get("doNotPerform")
        ]
        # A prescription and a statement of the same drug are one medication, and so are its renewals.
        latest = {
            self._drug(order): order
            for order in sorted(
                current,
                key=lambda order: (order["resourceType"] == "MedicationRequest", order.get("authoredOn", "")),
            )
        }
        yield from _section("Medications", map(self._order, latest.values()))
        yield from _section(
            "Stopped", (name for order in orders if (name := self._drug(order)) not in latest)
        )

    def _resources(self, kind: str) -> Iterator[Json]:
        for resource in (entry["resource"] for entry in self._entries):
            statuses = (resource.get("status"), *_codes(resource.get("verificationStatus")))
            if resource.get("resourceType") == kind and not any(status in _NOT_FACTS for status in statuses):
                yield resource

    def _results(self) -> Iterator[str]:
        observations = sorted(
            self._resources("Observation"),
            key=lambda each: each.get("effectiveDateTime") or each.get("issued", ""),
        )
        latest = {
            _RESULT_OF[code]: each
            for each in observations
            for code in _codes(each.get("code"))
            if code in _RESULT_OF
        }
        for name, observation in latest.items():
            quantity, coded = (
                observation.get("valueQuantity", {}),
                _codes(observation.get("valueCodeableConcept")),
            )
            if "value" in quantity:
                unit = _unit(quantity) if name == "Weight" else ""
                yield f"{name} {quantity.get('comparator', '')}{round(quantity['value'], 2):g} {unit}".strip()
            elif _PREGNANT in coded:
                yield "Pregnant"
            elif not set(coded).isdisjoint(_SMOKERS):
                yield "Smoker"

    def _condition(self, condition: Json) -> str:
        is_past = set(_codes(condition.get("clinicalStatus"))).intersection(_PAST) or any(
            key.startswith("abatement") for key in condition
        )
        name = self._name(condition.get("code")).replace(",", "")
        return f"History of {name}" if is_past else name

    def _allergy(self, allergy: Json) -> str:
        if set(_codes(allergy.get("clinicalStatus"))).intersection(_PAST):
            return ""
        signs = (
            self._name(sign)
            for reaction in allergy.get("reaction", ())
            for sign in reaction.get("manifestation", ())
        )
        reactions = " ".join(signs)
        return f"{self._name(allergy.get('code'))}{f' ({reactions})' if reactions else ''}"

    def _order(self, order: Json) -> str:
        directions = " and ".join(
            filter(None, map(self._dosage, order.get("dosageInstruction") or order.get("dosage") or ()))
        )
        reasons = " and ".join(map(self._name, order.get("reasonCode", ())))
        return f"{self._drug(order)} {directions} {reasons and f'for {reasons}'}".strip()

    def _drug(self, order: Json) -> str:
        if "medicationCodeableConcept" in order:
            return self._name(order["medicationCodeableConcept"])
        reference = order.get("medicationReference", {})
        target = reference.get("reference", "")
        held = [(f"#{each.get('id')}", each) for each in order.get("contained", ())]
        held += [
            (key, e["resource"])
            for e in self._entries
            for key in (e.get("fullUrl"), f"Medication/{e['resource'].get('id')}")
        ]
        medication = next((resource for key, resource in held if key == target), None)
        return (
            self._name(medication.get("code"))
            if medication
            else reference.get("display") or "An unnamed medication"
        )

    def _dosage(self, dosage: Json) -> str:
        first = (dosage.get("doseAndRate") or [{}])[0]
        dose = first.get("doseQuantity") or first.get("doseRange", {}).get("high")
        repeat = dosage.get("timing", {}).get("repeat", {})
        if not (dose and "period" in repeat) and dosage.get("text"):
            return " ".join(dosage["text"].split())
        amount = f"{dose['value']:g} {_unit(dose) or 'tablets'}" if dose else ""
        often = " ".join(_codes(dosage.get("timing", {}).get("code"))[:1])
        if "period" in repeat:
            times, period, unit = repeat.get("frequency", 1), repeat["period"], repeat["periodUnit"]
            often = (
                f"{times} times a {_UNITS[unit][:-1]}"
                if period == 1 and unit in ("d", "wk")
                else f"every {period / times:g} {_UNITS[unit]}"
            )
        as_needed = (
            "as needed" if dosage.get("asNeededBoolean") or "asNeededCodeableConcept" in dosage else ""
        )
        route = self._name(dosage["route"]) if "route" in dosage else ""
        return " ".join(filter(None, (amount, route, often, as_needed)))

    def _name(self, concept: Json | None) -> str:
        """What the Bundle calls it, or else what an installed terminology does, or else its code."""
        codings = (concept or {}).get("coding", ())
        written = [(concept or {}).get("text"), *(coding.get("display") for coding in codings)]
        looked_up = (self._display(coding) for coding in codings)
        name = next(filter(None, written), None) or next(filter(None, looked_up), None)
        name = name or " ".join(f"Code {code}" for code in _codes(concept)) or "Unnamed"
        return " ".join(name.removesuffix(" (disorder)").removesuffix(" (finding)").split())

    def _display(self, coding: Json) -> str | None:
        with suppress(ClinvouchError):
            release = self._terminologies.find(coding.get("system", ""))
            concept = release.lookup(coding.get("code", "")) if release else None
            return concept.display if concept else None
        return None

    @cached_property
    def _terminologies(self) -> Terminologies:
        return Terminologies(self._workspace)


def _codes(concept: Json | None) -> list[str]:
    return [coding["code"] for coding in (concept or {}).get("coding", ()) if "code" in coding]


def _unit(quantity: Json) -> str:
    unit = quantity.get("unit") or quantity.get("code", "")
    return str(_UNITS.get(unit, unit)).strip("{}")


def _section(heading: str, lines: Iterator[str]) -> Iterator[str]:
    if distinct := list(dict.fromkeys(filter(None, lines))):
        yield f"\n{heading}:"
        yield from (f"- {line}" for line in distinct)
