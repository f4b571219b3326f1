"""EHR-RAG: retrieval by event type and time (ETHER), refined in rounds (AIR), on two opposed paths (DER)."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from clinvouch.patients.indicators import Indicator
from clinvouch.patients.methods import Stage
from clinvouch.patients.predictions import Argument, Prediction, Side
from clinvouch.patients.reasoning.inquiry import Inquiry, PromptEvidence, checked
from clinvouch.patients.reasoning.prompts import ARGUE, QUERY_WORDS, REFINE, choice_prompt
from clinvouch.patients.retrieval import Chunk, Retriever

_DATE = re.compile(r"\b\d{4}-\d\d(-\d\d)?\b|\b\d\d?/\d\d?/\d{2,4}\b")


@dataclass(frozen=True, slots=True)
class _Path:
    aim: str
    queries: tuple[str, ...]
    chunks: tuple[Chunk, ...]


def ehr_rag(inquiry: Inquiry, retriever: Retriever, without: Collection[Stage]) -> Prediction:
    task, session = inquiry.task, inquiry.session
    rounds = 1 if "air" in without else retriever.budget.rounds
    absence, *presence = (f'"{name}"' for name in task.classes)
    outcome = " or ".join(presence)
    starts = [("to answer the task", task.search_text)]
    if "der" not in without:
        starts = [
            (f"to argue that the answer is {outcome}", task.query_for),
            (f"to argue that the answer is {absence}", task.query_against),
        ]
    indicators, paths = session.both(
        lambda: () if "ether" in without else _choose_indicators(inquiry, retriever),
        lambda: session.each(lambda start: _retrieve(inquiry, retriever, *start, rounds), starts),
    )
    everything = PromptEvidence.of((chunk for path in paths for chunk in path.chunks), indicators)
    if "der" in without:
        return inquiry.decide(everything)
    arguments = session.both(
        lambda: _argue(inquiry, "for", paths[0], indicators),
        lambda: _argue(inquiry, "against", paths[1], indicators),
    )
    return inquiry.decide(everything, arguments)


def _choose_indicators(inquiry: Inquiry, retriever: Retriever) -> tuple[Indicator, ...]:
    budget = retriever.budget
    candidates = retriever.indicators(
        inquiry.task.search_text, max(budget.indicator_candidates, budget.indicators)
    )
    if len(candidates) <= budget.indicators:
        return candidates
    uses = Counter(each.label for each in candidates)
    named = {
        each.label if uses[each.label] == 1 else f"{each.label} {each.code}": each for each in candidates
    }
    question = "\n".join([f"MEASUREMENTS (choose up to {budget.indicators})", *named])
    names = list(
        dict.fromkeys(inquiry.ask(choice_prompt(budget.indicators), PromptEvidence(), question)[0].names)
    )
    chosen = tuple(named[name] for name in names if name in named)
    if unknown := len(names) - len(chosen):
        inquiry.notes.add(f"The model named {unknown} indicator(s) that were not offered.")
    if not chosen:
        inquiry.notes.add("The model chose no indicator, so the nearest ones were shown.")
    return (chosen or candidates)[: budget.indicators]


def _retrieve(inquiry: Inquiry, retriever: Retriever, aim: str, query: str, rounds: int) -> _Path:
    queries, chunks = [query], list(retriever.chunks(query, retriever.budget.chunks))
    # With the whole record in hand, another query could add nothing.
    while len(queries) < rounds and len({chunk.events for chunk in chunks}) < len(retriever):
        question = "\n".join([f"AIM: {aim}", "EARLIER QUERIES", *queries])
        step, _ = inquiry.ask(REFINE, PromptEvidence.of(chunks), question)
        if step.enough:
            break
        query = " ".join(_DATE.sub("", step.query).split()[:QUERY_WORDS])
        if not query or query.casefold() in map(str.casefold, queries):
            inquiry.notes.add("Retrieval stopped early, as the model gave no new query.")
            break
        queries.append(query)
        chunks += retriever.chunks(query, retriever.budget.chunks)
    return _Path(aim, tuple(queries), tuple(chunks))


def _argue(inquiry: Inquiry, side: Side, path: _Path, indicators: tuple[Indicator, ...]) -> Argument:
    case, shown = inquiry.ask(
        ARGUE, PromptEvidence.of(path.chunks, indicators), f"YOUR SIDE: you are {path.aim}."
    )
    return Argument(side, case.strength, path.queries, tuple(checked(p, side, shown) for p in case.reasons))
