"""What takes a client's place on a worker: it has no key, no record and no connection.

As in a batch round, a job runs until it lacks an answer. The questions go to the real client
(`Client.settle`), and the job starts again with their answers.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

from clinvouch.llm.calls import Answerer, Halt, Question, Settled
from clinvouch.llm.client import Runner
from clinvouch.llm.config import Config
from clinvouch.llm.failures import Waiting
from clinvouch.llm.prompts import A
from clinvouch.llm.tokens import Usage


class StandIn(Runner):
    def __init__(self, config: Config, settled: Mapping[str, Settled]) -> None:
        self._replay = _Replay(replace(config, dry_run=True), settled)
        super().__init__(self._replay)

    @property
    def questions(self) -> list[Question[Any]]:
        """Those that were asked and are not settled."""
        return list(self._replay.open.values())


class _Replay(Answerer):
    def __init__(self, config: Config, settled: Mapping[str, Settled]) -> None:
        super().__init__(config)
        self._settled = settled
        self.open: dict[str, Question[Any]] = {}

    def answer(self, question: Question[A], halt: Halt) -> tuple[A, Usage]:
        if (settled := self._settled.get(question.call)) is None:
            self.open[question.call] = question
            raise Waiting("The command has yet to ask this.")
        if isinstance(settled, Exception):
            raise settled
        return cast(tuple[A, Usage], settled)
