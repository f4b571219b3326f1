"""`clinvouch valueset draft`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from clinvouch.cli.console import Output, console, open_output
from clinvouch.cli.llm_options import NO_LLM, LlmOptions
from clinvouch.cli.valueset_convert import format_of, open_export
from clinvouch.errors import InputError
from clinvouch.terminology.formats.writing import FormatName
from clinvouch.valuesets.method import DEFAULT_METHOD, Method
from clinvouch.valuesets.request import Request, read_requests
from clinvouch.workspace import notify, track

if TYPE_CHECKING:
    from clinvouch.llm import Client
    from clinvouch.valuesets import Draft, Drafter

MethodOptions = Annotated[Method, Parameter(name="*", group="Method")]


def draft(
    title: str | None = None,
    /,
    *,
    scope: str = "",
    system: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    source: Annotated[Path | None, Parameter(name="--from")] = None,
    usage: Path | None = None,
    format: Literal["table"] | FormatName | None = None,
    everything: Annotated[bool, Parameter(name="--all", negative=())] = False,
    output: Output = None,
    method: MethodOptions = DEFAULT_METHOD,
    llm: LlmOptions = NO_LLM,
) -> None:
    """Draft a value set: the codes that belong to a clinical idea, each with a probability and a reason.

    Example: `clinvouch valueset draft "Diabetes" --scope "Exclude gestational diabetes" -o diabetes.xlsx`

    Parameters
    ----------
    title
        The clinical idea, such as "Heart failure" or "CKD stage 4".
    scope
        What to include and to exclude, in plain sentences.
    system
        icd10cm, snomed, rxnorm, loinc, another name or a URI. May be repeated. By default, all.
    source
        Draft one set for each row of a CSV, Excel or JSON Lines file with the columns title and, if you like,
        id, scope and systems. --scope and --system apply to rows that have none.
    usage
        A MEDS folder or a table of codes and counts: show how many records each code covers.
    format
        A readable table, unless --output ends in .jsonl, .json (FHIR), .csv, .xlsx, .cql or .sql.
    everything
        In the table, list every included code and every code to review, however many.
    """
    if title is not None and source is None:
        requests = [Request(title, scope, system)]
    elif source is not None and title is None:
        requests = [
            Request(r.title, r.scope or scope, r.systems or system, r.id) for r in read_requests(source)
        ]
    else:
        raise InputError('Give either a title, as in `valueset draft "Heart failure"`, or --from FILE.')
    if source and output and output.exists() and output.samefile(source):
        raise InputError(f"{output} is also the input, and would be overwritten. Choose another --output.")
    method.check_llm(named=llm.model is not None)
    format = format or format_of(output)

    from clinvouch import valuesets
    from clinvouch.cli.valueset_tables import show_draft

    drafter = valuesets.Drafter.open(method=method, usage=valuesets.read_usage(usage) if usage else None)
    for request in requests:
        drafter.check(request)
    with llm.open() as client:
        drafts = _drafts(drafter, requests, client)
        if format == "table":
            with open_output(output) as stream:
                for each in drafts:
                    show_draft(console(stream), each, everything=everything)
        else:
            with open_export(output, format) as target:
                valuesets.write_drafts(map(_with_notices, drafts), format, target)


def _drafts(drafter: Drafter, requests: Sequence[Request], client: Client | None) -> Iterator[Draft]:
    if client is None:
        yield from track(drafter.draft_all(requests), "Drafting", len(requests))
    elif len(requests) == 1:
        yield client.run(drafter.draft_with, requests[0])
    else:
        for outcome in track(client.map(drafter.draft_with, requests), "Drafting", len(requests)):
            if outcome.result:
                yield outcome.result
            elif outcome.status == "failed":
                notify(f"{outcome.input.title} has no draft. {outcome.reason}")


def _with_notices(draft: Draft) -> Draft:
    for notice in draft.notices:
        notify(f"{draft.title}: {notice}")
    return draft
