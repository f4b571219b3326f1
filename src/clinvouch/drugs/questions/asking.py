"""From a question to its answer, with or without a language model."""

from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from clinvouch.drugs.answers import check_text, compose
from clinvouch.drugs.labels import Labels
from clinvouch.drugs.questions import needs
from clinvouch.drugs.questions.answering import EMERGENCY
from clinvouch.drugs.questions.question import Question
from clinvouch.drugs.results import Answer, Status

if TYPE_CHECKING:
    from clinvouch.llm import Session

LONGEST_QUESTION = 4000


def answer_question(text: str, labels: Labels, llm: "Session | None" = None) -> Answer:
    question = Question(
        _without_other_names(check_text(text, "question", LONGEST_QUESTION).strip(), labels), labels
    )
    claims = list(question.claims())
    if llm and question.inquiries:
        from clinvouch.drugs.questions.with_llm import ask_with

        claims = ask_with(llm, question, question.rulings)
    claims += question.objections(claims)
    found = compose(text, claims, question.drugs, labels, warnings=question.warnings())
    notices = [EMERGENCY] if any(part.need is needs.OVERDOSE for part in question.parts) else []
    notices += [f'Taken as ruled out: "{words}".' for words in question.ruled_out]
    worst = next((claim for claim in claims if claim.status is Status.CONFLICTING), None)
    return replace(found, summary=worst.text if worst else found.summary, notices=(*notices, *found.notices))


def _without_other_names(text: str, labels: Labels) -> str:
    """In "Zyntrex (zorafenib)", an unknown brand says no more than the generic name beside it."""
    for first, second in pairwise(labels.names.find(text, unknown=True)):
        if (
            first.known != second.known
            and text[first.end : second.start] == " ("
            and text[second.end : second.end + 1] == ")"
        ):
            kept = first if first.known else second
            return f"{text[: first.start]}{kept.written}{text[second.end + 1 :]}"
    return text
