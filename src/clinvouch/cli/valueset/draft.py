"""`clinvouch valueset draft`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from clinvouch.cli.cluster_options import ClusterAddress, open_cluster
from clinvouch.cli.console import Output, console, open_output
from clinvouch.cli.exports import format_of, open_export
from clinvouch.cli.llm_options import NO_LLM, LlmOptions
from clinvouch.errors import InputError
from clinvouch.terminology.formats.writing import FormatName
from clinvouch.valuesets.method import DEFAULT_METHOD, Method
from clinvouch.valuesets.request import Request, read_requests
from clinvouch.workspace import notify, track

if TYPE_CHECKING:
    from clinvouch.llm import Session
    from clinvouch.valuesets import Draft
    from clinvouch.valuesets.guidance.interview import Interview

MethodOptions = Annotated[Method, Parameter(name="*", group="Method")]


def draft(
    title: str | None = None,
    /,
    *,
    scope: str = "",
    system: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    period: str = "",
    source: Annotated[Path | None, Parameter(name="--from")] = None,
    ask: Annotated[bool, Parameter(negative=())] = False,
    usage: Path | None = None,
    format: Literal["table"] | FormatName | None = None,
    everything: Annotated[bool, Parameter(name="--all", negative=())] = False,
    output: Output = None,
    cluster: ClusterAddress = None,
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
        icd10cm, icd10pcs, icd9cm, rxnorm, ndc, snomed, loinc, another name or a URI. May be repeated. By
        default, those for the title's kind of thing.
    period
        The years of a study, such as 2013-2025: list every code that was valid at some time in them.
    source
        Draft one set for each row of a CSV, Excel or JSON Lines file with the columns title and, if you like,
        id, scope, systems, period and answers. --scope, --system and --period apply to rows that have none.
    ask
        Answer the draft's questions in the terminal. The draft and the answers are then put under review.
    usage
        A MEDS folder or a table of codes and counts: show how many records each code covers.
    format
        A readable table, unless --output ends in .jsonl, .json (FHIR), .csv, .xlsx, .cql or .sql.
    everything
        In the table, list every included code and every code to review, however many.
    """
    if title is not None and source is None:
        requests = [Request(title, scope, system, period=period)]
    elif source is not None and title is None:
        requests = [
            replace(r, scope=r.scope or scope, systems=r.systems or system, period=r.period or period)
            for r in read_requests(source)
        ]
    else:
        raise InputError('Give either a title, as in `valueset draft "Heart failure"`, or --from FILE.')
    method.check_llm(named=llm.model is not None)
    format = format or format_of(output)

    from clinvouch import valuesets
    from clinvouch.cli.valueset.tables import show_draft

    drafter = valuesets.Drafter.open(method=method, usage=valuesets.read_usage(usage) if usage else None)
    for request in requests:
        drafter.check(request)
    with open_cluster(cluster, output) as workers, llm.open() as client:
        drafts: Iterable[Draft]
        if ask:
            from clinvouch.cli.valueset import asking

            def interview(session: Session | None, request: Request) -> Interview:
                return drafter.interview(request, session)

            drafts = [
                asking.ask(client.run(interview, r) if client else interview(None, r)) for r in requests
            ]
        elif len(requests) == 1 and (client or not workers):
            drafts = [client.run(drafter.draft_with, requests[0]) if client else drafter.draft(requests[0])]
        else:
            drafts = track(
                drafter.draft_all(requests, llm=client, cluster=workers), "Drafting", len(requests)
            )
        if format == "table":
            with open_output(output) as stream:
                for each in drafts:
                    show_draft(console(stream), each, everything=everything)
        else:
            with open_export(output, format) as target:
                valuesets.write_drafts(map(_with_notices, drafts), format, target)


def _with_notices(draft: Draft) -> Draft:
    for notice in (*draft.reading.lines, *draft.notices):
        notify(f"{draft.title}: {notice}")
    return draft
