"""The certification threshold, and the bound on false certificates that comes with it."""

import json
import math
from collections.abc import Sequence

import numpy as np

from clinvouch.drugs.comparing.paraphrase import shipped
from clinvouch.drugs.results import Bound
from clinvouch.errors import InputError, WorkspaceError
from clinvouch.files.json_text import to_json
from clinvouch.metrics.risk import boldest_setting, learn_then_test
from clinvouch.workspace import Workspace, atomic_file

DEFAULT_RISK = 0.02
DEFAULT_CONFIDENCE = 0.9
THRESHOLDS = np.linspace(1, 0.5, 501)
"""Fixed before any data is seen, from the most cautious to the boldest."""

_FILE = "drugs-calibration.json"


def choose_bound(
    false_scores: Sequence[float], *, risk: float, confidence: float, data: str, model: str
) -> Bound:
    """The lowest threshold that Learn-then-Test admits, given the support for each false statement."""
    failures = np.asarray(false_scores, float).reshape(-1, 1) >= THRESHOLDS
    setting = boldest_setting(learn_then_test(failures, confidence), risk)
    if setting is None:
        raise InputError(
            f"No threshold keeps the risk within {risk:.1%} on these cases. Add cases, or allow more risk."
        )
    threshold = round(float(THRESHOLDS[setting]), 3)
    return Bound(
        risk=risk,
        confidence=confidence,
        threshold=threshold,
        statements=len(false_scores),
        data=data,
        model=model,
    )


def check_attainable(statements: int, *, risk: float, confidence: float) -> None:
    if not (0 < risk < 1 and 0 < confidence < 1):
        raise InputError("Risk and confidence are shares between 0 and 1, such as 0.02 and 0.9.")
    if statements < (needed := math.ceil(math.log(1 - confidence) / math.log(1 - risk))):
        raise InputError(
            f"A risk of {risk:.1%} at {confidence:.0%} confidence needs at least {needed:,} false or "
            f"unstated statements about stored drugs, and there are {statements:,}. "
            "Add cases, or allow more risk."
        )


def method_of(workspace: Workspace) -> str:
    """What a bound holds for. Another model, or other rules or weights, give other scores."""
    return f"{workspace.settings.nli_model}, method {shipped()['method']}"


def threshold_of(workspace: Workspace) -> float:
    """A site's threshold for another method may make certificates rarer, but never commoner."""
    bound = current_bound(workspace)
    if bound.model == method_of(workspace):
        return bound.threshold
    return max(bound.threshold, float(shipped()["bound"]["threshold"]))


def current_bound(workspace: Workspace) -> Bound:
    """The site's calibration if there is one, else the shipped one."""
    path = workspace.root / _FILE
    if not path.exists():
        return Bound(**shipped()["bound"])
    try:
        return Bound(**json.loads(path.read_text(encoding="utf-8")))
    except (ValueError, TypeError):
        raise WorkspaceError(
            f"{path} is damaged. Run `clinvouch drugs calibrate` again, or delete it."
        ) from None


def save_bound(bound: Bound, workspace: Workspace) -> None:
    with atomic_file(workspace.folder() / _FILE) as scratch:
        scratch.write_text(to_json(bound), encoding="utf-8")


def reset_calibration(*, workspace: Workspace | None = None) -> None:
    """Go back to the shipped threshold."""
    ((workspace or Workspace()).root / _FILE).unlink(missing_ok=True)
