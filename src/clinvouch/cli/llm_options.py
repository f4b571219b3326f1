"""The flags that every command with `--llm` shares, and the one way to open a client from them.

    def draft(title: str, *, llm: LlmOptions = NO_LLM) -> None:
        with llm.open() as client, open_output(output) as out:
            ...  # `client` is None without --llm.

Do all the work inside the block, and open the output second: finished results are then kept even
though the command ends with an error for the inputs that failed or still wait.
"""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from clinvouch.cli.llm_report import report_ending, report_tokens
from clinvouch.errors import InputError
from clinvouch.llm.config import Config
from clinvouch.llm.failures import Waiting
from clinvouch.workspace import notify

if TYPE_CHECKING:
    from clinvouch.llm import Client


@Parameter(name="*", group="LLM", negative=())
@dataclass(frozen=True, kw_only=True)
class LlmOptions:
    model: Annotated[str | None, Parameter(name="--llm")] = None
    """PROVIDER:MODEL, where PROVIDER is openai, azure, anthropic, ollama, vllm or llamacpp."""

    dry_run: bool = False
    """Count the tokens that would be sent, and send nothing."""

    token_cap: int | None = None
    """Spend at most this many tokens, input and output together."""

    concurrency: int = 4
    """The most calls in flight at once."""

    context_tokens: int | None = None
    """The model's context size. Assumed: 128,000 for openai and azure, 200,000 for anthropic, 4,096 for
    ollama, 8,192 for vllm and llamacpp."""

    output_tokens: int | None = None
    """The most tokens in one answer, reasoning included. Assumed: a quarter of the context, up to 16,000."""

    timeout: Annotated[float, Parameter(name="--llm-timeout")] = 600
    """Seconds to wait for one answer."""

    retries: Annotated[int, Parameter(name="--llm-retries")] = 4
    """Further tries after a timeout, a lost connection, a 429 or a 5xx."""

    batch_requests: Path | None = None
    """Call nothing, and write the unanswered requests here as OpenAI Batch JSON Lines."""

    batch_results: Annotated[tuple[Path, ...], Parameter(show_default=False)] = ()
    """Call nothing, and take answers from this OpenAI Batch results file. May be repeated."""

    def config(self) -> Config | None:
        if self.model is not None:
            return Config(**{field.name: getattr(self, field.name) for field in fields(self)})
        if self != NO_LLM:
            raise InputError("The LLM options need a model. Add --llm PROVIDER:MODEL.")
        return None

    @contextmanager
    def open(self) -> Iterator["Client | None"]:
        """Yield a client, or None without `--llm`; then report, and fail if any input is not done."""
        if (config := self.config()) is None:
            yield None
            return
        from clinvouch.llm import Client

        client = Client(config)
        try:
            with suppress(Waiting), client, _explain_interrupt(config):
                yield client
        finally:
            report_tokens(client)
        report_ending(client)


NO_LLM = LlmOptions()


@contextmanager
def _explain_interrupt(config: Config) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        if config.live:
            # Python would otherwise wait for the threads, however often it is interrupted.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            notify("Keeping the answers to calls in flight. Interrupt again to drop them.")
        raise
