"""From features to the three scores, and from scores to a status."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any

from clinvouch.drugs.documents import Kind
from clinvouch.drugs.language import cues
from clinvouch.drugs.reading import Wording
from clinvouch.drugs.results import Claim, Evidence, Scores, Status
from clinvouch.drugs.statements.checks import quantity_mismatches, unstated_conditions
from clinvouch.drugs.statements.weighing import Weighed

CONFLICT_THRESHOLD = 0.5
_LEAST_ENTAILMENT = 0.2
_WORTH_SHOWING = 0.45
"""The similarity from which the nearest passage is shown for a claim that it does not settle."""


@dataclass(frozen=True, slots=True)
class Combiner:
    """Logistic regression over named features."""

    bias: float
    weights: Mapping[str, float]

    def __call__(self, features: Mapping[str, float]) -> float:
        return 1 / (
            1 + math.exp(-self.bias - sum(weight * features[name] for name, weight in self.weights.items()))
        )


@cache
def shipped() -> dict[str, Any]:
    """The learned numbers, as `benchmarks/drugs_train.py` writes them."""
    return dict(json.loads(files(__package__).joinpath("scoring.json").read_text(encoding="utf-8")))


def can_support(one: Weighed) -> bool:
    """No learned score can make up for a failed check, or for a passage that does not entail the claim."""
    return is_relevant(one) and not one.candidate.mismatches and one.inference.entailment >= _LEAST_ENTAILMENT


def is_relevant(one: Weighed) -> bool:
    """Whether a passage shares anything with the claim. The model may find that any entails "Take care"."""
    return any(one.features[name] for name in ("coverage", "amounts_agree", "mismatch_contradicts"))


def judge(text: str, claim: Wording, weighed: Sequence[Weighed], threshold: float) -> Claim:
    """A relevant conflict outweighs support, and no passage that fails an exact check can give support."""
    if not weighed:
        return Claim(text, Status.OMITTED, "The evidence has no text to read.")
    supports, conflicts = Combiner(**shipped()["support"]), Combiner(**shipped()["conflict"])

    def support_of(one: Weighed) -> float:
        return supports(one.features) if can_support(one) else 0.0

    def conflict_of(one: Weighed) -> float:
        return conflicts(one.features) if is_relevant(one) else 0.0

    best, worst = max(weighed, key=support_of), max(weighed, key=conflict_of)
    conditions = unstated_conditions(claim, best.candidate.premise)
    hedged = bool(cues.RESTRICTS.search(best.candidate.premise.text))
    scores = Scores(
        support_of(best), conflict_of(worst), support_of(best) * (1 if conditions else 0.25 * hedged)
    )
    # A dose for one group is bound to conflict with the dose for everyone else.
    if scores.support >= threshold and conditions:
        return Claim(
            text,
            Status.LIMITED,
            f"The evidence gives this only for {' and '.join(conditions)}.",
            _quotes(best),
            scores,
        )
    if scores.conflict >= CONFLICT_THRESHOLD:
        why = next((m.reason for m in worst.candidate.mismatches if m.contradicts), None)
        both = _quotes(worst, best) if scores.support >= threshold else _quotes(worst)
        return Claim(
            text, Status.CONFLICTING, f"The evidence says otherwise{f': {why}' if why else ''}.", both, scores
        )
    if scores.support >= threshold:
        if denial := next((one for one in weighed if _disagrees(one, claim, best)), None):
            scores = replace(scores, conflict=scores.support)
            return Claim(text, Status.CONFLICTING, "The passages disagree.", _quotes(denial, best), scores)
        return Claim(text, Status.CERTIFIED, "The evidence states this.", _quotes(best), scores)
    if scores.support >= 0.5:
        return Claim(
            text,
            Status.OMITTED,
            "This passage comes close, but not close enough to certify.",
            _quotes(best),
            scores,
        )
    nearest = weighed[0].candidate
    if nearest.similarity < _WORTH_SHOWING:
        return Claim(text, Status.OMITTED, "No passage states this.", (), scores)
    why = f": {nearest.mismatches[0].reason}" if nearest.mismatches else ""
    return Claim(
        text, Status.OMITTED, f"The nearest passage does not state this{why}.", _quotes(weighed[0]), scores
    )


def _disagrees(one: Weighed, claim: Wording, best: Weighed) -> bool:
    """Whether a given passage is the claim over again, but for a negation.

    The scores were learned on labels, which agree with themselves. Given passages may not.
    """
    first, premise = one.candidate.passages[0], one.candidate.premise
    return (
        first.document.kind is Kind.GIVEN
        and one.features["one_denies"] > best.features["one_denies"]
        and claim.terms <= premise.terms <= claim.terms | best.candidate.premise.terms
        and not any(quantity_mismatches(claim, premise))
    )


def _quotes(*weighed: Weighed) -> tuple[Evidence, ...]:
    return tuple(dict.fromkeys(passage.evidence() for one in weighed for passage in one.candidate.passages))
