"""The commands that read and convert records, and need no trained model."""

import sys
from pathlib import Path
from typing import Annotated

from clinvouch import patients
from clinvouch.cli.cluster_options import ClusterAddress, open_cluster
from clinvouch.cli.console import Output, TableOrJson, console, open_output, print_json, table
from clinvouch.cli.patients import views
from clinvouch.cli.patients.options import (
    OUTPUT,
    BudgetOptions,
    DataOptions,
    LabelFile,
    TaskName,
    labels_for,
    open_task,
    require_parquet_name,
)
from clinvouch.errors import InputError
from clinvouch.patients.budget import PUBLISHED
from clinvouch.workspace import notify


def import_(
    path: Path,
    /,
    *,
    output: Annotated[Path, OUTPUT],
    timezone: str | None = None,
    format: TableOrJson = "table",
) -> None:
    """Convert OMOP CDM 5.3 or 5.4 (CSV or Parquet) or FHIR R4 (bundles or NDJSON) to MEDS.

    Example: `clinvouch patients import export.zip --output meds`

    Parameters
    ----------
    path
        A folder, a zip or tar archive, or one FHIR file.
    output
        A new folder.
    timezone
        The zone to which times with an offset are moved, such as America/New_York.
    """
    report = patients.import_records(path, output, timezone=timezone)
    if format == "json":
        print_json(sys.stdout, report)
    else:
        views.show_import(console(sys.stdout), report, output)
        views.show_summary(console(sys.stdout), patients.Dataset(output).summary())


def describe(*, data: DataOptions, format: TableOrJson = "table", output: Output = None) -> None:
    """Report a dataset's size, how many of its events have descriptions, and how its times are read.

    Example: `clinvouch patients describe --data meds`
    """
    summary = data.open().summary()
    with open_output(output) as out:
        if format == "json":
            print_json(out, summary)
        else:
            views.show_summary(console(out), summary)


def tasks(name: str | None = None, /) -> None:
    """List the built-in tasks, or print one as YAML to start your own from.

    Example: `clinvouch patients tasks guo_readmission > my_task.yaml`
    """
    if name:
        sys.stdout.write(patients.task_path(name).read_text(encoding="utf-8"))
        return
    listing = table("Task", "Question", "Classes")
    for task in map(patients.load_task, patients.built_in_tasks()):
        listing.add_row(task.name, task.question, str(len(task.classes)))
    console(sys.stdout).print(listing)


def label(
    task: TaskName,
    /,
    *,
    data: DataOptions,
    output: Annotated[Path, OUTPUT],
    as_published: bool = False,
    format: TableOrJson = "table",
    cluster: ClusterAddress = None,
) -> None:
    """Write a task's labels in the MEDS label format, and show how the cohort was reached.

    Example: `clinvouch patients label guo_readmission --data meds --output labels.parquet`

    Parameters
    ----------
    output
        The Parquet file to write.
    as_published
        Give EHRSHOT's rows, for comparison: they include the dead, and negatives without follow-up.
    """
    require_parquet_name(output)
    loaded = open_task(task)
    with open_cluster(cluster, output) as workers:
        found = patients.cohort(loaded, data.open(), as_published=as_published, cluster=workers)
        if format == "json":
            print_json(sys.stdout, found.attrition)
        else:
            views.show_attrition(console(sys.stdout), found.attrition)
        patients.write_labels(found.checked_labels(), loaded, output)
    notify(f"Wrote {len(found.labels):,} labels to {output}.")


def evidence(
    task: TaskName,
    /,
    *,
    data: DataOptions,
    subject: int | None = None,
    at: str | None = None,
    labels: LabelFile = None,
    all_events: bool = False,
    budget: BudgetOptions = PUBLISHED,
    format: TableOrJson = "table",
    output: Output = None,
) -> None:
    """Show the measurements and events that retrieval finds for one patient at one time. Needs no LLM.

    Example: `clinvouch patients evidence guo_los --data meds --subject 10000032 --at "2180-05-06 23:59"`

    Parameters
    ----------
    subject
        The MEDS subject_id. Without it, every label is covered, shard by shard.
    at
        The prediction time, as YYYY-MM-DD HH:MM.
    all_events
        List every event of each chunk, and not only those nearest the query. JSON always has them all.
    """
    loaded, dataset = open_task(task), data.open()
    if subject is None and at is None:
        found = patients.evidence_for_labels(
            loaded, dataset, labels_for(loaded, dataset, labels), budget=budget
        )
    elif subject is None or at is None or labels:
        raise InputError("Give both --subject and --at for one patient, or neither for every label.")
    else:
        found = iter([patients.evidence(loaded, dataset, subject=subject, at=at, budget=budget)])
    with open_output(output, private=True) as out:
        for each in found:
            if format == "json":
                print_json(out, each)
            else:
                views.show_evidence(console(out), each, all_events=all_events)
