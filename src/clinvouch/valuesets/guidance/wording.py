"""What a draft or a review says about the effects of answers."""

from collections.abc import Iterable

from clinvouch.valuesets.guidance.records import Answer, Question
from clinvouch.valuesets.results import RecallPromise

FOUND_REASON = "Near codes that an answer confirmed."


def answer_reason(reply: str, question: str, by: str) -> str:
    return f"{by or 'The author'} answered {reply} to: {question}"


def inference_reason(*, included: bool) -> str:
    return f"The answers about other codes suggest that it {'belongs' if included else 'does not belong'}."


def recall_after_answers(target: float) -> RecallPromise:
    """The draft's guarantee was calibrated without answers, so it gives way to an estimate."""
    return RecallPromise(
        target,
        guaranteed=False,
        covers="Given the answers, the included codes and those to review are expected to hold "
        f"{target * 100:g}% of the true codes in the pool.",
        does_not_cover="That is an estimate. It takes the answers to be right, and counts no code outside "
        "the pool.",
    )


def promise_text(promise: RecallPromise | None) -> str:
    return f"{promise.covers} {promise.does_not_cover}" if promise else ""


def question_size(question: Question) -> str:
    """Such as "412 codes, 9,310 records"."""
    codes = [f"{len(question.codes):,} codes"] * (len(question.codes) > 1)
    return ", ".join(codes if question.records is None else [*codes, f"{question.records:,} records"])


def intent(answers: Iterable[Answer]) -> str:
    """The answers as a statement of what a set is meant to hold."""
    return " ".join(f"{each.text} {each.answer.capitalize()}." for each in answers)
