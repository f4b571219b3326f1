"""Checking a text, claim by claim, against the stored labels or against passages given with it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from clinvouch.drugs.answers import across_products, check_text, compose, no_label_claim
from clinvouch.drugs.documents import SERIOUS
from clinvouch.drugs.language.terms import term_set
from clinvouch.drugs.mentions import Mention, unknown_names
from clinvouch.drugs.other_sources import other_readings, with_other_sources
from clinvouch.drugs.readers.plain import given_passages
from clinvouch.drugs.reading import Reading
from clinvouch.drugs.results import Answer, Claim, Evidence, Status
from clinvouch.drugs.shelf import Shelf
from clinvouch.drugs.statements.bounding import current_bound, models_of
from clinvouch.drugs.statements.claims import Statement, in_words_of
from clinvouch.drugs.statements.identity import quoted_text, with_identity_checked, withheld
from clinvouch.drugs.statements.leaning import lean
from clinvouch.drugs.statements.overreach import overreach
from clinvouch.drugs.statements.scoring import judge
from clinvouch.drugs.statements.splitting import split_claims
from clinvouch.drugs.statements.weighing import weigh
from clinvouch.workspace import track

if TYPE_CHECKING:
    from clinvouch.llm import Session

LONGEST_TEXT = 200_000
LONGEST_PASSAGES = 2_000_000
_BEARING = 0.3
"""The share of a claim's words that a boxed warning or contraindication must have, to be shown with it."""


def verify_text(text: str, passages: Sequence[str], shelf: Shelf, llm: "Session | None" = None) -> Answer:
    text = check_text(text, "text", LONGEST_TEXT)
    bound = current_bound(shelf.workspace)
    given = None
    if passages:
        check_text("".join(passages), "evidence", LONGEST_PASSAGES)
        given = Reading(given_passages(passages))
    verifier = Verifier(shelf, bound.threshold, given)
    statements = list(split_claims(text, shelf))
    if llm:
        from clinvouch.drugs.statements.with_llm import verify_with

        claims = llm.each(lambda statement: verify_with(llm, statement, verifier), statements)
    else:
        claims = [verifier.claim(statement) for statement in track(statements, "Checking claims")]
    if given:
        answer = replace(compose(text, claims, [], shelf), leaning=None if llm else lean(text, given, shelf))
    else:
        drugs = [drug for statement in statements for drug in verifier.subjects(statement)]
        warnings = [quote for statement in statements for quote in verifier.warnings(statement)]
        answer = compose(text, claims, drugs, shelf, warnings=warnings)
    if llm:
        return _unbounded(answer, "a language model judged them")
    if given:
        return _unbounded(answer, "it was measured against labels, not given passages")
    if bound.model != models_of(shelf.workspace):
        return _unbounded(answer, "the models have changed; run `clinvouch drugs calibrate`")
    return replace(answer, bound=bound)


def _unbounded(answer: Answer, cause: str) -> Answer:
    return replace(answer, notices=(*answer.notices, f"No bound on error covers these claims: {cause}."))


class Verifier:
    """Judges statements against the `given` passages or, with none, the stored documents."""

    def __init__(self, shelf: Shelf, threshold: float, given: Reading | None = None) -> None:
        self.shelf, self.threshold, self.given = shelf, threshold, given

    def subjects(self, statement: Statement) -> Sequence[Mention]:
        return statement.subjects or unknown_names(statement.meaning, self.shelf.nli.word_rank)[:1]

    def unchecked(self, statement: Statement) -> Claim | None:
        if not term_set(statement.meaning):
            return Claim(
                statement.text, Status.OMITTED, "This is not a statement that can be checked.", checked=False
            )
        return None

    def others(self, statement: Statement) -> list[Reading]:
        words = re.findall(r"\w+", statement.meaning)
        return [
            reading
            for drug in self.subjects(statement)[:1]
            for reading in other_readings(drug, words, self.shelf)
        ]

    def claim(self, statement: Statement) -> Claim:
        if unchecked := self.unchecked(statement):
            return unchecked
        claim = self.confirmed(self._judged(statement), statement)
        if claim.status is not Status.CERTIFIED:
            return claim
        return withheld(claim, overreach(statement.meaning, quoted_text(claim)))

    def confirmed(self, claim: Claim, statement: Statement) -> Claim:
        return with_identity_checked(claim, statement, self.shelf, given=self.given is not None)

    def _judged(self, statement: Statement) -> Claim:
        if self.given:
            return self.against(statement, self.given)
        by_drug = [
            across_products(
                [(label, self.against(statement, self.shelf.reading(label))) for label in drug.labels]
            )
            for drug in statement.subjects
            if drug.labels
        ]
        labelled = (
            max(by_drug, key=_decisiveness)
            if by_drug
            else no_label_claim(statement.text, self.subjects(statement))
        )
        return with_other_sources(
            labelled, [self.against(statement, reading) for reading in self.others(statement)]
        )

    def against(self, statement: Statement, reading: Reading) -> Claim:
        wording, names = in_words_of(reading, statement.meaning, statement.drugs, self.shelf)
        return judge(statement.text, wording, weigh(wording, names, reading, self.shelf), self.threshold)

    def warnings(self, statement: Statement) -> Iterator[Evidence]:
        for label in (label for drug in statement.subjects for label in drug.labels):
            reading = self.shelf.reading(label)
            wanted = in_words_of(reading, statement.meaning, statement.drugs, self.shelf)[0].terms
            for number in sorted(reading.about(*SERIOUS)):
                if reading.coverage(wanted, reading.terms_of(number)) >= _BEARING:
                    yield reading.passages[number].evidence()


def _decisiveness(claim: Claim) -> tuple[bool, bool, float]:
    """Of two drugs' labels, one in conflict decides; else the one that says most."""
    return claim.status is Status.CONFLICTING, claim.status is Status.CERTIFIED, claim.scores.support
