"""`import_records`: tell OMOP from FHIR, convert aside, and rename into place."""

from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from clinvouch.errors import InputError
from clinvouch.files.archives import open_archive
from clinvouch.patients.importers.fhir import is_fhir, stage_fhir
from clinvouch.patients.importers.omop import is_omop, stage_omop
from clinvouch.patients.importers.staging import ImportReport, create_tables, write_meds
from clinvouch.terminology.staging import connect


def import_records(source: str | Path, output: str | Path, *, timezone: str | None = None) -> ImportReport:
    """Convert OMOP CDM 5.3 or 5.4, or FHIR R4, from a folder, archive or file to a new MEDS folder.

    Times that state an offset are moved to `timezone`, an IANA name. Without one, FHIR's keep the clock
    time at which they were written.
    """
    output = Path(output).expanduser().resolve()
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"{output} already exists and is not an empty folder. Name a new one.")
    try:
        zone = ZoneInfo(timezone) if timezone else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(
            f"Unknown time zone {timezone!r}. Use an IANA name, such as America/New_York."
        ) from None
    with open_archive(source) as files:
        if not is_omop(files) and not any(map(is_fhir, files)):
            raise InputError(
                f"{source} holds neither OMOP tables (person.csv or person.parquet and others) nor "
                "FHIR (.json or .ndjson). MEDS needs no import: pass it with --data."
            )
        output.parent.mkdir(parents=True, exist_ok=True)
        # Scratch files hold patient data, so they go where the user chose to put it, and are private.
        with TemporaryDirectory(prefix=f".{output.name}.", dir=output.parent) as name:
            scratch, built = Path(name), Path(name) / "meds"
            built.mkdir(mode=0o700)
            with connect(scratch / "spill") as sql:
                create_tables(sql)
                if is_omop(files):
                    report = write_meds(sql, built, "OMOP", stage_omop(sql, files, zone))
                else:
                    report = write_meds(sql, built, "FHIR", stage_fhir(sql, files, zone))
            built.replace(output)
    return report
