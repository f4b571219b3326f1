"""`clinvouch terminology`."""

import datetime
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter
from rich.table import Column

from clinvouch import terminology
from clinvouch.cli.console import Output, TableOrJson, show_list, table
from clinvouch.errors import ServiceError
from clinvouch.terminology import Concept, Release, Terminologies, system_label
from clinvouch.workspace import notify

app = App(name="terminology")

_LISTED = ("system", "version", "date", "size", "complete", "fingerprint", "source")


@app.command
def fetch(*names: str, mirror: str = "", format: TableOrJson = "table", output: Output = None) -> None:
    """Download and install the vocabularies that need no licence. An interrupted download resumes.

    Example: `clinvouch terminology fetch rxnorm ndc`

    Parameters
    ----------
    names
        icd10cm, icd10cm-years, icd10pcs, icd10pcs-years, icd9cm, gems, hcpcs, cvx, rxnorm or ndc. By
        default, all of them.
    mirror
        Your site's copy of the publishers' servers, which has `https://HOST/PATH` at `MIRROR/HOST/PATH`.
    """
    fetched = terminology.fetch_terminologies(names, mirror=mirror)
    if fetched.releases:
        _show_releases(list(fetched.releases), format, output)
    if fetched.failures:
        raise ServiceError("\n".join(fetched.failures))


@app.command(name="import")
def import_(
    path: Path, /, *, date: datetime.date | None = None, format: TableOrJson = "table", output: Output = None
) -> None:
    """Install a download: any that `fetch` gets, or SNOMED CT, LOINC, Athena or FHIR CodeSystems.

    Example: `clinvouch terminology import RxNorm_full_prescribe_01052026.zip`

    Parameters
    ----------
    path
        The zip as it was downloaded, or its folder, or a single file, or a folder of several downloads.
    date
        When the release took effect (YYYY-MM-DD), if its files do not say. The latest one is current.
    """
    _show_releases(terminology.import_terminology(path, date=date), format, output)


@app.command(name="list")
def list_(*, format: TableOrJson = "table", output: Output = None) -> None:
    """Show the installed releases, and which of them drafts and rules use.

    Example: `clinvouch terminology list`
    """
    terminologies = Terminologies()
    terminologies.install_bundled()
    _show_releases(terminologies.installed(), format, output)


@app.command
def search(
    text: str,
    /,
    *,
    system: Annotated[Sequence[str], Parameter(consume_multiple=False)] = (),
    limit: int = 20,
    format: TableOrJson = "table",
    output: Output = None,
) -> None:
    """Find concepts in the current releases, by code or by the words of a name or synonym.

    Example: `clinvouch terminology search "diast heart fail" --system icd10cm`

    Parameters
    ----------
    text
        A code, or words or their beginnings in any order.
    system
        Search only this system; may be repeated.
    limit
        The most concepts to show.
    """
    concepts = terminology.search_concepts(text, systems=system, limit=limit)
    rows = table("System", Column("Code", no_wrap=True), "Display", "Note")
    for concept in concepts:
        rows.add_row(system_label(concept.system), concept.code, concept.display, _note(concept))
    advice = f"Nothing matches {text!r}. Try fewer words, or `clinvouch valueset draft` to search by meaning."
    show_list(list(map(_as_json, concepts)), rows, format, output, advice)


@app.command
def remove(name: str, /) -> None:
    """Remove a release, or all that came from one download.

    Example: `clinvouch terminology remove RxNorm_full_prescribe_01052026.zip`

    Parameters
    ----------
    name
        A fingerprint or source, as `terminology list` shows it.
    """
    notify(f"Removed {', '.join(map(str, terminology.remove_terminology(name)))}.")


def _as_json(concept: Concept) -> dict[str, object]:
    return asdict(concept) | {
        "designations": [item._asdict() for item in concept.designations],
        "properties": [item._asdict() for item in concept.properties],
    }


def _note(concept: Concept) -> str:
    if concept.is_heading:
        return f"{concept.kind}, not a code"
    return ", ".join(["inactive"] * (not concept.active) + ["not billable"] * (not concept.billable))


def _show_releases(releases: list[Release], format: str, output: Path | None) -> None:
    terminologies = Terminologies()
    current = {*terminologies.current().values(), *terminologies.supplements().values()}
    date, size = Column("Date", no_wrap=True), Column("Concepts", justify="right", no_wrap=True)
    rows, objects = table("System", "Version", date, size, "Use", "Fingerprint", "Source"), []
    for release in releases:
        extent = "supplement" if release.is_supplement else "" if release.complete else "partial"
        use = ", ".join(filter(None, ["current" if release in current else "", extent]))
        facts = (release.short_version, release.date, f"{release.size:,}", use, release.fingerprint)
        rows.add_row(system_label(release.system), *facts, release.source)
        objects.append({name: getattr(release, name) for name in _LISTED} | {"current": release in current})
    show_list(objects, rows, format, output)
