"""Answers and evaluations about drugs, as a reader sees them."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from rich.console import Console
from rich.padding import Padding
from rich.table import Column

from clinvouch.cli.console import table
from clinvouch.drugs.results import Action, Answer, Claim, Evidence, Status

if TYPE_CHECKING:
    from clinvouch.drugs import Evaluation, LabelFacts

_ACTION_COLOURS = {
    Action.FULL: "green",
    Action.PARTIAL: "yellow",
    Action.CONFLICT: "red",
    Action.ABSTAIN: "blue",
}
_STATUS_COLOURS = {
    Status.CERTIFIED: "green",
    Status.LIMITED: "yellow",
    Status.CONFLICTING: "red",
    Status.OMITTED: "blue",
}


def as_json(id: str, answer: Answer) -> dict[str, object]:
    return {"id": id, **asdict(answer)}


def print_answer(screen: Console, answer: Answer, id: str | None) -> None:
    if id is not None:
        screen.print(f"\n{id}: {answer.text}", style="bold")
    screen.print(f"{answer.action.upper()}. {answer.summary}", style=f"bold {_ACTION_COLOURS[answer.action]}")
    for claim in answer.claims:
        _print_claim(screen, claim)
    shown = [quote for claim in answer.claims for quote in claim.evidence]
    warnings = [
        w
        for w in answer.warnings
        if not any(w.document == q.document and q.start <= w.start and w.end <= q.end for q in shown)
    ]
    if warnings:
        screen.print("\nBoxed warnings and contraindications", style="bold red")
        for quote in warnings:
            print_quote(screen, quote)
    screen.print()
    for missing in answer.missing:
        near = f" Stored, but not used in its place: {'; '.join(missing.near)}." if missing.near else ""
        screen.print(
            f"No label for {missing.name}.{near} To get one: {missing.command}",
            style="yellow",
            soft_wrap=True,
        )
    for notice in filter(None, (*answer.notices, answer.bound, answer.disclaimer)):
        screen.print(str(notice), style="dim", soft_wrap=True)


def print_facts(screen: Console, facts: "LabelFacts", *, cautions: bool) -> None:
    doses = table("Stage", "Dose", "Use", "Patients", "The label's words", title=f"{facts.title}: doses")
    for dose in facts.doses:
        doses.add_row(dose.stage, dose.dose, dose.use, dose.patients, dose.evidence.quote)
    shown = [each for each in facts.restrictions if cautions or each.strength.forbids]
    restrictions = table("Strength", "With or in", "The label's words", title=f"{facts.title}: restrictions")
    for each in shown:
        restrictions.add_row(each.strength, f"{each.trigger} {each.exception}".strip(), each.evidence.quote)
    screen.print(doses, restrictions)
    if hidden := len(facts.restrictions) - len(shown):
        screen.print(
            f"{hidden:,} cautions and statements of no effect are left out. Add --all to see them.",
            style="dim",
        )


def print_evaluations(screen: Console, evaluations: Sequence["Evaluation"]) -> None:
    for job in dict.fromkeys(evaluation.job for evaluation in evaluations):
        rows = [evaluation for evaluation in evaluations if evaluation.job == job]
        columns = (Column(name.replace("_", "\n"), justify="right") for name in rows[0].metrics)
        shown = table("method", *columns, title=f"{job}: {rows[0].cases:,} cases")
        for row in rows:
            shown.add_row(
                row.method, *("" if math.isnan(value) else f"{value:.3f}" for value in row.metrics.values())
            )
        screen.print(shown)


def _print_claim(screen: Console, claim: Claim) -> None:
    status = claim.status if claim.checked else "not checked"
    screen.print(f"\nClaim: {claim.text}", style="bold")
    verdict = screen.render_str(f"{status.upper()}. {claim.reason}", style=_STATUS_COLOURS[claim.status])
    screen.print(Padding.indent(verdict, 2))
    if claim.status is Status.OMITTED and claim.evidence:
        screen.print("  Nearest, though it does not settle the claim:", style="dim")
    for quote in claim.evidence:
        print_quote(screen, quote)


def print_quote(screen: Console, quote: Evidence) -> None:
    edition = [
        f"version {quote.version}" if quote.version else "",
        quote.date,
        "old copy" if quote.old else "",
    ]
    context = (
        f"({quote.context}) "
        if quote.context and quote.context.rpartition(": ")[2] not in quote.quote
        else ""
    )
    screen.print(Padding.indent(screen.render_str(f'{context}"{quote.quote}"'), 4))
    source = ", ".join(filter(None, (quote.title, *edition)))
    screen.print(Padding.indent(screen.render_str(f"{quote.section}. {source}", style="dim"), 6))
