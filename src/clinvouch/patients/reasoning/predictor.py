"""Running an LLM method over many histories."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import tee
from typing import get_args

from clinvouch.errors import InputError
from clinvouch.llm import Client, Session
from clinvouch.patients.budget import PUBLISHED, Budget
from clinvouch.patients.dataset import Dataset
from clinvouch.patients.history import History
from clinvouch.patients.local.model import LocalModel
from clinvouch.patients.meanings import Meanings, load_meanings
from clinvouch.patients.methods import LlmMethod, Stage, default_llm_method, name_of
from clinvouch.patients.predictions import Prediction
from clinvouch.patients.reasoning.baselines import BASELINES
from clinvouch.patients.reasoning.brief import brief
from clinvouch.patients.reasoning.ehr_rag import ehr_rag
from clinvouch.patients.reasoning.inquiry import Inquiry
from clinvouch.patients.retrieval import Retriever
from clinvouch.patients.tasks import TaskLike, load_task


class LlmPredictor:
    """The brief, to which a local `model` adds its prediction; or EHR-RAG, or one of its baselines."""

    def __init__(
        self,
        task: TaskLike,
        client: Client,
        *,
        method: LlmMethod | None = None,
        without: Collection[Stage] = (),
        budget: Budget = PUBLISHED,
        model: LocalModel | None = None,
    ) -> None:
        method = method or default_llm_method(without)
        if method not in get_args(LlmMethod):
            raise InputError(f"{method} is not an LLM method. Choose from {', '.join(get_args(LlmMethod))}.")
        if set(without) - set(get_args(Stage) if method == "ehr-rag" else ()):
            raise InputError("Only ehr-rag has stages to go without: ether, air and der.")
        if model and method != "brief":
            raise InputError("Only the brief method uses a local model. Leave out one or the other.")
        self._model, self._is_brief = model, method == "brief"
        self._task, self._client, self._budget = load_task(task), client, budget
        self._baseline, self._without = BASELINES.get(method), without
        self.method = name_of(method, without)

    def check(self, dataset: Dataset) -> None:
        if self._model:
            self._model.check(dataset)

    def predict(self, histories: Iterable[History], dataset: Dataset) -> Iterator[Prediction]:
        histories, copies = tee(histories)
        advice = self._model.predict(copies, dataset) if self._model else (None for _ in copies)
        job = partial(self._job, load_meanings(dataset.workspace))
        for outcome in self._client.map(job, zip(histories, advice, strict=True)):
            yield replace(
                outcome.result or Prediction.about(outcome.input[0], self.method),
                status=outcome.status,
                error=outcome.reason,
                calls=outcome.calls,
                input_tokens=outcome.usage.input_tokens,
                output_tokens=outcome.usage.output_tokens,
            )

    def _job(
        self, meanings: Meanings, session: Session, case: tuple[History, Prediction | None]
    ) -> Prediction:
        history, local = case
        inquiry = Inquiry(session, self._task, history, self.method)
        ether = not self._baseline and "ether" not in self._without
        retriever = Retriever(history, meanings, self._budget, ether=ether)
        if self._is_brief:
            made = brief(inquiry, retriever, local)
            return replace(made, trained_on_subject=bool(local and local.trained_on_subject))
        if self._baseline:
            return inquiry.decide(self._baseline(inquiry, retriever))
        return ehr_rag(inquiry, retriever, self._without)
