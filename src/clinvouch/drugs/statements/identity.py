"""The last check on a certificate: that the claim and its evidence are about the same drug."""

import re
from dataclasses import replace

from clinvouch.drugs.language.drug_names import name_words, salts
from clinvouch.drugs.language.terms import term_set
from clinvouch.drugs.mentions import Mention, find_drugs
from clinvouch.drugs.results import Claim, Status
from clinvouch.drugs.shelf import Shelf
from clinvouch.drugs.statements.claims import Statement

_TOGETHER = re.compile(
    r"(?i)together|combin|interact|concomitant|concurrent|co-?administ|each other|same time|apart|separat"
    r"|\bwith\b|mix"
)


def with_identity_checked(claim: Claim, statement: Statement, shelf: Shelf, *, given: bool) -> Claim:
    """`claim`, less its certificate if that may be another drug's."""
    if claim.status is not Status.CERTIFIED:
        return claim
    doubt = _unclear_subject(statement) or (
        _other_drug(claim, statement, shelf) if given else _shared_subject(claim, statement)
    )
    if not doubt:
        return claim
    return replace(claim, status=Status.OMITTED, reason=doubt, scores=replace(claim.scores, support=0.0))


def _unclear_subject(statement: Statement) -> str:
    if not statement.rival:
        return ""
    return f"This may be about {statement.subjects[0].written} or {statement.rival}. Name the drug."


def _shared_subject(claim: Claim, statement: Statement) -> str:
    """A's label speaks only for A, and "A and B are taken at night" is a claim about each."""
    if len(statement.drugs) < 2 or _TOGETHER.search(statement.meaning):
        return ""
    first, second = statement.drugs[:2]
    opening = statement.meaning[: first.start] + "_" + statement.meaning[first.end : second.start]
    read = {quote.document for quote in claim.evidence}
    if re.fullmatch(r"(?i)(?:both |(?:the )?(?:\w+ ){1,2}(?:of|for) )?_(?:,| and| or) ", opening) and any(
        label.id in read for drug in (first, second) for label in drug.labels
    ):
        return f"One label cannot settle this for {first.written} and {second.written}. State it for each."
    return ""


def _other_drug(claim: Claim, statement: Statement, shelf: Shelf) -> str:
    """Given passages belong to no product, so only their own words tell which drug and salt they mean."""
    if not statement.subjects:
        return ""
    subject = statement.subjects[0]
    quoted = " ".join(f"{quote.context} {quote.quote}" for quote in claim.evidence)
    named = find_drugs(quoted, shelf.store, shelf.nli.word_rank)
    others = [drug for drug in named if drug.name not in (own.name for own in statement.subjects)]
    present = any(drug.name == subject.name for drug in named) or term_set(subject.name) <= term_set(quoted)
    if others and not present:
        return f"The passage is about {others[0].written}, not {subject.written}."
    for drug in statement.drugs:
        claimed, stated = _salts_of(drug, statement.meaning), _salts_of(drug, quoted)
        if claimed and stated and not claimed & stated:
            return f"The passage is about the {' or '.join(sorted(stated))} of {drug.name}."
    return ""


def _salts_of(drug: Mention, text: str) -> frozenset[str]:
    return salts(name_words(" ".join(re.findall(rf"(?i)\b{re.escape(drug.name)} (\w+)", text))))
