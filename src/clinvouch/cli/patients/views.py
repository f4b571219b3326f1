"""Results of the `patients` commands as readable tables."""

from __future__ import annotations

from collections.abc import Sequence
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Column

from clinvouch.cli.console import table

if TYPE_CHECKING:
    from clinvouch.patients import (
        Attrition,
        Chunk,
        Evaluation,
        Evidence,
        ImportReport,
        Prediction,
        Scorecard,
        Summary,
        Task,
    )

_ARROWS = {"rising": "↑ rising", "falling": "↓ falling", "steady": "→ steady", "single": ""}
_POORLY_DESCRIBED = 0.2


def show_import(out: Console, report: ImportReport, folder: Path) -> None:
    out.print(f"Converted {report.source} to MEDS in {folder}.", soft_wrap=True)
    if report.unused:
        unused = table("From", "Because", Column("Rows", justify="right"), title="Not used")
        for each in report.unused:
            unused.add_row(each.source_table, each.reason, f"{each.rows:,}")
        out.print(unused, f"Each is listed in {folder / 'metadata' / 'unused_rows.csv'}.")
    if report.not_read:
        names = (name if count is None else f"{name} ({count:,})" for name, count in report.not_read.items())
        out.print(f"Not read as events: {', '.join(names)}.")


def show_summary(out: Console, summary: Summary) -> None:
    out.print(
        f"{summary.subjects:,} subjects, {summary.events:,} events and {summary.codes:,} codes "
        f"in {summary.shards:,} shard(s).\n"
    )
    coverage = table("Description from", Column("Events", justify="right"))
    for origin, share in summary.described.items():
        coverage.add_row(origin, f"{share:.1%}")
    out.print(coverage)
    if summary.described.get("none", 0) > _POORLY_DESCRIBED:
        out.print("Retrieval cannot find events that have no words. Supply a table with --descriptions.")
    if summary.mixed_units:
        out.print(f"{summary.mixed_units:,} codes have values in several units. Each unit is its own series.")


def show_attrition(out: Console, attrition: Attrition) -> None:
    matches = table("Part", "Code", *(Column(name, justify="right") for name in ("Events", "Patients")))
    for match in attrition.matches:
        matches.add_row(match.part, match.code, f"{match.events:,}", f"{match.subjects:,}")
    steps = table("Step", *(Column(name, justify="right") for name in ("Removed", "Left")))
    steps.add_row("Candidates", "", f"{attrition.candidates:,}")
    for step in attrition.steps:
        steps.add_row(f"without {step.without}", f"{step.removed:,}", f"{step.left:,}")
    classes = table("Class", *(Column(name, justify="right") for name in ("Labels", "Prevalence")))
    for name, count in attrition.classes.items():
        classes.add_row(name, f"{count:,}", f"{count / max(attrition.labels, 1):.1%}")
    total = f"Labels: {attrition.labels:,}. Patients: {attrition.subjects:,}."
    out.print(matches, "", steps, "", classes, "", total, sep="\n")


def show_evidence(out: Console, evidence: Evidence, *, all_events: bool) -> None:
    age = [] if evidence.age is None else [f"aged {int(evidence.age)}"]
    facts = ", ".join([*age, *(event.what for event in evidence.profile if event.time is None)])
    out.print(f"Subject {evidence.subject_id} at {evidence.prediction_time}: {facts}", style="bold")
    out.print(f"{evidence.visible_events:,} events are visible.\n")
    measured = table("Indicator", "Latest values", "Last is", "Trend", "Last", "Id", title="Measurements")
    for each in evidence.indicators:
        values, last = ", ".join(f"{event.value:g}" for event in each.values), each.values[-1]
        if each.worst and each.worst not in each.values:
            values = f"{values} (worst lately {each.worst.value:g})"
        flag = f"{each.flag} (usual {each.usual})" if each.flag in ("low", "high") else each.flag or ""
        measured.add_row(each.label, values, flag, _ARROWS[each.trend], last.when, last.id)
    out.print(measured if evidence.indicators else "No measurement is visible.")
    _show_chunks(out, "Retrieved for the outcome", evidence.chunks_for, all_events)
    _show_chunks(out, "Retrieved against the outcome", evidence.chunks_against, all_events)
    out.print()


def _show_chunks(out: Console, title: str, chunks: Sequence[Chunk], all_events: bool) -> None:
    listing = table("Chunk", "Id", Column("Time", no_wrap=True), "Event", title=title)
    for chunk in chunks:
        heading = f"Score {chunk.score:.2f}, size {len(chunk.events)}"
        for event in chunk.events:
            if all_events or not chunk.best or event.id in chunk.best:
                listing.add_row(heading, event.id, event.when, event.what)
                heading = ""
    if chunks:
        out.print("", listing, sep="\n")


def show_predictions(out: Console, task: Task, predictions: Sequence[Prediction]) -> None:
    if len(predictions) == 1 and predictions[0].status == "done":
        show_reasons(out, task, predictions[0])
        return
    listing = table("Subject", Column("Time", no_wrap=True), "Predicted", "Its probability", "Main reason")
    for each in predictions:
        cells = [each.status, "", each.error or ""]
        if each.predicted is not None:
            side = "for" if each.predicted else "against"
            reason = next((r.text for r in each.reasons if r.side == side and not r.unknown_ids), "")
            cells = [task.classes[each.predicted], f"{each.probabilities[each.predicted]:.0%}", reason]
        listing.add_row(str(each.subject_id), f"{each.prediction_time:%Y-%m-%d %H:%M}", *cells)
    out.print(listing)


def show_reasons(out: Console, task: Task, prediction: Prediction) -> None:
    chances = "; ".join(
        f"{name} {p:.0%}" for name, p in zip(task.classes, prediction.probabilities, strict=True)
    )
    out.print(f"\nSubject {prediction.subject_id} at {prediction.prediction_time}: {chances}", style="bold")
    out.print(f"Predicted: {task.classes[prediction.predicted or 0]}")
    listing = table("Side", "Reason", "Events")
    for reason in prediction.reasons:
        cited = [*reason.event_ids, *(f"{unknown} (never shown)" for unknown in reason.unknown_ids)]
        weight = "" if reason.weight is None else f" {reason.weight:+.2f}"
        listing.add_row(reason.side + weight, reason.text, ", ".join(cited) or "none cited")
    out.print(listing)


def show_scores(out: Console, cards: Sequence[Scorecard]) -> None:
    listing = table("", *(card.name for card in cards))
    for name in dict.fromkeys(name for card in cards for name in card.scores):
        listing.add_row(name, *(_score(card, name) for card in cards))
    listing.add_row("Rows (patients)", *(f"{card.rows:,} ({card.subjects:,})" for card in cards))
    if any(card.failed for card in cards):
        listing.add_row("Rows with no prediction", *(f"{card.failed:,}" for card in cards))
    if any(card.trained_on for card in cards):
        listing.add_row("Rows of training patients", *(f"{card.trained_on:,}" for card in cards))
    out.print(listing)


def show_evaluation(out: Console, evaluation: Evaluation) -> None:
    out.print(f"{evaluation.task}: {evaluation.protocol} Intervals are 95%, by patient.\n", style="bold")
    cards = [result.overall for result in evaluation.results]
    for start in range(0, len(cards), side_by_side := max(1, out.width // 26 - 1)):
        show_scores(out, cards[start : start + side_by_side])
        out.print()
    _show_breakdown(out, "Group", [(r.overall.name, card) for r in evaluation.results for card in r.groups])
    few_shot = [(r.overall.name, card) for r in evaluation.results for card in r.few_shot.values()]
    _show_breakdown(out, "Examples of each class", few_shot)


def _show_breakdown(out: Console, heading: str, cards: Sequence[tuple[str, Scorecard]]) -> None:
    names = list(dict.fromkeys(name for _, card in cards for name in card.scores))
    listing = table("Method", heading, Column("Rows", justify="right"), *names)
    for method, card in cards:
        listing.add_row(method, card.name, f"{card.rows:,}", *(_score(card, name) for name in names))
    if cards:
        out.print(listing, "")


def _score(card: Scorecard, name: str) -> str:
    score = card.scores.get(name)
    return "undefined" if score is None or isnan(score.value) else str(score)
