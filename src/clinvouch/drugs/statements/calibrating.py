"""Choosing the certification threshold on a site's own cases."""

from collections.abc import Iterable

from clinvouch.drugs.evaluation.cases import Case
from clinvouch.drugs.results import Bound, Status
from clinvouch.drugs.shelf import Shelf
from clinvouch.drugs.statements.bounding import (
    DEFAULT_CONFIDENCE,
    DEFAULT_RISK,
    THRESHOLDS,
    check_attainable,
    choose_bound,
    models_of,
    save_bound,
)
from clinvouch.drugs.statements.splitting import split_claims
from clinvouch.drugs.statements.verifying import Verifier
from clinvouch.workspace import Workspace, notify, track


def calibrate(
    cases: Iterable[Case],
    *,
    data: str,
    risk: float = DEFAULT_RISK,
    confidence: float = DEFAULT_CONFIDENCE,
    workspace: Workspace | None = None,
) -> Bound:
    """Set the workspace's threshold from the false and unstated `cases`, which `data` describes."""
    shelf = Shelf(workspace)
    false = list(
        dict.fromkeys(
            c.request.text for c in cases if c.job == "verify" and not c.usable and not c.request.passages
        )
    )
    check_attainable(len(false), risk=risk, confidence=confidence)
    scores = [certifiable_up_to(text, shelf) for text in track(false, "Scoring statements")]
    # A statement about a drug with no label can never be certified, and would only flatter the bound.
    checked = [score for score in scores if score is not None]
    if len(checked) < len(scores):
        notify(f"Left out {len(scores) - len(checked):,} statements about drugs that have no stored label.")
    check_attainable(len(checked), risk=risk, confidence=confidence)
    bound = choose_bound(
        checked, risk=risk, confidence=confidence, data=data, model=models_of(shelf.workspace)
    )
    save_bound(bound, shelf.workspace)
    return bound


def certifiable_up_to(text: str, shelf: Shelf) -> float | None:
    """The highest threshold that certifies every claim of `text`: 0 if none does, None if unchecked."""
    verifier = Verifier(shelf, float(THRESHOLDS[-1]))
    claims = [verifier.claim(statement) for statement in split_claims(text, shelf)]
    if not any(claim.checked for claim in claims):
        return None
    return min(claim.scores.support if claim.status is Status.CERTIFIED else 0.0 for claim in claims)
