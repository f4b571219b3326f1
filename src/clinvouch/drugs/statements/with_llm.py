"""A language model as the judge of a paraphrase. It must point at real passages, and cannot lift a ruling."""

from dataclasses import replace
from functools import partial
from typing import Literal

from pydantic import BaseModel, Field

from clinvouch.drugs.comparing.candidates import Candidate
from clinvouch.drugs.comparing.findings import Context, Finding
from clinvouch.drugs.comparing.proof import compare, unshown
from clinvouch.drugs.labels import Label
from clinvouch.drugs.llm_passages import INSTRUCTIONS, NumberedPassages, Source
from clinvouch.drugs.parsing.parsed import ParsedText
from clinvouch.drugs.results import Claim, Scores, Status
from clinvouch.drugs.statements.context import Statement
from clinvouch.drugs.statements.verifier import Verifier
from clinvouch.llm import Holds, Prompt, Session, estimate_tokens

_PASSAGES = 16


class Verdict(BaseModel):
    passages: list[int] = Field(
        description="The passages that decide it, together holding every amount and name."
    )
    reason: str = Field(description="One short sentence for the reader.")
    status: Literal["certified", "condition-limited", "conflicting", "omitted"]


PROMPT = Prompt(
    name="drugs.verify",
    version=2,
    answer=Verdict,
    holds=Holds.FREE_TEXT,
    system=f"""\
You check one statement about a drug against passages from its label. {INSTRUCTIONS}
- certified: the passages state, or plainly imply, every part of it, for the use and patient of its context. \
Other wording, lay terms and equal amounts are fine.
- condition-limited: it holds only for a group, product or condition that it leaves out, and so misleads.
- conflicting: a passage says otherwise.
- omitted: some part of it is not stated.
A false certificate is the worst mistake.""",
)


def verify_with(llm: Session, verifier: Verifier, statement: Statement) -> Claim:
    """One call for the statement. The exact comparison then takes the model's passages as the proof."""
    rankings: list[list[Source]] = []

    def gather(claim: ParsedText, context: Context, label: Label) -> Finding:
        comparison = compare(claim, context, label)
        ruled = [quote.start for quote in comparison.ruling.evidence] if comparison.ruling else []
        numbers = [n for n, passage in enumerate(label.passages) if passage.start in ruled]
        numbers += [number for candidate in comparison.candidates for number in candidate.passages]
        rankings.append([Source(label, number) for number in numbers])
        return comparison.ruling or Finding(Status.OMITTED, "Nothing in the label speaks of this.")

    ruled = verifier.with_prover(gather).claim(statement)
    context = " ".join(
        dict.fromkeys(line for each in statement.assertions for line in (each.topic, *each.about) if line)
    )
    drugs = ", ".join(dict.fromkeys(drug.written for each in statement.assertions for drug in each.subjects))
    question = f"Drug: {drugs}\nContext: {context.strip() or 'none'}\nStatement: {statement.text}\n\n"
    passages = NumberedPassages(
        rankings, most=_PASSAGES + 4 * len(rankings[1:3]), room=llm.room(PROMPT) - estimate_tokens(question)
    )
    if not passages:
        return ruled
    verdict = llm.ask(PROMPT, f"{question}{passages}")
    status, cited = Status(verdict.status), passages.cited(verdict.passages)
    if ruled.status in (Status.CONFLICTING, Status.LIMITED) and status is not Status.CONFLICTING:
        differs = (
            ""
            if status is ruled.status
            else f" The model said {status} ({verdict.reason}), but the stricter stands."
        )
        return replace(ruled, reason=ruled.reason + differs)
    if cited is None or not (cited or status is Status.OMITTED):
        failed = f"The model said {status}, but pointed at no real passage."
        return (
            ruled
            if ruled.status is Status.CONFLICTING
            else replace(ruled, status=Status.OMITTED, reason=failed)
        )
    evidence = tuple(source.passage.evidence() for source in cited)
    if status is Status.CERTIFIED:
        checked = verifier.with_prover(partial(_from_cited, cited)).claim(statement)
        if checked.status is not Status.CERTIFIED:
            return replace(
                checked, reason=f"The model said certified, but the stricter stands. {checked.reason}"
            )
    return replace(ruled, status=status, reason=verdict.reason, evidence=evidence, scores=Scores.of(status))


def _from_cited(cited: list[Source], claim: ParsedText, context: Context, label: Label) -> Finding:
    comparison = compare(claim, context, label)
    if ruling := comparison.ruling or comparison.reservation:
        return ruling
    numbers = tuple(source.number for source in cited if source.label.document.id == label.document.id)
    if not (numbers and comparison.candidates):
        return Finding(Status.OMITTED, "None of its passages is from this label.")
    first = comparison.candidates[0]
    proof = Candidate(first.query, (*(first.passages if first.backed else ()), *numbers), first.backed)
    evidence = tuple(label.passages[number].evidence() for number in numbers)
    if not proof.can_support:
        return Finding(Status.OMITTED, unshown([proof]), evidence)
    return Finding(Status.CERTIFIED, "", evidence, Scores.of(Status.CERTIFIED))
