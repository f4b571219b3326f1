"""Weighing one claim against one document: find passages, check them exactly, infer, and measure."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from clinvouch.drugs.documents import Topic
from clinvouch.drugs.language import cues
from clinvouch.drugs.language.quantities import Quantity
from clinvouch.drugs.language.terms import stem, terms
from clinvouch.drugs.passages import Passage
from clinvouch.drugs.reading import Hit, Reading, Wording
from clinvouch.drugs.shelf import Shelf
from clinvouch.drugs.statements.checks import Mismatch, Name, mismatches, respelled
from clinvouch.search.nli import Inference

_MOST_RELEVANT = 2
_INFERENCES = 4
_LONGEST_JOINED = 620
_UP, _DOWN = stem("increase"), stem("decrease")
_ASIDES = frozenset({Topic.STUDIES, Topic.ANIMAL_STUDIES})
_CLAUSE = re.compile(r"[;,()]| (?:and|then|or|but|while|followed by|versus|compared) ")


@dataclass(frozen=True, slots=True)
class Candidate:
    """One passage, or two read together, as evidence for a claim."""

    passages: tuple[Passage, ...]
    premise: Wording
    similarity: float
    relevance: float
    mismatches: tuple[Mismatch, ...]


@dataclass(frozen=True, slots=True)
class Weighed:
    candidate: Candidate
    inference: Inference
    features: dict[str, float]


def weigh(claim: Wording, names: tuple[Name, ...], reading: Reading, shelf: Shelf) -> list[Weighed]:
    """The few candidates most likely to decide the claim, the most relevant first."""

    def candidate(*hits: Hit) -> Candidate:
        first, *rest = sorted(hits, key=lambda hit: hit.passage.start)
        premise = (
            Wording(" ".join([first.premise.text, *(_continuation(first, hit, reading) for hit in rest)]))
            if rest
            else first.premise
        )
        found = mismatches(claim, names, premise, reading.document.product)
        return Candidate(
            tuple(hit.passage for hit in hits), premise, hits[0].similarity, hits[0].relevance, tuple(found)
        )

    hits = reading.search(claim, shelf.embedder)
    singles = [candidate(hit) for hit in hits]
    # The nearest passages are read even if they fail a check, since they may contradict the claim.
    passing = [single for single in singles[_MOST_RELEVANT:] if not single.mismatches]
    pairs = (candidate(*pair) for pair in _complementary(claim, hits, reading))
    joined = next(([pair] for pair in pairs if not pair.mismatches), [])
    chosen = [*singles[:_MOST_RELEVANT], *joined, *passing][:_INFERENCES]
    inferences = shelf.nli.infer(
        [(c.premise.text, respelled(claim, c.premise, reading.document.product)) for c in chosen]
    )
    read = list(zip(chosen, inferences, strict=True))
    return [Weighed(*one, _features(claim, *one, read, singles, reading)) for one in read]


def _complementary(claim: Wording, hits: Sequence[Hit], reading: Reading) -> list[tuple[Hit, Hit]]:
    """Pairs from one section in which the second passage adds much that the first lacks, best first."""

    def covered(*chosen: Hit) -> float:
        words = reading.coverage(claim.terms, frozenset().union(*(hit.premise.terms for hit in chosen)))
        amounts = [
            any(own.equals(q) for hit in chosen for q in hit.premise.quantities) for own in claim.quantities
        ]
        return words + 0.2 * sum(amounts)

    best = max(map(covered, hits[:_MOST_RELEVANT]), default=0)
    gains = [
        (
            covered(first, second) - best - 0.1 * (abs(first.passage.start - second.passage.start) > 500),
            (first, second),
        )
        for first in hits[:3]
        for second in hits
        if first.passage.section == second.passage.section
        and len(first.premise.text + second.passage.reading) < _LONGEST_JOINED
    ]
    return [
        pair
        for gain, pair in sorted(gains, key=lambda item: -item[0])[:3]
        if gain > 0.08 and pair[0] is not pair[1]
    ]


def _continuation(first: Hit, second: Hit, reading: Reading) -> str:
    same_context = (first.passage.heading, first.passage.lead_in) == (
        second.passage.heading,
        second.passage.lead_in,
    )
    return reading.word(second.passage.reading).text if same_context else second.premise.text


def _features(
    claim: Wording,
    candidate: Candidate,
    inference: Inference,
    read: Sequence[tuple[Candidate, Inference]],
    singles: Sequence[Candidate],
    reading: Reading,
) -> dict[str, float]:
    premise = candidate.premise
    others = [(c, i) for c, i in read if c is not candidate]
    unmet = [reading.weight(term) for term in sorted(claim.terms - premise.terms)]
    coverage = reading.coverage(claim.terms, premise.terms)
    rivals = [c for c in singles if any(m.contradicts for m in c.mismatches)]
    amounts = [q for q in claim.quantities if q.dimension != "schedule"]
    directions, stated = claim.terms & {_UP, _DOWN}, premise.terms & {_UP, _DOWN}
    return {
        "entailment": _logit(inference.entailment),
        "contradiction": _logit(inference.contradiction),
        "also_entailed": max((i.entailment for c, i in others if not c.mismatches), default=0),
        "contradicted": max(
            (i.contradiction * (c.relevance > candidate.relevance - 0.08) for c, i in others), default=0
        ),
        "nearest_contradicts": read[0][1].contradiction,
        "similarity": candidate.similarity,
        "behind_nearest": singles[0].relevance - candidate.relevance,
        "coverage": coverage,
        "behind_best_coverage": max(reading.coverage(claim.terms, c.premise.terms) for c in singles)
        - coverage,
        "rival_coverage": max(
            (max(0, reading.coverage(claim.terms, c.premise.terms) - coverage + 0.1) for c in rivals),
            default=0,
        ),
        "unmet_weight": sum(unmet) / 10,
        "unmet_elsewhere": sum(
            reading.weight(t) for t in sorted(claim.terms - premise.terms) if reading.has(t)
        )
        / 10,
        "absent_words": sum(not reading.has(term) for term in claim.terms),
        "amounts_agree": 0 if candidate.mismatches else min(len(amounts), 2),
        "misattached": max((_misattached(own, claim, premise, reading) for own in amounts), default=0),
        "part_of_range": any(
            not own.ranged and all(q.ranged for q in premise.quantities if own.equals(q)) for own in amounts
        ),
        "one_denies": bool(cues.NEGATION.search(claim.text)) != bool(cues.NEGATION.search(premise.text)),
        "opposite_direction": bool(directions and stated and not directions & stated),
        "aside": candidate.passages[0].topic in _ASIDES
        or bool(cues.ANIMAL.search(premise.text)) > bool(cues.ANIMAL.search(claim.text)),
        "other_group": bool(cues.populations_in(premise.text) - cues.populations_in(claim.text)),
        "joined": len(candidate.passages) > 1,
        "premise_length": math.log(len(premise.text) / 200),
        "mismatched": bool(candidate.mismatches),
        "mismatch_contradicts": any(mismatch.contradicts for mismatch in candidate.mismatches),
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
