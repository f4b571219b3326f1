"""One call, which sees the local model's prediction with the abnormal results and the telling events."""

from clinvouch.patients.codes import matches
from clinvouch.patients.predictions import Prediction
from clinvouch.patients.reasoning.inquiry import Inquiry, PromptEvidence
from clinvouch.patients.retrieval import Retriever


def brief(inquiry: Inquiry, retriever: Retriever, local: Prediction | None) -> Prediction:
    task, history, budget = inquiry.task, inquiry.history, retriever.budget
    admissions = history.where(lambda concept: matches(concept.code, task.stays.admission))
    queries = [task.search_text, task.query_for, task.query_against]
    evidence = PromptEvidence(
        events=frozenset(
            [*history.events(admissions[-1:]), *retriever.distinct_events(queries, budget.brief_events)]
        ),
        findings=retriever.notable_indicators(task.search_text, budget.brief_indicators),
        local=local if local and local.status == "done" else None,
    )
    return inquiry.decide(evidence)
