"""A language model as the reader of a question. It splits, judges and words, and adds no evidence."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from clinvouch.drugs.llm_reading import INSTRUCTIONS, Exhibit, Exhibits
from clinvouch.drugs.mentions import Mention, find_drugs
from clinvouch.drugs.questions.deciding import NOTHING_FOUND
from clinvouch.drugs.questions.quoting import run_on
from clinvouch.drugs.reading import Wording
from clinvouch.drugs.results import Claim, Intent, Scores, Status
from clinvouch.drugs.shelf import Shelf
from clinvouch.drugs.statements.checks import mismatches
from clinvouch.drugs.statements.claims import in_words_of
from clinvouch.llm import Holds, Prompt, Session, estimate_tokens

_PASSAGES = 26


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


def ask_with(
    llm: Session, text: str, drugs: Sequence[Mention], ranked: Sequence[Sequence[Exhibit]], shelf: Shelf
) -> list[Claim]:
    unlabelled = "".join(f"No label is stored for {drug.written}.\n" for drug in drugs if not drug.labels)
    question = f"Question: {text}\n{unlabelled}\n"
    exhibits = Exhibits(
        ranked, most=_PASSAGES + 8 * len(drugs[1:]), room=llm.room(PROMPT) - estimate_tokens(question)
    )
    reply = llm.ask(PROMPT, f"{question}{exhibits}", check=_has_points)
    return [_claim(point, text, exhibits, shelf) for point in reply.points]


def _has_points(reply: Reply) -> None:
    if not reply.points:
        raise ValueError("give at least one point")


def _claim(point: Point, question: str, exhibits: Exhibits, shelf: Shelf) -> Claim:
    status, cited = Status(point.status), exhibits.cited(point.passages)
    if status is Status.OMITTED or not cited:
        reason = (
            NOTHING_FOUND
            if status is Status.OMITTED
            else f"The model said {status}, but pointed at no real passage."
        )
        return Claim(point.asked, Status.OMITTED, reason, intent=point.intent, asked=point.asked)
    reading = cited[0].reading
    wording, names = in_words_of(
        reading, point.says, find_drugs(point.says, shelf.store, shelf.nli.word_rank), shelf
    )
    sources = [reading.premise_of(exhibit.passage).text for exhibit in cited]
    # An answer that refuses or limits a proposal may repeat the proposal's own names and amounts.
    sources += [] if status is Status.CERTIFIED else [reading.word(question).text]
    passages = [exhibit.passage for exhibit in cited]
    evidence = tuple(run_on(exhibit.passage, passages, exhibit.reading).evidence() for exhibit in cited)
    if vetoes := mismatches(wording, names, Wording(" ".join(sources)), reading.document.product):
        reason = f"Read the quotes: the model's wording fails an exact check, as {vetoes[0].reason}."
        status = Status.LIMITED if status is Status.CERTIFIED else status
        return Claim(
            point.asked, status, reason, evidence, Scores.of(status), point.intent, asked=point.asked
        )
    return Claim(
        point.says,
        status,
        "A language model read the quotes.",
        evidence,
        Scores.of(status),
        point.intent,
        asked=point.asked,
    )
