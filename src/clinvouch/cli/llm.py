"""`clinvouch llm`: the record of calls."""

from typing import Annotated

from cyclopts import App, Parameter, validators
from rich.console import Console
from rich.table import Column

from clinvouch.cli.console import Output, TableOrJson, console, open_output, print_json, show_list, table
from clinvouch.llm.records import Record, Records
from clinvouch.workspace import notify

app = App(name="llm", help="Read and purge the record of LLM calls.")

_LISTED = (
    *("call", "time", "model", "source", "prompt", "version", "holds"),
    *("input_tokens", "output_tokens", "problem"),
)


@app.command(name="list")
def list_calls(
    *,
    limit: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=1_000_000))] = 30,
    format: TableOrJson = "table",
    output: Output = None,
) -> None:
    """List the latest calls, without their text.

    Example: `clinvouch llm list --limit 100`

    Parameters
    ----------
    limit
        How many to list.
    """
    records = Records().latest(limit)
    counts = (Column(name, justify="right") for name in ("In", "Out"))
    rows = table(Column("Call", no_wrap=True), "Time (UTC)", "Model", "Prompt", *counts, "Outcome")
    for record in records:
        rows.add_row(
            record.call[:10],
            record.time[:16].replace("T", " "),
            record.model,
            f"{record.prompt} v{record.version}",
            f"{record.input_tokens:,}",
            f"{record.output_tokens:,}",
            record.problem or "answered",
        )
    objects = [{name: getattr(record, name) for name in _LISTED} for record in records]
    show_list(objects, rows, format, output, "No LLM call has been recorded.")


@app.command
def show(call: str, /, *more: str, format: TableOrJson = "table", output: Output = None) -> None:
    """Show the request and the answer of every attempt at a call.

    Example: `clinvouch llm show 1a3631cc5b`

    Parameters
    ----------
    call
        The id that a result or an error gives, or its first characters.
    more
        Further ids.
    """
    records = Records()
    attempts = [attempt for prefix in (call, *more) for attempt in records.find(prefix)]
    with open_output(output, private=True) as out:
        for attempt in attempts:
            if format == "json":
                print_json(out, attempt)
            else:
                _print_attempt(console(out), attempt)


@app.command
def purge(*, everything: Annotated[bool, Parameter(name="--all", negative=())] = False) -> None:
    """Erase the calls that hold patient data, and with them their cached answers.

    Example: `clinvouch llm purge`

    Parameters
    ----------
    everything
        Erase every other call too. Asking those questions again is paid for again.
    """
    records = Records()
    erased = records.purge(everything=everything)
    kind = "Records" if everything else "Records with patient data"
    notify(f"{kind} erased from {records.path}: {erased:,}. Batch files and saved results are not touched.")


def _print_attempt(out: Console, attempt: Record) -> None:
    served_by = f" ({attempt.served_by})" if attempt.served_by else ""
    outcome = ": ".join(filter(None, [attempt.problem, attempt.detail])) or "answered"
    out.print(f"Call {attempt.call}, {attempt.time}", style="bold")
    for line in (
        f"Model:   {attempt.model}{served_by} at {attempt.endpoint}, {attempt.source}",
        f"Prompt:  {attempt.prompt} v{attempt.version}, holding {attempt.holds}",
        f"Tokens:  {attempt.input_tokens:,} in, {attempt.output_tokens:,} out",
        f"Outcome: {outcome}",
    ):
        out.print(line, soft_wrap=True)
    messages = [(message["role"], message["content"]) for message in attempt.request["messages"]]
    if "system" in attempt.request:
        messages.insert(0, ("system", attempt.request["system"]))
    for role, text in [*messages, ("answer", attempt.answer)]:
        out.print(f"\n{role.capitalize()}", style="bold")
        out.print(text, soft_wrap=True)
    out.print()
