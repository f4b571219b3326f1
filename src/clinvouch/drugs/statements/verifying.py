"""Checking a text, claim by claim, against the stored labels or against passages given with it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from clinvouch.drugs.answers import check_text, compose
from clinvouch.drugs.labels import Label, Labels
from clinvouch.drugs.readers.plain import given_passages
from clinvouch.drugs.results import Answer
from clinvouch.drugs.statements.bounding import current_bound, method_of, threshold_of
from clinvouch.drugs.statements.context import read_statements
from clinvouch.drugs.statements.leaning import lean
from clinvouch.drugs.statements.verifier import Verifier
from clinvouch.workspace import track

if TYPE_CHECKING:
    from clinvouch.llm import Session

LONGEST_TEXT = 200_000
LONGEST_PASSAGES = 2_000_000


def verify_text(text: str, passages: Sequence[str], labels: Labels, llm: "Session | None" = None) -> Answer:
    readable = check_text(text, "text", LONGEST_TEXT)
    given = None
    if passages:
        check_text("".join(passages), "evidence", LONGEST_PASSAGES)
        given = Label(given_passages(passages), labels.names, frozenset())
    verifier = Verifier(labels, threshold_of(labels.workspace), given)
    statements = list(read_statements(readable, labels))
    if llm:
        from clinvouch.drugs.statements.with_llm import verify_with

        claims = llm.each(partial(verify_with, llm, verifier), statements)
    else:
        claims = [verifier.claim(statement) for statement in track(statements, "Checking claims")]
    if given:
        answer = replace(
            compose(text, claims, [], labels), leaning=None if llm else lean(readable, given, labels)
        )
    else:
        assertions = [assertion for statement in statements for assertion in statement.assertions]
        drugs = [
            drug for each in assertions for drug in (*each.subjects, *(d for d in each.others if not d.known))
        ]
        answer = compose(
            text,
            claims,
            drugs,
            labels,
            warnings=(quote for each in assertions for quote in verifier.warnings(each)),
        )
    bound = current_bound(labels.workspace)
    if llm:
        return _unbounded(answer, "a language model judged them")
    if given:
        return _unbounded(answer, "it was measured against labels, not given passages")
    if bound.model != method_of(labels.workspace):
        return _unbounded(answer, "the method or the model has changed; run `clinvouch drugs calibrate`")
    return replace(answer, bound=bound)


def _unbounded(answer: Answer, cause: str) -> Answer:
    return replace(answer, notices=(*answer.notices, f"No bound on error covers these claims: {cause}."))
