"""Choosing the certification threshold on a site's own cases."""

from collections.abc import Iterable

from clinvouch.drugs.evaluation.cases import Case
from clinvouch.drugs.labels import Labels
from clinvouch.drugs.results import Bound, Status
from clinvouch.drugs.statements.bounding import (
    DEFAULT_CONFIDENCE,
    DEFAULT_RISK,
    THRESHOLDS,
    check_attainable,
    choose_bound,
    method_of,
    save_bound,
)
from clinvouch.drugs.statements.context import read_statements
from clinvouch.drugs.statements.verifier import Verifier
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
    labels = Labels(workspace)
    bound = bound_for(cases, labels, data=data, risk=risk, confidence=confidence)
    save_bound(bound, labels.workspace)
    return bound


def bound_for(cases: Iterable[Case], labels: Labels, *, data: str, risk: float, confidence: float) -> Bound:
    wrong = (case for case in cases if case.job == "verify" and not case.usable and not case.request.passages)
    false = list({(case.request.text, case.claim): case for case in wrong}.values())
    check_attainable(len(false), risk=risk, confidence=confidence)
    scores = [certifiable_up_to(case, labels) for case in track(false, "Scoring statements")]
    # A statement about a drug with no label can never be certified, and would only flatter the bound.
    checked = [score for score in scores if score is not None]
    if len(checked) < len(scores):
        notify(f"Left out {len(scores) - len(checked):,} statements that could not be checked.")
    check_attainable(len(checked), risk=risk, confidence=confidence)
    return choose_bound(
        checked, risk=risk, confidence=confidence, data=data, model=method_of(labels.workspace)
    )


def certifiable_up_to(case: Case, labels: Labels) -> float | None:
    """The highest threshold that certifies every claim of the case: 0 if none does, None if unchecked."""
    verifier = Verifier(labels, float(THRESHOLDS[-1]))
    statements = read_statements(case.request.text, labels)
    claims = [verifier.claim(each) for each in statements if case.is_about(each.start, each.end)]
    if not any(claim.checked for claim in claims):
        return None
    return min(claim.scores.support if claim.status is Status.CERTIFIED else 0.0 for claim in claims)
