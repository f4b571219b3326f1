"""A language model as the reader of a question. It splits, judges and words, and adds no evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel, Field

from clinvouch.drugs.llm_reading import INSTRUCTIONS, Exhibit, Exhibits
from clinvouch.drugs.mentions import find_drugs
from clinvouch.drugs.questions.findings import nothing_on
from clinvouch.drugs.questions.inquiry import Inquiry
from clinvouch.drugs.questions.question import Question
from clinvouch.drugs.questions.quoting import quotes_from
from clinvouch.drugs.reading import Wording
from clinvouch.drugs.results import Claim, Evidence, Intent, Scores, Status
from clinvouch.drugs.shelf import Shelf
from clinvouch.drugs.statements.checks import mismatches
from clinvouch.drugs.statements.claims import in_words_of
from clinvouch.llm import Holds, Prompt, Session, estimate_tokens

_PASSAGES, _FOR_EACH_FURTHER = 32, 8
"""A further part of the question, or a further label, adds passages."""


class Point(BaseModel):
    asked: str = Field(description="The part of the question that this answers.")
    intent: Intent | None
    passages: list[int] = Field(description="Every passage that bears on it, the deciding one first.")
    says: str = Field(
        description="What those passages say, in a sentence, with no name or amount that they lack."
    )
    status: Literal["certified", "condition-limited", "conflicting", "omitted"]


class Reply(BaseModel):
    points: list[Point]


PROMPT = Prompt(
    name="drugs.ask",
    version=1,
    answer=Reply,
    holds=Holds.FREE_TEXT,
    system=f"""\
You answer a question about a drug from passages of its label. {INSTRUCTIONS}
Give one point for each separate thing that is asked; most questions ask one. Its status is:
- certified: the passages give the information asked for, or allow what is proposed with no restriction.
- condition-limited: they allow what is proposed only with caution, monitoring, another dose or a \
weighing of risk.
- conflicting: the question proposes what they contraindicate, advise against or contradict; or two \
sources disagree.
- omitted: they do not speak of the very thing asked (that drug or its class, that condition, that \
test). General text nearby is not an answer, and silence is not safety.""",
)


def ask_with(llm: Session, question: Question, inquiries: Sequence[Inquiry], shelf: Shelf) -> list[Claim]:
    unlabelled = (f"No label is stored for {drug.written}.\n" for drug in question.drugs if not drug.labels)
    opening = f"Question: {question.text}\n{''.join(unlabelled)}\n"
    exhibits = Exhibits(
        [
            [Exhibit(one.hit.passage, inquiry.matter.reading) for one in inquiry.ranking]
            for inquiry in inquiries
        ],
        most=_PASSAGES + _FOR_EACH_FURTHER * (min(len(inquiries), 3) - 1),
        room=llm.room(PROMPT) - estimate_tokens(opening),
    )
    reply = llm.ask(PROMPT, f"{opening}{exhibits}", check=_has_points)
    return [
        replace(_claim(point, question, exhibits, inquiries, shelf), intent=point.intent, asked=point.asked)
        for point in reply.points
    ]


def _has_points(reply: Reply) -> None:
    if not reply.points:
        raise ValueError("give at least one point")


def _claim(
    point: Point, question: Question, exhibits: Exhibits, inquiries: Sequence[Inquiry], shelf: Shelf
) -> Claim:
    status, cited = Status(point.status), exhibits.cited(point.passages)
    if status is Status.OMITTED:
        return Claim(point.asked, status, nothing_on([]))
    if not cited:
        return Claim(point.asked, Status.OMITTED, f"The model said {status}, but pointed at no real passage.")
    text, reason = point.says, "A language model read the label."
    if veto := _veto(point, question, cited, shelf):
        text, reason = point.asked, f"Read the quotes: the model's wording fails an exact check, as {veto}."
        status = Status.LIMITED if status is Status.CERTIFIED else status
    return Claim(text, status, reason, tuple(_evidence(cited, inquiries)), Scores.of(status))


def _veto(point: Point, question: Question, cited: Sequence[Exhibit], shelf: Shelf) -> str | None:
    reading, drugs = cited[0].reading, find_drugs(point.says, shelf.store, shelf.nli.word_rank)
    wording, names = in_words_of(reading, point.says, drugs, shelf)
    sources = [reading.premise_of(exhibit.passage).text for exhibit in cited]
    if Status(point.status) is not Status.CERTIFIED:
        # An answer that refuses or limits a proposal may repeat the proposal's own names and amounts.
        sources.append(reading.word(question.text).text)
    failures = mismatches(wording, names, Wording(" ".join(sources)), reading.document.product)
    return failures[0].reason if failures else None


def _evidence(cited: Sequence[Exhibit], inquiries: Sequence[Inquiry]) -> Iterator[Evidence]:
    """Of each document, the cited passages, then the best that the model passed over."""
    for reading in dict.fromkeys(exhibit.reading for exhibit in cited):
        numbers = [reading.passages.index(exhibit.passage) for exhibit in cited if exhibit.reading is reading]
        rankings = [inquiry.ranking for inquiry in inquiries if inquiry.matter.reading is reading]
        own = max(
            rankings, key=lambda ranking: sum(one.chance for one in ranking if one.hit.number in numbers)
        )
        yield from (quote.evidence() for quote in quotes_from(numbers, own, reading))
