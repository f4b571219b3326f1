"""FHIR R4 bundles and Bulk Data NDJSON to staged rows."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, tzinfo
from typing import Any

import pyarrow as pa

from clinvouch.files.json_text import read_json_values
from clinvouch.files.sources import File
from clinvouch.files.tables import JSON_SUFFIXES
from clinvouch.patients.importers.fhir_events import (
    MEDICATION,
    SHAPES,
    Json,
    Row,
    UnusableError,
    event_rows,
    patient_rows,
)
from clinvouch.patients.importers.fhir_times import Clock
from clinvouch.patients.importers.staging import STAGED, Staged
from clinvouch.terminology.staging import Sql
from clinvouch.workspace import notify, track

_ROWS_PER_INSERT = 50_000
_REFERENCE = re.compile(r"(?:urn:uuid:|(?:.*/)?(?:Patient|Medication|Encounter)/)([^/]+)(?:/_history/.*)?")
_MALFORMED = (AttributeError, KeyError, TypeError, ValueError, OverflowError)


def is_fhir(file: File) -> bool:
    return file.suffix in JSON_SUFFIXES


def stage_fhir(sql: Sql, files: Sequence[File], zone: tzinfo | None) -> Staged:
    stager = _Stager(sql, Clock(zone))
    for file in track([file for file in files if is_fhir(file)], "Reading"):
        for place, value in read_json_values(file):
            stager.add(place, value, {})
    stager.finish()
    if stager.clock.is_mixed:
        notify("The times are in several zones, so all were moved to UTC. Use --timezone for local days.")
        sql.execute("TRUNCATE staged; TRUNCATE people")
        return stage_fhir(sql, files, UTC)
    return Staged(dict(sorted(stager.not_read.items())), zone or stager.clock.place)


class _Stager:
    def __init__(self, sql: Sql, clock: Clock) -> None:
        self._sql, self.clock = sql, clock
        self.not_read = Counter[str]()
        self._rows: list[Row] = []
        self._medications: dict[str, Json] = {}
        self._awaiting_medication: list[tuple[Row, Json, str]] = []

    def add(self, place: str, resource: Any, ids: dict[str, str]) -> None:
        """`ids` gives the id of the resource at each full URL of the enclosing bundle."""
        kind = str(resource.get("resourceType", "")) if isinstance(resource, dict) else ""
        origin: Row = {"source_table": kind, "place": place}
        try:
            if kind == "Bundle":
                self._add_bundle(place, resource)
            elif kind == "Medication":
                self._medications[str(resource["id"])] = resource.get("code", {})
            elif kind in SHAPES or kind == "Patient":
                origin["source_id"] = str(resource["id"]) if "id" in resource else None
                self._add_clinical(origin, resource, ids)
            else:
                self.not_read[kind or "not a resource"] += 1
        except _MALFORMED:
            self._rows.append(origin | {"problem": "it is not valid FHIR R4"})
        if len(self._rows) >= _ROWS_PER_INSERT:
            self._flush()

    def finish(self) -> None:
        for origin, resource, medication in self._awaiting_medication:
            self._add_events(origin, {**resource, MEDICATION: self._medications.get(medication)})
        self._flush()
        self._sql.execute("""
            INSERT INTO people SELECT subject FROM staged WHERE source_table = 'Patient';
            UPDATE staged SET problem = 'it repeats another resource' WHERE rowid IN (
                SELECT rowid FROM staged WHERE problem IS NULL AND source_id IS NOT NULL
                QUALIFY row_number() OVER (
                    PARTITION BY subject, source_table, source_id, code, time, numeric_value, text_value
                    ORDER BY rowid
                ) > 1
            )
        """)

    def _add_bundle(self, place: str, bundle: Json) -> None:
        entries = [(entry.get("fullUrl"), entry.get("resource")) for entry in bundle.get("entry", ())]
        # A transaction leaves ids to the server, so its resources are known by their URLs.
        ids = {
            url: each.setdefault("id", _id_in(url, {}))
            for url, each in entries
            if url and isinstance(each, dict)
        }
        for number, (_, resource) in enumerate(entries, 1):
            self.add(f"{place}, entry {number}", resource, ids)

    def _add_clinical(self, origin: Row, resource: Json, ids: dict[str, str]) -> None:
        if resource["resourceType"] == "Patient":
            origin["subject"] = origin["source_id"]
            self._rows.extend(origin | row for row in patient_rows(resource, self.clock))
            return
        patient = resource.get("subject") or resource.get("patient") or {}
        origin["subject"] = _id_in(patient.get("reference", ""), ids)
        shape = SHAPES[resource["resourceType"]]
        if shape.visit and not resource.get(shape.stored):
            origin["recorded"] = "unknown"
            if visit := resource.get(shape.visit, {}).get("reference"):
                origin["visit"] = _id_in(visit, ids)
        if not (reference := resource.get("medicationReference", {}).get("reference")):
            self._add_events(origin, resource)
        elif reference.startswith("#"):
            contained = {f"#{each.get('id')}": each.get("code") for each in resource.get("contained", ())}
            self._add_events(origin, {**resource, MEDICATION: contained.get(reference)})
        else:
            self._awaiting_medication.append((origin, resource, _id_in(reference, ids)))

    def _add_events(self, origin: Row, resource: Json) -> None:
        try:
            rows = list(event_rows(resource, self.clock))
        except UnusableError as error:
            rows = [{"problem": str(error)}]
        except _MALFORMED:
            rows = [{"problem": "it is not valid FHIR R4"}]
        self._rows.extend(origin | row for row in rows)

    def _flush(self) -> None:
        self._sql.register("batch", pa.Table.from_pylist(self._rows, STAGED))
        self._sql.execute("INSERT INTO staged FROM batch")
        self._rows = []


def _id_in(reference: str, ids: dict[str, str]) -> str:
    match = _REFERENCE.fullmatch(reference)
    return str(ids.get(reference) or (match[1] if match else reference))
