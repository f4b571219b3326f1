"""Running a job over many inputs."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import copy_context
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Any, Generic, Literal, Self, TypeVar

from clinvouch.errors import ClinvouchError
from clinvouch.llm.calls import Answerer, Caller, Halt, Question, Settled
from clinvouch.llm.config import Config
from clinvouch.llm.failures import STOPS_THE_RUN, Waiting
from clinvouch.llm.session import Session
from clinvouch.llm.tokens import Totals, Usage
from clinvouch.workspace import Workspace

T = TypeVar("T")
R = TypeVar("R")

# Inputs started ahead of the one that is due next, for each call in flight: one slow input stalls no others.
_LOOKAHEAD = 4


@dataclass(frozen=True, slots=True)
class Outcome(Generic[T, R]):
    """What became of one input."""

    input: T
    status: Literal["done", "failed", "waiting"]
    result: R | None
    """What the job returned, if it is done."""
    reason: str | None
    """Why it failed, or what it waits for."""
    calls: tuple[str, ...]
    usage: Usage


class Runner:
    """Runs jobs, whoever answers their questions."""

    def __init__(self, caller: Answerer) -> None:
        self.config = caller.config
        self._caller = caller

    @property
    def totals(self) -> Totals:
        return self._caller.meter.totals

    def run(self, job: Callable[[Session, T], R], item: T) -> R:
        """The result for a single input. Raises what the job raises, `Waiting` included."""
        halt = Halt()
        try:
            return self._run(job, Session(self._caller, halt), item)
        finally:
            halt.stop()

    def map(self, job: Callable[[Session, T], R], items: Iterable[T]) -> Iterator[Outcome[T, R]]:
        """The outcome of each input, in order. `items` is read lazily, and `job` may run in threads.

        A `ClinvouchError` fails its own input alone, except `PrivacyError`, `ProviderError` and
        `WorkspaceError`, which would fail them all and are raised.
        """
        halt = Halt()
        if not self.config.live:
            # Nothing to wait for, and one thread writes the same batch file every time.
            yield from (self._outcome(job, item, halt) for item in items)
            return
        pool = ThreadPoolExecutor(self.config.concurrency)
        started: deque[Future[Outcome[T, R]]] = deque()
        try:
            for item in items:
                started.append(pool.submit(copy_context().run, self._outcome, job, item, halt))
                if len(started) >= _LOOKAHEAD * self.config.concurrency:
                    yield started.popleft().result()
            while started:
                yield started.popleft().result()
        finally:
            halt.stop()
            pool.shutdown(wait=False, cancel_futures=True)

    def _run(self, job: Callable[[Session, T], R], session: Session, item: T) -> R:
        try:
            return job(session, item)
        except Waiting:
            self._caller.meter.add(waiting_inputs=1)
            raise

    def _outcome(self, job: Callable[[Session, T], R], item: T, halt: Halt) -> Outcome[T, R]:
        session = Session(self._caller, halt)
        try:
            result = self._run(job, session, item)
        except STOPS_THE_RUN:
            raise
        except Waiting as waiting:
            return Outcome(item, "waiting", None, str(waiting), session.calls, session.usage)
        except ClinvouchError as error:
            self._caller.meter.add(failed_inputs=1)
            return Outcome(item, "failed", None, str(error), session.calls, session.usage)
        return Outcome(item, "done", result, None, session.calls, session.usage)


class Client(Runner):
    """One model under one set of limits, safe to share among threads.

    Use it in a `with` block: the file of batch requests appears when the block ends.
    """

    _caller: Caller

    def __init__(self, config: Config, *, workspace: Workspace | None = None) -> None:
        self._resources = ExitStack()
        super().__init__(Caller(config, workspace or Workspace(), self._resources))

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        # Waiting is how a batch round ends well, so its requests are kept.
        if isinstance(error, Waiting):
            self._resources.close()
        else:
            self._resources.__exit__(kind, error, trace)

    @property
    def record_path(self) -> Path:
        return self._caller.records.path

    @property
    def unused_results(self) -> int:
        """How many calls in the batch results no job has asked."""
        return len(self._caller.unused_results)

    def settle(self, questions: Sequence[Question[Any]]) -> dict[str, Settled]:
        """Ask what a stand-in on a worker was asked, and return what came of each call."""
        halt = Halt()

        def settled(question: Question[Any]) -> tuple[str, Settled]:
            try:
                return question.call, self._caller.answer(question, halt)
            except STOPS_THE_RUN:
                raise
            except (ClinvouchError, Waiting) as problem:
                return question.call, problem

        try:
            return dict(Session(self._caller, halt).each(settled, questions))
        finally:
            halt.stop()

    def count_unfinished(self, totals: Totals) -> None:
        """Add a stand-in's inputs that failed or still wait."""
        self._caller.meter.add(failed_inputs=totals.failed_inputs, waiting_inputs=totals.waiting_inputs)
