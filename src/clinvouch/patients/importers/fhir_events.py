"""One FHIR R4 resource as staged rows."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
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
    not_yet: tuple[str, ...] = ()
    """The statuses and intents under which it is only suspected, intended or being prepared."""


_EFFECTIVE = ("effectiveDateTime", "effectivePeriod", "effectiveInstant")
_ONSET = ("onsetDateTime", "onsetPeriod")
MEDICATION = "medicationCodeableConcept"
SHAPES = {
    "Encounter": Shape("class", ("period",)),
    "Condition": Shape(
        "code", _ONSET, "recordedDate", "encounter", ("unconfirmed", "provisional", "differential")
    ),
    "AllergyIntolerance": Shape("code", _ONSET, "recordedDate", "encounter"),
    "Observation": Shape("code", _EFFECTIVE, "issued", not_yet=("registered",)),
    "DiagnosticReport": Shape("code", _EFFECTIVE, "issued", not_yet=("registered",)),
    "Procedure": Shape("code", ("performedDateTime", "performedPeriod"), not_yet=("preparation",)),
    "Immunization": Shape("vaccineCode", ("occurrenceDateTime",), "recorded"),
    "MedicationRequest": Shape(MEDICATION, ("authoredOn",), not_yet=("proposal", "plan", "option")),
    "MedicationAdministration": Shape(MEDICATION, _EFFECTIVE),
    "MedicationStatement": Shape(MEDICATION, _EFFECTIVE, "dateAsserted", "context", ("intended",)),
    "MedicationDispense": Shape(
        MEDICATION,
        ("whenHandedOver", "whenPrepared"),
        not_yet=("preparation", "in-progress", "on-hold", "stopped"),
    ),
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
_VALUES_NOT_READ = ("valueTime", "valueDateTime", "valuePeriod", "valueSampledData")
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
    states = [resource.get("status"), resource.get("intent"), *verdicts]
    if voided := _NEVER_HAPPENED.union(shape.not_yet).intersection(states):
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
        yield from (times | row for row in _visits(resource, clock, end))
    elif kind == "AllergyIntolerance":
        yield times | _allergy(_codes(resource.get("code"), "SUBSTANCE")[0])
    elif kind == "Observation":
        components = resource.get("component", ())
        for part in [resource, *components] if not components or _value(resource) else components:
            yield times | _codes(part.get("code"), kind)[0] | _value(part)
        if any(name in part for part in (resource, *components) for name in _VALUES_NOT_READ):
            yield {"problem": "its value is a time, a period or sampled data, so it is kept without one"}
    else:
        # A value set may name a diagnosis or procedure in any of the systems that it was coded in.
        codes = _codes(resource.get(shape.code), kind)
        standard = [code for code in codes if _rank(code) < len(_PREFERRED)]
        yield from (times | code for code in (kind in ("Condition", "Procedure") and standard) or codes[:1])


def _visits(encounter: Json, clock: Clock, end: datetime | None) -> Iterator[Row]:
    """An encounter that changed its class shows first as what it began as."""
    final = _setting(encounter)
    visit = final | {"text_value": _words(next(iter(encounter.get("type", ())), {}))}
    phases = sorted(
        encounter.get("classHistory", ()),
        key=lambda phase: clock.read(phase["period"].get("start")) or datetime.min,
    )
    if not phases or (first := _setting(phases[0])) == final:
        yield visit
        return
    changes = [phase["period"].get("start") for phase in phases if _setting(phase) == final]
    changed = clock.read(changes[0] if changes else phases[-1]["period"].get("end"))
    yield first | {"end": clock.read(phases[0]["period"].get("end")), "storetime": None}
    yield visit | {"storetime": changed or end or datetime.max}


def _setting(encounter: Json) -> Row:
    setting = str(encounter.get("class", {}).get("code", "Other"))
    code, description = _VISITS.get(setting.upper(), (f"Visit/{setting}", None))
    return {"code": code, "description": description}


def _allergy(substance: Row) -> Row:
    """Under a code of its own, so that no task or value set takes it for an exposure."""
    name = substance.get("description")
    code = substance["code"].removeprefix("SUBSTANCE//")
    return {"code": f"ALLERGY//TO//{code}", "description": name and f"Allergy: {name}"}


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
        if quantity.get("comparator"):
            return {"text_value": _written(quantity)}
        return {"numeric_value": float(quantity["value"]), "unit": _unit(quantity) or None}
    if ratio := part.get("valueRatio"):
        return {"text_value": f"{_written(ratio['numerator'])}:{_written(ratio['denominator'])}"}
    if span := part.get("valueRange"):
        if "low" in span and "high" in span:
            return {"text_value": f"{span['low']['value']} to {_written(span['high'])}"}
        return {
            "text_value": f">={_written(span['low'])}" if "low" in span else f"<={_written(span['high'])}"
        }
    if "valueInteger" in part:
        return {"numeric_value": float(part["valueInteger"])}
    text = _words(part.get("valueCodeableConcept", {})) or part.get("valueString", part.get("valueBoolean"))
    return {} if text is None else {"text_value": str(text)}


def _unit(quantity: Json) -> str:
    return str(quantity.get("code") or quantity.get("unit") or "")


def _written(quantity: Json) -> str:
    return f"{quantity.get('comparator', '')}{quantity['value']} {_unit(quantity)}".strip()


def _words(concept: Json) -> str | None:
    codings = concept.get("coding", ())
    found = [concept.get("text"), *(c.get("display") for c in codings), *(c.get("code") for c in codings)]
    return next((str(text) for text in found if text), None)
