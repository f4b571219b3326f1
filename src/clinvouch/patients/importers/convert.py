"""`import_records`: tell OMOP from FHIR, convert aside, and rename into place."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import duckdb
from filelock import FileLock

from clinvouch.errors import InputError, WorkspaceError
from clinvouch.files.archives import open_archive
from clinvouch.patients.importers.fhir import is_fhir, stage_fhir
from clinvouch.patients.importers.omop import is_omop, stage_omop
from clinvouch.patients.importers.staging import ImportReport, create_tables, write_meds
from clinvouch.patients.importers.waiting import hold_back
from clinvouch.terminology.staging import connect
from clinvouch.workspace.building import scratch_folder


def import_records(source: str | Path, output: str | Path, *, timezone: str | None = None) -> ImportReport:
    """Convert OMOP CDM 5.3 or 5.4, or FHIR R4, from a folder, archive or file to a new MEDS folder.

    Times that state an offset are moved to `timezone`, an IANA name. Without one, FHIR's keep the clock
    time at which they were written.
    """
    output = Path(output).expanduser().resolve()
    _require_new(output)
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
        kind, stage = ("OMOP", stage_omop) if is_omop(files) else ("FHIR", stage_fhir)
        with _scratch(output) as scratch:
            _require_new(output)
            (built := scratch / "meds").mkdir(mode=0o700)
            with connect(scratch / "spill") as sql:
                create_tables(sql)
                not_read, clock = stage(sql, files, zone)
                hold_back(sql, zone_given=zone is not None, clock=clock)
                report = write_meds(sql, built, kind, not_read)
            built.replace(output)
    return report


def _require_new(output: Path) -> None:
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"{output} already exists and is not an empty folder. Name a new one.")


@contextmanager
def _scratch(output: Path) -> Iterator[Path]:
    """A private folder for one import at a time, which also clears up after any that was killed.

    Its files hold patient data, so it goes where the user chose to put that.
    """
    scratch, lock = (output.with_name(f".{output.name}.{ending}") for ending in ("partial", "lock"))
    output.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock):
        try:
            with scratch_folder(scratch):
                yield scratch
        except (duckdb.OutOfMemoryException, duckdb.IOException) as error:
            raise WorkspaceError(
                f"The import ran out of room. Free some disk space in {output.parent}, and run it again."
            ) from error
        finally:
            with suppress(OSError):
                lock.unlink()
