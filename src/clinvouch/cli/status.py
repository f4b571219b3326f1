"""`clinvouch status`."""

import sys

from clinvouch.cli.console import TableOrJson, console, print_json, report, table
from clinvouch.errors import WorkspaceError


def status(*, format: TableOrJson = "table") -> int:
    """Show what is installed, and what could leave this machine.

    Example: `clinvouch status`
    """
    from clinvouch import overview

    found = overview.status()
    if format == "json":
        print_json(sys.stdout, found)
    else:
        facts = table("Clinvouch", f"{found.version} on Python {found.python}")
        facts.add_row("Extras", ", ".join(found.extras) or "none")
        facts.add_row("Workspace", str(found.workspace))
        facts.add_row("Releases", ", ".join(found.releases) or "none yet; ICD-10-CM installs on first use")
        for model in found.models:
            facts.add_row(model.use, model.name + " (not downloaded yet)" * (not model.downloaded))
        counts = {
            "Library sets": found.library_sets,
            "Sets in review": found.sets_in_review,
            "Drug documents": found.drug_documents,
            "LLM calls with patient data": found.patient_calls,
        }
        for name, count in counts.items():
            facts.add_row(name, "unreadable" if count is None else f"{count:,}")
        outflows = table("When", "What", "To", title="Nothing leaves this machine except")
        for outflow in found.outflows:
            outflows.add_row(outflow.when, outflow.what, outflow.to)
        console(sys.stdout).print(facts, "", outflows)
    for problem in found.problems:
        report(problem)
    return WorkspaceError.exit_code if found.problems else 0
