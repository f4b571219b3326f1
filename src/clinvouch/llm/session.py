"""What a job uses to ask its questions about one input."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

from clinvouch.errors import ClinvouchError
from clinvouch.llm.calls import Answerer, Halt, Question
from clinvouch.llm.failures import STOPS_THE_RUN, Waiting
from clinvouch.llm.prompts import A, Check, Prompt
from clinvouch.llm.tokens import Usage

T = TypeVar("T")
R = TypeVar("R")
S = TypeVar("S")


class Session:
    """Asking returns a valid answer, or raises `CallError` or `Waiting`. Let both pass: the client
    turns them into the input's outcome."""

    def __init__(self, caller: Answerer, halt: Halt) -> None:
        self._caller = caller
        self._halt = halt
        self._usage: dict[str, Usage] = {}

    @property
    def model(self) -> str:
        return self._caller.config.model

    @property
    def calls(self) -> tuple[str, ...]:
        """The ids of this input's calls, sorted so that they do not depend on timing."""
        return tuple(sorted(self._usage))

    @property
    def usage(self) -> Usage:
        """The tokens behind this input's answers, whether they were paid for now or earlier."""
        return sum(list(self._usage.values()), Usage())

    def room(self, prompt: Prompt[Any]) -> int:
        """The most tokens, by `estimate_tokens`, that a question's text may have. More is refused."""
        return self._caller.room(prompt)

    def call_id(self, prompt: Prompt[Any], text: str) -> str:
        """The id under which one question is recorded."""
        return self._caller.call_id(prompt, text)

    def ask(self, prompt: Prompt[A], text: str, *, check: Check[A] | None = None) -> A:
        """The answer to one question. If `check` raises `ValueError`, the model is told and asked again."""
        call = self.call_id(prompt, text)
        self._usage.setdefault(call, Usage())
        answer, self._usage[call] = self._caller.answer(Question(call, prompt, text, check), self._halt)
        return answer

    def ask_all(self, prompt: Prompt[A], texts: Iterable[str]) -> list[A]:
        """The answers to questions that do not depend on each other."""
        return self.each(partial(self.ask, prompt), texts)

    def both(self, first: Callable[[], R], second: Callable[[], S]) -> tuple[R, S]:
        """Run two independent lines of questioning side by side."""
        results: list[Any] = self.each(lambda branch: branch(), [first, second])
        return results[0], results[1]

    def each(self, branch: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Run `branch`, which may ask any number of questions, on every item side by side.

        Every branch gets as far as it can before anything is raised, so they share their batch rounds.
        """
        results: list[R] = []
        problems: list[Exception] = []
        for result in self._start(branch, items):
            try:
                results.append(result())
            except STOPS_THE_RUN:
                raise
            except (ClinvouchError, Waiting) as problem:
                problems.append(problem)
        if problems:
            raise min(problems, key=lambda problem: isinstance(problem, Waiting))
        return results

    def _start(self, branch: Callable[[T], R], items: Iterable[T]) -> list[Callable[[], R]]:
        if not self._caller.config.live:
            return [partial(branch, item) for item in items]
        pool = ThreadPoolExecutor(self._caller.config.concurrency)
        try:
            return [pool.submit(copy_context().run, branch, item).result for item in items]
        finally:
            pool.shutdown(wait=False)
