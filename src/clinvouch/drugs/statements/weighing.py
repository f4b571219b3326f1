"""Weighing one claim against one document: find passages, infer from the likeliest, and measure."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from clinvouch.drugs.documents import Topic
from clinvouch.drugs.language import cues
from clinvouch.drugs.language.quantities import Quantity
from clinvouch.drugs.language.terms import stem, terms
from clinvouch.drugs.reading import Reading, Wording
from clinvouch.drugs.shelf import Shelf
from clinvouch.drugs.statements.candidates import Candidate, Shortlist
from clinvouch.drugs.statements.checks import Name, denies
from clinvouch.drugs.statements.respelling import respelled
from clinvouch.search.nli import Inference

_CONCLUSIVE = 0.85
_WORTH_REREADING = 0.4
"""The share of a claim's words that a passage must have, to be read again with the sentence before it."""
_DIRECTIONS = frozenset({stem("increase"), stem("decrease")})
_ASIDES = frozenset({Topic.STUDIES, Topic.ANIMAL_STUDIES})
_CLAUSE = re.compile(r"[;,()]| (?:and|then|or|but|while|followed by|versus|compared) ")
_SWEEPING = re.compile(
    r"(?i)\b(?:always|all|any(?:one|body)?|every(?:one| patient)|n?ever|only|sole|permanent\w*|for life"
    r"|lasting|usually|most(?! common| frequent))\b"
)

Read = tuple[Candidate, Inference]


@dataclass(frozen=True, slots=True)
class Weighed:
    candidate: Candidate
    inference: Inference
    features: dict[str, float]


def weigh(claim: Wording, names: tuple[Name, ...], reading: Reading, shelf: Shelf) -> list[Weighed]:
    """The few candidates most likely to decide the claim, the most relevant first."""
    shortlist = Shortlist(claim, names, reading, reading.search(claim, shelf.embedder))

    def infer(candidates: Sequence[Candidate]) -> list[Read]:
        pairs = [(c.premise.text, respelled(claim, c.premise, reading.document.product)) for c in candidates]
        return list(zip(candidates, shelf.nli.infer(pairs), strict=True))

    read = infer(shortlist.likeliest())
    read += infer(_second_reading(read, shortlist))
    return [
        Weighed(*one, _inferred(*one, read) | _ranked(one[0], shortlist) | _worded(one[0], claim, reading))
        for one in read
    ]


def _second_reading(read: Sequence[Read], shortlist: Shortlist) -> list[Candidate]:
    """If nothing was conclusive, the passage that came closest, in its context."""
    passing = {c: i for c, i in read if not c.mismatches}
    close = [c for c in passing if len(c.passages) == 1 and shortlist.coverage(c) >= _WORTH_REREADING]
    if not close or any(max(i.entailment, i.contradiction) >= _CONCLUSIVE for i in passing.values()):
        return []
    closest = max(close, key=lambda c: shortlist.coverage(c) + passing[c].entailment / 2)
    known = {c.premise.text for c, _ in read}
    return [c for c in shortlist.in_context(closest) if not c.mismatches and c.premise.text not in known]


def _inferred(candidate: Candidate, inference: Inference, read: Sequence[Read]) -> dict[str, float]:
    """What the inference model made of this candidate, and of the others."""
    others = [(c, i) for c, i in read if c is not candidate]
    as_relevant = [i for c, i in others if c.relevance > candidate.relevance - 0.08]
    return {
        "entailment": _logit(inference.entailment),
        "contradiction": _logit(inference.contradiction),
        "also_entailed": max((i.entailment for c, i in others if not c.mismatches), default=0),
        "contradicted": max((i.contradiction for i in as_relevant), default=0),
        "nearest_contradicts": read[0][1].contradiction,
        "nearest_entails": 0 if read[0][0].mismatches else read[0][1].entailment,
    }


def _ranked(candidate: Candidate, shortlist: Shortlist) -> dict[str, float]:
    """How the candidate stands among the passages that were found."""
    coverage, singles = shortlist.coverage(candidate), shortlist.singles
    rivals = [shortlist.coverage(single) for single in singles if single.contradicts]
    return {
        "similarity": candidate.similarity,
        "behind_nearest": singles[0].relevance - candidate.relevance,
        "coverage": coverage,
        "behind_best_coverage": max(map(shortlist.coverage, singles)) - coverage,
        "rival_coverage": max([0, *(rival - coverage + 0.1 for rival in rivals)]),
    }


def _worded(candidate: Candidate, claim: Wording, reading: Reading) -> dict[str, float]:
    """How the candidate's words and amounts differ from the claim's."""
    premise = candidate.premise
    amounts = [q for q in claim.quantities if q.dimension != "schedule"]
    directions, stated = claim.terms & _DIRECTIONS, premise.terms & _DIRECTIONS

    def only_in(one: Wording, other: Wording, cue: re.Pattern[str]) -> bool:
        return bool(cue.search(one.text)) and not cue.search(other.text)

    return {
        "unmet_weight": sum(map(reading.weight, sorted(claim.terms - premise.terms))) / 10,
        "absent_words": sum(not reading.has(term) for term in claim.terms),
        "amounts_agree": 0 if candidate.mismatches else min(len(amounts), 2),
        "misattached": max((_misattached(own, claim, premise, reading) for own in amounts), default=0),
        "part_of_range": any(
            not own.ranged and all(q.ranged for q in premise.quantities if own.equals(q)) for own in amounts
        ),
        "one_denies": denies(claim) != denies(premise),
        "forbids": bool(cues.FORBIDS.search(premise.text)) and not denies(claim),
        "sweeping": only_in(claim, premise, _SWEEPING),
        "opposite_direction": bool(directions and stated and not directions & stated),
        "aside": candidate.passages[0].topic in _ASIDES or only_in(premise, claim, cues.ANIMAL),
        "other_group": bool(cues.populations_in(premise.text) - cues.populations_in(claim.text)),
        "joined": len(candidate.passages) > 1,
        "premise_length": math.log(len(premise.text) / 200),
        "mismatch_contradicts": candidate.contradicts,
    }


def _misattached(own: Quantity, claim: Wording, premise: Wording, reading: Reading) -> float:
    """How much better the claim's words around an amount fit another amount of the passage than its own."""
    around = _clause_terms(own, claim)
    fits = [
        (own.equals(q), reading.coverage(around, _clause_terms(q, premise)))
        for q in premise.quantities
        if q.dimension == own.dimension
    ]
    return max(
        0,
        max((fit for same, fit in fits if not same), default=0)
        - max((fit for same, fit in fits if same), default=1),
    )


def _clause_terms(quantity: Quantity, wording: Wording) -> frozenset[str]:
    before, after = (
        _CLAUSE.split(wording.text[: quantity.start])[-1],
        _CLAUSE.split(wording.text[quantity.end :])[0],
    )
    return frozenset(terms(f"{before} {after}")) & wording.terms


def _logit(probability: float) -> float:
    return math.log((probability + 1e-4) / (1 - probability + 1e-4)) / 4
