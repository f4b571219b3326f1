"""The LLM baselines of the EHR-RAG paper. They treat numbers like any other event, and ignore time."""

from collections.abc import Callable, Iterable

import numpy as np

from clinvouch.patients.history import stable_key
from clinvouch.patients.reasoning.inquiry import Inquiry, PromptEvidence
from clinvouch.patients.reasoning.prompts import REACT
from clinvouch.patients.retrieval import Retriever


def _latest(inquiry: Inquiry, retriever: Retriever) -> PromptEvidence:
    return _evidence(inquiry, inquiry.history.dated[-retriever.budget.baseline_events :])


def _one_shot(inquiry: Inquiry, retriever: Retriever) -> PromptEvidence:
    return PromptEvidence.of(retriever.chunks(inquiry.task.search_text, _chunks_in_budget(retriever)))


def _random(inquiry: Inquiry, retriever: Retriever) -> PromptEvidence:
    history = inquiry.history
    random = np.random.default_rng(stable_key(str(history.subject_id), str(history.at)))
    chunks = random.permutation(len(retriever))[: _chunks_in_budget(retriever)]
    return _evidence(inquiry, (position for chunk in chunks for position in retriever.positions(chunk)))


def _frequent(inquiry: Inquiry, retriever: Retriever) -> PromptEvidence:
    """The events of the patient's most frequent codes, newest first within a code."""
    history = inquiry.history
    _, code_of = np.unique([concept.code for concept in history.concepts], return_inverse=True)
    code = code_of[history.concept[history.dated]]
    ranking = np.lexsort((-history.dated, code, -np.bincount(code)[code]))
    return _evidence(inquiry, history.dated[ranking[: retriever.budget.baseline_events]])


def _react(inquiry: Inquiry, retriever: Retriever) -> PromptEvidence:
    budget = retriever.budget
    chunks = list(retriever.chunks(inquiry.task.search_text, budget.chunks))
    steps = ["STEPS SO FAR", f"Searched: {inquiry.task.search_text}"]
    for _ in range(budget.rounds - 1):
        step, _shown = inquiry.ask(REACT, PromptEvidence.of(chunks), "\n".join(steps))
        if step.enough or not step.query.strip():
            break
        steps += [f"Thought: {step.thought}", f"Searched: {step.query}"]
        chunks += retriever.chunks(step.query, budget.chunks)
    return PromptEvidence.of(chunks)


def _chunks_in_budget(retriever: Retriever) -> int:
    return max(1, retriever.budget.baseline_events // retriever.budget.chunk_size)


def _evidence(inquiry: Inquiry, positions: Iterable[int]) -> PromptEvidence:
    return PromptEvidence(frozenset(inquiry.history.events(positions)))


BASELINES: dict[str, Callable[[Inquiry, Retriever], PromptEvidence]] = {
    "direct": _latest,
    "rag": _one_shot,
    "random": _random,
    "frequent": _frequent,
    "react": _react,
}
