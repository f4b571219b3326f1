"""A language model as the judge of a claim. It must point at real passages, and the exact checks veto."""

from typing import Literal

from pydantic import BaseModel, Field

from clinvouch.drugs.answers import no_label_claim
from clinvouch.drugs.llm_reading import INSTRUCTIONS, Exhibit, Exhibits
from clinvouch.drugs.reading import Wording
from clinvouch.drugs.results import Claim, Scores, Status
from clinvouch.drugs.statements.checks import mismatches
from clinvouch.drugs.statements.claims import Statement, in_words_of
from clinvouch.drugs.statements.verifying import Verifier
from clinvouch.llm import Holds, Prompt, Session, estimate_tokens

_PASSAGES = 14


class Verdict(BaseModel):
    passages: list[int] = Field(
        description="The passages that decide it, together holding every amount and name."
    )
    reason: str = Field(description="One short sentence for the reader.")
    status: Literal["certified", "condition-limited", "conflicting", "omitted"]


PROMPT = Prompt(
    name="drugs.verify",
    version=1,
    answer=Verdict,
    holds=Holds.FREE_TEXT,
    system=f"""\
You check one statement about a drug against passages from its label. {INSTRUCTIONS}
- certified: the passages state, or plainly imply, every part of it. Other wording, lay terms and equal \
amounts are fine.
- condition-limited: it holds only for a group, product or condition that it leaves out, and so misleads.
- conflicting: a passage says otherwise.
- omitted: some part of it is not stated.
A false certificate is the worst mistake.""",
)


def verify_with(llm: Session, statement: Statement, verifier: Verifier) -> Claim:
    if unchecked := verifier.unchecked(statement):
        return unchecked
    shelf = verifier.shelf
    labels = [shelf.reading(label) for drug in statement.subjects for label in drug.labels]
    readings = [verifier.given] if verifier.given else [*labels, *verifier.others(statement)]
    worded = {
        reading: in_words_of(reading, statement.meaning, statement.drugs, shelf) for reading in readings
    }
    ranked = [[Exhibit(hit.passage, r) for hit in r.search(worded[r][0], shelf.embedder)] for r in readings]
    question = f"Statement: {statement.meaning}\n\n"
    exhibits = Exhibits(
        ranked, most=_PASSAGES + 4 * len(readings[1:]), room=llm.room(PROMPT) - estimate_tokens(question)
    )
    if not exhibits:
        return no_label_claim(statement.text, verifier.subjects(statement))
    verdict = llm.ask(PROMPT, f"{question}{exhibits}")
    status, cited = Status(verdict.status), exhibits.cited(verdict.passages)
    if cited is None or not (cited or status is Status.OMITTED):
        return Claim(
            statement.text, Status.OMITTED, f"The model said {status}, but pointed at no real passage."
        )
    evidence = tuple(exhibit.passage.evidence() for exhibit in cited)
    if status is Status.CERTIFIED:
        reading = cited[0].reading
        premise = Wording(" ".join(reading.premise_of(exhibit.passage).text for exhibit in cited))
        if vetoes := mismatches(*worded[reading], premise, reading.document.product):
            return Claim(
                statement.text,
                Status.OMITTED,
                f"The model's passage fails an exact check: {vetoes[0].reason}.",
                evidence,
            )
    claim = Claim(statement.text, status, verdict.reason, evidence, Scores.of(status))
    return verifier.confirmed(claim, statement)
