"""`clinvouch valueset train` and `evaluate`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators
from rich.table import Column, Table

from clinvouch import valuesets
from clinvouch.cli.console import Output, TableOrJson, console, open_output, print_json, table
from clinvouch.cli.llm_options import NO_LLM, LlmOptions
from clinvouch.cli.valueset.draft import MethodOptions
from clinvouch.valuesets.method import DEFAULT_METHOD, STANDARD_TRIALS, Given, Protocol, Split
from clinvouch.workspace import notify

if TYPE_CHECKING:
    from clinvouch.valuesets import Report

_PUBLISHERS_SHOWN = 8
_MEASURES = {
    "sets": ("Sets", ","),
    "f1": ("Macro F1", ""),
    "precision": ("Precision", ".3f"),
    "recall": ("Recall", ".3f"),
    "pool_recall": ("Pool recall", ""),
    "pool_size": ("Codes in the pool", ",.0f"),
    "listed_size": ("Codes included or to review", ",.0f"),
    "listed_recall_in_pool": ("Their recall within the pool", ".3f"),
    "empty_drafts": ("Empty drafts, which state no recall", ","),
    "calibration_error": ("Calibration error", ".3f"),
    "calibration_error_by_set": ("The same, with sets counting equally", ".3f"),
    "input_tokens": ("Input tokens", ",.0f"),
}
_GIVEN = {
    "title": "title only",
    "systems": "title and systems",
    "scope": "title and scope",
    "all": "title, systems and scope",
}


def train(file: Path | None = None, /, *, earlier: Path | None = None, output: Path | None = None) -> None:
    """Fit the ranker to your own library and embedder. Later drafts in this workspace use it.

    Example: `clinvouch valueset train`

    Parameters
    ----------
    file
        Sets to learn from, in place of the library.
    earlier
        Earlier versions of those sets, with the same ids. Audits learn from what was added since.
    output
        Save the ranker here, and leave the workspace's as it is.
    """
    saved = valuesets.train(file, earlier=earlier, output=output)
    notify(f"Saved the ranker as {saved}. Check it with `valueset evaluate`.")


def evaluate(
    file: Path | None = None,
    /,
    *,
    protocol: Protocol | None = None,
    given: Given | None = None,
    split: Split = "test",
    sample: Annotated[int | None, Parameter(validator=validators.Number(gt=0))] = None,
    format: TableOrJson = "table",
    output: Output = None,
    method: MethodOptions = DEFAULT_METHOD,
    llm: LlmOptions = NO_LLM,
) -> None:
    """Draft known sets blind and score the drafts, with 95% intervals and by publisher.

    Example: `clinvouch valueset evaluate --protocol strict --pool rasc+`

    Parameters
    ----------
    file
        Sets to evaluate on, in place of the library.
    protocol
        What a draft may see. published: every other set. strict: the train split, less the target's twins.
        first-run: no library, only ICD-10-CM. By default, each.
    given
        What a draft is told beside the title: nothing, the systems, the scope, or all.
    split
        Which sets to draft.
    sample
        Draw this many of them, with a fixed seed.
    """
    chosen = [(name, given or usual) for name, usual in STANDARD_TRIALS if protocol in (None, name)]
    with llm.open() as client, open_output(output) as stream:
        trials = list(dict.fromkeys(chosen))
        for report in valuesets.evaluate(
            file, trials=trials, split=split, sample=sample, method=method, llm=client
        ):
            if format == "json":
                print_json(stream, report)
            else:
                console(stream).print(_summary(report), "", _publishers(report), "")


def _summary(report: Report) -> Table:
    groups = {"All": report.overall, "Held-out publishers": report.held_out_publishers}
    shown = {name: scores for name, scores in groups.items() if scores}
    title = f"{report.protocol.capitalize()} protocol; {_GIVEN[report.given]}; {report.split} split"
    rows = table("", *(Column(name, justify="right") for name in shown), title=title)
    for field, (label, style) in _MEASURES.items():
        if field != "input_tokens" or report.overall.input_tokens:
            rows.add_row(label, *(format(getattr(scores, field), style) for scores in shown.values()))
    return rows


def _publishers(report: Report) -> Table:
    rows = table(
        "Largest publishers", *(Column(name, justify="right") for name in ("Sets", "Macro F1", "Pool recall"))
    )
    for name, scores in list(report.by_publisher.items())[:_PUBLISHERS_SHOWN]:
        rows.add_row(
            name or "Not stated", f"{scores.sets:,}", str(scores.f1), f"{scores.pool_recall.value:.3f}"
        )
    return rows
