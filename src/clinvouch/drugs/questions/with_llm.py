"""A language model as the reader of a question. It adds no evidence, and cannot lift a restriction."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel, Field

from clinvouch.drugs.comparing.details import Agreement, compare_details, details_of
from clinvouch.drugs.llm_passages import INSTRUCTIONS, NumberedPassages, Source
from clinvouch.drugs.questions.question import Question
from clinvouch.drugs.results import Claim, Intent, Scores, Status
from clinvouch.llm import Holds, Prompt, Session, estimate_tokens

_PASSAGES, _FOR_EACH_FURTHER = 28, 8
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
    version=2,
    answer=Reply,
    holds=Holds.FREE_TEXT,
    system=f"""\
You answer a question about a drug from passages of its label. {INSTRUCTIONS}
Give one point for each separate thing that is asked; most questions ask one. Its status is:
- certified: the passages give the information asked for, or allow what is proposed with no restriction.
- condition-limited: they allow what is proposed only with caution, monitoring, another dose or a \
weighing of risk.
- conflicting: the question proposes or names what they contraindicate, advise against or contradict; or two \
sources disagree.
- omitted: they do not speak of the very thing asked (that drug or its class, that condition, that \
test). General text nearby is not an answer, and silence is not safety.""",
)


def ask_with(llm: Session, question: Question, ruled: Sequence[Claim]) -> list[Claim]:
    """The model's points, after each of the rulings that it would soften."""
    unlabelled = (drug for drug in question.drugs if not question.labels.names.labels(drug))
    opening = (
        f"Question: {question.text}\n"
        + "".join(f"No label is stored for {d.written}.\n" for d in unlabelled)
        + "\n"
    )
    passages = NumberedPassages(
        [
            [Source(inquiry.label, hit.passage) for hit in inquiry.search(_PASSAGES)]
            for inquiry in question.inquiries
        ],
        most=_PASSAGES + _FOR_EACH_FURTHER * (min(len(question.inquiries), 3) - 1),
        room=llm.room(PROMPT) - estimate_tokens(opening),
    )
    reply = llm.ask(PROMPT, f"{opening}{passages}", check=_has_points)
    claims = [_claim(point, question.text, passages) for point in reply.points]
    statuses = {claim.status for claim in claims}
    softened = [
        replace(ruling, reason=f"{ruling.reason} The model read it otherwise, but the stricter stands.")
        for ruling in ruled
        if not statuses & {ruling.status, Status.CONFLICTING}
        and (ruling.status is Status.CONFLICTING or statuses == {Status.CERTIFIED})
    ]
    # No certificate stands beside what the label forbids.
    if any(ruling.status is Status.CONFLICTING for ruling in softened):
        claims = [
            replace(
                c,
                status=Status.OMITTED,
                scores=Scores(),
                reason="This is the model's reading, which the label's restriction overrules.",
            )
            if c.status is Status.CERTIFIED
            else c
            for c in claims
        ]
    return [*softened, *claims]


def _has_points(reply: Reply) -> None:
    if not reply.points:
        raise ValueError("give at least one point")


def _claim(point: Point, question: str, passages: NumberedPassages) -> Claim:
    status, cited = Status(point.status), passages.cited(point.passages)
    silent = Claim(
        point.asked,
        Status.OMITTED,
        "Nothing was found in the label that answers this.",
        intent=point.intent,
        asked=point.asked,
    )
    if status is Status.OMITTED:
        return silent
    if not cited:
        return replace(silent, reason=f"The model said {status}, but pointed at no real passage.")
    opening = {
        Status.CONFLICTING: "The label is against this: ",
        Status.LIMITED: "Only on a condition: ",
    }.get(status, "")
    text, reason = opening + point.says, "A language model read the label."
    # An answer that refuses or limits a proposal may repeat the proposal's own names and amounts.
    if invented := _invented(point.says, cited, "" if status is Status.CERTIFIED else question):
        text, reason = (
            opening + cited[0].passage.reading,
            f'The model\'s wording is not shown, as its passages lack "{invented}".',
        )
        status = Status.LIMITED if status is Status.CERTIFIED else status
    evidence = tuple(source.passage.evidence() for source in cited)
    return replace(
        silent, text=text, status=status, reason=reason, evidence=evidence, scores=Scores.of(status)
    )


def _invented(says: str, cited: Sequence[Source], question: str) -> str:
    """A number, group or drug of the model's that its passages do not have."""
    read = cited[0].label.parser
    claim = read(says)
    sources = read(
        " ".join([*(f"{each.label.document.title}: {each.passage.in_context}" for each in cited), question])
    )
    exact = [detail for detail in details_of(claim) if not isinstance(detail.value, str)]
    found = (compare_details(claim, exact, sources, {}, opposed=opposed) for opposed in (False, True))
    lacking = (
        a.detail for a, b in zip(*found, strict=True) if max(a.agreement, b.agreement) <= Agreement.MISSING
    )
    return next((says[detail.start : detail.end] for detail in lacking), "")
