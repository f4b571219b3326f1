"""What a command says about its LLM calls when it ends."""

from typing import TYPE_CHECKING

from clinvouch.llm.failures import CallError, UnfinishedError
from clinvouch.workspace import notify

if TYPE_CHECKING:
    from clinvouch.llm import Client, Usage


def report_tokens(client: "Client") -> None:
    totals = client.totals
    if totals.spent.calls or totals.cached.calls:
        notify(
            f"{client.config.model}. New: {_describe(totals.spent)}. Cached: {_describe(totals.cached)}. "
            f"Recorded in {client.record_path} (see `clinvouch llm list`)."
        )


def report_ending(client: "Client") -> None:
    """Raises if any input failed or still waits."""
    config, totals = client.config, client.totals
    if totals.rejected_results:
        notify(
            f"Batch results that hold an error or an invalid answer: {totals.rejected_results:,}. "
            "They are asked again; `clinvouch llm list` gives the reasons."
        )
    if client.unused_results:
        notify(
            f"Batch results that match no request of this run: {client.unused_results:,}. A result fits only "
            "the model, endpoint, inputs and options that its request was written for."
        )
    pending = (
        f"{_count(totals.pending.calls, 'request')} of about {totals.pending.input_tokens:,} input tokens"
    )
    if config.dry_run:
        later = " Questions that depend on their answers are not counted." if totals.pending.calls else ""
        notify(f"Dry run: {pending} would go to {config.endpoint}. Nothing was sent.{later}")
    steps = []
    if totals.failed_inputs:
        steps.append(
            f"{_count(totals.failed_inputs, 'input')} failed; running again repeats no finished call."
        )
    if totals.capped_requests:
        steps.append(f"Stopped at the cap of {config.token_cap:,} tokens. Run again to continue.")
    if totals.pending.calls and not config.dry_run:
        steps.append(
            f"Wrote {pending} to {config.batch_requests}. Run again with --batch-results FILE to continue."
            if config.batch_requests
            else f"Still unanswered: {pending}. Add --batch-requests FILE to write them."
        )
    if totals.postponed_requests:
        steps.append(f"The file is full, so {totals.postponed_requests:,} more wait for the next round.")
    if steps:
        failure = CallError if totals.failed_inputs else UnfinishedError
        raise failure(" ".join(["Not finished.", *steps]))


def _describe(usage: "Usage") -> str:
    calls = _count(usage.calls, "call")
    return (
        f"{calls}, {usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
        if usage.calls
        else "none"
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
