"""The last check on a certificate: that the claim and its evidence are about the same drug and patients."""

import re
from dataclasses import replace

from clinvouch.drugs.language import cues
from clinvouch.drugs.language.drug_names import name_words, salts
from clinvouch.drugs.language.quantities import find_quantities
from clinvouch.drugs.language.terms import plain, term_set
from clinvouch.drugs.mentions import Mention, find_drugs
from clinvouch.drugs.results import Claim, Status
from clinvouch.drugs.shelf import Shelf
from clinvouch.drugs.statements.claims import Statement, opening

_TOGETHER = re.compile(
    r"(?i)together|combin|interact|concomitant|concurrent|co-?administ|each other|same time|apart|separat"
    r"|\bwith\b|mix"
)


def with_identity_checked(claim: Claim, statement: Statement, shelf: Shelf, *, given: bool) -> Claim:
    """`claim`, less its certificate if that may be another drug's."""
    if claim.status is not Status.CERTIFIED:
        return claim
    doubt = (
        _unclear_subject(statement)
        or _unclear_patients(claim, statement)
        or (_other_drug(claim, statement, shelf) if given else _shared_subject(claim, statement))
    )
    return withheld(claim, doubt)


def withheld(claim: Claim, doubt: str) -> Claim:
    """`claim`, less its certificate if there is a `doubt`."""
    if not doubt:
        return claim
    return replace(claim, status=Status.OMITTED, reason=doubt, scores=replace(claim.scores, support=0.0))


def _unclear_subject(statement: Statement) -> str:
    if not statement.rival:
        return ""
    return f"This may be about {statement.subjects[0].written} or {statement.rival}. Name the drug."


def _unclear_patients(claim: Claim, statement: Statement) -> str:
    """After a sentence about children, "the dose is 10 mg" is likely to be a claim about children."""
    unmet = statement.groups - cues.populations_in(plain(quoted_text(claim)))
    if not unmet or not any(quantity.is_dose for quantity in find_quantities(plain(statement.meaning))):
        return ""
    return (
        f"This may be about {' and '.join(sorted(unmet))}, and the passage is not. Say whom the dose is for."
    )


def _shared_subject(claim: Claim, statement: Statement) -> str:
    """A's label speaks only for A, and "A and B are taken at night" is a claim about each."""
    if len(statement.drugs) < 2 or _TOGETHER.search(statement.meaning):
        return ""
    first, second = statement.drugs[:2]
    read = {quote.document for quote in claim.evidence}
    if re.fullmatch(
        r"(?i)(?:both |(?:the )?(?:\w+ ){1,2}(?:of|for) )?_(?:,| and| or) ",
        opening(statement.meaning, statement.drugs),
    ) and any(label.id in read for drug in (first, second) for label in drug.labels):
        return f"One label cannot settle this for {first.written} and {second.written}. State it for each."
    return ""


def _other_drug(claim: Claim, statement: Statement, shelf: Shelf) -> str:
    """Given passages belong to no product, so only their own words tell which drug and salt they mean."""
    if not statement.subjects:
        return ""
    subject = statement.subjects[0]
    quoted = quoted_text(claim)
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


def quoted_text(claim: Claim) -> str:
    return " ".join(f"{quote.context} {quote.quote}" for quote in claim.evidence)


def _salts_of(drug: Mention, text: str) -> frozenset[str]:
    return salts(name_words(" ".join(re.findall(rf"(?i)\b{re.escape(drug.name)} (\w+)", text))))
