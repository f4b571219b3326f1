"""The formats that sets can be written in: one list for the command line, downloads and Python."""

import codecs
from collections.abc import Iterable
from typing import IO, Literal, NamedTuple, TextIO, assert_never, cast

from clinvouch.errors import InputError
from clinvouch.terminology.codes import CodeSet
from clinvouch.workspace import Workspace

FormatName = Literal[
    "json",
    "csv",
    "xlsx",
    "fhir",
    "fhir-rules",
    "atlas",
    "atlas-rules",
    "atlas-source",
    "atlas-report",
    "cql",
    "valueset-db",
    "cql-codes",
    "sql",
]


class Format(NamedTuple):
    label: str
    suffix: str
    media_type: str


FORMATS: dict[FormatName, Format] = {
    "json": Format("JSON Lines", ".jsonl", "application/x-ndjson"),
    "csv": Format("CSV", ".csv", "text/csv"),
    "xlsx": Format(
        "Excel review sheet", ".xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
    ),
    "fhir": Format("FHIR ValueSet", ".json", "application/fhir+json"),
    "fhir-rules": Format("FHIR ValueSet, as rules", ".json", "application/fhir+json"),
    "atlas": Format("ATLAS concept set", ".json", "application/json"),
    "atlas-rules": Format("ATLAS concept set, as rules", ".json", "application/json"),
    "atlas-source": Format("ATLAS concept set, of source concepts", ".json", "application/json"),
    "atlas-report": Format("What an ATLAS concept set gains and loses", ".csv", "text/csv"),
    "cql": Format("CQL declaration", ".cql", "text/cql"),
    "valueset-db": Format("valueset-db.json for cql-exec-vsac", ".json", "application/json"),
    "cql-codes": Format("Codes for cql-execution", ".json", "application/json"),
    "sql": Format("SQL", ".sql", "application/sql"),
}


def write_sets(
    sets: Iterable[CodeSet], format: FormatName, target: IO[bytes], *, workspace: Workspace | None = None
) -> None:
    """Write to a binary stream. Rules use the releases in `workspace`, and ATLAS its Athena download."""
    if format not in FORMATS:
        raise InputError(f"Unknown format {format!r}. Choose from {', '.join(FORMATS)}.")
    # Imported here so that listing the formats, as every command's help does, costs nothing.
    from clinvouch.terminology.formats import code_lists, cql, fhir_writer, json_lines, review_sheet, sql

    # Excel reads CSV as UTF-8 only if it starts with a byte order mark.
    text = cast(
        TextIO, codecs.getwriter("utf-8-sig" if FORMATS[format].suffix == ".csv" else "utf-8")(target)
    )
    match format:
        case "json":
            json_lines.write_lines(sets, text)
        case "csv":
            code_lists.write_list(sets, text)
        case "xlsx":
            review_sheet.write_review(map(review_sheet.ReviewSheet.of, sets), target)
        case "fhir":
            fhir_writer.write_resources(map(fhir_writer.to_fhir, sets), text)
        case "fhir-rules":
            from clinvouch.terminology.rules import fhir_rules

            resources = (
                fhir_writer.to_fhir(s, compose=fhir_rules(s.codes, workspace=workspace)) for s in sets
            )
            fhir_writer.write_resources(resources, text)
        case "atlas" | "atlas-rules" | "atlas-source":
            from clinvouch.terminology.formats.atlas_writer import write_atlas

            write_atlas(sets, text, workspace, format)
        case "atlas-report":
            from clinvouch.terminology.formats.atlas_writer import write_atlas_report

            write_atlas_report(sets, text, workspace)
        case "cql":
            cql.write_cql(sets, text)
        case "valueset-db" | "cql-codes":
            cql.write_valueset_db(sets, text, bare=format == "cql-codes")
        case "sql":
            sql.write_sql(sets, text)
        case _:
            assert_never(format)
