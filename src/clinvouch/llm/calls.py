"""Getting one answer: from the record, else from batch results, else by asking or by deferring."""

import hashlib
import json
from abc import ABC, abstractmethod
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from threading import Lock, Semaphore
from typing import TYPE_CHECKING, Any, Generic, Literal, NoReturn
from weakref import WeakValueDictionary

from clinvouch.errors import InputError
from clinvouch.llm import batch
from clinvouch.llm.chat import CUT_OFF, Body, Reply, chat_body
from clinvouch.llm.config import Config
from clinvouch.llm.failures import STOPS_THE_RUN, CallError, Waiting
from clinvouch.llm.privacy import Gate, Holds
from clinvouch.llm.prompts import A, Check, Prompt
from clinvouch.llm.records import Record, Records
from clinvouch.llm.tokens import Meter, Usage, estimate_tokens
from clinvouch.workspace import Workspace

if TYPE_CHECKING:
    from clinvouch.llm.live import Connection

_ATTEMPTS = 3
_INVALID = "the answer was not valid"
_HINT_CHARACTERS = 160
_HINT_TOKENS = _HINT_CHARACTERS + 32
# Small open models cut drug names finer than the estimate does.
_SMALL_VOCABULARY_SHARE = 0.8


@dataclass(frozen=True, slots=True)
class Question(Generic[A]):
    call: str
    prompt: Prompt[A]
    text: str
    check: Check[A] | None

    def wording(self, last: Record | None) -> str:
        """The text to send. Asked the very same thing again, a model repeats its mistake."""
        if last and last.problem == _INVALID:
            hint = last.detail.encode("ascii", "replace").decode()[:_HINT_CHARACTERS]
            return f"{self.text}\n\nYour last answer was not valid ({hint}). Answer again."
        if last and last.problem == CUT_OFF:
            return f"{self.text}\n\nYour last answer was too long. Answer again, more briefly."
        return self.text


@dataclass(slots=True)
class Halt:
    """Shared by the threads of one run. Once it has a cause, none of them starts another call."""

    cause: Exception | None = None

    def stop(self) -> None:
        self.cause = self.cause or Waiting("The run was stopped.")

    def check(self) -> None:
        if self.cause:
            raise self.cause


Settled = tuple[Any, Usage] | Exception
"""An answer with its cost, or why there is none."""


class Answerer(ABC):
    """What a session asks."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.meter = Meter(config.token_cap)

    def room(self, prompt: Prompt[Any]) -> int:
        kept = self.config.output_limit + prompt.fixed_tokens + _HINT_TOKENS
        share = _SMALL_VOCABULARY_SHARE if self.config.provider.self_hosted else 1
        return max(0, int(share * (self.config.context_limit - kept)))

    def call_id(self, prompt: Prompt[Any], text: str) -> str:
        # The output limit is left out: it cannot change an answer that was complete.
        where = [self.config.provider.name, self.config.model_name, self.config.endpoint]
        what = [prompt.name, prompt.version, prompt.holds, prompt.system, prompt.schema, text]
        return hashlib.sha256(json.dumps(where + what).encode()).hexdigest()[:24]

    @abstractmethod
    def answer(self, question: Question[A], halt: Halt) -> tuple[A, Usage]: ...


class Caller(Answerer):
    """The one path from a question to its answer. Safe to use from many threads."""

    def __init__(self, config: Config, workspace: Workspace, resources: ExitStack) -> None:
        super().__init__(config)
        self.records = Records(workspace)
        self.unused_results = batch.read_results(config.batch_results)
        self._gate = Gate(config, workspace)
        self._slots = Semaphore(config.concurrency)
        self._lock = Lock()
        self._closing = Halt()
        self._asking: WeakValueDictionary[str, Lock] = WeakValueDictionary()
        self._connections: dict[Holds, Connection] = {}
        self._deferred: set[str] = set()
        self._requests = None
        if config.batch_requests and not config.dry_run:
            self._requests = resources.enter_context(batch.open_requests(config.batch_requests))
        resources.callback(self.close)

    def close(self) -> None:
        """Start no more calls. Those in flight are paid for, so they finish and are recorded."""
        self._closing.stop()
        with ExitStack() as held:
            for _ in range(self.config.concurrency):
                held.enter_context(self._slots)
            for connection in self._connections.values():
                connection.close()

    def answer(self, question: Question[A], halt: Halt) -> tuple[A, Usage]:
        if (tokens := estimate_tokens(question.text)) > (room := self.room(question.prompt)):
            raise InputError(
                f"A {question.prompt.name} question of about {tokens:,} tokens does not fit in the "
                f"{room:,} that a context of {self.config.context_limit:,} leaves for it. Nothing was cut or "
                "sent. If the model has a larger context, give its size with --context-tokens."
            )
        with self._lock:
            same_question = self._asking.setdefault(question.call, Lock())
        with same_question:
            attempts = self.records.attempts(question.call)
            supplied = self.unused_results.pop(question.call, [])
            for record in reversed(attempts):
                if record.problem is None and (answer := _still_valid(question, record)) is not None:
                    self.meter.add(cached=record.usage)
                    return answer, record.usage
            last = attempts[-1] if attempts else None
            for reply in reversed(supplied):
                body = chat_body(
                    self.config, question.prompt, question.wording(last), self.config.output_limit
                )
                answer, last = self._judge(question, body, reply, "batch")
                if answer is not None:
                    return answer, last.usage
            if supplied:
                self.meter.add(rejected_results=1)
            if not self.config.live:
                self._defer(question, last)
            return self._ask(question, last, halt)

    def _ask(self, question: Question[A], last: Record | None, halt: Halt) -> tuple[A, Usage]:
        prompt = question.prompt
        self._gate.admit(prompt.holds)
        for _ in range(_ATTEMPTS):
            text = question.wording(last)
            input_tokens = prompt.fixed_tokens + estimate_tokens(text)
            with self._slots, self.meter.reserve(input_tokens, self.config.output_limit) as output_limit:
                halt.check()
                self._closing.check()
                try:
                    body, reply = self._connection(prompt.holds).send(prompt, text, output_limit)
                    answer, last = self._judge(question, body, reply, "live")
                except STOPS_THE_RUN as error:
                    halt.cause = error
                    raise
                self.meter.charge(last.usage.tokens)
            if answer is not None:
                return answer, last.usage
            if reply.final:
                break
        assert last is not None
        raise _failure(last)

    def _defer(self, question: Question[Any], last: Record | None) -> NoReturn:
        prompt, text = question.prompt, question.wording(last)
        input_tokens = prompt.fixed_tokens + estimate_tokens(text)
        if question.call not in self._deferred:
            if self._requests:
                self._gate.admit(prompt.holds)
                with self._lock, self.meter.reserve(input_tokens, self.config.output_limit) as output_limit:
                    body = chat_body(self.config, prompt, text, output_limit)
                    if not self._requests.add(question.call, body):
                        self.meter.add(postponed_requests=1)
                        raise Waiting("The batch file is full. This is asked in the next round.")
                    # What a batch costs is known too late to stop it, so the cap counts the worst case.
                    self.meter.charge(input_tokens + output_limit)
            self._deferred.add(question.call)
            self.meter.add(pending=Usage(1, input_tokens))
        raise Waiting("This is a dry run." if self.config.dry_run else "Waiting for batch answers.")

    def _judge(
        self, question: Question[A], body: Body, reply: Reply, source: Literal["live", "batch"]
    ) -> tuple[A | None, Record]:
        """Validate, count and record one attempt."""
        prompt, answer = question.prompt, None
        if reply.problem is None:
            try:
                answer = prompt.parse(reply.text, question.check)
            except ValueError as error:
                reply = replace(reply, problem=_INVALID, detail=str(error))
        estimate = prompt.fixed_tokens + estimate_tokens(question.text)
        record = Record(
            call=question.call,
            time=datetime.now(UTC).isoformat(timespec="seconds"),
            model=self.config.model,
            served_by=reply.served_by,
            endpoint=self.config.endpoint,
            source=source,
            prompt=prompt.name,
            version=prompt.version,
            holds=prompt.holds,
            input_tokens=estimate if reply.input_tokens is None else reply.input_tokens,
            output_tokens=estimate_tokens(reply.text) if reply.output_tokens is None else reply.output_tokens,
            problem=reply.problem,
            detail=reply.detail,
            answer=reply.text,
            request=body,
        )
        self.records.add(record)
        self.meter.add(spent=record.usage)
        return answer, record

    def _connection(self, holds: Holds) -> "Connection":
        from clinvouch.llm.live import connect

        with self._lock:
            if holds not in self._connections:
                self._connections[holds] = connect(self.config, holds)
            return self._connections[holds]


def _still_valid(question: Question[A], record: Record) -> A | None:
    try:
        return question.prompt.parse(record.answer, question.check)
    except ValueError:
        return None


def _failure(record: Record) -> CallError:
    # The provider and the validator may both quote the request.
    quotable = record.detail and record.holds is not Holds.PATIENT_DATA
    detail = f" ({record.detail[:300]})" if quotable else ""
    advice = " Raise --output-tokens." if record.problem == CUT_OFF else ""
    return CallError(
        f"The {record.prompt} question got no usable answer: {record.problem}{detail}.{advice} "
        f"See `clinvouch llm show {record.call}`; running again asks only what is unanswered."
    )
