"""`clinvouch drugs`."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import App, Parameter

from clinvouch import drugs
from clinvouch.cli.cluster_options import ClusterAddress, open_cluster
from clinvouch.cli.console import Output, TableOrJson, console, open_output, print_json, show_list, table
from clinvouch.cli.drugs_check import check
from clinvouch.cli.llm_options import NO_LLM, LlmOptions
from clinvouch.errors import InputError
from clinvouch.workspace import notify, track

if TYPE_CHECKING:
    from clinvouch.drugs import Answer, Imported

app = App(
    name="drugs", help="Answer questions, and check statements and medication lists, against FDA labels."
)

From = Annotated[Path | None, Parameter(name="--from")]
Flag = Annotated[bool, Parameter(negative=())]
_SKIPS_SHOWN = 10


@app.command(name="import")
def import_(paths: list[Path], /) -> None:
    """Store labels, abstracts and your site's documents.

    Example: `clinvouch drugs import drug-label-0001-of-0013.json.zip protocols/`

    Args:
        paths: openFDA JSON, SPL or PubMed XML, text or Markdown; or folders and archives of them.
    """
    _report(drugs.import_documents(paths))


@app.command
def fetch(
    names: list[str], /, *, source: Literal["openfda", "dailymed"] = "openfda", abstracts: int = 0
) -> None:
    """Download the labels of these drugs. Only the names are sent.

    Example: `clinvouch drugs fetch warfarin "insulin glargine"`

    Args:
        names: Brand or generic names.
        source: Where to get the labels.
        abstracts: Also get this many PubMed abstracts about each drug.
    """
    _report(drugs.fetch(names, source=source, abstracts=abstracts))


@app.command
def ask(
    text: str | None = None,
    /,
    *,
    source: From = None,
    format: TableOrJson = "table",
    output: Output = None,
    cluster: ClusterAddress = None,
    llm: LlmOptions = NO_LLM,
) -> None:
    """Answer a question in the label's own words, or say that the label does not.

    Example: `clinvouch drugs ask "Can I take simvastatin with clarithromycin?"`

    Args:
        text: A question. A list of medications is reviewed as by `drugs check`.
        source: A CSV, Excel or JSON Lines file of questions, with the columns id and text.
    """
    _answer("ask", text, (), source, format, output, cluster, llm)


@app.command
def verify(
    text: str | None = None,
    /,
    *,
    source: From = None,
    passage: tuple[str, ...] = (),
    format: TableOrJson = "table",
    output: Output = None,
    cluster: ClusterAddress = None,
    llm: LlmOptions = NO_LLM,
) -> None:
    """Split a text into claims, and certify each against the labels.

    Example: `clinvouch drugs verify "Glipizide is taken about 30 minutes before a meal."`

    Args:
        text: Any text about drugs.
        source: A CSV, Excel or JSON Lines file, with the columns id, text and, if you like, passages.
        passage: Check against this evidence, and not against the stored labels. May be repeated.
    """
    _answer("verify", text, passage, source, format, output, cluster, llm)


app.command(check)


@app.command
def show(name: str, /, *, all: Flag = False, format: TableOrJson = "table", output: Output = None) -> None:
    """Show the doses and restrictions that were read from a drug's label, each with the label's words.

    Example: `clinvouch drugs show simvastatin`

    Args:
        name: A brand or generic name.
        all: In the table, list cautions and what has no effect too. JSON always has them.
    """
    from clinvouch.cli.drugs_views import print_facts

    found = drugs.show(name)
    with open_output(output) as out:
        for facts in found:
            if format == "json":
                print_json(out, facts)
            else:
                print_facts(console(out), facts, cautions=all)


@app.command(name="list")
def list_(*, format: TableOrJson = "table", output: Output = None) -> None:
    """List the stored documents.

    Example: `clinvouch drugs list`
    """
    entries = drugs.list_documents()
    rows = table("Title", "Kind", "Version", "Date", "Id")
    for entry in entries:
        rows.add_row(entry.title, entry.kind, str(entry.version or ""), entry.date, entry.id)
    advice = "Nothing is stored yet. Run `clinvouch drugs import PATH` or `clinvouch drugs fetch NAME`."
    show_list(entries, rows, format, output, advice)


@app.command
def remove(id: str, /) -> None:
    """Remove a stored document, such as a protocol that was withdrawn.

    Example: `clinvouch drugs remove site:protocols/warfarin.md`
    """
    drugs.remove_document(id)
    notify(f"Removed {id}.")


@app.command
def calibrate(
    cases: Path | None = None, /, *, risk: float = 0.02, confidence: float = 0.9, reset: Flag = False
) -> None:
    """Choose the certification threshold on your own false and unstated statements.

    Example: `clinvouch drugs calibrate our-cases.csv --risk 0.01`

    Args:
        cases: A table with the columns text and label (support, refute or neutral).
        risk: The largest share of false or unstated statements that may be certified.
        confidence: How sure that bound must be.
        reset: Go back to the shipped threshold.
    """
    if reset == (cases is not None):
        raise InputError("Name a file of cases, or give --reset.")
    if cases is None:
        drugs.reset_calibration()
        notify("The shipped threshold is in use.")
        return
    bound = drugs.calibrate(
        drugs.read_cases(cases), data=f"this site's {cases.name}", risk=risk, confidence=confidence
    )
    console(sys.stdout).print(f"The threshold is now {bound.threshold}. {bound}", soft_wrap=True)


@app.command
def evaluate(
    cases: list[Path],
    /,
    *,
    split: str | None = None,
    baselines: bool = True,
    plot: Path | None = None,
    format: TableOrJson = "table",
    output: Output = None,
    llm: LlmOptions = NO_LLM,
) -> None:
    """Score `ask` and `verify` on labelled cases, beside the baselines and controls.

    Example: `clinvouch drugs evaluate benchmarks/cases/drugs_verify.csv --split test --plot risk.svg`

    Args:
        cases: Tables with text and either label (support, refute, neutral) or action.
        split: Use only the rows whose split column has this value.
        baselines: Run the baselines and controls too.
        plot: Write risk against coverage to this SVG file.
    """
    from clinvouch.cli.drugs_views import print_evaluations

    labelled = [case for path in cases for case in drugs.read_cases(path, split=split)]
    with llm.open() as client, open_output(output) as out:
        evaluations = list(drugs.evaluate(labelled, compare=baselines, llm=client))
        if format == "json":
            for evaluation in evaluations:
                print_json(out, evaluation)
        else:
            print_evaluations(console(out), evaluations)
        if plot:
            from clinvouch.drugs.evaluation.plotting import risk_coverage_svg

            with open_output(plot) as picture:
                picture.write(risk_coverage_svg(evaluations))


def _answer(
    job: Literal["ask", "verify"],
    text: str | None,
    passages: Sequence[str],
    source: Path | None,
    format: str,
    output: Path | None,
    cluster: str | None,
    llm: LlmOptions,
) -> None:
    from clinvouch.cli.drugs_views import as_json, print_answer

    if (text is None) == (source is None):
        raise InputError("Give either a text or --from FILE.")
    if cluster and not source:
        raise InputError("A cluster shares out the rows of a file. Add --from FILE, or leave out --cluster.")
    requests = (
        [replace(r, passages=(*r.passages, *passages)) for r in drugs.read_requests(source)] if source else []
    )
    with open_cluster(cluster, output) as workers, llm.open() as client, open_output(output) as out:
        if text is None:
            answered = track(
                drugs.answer_all(job, requests, llm=client, cluster=workers), "Reading labels", len(requests)
            )
            answers: Iterable[tuple[str, Answer]] = ((request.id, answer) for request, answer in answered)
        else:
            answers = [
                (
                    "1",
                    drugs.ask(text, llm=client) if job == "ask" else drugs.verify(text, passages, llm=client),
                )
            ]
        for id, answer in answers:
            if format == "json":
                print_json(out, as_json(id, answer))
            else:
                print_answer(console(out), answer, id if source else None)


def _report(imported: "Imported") -> None:
    for skip in imported.skipped[:_SKIPS_SHOWN]:
        notify(f"Skipped {skip.place}: {skip.reason}.")
    counts = f"{imported.added:,} added, {imported.updated:,} updated, {imported.unchanged:,} already stored"
    console(sys.stdout).print(f"Documents: {counts}, {len(imported.skipped):,} skipped.")
