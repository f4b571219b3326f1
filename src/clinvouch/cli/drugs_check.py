"""`clinvouch drugs check`, and a review as a reader sees it."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from clinvouch import drugs
from clinvouch.cli.console import Output, TableOrJson, console, open_output, print_json, table
from clinvouch.errors import InputError
from clinvouch.workspace import track

if TYPE_CHECKING:
    from rich.console import Console

    from clinvouch.drugs import Finding, MedicationReview, PatientSummary


def check(
    text: str | None = None,
    /,
    *,
    source: Annotated[Path | None, Parameter(name="--from")] = None,
    cautions: Annotated[bool, Parameter(negative=())] = False,
    format: TableOrJson = "table",
    output: Output = None,
) -> None:
    """Review a medication list for one patient. It stays on this machine.

    Example: `clinvouch drugs check "78 F, CrCl 25. Zocor 40 mg daily, amlodipine 10 mg daily"`

    Args:
        text: The medications, with what is known of the patient.
        source: A note, a table with a row for each drug, a FHIR Bundle, or rows of id and text.
        cautions: Show each caution with its quote, and not only the drugs concerned.
    """
    if (text is None) == (source is None):
        raise InputError("Give either a list or --from FILE.")
    lists = drugs.read_medication_lists(source) if source else []
    with open_output(output) as out:
        reviewed = (
            (each.id, review) for each, review in track(drugs.check_all(lists), "Checking", len(lists))
        )
        for id, review in reviewed if text is None else [("1", drugs.check(text))]:
            if format == "json":
                print_json(out, {"id": id, **asdict(review)})
            else:
                _print_review(console(out), review, id if len(lists) > 1 else None, cautions)


def _print_review(screen: "Console", review: "MedicationReview", id: str | None, in_full: bool) -> None:
    serious = [finding for finding in review.findings if finding.severity == "serious"]
    cautions = review.findings[len(serious) :]
    title = "" if id is None else f"\n{id}: "
    screen.print(f"{title}{review.summary}\n", style="bold red" if serious else "bold")
    _print_reading(screen, review)
    for finding in (*serious, *(cautions if in_full else ())):
        _print_finding(screen, finding)
    screen.print()
    if cautions and not in_full:
        folded = dict.fromkeys(
            " + ".join(f.drugs) + ("" if f.kind == "interaction" else f" ({f.kind})") for f in cautions
        )
        screen.print(f"Cautions, which --cautions shows in full: {'; '.join(folded)}.", style="yellow")
    if review.silent_pairs:
        screen.print(f"Pairs with no restriction found: {review.silent_pairs:,}.")
    if review.missing:
        names = " ".join(each.command.removeprefix("clinvouch drugs fetch ") for each in review.missing)
        screen.print(f"To get the missing labels: clinvouch drugs fetch {names}", soft_wrap=True)
    screen.print(" ".join([*review.notices, review.disclaimer]), style="dim")


def _print_reading(screen: "Console", review: "MedicationReview") -> None:
    for name, value in _patient_rows(review.patient).items():
        if value:
            screen.print(f"{name}: {value}")
    rows = table("Written", "Drug", "Dose", "Remark")
    for each in review.medications:
        rows.add_row(each.written, each.name, each.dose, each.remark)
    if review.medications:
        screen.print(rows)
    for part in review.unread:
        screen.print(f'NOT READ: "{part.text}". {part.reason}', style="yellow")


def _patient_rows(patient: "PatientSummary") -> dict[str, str]:
    age = (
        ""
        if patient.age is None
        else f"{patient.age:g} years"
        if patient.age >= 2
        else f"{patient.age * 12:.0f} months"
    )
    weight = f"{patient.weight:g} kg" if patient.weight else ""
    person = (age, patient.sex, weight, patient.pregnancy, "breastfeeding" * patient.breastfeeding)
    return {
        "Patient": ", ".join(filter(None, person)) or "nothing is known",
        "Kidneys": patient.kidneys,
        "Liver": patient.liver,
        "Allergies": "; ".join(patient.allergies),
        "Conditions": "; ".join(patient.conditions),
        "Family": "; ".join(patient.family),
        "Ruled out": "; ".join(patient.ruled_out),
    }


def _print_finding(screen: "Console", finding: "Finding") -> None:
    from clinvouch.cli.drugs_views import print_quote

    style = "bold red" if finding.severity == "serious" else "yellow"
    screen.print(f"\n{finding.severity.upper()} ({finding.kind}). {finding.text}", style=style)
    for quote in finding.evidence:
        print_quote(screen, quote)
