"""One FHIR R4 resource as staged rows."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from clinvouch.errors import InputError
from clinvouch.patients.codes import BIRTH, DEATH
from clinvouch.patients.importers.fhir_times import Clock
from clinvouch.terminology import normalize_code, resolve_system, system_label

Json = Mapping[str, Any]
Row = dict[str, Any]


class UnusableError(Exception):
    """Says why a resource gives no event, in words that hold none of its values."""


@dataclass(frozen=True, slots=True)
class Shape:
    code: str
    times: tuple[str, ...]
    """The elements that can say when it happened, best first."""
    stored: str = ""
    """The element that says when it was recorded."""
    visit: str = ""
    """For what is often reported long after it began, the element that says at which visit."""


_EFFECTIVE = ("effectiveDateTime", "effectivePeriod", "effectiveInstant")
_ONSET = ("onsetDateTime", "onsetPeriod")
MEDICATION = "medicationCodeableConcept"
SHAPES = {
    "Encounter": Shape("class", ("period",)),
    "Condition": Shape("code", _ONSET, "recordedDate", "encounter"),
    "AllergyIntolerance": Shape("code", _ONSET, "recordedDate", "encounter"),
    "Observation": Shape("code", _EFFECTIVE, "issued"),
    "DiagnosticReport": Shape("code", _EFFECTIVE, "issued"),
    "Procedure": Shape("code", ("performedDateTime", "performedPeriod")),
    "Immunization": Shape("vaccineCode", ("occurrenceDateTime",), "recorded"),
    "MedicationRequest": Shape(MEDICATION, ("authoredOn",)),
    "MedicationAdministration": Shape(MEDICATION, _EFFECTIVE),
    "MedicationStatement": Shape(MEDICATION, _EFFECTIVE, "dateAsserted", "context"),
    "MedicationDispense": Shape(MEDICATION, ("whenHandedOver", "whenPrepared")),
}

_NEVER_HAPPENED = {
    "entered-in-error",
    "refuted",
    "not-done",
    "not-taken",
    "cancelled",
    "declined",
    "planned",
    "draft",
}
_INPATIENT = ("Visit/IP", "Inpatient visit")
_VISITS = {
    **dict.fromkeys(("IMP", "ACUTE", "NONAC"), _INPATIENT),
    "EMER": ("Visit/ER", "Emergency room visit"),
    "AMB": ("Visit/OP", "Outpatient visit"),
}
_PREFERRED = ("LOINC", "RxNorm", "SNOMED", "ICD10CM", "ICD9CM", "ICD10PCS", "CPT", "HCPCS", "CVX", "ICD10")


def patient_rows(patient: Json, clock: Clock) -> Iterator[Row]:
    if patient.get("gender") in ("female", "male"):
        yield {"code": f"GENDER/{patient['gender'][0].upper()}"}
    if born := patient.get("birthDate"):
        yield {"code": BIRTH, "time": clock.read_birth(born)}
    else:
        yield {"problem": "it has no date of birth"}
    if died := patient.get("deceasedDateTime"):
        yield {"code": DEATH} | clock.timing(died)
    elif patient.get("deceasedBoolean"):
        yield {"problem": "it has a death with no date"}


def event_rows(resource: Json, clock: Clock) -> Iterator[Row]:
    kind = resource["resourceType"]
    shape = SHAPES[kind]
    verdicts = (coding.get("code") for coding in resource.get("verificationStatus", {}).get("coding", ()))
    if voided := _NEVER_HAPPENED.intersection([resource.get("status"), *verdicts]):
        raise UnusableError(f"its status is {min(voided)}")
    if resource.get("doNotPerform"):
        raise UnusableError("it asks that something not be done")
    when: str | Json = next((resource[name] for name in shape.times if resource.get(name)), {})
    period = {"start": when} if isinstance(when, str) else when
    recorded = resource.get(shape.stored)
    if not (start := period.get("start") or recorded or period.get("end")):
        raise UnusableError("it has no date")
    stored, end = clock.read(recorded), clock.read(period.get("end"))
    # What was measured over a period is known only at its end.
    stored = max(filter(None, [stored, end if shape.stored == "issued" else None]), default=None)
    times = clock.timing(start) | {"end": end, "storetime": stored}
    if kind == "Encounter":
        yield times | _visit(resource)
    elif kind == "Observation":
        components = resource.get("component", ())
        if not components or _value(resource):
            yield times | _codes(resource.get("code"), kind)[0] | _value(resource)
        yield from (times | _codes(part.get("code"), kind)[0] | _value(part) for part in components)
    else:
        # A value set may name a diagnosis or procedure in any of the systems that it was coded in.
        codes = _codes(resource.get(shape.code), kind)
        standard = [code for code in codes if _rank(code) < len(_PREFERRED)]
        yield from (times | code for code in (kind in ("Condition", "Procedure") and standard) or codes[:1])


def _visit(encounter: Json) -> Row:
    setting = str(encounter.get("class", {}).get("code", "Other"))
    code, description = _VISITS.get(setting.upper(), (f"Visit/{setting}", None))
    return {
        "code": code,
        "description": description,
        "text_value": _words(next(iter(encounter.get("type", ())), {})),
    }


def _codes(concept: Json | None, kind: str) -> list[Row]:
    """Best first, and never empty."""
    rows = {}
    for coding in (concept or {}).get("coding", ()):
        if coding.get("code"):
            system, prefix = _system(coding.get("system") or kind)
            code, display = f"{prefix}/{normalize_code(system, str(coding['code']))}", coding.get("display")
            rows[code] = {"code": code, "description": str(display) if display else None}
    if not rows and not (concept and concept.get("text")):
        raise UnusableError("it has no code")
    return sorted(rows.values(), key=_rank) or [{"code": f"{kind.upper()}//{_words(concept or {})}"}]


def _rank(row: Row) -> int:
    prefix = row["code"].partition("/")[0]
    return _PREFERRED.index(prefix) if prefix in _PREFERRED else len(_PREFERRED)


@lru_cache(maxsize=1024)
def _system(name: str) -> tuple[str, str]:
    """The system's URI, and its name in MEDS codes: SNOMED, ICD10CM, or a local URI made into one word."""
    try:
        system = resolve_system(name)
    except InputError:
        system = name
    label = system_label(system).removesuffix(" CT").replace("-", "")
    return system, re.sub(r"\W+", "_", re.sub(r"^(https?://|urn:)", "", label))


def _value(part: Json) -> Row:
    if (quantity := part.get("valueQuantity", {})).get("value") is not None:
        unit = str(quantity.get("code") or quantity.get("unit") or "")
        if comparator := quantity.get("comparator"):
            return {"text_value": f"{comparator}{quantity['value']} {unit}".strip()}
        return {"numeric_value": float(quantity["value"]), "unit": unit or None}
    if "valueInteger" in part:
        return {"numeric_value": float(part["valueInteger"])}
    text = _words(part.get("valueCodeableConcept", {})) or part.get("valueString", part.get("valueBoolean"))
    return {} if text is None else {"text_value": str(text)}


def _words(concept: Json) -> str | None:
    codings = concept.get("coding", ())
    found = [concept.get("text"), *(c.get("display") for c in codings), *(c.get("code") for c in codings)]
    return next((str(text) for text in found if text), None)
